"""The records of a compiler and of a build."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import AvrleakError
from ..spec.model import Code


@dataclass(frozen=True)
class Compiler:
    id: str  # gcc-14, or a name given to `compilers add`
    family: str  # gcc or clang
    version: str  # as the compiler prints it
    path: Path
    linker: Path  # the avr-gcc that links: itself, or for clang the one whose libgcc it borrows
    libgcc: str  # the id and version of that avr-gcc


@dataclass(frozen=True)
class BuildRequest:
    code: Code
    compiler: Compiler
    mcu: str
    opt: str
    keep: tuple[str, ...]  # functions and globals to link, from libgcc and libc too
    stubs: tuple[str, ...] = ()  # functions to define as 16 bytes of filler if nothing else does


@dataclass(frozen=True)
class Build:
    elf: Path
    commands: tuple[str, ...]  # quoted for a shell
    lines_reliable: bool = True


class BuildError(AvrleakError):
    """The compiler or the linker refused. It costs one cell."""
