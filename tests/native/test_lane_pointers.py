"""What the lanes remember of pointers, registers and pages never changes a count."""

import random
from dataclasses import replace

import pytest
from native import programs
from native.jobs import RET, SPL, SREG, core_for, io, ldi, random_state, window_start
from native.programs import immediate, two
from native.test_walking_pointers import (
    ADC,
    ADD,
    ANDI,
    LOAD,
    MOV,
    POINTERS,
    POP,
    PUSH,
    SBCI,
    SBRC,
    STORE,
    SUBI,
    UPWARDS,
    movw,
)

from avrleak.chip.parts import find_mcu
from avrleak.stats.classes import stacked
from avrleak.trace.core import Core
from avrleak.trace.job import Phase

IN, OUT, LPM_ONWARDS, LOAD_AT_Z, SWAP = 0xB000, 0xB800, 0x9005, 0x8000, 0x9402
EOR, ADIW, SBIW, BRNE = 0x2400, 0x9600, 0x9700, 0xF401
SPARE = 2  # a pair that keeps a pointer
GUARD = 0x110  # from the window's start


def aim(rng, pointer, base):
    """At one place for all lanes, or at several."""
    mask = rng.choice([0, 0, 1, 7, 15])
    words = [two(MOV, pointer, rng.choice(programs.DATA)), immediate(ANDI, pointer, mask)]
    words += [ldi(pointer + 1, 0), immediate(SUBI, pointer, -base)]
    return [*words, immediate(SBCI, pointer + 1, -base >> 8)]


def place(rng, mcu):
    """Near the edge of a page of cells, in memory that no input renews, or near the guard."""
    offset = rng.choice([0x58, 0x58, 0xD8, 0xD8, 0x158, -0x28, -0x28, GUARD - 24, GUARD + 8])
    return window_start(mcu) + offset + rng.randrange(8)


def short_arm(rng, pointer):
    """A branch or a skip over instructions that only compute, and then a use of the carry."""
    first, second = rng.sample(programs.DATA, 2)
    forms = [
        two(ADD, first, second),
        two(ADC, first, second),
        immediate(SUBI, first, rng.randrange(256)),
        rng.choice([ADIW, SBIW]) | (pointer - 24) // 2 << 4 | rng.randrange(3),
        movw(pointer, rng.choice([*POINTERS, SPARE])),
        movw(SPARE, pointer),
    ]
    arm = rng.choices(forms, k=rng.choice([0, 1, 1, 2, 3, 8, 9]))
    if len(arm) == 1:
        return [SBRC | second << 4 | rng.randrange(8), *arm, two(ADC, second, first)]
    test = [two(ADD, second, first), rng.choice([0xF000, 0xF400]) | len(arm) << 3]
    return [*test, *arm, two(ADC, second, first)]


