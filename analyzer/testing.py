"""An assertion for pytest, or for any other test runner."""

from io import StringIO
from os import PathLike
from pathlib import Path

from rich.console import Console

from .report.baseline import read_baseline
from .report.gate import compare, print_gate
from .report.status import exit_status
from .report.terminal import print_report
from .result import Report

__all__ = ["assert_constant_time"]


def assert_constant_time(
    report: Report, *, strict: bool = False, baseline: str | PathLike[str] | None = None
) -> None:
    """Fails, showing the report, unless `avrleak check` would exit with 0.

    So `unknown` and `error` fail too, as does a report in which nothing was checked.
    """
    __tracebackhide__ = True
    gate = None
    if baseline is not None:
        gate = compare(report, read_baseline(Path(baseline)), strict=strict)
    if exit_status(report, strict=strict, gate=gate) == 0:
        return
    text = StringIO()
    console = Console(file=text, width=100, color_system=None)
    print_report(report, console)
    if gate:
        print_gate(gate, console)
    raise AssertionError(f"not shown to take constant time\n{text.getvalue()}")
