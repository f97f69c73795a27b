"""The functions of an ELF file with their C types, as its DWARF gives them."""

from dataclasses import dataclass, replace
from typing import Literal

from .dwarf import DAMAGE
from .dwarf_entries import (
    FORM_REF_ADDR,
    FORM_STRING,
    FORM_STRP,
    STRX_FORMS,
    At,
    Attribute,
    Entry,
    Tag,
    entries,
)
from .elf import SHF_EXECINSTR, STT_OBJECT, Elf

_LANGUAGE_ASSEMBLY = 0x8001
_BOOLEAN, _FLOAT, _SIGNED, _SIGNED_CHAR = 2, 4, 5, 6
_ALIASES = (Tag.TYPEDEF, Tag.CONST, Tag.VOLATILE, Tag.RESTRICT)
_POINTERS = (Tag.POINTER, Tag.REFERENCE, Tag.RVALUE_REFERENCE)
_MAX_DEPTH = 64


@dataclass(frozen=True)
class CType:
    kind: Literal["void", "signed", "unsigned", "bool", "float", "pointer", "code", "record"]
    size: int = 0  # of one element; 0 if unknown
    name: str = ""  # the outermost typedef or tag
    count: int = 1  # the elements of an array
    target: "CType | None" = None  # of a pointer
    is_const: bool = False


@dataclass(frozen=True)
class Signature:
    returns: CType
    parameters: tuple[tuple[str, CType], ...]
    is_variadic: bool


def read_signatures(elf: Elf) -> dict[str, Signature | None]:
    """Each function that the file exports, by symbol. None where DWARF does not describe it."""
    exported = [
        raw.name
        for raw in sorted(elf.symbols(), key=lambda raw: (raw.section, raw.value))
        if raw.binding
        and raw.kind != STT_OBJECT
        and 0 < raw.section < len(elf.sections)
        and elf.sections[raw.section].flags & SHF_EXECINSTR
    ]
    try:
        described = _Reader(elf).signatures(set(exported))
    except DAMAGE:
        raise elf.damaged("section '.debug_info'", "its DWARF cannot be read") from None
    return {name: described.get(name) for name in exported}


class _Reader:
    def __init__(self, elf: Elf) -> None:
        self._info = elf.named_bytes(".debug_info")
        self._strings = elf.named_bytes(".debug_str")
        self._string_offsets = elf.named_bytes(".debug_str_offsets")
        self._entries: dict[int, Entry] = {}
        self._children: dict[int, list[Entry]] = {}
        self._units: dict[int, Entry] = {}
        parents: list[Entry] = []
        for entry in entries(self._info, elf.named_bytes(".debug_abbrev")):
            self._entries[entry.offset] = entry
            self._units.setdefault(entry.unit_offset, entry)
            del parents[entry.depth :]
            if parents:
                self._children.setdefault(parents[-1].offset, []).append(entry)
            parents.append(entry)

    def signatures(self, wanted: set[str]) -> dict[str, Signature]:
        found = {}
        for entry in self._entries.values():
            language = self._number(self._units[entry.unit_offset], At.LANGUAGE)
            has_code = At.LOW_PC in entry.attributes
            if entry.tag != Tag.FUNCTION or not has_code or language == _LANGUAGE_ASSEMBLY:
                continue
            names = (At.LINKAGE_NAME, At.MIPS_LINKAGE_NAME, At.NAME)
            symbol = next(filter(None, (self._text(entry, name) for name in names)), "")
            if symbol in wanted:
                found[symbol] = self._signature(entry)
        return found

    def _signature(self, function: Entry) -> Signature:
        # A copy of an inline function may leave out or reorder its parameters.
        if At.ABSTRACT_ORIGIN in function.attributes:
            function = self._follow(function, function.attributes[At.ABSTRACT_ORIGIN])
        children = self._children.get(function.offset, [])
        parameters = tuple(
            (self._text(child, At.NAME), self._type_of(child))
            for child in children
            if child.tag == Tag.PARAMETER
        )
        is_variadic = any(child.tag == Tag.ELLIPSIS for child in children)
        return Signature(self._type_of(function), parameters, is_variadic)

    def _type_of(self, owner: Entry, depth: int = 0) -> CType:
        found = self._find(owner, At.TYPE)
        if found is None:
            return CType("void")
        if depth > _MAX_DEPTH:
            raise ValueError("a type contains itself")
        entry = self._follow(*found)
        name, size = self._text(entry, At.NAME), self._number(entry, At.BYTE_SIZE)
        if entry.tag in _ALIASES:
            inner = self._type_of(entry, depth + 1)
            is_const = inner.is_const or entry.tag == Tag.CONST
            return replace(inner, name=name or inner.name, is_const=is_const)
        if entry.tag in _POINTERS:
            return CType("pointer", size or 2, target=self._type_of(entry, depth + 1))
        if entry.tag == Tag.ARRAY:
            inner = self._type_of(entry, depth + 1)
            return replace(inner, count=inner.count * self._array_length(entry))
        if entry.tag == Tag.FUNCTION_TYPE:
            return CType("code")
        if entry.tag not in (Tag.BASE_TYPE, Tag.ENUMERATION):
            return CType("record", size, name)
        encoding = self._number(entry, At.ENCODING)
        if encoding in (_BOOLEAN, _FLOAT):
            return CType("bool" if encoding == _BOOLEAN else "float", size, name)
        return CType("signed" if encoding in (_SIGNED, _SIGNED_CHAR) else "unsigned", size, name)

    def _array_length(self, array: Entry) -> int:
        length = 1
        for child in self._children.get(array.offset, []):
            length *= self._number(child, At.COUNT) or self._number(child, At.UPPER_BOUND) + 1
        return length

    def _find(self, entry: Entry, name: At) -> tuple[Entry, Attribute] | None:
        """An attribute of an entry, or of the declaration that it completes."""
        for _ in range(_MAX_DEPTH):
            if name in entry.attributes:
                return entry, entry.attributes[name]
            link = entry.attributes.get(At.ABSTRACT_ORIGIN) or entry.attributes.get(
                At.SPECIFICATION
            )
            if link is None:
                return None
            entry = self._follow(entry, link)
        raise ValueError("an entry completes itself")

    def _follow(self, entry: Entry, link: Attribute) -> Entry:
        return self._entries[link.value + (0 if link.form == FORM_REF_ADDR else entry.unit_offset)]

    def _number(self, entry: Entry, name: At) -> int:
        return entry.attributes[name].value if name in entry.attributes else 0

    def _text(self, entry: Entry, name: At) -> str:
        found = self._find(entry, name)
        if found is None:
            return ""
        entry, (form, position, value) = found
        if form in STRX_FORMS:
            at = self._number(self._units[entry.unit_offset], At.STR_OFFSETS_BASE) + 4 * value
            form, value = FORM_STRP, int.from_bytes(self._string_offsets[at : at + 4], "little")
        if form not in (FORM_STRING, FORM_STRP):
            return ""
        data, start = (self._info, position) if form == FORM_STRING else (self._strings, value)
        return data[start : data.index(0, start)].decode(errors="replace")
