"""The tables of a 32-bit ELF file for AVR or ARM, bounds-checked.

Every cell loads an image, and pyelftools takes tens of milliseconds for a symbol table that
`struct` unpacks in a fraction of one.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from ..errors import AvrleakError
from ..limits import MAX_BINARY_BYTES

ET_REL, ET_EXEC = 1, 2
SHT_SYMTAB, SHT_RELA, SHT_NOBITS, SHT_REL = 2, 4, 8, 9
SHF_WRITE, SHF_ALLOC, SHF_EXECINSTR, SHF_COMPRESSED = 1, 2, 4, 0x800
STT_NOTYPE, STT_OBJECT, STT_FUNC = 0, 1, 2
DATA_BASE, DATA_LIMIT = 0x800000, 0x810000  # where AVR's linker puts data space
EEPROM_BASE, EEPROM_LIMIT = 0x810000, 0x820000
FLMAP_BASE = 0xA00000  # and where it puts data space for constants in a chosen block of flash

_EM_AVR, _EM_ARM = (83, 0x1057), 40
_OTHER_MACHINES = {3: "x86", 8: "MIPS", 62: "x86-64", 183: "AArch64", 243: "RISC-V"}
_OTHER_MACHINES[_EM_ARM << 8] = "a big-endian ARM"
_PT_LOAD = 1
_HEADER = struct.Struct("<16sHHIIIIIHHHHHH")
_SECTION = struct.Struct("<10I")
_SEGMENT = struct.Struct("<8I")
_SYMBOL = struct.Struct("<IIIBBH")
_RELOCATION = struct.Struct("<IIi")
_SHORT_RELOCATION = struct.Struct("<II")  # its addend lies in the section itself
_R_AVR_32, _R_ARM_ABS32 = 1, 2
_MAPPING_SYMBOL = re.compile(r"\$[atd](\..*)?")
_LABELS = (b".", b"L0\1")  # gcc 16 leaves thousands of them among the symbols
_MAX_NAME_BYTES = 8192
_MAX_SEGMENTS = 256
_ZLIB_HEADERS = (b"\1\0\0\0", b"ZLIB")  # the standard's, and that of .zdebug sections
_ZLIB_HEADER_BYTES = 12


class Section(NamedTuple):
    name: str
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int = 0


class Segment(NamedTuple):
    offset: int
    address: int
    load_address: int
    file_size: int
    memory_size: int


class RawSymbol(NamedTuple):
    name: str
    value: int
    size: int
    kind: int
    binding: int  # 0 local, 1 global, 2 weak
    section: int


def _inflated(packed: bytes, room: int) -> bytes | None:
    if not packed.startswith(_ZLIB_HEADERS) or room <= 0:
        return None
    inflater = zlib.decompressobj()
    try:
        plain = inflater.decompress(packed[_ZLIB_HEADER_BYTES:], room)
    except zlib.error:
        return None
    return plain if inflater.eof else None


class Elf:
    file_type: int
    flags: int
    entry: int

    def __init__(self, path: Path, content: bytes) -> None:
        self.path = path
        self.content = content
        header = _HEADER.unpack(self.read(0, _HEADER.size, "the ELF header"))
        ident, self.file_type, machine, _, self.entry = header[:5]
        segments_at, sections_at, self.flags = header[5:8]
        segment_size, segment_count, section_size, section_count, names_index = header[9:]
        self.is_arm: bool = machine == _EM_ARM
        if machine not in (*_EM_AVR, _EM_ARM):
            other = _OTHER_MACHINES.get(machine, f"another processor (machine {machine})")
            raise AvrleakError(
                f"{path}: the ELF header says that this is for {other}, not AVR or a Cortex-M0"
            )
        if ident[4:6] != b"\x01\x01":
            kind = "ARM" if self.is_arm else "AVR"
            raise self.damaged("the ELF header", f"{kind} files are 32-bit and little-endian")
        if segment_count > _MAX_SEGMENTS:
            raise self.damaged("the ELF header", f"it counts {segment_count:,} segments")
        rows = self._rows(_SEGMENT, segments_at, segment_count, segment_size, "the segment table")
        self.segments = [Segment(*row[1:6]) for row in rows if row[0] == _PT_LOAD]
        rows = self._rows(_SECTION, sections_at, section_count, section_size, "the section table")
        self.sections = self._name_sections(rows, names_index)
        self._inflate_debug_sections(sections_at, rows, names_index)

    @property
    def is_linked(self) -> bool:
        return self.file_type != ET_REL

    def _inflate_debug_sections(
        self, table_at: int, rows: list[tuple[int, ...]], names_index: int
    ) -> None:
        """Appends them to `content`, which stays a valid file. One that fails is left as it is."""
        for index, section in enumerate(self.sections):
            has_old_name = section.name.startswith(".zdebug_")
            is_debug = section.name.startswith(".debug_")
            if not (has_old_name or (is_debug and section.flags & SHF_COMPRESSED)):
                continue
            packed = self.content[section.offset : section.offset + section.size]
            plain = _inflated(packed, MAX_BINARY_BYTES - len(self.content))
            if plain is None:
                continue
            content = bytearray(self.content)
            name_at, kind, flags, address, _, _, *rest = rows[index]
            if has_old_name:
                name_at += 1
                content[rows[names_index][4] + name_at] = ord(".")
            row = (kind, flags & ~SHF_COMPRESSED, address, len(content), len(plain), *rest)
            _SECTION.pack_into(content, table_at + index * _SECTION.size, name_at, *row)
            self.sections[index] = Section(section.name.replace(".z", ".", 1), *row[:7])
            self.content = bytes(content + plain)

    def damaged(self, place: str, cause: str) -> AvrleakError:
        return AvrleakError(f"{self.path}: damaged ELF file, in {place}: {cause}")

    def read(self, offset: int, size: int, place: str) -> bytes:
        if offset + size > len(self.content):
            raise AvrleakError(
                f"{self.path}: truncated or damaged ELF file: {place} ends at byte "
                f"{offset + size:,}, but the file has {len(self.content):,}"
            )
        return self.content[offset : offset + size]

    def section_bytes(self, section: Section) -> bytes:
        return self.read(section.offset, section.size, f"section {section.name!r}")

    def section(self, name: str) -> Section | None:
        return next((section for section in self.sections if section.name == name), None)

    def named_bytes(self, name: str) -> bytes:
        """A section's content, or nothing. In an object, its 32-bit relocations are applied."""
        section = self.section(name)
        if section is None:
            return b""
        if self.is_linked:
            return self.section_bytes(section)
        content = bytearray(self.section_bytes(section))
        whole_word = _R_ARM_ABS32 if self.is_arm else _R_AVR_32
        for offset, kind, symbol, addend in self.relocations(self.sections.index(section)):
            if kind == whole_word and offset + 4 <= len(content):
                value = (symbol.value + addend) % (1 << 32)
                content[offset : offset + 4] = value.to_bytes(4, "little")
        return bytes(content)

    def relocations(self, number: int) -> Iterator[tuple[int, int, RawSymbol, int]]:
        """Those of one section of an object: offset, kind, symbol and addend.

        An addend that is part of an ARM instruction stays in the section's bytes, and is 0 here.
        """
        for table in self.sections if self.file_type == ET_REL else ():
            if table.kind not in (SHT_RELA, SHT_REL) or table.info != number:
                continue
            symbols = self._all_symbols
            for offset, info, addend in self._with_addends(table):
                if info >> 8 >= len(symbols):
                    raise self.damaged(f"section {table.name!r}", "it names no symbol")
                yield offset, info & 0xFF, symbols[info >> 8], addend

    def _with_addends(self, table: Section) -> Iterator[tuple[int, ...]]:
        if table.kind == SHT_RELA:
            yield from self._table(table, _RELOCATION)
            return
        content = self.section_bytes(self.sections[table.info])
        for offset, info in self._table(table, _SHORT_RELOCATION):
            word = content[offset : offset + 4] if info & 0xFF == _R_ARM_ABS32 else b""
            yield offset, info, int.from_bytes(word, "little", signed=True)

    def mapping_symbols(self) -> list[RawSymbol]:
        """ARM's `$t` and `$d`, which say where code and data begin."""
        return [symbol for symbol in self._all_symbols if _MAPPING_SYMBOL.fullmatch(symbol.name)]

    def symbols(self) -> list[RawSymbol]:
        return [
            symbol
            for symbol in self._read_symbols(left_out=_LABELS)
            if symbol.name and symbol.kind <= STT_FUNC
            if not (self.is_arm and _MAPPING_SYMBOL.fullmatch(symbol.name))
        ]

    @cached_property
    def _all_symbols(self) -> list[RawSymbol]:
        return self._read_symbols(left_out=())

    def _read_symbols(self, left_out: tuple[bytes, ...]) -> list[RawSymbol]:
        """Without those whose names begin so."""
        table = next((section for section in self.sections if section.kind == SHT_SYMTAB), None)
        if table is None:
            return []
        rows = self._table(table, _SYMBOL)
        strings = self.section_bytes(self.sections[table.link])
        return [
            RawSymbol(self._name(strings, name), value, size, info & 15, info >> 4, section)
            for name, value, size, info, _, section in rows
            if not strings.startswith(left_out, name)
        ]

    def _table(self, table: Section, layout: struct.Struct) -> Iterator[tuple[int, ...]]:
        if table.size % layout.size or table.link >= len(self.sections):
            place = "the symbol table" if table.kind == SHT_SYMTAB else f"section {table.name!r}"
            raise self.damaged(place, "its size or its link is impossible")
        return layout.iter_unpack(self.section_bytes(table))

    def _rows(
        self, layout: struct.Struct, offset: int, count: int, row_size: int, place: str
    ) -> list[tuple[int, ...]]:
        if count == 0:
            return []
        if row_size != layout.size:
            raise self.damaged(place, f"entries of {row_size} bytes, not {layout.size}")
        return list(layout.iter_unpack(self.read(offset, count * row_size, place)))

    def _name_sections(self, rows: list[tuple[int, ...]], names_index: int) -> list[Section]:
        if not rows:
            return []
        if not 0 < names_index < len(rows):
            raise self.damaged("the ELF header", f"section {names_index} cannot hold the names")
        strings = self.read(rows[names_index][4], rows[names_index][5], "the section names")
        return [Section(self._name(strings, row[0]), *row[1:8]) for row in rows]

    def _name(self, strings: bytes, offset: int) -> str:
        end = strings.find(0, offset, offset + _MAX_NAME_BYTES)
        if end < 0:
            raise self.damaged("a string table", f"no name ends after its byte {offset:,}")
        return strings[offset:end].decode(errors="replace")


@lru_cache(maxsize=1)  # loading, vetting and the source lines each ask for a cell's file
def parsed_elf(path: Path, content: bytes) -> Elf:
    return Elf(path, content)
