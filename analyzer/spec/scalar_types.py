"""C's arithmetic types, with avr-gcc's sizes."""

from collections.abc import Sequence
from typing import NamedTuple


class ScalarType(NamedTuple):
    size: int  # 0 for void
    signed: bool = False
    is_float: bool = False
    is_bool: bool = False

    @property
    def limits(self) -> tuple[int, int]:
        bits = 8 * self.size
        if self.is_bool:
            return 0, 1
        return (-(1 << bits - 1), (1 << bits - 1) - 1) if self.signed else (0, (1 << bits) - 1)


BYTE = ScalarType(1)
POINTER = ScalarType(2)

# Words that combine, as in `unsigned long int`.
KEYWORDS = frozenset({"signed", "unsigned", "char", "short", "int", "long"})
_COMBINED_SIZES = {"": 2, "char": 1, "short": 2, "long": 4, "long long": 8}

NAMED_TYPES = {
    "void": ScalarType(0),
    "bool": ScalarType(1, is_bool=True),
    "_Bool": ScalarType(1, is_bool=True),
    "float": ScalarType(4, signed=True, is_float=True),
    "double": ScalarType(4, signed=True, is_float=True),
    "__int24": ScalarType(3, signed=True),
    "__uint24": ScalarType(3),
    "size_t": ScalarType(2),
    "ssize_t": ScalarType(2, signed=True),
    "ptrdiff_t": ScalarType(2, signed=True),
    "wchar_t": ScalarType(2, signed=True),
    "char16_t": ScalarType(2),
    "char32_t": ScalarType(4),
} | {
    f"{prefix}int{width}_t": ScalarType(size, signed=not prefix)
    for prefix in ("", "u")
    for width, size in [
        *((f"{kind}{8 * n}", n) for kind in ("", "_least", "_fast") for n in (1, 2, 4, 8)),
        ("ptr", 2),
        ("_farptr", 4),
        ("max", 8),
    ]
}


def find_type(words: Sequence[str]) -> ScalarType | None:
    """The type that these words spell, in any order, or None if it is not a built-in one."""
    if len(words) == 1 and words[0] not in KEYWORDS:
        return NAMED_TYPES.get(words[0].removeprefix("std::"))
    signs = [word for word in words if word in ("signed", "unsigned")]
    size = _COMBINED_SIZES.get(" ".join(w for w in words if w != "int" and w not in signs))
    if not words or size is None or len(signs) > 1 or words.count("int") > (size > 1):
        return None
    return ScalarType(size, signed=signs != ["unsigned"])
