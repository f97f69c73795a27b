"""The ELF file that holds an image's DWARF: the image itself, or the one that it points to."""

import os
import zlib
from pathlib import Path

from ..errors import AvrleakError
from ..file_kinds import ELF_MAGIC
from ..files import read_bytes
from .elf import SHF_COMPRESSED, Elf, parsed_elf


class UnreadableDebugInfo(AvrleakError):
    """It exists, and the message says why it cannot be used."""


def debug_elf(path: Path) -> Elf | None:
    """None for a file that is no ELF."""
    content = read_bytes(path)
    if not content.startswith(ELF_MAGIC):
        return None
    elf = parsed_elf(path, content)
    if elf.section(".debug_line") is None and (link := elf.named_bytes(".gnu_debuglink")):
        elf = _linked_file(path, link)
    for section in elf.sections:
        if section.flags & SHF_COMPRESSED or section.name.startswith(".zdebug_"):
            raise UnreadableDebugInfo(
                f"{section.name} is damaged, or compressed otherwise than with zlib "
                "(objcopy --decompress-debug-sections undoes that)"
            )
    return elf


def readable_debug_elf(path: Path) -> Elf | None:
    """For a reader that can do without."""
    try:
        return debug_elf(path)
    except UnreadableDebugInfo:
        return None


def _linked_file(path: Path, link: bytes) -> Elf:
    """The section holds a name and a checksum. Only the image's own folder is searched."""
    name = os.path.basename(os.fsdecode(link.partition(b"\0")[0]))
    found = [
        file for file in (path.parent / name, path.parent / ".debug" / name) if os.path.isfile(file)
    ]
    for file in found:
        content = read_bytes(file)
        if zlib.crc32(content).to_bytes(4, "little") == link[-4:]:
            return Elf(file, content)
    cause = "is that of another build" if found else f"is not beside {path.name}"
    raise UnreadableDebugInfo(f"the debug information was moved to {name}, which {cause}")
