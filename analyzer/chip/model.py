"""The record that describes a part, and what an instruction set tells the rest of avrleak.

A *place* is a data address, `REGISTERS` plus the number of a byte of the registers, or `EEPROM` or
`FLASH` plus an address in that memory.

An address of code, or in flash, is the one that the core uses. A *data address* counts from
`Mcu.ram_origin`, so that data space is small enough to be one array on every core.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from .peripherals import Peripherals

REGISTERS, EEPROM, FLASH = 1 << 20, 2 << 20, 1 << 24
ARMV6M = "armv6m"  # an architecture


class Window(NamedTuple):
    """A stretch of data space that shows another memory."""

    start: int
    size: int
    offset: int = 0  # of its first byte in that memory


@dataclass(frozen=True)
class Mcu:
    name: str
    architecture: str  # the compiler's multilib, such as avr25 or avrxmega3; or ARMV6M
    family: str  # the core, which has its own instructions and cycles
    flash_size: int
    ram_start: int
    ram_size: int
    pc_bytes: int  # that a call pushes: 2, or 3 with a 22-bit PC; 0 with a link register
    features: frozenset[str]  # what only some parts of a family have; see each chip.py
    storage_registers: tuple[int, ...]  # the data addresses of the general-purpose I/O registers
    simavr_name: str  # empty if simavr has no model of this very part
    mapped_flash: Window | None = None  # as it is after reset
    flash_start: int = 0  # below it lies a ROM whose contents are not known
    eeprom_size: int = 0
    mapped_eeprom: int | None = None  # the data address that shows its first byte
    flash_origin: int = 0  # the address of the first byte of an image's or a job's `flash`
    ram_origin: int = 0  # what a pointer holds for the data address 0

    @property
    def is_arm(self) -> bool:
        return self.architecture == ARMV6M

    @property
    def has_slow_flash(self) -> bool:
        """Wait states or a cache, whose time is not counted."""
        return "slow_flash" in self.features

    @property
    def flash_end(self) -> int:
        """The first address past flash."""
        return self.flash_origin + self.flash_start + self.flash_size

    @property
    def ram_end(self) -> int:
        """The first address past SRAM."""
        return self.ram_start + self.ram_size

    def shows_flash_at(self, data_address: int) -> bool:
        window = self.mapped_flash
        return window is not None and 0 <= data_address - window.start < window.size


def code_in(pieces: Iterable[tuple[int, bytes]], address: int, size: int) -> bytes:
    """Each piece comes with its address. Fewer bytes, or none, where they have no code."""
    held = ((address - at, part) for at, part in pieces if 0 <= address - at < len(part))
    offset, part = next(held, (0, b""))
    return part[offset : offset + size]


class StatusRegister(NamedTuple):
    name: str
    place: int
    greatest: int  # at a call's entry


class Slot(NamedTuple):
    """Where a caller puts one argument: its first bytes in registers, the rest on the stack."""

    place: int  # of the first of those registers
    in_registers: int  # bytes
    stack_offset: int  # from the lowest of the arguments on the stack
    width: int  # the bytes that it takes in all, to which a number is widened


class BitFieldSetter(NamedTuple):
    """A function that puts a number in a bit-field, and leaves the bits around it as they are."""

    code: bytes
    pointer: int  # the place of the address of the first byte
    value: int  # and that of the number


class StandIn(NamedTuple):
    """The code that replaces a function."""

    code: bytes
    mark: int  # its offset there
    slots: Sequence[Slot]  # where the arguments are at the mark


class Vectors(NamedTuple):
    """A table from which the core takes its first SP and the addresses of its handlers."""

    address: int
    stack_top: int  # a data address
    reset: int
    handlers: tuple[int, ...]


class Chip(Protocol):
    """One part's registers, calling convention and machine code. Addresses count bytes.

    An argument `flash` begins at `Mcu.flash_origin`.
    """

    @property
    def registers(self) -> Mapping[str, int]:
        """The places of the general registers, by name; of each, that of its lowest byte."""

    @property
    def register_size(self) -> int: ...

    @property
    def stack_alignment(self) -> int:
        """At a call. No object needs more."""

    @property
    def free_at_sp(self) -> int:
        """1 if SP points at the first free byte, 0 if at the last that is taken."""

    @property
    def status(self) -> StatusRegister: ...

    @property
    def stack_pointer(self) -> Sequence[int]:
        """The places of its bytes, the lowest first."""

    def kept_at(self, address: int) -> int:
        """The place of the byte that a data address shows."""

    @property
    def zero_at_reset(self) -> Sequence[int]:
        """The places, outside RAM, that the start-up code may set for good."""

    @property
    def pointer_size(self) -> int: ...

    @property
    def largest_result(self) -> int:
        """A larger one goes to memory, whose address the caller passes first."""

    @property
    def largest_record_result(self) -> int:
        """Likewise, for a struct or a union."""

    @property
    def standing_assumptions(self) -> Sequence[str]:
        """What a verdict assumes of this core, beyond what it does of every one."""

    @property
    def peripherals(self) -> Peripherals: ...

    def with_linked_ports(
        self, peripherals: Peripherals, written: Container[int]
    ) -> Peripherals | None:
        """With each port hearing all others, if writes to these registers may have linked them."""

    def second_addresses(self, address: int) -> list[int]:
        """Where else the same register may show."""

    def register_extent(self, name: str) -> range:
        """The addresses of a register of the part's header; none if it has no such name."""

    def argument_places(self, sizes: Sequence[int]) -> list[int | None]:
        """Each number's or pointer's first place; None for one on the stack."""

    def argument_slots(self, sizes: Sequence[int], alignments: Sequence[int]) -> list[Slot]: ...

    def result_place(self, size: int) -> int: ...

    def entry_frame(self, stack_top: int, return_address: int) -> tuple[int, dict[int, int]]:
        """SP at a function's entry, and the bytes that its caller has put in place."""

    def mark_and_return(self, size: int, value: int, is_signed: bool = False) -> bytes:
        """A function that passes a mark at its entry, and returns a constant."""

    def mark_and_return_its_answer(self, size: int, is_signed: bool) -> bytes:
        """Likewise, but it returns the number that the mark leaves as its result."""

    def mark_and_return_a_bit(self) -> bytes:
        """Likewise, but it returns the lowest bit of what the mark leaves as its result."""

    def with_arguments_in_registers(self, function: bytes, slots: Sequence[Slot]) -> StandIn:
        """One of those three, which first loads what it can of the arguments on the stack."""

    def empty_function(self) -> bytes: ...

    def bit_field_setter(self, first_bit: int, width: int) -> BitFieldSetter: ...

    def halt(self, code: bytes) -> bytes:
        """A jump to itself, as long as the first instruction of `code`."""

    def is_mark(self, flash: bytes, address: int) -> bool:
        """Whether the instruction is the one that stands for a mark."""

    def mnemonic(self, flash: bytes, address: int) -> str:
        """Of an instruction that is outside the model."""

    def call_targets(self, flash: bytes) -> set[int]:
        """Where whatever looks like a call leads."""

    def is_stored_directly(self, flash: bytes, addresses: range) -> bool:
        """Whether an instruction names one of them to store at."""

    def vector_tables(self, flash: bytes) -> list[Vectors]:
        """Whatever looks like one, the lowest first. None on a core whose vectors are code."""

    def is_relaxed(self, flash: bytes) -> bool:
        """Whether the linker has shortened jumps."""

    def starts_like_another_core(self, flash: bytes) -> bool:
        """Whether it holds start-up code that no part with this timing gets."""

    def function_pointer(self, flash: bytes, address: int, trampolines: range) -> int | None:
        """What C gives for a function's address; None if no pointer reaches it."""

    def flash_pointers(self, address: int) -> Sequence[int]:
        """What C may give for the address of an object in program memory."""

    def after_start_up(self, written: Mapping[int, tuple[int, int]]) -> Mcu | None:
        """The part with the memory map that these writes to peripherals choose.

        Each has the values of the bits that all writes agree on and a mask of the others. The
        result is None if the map is not known.
        """

    @property
    def objdump_machine(self) -> str: ...
