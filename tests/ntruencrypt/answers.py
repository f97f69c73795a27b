"""What the model says each kernel gives: from an example's inputs to its outputs, as bytes."""

import hashlib

import numpy as np
from ntruencrypt import model

SPARE = 10


def words(data, kind="<u2"):
    return np.frombuffer(data, kind).astype(int)


def as_words(values, size=0):
    return (np.array(values) % 2**16).astype("<u2").tobytes().ljust(2 * size, b"\0")


def as_bytes(values, size=0):
    return bytes(map(int, values)).ljust(size, b"\0")


def slots(count):
    return max(64, 1 << (count - 1).bit_length())


def as_positions(positions):
    return as_words(positions, slots(len(positions) + 1))


def multiply(p, u, positions):
    product = model.multiply(model.dense(p, words(positions)), words(u)[: p.n])
    return {"w": as_words(product, p.n + SPARE)}


def mod3(p, values):
    return {"trits": as_bytes(words(values, "<i2") % 3)}


def center(p, values):
    return {"values": as_words((words(values) + 1024) % 2048 - 1024)}


def compare(p, values):
    return {"returns": b"\xff" if any(words(values) % 2048) else b"\0"}


def dm0(p, trits):
    fewest = min(trits.count(trit) for trit in range(3))
    return {"returns": b"\xff" if fewest < len(trits) // 3 else b"\0"}


def add_trits(p, trits, other):
    return {"trits": bytes((a + b) % 3 for a, b in zip(trits, other, strict=True))}


def subtract_trits(p, trits, other):
    return {"trits": bytes((a - b) % 3 for a, b in zip(trits, other, strict=True))}


def bytes_to_trits(p, packed):
    return {"trits": bytes(model.bytes_to_trits(packed, len(packed) // 3 * 16))}


def trits_to_bytes(p, trits):
    groups = [3 * s + t for s, t in zip(trits[::2], trits[1::2], strict=True)]
    return (
        {"returns": b"\x08"} if 8 in groups else {"packed": model.pack(groups, 3), "returns": b"\0"}
    )


def unpack_trits(p, packed):
    return {"trits": bytes(model.unpack_trits(packed)), "returns": b"\0"}


def pack(p, poly):
    return {"packed": model.pack(words(poly)[: p.n], 11)}


def index_generator(p, digest):
    return {"positions": as_positions(model.shaped(p, digest))}


def g_generator(p, digest):
    return {"trits": as_bytes(model.g_trits(p, digest), slots(p.n))}


def mask_generator(p, digest):
    return {"trits": bytes(model.mask(p, digest))}


def invert(p, a):
    inverse = model.invert_mod2(p.n, int.from_bytes(a, "little") % 2**p.n)
    if inverse is None:
        return {"returns": b"\0"}
    return {"inverse": inverse.to_bytes(len(a), "little"), "returns": b"\xff"}


def divide(p, w, positions, inverse):
    f = model.private_f(p, words(positions))
    return {"w": as_words(model.multiply(words(w)[: p.n], model.invert(f)) % 2048, p.n + SPARE)}


def parse_private(p, packed):
    if p.key_has_indices:
        positions = model.unpack(packed, p.n.bit_length(), 2 * sum(p.df))
    else:
        trits = model.unpack_trits(packed)
        positions = [i for sign in (1, 2) for i, trit in enumerate(trits) if trit == sign]
    return {"positions": as_positions(positions), "returns": b"\0"}


def parse_padded(p, padded):
    length = padded[p.b_bytes]
    assert length <= p.max_message and not any(padded[p.b_bytes + 1 + length :])
    return {"length": bytes([length]), "returns": b"\0"}


def hash_sdata(p, padded, length, h):
    message = padded[p.b_bytes + 1 :][: length[0]]
    return {"digest": p.hash(model.sdata(p, message, padded[: p.b_bytes], h))}


def sha1(p, data):
    return {"digest": hashlib.sha1(data).digest()}


def sha256(p, data):
    return {"digest": hashlib.sha256(data).digest()}
