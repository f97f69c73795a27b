"""A row of loads through one pointer is checked and moved at once, which nothing may notice."""

import random

import pytest
from native.jobs import INPUT_SIZE, NOP, RET, WINDOW, core_for, ldi, random_state
from native.programs import immediate, two
from native.test_prover import assert_borne_out, varied

from avrleak.chip.parts import find_mcu

POINTERS, KEPT, DATA = (26, 28, 30), (2, 4, 20), (16, 17, 18, 19)
INDEX, CONDITION = 22, 24
ADD, ADC, MOV, MOVW, SUBI, SBCI, ANDI = 0x0C00, 0x1C00, 0x2C00, 0x0100, 0x5000, 0x4000, 0x7000
LOAD, STORE, PUSH, POP, SBRC = 0x9000, 0x9200, 0x920F, 0x900F, 0xFC00
UPWARDS = {26: 0xD, 28: 0x9, 30: 0x1}  # one more walks downwards
STORE_AT_Z, LOAD_AT_Z, LOAD_AT_Y = 0x8200, 0x8000, 0x8008


def movw(d, r):
    return MOVW | d // 2 << 4 | r // 2


def load_displaced(data, pointer, distance):
    spread = (distance & 0x20) << 8 | (distance & 0x18) << 7 | distance & 7
    return {28: LOAD_AT_Y, 30: LOAD_AT_Z}[pointer] | data << 4 | spread


