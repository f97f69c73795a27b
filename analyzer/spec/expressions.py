"""C's integer constant expressions, for lengths, ranges and values."""

import operator
import re
from collections.abc import Callable, Mapping

from ..errors import AvrleakError
from .places import quoted

_TOKEN = re.compile(r"\w+|'[^'\\]'|<<|>>|\S")
_NUMBER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]*)(u?l{0,2}|l{1,2}u)")
_DECIMAL = re.compile(r"0|-?[1-9][0-9]{0,18}")  # nearly all are
_WORDS = {"true": 1, "false": 0, "NULL": 0, "nullptr": 0}
_MAX_LENGTH = 200  # bounds the depth of recursion and the size of the result
_MAX_SHIFT = 64


def _divide(a: int, b: int) -> int:
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


_UNARY: dict[str, Callable[[int], int]] = {"-": operator.neg, "+": operator.pos, "~": operator.inv}
_BINARY: dict[str, tuple[int, Callable[[int, int], int]]] = {
    "|": (1, operator.or_),
    "^": (2, operator.xor),
    "&": (3, operator.and_),
    "<<": (4, operator.lshift),
    ">>": (4, operator.rshift),
    "+": (5, operator.add),
    "-": (5, operator.sub),
    "*": (6, operator.mul),
    "/": (6, _divide),
    "%": (6, lambda a, b: a - b * _divide(a, b)),
}


def evaluate(text: str, names: Mapping[str, int] | None = None) -> int:
    """The value of `2*761-1` or `0x10UL`, without C's overflow."""
    if _DECIMAL.fullmatch(text):
        return int(text)
    malformed = AvrleakError(f"{quoted(text.strip())} is not an integer expression")
    if len(text) > _MAX_LENGTH:
        raise malformed
    tokens: list[str] = ["", *reversed(_TOKEN.findall(text))]
    known = _WORDS | dict(names or {})

    def operand() -> int:
        token = tokens.pop()
        if token in _UNARY:
            return _UNARY[token](operand())
        if token == "(":
            value = expression(1)
            if tokens.pop() == ")":
                return value
        elif number := _NUMBER.fullmatch(token.lower()):
            is_octal = number[1].isdigit() and number[1].startswith("0")
            return int(number[1], 8 if is_octal else 0)
        elif token in known:
            return known[token]
        elif len(token) == 3 and token[0] == "'":
            return ord(token[1])
        elif token.isidentifier():
            raise AvrleakError(f"{token} has no value here; write the number")
        raise malformed

    def expression(lowest: int) -> int:
        value = operand()
        while tokens[-1] in _BINARY and _BINARY[tokens[-1]][0] >= lowest:
            symbol = tokens.pop()
            level, apply = _BINARY[symbol]
            right = expression(level + 1)
            if symbol in "/%" and right == 0:
                raise AvrleakError(f"{quoted(text.strip())} divides by zero")
            if symbol in ("<<", ">>") and not 0 <= right <= _MAX_SHIFT:
                raise AvrleakError(f"{quoted(text.strip())} shifts by {right}")
            value = apply(value, right)
        return value

    result = expression(1)
    if tokens != [""]:
        raise malformed
    return result
