"""The records that say what to check. Values are resolved: no record refers to a value file."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from ..store import digest, often_digested
from .members import Member, Pending
from .scalar_types import AVR, DataModel

OPT_LEVELS = ("O0", "O1", "O2", "O3", "Os")  # what `all` stands for
NAMED_LEVELS = (*OPT_LEVELS, "Og", "Oz", "Ofast")
COMPILER_FAMILIES = ("gcc", "clang")
SOURCE_SUFFIXES = frozenset({".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".s", ".sx", ".asm"})
SKETCH_SUFFIXES = frozenset({".ino", ".pde"})
OBJECT_SUFFIXES = frozenset({".o", ".obj", ".a"})
HEADER_SUFFIXES = frozenset({".h", ".hh", ".hpp", ".hxx", ".inc"})


class Role(StrEnum):
    SECRET = "secret"
    PUBLIC = "public"
    OUT = "out"


@dataclass(frozen=True)
class Slice:
    """Elements `start` to `stop - 1` of a parameter, with one role."""

    start: int
    stop: int
    role: Role
    value: bytes | None = None  # in memory order; fixes a public slice, an example otherwise
    bounds: tuple[int, int] | None = None  # inclusive, for each element; signed if the type is
    example: bytes | None = None  # a public slice with no value: its part of the buffer's example


@dataclass(frozen=True)
class Parameter:
    name: str
    element_size: int  # 1, 2, 3, 4 or 8 bytes
    signed: bool
    length: int | None  # the elements of a buffer; None for an argument passed by value
    slices: tuple[Slice, ...]  # in order, covering every element; a scalar has one
    address_of: str | None = None  # `= &symbol`: a public pointer, fixed by the image
    is_float: bool = False
    # A record counts bytes and has one slice, and its members have the roles.
    members: tuple["Parameter", ...] = ()
    member: Member | None = None  # if this is one
    pointer_offset: int = 0  # the code gets the address of this base class of the buffer or global

    @property
    def size(self) -> int:
        return self.element_size * self.slices[-1].stop

    @property
    def is_input(self) -> bool:
        return any(part.role is not Role.OUT for part in self.slices)

    @property
    def home(self) -> tuple[str, int]:
        """The buffer that holds it, and its offset there."""
        return (self.member.owner, self.member.offset) if self.member else (self.name, 0)


@often_digested
@dataclass(frozen=True)
class Prototype:
    function: str  # a symbol, a demangled C++ name, or a byte address such as 0x1a4
    parameters: tuple[Parameter, ...]
    return_size: int  # 0 for void
    text: str
    returns_float: bool = False
    pending: Pending | None = None  # then the parameters are only outlines
    pointees: tuple[Parameter, ...] = ()  # the buffers of pointer members, named after those
    warnings: tuple[str, ...] = ()
    files: tuple[tuple[str, bytes], ...] = ()  # each `@file` of its text, to read that again

    @property
    def buffers(self) -> tuple[Parameter, ...]:
        return (*(p for p in self.parameters if p.length is not None), *self.pointees)

    @property
    def leaves(self) -> tuple[Parameter, ...]:
        """The parameters and pointees, with each record's members in its place."""
        return tuple(one for p in (*self.parameters, *self.pointees) for one in p.members or (p,))


@dataclass(frozen=True)
class RandomSource:
    """A function that is replaced by one that fills a buffer with secret bytes."""

    function: str
    argument_sizes: tuple[int, ...]
    buffer_argument: int
    length_argument: int
    return_size: int
    returns: int = 0
    is_shared: bool = False  # it serves several calls, so one of them may well not use it
    returns_signed: bool = field(default=False, compare=False)
    text: str = field(default="", compare=False)


@dataclass(frozen=True)
class StubBuffer:
    argument: int  # the index of its pointer
    role: Role
    is_filled: bool  # or else the stub only reads it
    element_size: int
    length: int = 0  # in elements
    length_argument: int | None = None  # in place of `length`


@dataclass(frozen=True)
class Stub:
    """A function that is replaced by one that takes no time and does only what is declared."""

    function: str
    text: str
    argument_names: tuple[str, ...]
    argument_sizes: tuple[int, ...]
    secret_arguments: tuple[int, ...]  # the others must be public
    buffers: tuple[StubBuffer, ...]
    return_size: int
    answer: Role | None  # of its result, unless that is `returns`
    returns: int = 0
    returns_bool: bool = False
    returns_signed: bool = False
    is_shared: bool = False  # it serves several calls, so one of them may well not use it
    is_default: bool = False  # it comes with Arduino's core, and the user did not ask for it
    is_pending: bool = False  # it waits for a build's types, and has only its names until then

    @property
    def gives_secrets(self) -> bool:
        filled = (buffer.role for buffer in self.buffers if buffer.is_filled)
        return Role.SECRET in (self.answer, *filled)


@dataclass(frozen=True)
class Declassification:
    """A value that becomes public when `function` returns, for code that cannot be edited."""

    function: str
    why: str
    return_size: int = 0  # bytes of the return value
    symbol: str | None = None  # or a global, or a buffer of the call
    within: tuple[str, int, int] | None = None  # if that is a member: its buffer, offset and size
    text: str = field(default="", compare=False)  # the function as written, with its return type


@dataclass(frozen=True)
class Expected:
    """What a buffer holds after the call: its bytes, or their SHA-256."""

    content: bytes | None = None
    sha256: bytes | None = None
    within: tuple[str, int, int] | None = None  # for a member: its buffer, first bit and bits


