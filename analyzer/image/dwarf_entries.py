"""The entries of .debug_info, versions 2 to 5.

pyelftools cannot serve: it refuses the 16-bit addresses that clang writes for AVR.
"""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from .dwarf import leb128, signed_leb128, units


class Tag(IntEnum):
    ARRAY = 0x01
    CLASS = 0x02
    ENUMERATION = 0x04
    PARAMETER = 0x05
    MEMBER = 0x0D
    POINTER = 0x0F
    REFERENCE = 0x10
    COMPILE_UNIT = 0x11
    STRUCTURE = 0x13
    FUNCTION_TYPE = 0x15
    TYPEDEF = 0x16
    UNION = 0x17
    ELLIPSIS = 0x18
    INHERITANCE = 0x1C
    INLINED_FUNCTION = 0x1D
    MEMBER_POINTER = 0x1F
    SUBRANGE = 0x21
    BASE_TYPE = 0x24
    CONST = 0x26
    ENUMERATOR = 0x28
    FUNCTION = 0x2E
    VARIABLE = 0x34
    VOLATILE = 0x35
    RESTRICT = 0x37
    NAMESPACE = 0x39
    RVALUE_REFERENCE = 0x42
    ATOMIC = 0x47
    SKELETON_UNIT = 0x4A


class At(IntEnum):
    LOCATION = 0x02
    NAME = 0x03
    BYTE_SIZE = 0x0B
    BIT_OFFSET = 0x0C
    BIT_SIZE = 0x0D
    LOW_PC = 0x11
    HIGH_PC = 0x12
    LANGUAGE = 0x13
    CONST_VALUE = 0x1C
    INLINE = 0x20
    PRODUCER = 0x25
    PROTOTYPED = 0x27
    UPPER_BOUND = 0x2F
    ABSTRACT_ORIGIN = 0x31
    ADDRESS_CLASS = 0x33
    CALLING_CONVENTION = 0x36
    COUNT = 0x37
    ARTIFICIAL = 0x34
    MEMBER_LOCATION = 0x38
    DECLARATION = 0x3C
    ENCODING = 0x3E
    SPECIFICATION = 0x47
    TYPE = 0x49
    VIRTUALITY = 0x4C
    RANGES = 0x55
    SIGNATURE = 0x69
    DATA_BIT_OFFSET = 0x6B
    ENUM_CLASS = 0x6D
    LINKAGE_NAME = 0x6E
    STR_OFFSETS_BASE = 0x72
    ADDR_BASE = 0x73
    DWO_NAME = 0x76
    ALIGNMENT = 0x88
    MIPS_LINKAGE_NAME = 0x2007
    GNU_VECTOR = 0x2107
    GNU_DWO_NAME = 0x2130


FORM_ADDR, FORM_STRING, FORM_STRP, FORM_REF_ADDR = 0x01, 0x08, 0x0E, 0x10
FORM_SIGNATURE = 0x20
STRX_FORMS = frozenset({0x1A, 0x25, 0x26, 0x27, 0x28})
FORM_SDATA, _FORM_IMPLICIT_CONST = 0x0D, 0x21
_TYPE_UNIT, _SPLIT_UNITS = 2, (4, 5)
_REMEMBERED_UNITS = 64
_LEB_FORMS = frozenset({0x0D, 0x0F, 0x15, 0x1A, 0x1B, 0x22, 0x23, 0x1F01, 0x1F02})
_BLOCK_FORMS = {0x0A: 1, 0x03: 2, 0x04: 4, 0x09: 0, 0x18: 0}  # bytes of the length; 0 for LEB128
_FORM_SIZES = {
    form: size
    for size, forms in {
        0: (0x19,),
        1: (0x0B, 0x0C, 0x11, 0x25, 0x29),
        2: (0x05, 0x12, 0x26, 0x2A),
        3: (0x27, 0x2B),
        4: (0x06, 0x0E, 0x10, 0x13, 0x17, 0x1C, 0x1D, 0x1F, 0x28, 0x2C),
        8: (0x07, 0x14, 0x20, 0x24),
        16: (0x1E,),
    }.items()
    for form in forms
}


