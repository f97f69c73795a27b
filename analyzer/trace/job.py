"""What to run, as plain data: the one description that every engine gets.

Addresses count bytes, and chip/model.py says what a place is.
One run is given by its input bytes, which `Job.inputs` describes.
"""

from bisect import bisect_right
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from ..chip.chips import chip_of
from ..chip.model import REGISTERS, Chip, Mcu, code_in
from .inputs import InputSpace
from .outside import Channel, Outside

Extent = tuple[int, int]  # start and length
MOST_FLASH_INPUTS = 0x4000  # bytes, as in the native core


class Marking(IntEnum):
    """The first three fill memory from the input stream of that number."""

    SECRET = 0
    PUBLIC = 1
    RANDOM = 2
    DECLASSIFY = 3
    BEGIN = 4
    END = 5
    CLASSIFY = 6  # changes no run; a proof must hold whatever the elements are
    # A stub's call, bytes that it is given and that must be public, and bytes that it gives back.
    STUB = 7
    ARGUMENT = 8
    SECRET_ANSWER = 9
    PUBLIC_ANSWER = 10


ANSWERS = (Marking.SECRET_ANSWER, Marking.PUBLIC_ANSWER)
OF_A_STUB = (Marking.STUB, Marking.ARGUMENT, *ANSWERS)


@dataclass(frozen=True)
class JobMark:
    """Acts at a `nop`, which is not counted, or when a call of the function at `at` returns.

    Once its stream is spent, SECRET or PUBLIC leaves memory as it is, and RANDOM goes on with
    fixed pseudorandom bytes. BEGIN and END act in the last phase alone.
    """

    kind: Marking
    at: int
    pointer_register: int = 0  # its number; on AVR, that of the pair's lower one
    length_register: int = 0
    address: int = 0  # a place
    length: int = 0  # if not 0, `address` and `length` replace the registers
    short_length: bool = False  # the length is one byte
    why: str = ""
    on_return: bool = False
    element_size: int = 1
    count: int = 0  # of the elements behind the pointer, in place of a length in registers
    channel: int = 0  # that an answer comes from


@dataclass(frozen=True)
class Phase:
    """One call. Registers and flags are reset, then come the constants, then the copies."""

    entry: int
    sp: int  # a data address
    constants: tuple[tuple[int, int], ...]  # place, byte
    copies: tuple[tuple[int, int, int], ...]  # place, offset in the inputs, length
    is_start_up: bool = False  # it runs from reset into the exit, and is no call
    # After the copies, the top bit of each of these fills the rest of its 32-bit word.
    sign_extended: tuple[Extent, ...] = ()


@dataclass(frozen=True)
class Job:
    mcu: Mcu
    flash: bytes  # from `mcu.flash_origin` on; what follows is erased
    marks: tuple[JobMark, ...]  # those at one `nop` are neighbours
    exit: int  # every phase returns here
    memory: bytes  # all of data space at the start
    defined: tuple[Extent, ...]  # the rest of `memory` is a placeholder for secret bytes
    guards: tuple[Extent, ...]  # the gaps around buffers, which no run may touch
    stack_floor: int  # the lowest address that the stack may take
    phases: tuple[Phase, ...]  # perhaps the start-up code, the set-ups, last the checked call
    starts_timed: bool  # or else the checked call is timed from BEGIN
    inputs: InputSpace
    streams: tuple[Extent, Extent, Extent]  # in the inputs
    buffers: tuple[tuple[str, int, int], ...] = ()  # name, address, size
    functions: tuple[tuple[int, str], ...] = ()  # entry and name, sorted
    held: tuple[Extent, ...] = ()  # secret globals, which the start-up code cannot overwrite
    preset: tuple[Extent, ...] = ()  # static data as the start-up code leaves it
    outside: Outside = field(default_factory=Outside)
    flash_inputs: tuple[Extent, ...] = ()  # by their addresses in flash
    channels: tuple[Channel, ...] = ()
    timed_until: tuple[int, int] = (0, 0)  # a register, and the writes to it that end the timing
    # Functions that run from RAM, each at the address that the core uses. A run stops unless RAM
    # holds these bytes after the start-up code, and for good.
    ram_code: tuple[tuple[int, bytes], ...] = ()

    @property
    def chip(self) -> Chip:
        return chip_of(self.mcu)

    def code(self, address: int, size: int) -> bytes:
        return code_in((*self.ram_code, (self.mcu.flash_origin, self.flash)), address, size)

    def read(self, state: bytes, place: int, size: int) -> bytes:
        """From the end of a run or a proof: all of data space, and then the registers."""
        start = place if place < REGISTERS else self.mcu.ram_end + place - REGISTERS
        return state[start : start + size]

    @property
    def mark_groups(self) -> list[int]:
        """A number for each mark. Copies that a compiler made of one mark have the same."""
        numbers: dict[tuple[Marking, str], int] = {}
        return [numbers.setdefault((mark.kind, mark.why), len(numbers)) for mark in self.marks]

    @property
    def meets_the_outside(self) -> bool:
        """Then runs have inputs and effects without end, which no enumeration covers."""
        return bool(self.outside) or any(mark.kind is Marking.STUB for mark in self.marks)

    def _function(self, address: int) -> tuple[int, str]:
        index = bisect_right(self.functions, address, key=lambda function: function[0])
        return self.functions[index - 1] if index else (0, "0x0")

    def function_at(self, address: int) -> str:
        return self._function(address)[1]

    def place(self, address: int) -> str:
        entry, name = self._function(address)
        return f"{address:#x}" if name.startswith("0x") else f"{name}+{address - entry:#x}"

    def native(self) -> dict[str, Any]:
        """The form that the native modules read."""
        return {
            "family": self.mcu.family,
            "simavr_name": self.mcu.simavr_name,
            "features": sorted(self.mcu.features),
            "mapped_flash": tuple(self.mcu.mapped_flash or (0, 0, 0)),
            "pc_bytes": self.mcu.pc_bytes,
            "flash_size": self.mcu.flash_end - self.mcu.flash_origin,
            "flash_origin": self.mcu.flash_origin,
            "ram_origin": self.mcu.ram_origin,
            "rom_size": self.mcu.flash_start,
            "ram_start": self.mcu.ram_start,
            "ram_end": self.mcu.ram_end,
            "storage_registers": self.mcu.storage_registers,
            "flash": self.flash,
            "marks": [
                {**vars(mark), "kind": int(mark.kind), "group": group}
                for mark, group in zip(self.marks, self.mark_groups, strict=True)
            ],
            "exit": self.exit,
            "memory": self.memory,
            "defined": self.defined,
            "held": self.held,
            "preset": self.preset,
            "guards": self.guards,
            "stack_floor": self.stack_floor,
            "phases": [vars(phase) for phase in self.phases],
            "starts_timed": self.starts_timed,
            "input_size": self.inputs.size,
            "streams": self.streams,
            "outside": self.outside.native(),
            "flash_inputs": self.flash_inputs,
            "channels": [channel[:3] for channel in self.channels],
            "timed_until": self.timed_until,
            "ram_code": self.ram_code,
            "functions": [entry for entry, _ in self.functions],
        }
