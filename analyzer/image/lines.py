"""Addresses to source lines, through llvm-symbolizer. No line is better than a wrong one."""

import json
import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..errors import AvrleakError
from ..files import read_bytes
from .dead_code import without_dead_code
from .elf import ELF_MAGIC, Elf
from .model import Image, SourceFrame
from .symbols import SymbolTable
from .tools import find_tool, output_of

# The sources of libgcc and avr-libc, and avr-libc's headers with their inline functions.
_LIBRARY_FILE = re.compile(
    r"/libgcc/|/avr-libc[^/]*/|/avr/include/|/lib/gcc/avr/|/lib/clang/|/(crt1/)?gcrt1\.S$"
)


def source_frames(image: Image, addresses: Iterable[int]) -> dict[int, tuple[SourceFrame, ...]]:
    """For each address the user's frames, innermost first; there are several after inlining."""
    frames: dict[int, tuple[SourceFrame, ...]] = dict.fromkeys(addresses, ())
    if not frames or image.relaxed:
        return frames
    content = read_bytes(image.path)
    elf = Elf(image.path, content) if content.startswith(ELF_MAGIC) else None
    if elf is None or elf.section(".debug_line") is None:
        return frames
    symbols = SymbolTable(image)
    for address, entries in _symbolize(elf, list(frames)):
        frames[address] = _frames(entries, symbols.function_at(address))
    return frames


def _symbolize(elf: Elf, addresses: list[int]) -> list[tuple[int, list[dict[str, Any]]]]:
    tool = find_tool("llvm-symbolizer")
    if tool is None:
        raise AvrleakError("llvm-symbolizer is missing; install the llvm package")
    content = without_dead_code(elf)
    if content is None:
        return []
    with tempfile.TemporaryDirectory(prefix="avrleak-") as folder:
        copy = Path(folder, "image.elf")
        copy.write_bytes(content)
        command = [tool, f"--obj={copy}", "--output-style=JSON", "--inlines", "--functions=short"]
        output = output_of(command, "".join(f"{address:#x}\n" for address in addresses))
    answers = [json.loads(line) for line in (output or "").split("\n") if line.startswith("{")]
    return [(int(one["Address"], 16), one["Symbol"]) for one in answers if "Symbol" in one]


def _frames(entries: list[dict[str, Any]], holder: str) -> tuple[SourceFrame, ...]:
    frames = []
    for entry in entries:
        file = os.path.normpath(entry["FileName"])
        # Line 0 is code that the compiler merged from several lines.
        if entry["Line"] and entry["FileName"] and not _LIBRARY_FILE.search(file):
            is_named_by_symbol = entry is entries[-1] and not holder.startswith("0x")
            function = holder if is_named_by_symbol else entry["FunctionName"] or holder
            frames.append(SourceFrame(function, Path(file), entry["Line"]))
    return tuple(frames)
