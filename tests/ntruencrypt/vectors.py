"""The reference implementation's vectors, which are not part of this repository."""

import json
import os
from functools import cache
from pathlib import Path

import pytest

_BESIDE_THE_CHECKOUT = Path(__file__).parents[3] / "shared" / "vectors"
FOLDER = Path(os.environ.get("AVRLEAK_VECTORS", _BESIDE_THE_CHECKOUT)) / "ntruencrypt"

needs_vectors = pytest.mark.skipif(
    not FOLDER.is_dir(), reason="the reference vectors are absent; set AVRLEAK_VECTORS"
)


@cache
def read(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


def cases(name):
    for case in read(name)["cases"]:
        keys = ("public_blob", "private_blob", "message", "ciphertext")
        yield {
            **{key: bytes.fromhex(case[key]) for key in keys},
            "seeds": bytes.fromhex(case["seed_F"] + case["seed_g"]),
            "every_b": bytes.fromhex("".join([*case["b_rejected"], case["b"]])),
        }


def altered(name):
    """What was changed, the private key, and a ciphertext that strict decryption rejects."""
    for entry in read(name)["altered"]:
        private_key = read(name)["cases"][entry["case"]]["private_blob"]
        yield entry["what"], bytes.fromhex(private_key), bytes.fromhex(entry["ciphertext"])
