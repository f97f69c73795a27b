import numpy as np
import pytest

from avrleak.stats import classes
from avrleak.trace.inputs import Field, Kind

FIELDS = [
    Field(1, 3, Kind.SECRET, 2, signed=True, bounds=(-2295, 2295)),
    Field(1, 2, Kind.SECRET, 8, bounds=(2**63 - 1, 2**64 - 1)),
    Field(1, 2, Kind.SECRET, 8, signed=True),
    Field(1, 5, Kind.SECRET, 3, bounds=(7, 9)),
]
BASE = b"\xaa" * 20


@pytest.mark.parametrize("field", FIELDS)
def test_every_class_obeys_the_range_and_leaves_other_bytes(field):
    base = BASE[:1] + field.encode(field.limits[0]) * field.count + BASE[field.span.stop :]
    generator, rows = np.random.default_rng(0), classes.repeated(base, 200)
    made = [
        *map(bytes, classes.randomised(rows, [field], generator)),
        *map(bytes, classes.mixed_boundaries(rows, [field], generator)),
        *classes.boundaries(base, [field], []),
    ]
    assert all(field.allows(row) and row[0] == row[field.span.stop] == 0xAA for row in made)
    assert set(field.limits) <= {element for row in made for element in field.elements(row)}


def test_enumeration_gives_each_value_once():
    fields = [Field(0, 2, Kind.SECRET, 2, signed=True, bounds=(-1, 1)), Field(4, 1, Kind.PUBLIC)]
    size = classes.domain_size(fields, 1 << 16)
    rows = set(map(bytes, classes.enumerated(bytes(5), fields, range(size))))
    assert len(rows) == size == 9 * 256
    assert all(fields[0].allows(row) for row in rows)
    assert classes.domain_size([Field(0, 3, Kind.SECRET)], 1 << 16) is None
