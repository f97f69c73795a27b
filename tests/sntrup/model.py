"""Streamlined NTRU Prime as its specification states it, sharing no method with the library."""

import hashlib
from dataclasses import dataclass

import numpy as np


class Stream:
    """Random bytes, consumed from the front."""

    def __init__(self, data):
        self.data = data
        self.used = 0

    def take(self, n):
        self.used += n
        assert self.used <= len(self.data)
        return self.data[self.used - n : self.used]

    def words(self, n):
        return np.frombuffer(self.take(4 * n), "<u4").astype(np.int64)


def centre(a, m):
    return (a + m // 2) % m - m // 2


def prefixed_hash(prefix, data):
    return hashlib.sha512(bytes([prefix]) + data).digest()[:32]


def encode_small(a):
    return bytes(
        sum(int(c + 1) << 2 * j for j, c in enumerate(a[i : i + 4])) for i in range(0, len(a), 4)
    )


def pack(digits, radices):
    if len(digits) == 1:
        return digits[0].to_bytes(((radices[0] - 1).bit_length() + 7) // 8, "little")
    out, values, merged = bytearray(), [], []
    for i in range(0, len(digits) - 1, 2):
        value, radix = digits[i] + radices[i] * digits[i + 1], radices[i] * radices[i + 1]
        while radix >= 16384:
            out.append(value % 256)
            value, radix = value // 256, (radix + 255) // 256
        values.append(value)
        merged.append(radix)
    odd = len(values) * 2
    return bytes(out) + pack(values + digits[odd:], merged + radices[odd:])


def unpack(data, radices):
    if len(radices) == 1:
        return [int.from_bytes(data, "little") % radices[0]]
    lows, merged, used = [], [], 0
    for i in range(0, len(radices) - 1, 2):
        radix, count = radices[i] * radices[i + 1], 0
        while radix >= 16384:
            radix, count = (radix + 255) // 256, count + 1
        lows.append((int.from_bytes(data[used : used + count], "little"), 256**count))
        merged.append(radix)
        used += count
    highs = unpack(data[used:], merged + radices[2 * len(lows) :])
    digits = []
    for i, (low, scale) in enumerate(lows):
        second, first = divmod(low + scale * highs[i], radices[2 * i])
        digits += [first, second % radices[2 * i + 1]]
    return digits + highs[len(lows) :]


@dataclass(frozen=True)
class Scheme:
    p: int
    q: int
    w: int
    pk_bytes: int
    ct_bytes: int
    sparse: tuple[int, int, int]  # coefficients of each sign in the parts of a product-form key

    @property
    def name(self):
        return f"sntrup{self.p}"

    @property
    def small_bytes(self):
        return (self.p + 3) // 4

    @property
    def sk_bytes(self):
        return 3 * self.small_bytes + self.pk_bytes + 32

    def multiply(self, a, b):
        """Over the integers."""
        product = np.convolve(np.asarray(a, np.int64), np.asarray(b, np.int64))
        out, wrapped = product[: self.p], product[self.p :]
        out[:-1] += wrapped
        out[1:] += wrapped
        return out

    def invert(self, a, m):
        """By Euclid's algorithm; None if there is no inverse."""
        f, g = np.zeros((2, 2, self.p + 1), np.int64)  # each a remainder and its cofactor
        f[0, [0, 1, self.p]] = m - 1, m - 1, 1
        g[0, : self.p], g[1, 0] = np.asarray(a, np.int64) % m, 1

        def degree(row):
            return np.flatnonzero(row[0]).max(initial=-1)

        while (low := degree(g)) > 0:
            inverse = pow(int(g[0, low]), -1, m)
            while (high := degree(f)) >= low:
                f = (f - f[0, high] * inverse * np.roll(g, high - low, axis=1)) % m
            f, g = g, f
        return g[1, : self.p] * pow(int(g[0, 0]), -1, m) % m if low == 0 else None

    def round_digits(self, a):
        return ((a + self.q // 2) % self.q + 1) // 3

    def encode_rq(self, a):
        return pack(((a + self.q // 2) % self.q).tolist(), [self.q] * self.p)

    def decode_rq(self, data):
        return (np.array(unpack(data, [self.q] * self.p)) - self.q // 2) % self.q

    def encode_rounded(self, a):
        return pack(self.round_digits(a).tolist(), [(self.q + 2) // 3] * self.p)

    def decode_rounded(self, data):
        return (3 * np.array(unpack(data, [(self.q + 2) // 3] * self.p)) - self.q // 2) % self.q

    def decode_small(self, data):
        return np.array([(-1, 0, 1, 0)[data[i // 4] >> 2 * (i % 4) & 3] for i in range(self.p)])

    def sample_small(self, stream):
        return (3 * (stream.words(self.p) % 2**30) >> 30) - 1

    def sample_short(self, stream):
        words = stream.words(self.p)
        words[: self.w] &= ~1
        words[self.w :] = words[self.w :] & ~2 | 1
        return np.sort(words) % 4 - 1

    def sample_indices(self, stream):
        indices = []
        for d in self.sparse:
            part = [
                i + (int(word) * (self.p - i) >> 32) for i, word in enumerate(stream.words(2 * d))
            ]
            for i in reversed(range(2 * d)):
                part[i] = i if part[i] in part[i + 1 :] else part[i]
            indices += part
        return np.array(indices)

    def expand(self, indices):
        """The dense form of a product-form key."""
        parts, remaining = np.zeros((3, self.p), np.int64), iter(indices)
        for part, d in zip(parts, self.sparse, strict=True):
            for sign in [1] * d + [-1] * d:
                part[next(remaining)] += sign
        return self.multiply(parts[0], parts[1]) + parts[2]

    def keygen(self, stream, product_form=False):
        g_inverse = None
        while g_inverse is None:
            g = self.sample_small(stream)
            g_inverse = self.invert(g, 3)
        if product_form:
            indices = self.sample_indices(stream)
            f, key = self.expand(indices), indices.astype("<u2").tobytes()
        else:
            f = self.sample_short(stream)
            key = encode_small(f)
        pk = self.encode_rq(self.multiply(self.invert(3 * f, self.q), g))
        fields = [key.ljust(self.small_bytes, b"\0"), encode_small(centre(g_inverse, 3)), pk]
        return pk, b"".join([*fields, stream.take(self.small_bytes), prefixed_hash(4, pk)])

    def seal(self, r, pk, key_hash):
        confirmation = prefixed_hash(2, prefixed_hash(3, encode_small(r)) + key_hash)
        return self.encode_rounded(self.multiply(self.decode_rq(pk), r)) + confirmation

    def encap(self, pk, stream):
        r = self.sample_short(stream)
        ct = self.seal(r, pk, prefixed_hash(4, pk))
        return ct, prefixed_hash(1, prefixed_hash(3, encode_small(r)) + ct)

    def decap(self, ct, sk, product_form=False):
        fields = Stream(sk)
        key, g_inverse = fields.take(self.small_bytes), fields.take(self.small_bytes)
        pk, rho = fields.take(self.pk_bytes), fields.take(self.small_bytes)
        if product_form:
            f = self.expand(np.frombuffer(key, "<u2", 2 * sum(self.sparse)) % 1024 % self.p)
        else:
            f = self.decode_small(key)
        e = centre(3 * self.multiply(self.decode_rounded(ct[:-32]), f), self.q)
        r = centre(self.multiply(e, self.decode_small(g_inverse)), 3)
        if np.count_nonzero(r) != self.w:
            r = np.array([1] * self.w + [0] * (self.p - self.w))
        if self.seal(r, pk, fields.take(32)) == ct:
            return prefixed_hash(1, prefixed_hash(3, encode_small(r)) + ct)
        return prefixed_hash(0, prefixed_hash(3, rho) + ct)


SCHEMES = (
    Scheme(653, 4621, 288, 994, 897, (7, 7, 4)),
    Scheme(761, 4591, 286, 1158, 1039, (7, 7, 4)),
    Scheme(857, 5167, 322, 1322, 1184, (8, 7, 5)),
)
