"""The three lists of sites, in the words that every format uses."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..result import Finding, Result, Verdict
from .cells import build_name
from .evidence import action, place, source_text
from .text import count


class Site(NamedTuple):
    place: str
    source: str
    cause: str  # empty where the analysis or a run just stopped
    standing: str  # "open" or "balanced"; empty for a finding
    finding: Finding


def described(
    verdict: Verdict | None,
    findings: Sequence[Finding],
    open_sites: Sequence[Finding],
    balanced_sites: Sequence[Finding],
    *,
    is_ranked: bool,
    in_several_cells: bool = False,
) -> list[Site]:
    """Each line and helper once, and the costliest leak first."""
    sites = []
    is_open = {(place(site), site.helper) for site in open_sites}
    for finding in _distinct(sorted(findings, key=lambda finding: -(finding.spread or 0))):
        if verdict is Verdict.LEAK:
            share = _share(finding, in_several_cells) if is_ranked else ""
            sites.append(_site(finding, action(finding) + share))
        elif (place(finding), finding.helper) not in is_open:
            sites.append(_site(finding, ""))  # only a leak has a secret to blame
    leaks = findings if verdict is Verdict.LEAK else ()
    for site in _distinct(beyond(open_sites, leaks)):
        cause = f"{action(site, is_seen=False)}; there is neither a witness nor a proof"
        sites.append(_site(site, cause, "open"))
    for site in _distinct(beyond(balanced_sites, (*leaks, *open_sites))):
        sites.append(_site(site, f"{action(site)}; every way takes the same time", "balanced"))
    return sites


def beyond(sites: Sequence[Finding], worse: Iterable[Finding]) -> list[Finding]:
    """A line may have instructions in several lists, and is told by the worst of them."""
    told = {(place(site), site.helper) for site in worse if site.line} if sites else ()
    return [site for site in sites if (place(site), site.helper) not in told]


def every_site(result: Result) -> list[Site]:
    lists = (result.findings, result.open_sites, result.balanced_sites)
    return described(result.verdict, *lists, is_ranked=len(result.findings) > 1)


def _site(finding: Finding, cause: str, standing: str = "") -> Site:
    return Site(place(finding), source_text(finding), cause, standing, finding)


def _distinct(findings: Iterable[Finding]) -> Iterable[Finding]:
    first: dict[tuple[str, str | None], Finding] = {}
    for finding in findings:
        first.setdefault((place(finding), finding.helper), finding)
    return first.values()


def _share(finding: Finding, in_several_cells: bool) -> str:
    if not finding.spread:
        return ""
    return f"; accounts for {'up to ' * in_several_cells}{count(finding.spread, 'cycle')}"


def extent_lines(results: Sequence[Result]) -> Iterator[str]:
    """How much these cells' leaks tell, and whether their lists are all."""

    def where(result: Result) -> str:
        return f" ({build_name(result.key[1:])})" if len(results) > 1 else ""

    leaks = [result for result in results if result.verdict is Verdict.LEAK]
    worst = max(leaks, key=lambda r: r.leakage.distinct_times if r.leakage else 0, default=None)
    if worst and (leakage := worst.leakage):
        times = count(leakage.distinct_times, "distinct time")
        bits = f"{round(leakage.bits, 1):g} bit{'s' * (round(leakage.bits, 1) != 1)}"
        if leakage.exact:
            yield f"The call has {times}, so one measurement tells up to {bits}{where(worst)}."
        else:
            yield f"Runs took {times}, so one measurement can tell {bits} or more{where(worst)}."
    if unfinished := next((result for result in leaks if result.sites_complete is False), None):
        why = f": {unfinished.why_incomplete.rstrip('.')}" if unfinished.why_incomplete else ""
        yield f"There may be more sites{where(unfinished)}{why}."
