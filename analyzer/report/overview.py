"""What a report says as a whole."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..result import Report, Result, Verdict
from .cells import CLEAN, tally
from .problems import problems
from .text import count

if TYPE_CHECKING:
    from .gate import Gate


def headline(report: Report, gate: "Gate | None" = None) -> str:
    if gate is not None:
        return gate.headline
    cells = tally(report.results)
    found = ["The run was interrupted"] * report.interrupted
    if Verdict.LEAK in cells:
        leaks = count(len(problems(report.results, Verdict.LEAK)), "timing leak")
        found.append(f"{leaks} in {count(cells[Verdict.LEAK], 'cell')}")
    if Verdict.ERROR in cells:
        found.append(f"{count(cells[Verdict.ERROR], 'cell')} ended in an error")
    if Verdict.UNKNOWN in cells:
        found.append(f"{count(cells[Verdict.UNKNOWN], 'cell')} undecided")
    if found:
        return ", ".join(found)
    if clean := sum(cells.get(verdict, 0) for verdict in CLEAN):
        return f"No timing leak in {count(clean, 'checked cell')}"
    return "Nothing was checked"


def notes(results: Iterable[Result]) -> dict[str, dict[str, list[str]]]:
    """Each warning, and each assumption that a clean verdict rests on, with its calls."""
    warnings: dict[str, dict[str, None]] = defaultdict(dict)
    assumptions: dict[str, dict[str, None]] = defaultdict(dict)
    for result in results:
        for text in result.warnings:
            warnings[text][result.name] = None
        for text in result.assumptions if result.verdict in CLEAN else ():
            assumptions[text][result.name] = None
    return {
        "Warnings": {text: list(calls) for text, calls in warnings.items()},
        "Assumptions": {text: list(calls) for text, calls in assumptions.items()},
    }