class Attribute(NamedTuple):
    form: int
    position: int
    value: int  # 0 for strings and blocks, which lie at `position`


class _Header(NamedTuple):
    version: int
    address_size: int
    table_at: int  # of its abbreviations
    body: int
    described: tuple[int, int] | None  # a type unit's signature, and the offset of its type


class _Abbreviation(NamedTuple):
    tag: int
    has_children: bool
    attributes: list[tuple[int, int, int]]  # name, form, and the value of an implicit constant


class _Unit(NamedTuple):
    offset: int
    content: bytes  # from its offset on
    sizes: dict[int, int]  # of the forms that have a fixed one


class _Layout:
    """An abbreviation within one unit, and the quickest way past an entry that has it."""

    def __init__(self, abbreviation: _Abbreviation, unit: _Unit) -> None:
        self.tag, self.has_children, self.attributes = abbreviation
        self.unit, self.forms = unit, [form for _, form, _ in self.attributes]
        self.variable: list[tuple[int, int]] = []  # so many bytes, then a form of no fixed size
        self.last_bytes = 0
        for form in self.forms:
            if form in unit.sizes:
                self.last_bytes += unit.sizes[form]
            elif form != _FORM_IMPLICIT_CONST:
                self.variable.append((self.last_bytes, form))
                self.last_bytes = 0

    def read(self, offset: int) -> dict[int, Attribute]:
        base, data, sizes = self.unit
        attributes, position = {}, leb128(data, offset - base)[1]
        for name, form, value in self.attributes:
            start = position
            if form in sizes:
                position += sizes[form]
                value = int.from_bytes(data[start:position], "little")
            elif form in _LEB_FORMS:
                value, position = leb128(data, position)
            elif form != _FORM_IMPLICIT_CONST:
                position = _skip(data, position, form)
            attributes[name] = Attribute(form, base + start, value)
        return attributes


class Entry:
    """Few entries are ever asked for their attributes, so those are read only then."""

    __slots__ = ("_attributes", "_layout", "address_size", "depth", "offset", "tag", "unit_offset")

    def __init__(self, offset: int, depth: int, layout: _Layout) -> None:
        self.offset, self.depth, self.tag, self._layout = offset, depth, layout.tag, layout
        self.unit_offset, self.address_size = layout.unit.offset, layout.unit.sizes[FORM_ADDR]
        self._attributes: dict[int, Attribute] | None = None

    @property
    def forms(self) -> Sequence[int]:
        return self._layout.forms

    @property
    def attributes(self) -> Mapping[int, Attribute]:
        if self._attributes is None:
            self._attributes = self._layout.read(self.offset)
        return self._attributes


class UnitTree:
    """The entries of one unit. Every key but a tag is an entry's offset."""

    def __init__(self, found: Iterable[Entry]) -> None:
        self.entries: dict[int, Entry] = {}
        self.children: dict[int, list[Entry]] = defaultdict(list)
        self.tagged: dict[int, list[Entry]] = defaultdict(list)
        self.parents: dict[int, Entry] = {}
        self.in_functions: set[int] = set()
        above: list[Entry] = []
        for entry in found:
            self.entries[entry.offset] = entry
            self.tagged[entry.tag].append(entry)
            del above[entry.depth :]
            if above:
                parent = self.parents[entry.offset] = above[-1]
                self.children[parent.offset].append(entry)
                if parent.tag == Tag.FUNCTION or parent.offset in self.in_functions:
                    self.in_functions.add(entry.offset)
            above.append(entry)


def _header(data: bytes, position: int, is_in_types: bool) -> _Header:
    version = struct.unpack_from("<H", data, position)[0]
    if version >= 5:
        kind, address_size, table_at = struct.unpack_from("<BBI", data, position + 2)
        body = position + (16 if kind in _SPLIT_UNITS else 8)
    else:
        table_at, address_size = struct.unpack_from("<IB", data, position + 2)
        kind, body = _TYPE_UNIT if is_in_types else 0, position + 7
    if kind != _TYPE_UNIT:
        return _Header(version, address_size, table_at, body, None)
    signature, offset = struct.unpack_from("<QI", data, body)
    return _Header(version, address_size, table_at, body + 12, (signature, position - 4 + offset))


