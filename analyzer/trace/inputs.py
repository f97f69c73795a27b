"""The input bytes of a run: what they are called, and which values they may take."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

from ..errors import AvrleakError


class Kind(StrEnum):
    SECRET = "secret"
    PUBLIC = "public"  # any value, the same in the two runs that are compared
    FIXED = "fixed"  # the example's value


@dataclass(frozen=True)
class Field:
    """Elements of one kind, little-endian."""

    offset: int
    count: int
    kind: Kind
    element_size: int = 1
    signed: bool = False
    bounds: tuple[int, int] | None = None  # inclusive

    @property
    def size(self) -> int:
        return self.count * self.element_size

    @property
    def span(self) -> slice:
        return slice(self.offset, self.offset + self.size)

    @property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest element."""
        if self.bounds is not None:
            return self.bounds
        values = 1 << 8 * self.element_size
        return (-values // 2, values // 2 - 1) if self.signed else (0, values - 1)

    def encode(self, element: int) -> bytes:
        return (element % (1 << 8 * self.element_size)).to_bytes(self.element_size, "little")

    def elements(self, inputs: bytes) -> Iterator[int]:
        for start in range(self.offset, self.offset + self.size, self.element_size):
            piece = inputs[start : start + self.element_size]
            yield int.from_bytes(piece, "little", signed=self.signed)

    def allows(self, inputs: bytes) -> bool:
        low, high = self.limits
        return self.bounds is None or all(low <= e <= high for e in self.elements(inputs))


@dataclass(frozen=True)
class Variable:
    """What a witness names: a parameter, a global, a stream, a register or a stretch of RAM."""

    name: str
    fields: tuple[Field, ...]  # adjacent
    scalar: bool = False
    residue: bool = False  # nothing initialised it: it is zero unless a witness names it

    @property
    def span(self) -> slice:
        return slice(self.fields[0].offset, self.fields[-1].span.stop)


@dataclass(frozen=True)
class InputSpace:
    variables: tuple[Variable, ...]
    example: bytes

    @property
    def size(self) -> int:
        return len(self.example)

    def fields(self, *kinds: Kind) -> list[Field]:
        return [f for v in self.variables for f in v.fields if not kinds or f.kind in kinds]

    def comparable(self, first: bytes, second: bytes) -> bool:
        """Whether both obey the declaration and differ in secrets alone."""
        return (
            len(first) == len(second) == self.size
            and all(f.allows(first) and f.allows(second) for f in self.fields())
            and all(first[f.span] == second[f.span] for f in self.fields(Kind.PUBLIC, Kind.FIXED))
            and all(first[f.span] == self.example[f.span] for f in self.fields(Kind.FIXED))
        )

    def named(self, inputs: bytes) -> dict[str, bytes]:
        """The inputs by name, without those that the declaration fixes or that are unset."""
        return {
            variable.name: inputs[variable.span]
            for variable in self.variables
            if any(field.kind is not Kind.FIXED for field in variable.fields)
            and (not variable.residue or any(inputs[variable.span]))
        }

    def numbers(self, inputs: bytes) -> dict[str, int]:
        """The scalars among the named inputs."""
        scalars = (v for v in self.variables if v.scalar and v.fields[0].kind is not Kind.FIXED)
        return {variable.name: next(variable.fields[0].elements(inputs)) for variable in scalars}

    def with_values(self, values: Mapping[str, bytes]) -> bytes:
        """The example, with these variables replaced."""
        inputs = bytearray(self.example)
        spans = {variable.name: variable.span for variable in self.variables}
        for name, value in values.items():
            if name not in spans:
                raise AvrleakError(f"the call has no input named {name}")
            if len(value) != len(inputs[spans[name]]):
                raise AvrleakError(f"{name} has {len(inputs[spans[name]])} bytes, not {len(value)}")
            inputs[spans[name]] = value
        return bytes(inputs)
