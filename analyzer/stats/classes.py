"""Classes of inputs, made many at a time: each is an array with a row of input bytes for a run."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod

import numpy as np
from numpy.typing import NDArray

from ..trace.inputs import Field

Rows = NDArray[np.uint8]


def repeated(base: bytes, count: int) -> Rows:
    return np.tile(np.frombuffer(base, dtype=np.uint8), (count, 1))


def stacked(inputs: Sequence[bytes]) -> Rows:
    return np.frombuffer(bytearray().join(inputs), dtype=np.uint8).reshape(len(inputs), -1)


def _put(rows: Rows, field: Field, steps: NDArray[np.uint64]) -> None:
    """Sets each element to the field's least value plus its entry in `steps`."""
    elements = (steps + np.uint64(field.limits[0] % (1 << 64))).astype("<u8")
    as_bytes = elements.reshape(len(rows), field.count, 1).view(np.uint8)
    rows[:, field.span] = as_bytes[:, :, : field.element_size].reshape(len(rows), -1)


def randomised(rows: Rows, fields: Sequence[Field], generator: np.random.Generator) -> Rows:
    rows = rows.copy()
    for field in fields:
        if field.bounds is None:
            rows[:, field.span] = generator.integers(
                256, size=(len(rows), field.size), dtype=np.uint8
            )
        else:
            width, shape = field.bounds[1] - field.bounds[0], (len(rows), field.count)
            _put(rows, field, generator.integers(width, size=shape, dtype=np.uint64, endpoint=True))
    return rows


def boundary_values(field: Field) -> list[int]:
    """The elements at which code tends to change its ways, the likeliest first."""
    low, high = field.limits
    powers = [1 << bit for bit in reversed(range(1, 8 * field.element_size))]
    near_powers = [value for power in powers for value in (power, power - 1, -power)]
    candidates = [0, 1, 2, high, low, -1, high - 1, low + 1, (low + high) // 2, *near_powers]
    return [value for value in dict.fromkeys(candidates) if low <= value <= high]


def mixed_boundaries(rows: Rows, fields: Sequence[Field], generator: np.random.Generator) -> Rows:
    """Each element is one of its boundary values, by chance."""
    rows = rows.copy()
    for field in fields:
        steps = np.array([v - field.limits[0] for v in boundary_values(field)], dtype=np.uint64)
        _put(rows, field, generator.choice(steps, size=(len(rows), field.count)))
    return rows


def boundaries(base: bytes, fields: Sequence[Field], others: Sequence[Field]) -> Iterator[bytes]:
    """Boundary values in all the fields together and in each alone, and copies of `others`."""

    def changed(contents: dict[Field, bytes]) -> bytes:
        row = bytearray(base)
        for field, content in contents.items():
            row[field.span] = content
        return bytes(row)

    values = {field: boundary_values(field) for field in fields}
    for rank in range(max(map(len, values.values()), default=0)):
        contents = {f: f.encode(v[rank]) * f.count for f, v in values.items() if rank < len(v)}
        yield changed(contents)
        for field, content in contents.items():
            yield changed({field: content})
            if field.count > 1 and rank < 2:
                yield changed(
                    {field: base[field.span][: -field.element_size] + content[: field.element_size]}
                )
        if rank == 0:
            # Comparisons leave early, except on equal operands.
            for field in fields:
                twins = (other for other in others if other.size == field.size)
                copies = (changed({field: base[twin.span]}) for twin in twins)
                yield from (row for row in copies if field.allows(row))


def matching(rows: Rows, targets: Sequence[Field], sources: Sequence[Field]) -> Iterator[bytes]:
    """Each row with a target that begins as a source does, for comparisons to go on."""
    for row, target, source in product(rows, targets, sources):
        size, matched = min(target.size, source.size), row.copy()
        matched[target.span] = 0
        matched[target.offset : target.offset + size] = row[source.offset : source.offset + size]
        if target.allows(inputs := matched.tobytes()):
            yield inputs


def domain_size(fields: Sequence[Field], limit: int) -> int | None:
    """How many values the fields take together; None if more than `limit`."""
    sizes = [(f.limits[1] - f.limits[0] + 1) ** min(f.count, limit.bit_length()) for f in fields]
    return size if (size := prod(sizes)) <= limit else None


def enumerated(base: bytes, fields: Sequence[Field], numbers: range) -> Rows:
    """The values with these numbers in the fields' domain. The first field changes fastest."""
    rows = repeated(base, len(numbers))
    remaining = np.arange(numbers.start, numbers.stop, dtype=np.uint64)
    for field in fields:
        radix = np.uint64(field.limits[1] - field.limits[0] + 1)
        steps = np.zeros((len(rows), field.count), dtype=np.uint64)
        for element in range(field.count if radix > 1 else 0):
            remaining, steps[:, element] = np.divmod(remaining, radix)
        _put(rows, field, steps)
    return rows
