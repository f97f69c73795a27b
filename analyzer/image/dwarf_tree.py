"""The entries of .debug_info as a tree, with their links and strings resolved."""

from collections import defaultdict
from collections.abc import Sequence

from .dwarf import leb128, signed_leb128
from .dwarf_entries import (
    FORM_REF_ADDR,
    FORM_SDATA,
    FORM_SIGNATURE,
    FORM_STRING,
    FORM_STRP,
    STRX_FORMS,
    At,
    Attribute,
    Entry,
    Tag,
    type_signatures,
    unit_trees,
)
from .elf import Elf

MAX_DEPTH = 64
_EXPRESSION_FORMS = {0x18: 0, 0x09: 0, 0x0A: 1, 0x03: 2}  # bytes of the length; 0 for LEB128
_LANGUAGE_ASSEMBLY = 0x8001
_LANGUAGES_C = (0x01, 0x02, 0x0C, 0x1D, 0x2C, 0x3E)


class DwarfTree:
    """Every method may raise one of `dwarf.DAMAGE`."""

    def __init__(self, elf: Elf) -> None:
        self.is_arm = elf.is_arm
        self.pointer_size = 4 if elf.is_arm else 2  # where clang does not say
        main = elf.named_bytes(".debug_info")
        self.info = main + elf.named_bytes(".debug_types")
        self._signatures = type_signatures(self.info, len(main))
        self._strings = elf.named_bytes(".debug_str")
        self._string_offsets = elf.named_bytes(".debug_str_offsets")
        self._addresses = elf.named_bytes(".debug_addr")
        self._entries: dict[int, Entry] = {}
        self._children: dict[int, list[Entry]] = {}
        self._tagged: dict[int, list[Entry]] = defaultdict(list)
        self._units: dict[int, Entry] = {}
        self._parents: dict[int, Entry] = {}
        self._in_functions: set[int] = set()
        for unit in unit_trees(self.info, elf.named_bytes(".debug_abbrev"), len(main)):
            self._entries |= unit.entries
            self._children |= unit.children
            self._parents |= unit.parents
            self._in_functions |= unit.in_functions
            for tag, found in unit.tagged.items():
                self._tagged[tag] += found
            if first := next(iter(unit.entries.values()), None):
                self._units[first.unit_offset] = first

    @property
    def is_split(self) -> bool:
        names = (At.DWO_NAME, At.GNU_DWO_NAME)
        return any(name in unit.attributes for unit in self._units.values() for name in names)

    def tagged(self, tag: Tag) -> Sequence[Entry]:
        return self._tagged[tag]

    def children(self, entry: Entry, tag: Tag) -> list[Entry]:
        return [child for child in self._children.get(entry.offset, ()) if child.tag == tag]

    def parent(self, entry: Entry) -> Entry | None:
        """The scope in which it was declared, wherever it is defined."""
        link = entry.attributes.get(At.SPECIFICATION)
        return self._parents.get((self._follow(entry, link) if link else entry).offset)

    def is_assembly(self, entry: Entry) -> bool:
        return self.number(self._units[entry.unit_offset], At.LANGUAGE) == _LANGUAGE_ASSEMBLY

    def is_c(self, entry: Entry) -> bool:
        return self.number(self._units[entry.unit_offset], At.LANGUAGE) in _LANGUAGES_C

    def has(self, entry: Entry, name: At) -> bool:
        return self._find(entry, name) is not None

    def is_from_clang(self, entry: Entry) -> bool:
        return "clang" in self.text(self._units[entry.unit_offset], At.PRODUCER)

    def is_at_file_scope(self, entry: Entry) -> bool:
        return entry.offset not in self._in_functions

    def origin(self, entry: Entry) -> Entry:
        """What a copy of an inline function, or of its parameter, is a copy of."""
        link = entry.attributes.get(At.ABSTRACT_ORIGIN)
        return entry if link is None else self._follow(entry, link)

    def type_entry(self, owner: Entry) -> Entry | None:
        found = self._find(owner, At.TYPE)
        return None if found is None else self._follow(*found)

    def symbol(self, entry: Entry) -> str:
        names = (At.LINKAGE_NAME, At.MIPS_LINKAGE_NAME, At.NAME)
        return next(filter(None, (self.text(entry, name) for name in names)), "")

    def number(self, entry: Entry, name: At) -> int:
        return entry.attributes[name].value if name in entry.attributes else 0

    def signed_number(self, entry: Entry, name: At) -> int:
        """Negative only if its form says so; a constant of fixed size has the sign of its type."""
        found = entry.attributes.get(name)
        if found and found.form == FORM_SDATA:
            return signed_leb128(self.info, found.position)[0]
        return self.number(entry, name)

    def expression(self, entry: Entry, name: At) -> bytes:
        """Nothing if it has none, or a number or a list in its place."""
        found = entry.attributes.get(name)
        if found is None or found.form not in _EXPRESSION_FORMS:
            return b""
        size, start = leb128(self.info, found.position)
        if width := _EXPRESSION_FORMS[found.form]:
            start = found.position + width
            size = int.from_bytes(self.info[found.position : start], "little")
        return self.info[start : start + size]

    def indexed_address(self, entry: Entry, index: int) -> int:
        at = self.number(self._units[entry.unit_offset], At.ADDR_BASE) + entry.address_size * index
        return int.from_bytes(self._addresses[at : at + entry.address_size], "little")

    def text(self, entry: Entry, name: At) -> str:
        found = self._find(entry, name)
        if found is None:
            return ""
        entry, (form, position, value) = found
        if form in STRX_FORMS:
            at = self.number(self._units[entry.unit_offset], At.STR_OFFSETS_BASE) + 4 * value
            form, value = FORM_STRP, int.from_bytes(self._string_offsets[at : at + 4], "little")
        if form not in (FORM_STRING, FORM_STRP):
            return ""
        data, start = (self.info, position) if form == FORM_STRING else (self._strings, value)
        return data[start : data.index(0, start)].decode(errors="replace")

    def _find(self, entry: Entry, name: At) -> tuple[Entry, Attribute] | None:
        """An attribute of an entry, or of the declaration that it completes."""
        for _ in range(MAX_DEPTH):
            attributes = entry.attributes
            if name in attributes:
                return entry, attributes[name]
            link = attributes.get(At.ABSTRACT_ORIGIN) or attributes.get(At.SPECIFICATION)
            if link is None:
                return None
            entry = self._follow(entry, link)
        raise ValueError("an entry completes itself")

    def _follow(self, entry: Entry, link: Attribute) -> Entry:
        if link.form == FORM_SIGNATURE:
            return self._entries[self._signatures[link.value]]
        found = self._entries[link.value + (0 if link.form == FORM_REF_ADDR else entry.unit_offset)]
        stand_in = found.attributes.get(At.SIGNATURE)  # for a type in a unit of its own
        return self._entries[self._signatures[stand_in.value]] if stand_in else found
