"""The compilers that can be used now, and choosing among them by name."""

import os
from collections.abc import Container, Sequence
from pathlib import Path

from ..errors import AvrleakError, did_you_mean
from .catalogue import catalogue
from .discover import candidates
from .model import Compiler
from .probe import Probe, probe_all
from .records import all_records, compiler_folder

GROUPS = ("all", "prebuilt", "system")


def installed_compilers() -> tuple[Compiler, ...]:
    """Installed, added and found compilers, sorted by family and then by version."""
    found = _named_programs()
    gccs = [
        describe(name, path, origin, answer)
        for name, (path, origin, answer) in found.items()
        if answer.family == "gcc"
    ]
    lender = libgcc_lender(gccs)
    clangs = [
        describe(name, path, origin, answer, lender)
        for name, (path, origin, answer) in found.items()
        if answer.family == "clang" and lender
    ]
    return tuple(sorted(gccs + clangs, key=lambda one: (one.family, one.release, one.id)))


def libgcc_lender(compilers: Sequence[Compiler]) -> Compiler | None:
    """The avr-gcc that links for clang. Installing a newer one must not change clang's results."""
    gccs = [compiler for compiler in compilers if compiler.family == "gcc"]
    return min(
        gccs, key=lambda gcc: (gcc.id != "gcc-5", gcc.origin != "PATH", gcc.release), default=None
    )


def describe(
    name: str, path: Path, origin: str, answer: Probe, lender: Compiler | None = None
) -> Compiler:
    if answer.family == "clang" and lender:
        linker, libgcc, include, nm = lender.path, lender.libgcc, lender.libc_include, lender.nm
    else:
        linker, libgcc = path, f"{name} {answer.version}"
        include, nm = Path(answer.libc_include), Path(answer.nm)
    return Compiler(name, answer.family, answer.version, path, linker, libgcc, origin, include, nm)


def _named_programs() -> dict[str, tuple[Path, str, Probe]]:
    recorded = {
        name: (compiler_folder(name) / record.program, record.origin)
        for name, record in all_records().items()
    }
    seen = {os.path.realpath(path) for path, _ in recorded.values()}
    others = []
    for path, origin in candidates():
        if (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            others.append((path, origin))
    answers = probe_all([path for path, _ in (*recorded.values(), *others)])
    named = {
        name: (path, origin, answers[path])
        for name, (path, origin) in recorded.items()
        if path in answers
    }
    for path, origin in others:
        if path in answers:
            named[_free_id(answers[path], origin, named)] = (path, origin, answers[path])
    return named


def _free_id(answer: Probe, origin: str, taken: Container[str]) -> str:
    """gcc-7 for the first of its major version, then gcc-7.3.0, then gcc-7.3.0-arduino."""
    full = f"{answer.family}-{answer.version}"
    name = full.partition(".")[0]
    longer = [full, f"{full}-{origin.lower()}"]
    count = 1
    while name in taken:
        count += 1
        name = longer.pop(0) if longer else f"{full}-{origin.lower()}-{count - 2}"
    return name


def select_compilers(names: Sequence[str]) -> tuple[Compiler, ...]:
    """Each name is an id or one of GROUPS, in any letter case. The order is the registry's."""
    compilers = installed_compilers()
    chosen = {compiler for name in names for compiler in _select(name.strip(), compilers)}
    return tuple(compiler for compiler in compilers if compiler in chosen)


def _select(name: str, compilers: tuple[Compiler, ...]) -> list[Compiler]:
    entries = catalogue().entries
    wanted = canonical_id(name)
    if wanted == "all":
        found = list(compilers)
    elif wanted == "prebuilt":
        found = [one for one in compilers if one.id in entries and entries[one.id].prebuilt]
    elif wanted == "system":
        found = _system_gcc(compilers)
    else:
        found = [one for one in compilers if one.id == wanted] or [
            one for one in compilers if f"{one.family}-{one.version}" == wanted
        ][:1]
    if found:
        return found
    if wanted in GROUPS:
        raise AvrleakError(
            "no avr-gcc was found; install the system's (Debian: apt install gcc-avr avr-libc) "
            "or run: avrleak compilers install prebuilt"
        )
    if wanted in entries:
        raise AvrleakError(f"{wanted} is not installed; run: avrleak compilers install {wanted}")
    if record := all_records().get(wanted):
        raise AvrleakError(
            f"{wanted} was added as {record.program}, which no longer runs; "
            f"run: avrleak compilers add {wanted} PATH"
        )
    known = [*(compiler.id for compiler in compilers), *entries, *GROUPS]
    raise AvrleakError(
        f"no compiler is called {name!r}.{did_you_mean(wanted, known)} See: avrleak compilers list"
    )


def canonical_id(name: str) -> str:
    lower = name.lower()
    return "system" if lower == "avr-gcc" else lower.removeprefix("avr-")


def _system_gcc(compilers: tuple[Compiler, ...]) -> list[Compiler]:
    """The avr-gcc that a shell would run, or failing that the oldest that there is."""
    gccs = [compiler for compiler in compilers if compiler.family == "gcc"]
    for folder in os.get_exec_path():
        real = os.path.realpath(os.path.join(folder, "avr-gcc"))
        if on_path := [gcc for gcc in gccs if os.path.realpath(gcc.path) == real]:
            return on_path[:1]
    return gccs[:1]
