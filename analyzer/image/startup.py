"""Where .data, .bss and the constructors lie in an image without symbols.

libgcc's three start-up loops hold their bounds as immediates, and look alike in every release.
What is not recognised stays uninitialised, and so counts as secret.
"""

import re
from typing import NamedTuple

_WINDOW_BYTES = 256  # after the reset vector's target; other programs may share the flash


class Startup(NamedTuple):
    data: tuple[tuple[int, bytes], ...]
    constructor_table: tuple[int, int]  # its start and its end


def _immediate(opcode: int, register: int, name: str) -> str:
    """`ldi` or `cpi`, as the hex digits of its two bytes, with the constant's nibbles named."""
    return f"{register - 16:x}(?P<{name}0>.){opcode:x}(?P<{name}1>.)"


def _ldi(register: int, name: str) -> str:
    return _immediate(0xE, register, name)


def _cpi(register: int, name: str) -> str:
    return _immediate(0x3, register, name)


_RJMP = "..c0"
_X_TO_START = _ldi(26, "start_low") + _ldi(27, "start_high")
_COPY_DATA = (
    f"{_ldi(17, 'end_high')}{_X_TO_START}{_ldi(30, 'from_low')}{_ldi(31, 'from_high')}"
    f"(?:{_ldi(16, 'from_page')}0bbf)?{_RJMP}"  # out RAMPZ, r16
    f"0[57]900d92{_cpi(26, 'end_low')}b107"  # (e)lpm r0, Z+; st X+, r0; cpi; cpc
)
_CLEAR_BSS = (
    f"[12](?P<end_high0>.)e(?P<end_high1>.){_X_TO_START}{_RJMP}"  # ldi r17 or r18
    f"1d92{_cpi(26, 'end_low')}b[12]07"  # st X+, r1; cpi; cpc
)
_CALL_CONSTRUCTORS = (
    f"{_ldi(17, 'start_high')}{_ldi(28, 'end_low')}{_ldi(29, 'end_high')}(?:00e0)?{_RJMP}"
    "2(?P<step>[12])97(?:0109802f)?fe01"  # sbiw r28, 1 for words or 2 for bytes; movw r30, r28
    f"(?:..d.|0e94....){_cpi(28, 'start_low')}d107"  # rcall or call; cpi; cpc
)


def read_startup(flash: bytes) -> Startup:
    code = flash[_reset_target(flash) :][:_WINDOW_BYTES].hex()

    def find(loop: str) -> re.Match[str] | None:
        return re.match(f"(?:....)*?{loop}", code)

    data = []
    if copy := find(_COPY_DATA):
        source, size = _number(copy, "from"), _number(copy, "end") - _number(copy, "start")
        if 0 < size <= len(flash) - source:
            data.append((_number(copy, "start"), flash[source : source + size]))
    if (clear := find(_CLEAR_BSS)) and _number(clear, "end") > _number(clear, "start"):
        start = _number(clear, "start")
        data.append((start, bytes(_number(clear, "end") - start)))
    table = (0, 0)
    if calls := find(_CALL_CONSTRUCTORS):
        unit = 2 if calls["step"] == "1" else 1
        table = unit * _number(calls, "start"), unit * _number(calls, "end")
    return Startup(tuple(data), table)


def _reset_target(flash: bytes) -> int:
    first, second = (int.from_bytes(flash[at : at + 2], "little") for at in (0, 2))
    if first == 0x940C:
        return 2 * second
    return 2 + 2 * (first & 0xFFF) if first >> 12 == 0xC else 0


def _number(match: re.Match[str], name: str) -> int:
    nibbles = match.groupdict()
    parts = (f"{name}_{byte}{half}" for byte in ("page", "high", "low") for half in "10")
    return int("".join(nibbles.get(part) or "0" for part in parts), 16)
