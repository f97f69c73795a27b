"""Lists as people type them: names with commas, and compiler flags as in a shell."""

import shlex
from collections.abc import Iterable

from ..errors import AvrleakError


def split_names(values: Iterable[str], what: str) -> tuple[str, ...]:
    """An empty value is refused: an unset variable in a script must not change the selection."""
    names: list[str] = []
    for value in values:
        parts = [part.strip() for part in value.split(",") if part.strip()]
        if not parts:
            raise AvrleakError(f"{what} is empty")
        names += parts
    return tuple(dict.fromkeys(names))


def split_flags(values: Iterable[str]) -> tuple[str, ...]:
    flags: list[str] = []
    for value in values:
        try:
            flags += shlex.split(value)
        except ValueError as error:
            raise AvrleakError(f"--cflags {value}: {str(error).lower()}") from None
    return tuple(flags)
