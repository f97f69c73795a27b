"""index.html: one file that works offline.

What needs attention is plain HTML. The heat map is drawn from a small index of all cells, and a
cell's details are unpacked from their compressed chunk only when it is opened.
"""

import base64
import hashlib
import json
import zlib
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from ..result import Report, Result, Verdict
from .cells import WORST_FIRST, build_name, releases, tally
from .evidence import cause, cycles_text, place, replay_command, source_text, witness_text
from .gate import Change, Gate, Kind, grouped
from .hints import hint
from .history import history_lines
from .json_format import to_json
from .overview import headline, notes
from .problems import Problem, problems
from .text import count, natural, printable, some

CHUNK_CELLS = 128
_MOST_ENTRIES = 300  # in each list; the heat map still reaches every cell
_SCRIPTS = ("dom.js", "charts.js", "cell.js", "heatmap.js")
_SIGNS = {
    Verdict.LEAK: "\N{BLACK UP-POINTING TRIANGLE}",
    Verdict.ERROR: "!",
    Verdict.UNKNOWN: "?",
    Verdict.BALANCED: "=",
    Verdict.PROVEN: "\N{CHECK MARK}",
    Verdict.SKIPPED: "\N{EN DASH}",
}
_MEANINGS = {
    Verdict.LEAK: "Two runs take different numbers of cycles.",
    Verdict.ERROR: "The cell did not build, the code faulted, or two engines disagree.",
    Verdict.UNKNOWN: "Neither a proof nor a witness.",
    Verdict.BALANCED: "The path may depend on a secret, but the number of cycles does not.",
    Verdict.PROVEN: "Every secret takes the same path.",
    Verdict.SKIPPED: "The code, buffers or stack do not fit this MCU.",
}


def render_html(report: Report, gate: Gate | None = None, *, strict: bool = False) -> str:
    results = sorted(report.results, key=lambda result: result.key)
    shown = [Verdict.LEAK, Verdict.ERROR, Verdict.UNKNOWN] + [Verdict.BALANCED] * strict
    found = sorted(problems(results, *shown), key=_urgency)
    changes = gate.changes if gate else ()
    style = _asset("page.css")
    script = '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.globals |= {
        f.__name__: f for f in (build_name, cause, count, place, some, source_text)
    }
    index = _index(results, gate)
    return environment.from_string(_asset("page.html")).render(
        report=report,
        gate=gate,
        headline=headline(report, gate),
        mood=_mood(report, gate, bool(found)),
        totals=tally(results),
        index=index,
        position={result.key: number for number, result in enumerate(results)},
        regressions=grouped(change for change in changes if change.status),
        fixes=grouped(change for change in changes if change.kind is Kind.FIXED),
        attention=[p for p in found if gate is None or gate.rejects(p) or p.verdict == "error"],
        accepted=[p for p in found if gate and not gate.rejects(p) and p.verdict != "error"],
        notes=notes(results),
        most=_MOST_ENTRIES,
        signs=_SIGNS,
        meanings=_MEANINGS,
        chunks=_chunks(results, gate),
        style=Markup(style),
        script=Markup(script),
        # Should any text ever slip through as markup, the browser still runs and fetches nothing.
        policy=f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}",
    )


def _urgency(problem: Problem) -> tuple[int, int]:
    return WORST_FIRST.index(problem.verdict), -len(problem.results)


def _mood(report: Report, gate: Gate | None, has_problems: bool) -> str:
    if gate is not None:
        return "good" if gate.passed else "bad"
    checked = any(result.verdict is not Verdict.SKIPPED for result in report.results)
    return "good" if checked and not has_problems and not report.interrupted else "bad"


def _index(results: Sequence[Result], gate: Gate | None) -> dict[str, Any]:
    """Six numbers a cell: call, compiler, MCU, level, verdict, and whether it fails the gate."""
    known = releases(results)
    axes = {
        "calls": sorted({result.name for result in results}, key=natural),
        "compilers": list(known),
        "mcus": sorted({result.mcu for result in results}, key=natural),
        "levels": sorted({result.opt for result in results}, key=natural),
        "verdicts": [verdict.value for verdict in WORST_FIRST],
    }
    numbers = [{value: number for number, value in enumerate(axis)} for axis in axes.values()]
    failing = {change.key for change in gate.regressions} if gate else set()
    cells = []
    for result in results:
        values = (*result.key, result.verdict.value)
        cells += [axis[value] for axis, value in zip(numbers, values, strict=True)]
        cells.append(int(result.key in failing))
    return {
        **axes,
        "versions": [release.version for release in known.values()],
        "signs": [_SIGNS[verdict] for verdict in WORST_FIRST],
        "cells": cells,
        "chunkCells": CHUNK_CELLS,
    }


def _chunks(results: Sequence[Result], gate: Gate | None) -> list[str]:
    changes = {change.key: change for change in gate.changes} if gate else {}
    accepted = gate.accepted if gate else {}
    chunks = []
    for start in range(0, len(results), CHUNK_CELLS):
        cells = (
            f"[{to_json(r)},{json.dumps(_wording(r, changes.get(r.key), accepted.get(r.key)))}]"
            for r in results[start : start + CHUNK_CELLS]
        )
        chunks.append(base64.b64encode(zlib.compress(f"[{','.join(cells)}]".encode())).decode())
    return chunks


def _wording(result: Result, change: Change | None, accepted: str | None) -> dict[str, Any]:
    """The page words nothing that another format words too."""
    is_leak = result.verdict is Verdict.LEAK
    gate = [f"Against the baseline: {change.summary}."] if change else []
    if accepted is not None:
        gate.append(f"Accepted in the baseline{f': {accepted}' if accepted else '.'}")
    return {
        "cycles": cycles_text(result),
        "witness": witness_text(result),
        "replay": replay_command(result) if result.witness else "",
        "history": history_lines([result]) if result.history else [],
        "places": [place(finding) for finding in result.findings],
        "causes": [cause(f) if result.verdict != "unknown" else "" for f in result.findings],
        "hints": list(dict.fromkeys(map(hint, result.findings))) if is_leak else [],
        "gate": gate,
        # As text, because JavaScript rounds a 64-bit number.
        "values": [{name: str(n) for name, n in run.values.items()} for run in result.witness],
    }


def _asset(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
