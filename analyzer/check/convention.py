"""avr-gcc's calling convention."""

from collections.abc import Sequence

_FIRST_FREE, _LOWEST_ARGUMENT = 26, 8


def argument_registers(sizes: Sequence[int]) -> list[int | None]:
    """Each argument's lowest register. Once one does not fit, the rest go on the stack too."""
    register = _FIRST_FREE
    places: list[int | None] = []
    for size in sizes:
        register -= size + size % 2
        places.append(register if register >= _LOWEST_ARGUMENT else None)
    return places


def return_register(size: int) -> int:
    """The lowest register of a return value."""
    return _FIRST_FREE - (8 if size > 4 else size + size % 2)
