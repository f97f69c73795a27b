"""The report in a terminal: every cell when there are few, else a table and each problem once."""

from collections import defaultdict
from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console

from ..result import Report, Result, Verdict
from .cells import build_name, by_call, releases, tally, worst
from .console import STYLES, Part, badge, say, say_indented
from .evidence import cycles_text, witness_text
from .history import history_lines
from .overview import notes
from .problems import Problem, problems
from .text import count, natural, one_line, some

FEW_CELLS = 12
FEW_CALLS = 40  # in a longer table, calls that are proven throughout share one line
FEW_PLACES = 8
FEW_NOTES = 10


def print_report(report: Report, console: Console, *, verbose: bool = False) -> None:
    results = report.results
    if verbose or len(results) <= FEW_CELLS:
        _print_cells(results, console, verbose)
    else:
        _print_table(results, console)
        _print_problems(results, console)
        _print_notes(results, console)
    _print_totals(report, console)


def print_problem(problem: Problem, console: Console) -> None:
    """Its place and cause, indented under a heading that the caller has printed."""
    if problem.place:
        say(console, "  ", (problem.place, "bold"), "   ", problem.source)
    say_indented(console, problem.cause, 4 if problem.place else 2)


def _print_cells(results: Sequence[Result], console: Console, verbose: bool) -> None:
    age = {compiler: index for index, compiler in enumerate(releases(results))}
    for result in sorted(results, key=lambda r: (natural(r.name), age[r.compiler], r.key)):
        heading = f"  {build_name(result.key[1:])}   {cycles_text(result)}"
        say(console, badge(result.verdict), "  ", (result.name, "bold"), heading)
        _print_evidence(result, console, verbose)
        for assumption in result.assumptions:
            say_indented(console, f"assumes: {assumption}", style="dim")
        for warning in result.warnings:
            say_indented(console, f"warning: {warning}", style="yellow")
        if result.build.cflags:
            say_indented(console, f"built with {' '.join(result.build.cflags)}", style="dim")
        console.print()


def _print_evidence(result: Result, console: Console, verbose: bool) -> None:
    found = [problem for problem in problems([result], result.verdict) if problem.finding]
    shown = found if verbose else found[:FEW_PLACES]
    if result.verdict is not Verdict.LEAK or not found:
        say_indented(console, result.reason)
    for problem in shown:
        if result.verdict is Verdict.UNKNOWN:
            say(console, "  ", (problem.place, "bold"), "   ", problem.source)
        else:
            print_problem(problem, console)
    if len(found) > len(shown):
        say(console, f"  and {count(len(found) - len(shown), 'more place')}; --verbose lists all")
    say_indented(console, witness_text(result))
    if result.stats and result.stats.max_t is not None:
        note = f" ({result.stats.note})" if result.stats.note else ""
        measured = f"dudect: max |t| = {result.stats.max_t:,.1f} in {count(result.runs, 'run')}"
        say_indented(console, measured + note, style="dim")
    for line in history_lines([result]):
        say_indented(console, line)
    for advice in dict.fromkeys(problem.hint for problem in shown):
        say_indented(console, advice, style="italic")


def _print_table(results: Sequence[Result], console: Console) -> None:
    calls = by_call(results)
    names = sorted(calls, key=natural)
    if len(names) > FEW_CALLS:
        names = [name for name in names if worst(calls[name]) is not Verdict.PROVEN]
    if names:
        compilers = list(releases(results))
        rows = {name: _row(calls[name], compilers) for name in names}
        _print_grid(rows, compilers, console)
    if hidden := len(calls) - len(names):
        more = "more call" if names else "call"
        say(console, f"{count(hidden, more)}: ", badge(Verdict.PROVEN), " in every cell that fits")
    console.print()


Square = tuple[Verdict, int, int] | None  # the worst verdict, its cells, and all cells


def _row(results: Sequence[Result], compilers: Sequence[str]) -> list[Square]:
    columns = defaultdict(list)
    for result in results:
        columns[result.compiler].append(result)
    return [
        (*next(iter(tally(cells).items())), len(cells)) if (cells := columns[compiler]) else None
        for compiler in compilers
    ]


