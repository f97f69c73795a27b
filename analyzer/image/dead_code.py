"""Moves the debug information of discarded functions out of the way.

--gc-sections leaves it in the file with address 0, where it covers the live code of a small
program, and llvm-symbolizer then answers with a line of a function that is not there.
"""

import struct
from collections.abc import Iterator

from .dwarf import DAMAGE, Field, leb128, line_sequences, units
from .elf import Elf

_FAR = 0xF00000  # above all of flash
_FAR_16_BIT = 0xFFFF  # older clang writes 16-bit addresses, and LLVM skips this one

_TAG_COMPILE_UNIT = 0x11
_AT_LOW_PC, _AT_HIGH_PC = 0x11, 0x12
_FORM_ADDR, _FORM_STRING, _FORM_REF_ADDR, _FORM_IMPLICIT_CONST = 0x01, 0x08, 0x10, 0x21
_LEB_FORMS = frozenset({0x0D, 0x0F, 0x15, 0x1A, 0x1B, 0x22, 0x23})
_BLOCK_FORMS = {0x0A: 1, 0x03: 2, 0x04: 4, 0x09: 0, 0x18: 0}  # bytes of the length; 0 for LEB128
_FORM_SIZES = {
    form: size
    for size, forms in {
        0: (0x19, 0x21),
        1: (0x0B, 0x0C, 0x11, 0x25, 0x29),
        2: (0x05, 0x12, 0x26, 0x2A),
        3: (0x27, 0x2B),
        4: (0x06, 0x0E, 0x10, 0x13, 0x17, 0x1C, 0x1D, 0x1F, 0x28, 0x2C),
        8: (0x07, 0x14, 0x20, 0x24),
        16: (0x1E,),
    }.items()
    for form in forms
}

# Attributes and their forms, and whether a low_pc among them starts a range.
Abbreviation = tuple[list[tuple[int, int]], bool]


def without_dead_code(elf: Elf) -> bytes | None:
    """The file with every range that starts at 0 moved; None if its DWARF cannot be read."""

    def content(name: str) -> bytes:
        section = elf.section(name)
        return elf.section_bytes(section) if section else b""

    patched = bytearray(elf.content)
    try:
        for name, fields in {
            ".debug_info": _low_pcs(content(".debug_info"), content(".debug_abbrev")),
            ".debug_line": _line_starts(content(".debug_line")),
            ".debug_aranges": _arange_starts(content(".debug_aranges")),
            ".debug_addr": _indexed_addresses(content(".debug_addr")),
            ".debug_rnglists": _range_list_starts(content(".debug_rnglists")),
        }.items():
            section = elf.section(name)
            for offset, size in fields:
                at = offset + (section.offset if section else 0)
                if size in (2, 4) and patched[at : at + size] == bytes(size):
                    far = _FAR if size > 2 else _FAR_16_BIT
                    patched[at : at + size] = far.to_bytes(size, "little")
    except DAMAGE:
        return None
    return bytes(patched)


def _abbreviations(data: bytes, position: int) -> dict[int, Abbreviation]:
    table: dict[int, Abbreviation] = {}
    while True:
        code, position = leb128(data, position)
        if code == 0:
            return table
        tag, position = leb128(data, position)
        position += 1
        attributes = []
        while True:
            attribute, position = leb128(data, position)
            form, position = leb128(data, position)
            if form == _FORM_IMPLICIT_CONST:
                position = leb128(data, position)[1]
            if attribute == 0:
                break
            attributes.append((attribute, form))
        # A unit with a list of ranges has low_pc 0 as their base, which must stay.
        is_range = tag != _TAG_COMPILE_UNIT or any(a == _AT_HIGH_PC for a, _ in attributes)
        table[code] = attributes, is_range


def _low_pcs(data: bytes, abbreviations: bytes) -> Iterator[Field]:
    for position, end in units(data):
        version = struct.unpack_from("<H", data, position)[0]
        if version >= 5:
            address_size, table_at = struct.unpack_from("<BI", data, position + 3)
        else:
            table_at, address_size = struct.unpack_from("<IB", data, position + 2)
        position += 8 if version >= 5 else 7
        table = _abbreviations(abbreviations, table_at)
        sizes = _FORM_SIZES | {_FORM_ADDR: address_size}
        if version == 2:
            sizes[_FORM_REF_ADDR] = address_size
        while position < end:
            code, position = leb128(data, position)
            attributes, is_range = table[code] if code else ([], False)
            for attribute, form in attributes:
                if form in sizes:
                    if form == _FORM_ADDR and is_range and attribute in (_AT_LOW_PC, _AT_HIGH_PC):
                        yield position, address_size
                    position += sizes[form]
                elif form in _LEB_FORMS:
                    position = leb128(data, position)[1]
                elif form == _FORM_STRING:
                    position = data.index(0, position) + 1
                elif width := _BLOCK_FORMS[form]:
                    position += width + int.from_bytes(data[position : position + width], "little")
                else:
                    position = sum(leb128(data, position))


def _line_starts(data: bytes) -> Iterator[Field]:
    for sequence in line_sequences(data):
        yield from sequence.address_fields


def _arange_starts(data: bytes) -> Iterator[Field]:
    for position, end in units(data):
        size = data[position + 6]
        header = -(-12 // (2 * size or 1)) * 2 * size  # padded to a whole pair
        # The last pair, 0 and 0, ends the list.
        for at in range(position - 4 + header, end - 2 * size, 2 * size):
            yield at, size


def _indexed_addresses(data: bytes) -> Iterator[Field]:
    for position, end in units(data):
        size = data[position + 2]
        for at in range(position + 4, end, size):
            yield at, size


def _range_list_starts(data: bytes) -> Iterator[Field]:
    # For each kind of entry: its addresses, then its LEB128 numbers.
    operands = [(0, 0), (0, 1), (0, 2), (0, 2), (0, 2), (1, 0), (2, 0), (1, 1)]
    for position, end in units(data):
        size, offsets = struct.unpack_from("<BxI", data, position + 2)
        position += 8 + 4 * offsets
        while position < end:
            addresses, numbers = operands[data[position]]
            position += 1
            for _ in range(addresses):
                yield position, size
                position += size
            for _ in range(numbers):
                position = leb128(data, position)[1]
