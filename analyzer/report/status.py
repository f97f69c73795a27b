"""The exit status, and the cells that a suite expected otherwise."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.console import Console

from ..result import Report, Result, Verdict
from .cells import describe_builds
from .console import badge, say, say_indented
from .text import count

if TYPE_CHECKING:
    from .gate import Gate

PASSED, LEAK, FAILED, UNKNOWN = 0, 1, 2, 3


def exit_status(
    report: Report,
    *,
    strict: bool = False,
    gate: "Gate | None" = None,
    writing_baseline: bool = False,
    expect: bool = False,
) -> int:
    if all(result.verdict is Verdict.SKIPPED for result in report.results):
        return FAILED
    judged_elsewhere = gate is not None or writing_baseline
    statuses = {
        cell_status(result, strict=strict, expect=expect, gated=judged_elsewhere)
        for result in report.results
    }
    if gate is not None and not writing_baseline:
        statuses.add(gate.status)
    return first_status(statuses) or (FAILED if report.interrupted else PASSED)


def cell_status(
    result: Result, *, strict: bool = False, expect: bool = False, gated: bool = False
) -> int:
    """What one cell adds to the status. If `gated`, a baseline judges all but errors."""
    if expect and result.verdict in result.expected:
        return PASSED
    if result.verdict is Verdict.ERROR:
        return FAILED
    if expect and result.expected:
        return LEAK
    if gated:
        return PASSED
    if result.verdict is Verdict.LEAK or (strict and result.verdict is Verdict.BALANCED):
        return LEAK
    return UNKNOWN if result.verdict is Verdict.UNKNOWN else PASSED


def first_status(statuses: Iterable[int]) -> int:
    return min(statuses, key=(FAILED, LEAK, UNKNOWN, PASSED).index, default=PASSED)


def mismatches(report: Report) -> list[Result]:
    return [r for r in report.results if r.expected and r.verdict not in r.expected]


def print_mismatches(report: Report, console: Console) -> None:
    """Each verdict that the suite did not expect, or that all are as expected."""
    wrong = mismatches(report)
    groups = defaultdict(list)
    for result in wrong:
        groups[result.name, result.verdict, result.expected].append(result)
    for (name, verdict, expected), results in groups.items():
        builds = describe_builds((result.key[1:] for result in results), limit=8)
        wanted = f"  expected {' or '.join(expected)}, got "
        say(console, ("unexpected  ", "bold red"), (name, "bold"), wanted, badge(verdict))
        say_indented(console, builds)
        say_indented(console, results[0].reason, style="dim")
    stated = sum(bool(result.expected) for result in report.results)
    style = "bold red" if wrong else "green"
    say(console, (f"{stated - len(wrong):,} of {count(stated, 'expectation')} met", style))
