"""Reading and writing report.json."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticSerializationError

from ..errors import AvrleakError
from ..files import read_text, write_atomically
from ..limits import MAX_CELLS, MAX_REPORT_BYTES
from ..result import Report
from .stored import check_version, first_problem, parse_object

SCHEMA_VERSION = 1


def write_report(report: Report, path: Path) -> None:
    """One result to a line, so that grep and diff work on a report of any size."""
    results = ",\n".join(to_json(result) for result in report.results)
    rest = to_json(report, exclude={"schema_version", "results"})
    head = f'{{"schema": {SCHEMA_VERSION}, "results": [\n'
    write_atomically(path, f"{head}{results}\n],\n{rest[1:]}\n")


def read_report(path: Path) -> Report:
    text = read_text(path, MAX_REPORT_BYTES)
    try:
        report = Report.model_validate_json(text)
    except ValidationError as error:
        # Only now parse a second time: a wrong version explains more than a wrong field.
        check_version(path, parse_object(path, text, "report"), "schema", SCHEMA_VERSION, "report")
        raise AvrleakError(first_problem(path, error)) from None
    if "schema_version" not in report.model_fields_set:
        check_version(path, {}, "schema", SCHEMA_VERSION, "report")
    if len(report.results) > MAX_CELLS:
        raise AvrleakError(f"{path}: {len(report.results):,} cells; the limit is {MAX_CELLS:,}")
    return report


def to_json(record: BaseModel, exclude: set[str] | None = None) -> str:
    try:
        return record.model_dump_json(by_alias=True, exclude=exclude)
    except PydanticSerializationError:
        # A file name that is not UTF-8 reaches us with lone surrogates.
        text = json.dumps(record.model_dump(by_alias=True, exclude=exclude), ensure_ascii=False)
        return text.encode(errors="replace").decode()


def report_schema() -> dict[str, Any]:
    """What report.schema.json holds."""
    schema = Report.model_json_schema(by_alias=True)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "avrleak report",
        "required": ["schema", "results"],
    }


if __name__ == "__main__":
    print(json.dumps(report_schema(), indent=2))
