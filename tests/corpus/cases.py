"""The corpus's cells, and running one on inputs of our choice in a replayer alone."""

import random
from itertools import product
from math import prod

from avrleak.check.options import Options
from avrleak.harness.binding import bind
from avrleak.harness.subject import Subject
from avrleak.matrix.building import build_cell, load_built
from avrleak.matrix.cell import declared
from avrleak.matrix.plan import Choice, make_plan
from avrleak.spec.inputs import load_inputs
from avrleak.spec.model import Matrix
from avrleak.trace.inputs import Kind
from avrleak.trace.replay import replayer_for

MAX_CYCLES = 1_000_000
(SUITE,) = load_inputs(["corpus"])
CALLS = {call.name: call for call in SUITE.calls}
PAIRS = [name.removesuffix("/fixed") for name in CALLS if name.endswith("/fixed")]


def cell_of(name, mcu):
    (cell,) = make_plan([SUITE], Choice((name,), Matrix(("system",), (mcu,), ("Os",)))).cells
    return cell


def subject_of(cell, builds):
    built = build_cell(cell, builds)
    image = load_built(cell, built)
    return Subject(bind(image, *declared(cell, built, image)), Options().max_cycles)


def _elements(job):
    """The place and the values of every element that the prototype leaves free."""
    for field in job.inputs.fields(Kind.SECRET, Kind.PUBLIC):
        low, high = field.limits
        for offset in range(field.offset, field.offset + field.size, field.element_size):
            yield offset, field, range(low, high + 1)


def _filled(job, values):
    inputs = bytearray(job.inputs.example)
    for (offset, field, _), value in zip(_elements(job), values, strict=True):
        inputs[offset : offset + field.element_size] = field.encode(value)
    return bytes(inputs)


def domain_size(job):
    return prod(values.stop - values.start for _, _, values in _elements(job))


def every_input(job):
    return [_filled(job, row) for row in product(*(values for _, _, values in _elements(job)))]


def some_inputs(job, count):
    """Seeded; half of the elements are at an end or the middle of their range."""
    chance = random.Random(count)

    def choose(values):
        middle = (values.start + values.stop) // 2
        edges = (values.start, values.start + 1, middle - 1, middle, values.stop - 1)
        return chance.choice(edges) if chance.random() < 0.5 else chance.choice(values)

    return [_filled(job, [choose(v) for _, _, v in _elements(job)]) for _ in range(count)]


def simulate(job, inputs):
    for start in range(0, len(inputs), 1024):
        yield from replayer_for(job.mcu).run(job, inputs[start : start + 1024], MAX_CYCLES)


def times_by_public_value(job, inputs):
    """The cycle counts within each class of runs that a verdict compares."""
    classes = {}
    for row, run in zip(inputs, simulate(job, inputs), strict=True):
        public = tuple(row[field.span] for field in job.inputs.fields(Kind.PUBLIC))
        classes.setdefault((public, run.disclosed), set()).add(run.cycles)
    return classes