@dataclass(frozen=True)
class Example:
    """A known answer. Inputs that it leaves out keep the prototype's value, or the lowest."""

    inputs: dict[str, bytes] = field(default_factory=dict)  # whole parameters, in memory order
    outputs: dict[str, Expected] = field(default_factory=dict)
    returns: bytes | None = None
    rng: bytes = b""  # what the random source gives first
    pending: Pending | None = None  # then the rest is empty
    received: dict[str, bytes] = field(default_factory=dict)  # first from a register or a stub
    written: Pending | None = field(default=None, compare=False)  # to read it again


@dataclass(frozen=True)
class Matrix:
    """Axes as the user wrote them, `all` included. An empty axis is not chosen here."""

    cc: tuple[str, ...] = ()
    mcu: tuple[str, ...] = ()
    opt: tuple[str, ...] = ()


@dataclass(frozen=True)
class Expectation:
    """The verdicts that are right in the cells that `where` matches, by glob."""

    verdicts: tuple[str, ...]
    where: Matrix = Matrix()


@dataclass(frozen=True)
class ListedCommand:
    """One entry of a compile_commands.json."""

    program: str
    flags: tuple[str, ...]  # those that shape the code, apart from the next three
    mcu: str = ""
    opt: str = ""
    left_out: tuple[str, ...] = ()  # they may shape it too, but only the user can ask for them
    lacking: tuple[str, ...] = ()  # those too, and nothing here stands for them
    moved: str = ""  # says where the folder of another machine was found


@dataclass(frozen=True)
class Source:
    """C, C++, assembly, an object, a static library, or the main tab of an Arduino sketch."""

    path: Path  # absolute
    flags: tuple[str, ...] = ()  # for this file alone, as from compile_commands.json
    commands: tuple[ListedCommand, ...] = ()  # a cell takes its flags from those that fit it


@often_digested
@dataclass(frozen=True)
class Code:
    """Either sources to build, or one linked image."""

    sources: tuple[Source, ...] = ()
    image: Path | None = None
    include: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()  # NAME or NAME=VALUE
    cflags: tuple[str, ...] = ()  # given to the compiler and to the link
    source_roots: tuple[Path, ...] = ()  # more folders from which reports may quote
    eeprom: Path | None = None  # an .eep file that is programmed after the image
    ct_runtime: bool = False  # link the constant-time runtime in place of the libraries' routines
    board: str = ""  # Arduino's name for it; with one, any sources are built on its core
    libraries: tuple[Path, ...] = ()  # folders of Arduino libraries, before the installed ones
    family_cflags: tuple[tuple[str, tuple[str, ...]], ...] = ()  # in place of `cflags`, for these

    @cached_property
    def main_tabs(self) -> tuple[Path, ...]:
        paths = (source.path for source in self.sources)
        return tuple(path for path in paths if path.suffix.lower() in SKETCH_SUFFIXES)

    def cflags_for(self, family: str) -> tuple[str, ...]:
        return dict(self.family_cflags).get(family, self.cflags)


@dataclass(frozen=True)
class Call:
    name: str
    prototype: Prototype
    code: Code
    setups: tuple[Prototype, ...] = ()  # they run first, in order, and are not timed
    secret_globals: tuple[str, ...] = ()  # places, as storage.py reads them
    random: RandomSource | None = None
    declassify: tuple[Declassification, ...] = ()
    examples: tuple[Example, ...] = ()
    matrix: Matrix = Matrix()  # the call's own axes; they limit every other choice
    expect: tuple[Expectation, ...] = ()  # the first that matches holds
    why: str = ""
    notes: tuple[str, ...] = ()  # warnings about how flags changed it
    displaced_random: str = ""  # the suite's random source, if --random names another
    explain: bool = False  # look for the causes and cures of its leaks
    public_globals: tuple[str, ...] = ()
    stubs: tuple[Stub, ...] = ()
    until: tuple[str, ...] = ()  # functions, addresses and file:line at which the run ends
    data_model: DataModel = AVR  # see data_models.py
    refusal: str = ""  # why it cannot be read for AVR; then it waits to be read for ARM

    @property
    def prototypes(self) -> tuple[Prototype, ...]:
        """In the order in which they run."""
        return (*self.setups, self.prototype)

    @cached_property
    def fingerprint(self) -> str:
        """Of all that it holds. The `repr` of its examples' random bytes would take long."""
        examples = (part for one in self.examples for part in (replace(one, rng=b""), one.rng))
        return digest(replace(self, examples=()), *examples)

    @property
    def is_pending(self) -> bool:
        """Whether it waits for a build's types."""
        stubs_wait = any(stub.is_pending for stub in self.stubs)
        return stubs_wait or any(prototype.pending for prototype in self.prototypes)


@dataclass(frozen=True)
class Selection:
    """One block of a profile: these calls, by glob, on these axes."""

    only: tuple[str, ...] = ()
    matrix: Matrix = Matrix()


@dataclass(frozen=True)
class Suite:
    calls: tuple[Call, ...]
    root: Path  # reports give paths relative to this folder when they are not below the current one
    matrix: Matrix = Matrix()
    profiles: dict[str, tuple[Selection, ...]] = field(default_factory=dict)
    code: Code = Code()  # what all calls share, and what a call from the command line gets
    random: RandomSource | None = None  # likewise
    added: tuple[str, ...] = ()  # the names of the calls from the command line
    explain: bool = False  # what those calls get
    stubs: tuple[Stub, ...] = ()  # likewise
    refusal: str = ""  # likewise
