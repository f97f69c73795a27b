"""NIST's known answers, which are not part of this repository."""

import json
import os
from pathlib import Path

import pytest

DEFAULT = Path(__file__).resolve().parents[3] / "shared" / "vectors" / "sntrup"


def _decoded(record):
    binary = {"keygen_random", "encap_random", "pk", "sk", "ct", "ss"}
    return {key: bytes.fromhex(value) if key in binary else value for key, value in record.items()}


def known_answers(scheme):
    path = Path(os.environ.get("SNTRUP_VECTORS", DEFAULT), f"{scheme.name}.json")
    if not path.exists():
        pytest.skip(f"no {path.name}; set SNTRUP_VECTORS to the folder of the known answers")
    return json.loads(path.read_text(), object_hook=_decoded)