def aim(rng, pointer, ram_start):
    """At a range with an end near the edge of a page."""
    mask = rng.choice([1, 3, 15, 15, 0x1C, 0x3F, 0xFF, 0x1FF, 0x1FF, 0x1F0])
    edge = ram_start + 0x300 + rng.randint(-4, 4)
    base = edge - rng.choice([0, mask, mask // 2])
    words = [movw(pointer, INDEX), immediate(ANDI, pointer, mask)]
    words += [immediate(ANDI, pointer + 1, mask >> 8)]
    return [*words, immediate(SUBI, pointer, -base), immediate(SBCI, pointer + 1, -base >> 8)]


def between(rng, pointer):
    kept, other, data = rng.choice(KEPT), rng.choice(POINTERS), rng.choice(DATA)
    return rng.choice(
        [
            *[[two(rng.choice([ADD, ADC, MOV]), data, rng.choice(DATA))]] * 3,
            [movw(kept, pointer)],
            [two(ADD, data, pointer + rng.randrange(2))],
            [two(MOV, other, pointer)],
            [two(MOV, kept, pointer), two(MOV, kept + 1, pointer + 1)],
            [two(MOV, kept + 1, pointer + 1)],
            [two(MOV, pointer, kept), two(MOV, pointer + 1, kept + 1)],
            [movw(other, pointer)],
            [movw(pointer, kept)],
            [PUSH | pointer << 4, PUSH | pointer + 1 << 4, POP | kept + 1 << 4, POP | kept << 4],
            [two(ADD, pointer, 6), two(ADC, pointer + 1, 7)],
            [rng.choice([0x9600, 0x9700]) | (pointer - 24) // 2 << 4 | rng.randrange(4)],
            [LOAD | data << 4 | UPWARDS[other] + rng.randrange(2)],
        ]
    )


def walk(rng, pointer):
    words, way = [], rng.randrange(2)
    is_displaced = pointer != 26 and rng.random() < 0.25
    for distance in range(rng.randint(2, 7)):
        way ^= rng.random() < 0.15
        access = rng.choice([LOAD, LOAD, LOAD, STORE])
        words.append(access | rng.choice(DATA) << 4 | UPWARDS[pointer] + way)
        if is_displaced and access == LOAD:
            words[-1] = load_displaced(rng.choice(DATA), pointer, distance)
        words += between(rng, pointer) if rng.random() < 0.35 else []
    shape = rng.random()
    if shape < 0.15:  # a branch into the middle of a walk
        steps = [LOAD | 16 << 4 | UPWARDS[pointer] + way] * 2
        return [SBRC | CONDITION << 4 | rng.randrange(2), *steps, *words]
    if shape < 0.3:
        again = [immediate(SUBI, 25, 1), 0xF401 | (-len(words) - 2 & 0x7F) << 3]
        return [ldi(25, rng.randint(2, 4)), *words, *again]
    return words


def program(rng, mcu):
    words = [word for pointer in POINTERS for word in aim(rng, pointer, mcu.ram_start)]
    words += [movw(kept, pointer) for kept, pointer in zip(KEPT, POINTERS, strict=True)]
    for _ in range(rng.randint(1, 3)):
        words += walk(rng, rng.choice(POINTERS))
    # Each copy stores a bit of its own, so that memory shows where the prover thinks that it lies.
    for bit, copy in enumerate((*POINTERS, *KEPT)):
        if rng.random() < 0.6:
            words += [movw(30, copy), ldi(16, 1 << bit), STORE_AT_Z | 16 << 4]
    return [*words, RET]


def walks_hold(seed, mcu):
    rng = random.Random(seed)
    core = core_for(mcu, program(rng, mcu))
    state = bytearray(random_state(rng, mcu)[:WINDOW]) + bytes(INPUT_SIZE - WINDOW)
    state[6:8], state[16:20], state[CONDITION] = (2, 0), bytes(4), 0
    unknown, secret = bytearray(INPUT_SIZE), bytearray(INPUT_SIZE)
    unknown[INDEX : INDEX + 2], unknown[CONDITION] = b"\xff\xff", 3
    secret[INDEX : INDEX + 2] = rng.choice([b"\xff\xff"] * 4 + [b"\0\0", b"\1\0", b"\0\xff"])
    secret[CONDITION] = rng.choice([0, 0, 1])
    knowledge = bytes(state), bytes(unknown), bytes(secret), []
    proof = core._program.prove(*knowledge, 100_000, 10_000, 6, None)
    if proof["stop"]:
        return False
    # The ends of the range are where a wrong interval shows.
    for index in (b"\0\0", b"\xff\xff", rng.randbytes(2)):
        state[INDEX : INDEX + 2], state[CONDITION] = index, rng.randrange(4)
        first = bytes(state)
        assert_borne_out(core.job, proof, core.trace(first), core.trace(varied(rng, first, secret)))
    return True


@pytest.mark.parametrize("mcu", ["atmega328p", "atmega4809"])
@pytest.mark.parametrize(
    "seeds", [range(300), pytest.param(range(300, 5000), marks=pytest.mark.slow)], ids=str
)
def test_random_walks(mcu, seeds):
    assert sum(walks_hold(seed, find_mcu(mcu)) for seed in seeds) > len(seeds) / 3


def proof_of_row(mcu, loads, last_address):
    """Z is secret among 512 addresses, and the loads may read as far as `last_address`."""
    base = last_address - 0x1FF - sum(word != NOP for word in loads) + 1
    words = [movw(30, INDEX), immediate(ANDI, 31, 1), immediate(SUBI, 30, -base)]
    words += [immediate(SBCI, 31, -base >> 8), *loads, RET]
    mask = bytes(0xFF * (n in (INDEX, INDEX + 1)) for n in range(INPUT_SIZE))
    program = core_for(mcu, words)._program
    proof = program.prove(bytes(INPUT_SIZE), mask, mask, [], 100_000, 1000, 6, None)
    is_bounded = not (proof["stop"] or proof["unbounded_loads"])
    return is_bounded, [proof[part] for part in ("values", "unknown", "secret")]


@pytest.mark.parametrize("name", ["atmega328p", "atmega4809"])
@pytest.mark.parametrize("beyond", [-300, -1, 0, 1, 2])
@pytest.mark.parametrize(
    "loads",
    [
        *([LOAD | 16 << 4 | UPWARDS[30]] * count for count in (1, 2, 16, 63, 64, 130)),
        *([load_displaced(16, 30, n) for n in range(count)] for count in (2, 16, 64)),
    ],
    ids=lambda loads: f"{len(loads)}x{loads[0]:x}",
)
def test_a_row_of_loads_near_the_end_of_ram_is_as_the_loads_one_by_one(name, beyond, loads):
    mcu = find_mcu(name)
    last_address = mcu.ram_end - 1 + beyond
    one_by_one = [word for load in loads for word in (load, NOP)]
    is_bounded, state = proof_of_row(mcu, loads, last_address)
    assert is_bounded == (beyond <= 0)
    if is_bounded:
        # The code is longer, so the way out on the stack differs.
        kept = slice(mcu.ram_end - 16), slice(mcu.ram_end, None)
        _, expected = proof_of_row(mcu, one_by_one, last_address)
        assert [part[at] for part in state for at in kept] == [
            part[at] for part in expected for at in kept
        ]
