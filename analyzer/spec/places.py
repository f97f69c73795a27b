"""Errors that gather their place as they travel outwards."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import AvrleakError


@contextmanager
def inside(place: str) -> Iterator[None]:
    try:
        yield
    except AvrleakError as error:
        raise AvrleakError(f"{place}: {error}") from None


def quoted(text: object, limit: int = 60) -> str:
    """A user's text for a message: escaped, and short even if it is a page of hex."""
    shown = repr(text)
    return shown if len(shown) <= limit else f"{shown[:limit]}..."