def type_signatures(data: bytes, types_at: int) -> dict[int, int]:
    """The offset of the entry that each one stands for."""
    headers = (_header(data, position, position > types_at) for position, _ in units(data))
    return dict(header.described for header in headers if header.described)


def entries(data: bytes, abbreviations: bytes) -> Iterator[Entry]:
    for unit in unit_trees(data, abbreviations):
        yield from unit.entries.values()


def unit_trees(
    data: bytes, abbreviations: bytes, types_at: int | None = None
) -> Iterator[UnitTree]:
    """From `types_at` on, `data` may hold DWARF 4's section .debug_types."""
    spans = list(units(data))
    headers = [_header(data, at, types_at is not None and at > types_at) for at, _ in spans]
    tables = _tables(abbreviations, {header.table_at for header in headers})
    for (start, end), header in zip(spans, headers, strict=True):
        yield _unit_tree(start - 4, data[start - 4 : end], header, tables[header.table_at])


def _tables(data: bytes, starts: set[int]) -> dict[int, bytes]:
    """Each table of abbreviations, without the later ones unless it runs on into them."""
    tables = {}
    for start, following in pairwise([*sorted(starts), len(data)]):
        tables[start] = data[start:following]
        try:
            _abbreviations(tables[start])
        except IndexError:
            tables[start] = data[start:]
    return tables


# Several steps read one image, and the images of one part begin with the same large unit.
@lru_cache(maxsize=_REMEMBERED_UNITS)
def _unit_tree(offset: int, data: bytes, header: _Header, table: bytes) -> UnitTree:
    return UnitTree(_unit_entries(offset, data, header, table))


def _unit_entries(offset: int, data: bytes, header: _Header, table: bytes) -> Iterator[Entry]:
    sizes = _FORM_SIZES | {FORM_ADDR: header.address_size}
    if header.version == 2:
        sizes[FORM_REF_ADDR] = header.address_size
    unit, abbreviations = _Unit(offset, data, sizes), _abbreviations(table)
    layouts: dict[int, _Layout] = {}
    depth, position = 0, header.body - offset
    while position < len(data):
        start = position
        code, position = leb128(data, position)
        if code == 0:
            depth -= 1
            continue
        if (layout := layouts.get(code)) is None:
            layout = layouts[code] = _Layout(abbreviations[code], unit)
        for before, form in layout.variable:
            position = _skip(data, position + before, form)
        position += layout.last_bytes
        yield Entry(offset + start, depth, layout)
        depth += layout.has_children


def _skip(data: bytes, position: int, form: int) -> int:
    if form in _LEB_FORMS:
        return leb128(data, position)[1]
    if form == FORM_STRING:
        return data.index(0, position) + 1
    if width := _BLOCK_FORMS[form]:
        return position + width + int.from_bytes(data[position : position + width], "little")
    return sum(leb128(data, position))


@lru_cache(maxsize=_REMEMBERED_UNITS)
def _abbreviations(data: bytes) -> dict[int, _Abbreviation]:
    table, position = dict[int, _Abbreviation](), 0
    while True:
        code, position = leb128(data, position)
        if code == 0:
            return table
        tag, position = leb128(data, position)
        attributes: list[tuple[int, int, int]] = []
        table[code] = _Abbreviation(tag, bool(data[position]), attributes)
        position += 1
        while True:
            name, form = data[position], data[position + 1]
            if (name | form) < 0x80:
                position += 2
            else:
                name, position = leb128(data, position)
                form, position = leb128(data, position)
            if name == 0:
                break
            value = 0
            if form == _FORM_IMPLICIT_CONST:
                value, position = signed_leb128(data, position)
            attributes.append((name, form, value))
