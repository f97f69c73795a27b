"""Which cells to check: the suites' calls, on the axes that flags, profile and suite choose."""

import fnmatch
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import product
from pathlib import Path

from ..chip.model import Mcu
from ..chip.parts import DEFAULT_ARM_MCU, DEFAULT_MCU, find_mcu, names_several, select_mcus
from ..errors import AvrleakError, did_you_mean
from ..limits import MAX_CELL_TEXT, MAX_CELLS, MAX_SELECTIONS
from ..result import Scope, Verdict
from ..spec.data_models import require_readable
from ..spec.model import (
    COMPILER_FAMILIES,
    NAMED_LEVELS,
    OPT_LEVELS,
    Call,
    Code,
    Matrix,
    Selection,
    Suite,
)
from ..toolchain.model import ARM, AVR, Compiler, other_target, target_of
from ..toolchain.registry import GROUPS, canonical_id, select_compilers, targets_named
from . import listed, sketches
from .builders import Builders, Obstacle
from .unused import code_notes, listing

PREBUILT = "prebuilt"
NO_LEVEL = "-"
DEFAULTS = Matrix(cc=("system",), opt=("Os",))
_DEFAULT_MCUS = {AVR: DEFAULT_MCU, ARM: DEFAULT_ARM_MCU}

_Key = tuple[str, str, str, str]


@dataclass(frozen=True)
class Cell:
    call: Call
    compiler: Compiler | None  # None for a linked image
    mcu: Mcu
    opt: str
    root: Path
    notes: tuple[str, ...] = ()  # warnings about input that has no effect on it
    obstacle: Obstacle | None = None

    @property
    def key(self) -> _Key:
        compiler = self.compiler.id if self.compiler else PREBUILT
        return self.call.name, compiler, self.mcu.name, self.opt

    @property
    def expected(self) -> tuple[Verdict, ...]:
        _, compiler, mcu, opt = self.key
        for rule in self.call.expect:
            where = rule.where
            levels = [level.lstrip("-") or level for level in where.opt]
            if _allows(where.cc, compiler) and _allows(where.mcu, mcu) and _allows(levels, opt):
                return tuple(Verdict(verdict) for verdict in rule.verdicts)
        return ()


@dataclass(frozen=True)
class Choice:
    """What the command line selects. An empty field leaves the choice to the suites."""

    only: tuple[str, ...] = ()
    matrix: Matrix = field(default_factory=Matrix)
    profile: str | None = None


@dataclass(frozen=True)
class Plan:
    cells: tuple[Cell, ...]  # sorted by key
    scope: Scope


def make_plan(suites: Sequence[Suite], choice: Choice) -> Plan:
    axes = _Axes()
    # Resolved first, so that a misspelt flag is refused even where no cell would use it.
    scope = axes.scope(choice.only, choice.matrix, ())
    _require_matches(choice.only, [call.name for suite in suites for call in suite.calls])
    _require_profile(choice.profile, suites)

    cells = _select(suites, choice, axes)
    # What --cc selects depends on the parts, so it comes after them.
    if choice.matrix.cc:
        ids = {*axes.in_use(choice.matrix.cc), *(c.key[1] for c in cells.values() if c.compiler)}
        scope = scope.model_copy(update={"cc": tuple(sorted(ids))})
    if not cells:
        raise AvrleakError(
            "nothing to check: the selection leaves no cell. A call's own matrix and a profile "
            "limit --cc, --mcu and --opt"
        )
    if idle := tuple(_idle_choices(cells.values(), suites, choice, axes)):
        first = cells[min(cells)]  # once is enough, and reports have no warnings but cells'
        cells[first.key] = replace(first, notes=first.notes + idle)
    if not scope.cc and any(_names_a_group(names) for names, _ in axes.asked):
        # What a group stands for differs between machines, and the gate must know.
        ids = {key[1] for key in cells}.union(*(axes.compilers(*one) for one in axes.asked))
        scope = scope.model_copy(update={"cc": tuple(sorted(ids))})
    if choice.profile is not None:
        blocks = [
            axes.block_scope(block, suite, suites)
            for suite in suites
            for block in _blocks(suite, choice.profile)
        ]
        scope = scope.model_copy(update={"blocks": tuple(blocks)})
    return Plan(tuple(cells[key] for key in sorted(cells)), scope)


