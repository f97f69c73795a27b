"""What the prover calls known or public must not change when the secret does."""

import random

import pytest
from native import opcodes, programs
from native.jobs import INPUT_SIZE, RET, STATUS, WINDOW, core_for, ldi, random_state

from avrleak.trace.records import Fault


def random_masks(rng, secrecy):
    """For each input byte, its unknown bits and its secret ones."""
    unknown, secret = bytearray(INPUT_SIZE), bytearray(INPUT_SIZE)
    for i in range(INPUT_SIZE):
        unknown[i] = rng.choice([0, 0, 0xFF, 0x0F, 1 << rng.randrange(8), rng.getrandbits(8)])
        if rng.random() < secrecy:
            secret[i] = unknown[i] & rng.choice([0xFF, rng.getrandbits(8)])
    return unknown, secret


def varied(rng, state, mask):
    noise = rng.choice([rng.randbytes(len(state))] * 4 + [bytes(len(state)), b"\xff" * len(state)])
    return bytes(s & ~m | n & m for s, m, n in zip(state, mask, noise, strict=True))


def number(job, memory):
    """Without SP, which the prover keeps apart."""
    below, _ = job.chip.stack_pointer
    return int.from_bytes(memory[:below] + memory[below + 2 :], "little")


def holds(core, rng, state, unknown, secret, oracle=None, pairs=4):
    """Whether there is a proof; if so, concrete runs must bear out all that it claims."""
    proof = core._program.prove(
        state, bytes(unknown), bytes(secret), [], 100_000, 10_000, 6, oracle
    )
    if proof["stop"]:
        return False
    for _ in range(pairs):
        first = varied(rng, state, unknown)
        assert_borne_out(core.job, proof, core.trace(first), core.trace(varied(rng, first, secret)))
    return True


def assert_borne_out(job, proof, a, b):
    """By two comparable runs."""
    if a.stop or b.stop:
        assert proof["unbounded_loads"]
        return
    values, unknown_bits, secret_bits = (
        number(job, proof[k]) for k in ("values", "unknown", "secret")
    )
    assert number(job, a.memory) & ~unknown_bits == values
    assert (number(job, a.memory) ^ number(job, b.memory)) & ~secret_bits == 0
    assert a.cycles == b.cycles
    assert proof["balanced"] or a.path == b.path
    assert proof["public_forks"] or a.cycles == proof["cycles"]


@pytest.mark.parametrize("mcu", ["atmega328p", "atmega2560"])
def test_every_instruction(mcu):
    proved = set()
    for opcode in opcodes.sample(7, 5):
        core, states = opcodes.case(mcu, opcode, 7, 8)
        rng = random.Random(opcode)
        for attempt, state in enumerate(states):
            unknown, secret = random_masks(rng, 0.6 if attempt else 0)
            if attempt % 2 == 0:  # pointers that stay in the window
                for i in (*range(26, 32), STATUS + 1, STATUS + 2):
                    unknown[i] &= 3 * (i % 2 == 0 and i < 32 and attempt > 0)
                    secret[i] &= unknown[i]
            if core.trace(state).stop is None and holds(core, rng, state, unknown, secret):
                proved.add(opcodes.encoding_of(opcode))
    lacking = {"atmega328p": {"ld/6", "ld/7", "95d8", "9419", "9519"}, "atmega2560": set()}
    assert set(opcodes.ENCODINGS) - proved == lacking[mcu]


def program_holds(seed, oracle=None, mcu=programs.CLASSIC):
    rng = random.Random(seed)
    core = core_for(mcu, programs.block(rng, size=10, mcu=mcu), table=bool(mcu.mapped_flash))
    unknown, secret = random_masks(rng, rng.choice([0, 0.1, 0.3, 0.8]))
    if rng.random() < 0.5:
        unknown[WINDOW:] = secret[WINDOW:] = bytes(INPUT_SIZE - WINDOW)
    return holds(core, rng, random_state(rng, core.job.mcu), unknown, secret, oracle, pairs=8)


@pytest.mark.parametrize("family", programs.FAMILIES)
@pytest.mark.parametrize(
    "seeds", [range(600), pytest.param(range(600, 15_000), marks=pytest.mark.slow)], ids=str
)
def test_random_programs(family, seeds):
    proofs = sum(program_holds(seed, mcu=programs.FAMILIES[family]) for seed in seeds)
    assert proofs > len(seeds) / 3


@pytest.mark.parametrize(
    "family", ["AVRe+", "AVRxm", "AVRrc", pytest.param("AVRxt", marks=pytest.mark.slow)]
)
def test_random_programs_with_the_solver(family):
    from avrleak.symbolic.budget import Budget
    from avrleak.symbolic.oracle import Oracle

    mcu = programs.FAMILIES[family]
    helped = [seed for seed in range(250) if program_holds(seed, Oracle(Budget()), mcu)]
    # Only the prover alone narrows intervals at a branch.
    alone = {seed for seed in range(250) if program_holds(seed, mcu=mcu)}
    assert len(alone - set(helped)) < min(3, len(set(helped) - alone))


