"""One entry of a report, in the words that every format uses."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ..result import Finding, Result, Verdict
from .advice import advice
from .cells import Key, build_name, describe_builds
from .changes import Change, Kind
from .cores import is_arm
from .evidence import witness_text
from .explanations import Explained, explanations
from .hints import Hint
from .history import history_lines
from .problems import Problem
from .runtime_reach import runtime_lines
from .sites import Site, described, extent_lines
from .status import PASSED, is_unexpected
from .text import count, natural, some

_GONE = Hint("Put the call back into the suite, or select it again.")
_OPEN = Hint(
    "A secret may reach time here. Check this function in a call of its own, or make it "
    "constant-time."
)
_EXEMPT = Hint(
    "Nothing checks what a declassification frees or a stub replaces. Accept it only if an "
    "attacker may know that value, or that time."
)
_CLEANER = Hint("Make sure that the secret is still declared, and still reaches the code.")


@dataclass(frozen=True)
class Topic:
    """Cells of which the same can be said. The first result is the example."""

    label: str  # a verdict, a kind of change, or "unexpected"
    keys: tuple[Key, ...]
    results: tuple[Result, ...] = ()  # none for cells that are gone
    findings: tuple[Finding, ...] = ()
    summary: str = ""  # against the baseline and the suite: "proven -> leak"
    remarks: tuple[str, ...] = ()
    hints: tuple[Hint, ...] = ()
    has_evidence: bool = True  # a fix needs none
    open_sites: tuple[Finding, ...] = ()
    balanced_sites: tuple[Finding, ...] = ()
    is_about_verdict: bool = True  # if not, the cells' reason and witness tell of something else
    witnessed: Finding | None = None  # whose witness to show in place of the cell's

    @property
    def verdict(self) -> Verdict | None:
        return self.results[0].verdict if self.results else None

    @property
    def badge(self) -> Verdict | None:
        """The verdict that gives it its colour."""
        return self.verdict if self.is_about_verdict else Verdict.UNKNOWN

    @property
    def _tells_verdict(self) -> bool:
        return bool(self.results) and self.has_evidence and self.is_about_verdict

    @property
    def calls(self) -> list[str]:
        return sorted({key[0] for key in self.keys}, key=natural)

    @property
    def builds(self) -> str:
        return describe_builds(key[1:] for key in self.keys)

    @property
    def extent(self) -> str:
        return f"{count(len(self.keys), 'cell')} of {some(self.calls, 3)}: {self.builds}"

    @property
    def sites(self) -> list[Site]:
        return described(
            self.verdict,
            self.findings,
            self.open_sites,
            self.balanced_sites,
            is_ranked=any(len(result.findings) > 1 for result in self.results),
            in_several_cells=len(self.keys) > 1,
        )

    def more_sites(self, shown: int) -> str:
        left = len(self.sites) - shown
        return f"And {count(left, 'more site')}." if left > 0 else ""

    @property
    def reason(self) -> str:
        """Of a leak, its sites and its witness say more."""
        told_better = self.verdict is Verdict.LEAK and self.findings
        return self.results[0].reason if self._tells_verdict and not told_better else ""

    @property
    def witness(self) -> str:
        """With its cell, if there are several."""
        if not (self._tells_verdict and (text := witness_text(self.results[0], self.witnessed))):
            return ""
        if len(self.keys) == 1:
            return text
        name = f"{self.results[0].name} " if len(self.calls) > 1 else ""
        return f"{name}{build_name(self.results[0].key[1:])}: {text}"

    @property
    def explanations(self) -> list[Explained]:
        return explanations(self.results) if self._tells_verdict else []

    @property
    def warnings(self) -> list[str]:
        """Under an error they come first: an overflow is the likely cause of a wrong answer."""
        return list(dict.fromkeys(text for result in self.results for text in result.warnings))

    @property
    def command(self) -> str:
        """Of a build that failed, the command that did."""
        if self.verdict is not Verdict.ERROR or (build := self.results[0].build).image_sha256:
            return ""
        failed = "cannot compile" in self.reason or "cannot link" in self.reason
        return build.commands[-1] if failed and build.commands else ""


def cell_topic(result: Result, remarks: Iterable[str] = ()) -> Topic:
    if result.verdict is Verdict.PROVEN and not (result.sites or result.history):
        return Topic(result.verdict.value, (result.key,), (result,), remarks=tuple(remarks))
    return _with_sites(_of_cells(result.verdict.value, [result], result.findings, remarks=remarks))


def problem_topic(problem: Problem, remarks: Sequence[str] = ()) -> Topic:
    if not isinstance(topic := problem.worded, Topic):
        topic = problem.worded = _problem_topic(problem)
    return replace(topic, remarks=(*remarks, *topic.remarks)) if remarks else topic


def _problem_topic(problem: Problem) -> Topic:
    results, site = problem.results, problem.finding
    if site is None:
        return _of_cells(problem.verdict.value, results, ())
    if problem.is_open_site and problem.example.verdict is Verdict.LEAK:
        keys = tuple(result.key for result in results)
        topic = Topic("open", keys, tuple(results), hints=(_OPEN,))
        return replace(topic, open_sites=(site,), is_about_verdict=False)
    if problem.is_open_site or problem.verdict is Verdict.BALANCED:
        topic = _of_cells(problem.verdict.value, results, ())
        if problem.is_open_site:
            return replace(topic, open_sites=(site,))
        return replace(topic, balanced_sites=(site,))
    costliest = site.model_copy(update={"spread": problem.spread or None})
    topic = _of_cells(problem.verdict.value, results, [costliest])
    return replace(topic, witnessed=site)


def change_topic(changes: Sequence[Change], expect: bool = False) -> Topic:
    first = changes[0]
    results = tuple(change.result for change in changes if change.result)
    findings = tuple(finding for change in changes for finding in change.findings)
    open_sites = tuple(site for change in changes for site in change.open_sites)
    is_about_verdict = bool(findings) or not first.leaves_the_rest_accepted
    summary, hints = first.summary, []
    if expect and results and is_unexpected(results[0]):
        summary += f"; unexpected, as the suite says {_either(results[0].expected)}"
    remarks = [first.upgrade] if first.upgrade and first.kind is not Kind.FIXED else []
    if first.status != PASSED:
        remarks += [*extent_lines(results), *runtime_lines(results, findings)]
        hints = _change_hints(first, findings, is_about_verdict)
    balanced = (site for r in results if r.verdict is Verdict.BALANCED for site in r.balanced_sites)
    return Topic(
        first.kind.value,
        tuple(change.key for change in changes),
        results,
        findings,
        summary,
        remarks=tuple(remarks),
        hints=tuple(hints),
        has_evidence=first.status != PASSED,
        open_sites=open_sites,
        balanced_sites=tuple(balanced) if first.kind is Kind.WORSE else (),
        is_about_verdict=is_about_verdict or first.status == PASSED,
        witnessed=next(iter(first.findings), None),
    )


def _change_hints(
    change: Change, findings: Sequence[Finding], is_about_verdict: bool
) -> list[Hint]:
    if change.result is None:
        return [_GONE]
    hints = advice(change.result, findings) if is_about_verdict else []
    if change.kind is Kind.NEW_SITE and change.open_sites:
        hints.append(_OPEN)
    return [*hints, _EXEMPT] if change.has_exemptions else hints


def surprise_topics(unexpected: Iterable[Result]) -> list[Topic]:
    """A topic for each call whose verdict is not one that its suite expects."""
    groups = defaultdict(list)
    for result in unexpected:
        error = result.reason if result.verdict is Verdict.ERROR else ""
        groups[result.name, result.verdict, result.expected, error].append(result)
    return [
        _with_sites(
            _of_cells(
                "unexpected",
                results,
                [finding for result in results for finding in result.findings],
                summary=f"expected {_either(expected)}, got {verdict}",
                hints=[_CLEANER] if verdict is Verdict.PROVEN else [],
            )
        )
        for (_, verdict, expected, _), results in groups.items()
    ]


def _with_sites(topic: Topic) -> Topic:
    open_sites = tuple(site for result in topic.results for site in result.open_sites)
    balanced = tuple(site for result in topic.results for site in result.balanced_sites)
    if not (open_sites or balanced):
        return topic
    return replace(topic, open_sites=open_sites, balanced_sites=balanced)


def _of_cells(
    label: str,
    results: Sequence[Result],
    findings: Sequence[Finding],
    *,
    summary: str = "",
    remarks: Iterable[str] = (),
    hints: Sequence[Hint] = (),
) -> Topic:
    return Topic(
        label,
        tuple(result.key for result in results),
        tuple(results),
        tuple(findings),
        summary,
        remarks=(
            *remarks,
            *extent_lines(results),
            *history_lines(results),
            *runtime_lines(results, findings),
        ),
        hints=tuple(hints or _advice_for_each_core(results, findings)),
    )


def _advice_for_each_core(results: Sequence[Result], findings: Sequence[Finding]) -> list[Hint]:
    """One line may leak on an AVR and on a Cortex-M0, for other reasons."""
    examples: dict[bool, Result] = {}
    for result in results:
        examples.setdefault(is_arm(result), result)
    if len(examples) == 1:
        return advice(results[0], findings)
    places = {(finding.file, finding.line, finding.helper) for finding in findings}
    hints = (
        advice(one, (f for f in one.findings if (f.file, f.line, f.helper) in places))
        for one in examples.values()
    )
    return list(dict.fromkeys(hint for own in hints for hint in own))


def _either(verdicts: Iterable[Verdict]) -> str:
    return " or ".join(verdicts)
