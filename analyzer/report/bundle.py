"""Every format, into one folder."""

from pathlib import Path

from ..errors import AvrleakError
from ..files import write_atomically
from ..result import Report
from .gate import Gate
from .history import with_history
from .html import render_html
from .json_format import write_report
from .junit import render_junit
from .markdown import render_markdown
from .sarif import render_sarif


def write_all(
    report: Report,
    folder: Path,
    gate: Gate | None = None,
    *,
    strict: bool = False,
    expect: bool = False,
) -> list[Path]:
    if folder.is_file():
        raise AvrleakError(f"{folder}: this is a file, and the reports need a folder")
    if gate is not None:
        report = with_history(report, gate)
    # First, as every other format can be made again from this one.
    write_report(report, folder / "report.json")
    formats = {
        "index.html": render_html(report, gate, strict=strict),
        "report.sarif": render_sarif(report, gate, strict=strict),
        "junit.xml": render_junit(report, gate, strict=strict, expect=expect),
        "summary.md": render_markdown(report, gate, strict=strict),
    }
    for name, content in formats.items():
        write_atomically(folder / name, content)
    return [folder / name for name in ("report.json", *formats)]
