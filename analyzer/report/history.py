"""Between which compiler versions a leak appeared or went away, and which levels are clean."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..result import History, Report, Result, Verdict
from .cells import CLEAN, Build, describe_builds, level, releases
from .changes import Change
from .text import natural


def with_history(report: Report, changes: Iterable[Change] = ()) -> Report:
    """With a gate's changes, the older compilers that new ones were held to count as well."""
    known = releases(report.results)
    series: dict[tuple[str, ...], list[Result]] = defaultdict(list)
    clean_levels: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for result in sorted(report.results, key=lambda result: known[result.compiler]):
        series[result.name, known[result.compiler].family, result.mcu, result.opt].append(result)
        if result.verdict in CLEAN:
            clean_levels[result.key[:3]].append(result.opt)
    upgrades = {change.key: change for change in changes if change.first_bad}

    def history_of(result: Result) -> History:
        versions = series[result.name, known[result.compiler].family, result.mcu, result.opt]
        position = next(index for index, other in enumerate(versions) if other is result)
        first_bad, last_clean = _edge(versions[position::-1])
        last_bad, fixed_in = _edge(versions[position:])
        if last_clean is None and (change := upgrades.get(result.key)) and change.was in CLEAN:
            first_bad, last_clean = change.first_bad, change.held_to
        return History(
            last_clean=last_clean,
            first_bad=first_bad,
            last_bad=last_bad,
            fixed_in=fixed_in,
            clean_levels=tuple(sorted(clean_levels[result.key[:3]], key=natural)),
        )

    def with_its_history(result: Result) -> Result:
        if result.verdict is not Verdict.LEAK or (history := history_of(result)) == result.history:
            return result
        return result.model_copy(update={"history": history})

    return report.model_copy(update={"results": tuple(map(with_its_history, report.results))})


def _edge(away_from_leak: Sequence[Result]) -> tuple[str | None, str | None]:
    """The farthest leak before the first clean version, and that version."""
    farthest = None
    for result in away_from_leak:
        if result.verdict in CLEAN:
            return farthest, result.compiler
        if result.verdict is Verdict.LEAK:
            farthest = result.compiler
    return None, None


def history_lines(results: Iterable[Result], limit: int = 3) -> list[str]:
    """Sentences for the cells of one leak; each names its cells unless it holds for all."""
    appeared: dict[str, set[Build]] = defaultdict(set)
    went_away: dict[str, set[Build]] = defaultdict(set)
    clean: dict[str, set[Build]] = defaultdict(set)
    everywhere = set()
    for result in results:
        build = result.key[1:]
        everywhere.add(build)
        if (history := result.history) is None:
            continue
        if history.last_clean and history.first_bad:
            last, first = history.last_clean, history.first_bad
            appeared[f"Appeared after {last}: the first bad compiler is {first}"].add(build)
        if history.fixed_in:
            after = f" after {history.last_bad}" if history.last_bad else ""
            went_away[f"Went away{after}: {history.fixed_in} is clean"].add(build)
        if history.clean_levels:
            clean[f"Clean at {', '.join(map(level, history.clean_levels))}"].add(build)

    lines = []
    for sentences in (appeared, went_away, clean):
        for sentence in sorted(sentences, key=natural)[:limit]:
            builds = sentences[sentence]
            if builds == everywhere:
                lines.append(f"{sentence}.")
                continue
            # Leave out the axis that the sentence itself speaks of.
            if sentences is clean:
                where = describe_builds({(cc, mcu, "-") for cc, mcu, _ in builds}, 2)
            else:
                where = describe_builds({("", mcu, opt) for _, mcu, opt in builds}, 2)
            lines.append(f"{sentence} ({where}).")
        if len(sentences) > limit:
            lines[-1] += f" Other cells differ, in {len(sentences) - limit} more ways."
    return lines
