"""Count decryption failures of product-form keys, in the model that the library is held to.

Run it with `PYTHONPATH=tests python -m sntrup.failures`.
"""

from dataclasses import dataclass

import numpy as np
from sntrup.fixtures import seeded
from sntrup.model import SCHEMES, Stream, centre

FFT_LENGTH = 2048


@dataclass
class Noise:
    failures: int = 0
    largest: int = 0  # of the coefficients of 3fc before reduction; a failure needs over q / 2
    largest_in_f: int = 0


def multiply_rows(scheme, rows, factor):
    spectrum = np.fft.rfft(rows, FFT_LENGTH) * np.fft.rfft(factor, FFT_LENGTH)
    product = np.rint(np.fft.irfft(spectrum)).astype(np.int64)
    p = scheme.p
    out = product[:, :p] + product[:, p : 2 * p]
    out[:, 1:] += product[:, p : 2 * p - 1]
    return out


def measure(scheme, keys, messages):
    random = np.random.default_rng(scheme.p)
    noise = Noise()
    for key in range(keys):
        pk, sk = scheme.keygen(Stream(seeded(f"key {key}")), product_form=True)
        f = scheme.expand(np.frombuffer(sk, "<u2", 2 * sum(scheme.sparse)))
        g_inverse = scheme.decode_small(sk[scheme.small_bytes :])
        stream = Stream(random.bytes(4 * scheme.p * messages))
        r = np.array([scheme.sample_short(stream) for _ in range(messages)])
        c = 3 * scheme.round_digits(multiply_rows(scheme, r, scheme.decode_rq(pk))) - scheme.q // 2
        e = centre(3 * multiply_rows(scheme, c, f), scheme.q)
        recovered = centre(multiply_rows(scheme, e, g_inverse), 3)
        noise.failures += int((recovered != r).any(axis=1).sum())
        noise.largest = max(noise.largest, int(abs(e).max()))
        noise.largest_in_f = max(noise.largest_in_f, int(abs(f).max()))
    return noise


if __name__ == "__main__":
    for scheme in SCHEMES:
        print(scheme.name, measure(scheme, keys=100, messages=1000), "limit", scheme.q // 2)