def prove(words, secret_registers):
    mask = bytes(0xFF * (i in secret_registers) for i in range(INPUT_SIZE))
    program = core_for("atmega328p", words)._program
    return program.prove(bytes(INPUT_SIZE), mask, mask, [], 100_000, 1000, 6, None)


ZERO, ONE, PUBLIC, SECRET = range(4)


def bit_of_logic(name, a, b):
    settles, neutral = {"and": (ZERO, ONE), "or": (ONE, ZERO)}[name]
    if settles in (a, b):
        return settles
    return b if a == neutral else a if b == neutral else max(a, b)


@pytest.mark.parametrize(("name", "opcode"), [("and", 0x2000), ("or", 0x2800)])
def test_and_and_or_know_exactly_what_each_pair_of_bits_gives(name, opcode):
    program = core_for("atmega328p", [programs.two(opcode, 16, 17), RET])._program
    rng = random.Random(opcode)

    def masks(bits):
        kinds = (ONE,), (PUBLIC, SECRET), (SECRET,)
        return [sum((bit in kind) << n for n, bit in enumerate(bits)) for kind in kinds]

    for _ in range(400):
        a, b = (rng.choices(rng.sample(range(4), rng.randint(1, 4)), k=8) for _ in range(2))
        if rng.random() < 0.3:
            b = [other if bit == ZERO else ZERO for bit, other in zip(a, b, strict=True)]
        pairs = zip(masks(a), masks(b), strict=True)
        knowledge = [(bytes(16) + bytes(pair)).ljust(INPUT_SIZE, b"\0") for pair in pairs]
        proof = program.prove(*knowledge, [], 100_000, 1000, 6, None)
        expected = masks([bit_of_logic(name, *bits) for bits in zip(a, b, strict=True)])
        assert [proof[part][16] for part in ("values", "unknown", "secret")] == expected


def test_a_store_at_base_plus_index_taints_that_range_alone():
    andi, subi, sbci = (
        programs.immediate(op, d, k)
        for op, d, k in [(0x7000, 30, 0x3F), (0x5000, 30, -0x1E0), (0x4000, 31, -0x1E0 >> 8)]
    )
    spill, reload, store_r16 = [0x93EF, 0x93FF], [0x91BF, 0x91AF], 0x930C
    proof = prove([andi, ldi(31, 0), subi, sbci, *spill, *reload, store_r16, RET], {16, 30})
    tainted = [address for address in range(0x100, 0x800) if proof["secret"][address]]
    assert tainted == list(range(0x1E0, 0x220))


def test_an_unbounded_store_ends_the_proof():
    assert prove([0x8300, RET], {30, 31})["stop"][0] == Fault.UNKNOWN_STORE


def test_a_branch_to_the_next_instruction_is_no_proof():
    lsr_r24, brcs_next = 0x9586, 0xF000
    assert prove([lsr_r24, brcs_next, RET], {24})["stop"][0] == Fault.UNEQUAL_ARMS


def test_what_a_secret_branch_writes_is_secret():
    sbrc_r24_0 = 0xFD80
    proof = prove([ldi(18, 4), sbrc_r24_0, ldi(18, 5), RET], {24})
    assert proof["balanced"] == [2]
    assert (proof["values"][18], proof["secret"][18]) == (4, 1)


def ranges_hold(seed):
    """Register pairs lie in intervals, as `uint16_t at in 3..442` declares them."""
    rng = random.Random(seed)
    core = core_for("atmega88", programs.block(rng, size=6) + programs.word_access(rng))
    state = bytearray(random_state(rng, core.job.mcu))
    unknown, secret, ranges = bytearray(INPUT_SIZE), bytearray(INPUT_SIZE), []
    for low in programs.DATA[::2]:
        start = rng.choice([0, 0, 0xF0, 0xFF, 0x7FF0, 0xFFF0, 0xFFFF, rng.getrandbits(16)])
        width = rng.choice([1, 15, 40, 100, 0xFF, 0x100, 0x1BA, 0x7FFF, 0xFFFE])
        ends = start ^ (start + width) % 0x10000
        bits = 0xFFFF if start + width > 0xFFFF else (1 << ends.bit_length()) - 1
        state[low : low + 2] = start.to_bytes(2, "little")
        unknown[low : low + 2] = bits.to_bytes(2, "little")
        secret[low : low + 2] = (bits * (rng.random() < 0.4)).to_bytes(2, "little")
        ranges.append((low, 2, start, width))
    proof = core._program.prove(
        bytes(state), bytes(unknown), bytes(secret), ranges, 100_000, 10_000, 6, None
    )
    if proof["stop"]:
        return False
    for _ in range(8):
        runs = []
        for is_first in (True, False):
            for low, _, start, width in ranges:
                if is_first or secret[low]:
                    value = start + rng.choice([0, width, rng.randint(0, width)])
                    state[low : low + 2] = (value % 0x10000).to_bytes(2, "little")
            runs.append(core.trace(bytes(state)))
        assert_borne_out(core.job, proof, *runs)
    return True


def test_random_programs_with_16_bit_ranges():
    assert sum(map(ranges_hold, range(2000))) > 600


@pytest.mark.slow
def test_many_random_programs_with_16_bit_ranges():
    assert sum(map(ranges_hold, range(2000, 30_000))) > 8_000
