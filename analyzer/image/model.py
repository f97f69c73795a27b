"""The records that describe a program. Addresses count bytes."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from ..chip.model import Mcu, code_in
from ..errors import AvrleakError


class UnnamedPart(AvrleakError):
    """The file does not tell enough about its MCU for one to be assumed."""


class Memory(StrEnum):
    RAM = "RAM"  # all of data space: code knows a constant in mapped flash by its address there
    FLASH = "flash"  # and on ARM a function that runs from RAM
    EEPROM = "EEPROM"


@dataclass(frozen=True)
class Symbol:
    name: str  # as the linker knows it
    display_name: str  # demangled
    address: int  # as chip/model.py says, so without an AVR ELF's 0x800000 or 0x810000
    size: int
    memory: Memory
    is_function: bool  # never a local label such as __udivmodhi4_ep
    writable: bool = False  # in .data, .bss or .noinit, and not known to be const
    is_local: bool = False  # static, so that its compiler knew every use of it

    @property
    def in_flash(self) -> bool:
        return self.memory is Memory.FLASH

    @property
    def in_ram(self) -> bool:
        return self.memory is Memory.RAM


class MarkKind(StrEnum):
    SECRET = "secret"
    PUBLIC = "public"
    DECLASSIFY = "declassify"
    RANDOM = "random"
    BEGIN = "begin"
    END = "end"


@dataclass(frozen=True)
class Mark:
    """A `nop` from avrleak.h. On AVR a register's number is that of a pair's lower one."""

    kind: MarkKind
    address: int
    pointer_register: int = 0
    length_register: int = 0
    why: str = ""


@dataclass(frozen=True)
class Image:
    mcu: Mcu
    path: Path
    flash: bytes  # from `mcu.flash_origin` on, 0xff in the gaps; may exceed the MCU
    data: tuple[tuple[int, bytes], ...]  # .data and .bss as an ELF's sections have them
    data_end: int  # the first address past those sections and .noinit
    symbols: tuple[Symbol, ...]  # sorted by memory and address
    marks: tuple[Mark, ...] = ()
    relaxed: bool = False  # the linker relaxed it in a way that may have spoilt its line table
    eeprom: bytes = b""  # from address 0 to the last byte given; the rest is erased, 0xff
    is_raw: bool = False  # its file does not say at which address it belongs
    warnings: tuple[str, ...] = ()  # about the bytes of its file that are not in it
    ram_code: tuple[tuple[int, bytes], ...] = ()  # functions that run from RAM, by real address
    vector_table: int | None = None  # its address on ARM, if the image has one

    @property
    def flash_stop(self) -> int:
        """The first address past what is loaded."""
        return self.mcu.flash_origin + len(self.flash)

    def code(self, address: int, size: int) -> bytes:
        return code_in((*self.ram_code, (self.mcu.flash_origin, self.flash)), address, size)

    @property
    def flash_used(self) -> int:
        return len(self.flash) - self.mcu.flash_start


@dataclass(frozen=True)
class SourceFrame:
    function: str
    file: Path
    line: int
