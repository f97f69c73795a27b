"""Comparing a report with a baseline."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

from rich.console import Console

from ..result import Finding, Report, Result, Verdict
from .baseline import Baseline, Entry, Site, entry_of, selects, site_of
from .cells import CLEAN, Key, Release, describe_builds, releases
from .console import say, say_indented
from .evidence import cause, place, source_text, witness_text
from .problems import Problem, identity
from .status import FAILED, LEAK, PASSED, UNKNOWN, first_status
from .text import count, natural, some

_RANK = {Verdict.PROVEN: 0, Verdict.BALANCED: 1, Verdict.UNKNOWN: 2, Verdict.LEAK: 3}
_FEW_PLACES = 8


class Kind(StrEnum):
    WORSE = "worse"
    NEW_SITE = "new site"
    UNCHECKED = "not checked"
    FIXED = "fixed"
    NOTE = "note"


@dataclass(frozen=True)
class Change:
    key: Key
    kind: Kind
    summary: str
    status: int = PASSED  # what it adds to the exit status
    was: Verdict | None = None
    result: Result | None = None  # None for a cell that is gone
    findings: tuple[Finding, ...] = ()  # those that the baseline does not cover
    held_to: str | None = None  # the older compiler that stood in for one not in the baseline
    first_bad: str | None = None  # then, the oldest compiler since that one that fails


@dataclass(frozen=True)
class ChangeGroup:
    """The same change in several cells of one call."""

    changes: tuple[Change, ...]

    @property
    def first(self) -> Change:
        return self.changes[0]

    @property
    def name(self) -> str:
        return self.first.key[0]

    @property
    def builds(self) -> str:
        return describe_builds(change.key[1:] for change in self.changes)

    @property
    def findings(self) -> list[Finding]:
        """One for each place, over all the cells."""
        distinct: dict[tuple[str, str | None], Finding] = {}
        for change in self.changes:
            for finding in change.findings:
                distinct.setdefault((place(finding), finding.helper), finding)
        return list(distinct.values())

    @property
    def upgrade(self) -> str:
        if not self.first.held_to:
            return ""
        blame = f": the first bad compiler is {self.first.first_bad}" * bool(self.first.first_bad)
        return f"Held to {self.first.held_to}{blame}."


@dataclass(frozen=True)
class Gate:
    changes: tuple[Change, ...] = ()
    accepted: dict[Key, str] = field(default_factory=dict)  # known leaks and unknowns: reasons
    compared: int = 0
    left_out: str = ""  # a sentence on the baseline's cells that this run did not select
    complete: bool = True  # the run was not interrupted, and it checked something

    @property
    def regressions(self) -> list[Change]:
        return [change for change in self.changes if change.status != PASSED]

    @property
    def status(self) -> int:
        return first_status(change.status for change in self.changes)

    @property
    def passed(self) -> bool:
        return self.complete and self.status == PASSED

    def rejects(self, problem: Problem) -> bool:
        """Whether this problem is among the reasons that the gate fails."""
        return identity(problem.example, problem.finding) in self._rejected

    def reasons(self, problem: Problem) -> list[str]:
        """What the baseline says about a problem that it accepts."""
        given = (self.accepted.get(result.key) for result in problem.results)
        return list(dict.fromkeys(filter(None, given)))

    @cached_property
    def _rejected(self) -> set[tuple[object, ...]]:
        return {
            identity(change.result, finding)
            for change in self.regressions
            if change.result
            for finding in (*change.findings, None)
        }

    @property
    def headline(self) -> str:
        if worse := len(self.regressions):
            return f"Gate failed: {count(worse, 'cell')} worse than the baseline"
        if not self.complete:
            return "Gate not passed: the run was interrupted, or it checked nothing"
        fixed = sum(change.kind is Kind.FIXED for change in self.changes)
        return (
            f"Gate passed: nothing is worse than the baseline ({count(self.compared, 'cell')} "
            f"compared, {len(self.accepted):,} accepted, {fixed:,} fixed)"
        )


def compare(report: Report, baseline: Baseline, *, strict: bool = False) -> Gate:
    known = releases(report.results)
    changes = []
    accepted = {}
    stood_in: dict[Key, str] = {}
    compared = 0
    for result in sorted(report.results, key=lambda result: known[result.compiler]):
        key = _reference(result.key, known[result.compiler], baseline)
        entry = baseline.cells[key] if key else None
        compared += key is not None
        change = _judge(result, entry, strict)
        if key and key != result.key:
            stood_in[key] = result.compiler
            change = change and replace(change, held_to=key[1])
        if change:
            changes.append(change)
        tolerated = change is None or change.kind is not Kind.WORSE
        if entry and tolerated and result.verdict in (Verdict.LEAK, Verdict.UNKNOWN):
            accepted[result.key] = entry.reason
    changes = list(_with_first_bad(changes, report, known))
    if not report.shard and not report.interrupted:
        changes += _gone(report, baseline, stood_in)
    checked = any(result.verdict is not Verdict.SKIPPED for result in report.results)
    left_out = "" if report.shard else _left_out(report, baseline, stood_in)
    return Gate(tuple(changes), accepted, compared, left_out, checked and not report.interrupted)


def _reference(key: Key, compiler: Release, baseline: Baseline) -> Key | None:
    """The cell itself, or else the same one under the nearest older compiler of its family."""
    if key in baseline.cells:
        return key
    name, _, mcu, opt = key
    older = [
        other
        for other in baseline.compilers.values()
        if other.family == compiler.family
        and other.numbers <= compiler.numbers
        and (name, other.id, mcu, opt) in baseline.cells
    ]
    return (name, max(older).id, mcu, opt) if older else None


def _judge(result: Result, entry: Entry | None, strict: bool) -> Change | None:
    now, was = result.verdict, entry.verdict if entry else None
    summary = f"{was} -> {now}" if was else f"new cell -> {now}"

    def change(kind: Kind, status: int = PASSED) -> Change:
        findings = result.findings if kind is Kind.WORSE else ()
        return Change(result.key, kind, summary, status, was, result, findings)

    if now is Verdict.ERROR:
        return None if now in result.expected and not entry else change(Kind.WORSE, FAILED)
    if now is Verdict.SKIPPED:
        return change(Kind.UNCHECKED, LEAK) if was in _RANK else None
    if entry and now is was:
        return _judge_sites(result, entry) if now is Verdict.LEAK else None
    # A cell that the baseline never checked is held to `proven`.
    if _RANK[now] > (_RANK.get(was, 0) if was else 0):
        if now is Verdict.BALANCED and not strict:
            return change(Kind.NOTE)
        return change(Kind.WORSE, UNKNOWN if now is Verdict.UNKNOWN else LEAK)
    # A leak that has turned unknown is no worse, but nothing shows that it is fixed.
    return change(Kind.FIXED if was in _RANK and now in CLEAN else Kind.NOTE)


def _judge_sites(result: Result, entry: Entry) -> Change | None:
    before, after = dict(entry.sites), dict(entry_of(result).sites)

    def listed(sites: Iterable[Site]) -> str:
        names = (
            f"{f'{helper} from' if helper else 'in'} {caller} "
            f"({before.get((caller, helper), 0)} -> {after.get((caller, helper), 0)})"
            for caller, helper in sites
        )
        return some(names, 4)

    if grown := [site for site, number in after.items() if number > before.get(site, 0)]:
        findings = tuple(finding for finding in result.findings if site_of(finding) in grown)
        summary = f"more leaking sites: {listed(grown)}"
        return Change(result.key, Kind.NEW_SITE, summary, LEAK, Verdict.LEAK, result, findings)
    if shrunk := [site for site, number in before.items() if number > after.get(site, 0)]:
        summary = f"still leaks, at fewer sites: {listed(shrunk)}"
        return Change(result.key, Kind.FIXED, summary, PASSED, Verdict.LEAK, result)
    return None


def _with_first_bad(
    changes: list[Change], report: Report, known: dict[str, Release]
) -> Iterator[Change]:
    """`changes` run from old compilers to new. No compiler is blamed for a change of source."""
    failing = {change.key for change in changes if change.status != PASSED}
    present = {result.key for result in report.results}
    held = {change.key: change.held_to for change in changes}
    for change in changes:
        name, compiler, mcu, opt = change.key
        if not (change.held_to and change.key in failing):
            yield change
            continue
        first_bad: str | None = compiler
        for other in reversed(known.values()):
            key = (name, other.id, mcu, opt)
            if key in present and other.family == known[compiler].family:
                if other >= known[compiler]:
                    continue
                if key not in failing:
                    break
                first_bad = other.id if held[key] else None
        yield replace(change, first_bad=first_bad)


def _gone(report: Report, baseline: Baseline, stood_in: dict[Key, str]) -> Iterator[Change]:
    present = {result.key for result in report.results}
    for key, entry in baseline.cells.items():
        if key in present or entry.verdict is Verdict.SKIPPED or not selects(report.scope, key):
            continue
        # The suite or the system moved on to a newer compiler, which was held to this cell.
        if key in stood_in and not report.scope.cc:
            yield Change(key, Kind.NOTE, f"replaced by {stood_in[key]}", was=entry.verdict)
        else:
            yield Change(key, Kind.UNCHECKED, f"{entry.verdict} -> gone", LEAK, entry.verdict)


def _left_out(report: Report, baseline: Baseline, stood_in: dict[Key, str]) -> str:
    """So that a compiler that is not installed here does not go unnoticed."""
    keys = [k for k in baseline.cells if k not in stood_in and not selects(report.scope, k)]
    if not keys:
        return ""
    compared = [*(result.key for result in report.results), *stood_in]
    absent: list[str] = []
    for axis in (1, 2, 3, 0):
        values = {key[axis] for key in keys} - {key[axis] for key in compared}
        absent += sorted(values, key=natural)
    among = f", among them all of {some(absent, 6)}" if absent else ""
    return f"Not selected, so not compared: {count(len(keys), 'earlier cell')}{among}."


def grouped(changes: Iterable[Change]) -> list[ChangeGroup]:
    """Failures first."""
    groups = defaultdict(list)
    for c in changes:
        groups[c.key[0], c.kind, c.summary, c.held_to, c.first_bad].append(c)
    return sorted(
        (ChangeGroup(tuple(group)) for group in groups.values()),
        key=lambda group: (list(Kind).index(group.first.kind), natural(group.name)),
    )


def print_change(group: ChangeGroup, console: Console) -> None:
    first = group.first
    style = "bold red" if first.status else "green" if first.kind is Kind.FIXED else "dim"
    heading = f"  {group.builds}   {first.summary}"
    say(console, (first.kind.value, style), "  ", (group.name, "bold"), heading)
    if first.status == PASSED:
        return
    findings = group.findings
    for finding in findings[:_FEW_PLACES]:
        say(console, "  ", (place(finding), "bold"), "   ", source_text(finding))
        say_indented(console, cause(finding), 4)
    if len(findings) > _FEW_PLACES:
        say_indented(console, f"and {count(len(findings) - _FEW_PLACES, 'more place')}")
    if first.result:
        say_indented(console, witness_text(first.result) or first.result.reason)
    say_indented(console, group.upgrade, style="bold")


def print_gate(gate: Gate, console: Console) -> None:
    """Failures come last, where a log is read first."""
    console.print()
    notes = defaultdict(list)
    for change in gate.changes:
        if change.kind is Kind.NOTE:
            notes[change.summary].append(change.key[0])
    for summary, names in notes.items():
        calls = some(dict.fromkeys(names), 3)
        say(console, ("note", "dim"), f"  {summary}: {count(len(names), 'cell')} of {calls}")
    say_indented(console, gate.left_out, indent=0, style="dim")
    groups = grouped(change for change in gate.changes if change.kind is not Kind.NOTE)
    for group in sorted(groups, key=lambda group: group.first.status != PASSED):
        print_change(group, console)
    say(console, (gate.headline, "green" if gate.passed else "bold red"))
    if gate.changes and gate.status != FAILED:
        purpose = "To accept these changes" if gate.regressions else "To record these changes"
        say(console, (f"{purpose}, run again with --write-baseline and commit the file.", "dim"))
