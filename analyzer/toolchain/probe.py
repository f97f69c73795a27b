"""Asking a program whether it is a compiler for AVR or ARM, and which. Answers are kept on disk."""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..errors import AvrleakError
from ..files import cache_home, write_atomically
from .inputs import stamp
from .model import ARM, AVR, TOOL_PREFIXES
from .process import run_tool

_PROBE_SECONDS = 60

_ARM_CORE = ("-mcpu=cortex-m0", "-mthumb")
# A header that only the C library has, and how to get that library.
_LIBC = {
    AVR: ("avr/io.h", "avr-libc; install it (Debian: apt install avr-libc)"),
    ARM: ("string.h", "C library; install newlib (Debian: apt install libnewlib-arm-none-eabi)"),
}


@dataclass(frozen=True)
class Probe:
    family: str
    version: str
    libc_include: str = ""  # of a gcc; clang has none of its own
    nm: str = ""
    targets: Sequence[str] = (AVR,)
    cxx_include: Sequence[str] = ()


def probe(path: Path) -> Probe:
    """Raises AvrleakError, with the reason, unless the program can compile for AVR or ARM."""
    banner = _ask(path, "--version").partition("\n")[0]
    if found := re.search(r"clang version (\d+(?:\.\d+)*)", banner):
        listed = re.findall(r"^\s*(\S+)\s", _ask(path, "--print-targets"), re.MULTILINE)
        targets = [target for target, name in ((AVR, "avr"), (ARM, "thumb")) if name in listed]
        if not targets:
            raise AvrleakError(f"{path}: this clang was built without the AVR target, or ARM's")
        return Probe("clang", found[1], targets=targets)
    # The vendor's own version stands in the parentheses.
    found = re.search(r"\) (\d+(?:\.\d+)+)", banner)
    machine = _ask(path, "-dumpmachine") if found else ""
    if found and machine.startswith("avr"):
        return Probe("gcc", found[1], _libc_include(path, AVR), _nm(path, AVR))
    if found and re.fullmatch(r"arm-(\w+-)?eabi", machine.strip()):
        return _probe_arm_gcc(path, found[1])
    raise AvrleakError(
        f"{path}: neither avr-gcc nor clang, nor arm-none-eabi-gcc; it calls itself {banner!r}"
    )


def _probe_arm_gcc(gcc: Path, version: str) -> Probe:
    # Without libraries of its own for the core, the driver would link those of ARM mode.
    if not re.search(r"v6s?-m|cortex-m0", _ask(gcc, "-print-multi-directory", *_ARM_CORE)):
        raise AvrleakError(f"{gcc} was built without a libgcc for ARMv6-M")
    in_c = _search_path(gcc, "c", *_ARM_CORE)
    cxx_include: list[str] = []
    with contextlib.suppress(AvrleakError):  # it may have no C++ at all
        cxx_include = [one for one in _search_path(gcc, "c++", *_ARM_CORE) if one not in in_c]
    return Probe("gcc", version, _libc_include(gcc, ARM), _nm(gcc, ARM), [ARM], cxx_include)


def _ask(path: Path, *arguments: str) -> str:
    answer = run_tool([path, *arguments], _PROBE_SECONDS)
    if answer.returncode:
        cause = answer.stderr.strip().partition("\n")[0] or f"exit status {answer.returncode}"
        raise AvrleakError(f"{path} {arguments[0]} failed: {cause}")
    return answer.stdout + answer.stderr


def _search_path(gcc: Path, language: str, *flags: str) -> list[str]:
    lines = _ask(gcc, "-E", "-Wp,-v", "-x", language, os.devnull, *flags).splitlines()
    return [os.path.realpath(line[1:]) for line in lines if line.startswith(" ")]


def _libc_include(gcc: Path, target: str) -> str:
    header, library = _LIBC[target]
    for folder in _search_path(gcc, "c"):
        if os.path.isfile(f"{folder}/{header}"):
            return folder
    raise AvrleakError(f"{gcc} has no {library}")


def _nm(gcc: Path, target: str) -> str:
    own, prefix = _ask(gcc, "-print-prog-name=nm").strip(), TOOL_PREFIXES[target]
    for candidate in (own, str(gcc.with_name(f"{prefix}nm")), shutil.which(f"{prefix}nm") or ""):
        if os.path.isabs(candidate) and os.path.isfile(candidate):
            return os.path.realpath(candidate)
    raise AvrleakError(
        f"{gcc} has no {prefix}nm; install binutils (Debian: apt install binutils-{prefix[:-1]})"
    )


def probe_all(paths: list[Path]) -> dict[Path, Probe]:
    """Leaves out what is no such compiler. Runs only the programs that are new or changed."""
    file = cache_home() / "compilers" / "probes-2.json"
    rows = _read_rows(file)
    keys = {path: f"{path} {stamp(str(path))}" for path in paths}
    known = {path: answer for path, key in keys.items() if (answer := _usable(rows.get(key)))}
    fresh = {}
    for path, key in keys.items():
        if path not in known:
            # A refusal is not kept: installing avr-libc mends it without touching the compiler.
            with contextlib.suppress(AvrleakError):
                known[path] = probe(path)
                fresh[key] = asdict(known[path])
    if fresh:
        current = {key: row for key, row in rows.items() if _is_current(key)}
        with contextlib.suppress(AvrleakError):  # a read-only cache only costs time
            write_atomically(file, json.dumps(current | fresh))
    return {path: known[path] for path in keys if path in known}


def _is_current(key: str) -> bool:
    path, _, seen = key.rpartition(" ")
    return stamp(path) == seen


def _read_rows(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()).items())
    except (OSError, ValueError, AttributeError):
        return {}


def _usable(row: Any) -> Probe | None:
    with contextlib.suppress(TypeError, ValueError):
        answer = Probe(**row)
        has_headers = answer.family == "clang" or os.path.isdir(answer.libc_include)
        if has_headers and re.fullmatch(r"[\d.]+", answer.version):
            return answer
    return None
