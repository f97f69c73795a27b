"""The C variants built for this machine, from the source lists in suite.toml."""

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from ntruencrypt import model

from avrleak.spec.suite import load_suite

OK, REJECTED, BAD_KEY, BAD_LENGTH, NO_RANDOMNESS = range(5)
FLAGS = ["-std=c11", "-O1", "-fPIC", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
GUARD = b"\xa5" * 32  # follows every buffer, and must survive


@cache
def suite_calls():
    return {call.name: call for call in load_suite(model.LIBRARY / "suite.toml").calls}


def variants_of(name):
    return ("standard", "product" if model.SETS[name].product_form else "pattern", "ct", "avr")


def sources_of(name, variant):
    return [source.path for source in suite_calls()[f"{name}/{variant}/keygen"].code.sources]


BUILDS = [(name, variant) for name in model.SETS for variant in variants_of(name)[:3]]


@cache
def _scratch():
    return tempfile.TemporaryDirectory(prefix="ntruencrypt-")


@cache
def library(name, variant):
    folder = Path(_scratch().name, name)
    folder.mkdir(exist_ok=True)
    sources = [*sources_of(name, variant), Path(__file__).with_name("host_support.c")]
    objects = [folder / f"{source.stem}.o" for source in sources]
    new = [source for source, built in zip(sources, objects, strict=True) if not built.exists()]
    if new:
        subprocess.run(["cc", *FLAGS, f"-DNTRU_SET={name}", "-c", *new], cwd=folder, check=True)
    subprocess.run(["cc", "-shared", "-o", folder / f"{variant}.so", *objects], check=True)
    return Library(model.SETS[name], ctypes.CDLL(str(folder / f"{variant}.so")))


class Library:
    def __init__(self, params, code):
        self.params, self.code = params, code
        self.private_key_bytes = (model.LIBRARY / "fixtures" / f"{params.name}.sk").stat().st_size

    def call(self, function, *arguments, randomness=b""):
        """Returns the result's low byte. A bytearray is updated in place."""
        supply = ctypes.create_string_buffer(randomness)
        ctypes.c_void_p.in_dll(self.code, "supply").value = ctypes.addressof(supply)
        ctypes.c_size_t.in_dll(self.code, "supply_left").value = len(randomness)
        passed = [
            ctypes.c_size_t(a)
            if isinstance(a, int)
            else ctypes.create_string_buffer(bytes(a) + GUARD)
            for a in arguments
        ]
        unused = [None] * (6 - len(passed))
        result = self.code.watch(getattr(self.code, function), *passed, *unused) & 0xFF
        for argument, buffer in zip(arguments, passed, strict=True):
            if isinstance(argument, bytearray):
                argument[:] = buffer.raw[: len(argument)]
            if not isinstance(argument, int):
                assert buffer.raw[:-1] == argument + GUARD
        return result

    def leftovers(self):
        """The dead stack after the last call."""
        return bytes((ctypes.c_ubyte * 32768).in_dll(self.code, "leftovers"))

    def keygen(self, randomness):
        public_key = bytearray(5 + self.params.ciphertext_bytes)
        private_key = bytearray(self.private_key_bytes)
        status = self.call("ntru_keygen", public_key, private_key, randomness=randomness)
        return status, bytes(public_key), bytes(private_key)

    def encrypt(self, public_key, message, randomness):
        ciphertext = bytearray(self.params.ciphertext_bytes)
        arguments = ciphertext, message, len(message), public_key, len(public_key)
        return self.call("ntru_encrypt", *arguments, randomness=randomness), bytes(ciphertext)

    def decrypt(self, private_key, ciphertext):
        message, length = bytearray(b"\xee" * self.params.max_message), bytearray(b"\xee" * 8)
        arguments = message, length, ciphertext, len(ciphertext), private_key, len(private_key)
        status = self.call("ntru_decrypt", *arguments)
        size = ctypes.c_size_t.from_buffer(length).value
        assert size <= len(message) and not any(message[size:])
        return status, bytes(message[:size])

    def hash(self, data):
        digest = bytearray(self.params.hash_bytes)
        self.call("ntru_hash", digest, data, len(data))
        return bytes(digest)
