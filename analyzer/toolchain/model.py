"""The records of a compiler and of a build."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..chip.model import Mcu
from ..errors import AvrleakError
from ..spec.model import Code, Source
from ..store import often_digested

HIDDEN_PREFIX = "__avrleak_hidden_"  # of a definition that a build has set aside

AVR, ARM = "avr", "arm"  # what a compiler builds for
TOOL_PREFIXES = {AVR: "avr-", ARM: "arm-none-eabi-"}  # of gcc and binutils


def target_of(mcu: Mcu) -> str:
    return ARM if mcu.is_arm else AVR


def other_target(target: str) -> str:
    return AVR if target == ARM else ARM


def id_prefix(family: str, target: str) -> str:
    """What stands before the version in an id. One clang serves both targets."""
    return f"arm-{family}" if (family, target) == ("gcc", ARM) else family


@often_digested
@dataclass(frozen=True)
class Compiler:
    id: str  # gcc-14, or a name given to `compilers add`
    family: str  # gcc or clang
    version: str  # as the compiler prints it
    path: Path
    linker: Path  # the gcc that links: itself, or for clang the one whose libgcc it borrows
    libgcc: str  # the id and version of that gcc
    origin: str = ""  # installed, added, PATH, Arduino, PlatformIO or Microchip
    libc_include: Path | None = None  # the headers of that gcc's C library
    nm: Path | None = None  # of that gcc's binutils
    target: str = AVR
    cxx_include: tuple[Path, ...] = ()  # the headers of that gcc's C++ library, if it has one

    @property
    def release(self) -> tuple[int, ...]:
        """The version as numbers, for ordering."""
        return tuple(int(number) for number in re.findall(r"\d+", self.version))


@dataclass(frozen=True)
class WrittenSource(Source):
    """Text of ours that is compiled in place of the file at `path`, which need not exist."""

    text: str = ""
    name: str = ""  # what the reported commands call it, if `recipe` makes it
    recipe: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()  # the user's files that it is made of


@dataclass(frozen=True)
class Needs:
    keep: tuple[str, ...]  # functions and globals to link, from libgcc and libc too
    stubs: tuple[str, ...] = ()  # functions to be replaced: 16 bytes of filler stand for them
    apart: tuple[str, ...] = ()  # functions that must be neither inlined nor folded
    secrets: tuple[str, ...] = ()  # variables whose values the code must not hold
    types: bool = False  # the debug information must describe every type, used or not


@dataclass(frozen=True)
class Assurance:
    """What a build made sure of, by the names in `Needs`."""

    pinned: tuple[str, ...] = ()  # it keeps the usual convention, and its needs were met
    named: tuple[str, ...] = ()  # a stub that the compiled sources define or call
    kept_out_of_line: tuple[str, ...] = ()  # meeting them changed the code
    uncopied: tuple[str, ...] = ()  # the code is the same whatever this variable's value
    copied: tuple[str, ...] = ()  # it is not
    precompiled: tuple[str, ...] = ()  # the objects and archives, of which that says nothing
    unmarked: tuple[str, ...] = ()  # sources that spell out a mark on memory, and compile to none
    from_runtime: tuple[str, ...] = ()  # the constant-time runtime's routines in the image
    not_from_runtime: tuple[str, ...] = ()  # those that the user's own files define instead


@dataclass(frozen=True)
class BuildRequest:
    code: Code
    compiler: Compiler
    mcu: str
    opt: str
    needs: Needs


@dataclass(frozen=True)
class Build:
    elf: Path
    commands: tuple[str, ...]  # quoted for a shell
    lines_reliable: bool = True
    warnings: tuple[str, ...] = ()  # each starts with its file and line
    assurance: Assurance | None = None  # None for an image that was built elsewhere
    assumptions: tuple[str, ...] = ()  # what a pass of this image rests on
    trails: tuple[str, ...] | None = None  # blobs that tell when it is stale, if they can alone


class BuildError(AvrleakError):
    """The compiler or the linker refused. It costs one cell."""

    def __init__(self, *args: object, commands: tuple[str, ...] = ()) -> None:
        super().__init__(*args)
        self.commands = commands  # quoted for a shell; the last one is what failed


class Skipped(BuildError):
    """The cell cannot be built, and that is no fault of the sources or of the selection."""


class TooLarge(Skipped):
    """The program cannot even be linked for this MCU, because of its size."""

    def __init__(self, needed: int, kind: str, trails: tuple[str, ...] | None = None) -> None:
        super().__init__(needed, kind)
        self.needed = needed  # bytes
        self.kind = kind  # flash or RAM
        self.trails = trails  # as a build's

    def __str__(self) -> str:
        return f"the program needs {self.needed:,} bytes of {self.kind}"
