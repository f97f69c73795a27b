"""SARIF 2.1.0, for code scanning: one result for each distinct problem."""

import hashlib
import json
from collections import Counter
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from ..result import Finding, Report, Verdict
from .cells import build_name, describe_builds
from .evidence import caller_of, cycles_text, replay_command
from .gate import Gate, Kind, grouped
from .hints import GUIDE
from .problems import Problem, problems
from .text import one_line, printable

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_RULES = {
    Verdict.LEAK: (
        "timing-leak",
        "error",
        "The running time depends on a secret",
        f"Two inputs that differ only in secrets take different numbers of cycles. See {GUIDE}.",
    ),
    Verdict.BALANCED: (
        "balanced-branch",
        "error",
        "The path depends on a secret, though the time does not",
        "Every secret takes the same number of cycles, by different paths. Reported with --strict.",
    ),
    Verdict.UNKNOWN: (
        "undecided",
        "warning",
        "Neither a proof nor a witness was found",
        "A budget ran out, or the code does something that the analysis does not model.",
    ),
}


def render_sarif(report: Report, gate: Gate | None = None, *, strict: bool = False) -> str:
    verdicts = [verdict for verdict in _RULES if strict or verdict is not Verdict.BALANCED]
    occurrences: Counter[str] = Counter()
    results = []
    for problem in problems(report.results, *verdicts):
        fingerprint = _fingerprint(problem)
        occurrences[fingerprint] += 1
        results.append(_result(problem, f"{fingerprint}:{occurrences[fingerprint]}", gate))
    notifications = _notifications(report, gate)
    driver: dict[str, Any] = {"name": "avrleak", "rules": [_rule(*r) for r in _RULES.values()]}
    if version := report.tools.get("avrleak"):
        driver["version"] = version
    run = {
        "tool": {"driver": driver},
        "invocations": [
            {"executionSuccessful": not notifications, "toolExecutionNotifications": notifications}
        ],
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _rule(name: str, level: str, short: str, full: str) -> dict[str, Any]:
    return {
        "id": name,
        "shortDescription": {"text": short},
        "fullDescription": {"text": full},
        "help": {"text": full},
        "defaultConfiguration": {"level": level},
        "properties": {"tags": ["security", "external/cwe/cwe-208"]},
    }


def _fingerprint(problem: Problem) -> str:
    """Made of nothing that moves when lines are added above, or when the matrix changes."""
    if (finding := problem.finding) is None:
        parts: list[str | None] = [problem.calls[0]]
    else:
        parts = [finding.file, "".join(problem.source.split()) or caller_of(finding)]
        parts.append(finding.helper)
    return hashlib.sha256(json.dumps([problem.verdict, *parts]).encode()).hexdigest()[:32]


def _result(problem: Problem, fingerprint: str, gate: Gate | None) -> dict[str, Any]:
    rule, level, title, _ = _RULES[problem.verdict]
    example = problem.example
    sentences = [f"{title}: {problem.cause.rstrip('.')}.", f"In {problem.extent}."]
    if problem.witness:
        sentences.append(f"With {build_name(example.key[1:])}, {problem.witness}.")
    sentences += [*problem.history, problem.hint]
    result: dict[str, Any] = {
        "ruleId": rule,
        "ruleIndex": list(_RULES).index(problem.verdict),
        "level": level,
        "message": _message(" ".join(filter(None, sentences))),
        "locations": [_location(problem)],
        "partialFingerprints": {"avrleak/v1": fingerprint},
        "occurrenceCount": len(problem.results),
        "properties": {
            "calls": problem.calls,
            "builds": describe_builds((result.key[1:] for result in problem.results), limit=100),
            "cycles": cycles_text(example),
        },
    }
    if example.witness:
        result["properties"]["replay"] = replay_command(example)
    if problem.finding and problem.finding.call_stack:
        result["stacks"] = [_stack(problem.finding)]
    if gate is not None and problem.verdict is not Verdict.BALANCED:
        is_new = gate.rejects(problem)
        result["baselineState"] = "new" if is_new else "unchanged"
        reason = "; ".join(gate.reasons(problem)) or "in the baseline"
        suppression = {"kind": "external", "status": "accepted", "justification": reason}
        result["suppressions"] = [] if is_new else [suppression]
    return result


def _location(problem: Problem) -> dict[str, Any]:
    finding = problem.finding
    name = caller_of(finding) if finding else problem.example.name
    location: dict[str, Any] = {"logicalLocations": [{"name": name, "kind": "function"}]}
    if finding and finding.file:
        location["physicalLocation"] = _physical(finding.file, finding.line)
        if problem.source and "region" in location["physicalLocation"]:
            location["physicalLocation"]["region"]["snippet"] = {"text": problem.source}
    return location


def _stack(finding: Finding) -> dict[str, Any]:
    frames = []
    for frame in finding.call_stack:
        location: dict[str, Any] = {"message": _message(frame.symbol)}
        if frame.file:
            location["physicalLocation"] = _physical(frame.file, frame.line)
        frames.append({"location": location})
    return {"frames": frames}


def _physical(file: str, line: int | None) -> dict[str, Any]:
    path = PurePosixPath(file)
    # A file outside the project has no relative path; its name is all that is portable.
    relative = path.name if path.is_absolute() else str(path)
    uri = quote(relative, errors="replace")
    physical: dict[str, Any] = {"artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"}}
    if line and line > 0:
        physical["region"] = {"startLine": line}
    return physical


def _notifications(report: Report, gate: Gate | None) -> list[dict[str, Any]]:
    """What keeps an empty list of results from meaning that the code is clean."""
    texts = [f"{p.extent}: {p.cause}" for p in problems(report.results, Verdict.ERROR)]
    if gate is not None:
        lost = grouped(change for change in gate.changes if change.kind is Kind.UNCHECKED)
        texts += [one_line(f"{g.name} {g.builds}: {g.first.summary}") for g in lost]
    if report.interrupted:
        texts.append("The run was interrupted.")
    elif all(result.verdict is Verdict.SKIPPED for result in report.results):
        texts.append("Nothing was checked.")
    return [{"level": "error", "message": _message(text)} for text in texts]


def _message(text: str) -> dict[str, str]:
    """In SARIF's plain text, [a](b) is a link and {0} is a placeholder."""
    escapes = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return {"text": printable(text).translate(str.maketrans(escapes))}
