"""Disassembly for findings.

For AVR, avr-objdump decodes every instruction in every version, which llvm-objdump does only from
19 on, and it takes bare bytes, so HEX and stripped images need no other path.
"""

import re
import tempfile
from functools import lru_cache
from itertools import takewhile

from ..chip.chips import chip_of
from ..errors import AvrleakError
from .armv6m.listing import thumb_listing
from .model import Image
from .tools import find_tool, output_of

_LINE = re.compile(r"^ *([0-9a-f]+):\t[0-9a-f ]+\t([^;\n]*)", re.MULTILINE)
_RELATIVE = re.compile(r"\.([-+]\d+)")
_LONGEST_INSTRUCTION = 4
_LITERALS_REACH = 1028


def disassemble(image: Image, start: int, stop: int) -> list[tuple[int, str]]:
    """The instructions that begin in `start` to `stop - 1`; one must begin at `start`."""
    start = max(start, 0) & ~1
    if image.mcu.is_arm:
        lines = thumb_listing(image.code(start, max(stop - start, 0) + _LITERALS_REACH), start)
        return list(takewhile(lambda line: line[0] < stop, lines))
    return _by_avr_objdump(image, start, min(stop, len(image.flash)))


def _by_avr_objdump(image: Image, start: int, stop: int) -> list[tuple[int, str]]:
    if start >= stop:
        return []
    tool = find_tool("avr-objdump")
    if tool is None:
        raise AvrleakError("avr-objdump is missing; install the binutils-avr package")
    size = stop - start + _LONGEST_INSTRUCTION
    code = image.flash[start : start + size].ljust(size, b"\xff")
    try:
        listed = _instructions_in(code, tool, chip_of(image.mcu).objdump_machine)
    except ValueError:
        raise AvrleakError(f"{tool} cannot disassemble {image.path.name}") from None
    lines = ((start + offset, text) for offset, text in listed)
    return [(address, _tidy(image, address, text)) for address, text in lines if address < stop]


@lru_cache(maxsize=64)  # most leaks lie in the same few routines of libgcc
def _instructions_in(code: bytes, tool: str, machine: str) -> tuple[tuple[int, str], ...]:
    """Each with its offset. Raises ValueError if the tool gives up."""
    with tempfile.NamedTemporaryFile(prefix="avrleak-") as file:
        file.write(code)
        file.flush()
        output = output_of([tool, "-D", "-z", "-b", "binary", "-m", machine, file.name])
    if output is None:
        raise ValueError
    return tuple((int(offset, 16), text) for offset, text in _LINE.findall(output))


def _tidy(image: Image, address: int, text: str) -> str:
    def target(distance: re.Match[str]) -> str:
        # On small MCUs a relative jump wraps around the end of flash.
        absolute = address + 2 + int(distance[1])
        wraps = absolute < 0 or len(image.flash) <= image.mcu.flash_end
        return f"{absolute % image.mcu.flash_end if wraps else absolute:#x}"

    return _RELATIVE.sub(target, " ".join(text.split()))
