"""Names to addresses and back."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

from ..chip.chips import chip_of
from ..errors import AvrleakError, did_you_mean
from .classify import is_boundary
from .inlining import fate_of, may_hide_inlining
from .model import Image, Memory, Symbol
from .names import is_spelling, is_static_local, short_name

_ADDRESS = re.compile(r"0[xX][0-9a-fA-F]{1,8}")
_REGION = re.compile(r"(0[xX][0-9a-fA-F]{1,8}):(0[xX][0-9a-fA-F]{1,8}|[0-9]{1,8})")
_DATA_BASE = 0x800000


class _Spans:
    """Finds the symbol that holds an address. One with no size reaches to the next."""

    def __init__(self, symbols: Sequence[Symbol]) -> None:
        best: dict[int, Symbol] = {}
        for symbol in symbols:
            best.setdefault(symbol.address, symbol)
        self._starts = sorted(best)
        self._symbols = [best[start] for start in self._starts]
        self._reach = list(accumulate((s.address + s.size for s in self._symbols), max))

    def holding(self, address: int) -> Symbol | None:
        index = bisect_right(self._starts, address) - 1
        if index >= 0 and self._symbols[index].size == 0:
            return self._symbols[index]
        while index >= 0 and self._reach[index] > address:
            symbol = self._symbols[index]
            if address < symbol.address + symbol.size:
                return symbol
            index -= 1
        return None


class SymbolTable:
    def __init__(self, image: Image) -> None:
        self._image = image

    @cached_property
    def _callable(self) -> list[Symbol]:
        """A label can be called by name, though no address is ever reported under it."""
        return [s for s in self._image.symbols if s.is_function or (s.in_flash and not s.size)]

    @cached_property
    def _variables(self) -> list[Symbol]:
        return [s for s in self._image.symbols if not s.is_function]

    @cached_property
    def _code(self) -> _Spans:
        return _Spans([s for s in self._image.symbols if s.is_function or (s.in_flash and s.size)])

    @cached_property
    def _data(self) -> _Spans:
        return _Spans([s for s in self._image.symbols if s.in_ram and not self._is_boundary(s)])

    def function(self, name: str) -> int:
        """The byte address of a symbol, a demangled name, or an address such as 0x1a4."""
        if not _ADDRESS.fullmatch(name):
            return self._find(name, self._callable, "function").address
        address, end = int(name, 16), self._image.flash_stop
        if self._image.mcu.is_arm:
            address &= ~1  # a pointer and `nm` have the Thumb bit, and objdump has not
            if not self._image.code(address, 2):
                start = self._image.mcu.flash_origin
                raise self._error(f"{name} is outside the program, {start:#x}..{end - 1:#x}")
            return address
        if address % 2:
            raise self._error(f"{name} is odd; give a function's byte address, as objdump shows it")
        if address >= end:
            raise self._error(f"{name} is past the end of the program, at {end:#x}")
        return address

    def variable(self, name: str) -> Symbol:
        """A global in RAM, flash or EEPROM by its name, or RAM as ADDRESS:SIZE such as 0x100:16."""
        region = _REGION.fullmatch(name)
        if region is None:
            if _ADDRESS.fullmatch(name):
                raise self._error(f"{name} needs a size in bytes, as in {name}:16")
            return self._existing(self._find(name, self._variables, "variable"))
        mcu, address = self._image.mcu, int(region[1], 16)
        address -= _DATA_BASE if address >= _DATA_BASE and not mcu.is_arm else mcu.ram_origin
        size = int(region[2], 16 if "x" in region[2].lower() else 10)
        typed = int(region[1], 16)
        if mcu.is_arm and mcu.flash_origin <= typed < typed + size <= mcu.flash_end:
            return Symbol(name, name, typed, size, Memory.FLASH, is_function=False)
        if not mcu.ram_start <= address < address + size <= mcu.ram_end:
            first, last = mcu.ram_origin + mcu.ram_start, mcu.ram_origin + mcu.ram_end - 1
            raise self._error(f"{name} is not within {mcu.name}'s RAM, {first:#x}..{last:#x}")
        return Symbol(name, name, address, size, Memory.RAM, is_function=False, writable=True)

    def address_value(self, name: str) -> int:
        """What C gives for `&name`: on AVR a function pointer counts words."""
        symbol = self._find(name, self._image.symbols, "symbol")
        if self._image.mcu.is_arm:
            return self.real_address(symbol) | symbol.is_function  # the Thumb bit
        if symbol.is_function:
            return self._function_pointer(symbol)
        if symbol.address > 0xFFFF:
            raise self._error(f"{name} is at {symbol.address:#x}, beyond a 16-bit pointer")
        if not symbol.in_flash:
            return symbol.address
        usual, *others = chip_of(self._image.mcu).flash_pointers(symbol.address)
        if others:
            raise self._error(
                f"&{name} is {usual:#x} if it is declared PROGMEM, and else {others[0]:#x}. Give "
                "the number, or make it a plain `const`, which this part keeps in flash too"
            )
        return usual

    def real_address(self, symbol: Symbol) -> int:
        """The one that users see."""
        return symbol.address + (self._image.mcu.ram_origin if symbol.in_ram else 0)

    def function_at(self, address: int) -> str:
        """The display name of the function that holds a byte address, or that address in hex."""
        symbol = self._code.holding(address) if self._image.code(address, 1) else None
        return symbol.display_name if symbol and symbol.is_function else f"{address:#x}"

    def variable_at(self, address: int) -> Symbol | None:
        """The global that holds an address in data space."""
        return self._data.holding(address) if address < self._image.data_end else None

    def _is_boundary(self, symbol: Symbol) -> bool:
        if self._image.mcu.is_arm:
            return not (symbol.size or symbol.writable)
        return is_boundary(symbol.name)

    def _find(self, name: str, among: Sequence[Symbol], what: str) -> Symbol:
        mangled = (s for s in among if s.display_name != s.name)
        found = (
            [s for s in among if s.name == name]
            or [s for s in mangled if is_spelling(name, s.name, s.display_name)]
            or [s for s in among if not s.is_function and is_static_local(name, s.display_name)]
        )
        if len({(symbol.memory, symbol.address) for symbol in found}) > 1:
            choices = "; ".join(self._describe(symbol) for symbol in found)
            raise self._error(f"{name} is ambiguous: {choices}. Give the symbol or the address")
        if found:
            return found[0]
        if not self._image.symbols:
            ram, flash = self._image.mcu.ram_origin, self._image.mcu.flash_origin
            example = f"{ram + 0x100:#x}:16" if what == "variable" else f"{flash + 0x1A4:#x}"
            raise self._error(f"has no symbols; give the address of {name}, as in {example}")
        if any(symbol.name == name for symbol in self._image.symbols):
            raise self._error(f"{name} is not a {what}")
        linked = (symbol.name for symbol in among)
        if what == "function" and (fate := fate_of(name, self._image.path, linked)):
            raise self._error(fate)
        nearest = did_you_mean(name, (short_name(s.name, s.display_name) for s in among))
        if what == "function" and not nearest and may_hide_inlining(self._image.path):
            nearest = " If it was inlined everywhere, a build with -gdwarf-4 names its callers."
        raise self._error(f"no {what} is named {name}.{nearest}")

    def _existing(self, variable: Symbol) -> Symbol:
        mcu = self._image.mcu
        if variable.memory is Memory.EEPROM and variable.address + variable.size > mcu.eeprom_size:
            raise self._error(
                f"{variable.display_name} ends past the {mcu.eeprom_size:,} bytes of EEPROM that "
                f"{mcu.name} has"
            )
        return variable

    def _function_pointer(self, function: Symbol) -> int:
        bounds = {symbol.name: symbol.address for symbol in self._image.symbols}
        trampolines = range(
            bounds.get("__trampolines_start", 0), bounds.get("__trampolines_end", 0)
        )
        chip = chip_of(self._image.mcu)
        pointer = chip.function_pointer(self._image.flash, function.address, trampolines)
        if pointer is None:
            raise self._error(
                f"{function.display_name} is above 128 KiB, and no pointer reaches it"
            )
        return pointer

    def _error(self, message: str) -> AvrleakError:
        return AvrleakError(f"{self._image.path.name}: {message}")

    def _describe(self, symbol: Symbol) -> str:
        linked_as = f" is {symbol.name}" if symbol.name != symbol.display_name else ""
        return f"{symbol.display_name}{linked_as} at {self.real_address(symbol):#x}"