def step(rng, mcu):
    pointer, data = rng.choice(POINTERS), rng.choice(programs.DATA)
    either = rng.choice([LOAD, STORE])
    walks = [rng.choice([LOAD, STORE]) | data << 4 | UPWARDS[pointer] + rng.randrange(2)]
    displaced = [either - 0x1000 | data << 4 | rng.choice([0, 8]) | rng.randrange(8)]
    nudge = [two(MOV, 25, pointer), two(MOV, 24, data), immediate(ANDI, 24, 1)]
    nudge += [two(EOR, 25, 24)]
    forms = [
        *[walks, walks * 2, displaced] * 3,
        aim(rng, pointer, place(rng, mcu)),
        [movw(pointer, rng.choice(POINTERS))],
        [*nudge, two(MOV, pointer, 25)],
        [*nudge, PUSH | 25 << 4, POP | pointer << 4],
        [movw(SPARE, pointer)],
        [movw(pointer, SPARE)],
        *[short_arm(rng, pointer)] * 3,
        [rng.choice([ADIW, SBIW]) | (pointer - 24) // 2 << 4 | 1],
        [two(ADD, data, rng.choice(programs.DATA))],
        [io(OUT, data, SREG), two(ADC, data, rng.choice(programs.DATA))],
        [io(IN, data, SREG)],
        [io(IN, 25, SPL), PUSH | data << 4, POP | 24 << 4, PUSH | 24 << 4, io(OUT, 25, SPL)],
    ]
    if mcu.family == "AVRe+":  # whose registers lie in data space
        forms += [
            [*nudge, STORE | 25 << 4, pointer],
            [STORE | data << 4, rng.choice([*programs.DATA, SREG])],
            [LOAD | data << 4, pointer],
            [movw(SPARE, pointer), *nudge, STORE | 25 << 4, SPARE, movw(pointer, SPARE)],
            [ldi(30, 18), ldi(31, 0), STORE | data << 4 | 1, *aim(rng, 30, place(rng, mcu))],
        ]
    return rng.choice(forms)


def block(rng, mcu, depth):
    words = []
    for _ in range(rng.randint(2, 5)):
        if depth and rng.random() < 0.4:
            first, second = block(rng, mcu, depth - 1), block(rng, mcu, depth - 1)
            skip = SBRC | rng.choice(programs.DATA) << 4 | rng.randrange(8)
            words += [skip, 0xC000 | len(first) + 1, *first, 0xC000 | len(second), *second]
        else:
            words += step(rng, mcu)
    return words


def runs_in_lockstep(seed, mcu):
    rng = random.Random(seed)
    words = [word for pointer in POINTERS for word in aim(rng, pointer, place(rng, mcu))]
    words += [movw(SPARE, 30)]
    words += block(rng, mcu, 2) + block(rng, mcu, 2) + [io(IN, 25, SREG)]
    for pointer in POINTERS:
        words += [LOAD | 24 << 4 | UPWARDS[pointer] + 1, two(ADD, 25, 24), SWAP | 25 << 4]
        words += [two(ADD, 25, pointer)]
    job = core_for(mcu, [*words, *programs.revealing_tail(), RET]).job
    core = Core(replace(job, guards=((window_start(mcu) + GUARD, 4),)), 100_000)
    states = stacked([random_state(rng, mcu, False) for _ in range(5)] * 26)
    states[:, 16:24] = memoryview(rng.randbytes(8 * len(states))).cast("B", (len(states), 8))
    scalar = core.measure(states, "scalar").cycles.tolist()
    timings = [core.measure(states, engine) for engine in ("fastest", "portable")]
    assert [one.cycles.tolist() for one in timings] == [scalar, scalar]
    return timings[0].in_lockstep == len(states)


@pytest.mark.parametrize("mcu", ["atmega328p", "atmega4809", "atxmega32a4u"])
@pytest.mark.parametrize(
    "seeds", [range(150), pytest.param(range(150, 3000), marks=pytest.mark.slow)], ids=str
)
def test_lanes_that_part_over_several_batches(mcu, seeds):
    assert sum(runs_in_lockstep(seed, find_mcu(mcu)) for seed in seeds) > len(seeds) / 2


@pytest.mark.parametrize("arm", [1, 3, 8, 40])
def test_lanes_that_save_more_cycles_than_a_byte_holds(arm):
    mcu = find_mcu("atmega328p")
    body = [two(ADD, 16, 17), 0xF000 | arm << 3, *[two(ADC, 18, 16)] * arm]
    loop = [ldi(24, 250), *body, immediate(SUBI, 24, 1), BRNE | (-len(body) - 2 & 0x7F) << 3]
    # Half of the lanes first run it as a group, and then all do.
    core = core_for(mcu, [SBRC | 19 << 4, 0xC000 | len(loop), *loop, *loop, RET])
    rng = random.Random(arm)
    states = stacked([random_state(rng, mcu, False) for _ in range(64)])
    scalar = core.measure(states, "scalar").cycles.tolist()
    for engine in ("fastest", "portable"):
        lanes = core.measure(states, engine)
        assert (lanes.cycles.tolist(), lanes.in_lockstep) == (scalar, 64)
    assert max(scalar) - min(scalar) > 255


@pytest.mark.parametrize("register", [30, 31])
def test_a_store_to_the_address_of_a_pointer_in_use_moves_it(register):
    mcu = find_mcu("atmega328p")
    start = window_start(mcu)  # 0x100 further on is memory that no input fills
    moved = (start + 1 & 0xFF) if register == 30 else (start >> 8) + 1
    words = [ldi(30, start & 0xFF), ldi(31, start >> 8), LOAD_AT_Z | 17 << 4, ldi(16, moved)]
    words += [STORE | 16 << 4, register, LOAD_AT_Z | 25 << 4, *programs.revealing_tail()[-2:], RET]
    core, rng = core_for(mcu, words), random.Random(register)
    states = stacked([random_state(rng, mcu, False) for _ in range(64)])
    scalar, lanes = (core.measure(states, engine) for engine in ("scalar", "fastest"))
    assert (lanes.cycles.tolist(), lanes.in_lockstep) == (scalar.cycles.tolist(), 64)


def test_a_short_pointer_keeps_its_high_byte_for_flash():
    """Where data space has 256 bytes `ld` leaves r31 out, but `lpm` does not."""
    mcu = find_mcu("attiny2313")
    words = [ldi(30, 0x64), two(MOV, 31, 16), immediate(ANDI, 31, 3), LOAD_AT_Z | 17 << 4]
    words += [LPM_ONWARDS | 17 << 4, two(MOV, 25, 31), *programs.revealing_tail()[-2:], RET]
    job, sp = core_for("attiny85", words).job, mcu.ram_end - 3
    way_out = tuple(enumerate((job.exit // 2).to_bytes(2, "big"), sp + 1))
    phase = Phase(0, sp, way_out, job.phases[0].copies[:1])
    memory = {"memory": bytes(mcu.ram_end), "defined": (), "stack_floor": sp}
    core = Core(replace(job, mcu=mcu, phases=(phase,), **memory), 100_000)
    rng = random.Random(3)
    states = stacked([random_state(rng, mcu, False) for _ in range(64)])
    scalar, lanes = (core.measure(states, engine) for engine in ("scalar", "fastest"))
    assert len(set(scalar.cycles)) == 4 and lanes.in_lockstep == 64
    assert lanes.cycles.tolist() == scalar.cycles.tolist()
