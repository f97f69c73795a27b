"""Grouping cells by what is wrong with them: one leak in fifty cells is one problem."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..result import Finding, Result, Verdict
from .cells import WORST_FIRST, by_call, releases
from .evidence import caller_of, place
from .sites import beyond
from .text import natural


@dataclass
class Problem:
    """A place in the code that leaks, or a reason that cells share."""

    verdict: Verdict
    finding: Finding | None  # in the first of `results`
    results: list[Result] = field(default_factory=list)
    spread: int = 0  # the most cycles that it accounts for in any of them
    worded: object = field(default=None, compare=False, repr=False)  # its topic, for every format

    @property
    def example(self) -> Result:
        return self.results[0]

    @property
    def identity(self) -> tuple[object, ...]:
        return _identity(self.verdict, self.example, self.finding)

    @property
    def is_open_site(self) -> bool:
        """Its verdict is `unknown`, even where its cells leak elsewhere."""
        return self.finding in self.example.open_sites

    @property
    def order(self) -> tuple[object, ...]:
        """Worst first, then by place."""
        where = place(self.finding) if self.finding else ""
        return WORST_FIRST.index(self.verdict), natural(where), self.example.key

    def per_call(self) -> list["Problem"]:
        """The same problem for each of its calls, with that call's own finding."""
        if len(calls := by_call(self.results)) == 1:
            return [self]
        identity = self.identity
        return [_gathered(cells)[identity] for cells in calls.values()]


def _identity(verdict: Verdict, result: Result, finding: Finding | None) -> tuple[object, ...]:
    """Equal for the same problem in any cell: addresses and inlining differ between builds."""
    if finding is None:
        # A leak's reason holds cycle counts, which differ too.
        timed = result.verdict in (Verdict.LEAK, Verdict.BALANCED, Verdict.SKIPPED)
        return result.verdict, result.name if timed else result.reason
    if finding.file and finding.line:
        return verdict, finding.file, finding.line, finding.helper
    return verdict, finding.file, caller_of(finding), finding.helper


def problems(results: Sequence[Result]) -> list[Problem]:
    """The distinct problems among these cells."""
    return sorted(_gathered(results).values(), key=lambda problem: problem.order)


def _gathered(results: Sequence[Result]) -> dict[tuple[object, ...], Problem]:
    age = {compiler: index for index, compiler in enumerate(releases(results))}
    found: dict[tuple[object, ...], Problem] = {}
    for result in sorted(results, key=lambda result: (age[result.compiler], result.key)):
        sites: list[tuple[Verdict, Finding | None]] = list(_sites(result))
        for verdict, finding in sites or [(result.verdict, None)]:
            key = _identity(verdict, result, finding)
            if (problem := found.get(key)) is None:
                problem = found[key] = Problem(verdict, finding, [result])
            elif problem.results[-1] is not result:
                problem.results.append(result)
            problem.spread = max(problem.spread, (finding and finding.spread) or 0)
    return found


def _sites(result: Result) -> Iterator[tuple[Verdict, Finding]]:
    """Balanced sites are a problem only where nothing is worse."""
    if result.verdict is Verdict.BALANCED:
        yield from ((Verdict.BALANCED, site) for site in result.balanced_sites)
    if result.verdict not in (Verdict.ERROR, Verdict.SKIPPED):
        leaks = result.findings if result.verdict is Verdict.LEAK else ()
        yield from ((Verdict.UNKNOWN, site) for site in beyond(result.open_sites, leaks))
        yield from ((result.verdict, finding) for finding in result.findings)
