"""Whether the constant-time runtime reaches a leak. This is advice, and no part of a verdict."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap

from .. import ct_runtime
from ..chip.parts import find_mcu
from ..errors import AvrleakError
from ..result import Finding, Result, Verdict
from .hints import is_floating_point, is_shift_in_line, library_routines
from .text import count


def runtime_lines(results: Sequence[Result], findings: Sequence[Finding]) -> Iterator[str]:
    """For these findings, which the cells have in common."""
    if any(result.open_sites for result in results):
        yield from _for_open_sites(results)
    leaks = [result for result in results if result.verdict is Verdict.LEAK]
    if not leaks:
        return
    if any(map(is_floating_point, findings)):
        yield "--ct-runtime does not help with floating point: it replaces integer routines only."
    if any(map(is_shift_in_line, findings)):
        yield "--ct-runtime does not help with a shift that the compiler writes in line."
    # An explanation's cures are builds that were checked, and say more than this can.
    untried = [r for r in leaks if not (r.build.ct_runtime or r.explanation) and _is_served(r)]
    if replaced := _replaced_routines((result, one) for result in untried for one in findings):
        yield _offer(untried, ", ".join(replaced), len(leaks))


def _for_open_sites(results: Sequence[Result]) -> Iterator[str]:
    undecided = (r for r in results if r.verdict is Verdict.UNKNOWN and not r.build.ct_runtime)
    sites = ((r, site) for r in undecided if _is_served(r) for site in r.open_sites)
    if names := _replaced_routines(sites):
        yield f"--ct-runtime replaces {', '.join(names)}, where a secret may reach time."


def _offer(untried: Sequence[Result], names: str, cells: int) -> str:
    whole = sum(all(_replaced_routine(r, one) for one in r.findings) for r in untried)
    if not whole:
        text = f"--ct-runtime replaces {names}, but the call leaks elsewhere too."
    else:
        where = "The" if whole == cells else f"In {count(whole, 'cell')} of these, the"
        text = f"{where} leak lies wholly in library routines that --ct-runtime replaces."
    if "memcmp" in names:
        text += " Its memcmp needs a public length."
    if all(result.opt == "-" for result in untried):
        return f"{text} For an image, link it again with the files of `avrleak runtime DIR`."
    return text


def _replaced_routines(sites: Iterable[tuple[Result, Finding]]) -> list[str]:
    return sorted(set(filter(None, starmap(_replaced_routine, sites))))


def _replaced_routine(result: Result, finding: Finding) -> str | None:
    if is_floating_point(finding):
        return None
    routines = ct_runtime.routines(is_arm=find_mcu(result.mcu).is_arm)
    return next((name for name in library_routines(finding) if name in routines), None)


def _is_served(result: Result) -> bool:
    try:
        return find_mcu(result.mcu).family != ct_runtime.UNSUPPORTED_FAMILY
    except AvrleakError:  # a stored report may name a part that this release does not know
        return False
