"""What the prover saw done to memory, on any path. native/prover/memory_use.hpp has the rules."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntFlag
from itertools import zip_longest

import numpy as np


class Use(IntFlag):
    READ_AS_PRESET = 1  # static data, while it may have its start-up value
    STORED_PLAIN = 2  # a value with no secret bit
    STORED_SECRET = 32
    # The others are for the place of a secret input.
    READ_SECRET = 4
    REPLACED = 8  # by a plain value other than zero, before this phase read the secret
    READ_BACK = 16  # a plain value that this phase stored


@dataclass(frozen=True)
class MemoryUse:
    phases: tuple[bytes, ...] = ()  # the flags of each address, as far as the prover came
    filled: frozenset[tuple[int, int, int]] = frozenset()  # a mark, and an extent that it filled

    def __or__(self, other: "MemoryUse") -> "MemoryUse":
        pairs = zip_longest(self.phases, other.phases, fillvalue=b"")
        return MemoryUse(tuple(_either(*pair) for pair in pairs), self.filled | other.filled)

    def addresses(self, use: Use, phases: Iterable[int] | None = None) -> set[int]:
        """Those with any of these flags, in any of these phases."""
        chosen = range(len(self.phases)) if phases is None else set(phases)
        rows = (np.frombuffer(row, np.uint8) for i, row in enumerate(self.phases) if i in chosen)
        return {address for row in rows for address in np.flatnonzero(row & int(use) != 0).tolist()}


def _either(first: bytes, second: bytes) -> bytes:
    flags = int.from_bytes(first, "little") | int.from_bytes(second, "little")
    return flags.to_bytes(max(len(first), len(second)), "little")