def _print_grid(rows: dict[str, list[Square]], compilers: list[str], console: Console) -> None:
    def lay_out(brief: bool) -> list[list[tuple[str, str]]]:
        headers = [compilers]
        if brief:
            split = [compiler.partition("-") for compiler in compilers]
            families = [family for family, _, _ in split]
            firsts = [f if i == 0 or f != families[i - 1] else "" for i, f in enumerate(families)]
            headers = [firsts, [version for _, _, version in split]]
        lines = [[(one_line(text), "bold") for text in ("", *header)] for header in headers]
        for name, squares in rows.items():
            lines.append([(one_line(name), ""), *(_square(s, brief) for s in squares)])
        return lines

    for brief in (False, True):
        lines = lay_out(brief)
        widths = [max(cell_len(text) for text, _ in column) for column in zip(*lines, strict=True)]
        gap = 1 if brief else 2
        if sum(widths) + gap * len(compilers) <= console.width:
            break
    for line in lines:
        parts: list[Part] = []
        for (text, style), width in zip(line, widths, strict=True):
            parts += [(text, style), " " * (width + gap - cell_len(text))]
        say(console, *parts)
    legend = "The worst verdict over MCUs and levels, and how many cells have it unless all do."
    say(console, (legend, "dim"))
    if brief:
        say(console, (", ".join(f"{v.value[0].upper()} {v.value}" for v in Verdict), "dim"))


def _square(square: Square, brief: bool) -> tuple[str, str]:
    if square is None:
        return "-", "dim"
    verdict, cells, total = square
    if brief:
        return f"{verdict.value[0].upper()}{cells if cells < total else ''}", STYLES[verdict]
    return f"{verdict.value}{f' {cells}/{total}' if cells < total else ''}", STYLES[verdict]


def _print_problems(results: Sequence[Result], console: Console) -> None:
    advised = set()
    for problem in problems(results, Verdict.LEAK, Verdict.ERROR, Verdict.UNKNOWN):
        heading = f"  {count(len(problem.results), 'cell')}: {problem.builds}"
        say(console, badge(problem.verdict), "  ", (some(problem.calls, 3), "bold"), heading)
        print_problem(problem, console)
        if problem.witness:
            example = problem.example
            name = f"{example.name} " if len(problem.calls) > 1 else ""
            say_indented(console, f"{name}{build_name(example.key[1:])}: {problem.witness}")
        for line in problem.history:
            say_indented(console, line)
        if problem.hint not in advised:
            advised.add(problem.hint)
            say_indented(console, problem.hint, style="italic")
        console.print()


def _print_notes(results: Sequence[Result], console: Console) -> None:
    warnings, assumptions = notes(results).values()
    too_big: dict[str, list[str]] = defaultdict(list)
    for mcu, name in sorted({(r.mcu, r.name) for r in results if r.verdict is Verdict.SKIPPED}):
        too_big[f"does not fit {mcu}"].append(name)
    for label, texts in (("warning", warnings), ("skipped", too_big), ("assumes", assumptions)):
        style = "yellow" if texts is warnings else "dim"
        chosen = list(texts.items())
        for text, calls in chosen[:FEW_NOTES]:
            say(console, (f"{label}: {text}", style), f" ({some(calls, 3)})")
        if len(chosen) > FEW_NOTES:
            say(console, (f"{label}: {len(chosen) - FEW_NOTES:,} more; --verbose lists all", style))
    if warnings or too_big or assumptions:
        console.print()


def _print_totals(report: Report, console: Console) -> None:
    parts: list[Part] = []
    for verdict, cells in tally(report.results).items():
        parts += [", " if parts else ": ", (f"{cells:,} {verdict.value}", STYLES[verdict])]
    shard = f" (shard {report.shard.index}/{report.shard.count})" if report.shard else ""
    say(console, count(len(report.results), "cell"), shard, *parts)
    if report.interrupted:
        say(console, ("Interrupted: these are only the cells that were finished.", "yellow"))
    elif all(result.verdict is Verdict.SKIPPED for result in report.results):
        say(console, ("Nothing was checked.", "bold red"))
