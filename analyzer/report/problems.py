"""Grouping cells by what is wrong with them: one leak in fifty cells is one problem."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..result import Finding, Result, Verdict
from .cells import WORST_FIRST, describe_builds, releases
from .evidence import caller_of, cause, place, source_text, witness_text
from .hints import hint
from .history import history_lines
from .text import count, natural, some


@dataclass
class Problem:
    """A place in the code that leaks, or a reason that cells share."""

    verdict: Verdict
    finding: Finding | None  # in the first of `results`
    results: list[Result] = field(default_factory=list)

    @property
    def example(self) -> Result:
        return self.results[0]

    @property
    def calls(self) -> list[str]:
        return sorted({result.name for result in self.results}, key=natural)

    @property
    def place(self) -> str:
        return place(self.finding) if self.finding else ""

    @property
    def source(self) -> str:
        return source_text(self.finding) if self.finding else ""

    @property
    def cause(self) -> str:
        if self.finding and self.verdict in (Verdict.LEAK, Verdict.BALANCED):
            return cause(self.finding)
        return self.example.reason

    @property
    def builds(self) -> str:
        return describe_builds(result.key[1:] for result in self.results)

    @property
    def extent(self) -> str:
        return f"{count(len(self.results), 'cell')} of {some(self.calls, 3)}: {self.builds}"

    @property
    def witness(self) -> str:
        return witness_text(self.example)

    @property
    def history(self) -> list[str]:
        return history_lines(self.results)

    @property
    def hint(self) -> str:
        return hint(self.finding) if self.finding and self.verdict is Verdict.LEAK else ""


def identity(result: Result, finding: Finding | None) -> tuple[object, ...]:
    """Equal for the same problem in any cell: addresses and inlining differ between builds."""
    if finding is None:
        # A leak's reason holds cycle counts, which differ too.
        timed = result.verdict in (Verdict.LEAK, Verdict.BALANCED, Verdict.SKIPPED)
        return result.verdict, result.name if timed else result.reason
    if finding.file and finding.line:
        return result.verdict, finding.file, finding.line, finding.helper
    return result.verdict, finding.file, caller_of(finding), finding.helper


def problems(results: Iterable[Result], *verdicts: Verdict) -> list[Problem]:
    """The distinct problems among the cells with these verdicts, worst first, then by place."""
    chosen = [result for result in results if result.verdict in verdicts]
    age = {compiler: index for index, compiler in enumerate(releases(chosen))}
    found: dict[tuple[object, ...], Problem] = {}
    for result in sorted(chosen, key=lambda result: (age[result.compiler], result.key)):
        located = result.verdict not in (Verdict.ERROR, Verdict.SKIPPED) and result.findings
        for finding in located or (None,):
            key = identity(result, finding)
            if key not in found:
                found[key] = Problem(result.verdict, finding, [result])
            elif found[key].results[-1] is not result:
                found[key].results.append(result)
    return sorted(
        found.values(),
        key=lambda p: (WORST_FIRST.index(p.verdict), natural(p.place), p.example.key, p.cause),
    )
