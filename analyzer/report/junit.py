"""JUnit XML: a test case for each call, whose failure lists each distinct problem once."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..result import Report, Result, Verdict
from .cells import build_name, by_call, describe_builds, tally
from .gate import Change, Gate, grouped
from .problems import Problem, problems
from .status import FAILED, PASSED, cell_status, first_status
from .text import natural, one_line, printable, shorten


def render_junit(
    report: Report, gate: Gate | None = None, *, strict: bool = False, expect: bool = False
) -> str:
    calls = by_call(report.results)
    regressions: dict[str, list[Change]] = {}
    for change in gate.regressions if gate else ():
        regressions.setdefault(change.key[0], []).append(change)

    suite = Element("testsuite", name="avrleak")
    for name in sorted({*calls, *regressions}, key=natural):
        results = calls.get(name, [])
        changes = regressions.get(name, [])
        statuses = {
            result.key: cell_status(result, strict=strict, expect=expect, gated=gate is not None)
            for result in results
        }
        statuses |= {change.key: change.status for change in changes}
        case = SubElement(suite, "testcase", classname="avrleak", name=one_line(name))
        failing = [result for result in results if statuses[result.key] != PASSED]
        if (status := first_status(statuses.values())) != PASSED:
            _add_failure(case, status, failing, changes, expect)
        elif all(result.verdict is Verdict.SKIPPED for result in results):
            SubElement(case, "skipped", message=one_line(results[0].reason))
        passing = [result for result in results if statuses[result.key] == PASSED]
        SubElement(case, "system-out").text = printable(_output(results, passing))
    if report.interrupted or all(r.verdict is Verdict.SKIPPED for r in report.results):
        case = SubElement(suite, "testcase", classname="avrleak", name="the run")
        why = "The run was interrupted." if report.interrupted else "Nothing was checked."
        SubElement(case, "error", message=why, type="incomplete")

    root = Element("testsuites", name="avrleak")
    root.append(suite)
    totals = {"tests": ".", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in totals.items():
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
        root.set(attribute, suite.attrib[attribute])
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add_failure(
    case: Element, status: int, failing: Sequence[Result], changes: list[Change], expect: bool
) -> None:
    found = problems(failing, *Verdict)
    paragraphs = [
        f"{group.first.kind}: {group.builds}: {group.first.summary}. {group.upgrade}".rstrip()
        for group in grouped(changes)
    ]
    for problem in found:
        expected = problem.example.expected if expect else ()
        paragraphs.append(
            _describe(problem) + f"\nexpected {' or '.join(expected)}" * bool(expected)
        )
    if found:
        kind = found[0].verdict.value
        message = " ".join(filter(None, (f"{kind}:", found[0].place, found[0].cause)))
    else:
        kind, message = changes[0].kind.value, paragraphs[0]
    tag = "error" if status == FAILED else "failure"
    failure = SubElement(case, tag, message=shorten(one_line(message), 300), type=kind)
    failure.text = printable("\n\n".join(paragraphs))
    if found and found[0].finding and found[0].finding.file:
        case.set("file", one_line(found[0].finding.file))


def _output(results: Sequence[Result], passing: Sequence[Result]) -> str:
    lines = [
        f"{verdict}: {describe_builds((r.key[1:] for r in results if r.verdict is verdict), 20)}"
        for verdict in tally(results)
    ]
    lines += dict.fromkeys(f"assumes: {text}" for r in results for text in r.assumptions)
    lines += dict.fromkeys(f"warning: {text}" for r in results for text in r.warnings)
    lines += [f"\naccepted {_describe(problem)}" for problem in problems(passing, Verdict.LEAK)]
    return "\n".join(lines)


def _describe(problem: Problem) -> str:
    witness = problem.witness and f"{build_name(problem.example.key[1:])}: {problem.witness}"
    lines = [
        f"{problem.verdict} in {problem.extent}",
        f"{problem.place}   {problem.source}".strip(),
        problem.cause,
        witness,
        *problem.history,
        problem.hint,
    ]
    return "\n".join(filter(None, lines))
