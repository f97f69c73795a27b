"""The suite's keys and ciphertexts. To write them, run this module from tests/ with -m."""

import hashlib

from ntruencrypt import model

FOLDER = model.LIBRARY / "fixtures"


def seeded(seed, size):
    """What `random:SEED` gives in a suite."""
    return hashlib.shake_128(seed.encode()).digest(size)


def make(params):
    """With these seeds no set retries, so the first example's cycles are those of one attempt."""
    public_key, private_key = model.keygen(params, seeded("key", 128))
    message = seeded("message", params.max_message)
    ciphertext, passes = model.attempt(params, public_key, message, seeded("b", params.b_bytes))
    assert passes
    return {"pk": public_key, "sk": private_key, "ct": ciphertext}


def kernel_inputs():
    """Valid inputs that `random:SEED` cannot give."""
    params = model.SETS["ees443ep1"]
    stream = seeded("2", 8 * 44)  # the positions of `random:2`, which the division is given
    positions = [int.from_bytes(stream[i : i + 8], "little") % 443 for i in range(0, 8 * 44, 8)]
    inverse = model.invert_mod2(443, model.bits_of(model.private_f(params, positions)))
    yield "inverse.bin", inverse.to_bytes(56, "little")
    yield "padded.bin", (seeded("b", 32) + bytes([20]) + seeded("message", 20)).ljust(84, b"\0")
    for params in (model.SETS["ees443ep1"], model.SETS["ees401ep1"]):
        yield f"{params.name}.f", model.secret_part(params, model.shaped(params, params.hash(b"F")))


def all_files():
    for name, params in model.SETS.items():
        for suffix, content in make(params).items():
            yield f"{name}.{suffix}", content
    yield from kernel_inputs()


if __name__ == "__main__":
    for name, content in all_files():
        (FOLDER / name).write_bytes(content)
