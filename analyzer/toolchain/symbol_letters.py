"""What nm would say of a plain ELF file, without starting it. The doubtful cases stay with nm."""

import os
import struct
from functools import cache
from pathlib import Path

from ..errors import AvrleakError
from ..image.elf import (
    SHF_ALLOC,
    SHF_EXECINSTR,
    SHF_WRITE,
    SHT_NOBITS,
    SHT_SYMTAB,
    STT_FUNC,
    STT_OBJECT,
    Elf,
    Section,
)

_SYMBOL = struct.Struct("<I8xBxH")  # name, binding and type, section
_UNDEFINED, _ABSOLUTE, _COMMON = 0, 0xFFF1, 0xFFF2
_SECTION_OR_FILE = (3, 4)
_LOCAL, _WEAK = 0, 2
_LABELS = (b".L", b"L0\1")  # the assembler's own, which no user can name

# Old binutils go by the start of a section's name, and new ones by its flags.
_LETTER_BY_NAME = {
    "t": (".text", ".init", ".fini", "code"),
    "d": (".data", "vars"),
    "b": (".bss", "zerovars"),
    "r": (".rodata", ".rdata"),
    "?": (".sbss", ".scommon", ".sdata", ".debug", ".drectve", ".edata", ".idata", ".pdata"),
}
_TABLES = (".init_array", ".fini_array")  # data, whatever their names start with


class _Doubtful(Exception):
    pass


def is_label(name: str, letter: str) -> bool:
    return letter in "tdbraNn" and os.fsencode(name).startswith(_LABELS)


def symbol_letters(content: bytes) -> list[tuple[str, str]] | None:
    """Names and nm's letters, in nm's order, without labels. None if only nm can tell."""
    if not content.startswith(b"\x7fELF"):
        return None
    try:
        return _letters(Elf(Path(), content))
    except (_Doubtful, AvrleakError, LookupError, ValueError, struct.error):
        return None


def _letters(elf: Elf) -> list[tuple[str, str]]:
    if any(section.name.startswith(".gnu.lto_") for section in elf.sections):
        raise _Doubtful  # nm's plugin reads the compiler's own table
    (table,) = (section for section in elf.sections if section.kind == SHT_SYMTAB)
    strings = elf.section_bytes(elf.sections[table.link])
    places = {_UNDEFINED: "u", _ABSOLUTE: "a", _COMMON: "c"}
    found = []
    for start, info, number in _SYMBOL.iter_unpack(elf.section_bytes(table)):
        binding, kind = info >> 4, info & 15
        if kind in _SECTION_OR_FILE or (binding == _LOCAL and strings.startswith(_LABELS, start)):
            continue
        name = strings[start : strings.index(0, start)]
        if elf.is_arm and name.startswith(b"$"):
            if name not in (b"$t", b"$d") and not name.startswith((b"$t.", b"$d.")):
                raise _Doubtful
        elif name:
            if number not in places:
                places[number] = _section_letter(elf.sections[number])
            found.append((name, _letter(binding, kind, places[number])))
    found.sort(key=lambda symbol: symbol[0])
    return [(os.fsdecode(name), letter) for name, letter in found]


def _section_letter(section: Section) -> str:
    if section.name == ".comment":
        return "n"  # where the linker puts the symbols of a section that it has dropped
    if not section.flags & SHF_ALLOC:
        raise _Doubtful
    if section.flags & SHF_EXECINSTR:
        letter = "t"
    elif section.kind == SHT_NOBITS:
        letter = "b"
    else:
        letter = "d" if section.flags & SHF_WRITE else "r"
    for other, names in _LETTER_BY_NAME.items():
        if other != letter and section.name.startswith(names) and section.name not in _TABLES:
            raise _Doubtful
    return letter


@cache
def _letter(binding: int, kind: int, place: str) -> str:
    if binding > _WEAK or kind > STT_FUNC or (place == "c" and binding == _LOCAL):
        raise _Doubtful
    if binding == _WEAK and place != "c":
        weak = "V" if kind == STT_OBJECT else "W"
        return weak.lower() if place == "u" else weak
    return place if binding == _LOCAL and place != "u" else place.upper()
