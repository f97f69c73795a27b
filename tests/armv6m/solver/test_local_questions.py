"""The prover's questions and the slices of a tape, in words."""

import pytest
from armv6m.engines import jobs, thumb
from symbolic.kit import BUDGET

from avrleak.symbolic.budget import Meter
from avrleak.symbolic.flipping import Flipper
from avrleak.symbolic.oracle import Oracle
from avrleak.trace.terms import Question

ONES = 0xFFFF_FFFF
NO_CLAIM = (0, ONES, False)
# Lines 0 to 6: zero, true, a secret, a public word, two constants, and a pointer with a secret bit.
START = [
    ("constant", (), 0),
    ("constant", (), ONES),
    ("variable", (1, 1), 0),
    ("variable", (0, 1), 0),
]
START += [("constant", (), 0x2000_0104), ("constant", (), 4), ("variable", (4, 5), 0)]


def listing(question, *lines, condition=1):
    """Asks about the last line."""
    return [*START, *lines, ("query", (len(START) + len(lines) - 1, condition), question)]


@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        (listing(Question.CONDITION, ("is_zero", (2,), 0)), NO_CLAIM),
        (listing(Question.CONDITION, ("xor", (2, 4), 0), ("is_zero", (7,), 0)), NO_CLAIM),
        (listing(Question.CONDITION, ("is_zero", (3,), 0)), (0, ONES, True)),
        (
            listing(Question.DELAY, ("add", (2, 3, 0), 0), ("subtract", (7, 2, 0), 0)),
            (0, ONES, True),
        ),
        (listing(Question.DELAY, ("not", (2,), 0), ("add", (2, 7, 0), 0)), (ONES, ONES, True)),
        (
            listing(Question.BOUNDS, ("shift_right", (2,), 24), ("add", (6, 7, 0), 0)),
            (0x2000_0100, 0x2000_0203, False),
        ),
        (
            listing(Question.BOUNDS, ("borrow", (2, 5, 0), 0), ("add", (2, 4, 0), 0), condition=7),
            (0x2000_0104, 0x2000_0107, False),
        ),
        (listing(Question.BOUNDS, ("not", (2,), 0)), NO_CLAIM),
        (listing(Question.BOUNDS, ("not", (6,), 0), condition=0), NO_CLAIM),
    ],
)
def test_answers(asked, answer):
    assert Oracle(BUDGET)(asked) == answer


MCU = jobs.part("stm32f030")
SCRAMBLED = [*thumb.constant(1, 0x9E37_79B9), *thumb.two("muls", 0, 1), *thumb.constant(1, 77)]


def from_a_table(start, load, content):
    """Leaves the entry that r0 chooses, and entry 9 to compare it with."""
    size = thumb.ACCESS_SIZES[load]
    entry = int.from_bytes(content[9 * size : 10 * size], "little", signed="s" in load)
    index = [*thumb.shift("lsls", 0, 0, 28), *thumb.shift("lsrs", 0, 0, 28)]
    index += thumb.shift("lsls", 0, 0, size // 2)
    return [
        *index,
        *thumb.constant(1, start),
        *thumb.indexed(load, 0, 1, 0),
        *thumb.constant(1, entry),
    ]


NOISE = jobs.job_for(MCU, [], table=True).flash[jobs.TABLE_START :]


@pytest.mark.parametrize(
    "code",
    [
        SCRAMBLED,
        from_a_table(MCU.flash_origin + jobs.TABLE_START, "ldr", NOISE),
        from_a_table(MCU.flash_origin + jobs.TABLE_START, "ldrb", NOISE),
        from_a_table(jobs.RAM, "ldrsh", NOISE),
    ],
)
def test_a_flipped_branch_goes_the_other_way(code):
    code = [*code, *thumb.two("cmp", 0, 1), *thumb.branch(thumb.EQ, 0)]
    core = jobs.core_for(MCU, code, table=True, memory=NOISE.ljust(MCU.ram_end, b"\0"))
    inputs = core.job.inputs.example
    tape, before = core.record(inputs), core.trace(inputs)
    ((_, taken, numbers),) = tape.choices(1)
    flipper = Flipper(core.job, inputs, before.memory, Meter(BUDGET), 1_000_000)
    other = flipper.flipped(*tape.slice(numbers[0], core.secret_mask, 1000))
    assert (taken, core.trace(other).cycles) == (False, before.cycles + 2)


@pytest.mark.parametrize(("last", "is_possible"), [(40, False), (1, False), (41, True)])
def test_a_flip_keeps_the_near_and_the_far_of_many_earlier_choices(last, is_possible):
    code = []
    for number in (*range(1, 41), last):
        code += [*thumb.constant(1, 1000 + number), *thumb.two("cmp", 0, 1)]
        code += thumb.branch(thumb.EQ, 0)
    core = jobs.core_for(MCU, code)
    inputs = core.job.inputs.example
    tape, before = core.record(inputs), core.trace(inputs)
    *_, (_, _, numbers) = sorted(tape.choices(1))
    listing, values = tape.slice(numbers[0], core.secret_mask, 4000)
    assert len(values) == 41
    other = Flipper(core.job, inputs, before.memory, Meter(BUDGET), 10**6).flipped(listing, values)
    assert (other and core.trace(other).cycles) == (before.cycles + 2 if is_possible else None)
