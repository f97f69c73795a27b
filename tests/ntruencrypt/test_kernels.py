"""The C kernels on the host: small domains in full, and the edges of the others."""

import random
from itertools import product

import pytest
from ntruencrypt import answers, host, model
from ntruencrypt.answers import as_words, words
from ntruencrypt.fixtures import seeded

both_styles = pytest.mark.parametrize("variant", ["standard", "ct"])


@both_styles
def test_centring_and_mod_3_of_every_value(variant):
    library = host.library("ees443ep1", variant)
    for values in (range(2**15), range(2**15, 2**16)):
        centred, trits = bytearray(as_words(values)), bytearray(len(values))
        library.call("ntru_center", centred, len(values))
        library.call("ntru_mod3", trits, centred, len(values))
        expected = [(value + 1024) % 2048 - 1024 for value in values]
        assert list(words(centred, "<i2")) == expected
        assert list(trits) == [value % 3 for value in expected]


@both_styles
def test_five_trits_from_every_byte(variant):
    library = host.library("ees443ep1", variant)
    for byte in range(256):
        trits = bytearray(b"\xee" * 5)
        assert bool(library.call("ntru_unpack_trits", trits, bytes([byte]), 1)) == (byte >= 243)
        assert list(trits) == (model.unpack_trits([byte]) if byte < 243 else [0] * 5)


@both_styles
def test_every_trit_pair_in_every_place(variant):
    library = host.library("ees443ep1", variant)
    for place, first, second in product(range(8), range(3), range(3)):
        trits = model.bytes_to_trits(seeded(str(place), 3), 16)
        trits[2 * place : 2 * place + 2] = first, second
        packed, back = bytearray(3), bytearray(16)
        fault = library.call("ntru_trits_to_bytes", packed, bytes(trits), 1)
        assert bool(fault) == (first == second == 2)
        if not fault:
            library.call("ntru_bytes_to_trits", back, packed, 1)
            assert list(back) == trits == model.bytes_to_trits(packed, 16)


@both_styles
def test_the_dm0_test_at_its_threshold(variant):
    library = host.library("ees443ep1", variant)
    for rare, number in product(range(3), (114, 115)):
        trits = bytes([rare] * number + [(rare + 1) % 3] * 160).ljust(443, bytes([(rare + 2) % 3]))
        assert library.call("ntru_is_lopsided", trits, 443, 115) == (255 if number < 115 else 0)


@both_styles
def test_the_comparison_sees_each_bit_below_q(variant):
    library = host.library("ees443ep1", variant)
    for place, bit in product((0, 300, 442), range(16)):
        values = as_words([0] * place + [1 << bit], 443)
        assert library.call("ntru_any_nonzero", values, 443) == (255 if bit < 11 else 0)


@both_styles
@pytest.mark.parametrize("name", ["ees443ep1", "ees1499ep1"])
def test_every_length_byte(name, variant):
    library = host.library(name, variant)
    p = library.params
    for claimed in range(256):
        padded = bytes(p.b_bytes) + bytes([claimed]) + b"\xff" * min(claimed, p.max_message)
        padded, length = padded.ljust(3 * -(-p.n // 16), b"\0"), bytearray(1)
        assert bool(library.call("ntru_parse_padded", length, padded)) == (claimed > p.max_message)
        assert length[0] == claimed if claimed <= p.max_message else length[0] <= p.max_message


def parse_private(library, packed):
    p = library.params
    positions = bytearray(b"\xee" * len(answers.as_positions([0] * 2 * sum(p.df))))
    fault = library.call("ntru_parse_private", positions, packed)
    assert max(words(positions)[: 2 * sum(p.df)]) < p.n
    return fault


@both_styles
def test_each_fault_in_a_list_of_positions(variant):
    library = host.library("ees443ep1", variant)
    good = [*range(18), *range(16), *range(433, 443)]  # factors may share positions
    assert not parse_private(library, model.pack(good, 9))
    assert parse_private(library, model.pack(good, 9)[:-1] + bytes([model.pack(good, 9)[-1] | 1]))
    for place, value in [(0, 443), (43, 511), (17, 0), (33, 0), (43, 433)]:
        assert parse_private(library, model.pack([*good[:place], value, *good[place + 1 :]], 9))


@both_styles
def test_each_fault_in_a_key_of_trits(variant):
    library = host.library("ees401ep1", variant)
    good = [1] * 113 + [2] * 113 + [0] * (405 - 226)
    assert not parse_private(library, model.pack_trits(good))
    for place, value in [(0, 0), (0, 2), (113, 0), (400, 1), (400, 2), (401, 1), (404, 2)]:
        assert parse_private(library, model.pack_trits([*good[:place], value, *good[place + 1 :]]))
    assert parse_private(library, model.pack_trits(good)[:-1] + b"\xf3")


@pytest.mark.parametrize(("name", "variant"), host.BUILDS)
def test_multiplication_with_positions_at_the_wrap_around(name, variant):
    library = host.library(name, variant)
    p = library.params
    u = seeded(name, 2 * (p.n + answers.SPARE))
    number = 2 * sum(p.df)
    for positions in (range(number), range(p.n - number, p.n)):
        positions = as_words(random.Random(0).sample(positions, number))
        w = bytearray(len(u))
        library.call("ntru_multiply", w, bytearray(u), positions)
        assert w == answers.multiply(p, u, positions)["w"]


@both_styles
@pytest.mark.parametrize("name", ["ees401ep1", "ees443ep1", "ees1087ep1", "ees1499ep1"])
def test_inversion_agrees_with_euclid(name, variant):
    library = host.library(name, variant)
    n, size = library.params.n, library.params.n // 8 + 1
    edges = [0, 1, 2, 3, 7, 1 << n - 1, (1 << n - 1) + 3, 2**n - 1, 2**n - 2, 2**n - 4]
    for a in [*edges, *(random.Random(seed).getrandbits(n) for seed in range(20))]:
        inverse, expected = bytearray(size), model.invert_mod2(n, a)
        found = library.call("ntru_invert_mod2", inverse, a.to_bytes(size, "little"))
        assert found == (0 if expected is None else 255)
        assert expected in (None, int.from_bytes(inverse, "little"))


@pytest.mark.parametrize("name", ["ees401ep1", "ees443ep1"])
def test_hashes_agree_with_hashlib_at_every_length(name):
    library, data = host.library(name, "ct"), seeded("data", 400)
    for length in range(len(data) + 1):
        assert library.hash(data[:length]) == library.params.hash(data[:length])
    for capacity in (55, 56, 64, 119, 120, 314):
        for length in range(capacity + 1):
            digest = bytearray(library.params.hash_bytes)
            library.call("ntru_hash_secret_length", digest, data[:capacity], length, capacity)
            assert digest == library.params.hash(data[:length])
