"""What the page's scripts read: an index of all cells, and their details in compressed chunks."""

import base64
import json
import zlib
from collections.abc import Sequence
from typing import Any

from ..result import Result, Verdict
from . import notes
from .account import Account
from .cells import WORST_FIRST, releases
from .changes import Change
from .commands import Commands
from .cores import cycle_noun
from .evidence import confirmation, cycles_text, witness_text
from .explanations import Explained
from .hints import EXAMPLES
from .json_format import ResultTexts
from .recipes import recipe
from .sites import every_site
from .status import is_unexpected
from .text import natural
from .topics import cell_topic

CHUNK_CELLS = 128
_QUICK_COMPRESSION = 4
SIGNS = {
    Verdict.LEAK: "\N{BLACK UP-POINTING TRIANGLE}",
    Verdict.ERROR: "!",
    Verdict.UNKNOWN: "?",
    Verdict.BALANCED: "=",
    Verdict.PROVEN: "\N{CHECK MARK}",
    Verdict.SKIPPED: "\N{EN DASH}",
}
_STANDINGS = ("", "fails", "accepted")


def index(results: Sequence[Result], account: Account) -> dict[str, Any]:
    """Seven numbers a cell: call, compiler, MCU, level, verdict, standing and rank."""
    known = releases(results)
    axes = {
        "calls": sorted({result.name for result in results}, key=natural),
        "compilers": list(known),
        "mcus": sorted({result.mcu for result in results}, key=natural),
        "levels": sorted({result.opt for result in results}, key=natural),
        "verdicts": [verdict.value for verdict in WORST_FIRST],
        "standings": list(_STANDINGS),
    }
    numbers = [{value: number for number, value in enumerate(axis)} for axis in axes.values()]
    cells = []
    for result in results:
        values = (*result.key, result.verdict.value, _standing(result, account))
        cells += [axis[value] for axis, value in zip(numbers, values, strict=True)]
        cells.append(account.rank(result))
    leaks = any(result.verdict is Verdict.LEAK for result in results)
    return {
        **axes,
        "versions": [release.version for release in known.values()],
        "signs": [SIGNS[verdict] for verdict in WORST_FIRST],
        "cells": cells,
        "chunkCells": CHUNK_CELLS,
        "recipes": {name: recipe(name)._asdict() for name in sorted(EXAMPLES) if leaks},
    }


def chunks(
    results: Sequence[Result], account: Account, commands: Commands, texts: ResultTexts
) -> list[str]:
    changes = {change.key: change for change in account.gate.changes} if account.gate else {}
    packed = []
    for start in range(0, len(results), CHUNK_CELLS):
        cells = (
            f"[{texts.take(r)},{json.dumps(_wording(r, changes.get(r.key), account, commands))}]"
            for r in results[start : start + CHUNK_CELLS]
        )
        chunk = zlib.compress(f"[{','.join(cells)}]".encode(), _QUICK_COMPRESSION)
        packed.append(base64.b64encode(chunk).decode())
    return packed


def _standing(result: Result, account: Account) -> str:
    if result.key in account.failing:
        return "fails"
    return "accepted" if result.key in account.excused else ""


def _wording(
    result: Result, change: Change | None, account: Account, commands: Commands
) -> dict[str, Any]:
    """The page words nothing that another format words too."""
    topic = cell_topic(result)
    standing = [f"Against the baseline: {change.summary}. {change.upgrade}"] if change else []
    if account.request.expect and is_unexpected(result):
        standing.append(f"The suite expects {' or '.join(result.expected)}.")
    if result.key in account.excused:
        standing.append(account.excused[result.key])
    return {
        "cycles": cycles_text(result),
        "standing": standing,
        "history": topic.remarks,
        "command": topic.command,
        "sites": _sites(result, commands),
        "explanations": [_explanation(explained) for explained in topic.explanations],
        "hints": [hint._asdict() for hint in topic.hints],
        "replay": commands.replay(result) if result.witness else "",
        "confirmation": confirmation(result) if result.witness else "",
        "declaration": notes.declaration(result),
        "assumed": notes.standing_assumptions([result]),
        "cycleNoun": cycle_noun(result),
        # As text, because JavaScript rounds a 64-bit number.
        "values": [{name: str(n) for name, n in run.values.items()} for run in result.witness],
    }


def _sites(result: Result, commands: Commands) -> list[dict[str, Any]]:
    """Each points into one of the result's three lists."""
    lists = {"": "findings", "open": "open_sites", "balanced": "balanced_sites"}
    return [
        {
            "list": lists[site.standing],
            "index": [*map(id, getattr(result, lists[site.standing]))].index(id(site.finding)),
            "place": site.place,
            "cause": site.cause,
            "witness": witness_text(result, site.finding) if site.finding.witness else "",
            "replay": commands.replay(result, site.finding) if site.finding.witness else "",
        }
        for site in (every_site(result) if result.sites else ())
    ]


def _explanation(explained: Explained) -> dict[str, Any]:
    return {
        "sentences": [explained.cause, *explained.notes, explained.heading],
        "cures": explained.cures,
        "bugReport": explained.bug_report_text,
    }
