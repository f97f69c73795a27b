"""Marks, from avrleak.h and from the suite, and the few flash words that a check changes."""

from collections.abc import Iterator, Mapping

from ..errors import AvrleakError
from ..image.model import Image
from ..image.symbols import SymbolTable
from ..spec.model import Declassification, RandomSource
from ..trace.job import Extent, JobMark, Marking
from .convention import argument_registers, return_register

_NOP, _RET, _LDI, _ERASED = 0x0000, 0x9508, 0xE000, 0xFFFF


class Flash:
    """An image's code with its marks."""

    def __init__(self, image: Image, symbols: SymbolTable) -> None:
        self._image = image
        self._symbols = symbols
        self.code = bytearray(image.flash + b"\xff" * (len(image.flash) % 2))
        self.marks = [
            JobMark(
                Marking[m.kind.name], m.address, m.pointer_register, m.length_register, why=m.why
            )
            for m in image.marks
        ]
        self._spare = self._spare_words()
        self.exit = next(self._spare)

    def _word(self, address: int) -> int:
        return int.from_bytes(self.code[address : address + 2] or b"\xff\xff", "little")

    def _write(self, address: int, words: list[int]) -> None:
        self.code += b"\xff" * (address - len(self.code))
        data = b"".join(word.to_bytes(2, "little") for word in words)
        self.code[address : address + len(data)] = data

    def _spare_words(self) -> Iterator[int]:
        # Not the first word past the code: to run off its end must stay a fault.
        yield from range(len(self.code) + 4, self._image.mcu.flash_size, 2)
        yield from (a for a in range(len(self.code) - 2, 0, -2) if self._word(a) == _ERASED)
        yield from (0, 2)  # a full flash: the vectors, which no checked call uses

    def _end_of(self, entry: int) -> int:
        starts = (s.address for s in self._image.symbols if s.is_function and s.address > entry)
        sizes = (s.size for s in self._image.symbols if s.is_function and s.address == entry)
        size = max(sizes, default=0)
        return entry + size if size else min(starts, default=len(self.code))

    def replace_random_source(self, source: RandomSource) -> None:
        entry = self._symbols.function(source.function)
        registers = argument_registers(source.argument_sizes)
        pointer, length = registers[source.buffer_argument], registers[source.length_argument]
        if pointer is None or length is None:
            raise AvrleakError(f"{source.function} must take its buffer and length in registers")
        words = [_NOP]
        for index in range(source.return_size):
            byte = source.returns >> 8 * index & 0xFF
            register = return_register(source.return_size) + index
            words.append(_LDI | (byte & 0xF0) << 4 | (register - 16) << 4 | byte & 0xF)
        words.append(_RET)
        end = entry + 2 * len(words)
        if end > self._end_of(entry):
            raise AvrleakError(
                f"{source.function} is too short to be replaced by a random source. "
                "Leave it undefined, or declare it as returning void."
            )
        self._write(entry, words)
        self.marks = [mark for mark in self.marks if not entry <= mark.at < end]
        short = source.argument_sizes[source.length_argument] == 1
        self.marks.append(JobMark(Marking.RANDOM, entry, pointer, length, short_length=short))

    def declassify_on_return(self, item: Declassification, buffers: Mapping[str, Extent]) -> None:
        if item.symbol is None:
            address, length = return_register(item.return_size), item.return_size
        elif item.symbol in buffers:
            address, length = buffers[item.symbol]
        else:
            variable = self._symbols.variable(item.symbol)
            address, length = variable.address, variable.size
        if length == 0:
            raise AvrleakError(f"there is nothing to declassify when {item.function} returns")
        why = f"{item.symbol or 'its result'} when {item.function} returns: {item.why}"
        returns = self._returns_of(self._symbols.function(item.function))
        if not returns:
            raise AvrleakError(
                f"{item.function} has no `ret` of its own to declassify at. Name the function "
                "that it jumps to, or build with -fno-optimize-sibling-calls."
            )
        for at in returns:
            self.marks.append(JobMark(Marking.DECLASSIFY, at, 0, 0, address, length, why=why))

    def _returns_of(self, entry: int) -> list[int]:
        found: list[int] = []
        address, end = entry, self._end_of(entry)
        has_symbol = any(s.is_function and s.address == entry for s in self._image.symbols)
        while address < end and (has_symbol or not found):
            word = self._word(address)
            if word == _RET:
                found.append(address)
            address += 4 if word & 0xFC0F == 0x9000 or word & 0xFE0C == 0x940C else 2
        return found

    def declassifying_function(self, extents: Mapping[Extent, str]) -> int:
        """The entry of a new function that only declassifies, for between two phases."""
        entry = next(self._spare)
        self._write(entry, [_RET])
        for (address, length), why in extents.items():
            self.marks.append(JobMark(Marking.DECLASSIFY, entry, 0, 0, address, length, why=why))
        return entry
