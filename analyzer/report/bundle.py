"""Every format, into one folder."""

from collections.abc import Callable
from pathlib import Path

from ..errors import AvrleakError
from ..files import write_atomically
from ..result import Report
from .account import Account, judge
from .commands import Commands
from .html import render_html
from .json_format import ResultTexts, write_report
from .junit import render_junit
from .markdown import render_markdown
from .sarif import render_sarif


def write_all(report: Report, folder: Path) -> list[Path]:
    """As `--out` does with no other flag."""
    return write_formats(judge(report), folder)


def write_formats(account: Account, folder: Path) -> list[Path]:
    if folder.is_file():
        raise AvrleakError(f"{folder}: this is a file, and the reports need a folder")
    texts = ResultTexts()
    # First, as every other format can be made again from this one.
    write_report(account.report, folder / "report.json", texts)
    commands = Commands(folder)
    formats: dict[str, Callable[[], str]] = {
        "index.html": lambda: render_html(account, commands, texts),
        "report.sarif": lambda: render_sarif(account, commands),
        "junit.xml": lambda: render_junit(account),
        "summary.md": lambda: render_markdown(account),
    }
    for name, render in formats.items():
        write_atomically(folder / name, render())
    return [folder / name for name in ("report.json", *formats)]