def _select(suites: Sequence[Suite], choice: Choice, axes: "_Axes") -> dict[_Key, Cell]:
    cells: dict[_Key, Cell] = {}
    tried = visited = characters = 0
    for suite in suites:
        blocks = _blocks(suite, choice.profile)
        tried += len(suite.calls) * sum(1 + len(block.only) for block in blocks)
        if tried > MAX_SELECTIONS:
            raise AvrleakError(
                f"the calls times the profile's globs pass the limit of {MAX_SELECTIONS:,}"
            )
        calls = [call for call in suite.calls if _matches(choice.only, call.name)]
        for block, call in ((one, call) for one in blocks for call in _chosen(one, calls, suite)):
            visited += 1
            for cell in axes.cells(call, suite, block.matrix, choice.matrix):
                require_readable(call, cell.mcu)
                known = cells.setdefault(cell.key, cell)
                if known.call is not cell.call and known.call != cell.call:
                    raise AvrleakError(
                        f"two different calls are named {call.name}; "
                        "give each its own `name` in a suite file, or check them separately"
                    )
                visited += 1
                characters += len(call.name) + len(call.prototype.text) if known is cell else 0
            if len(cells) > MAX_CELLS or visited > 4 * MAX_CELLS:
                raise AvrleakError(
                    f"more than {MAX_CELLS:,} cells; select fewer with --only or --cc"
                )
            if characters > MAX_CELL_TEXT:
                raise AvrleakError(
                    f"the cells' names and prototypes pass the limit of {MAX_CELL_TEXT:,} "
                    "characters; keep long values in files"
                )
    return cells


def _chosen(block: Selection, calls: list[Call], suite: Suite) -> list[Call]:
    """A profile knows nothing of a call from the command line."""
    names = [call.name for call in calls]
    chosen = {*suite.added, *(name for glob in block.only for name in _matching(glob, names))}
    return [call for call in calls if not block.only or call.name in chosen]


def _idle_choices(
    cells: Collection[Cell], suites: Sequence[Suite], choice: Choice, axes: "_Axes"
) -> Iterator[str]:
    """What was named and got no cell. Others did, so the run would pass for all that was asked."""
    checked = {cell.call.name for cell in cells}
    idle = [f"--only {glob}" for glob in choice.only if not _matching(glob, checked)]
    built = [cell for cell in cells if cell.compiler]

    def compilers(names: tuple[str, ...]) -> list[str]:
        return [*axes.in_use(names), *map(canonical_id, names)]

    for flag, names, resolve, used in (
        ("--cc", choice.matrix.cc if built else (), compilers, {c.key[1] for c in built}),
        ("--mcu", choice.matrix.mcu, axes.mcus, {cell.mcu.name for cell in cells}),
        ("--opt", choice.matrix.opt if built else (), axes.levels, {cell.opt for cell in built}),
    ):
        idle += [f"{flag} {name}" for name in names if used.isdisjoint(resolve((name,)))]
    if idle:
        yield f"this run has no cell for {listing(idle)}: a profile or a matrix rules it out"
    for suite in suites:
        own = [call.name for call in suite.calls]
        globs = {glob for block in _blocks(suite, choice.profile) for glob in block.only}
        if unmatched := [glob for glob in globs if not _matching(glob, own)]:
            yield f"in the profile {choice.profile}, no call matches {listing(unmatched)}"
        if choice == Choice() and (missed := set(own) - checked):
            yield f"this run has no cell for {listing(missed)}, whose matrix excludes the suite's"


def _matches(globs: Sequence[str], name: str) -> bool:
    # A name such as `operator[]` is no valid glob for itself.
    return not globs or name in globs or any(map(partial(fnmatch.fnmatchcase, name), globs))


def _matching(glob: str, names: Collection[str]) -> list[str]:
    """Those that `_matches` accepts, in their order."""
    if not any(sign in glob for sign in "*?["):
        return [name for name in names if name == glob]
    found = {glob, *fnmatch.filter(names, glob)}
    return [name for name in names if name in found]


def _allows(globs: Sequence[str], value: str) -> bool:
    lowered = [glob.lower() for glob in globs]
    return "all" in lowered or _matches(lowered, value.lower())


def _names_a_group(names: Iterable[str]) -> bool:
    return any(canonical_id(name) in GROUPS for name in names)


def _require_matches(globs: Sequence[str], names: Sequence[str]) -> None:
    for glob in globs:
        if not _matching(glob, names):
            raise AvrleakError(f"--only {glob} matches no call.{did_you_mean(glob, names)}")


def _require_profile(profile: str | None, suites: Sequence[Suite]) -> None:
    known = sorted({name for suite in suites for name in suite.profiles})
    if profile is not None and profile not in known:
        hint = did_you_mean(profile, known) or f" There are: {', '.join(known) or 'none'}."
        raise AvrleakError(f"no suite has a profile named {profile}.{hint}")


def _blocks(suite: Suite, profile: str | None) -> tuple[Selection, ...]:
    """A suite without the profile runs whole: leaving it out would look like a pass."""
    return suite.profiles.get(profile or "", (Selection(),))


