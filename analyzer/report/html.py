"""index.html: one file that works offline.

What needs attention is plain HTML. The heat map is drawn from a small index of all cells, and a
cell's details are unpacked from their compressed chunk only when it is opened.
"""

import base64
import hashlib
from collections import defaultdict
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from ..result import Verdict
from . import notes, outline
from .account import Account
from .cells import tally
from .commands import Commands
from .families import Family, families
from .json_format import ResultTexts
from .page_data import SIGNS, chunks, index
from .text import count, printable, some

_MOST_ENTRIES = 300  # in each list; the heat map still reaches every cell
_STYLES = ("page.css", "map.css", "cell.css", "print.css")
_SCRIPTS = (
    *("dom.js", "keys.js", "globs.js", "charts.js", "witness.js"),
    *("cell.js", "heatmap.js", "address.js", "print.js"),
)
_MEANINGS = {
    Verdict.LEAK: "Two runs take different numbers of cycles.",
    Verdict.ERROR: "The cell did not build, the code faulted, or two engines disagree.",
    Verdict.UNKNOWN: "Neither a proof nor a witness.",
    Verdict.BALANCED: "The path may depend on a secret, but the number of cycles does not.",
    Verdict.PROVEN: "Every secret takes the same path.",
    Verdict.SKIPPED: "The code, buffers or stack do not fit this MCU, or the compiler lacks it.",
}


def render_html(account: Account, commands: Commands, texts: ResultTexts | None = None) -> str:
    results = sorted(account.results, key=lambda result: result.key)
    style = "\n".join(map(_asset, _STYLES))
    script = '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # it costs more than one rendering gains
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.globals |= {f.__name__: f for f in (count, some, tally)}
    baseline = account.request.baseline_file if outline.can_update_baseline(account) else None
    left_out = account.gate.left_out if account.gate else ""
    return environment.from_string(_asset("page.html")).render(
        account=account,
        headline=outline.headline(account),
        steps=list(outline.next_steps(account)),
        accept=commands.accept(baseline, account.request.expect) if baseline else "",
        left_out=left_out,
        remarks=[remark for remark in outline.remarks(account) if remark != left_out],
        failures=outline.failures(account),
        fixes=outline.fixes(account),
        accepted=outline.accepted(account),
        families=_rows_of_families(account),
        warnings=list(account.warnings.items()),
        balanced=list(notes.balanced_sites(results).items()),
        assumptions=list(notes.assumptions(results).items()),
        standing=notes.standing_assumptions(results),
        index=index(results, account),
        chunks=chunks(results, account, commands, texts or ResultTexts()),
        position={result.key: number for number, result in enumerate(results)},
        most=_MOST_ENTRIES,
        signs=SIGNS,
        meanings=_MEANINGS,
        style=Markup(style),
        script=Markup(script),
        # Should any text ever slip through as markup, the browser still runs and fetches nothing.
        policy=f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}",
    )


def _rows_of_families(account: Account) -> list[tuple[str, list[tuple[str, Family]]]]:
    """A row for each first part of the longer names, with labelled families. Failures lead."""
    rows = defaultdict(list)
    for family in families(account.results):
        parts = [part if part is not None else "*" for part in family.parts]
        stem, label = (parts[0], parts[1:-1]) if len(parts) > 2 else ("", parts)
        rows[stem].append(("/".join(label) or "the others", family))

    def passes(row: tuple[str, list[tuple[str, Family]]]) -> bool:
        return not any(r.key in account.failing for _, family in row[1] for r in family.results)

    return sorted(rows.items(), key=passes)


def _asset(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
