"""Errors that gather their place as they travel outwards."""

from ..errors import AvrleakError


class inside:
    """A class, since a generator would take most of the time of reading a small value."""

    def __init__(self, place: str) -> None:
        self._place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, AvrleakError):
            raise AvrleakError(f"{self._place}: {error}") from None


def quoted(text: object, limit: int = 60) -> str:
    """A user's text for a message: escaped, and short even if it is a page of hex."""
    shown = repr(text)
    return shown if len(shown) <= limit else f"{shown[:limit]}..."
