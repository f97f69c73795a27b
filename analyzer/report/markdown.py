"""A summary in GitHub's and GitLab's Markdown, short enough for a comment on a pull request."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..result import Report, Result, Verdict
from .cells import build_name, by_call, releases, tally, worst
from .evidence import cause, place, source_text
from .gate import ChangeGroup, Gate, Kind, grouped
from .overview import headline, notes
from .problems import Problem, problems
from .text import count, natural, one_line, shorten, some

MAX_BYTES = 60_000  # GitHub refuses a comment of more than 65,536 characters
_FEW_ENTRIES = 15
_FEW_CALLS = 40


def render_markdown(report: Report, gate: Gate | None = None, *, strict: bool = False) -> str:
    results = report.results
    totals = ", ".join(f"{cells:,} {verdict}" for verdict, cells in tally(results).items())
    parts = [
        f"## avrleak: {headline(report, gate)}",
        f"{count(len(results), 'cell')}{': ' * bool(totals)}{totals}.",
    ]
    if gate is not None:
        parts += _section("Worse than the baseline", map(_change, grouped(gate.regressions)))
        fixes = grouped(change for change in gate.changes if change.kind is Kind.FIXED)
        parts += _section("Fixed", map(_change, fixes))
        parts += [_text(gate.left_out)] * bool(gate.left_out)
    titles = {Verdict.LEAK: "Leaks", Verdict.ERROR: "Errors", Verdict.UNKNOWN: "Undecided"}
    if strict:
        titles[Verdict.BALANCED] = "Balanced branches"
    for verdict, title in titles.items():
        found = problems(results, verdict)
        found.sort(key=lambda problem: gate is not None and not gate.rejects(problem))
        parts += _section(title, (_problem(problem, gate) for problem in found))
    for title, texts in notes(results).items():
        entries = (f"- {_text(text)} ({_names(calls)})" for text, calls in texts.items())
        parts += _section(title, entries)
    if results:
        parts.append(_table(results))
    return _fit(parts)


def _fit(parts: list[str]) -> str:
    size = 0
    for index, part in enumerate(parts):
        size += len(part.encode()) + 2
        if size > MAX_BYTES:
            parts = [*parts[:index], "The rest is in index.html."]
            break
    return "\n\n".join(parts) + "\n"


def _section(title: str, entries: Iterable[str]) -> list[str]:
    listed = list(entries)
    if len(listed) > _FEW_ENTRIES:
        listed[_FEW_ENTRIES:] = [f"And {len(listed) - _FEW_ENTRIES:,} more, in index.html."]
    return [f"### {title}", *listed] if listed else []


def _change(group: ChangeGroup) -> str:
    details = [
        f"{_code(place(finding))} {_code(source_text(finding))} {_text(cause(finding))}"
        for finding in group.findings[:3]
    ]
    heading = f"**{_code(group.name)}** {_text(group.builds)}: {_text(group.first.summary)}"
    return _item(heading, [*details, _text(group.upgrade)])


def _problem(problem: Problem, gate: Gate | None) -> str:
    heading = f"**{_code(problem.place)}** {_code(problem.source)}" if problem.place else ""
    extent = f"{count(len(problem.results), 'cell')} of {_names(problem.calls)}"
    details = [_text(problem.cause), f"{extent}: {_text(problem.builds)}"]
    if gate is not None and problem.verdict is not Verdict.ERROR and not gate.rejects(problem):
        reasons = "; ".join(gate.reasons(problem))
        details.append(_text(f"Accepted in the baseline{': ' * bool(reasons)}{reasons}"))
    elif problem.witness:
        details.append(_text(f"{build_name(problem.example.key[1:])}: {problem.witness}"))
    details += map(_text, [*problem.history, problem.hint])
    return _item(heading, details) if heading else _item(details[1], [details[0], *details[2:]])


def _item(heading: str, details: Iterable[str]) -> str:
    return "\n".join([f"- {heading.rstrip()}", *(f"  - {line}" for line in details if line)])


def _table(results: Sequence[Result]) -> str:
    calls = by_call(results)
    compilers = list(releases(results))
    order = list(tally(results))
    names = sorted(calls, key=lambda name: (order.index(worst(calls[name])), natural(name)))
    rows = [["call", *map(_text, compilers)], ["---"] * (len(compilers) + 1)]
    for name in names[:_FEW_CALLS]:
        columns = defaultdict(list)
        for result in calls[name]:
            columns[result.compiler].append(result)
        rows.append([_text(name), *(_square(columns[compiler]) for compiler in compilers)])
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    if len(names) > _FEW_CALLS:
        table += f"\n\nAnd {count(len(names) - _FEW_CALLS, 'more call')}, in index.html."
    return f"<details><summary>Calls against compilers</summary>\n\n{table}\n\n</details>"


def _square(results: Sequence[Result]) -> str:
    if not results:
        return ""
    verdict, cells = next(iter(tally(results).items()))
    text = f"{verdict} {cells}/{len(results)}" if cells < len(results) else verdict.value
    return f"**{text}**" if verdict in (Verdict.LEAK, Verdict.ERROR) else text


def _names(calls: Iterable[str]) -> str:
    return some(map(_code, calls), 3)


def _code(text: str) -> str:
    text = shorten(one_line(text), 200).strip()
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * ("`" in text)
    return f"{fence}{padding}{text}{padding}{fence}" if text else ""


def _text(text: str) -> str:
    """A word that could be markup, a link, a mention or an emoji goes in a code span."""

    def harmless(word: str) -> str:
        if re.fullmatch(r"(->)|\(?(-?[^\W_]+([-,./'_][^\W_]+|,-\w\w)*|=)\)?[,.:;]?", word):
            return word if "www." not in word.lower() else _code(word)
        # In a table a bar ends the column even inside a code span.
        body = word.rstrip(",.:;") or word
        return "\\|".join(map(_code, body.split("|"))) + word[len(body) :]

    words = [harmless(word) for word in shorten(one_line(text), 400).split()]
    if words and re.fullmatch(r"\d+[.)]", words[0]):
        words[0] = _code(words[0])
    return " ".join(words)