class _Axes:
    """Turns names into compilers, MCUs and levels, looking each list up once."""

    def __init__(self) -> None:
        self.compilers = cache(_compilers)
        self.mcus = cache(_mcus)
        self.levels = cache(_levels)
        self.image_mcu = cache(_image_mcu)
        self.builders = Builders(self._installed)
        self.asked: set[tuple[tuple[str, ...], str]] = set()  # lists of compilers, and for what
        self._targets: set[str] = set()  # of the parts so far

    def in_use(self, names: tuple[str, ...]) -> list[str]:
        """The ids that they select for this run's parts. No other target's compilers are needed."""
        targets = sorted(self._targets) or [AVR]
        return list(dict.fromkeys(one for t in targets for one in self.compilers(names, t)))

    def _installed(self, target: str) -> list[Compiler]:
        try:
            return list(self.compilers(("all",), target).values())
        except AvrleakError:
            return []

    def scope(self, only: tuple[str, ...], matrix: Matrix, compilers: Iterable[str]) -> Scope:
        return Scope(
            only=only,
            cc=tuple(sorted(compilers)),
            mcu=tuple(sorted(self.mcus(matrix.mcu))),
            opt=tuple(sorted(self.levels(matrix.opt))),
        )

    def block_scope(self, block: Selection, suite: Suite, suites: Sequence[Suite]) -> Scope:
        """A block selects in its own suite alone, so a glob that reaches further is spelt out."""
        names = [call.name for call in suite.calls]
        foreign = [call.name for other in suites if other is not suite for call in other.calls]
        only: list[str] = []
        for glob in block.only or (("*",) if foreign else ()):
            own = _matching(glob, names) if _matching(glob, foreign) else []
            only += own or [glob]
        return self.scope(tuple(only), block.matrix, _ids(block.matrix.cc, self.in_use))

    def cells(self, call: Call, suite: Suite, block: Matrix, flags: Matrix) -> Iterator[Cell]:
        own, usual = call.matrix, suite.matrix
        image = call.code.image
        about_code = tuple(code_notes(call.code, flags))
        wanted, limits = _axis(flags.mcu, block.mcu, own.mcu, usual.mcu)
        default, recorded, about_image = (
            self.image_mcu(image, bool(wanted)) if image else (find_mcu(DEFAULT_MCU), False, ())
        )
        about_code += about_image
        about_code += () if wanted else listed.implied_part_notes(call.code)
        implied = wanted or listed.implied_mcus(call.code)
        chosen, compiler_limits = _axis(flags.cc, block.cc, own.cc, usual.cc)
        usual_mcu = default.name if image else sketches.usual_mcu(call.code)
        wanted = implied or ((usual_mcu,) if usual_mcu else _default_mcus(chosen))
        mcus = [
            mcu
            for name, mcu in self.mcus(wanted).items()
            if all(name in self.mcus(limit) for limit in limits)
        ]
        if image:
            mcus = _only_its_own(image, default, wanted, mcus) if recorded else mcus
            self._targets.update(map(target_of, mcus))
            yield from (Cell(call, None, mcu, NO_LEVEL, suite.root, about_code) for mcu in mcus)
            return

        named_mcus = self.mcus(tuple(name for name in wanted if not names_several(name)))
        wanted, limits = _axis(flags.opt, block.opt, own.opt, usual.opt)
        wanted = wanted or listed.implied_levels(call.code) or DEFAULTS.opt
        levels = [
            level
            for level in self.levels(wanted)
            if all(level in self.levels(limit) for limit in limits)
        ]
        code = call.code
        listed_flags = [flag for source in code.sources for flag in source.flags]
        calls = {family: _for_family(call, family) for family in COMPILER_FAMILIES}
        no_board = {m.name: sketches.obstacle(code, m.name, m.name in named_mcus) for m in mcus}
        for target in dict.fromkeys(map(target_of, mcus)):
            given = chosen or self._implied_compilers(code, target)
            compilers = self._candidates(given or DEFAULTS.cc, compiler_limits, target)
            is_one = not given or (
                len(self.compilers(given, target)) <= 1 and not _names_a_group(given)
            )
            parts = [mcu for mcu in mcus if target_of(mcu) == target]
            for candidate, mcu, level in product(compilers, parts, levels):
                words = (*code.cflags_for(candidate.family), *listed_flags)
                compiler = (
                    self.builders.equipped(candidate, mcu.name)
                    if given
                    else self.builders.default(candidate, mcu.name, level, words)
                )
                is_named = is_one and mcu.name in named_mcus
                obstacle = self.builders.obstacle(compiler, mcu.name, level, words, is_named)
                notes = listed.notes(code, mcu.name, level, None if chosen else compiler)
                notes, obstacle = about_code + notes, no_board[mcu.name] or obstacle
                own_call = calls[compiler.family]
                yield Cell(own_call, compiler, mcu, level, suite.root, notes, obstacle)

    def _candidates(
        self, names: tuple[str, ...], limits: list[tuple[str, ...]], target: str
    ) -> list[Compiler]:
        self._targets.add(target)
        self.asked.add((names, target))
        allowed = [_ids(limit, lambda groups: self.compilers(groups, target)) for limit in limits]
        # If none is for this target, the others get cells that say so.
        offered = self.compilers(names, target) or self.compilers(names, other_target(target))
        return [one for one in offered.values() if all(_allows(ids, one.id) for ids in allowed)]

    def _implied_compilers(self, code: Code, target: str) -> tuple[str, ...]:
        if not listed.listed_programs(code):
            return ()
        return listed.implied_compilers(code, self._installed(target))


