"""Reading and writing report.json."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticSerializationError

from ..errors import AvrleakError
from ..files import decode_text, read_utf8, write_atomically
from ..limits import MAX_CELLS, MAX_REPORT_BYTES
from ..result import Report, Result
from .compact import Compactor
from .json_spans import Span, blanked, result_spans
from .stored import check_version, first_problem, parse_object

SCHEMA_VERSION = 1

_KEPT_CHARACTERS = 16_000_000


class ResultTexts:
    """Each result's JSON, made once for the formats that hold it, while there is room."""

    def __init__(self, room: int = _KEPT_CHARACTERS) -> None:
        self._room = room
        self._kept: dict[int, tuple[Result, str]] = {}  # by id, which the result keeps its own

    def keeping(self, result: Result) -> str:
        text = to_json(result)
        if len(text) <= self._room:
            self._room -= len(text)
            self._kept[id(result)] = result, text
        return text

    def take(self, result: Result) -> str:
        kept = self._kept.pop(id(result), None)
        return kept[1] if kept else to_json(result)


def write_report(report: Report, path: Path, texts: ResultTexts | None = None) -> None:
    write_atomically(path, report_text(report, texts))


def report_text(report: Report, texts: ResultTexts | None = None) -> Iterator[str]:
    """In pieces. One result to a line, so that grep and diff work on a report of any size."""
    yield f'{{"schema": {SCHEMA_VERSION}, "results": [\n'
    for number, text in enumerate(map(texts.keeping if texts else to_json, report.results)):
        yield f",\n{text}" if number else text
    yield f"\n],\n{to_json(report, exclude={'schema_version', 'results', 'replays'})[1:-1]}"
    yield ',"replays":{'
    for number, pair in enumerate(report.replays.items()):
        yield "," * bool(number) + ":".join(map(json.dumps, pair))
    yield "}}\n"


def read_report(path: Path) -> Report:
    """Result by result, since a parser needs many times the size of what it is given."""
    data = read_utf8(path, MAX_REPORT_BYTES)
    spans = result_spans(data)
    _require_few_cells(path, len(spans))
    results = []
    compactor = Compactor()
    with suppress(ValidationError):  # `_with_results_from` meets it again, and words it
        for start, end in spans[:-1]:
            results.append(compactor.compacted(Result.model_validate_json(data[start:end])))
    rest = _with_results_from(len(results), path, data, spans)
    if "schema_version" not in rest.model_fields_set:
        check_version(path, {}, "schema", SCHEMA_VERSION, "report")
    _require_few_cells(path, len(results) + len(rest.results))
    return rest.model_copy(update={"results": (*results, *rest.results)})


def _with_results_from(index: int, path: Path, data: bytes, spans: Sequence[Span]) -> Report:
    """Of the spans it parses only this one, which is either the last or not valid."""
    first, kept, last = (spans[0], spans[index], spans[-1]) if spans else (Span(0, 0),) * 3
    view = memoryview(data)
    head, result, tail = view[: first.start], view[kept.start : kept.end], view[last.end :]
    try:
        return Report.model_validate_json(b"".join((head, result, tail)))
    except ValidationError as error:
        # Only now parse a second time: a wrong version explains more than a wrong field.
        before, after = blanked(data, first.start, kept.start), blanked(data, kept.end, last.end)
        text = decode_text(path, b"".join((head, before, result, after, tail)))
        check_version(path, parse_object(path, text, "report"), "schema", SCHEMA_VERSION, "report")
        raise AvrleakError(first_problem(path, error, results_before=index)) from None


def _require_few_cells(path: Path, cells: int) -> None:
    if cells > MAX_CELLS:
        raise AvrleakError(f"{path}: {cells:,} cells; the limit is {MAX_CELLS:,}")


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