def _ids(limit: tuple[str, ...], look_up: Callable[[tuple[str, ...]], Iterable[str]]) -> list[str]:
    """A limit may name compilers that are not installed, so only groups are looked up."""
    groups = tuple(name for name in limit if _names_a_group([name]))
    named = [canonical_id(name) for name in limit if name not in groups]
    return list(dict.fromkeys([*named, *look_up(groups)]))


def _default_mcus(compilers: tuple[str, ...]) -> tuple[str, ...]:
    """A gcc for ARM that is named gets a part that it can build for."""
    spelt = {targets[0] for targets in map(targets_named, compilers) if len(targets) == 1}
    return tuple(mcu for target, mcu in _DEFAULT_MCUS.items() if target in (spelt or {AVR}))


def _for_family(call: Call, family: str) -> Call:
    """A cell's `cflags` are all that its compiler gets."""
    code = call.code
    if not code.family_cflags:
        return call
    return replace(call, code=replace(code, cflags=code.cflags_for(family), family_cflags=()))


def _axis(
    flag: tuple[str, ...],
    block: tuple[str, ...],
    own: tuple[str, ...],
    usual: tuple[str, ...],
) -> tuple[tuple[str, ...], list[tuple[str, ...]]]:
    """The names that are asked for, and the lists that limit them."""
    wanted = flag or block or usual or own
    return wanted, [limit for limit in (block, own) if limit and limit is not wanted]


def _only_its_own(
    image: Path, built_for: Mcu, wanted: tuple[str, ...], mcus: list[Mcu]
) -> list[Mcu]:
    if any(map(names_several, wanted)):
        return [mcu for mcu in mcus if mcu == built_for]
    for mcu in mcus:
        if mcu != built_for:
            raise AvrleakError(
                f"{image}: linked for {built_for.name}, not {mcu.name}; leave the MCU out"
            )
    return mcus


def _image_mcu(image: Path, is_chosen: bool) -> tuple[Mcu, bool, tuple[str, ...]]:
    """Its default MCU, whether the file names it, and warnings. A damaged file is refused here."""
    from ..image.load import UnnamedPart, load_image, recorded_mcu

    try:
        loaded = load_image(image)
    except UnnamedPart:
        if is_chosen:
            return find_mcu(DEFAULT_MCU), False, ()
        raise
    is_recorded = recorded_mcu(image) is not None
    assumed = f"{image.name} records no MCU, so {loaded.mcu.name} is assumed; name yours with --mcu"
    if loaded.mcu.is_arm:
        assumed += ". Most real parts' flash has wait states or a cache, which this one lacks"
    return loaded.mcu, is_recorded, () if is_recorded or is_chosen else (assumed,)


def _compilers(names: tuple[str, ...], target: str) -> dict[str, Compiler]:
    return {compiler.id: compiler for compiler in select_compilers(names, target)} if names else {}


def _mcus(names: tuple[str, ...]) -> dict[str, Mcu]:
    return {mcu.name: mcu for name in names for mcu in select_mcus(name)}


def _levels(names: tuple[str, ...]) -> tuple[str, ...]:
    by_spelling = {level.lower(): (level,) for level in NAMED_LEVELS} | {"all": OPT_LEVELS}
    found: list[str] = []
    for name in names:
        spelling = name.lower().removeprefix("-")
        levels = by_spelling.get(spelling) or by_spelling.get(f"o{spelling}")
        if levels is None:
            raise AvrleakError(
                f"{name} is no optimisation level; there are {', '.join(NAMED_LEVELS)} and all"
            )
        found += levels
    return tuple(dict.fromkeys(found))
