"""The C variants, built for this machine from the sources that the suite lists."""

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from sntrup.fixtures import LIBRARY

from avrleak.spec.suite import load_suite

HARNESS = Path(__file__).with_name("harness")
FLAGS = "-std=c11 -O1 -Wall -Wextra -Wpedantic -Werror -fsanitize=undefined -shared -fPIC"


@cache
def suite():
    return load_suite(LIBRARY / "suite.toml")


def sources_of(name):
    (call,) = (call for call in suite().calls if call.name == name)
    return [str(source.path) for source in call.code.sources]


def pointer(array):
    return array.ctypes.data_as(ctypes.c_void_p)


class Library:
    def __init__(self, scheme, variant, defines):
        self.scheme = scheme
        sources = sources_of(f"{scheme.name}/{variant}/decap")
        with tempfile.TemporaryDirectory() as folder:
            built = Path(folder, "sntrup.so")
            command = ["cc", *FLAGS.split(), f"-DSNTRUP_P={scheme.p}", *defines, f"-I{LIBRARY}"]
            harness = [HARNESS / "random.c", HARNESS / "ranges.c"]
            subprocess.run([*command, *sources, *harness, "-o", built], check=True)
            self.c = ctypes.CDLL(str(built))

    def call(self, function, *arguments):
        """Arrays are passed by reference, and integers as size_t."""
        return getattr(self.c, function)(
            *(ctypes.c_size_t(a) if isinstance(a, int) else pointer(a) for a in arguments)
        )

    def _with_random(self, random, function, sizes, *inputs):
        source = np.frombuffer(random, np.uint8)
        self.call("provide_random", source, len(random))
        outputs = [np.full(size, 0xAA, np.uint8) for size in sizes]
        self.status = self.call(function, *outputs, *(np.frombuffer(i, np.uint8) for i in inputs))
        self.random_left = ctypes.c_size_t.in_dll(self.c, "random_left").value
        self.requests = ctypes.c_size_t.in_dll(self.c, "random_requests").value
        return tuple(output.tobytes() for output in outputs)

    def keygen(self, random):
        sizes = self.scheme.pk_bytes, self.scheme.sk_bytes
        return self._with_random(random, "crypto_kem_keypair", sizes)

    def encap(self, pk, random):
        return self._with_random(random, "crypto_kem_enc", (self.scheme.ct_bytes, 32), pk)

    def decap(self, ct, sk):
        return self._with_random(b"", "crypto_kem_dec", (32,), ct, sk)[0]


@cache
def library(scheme, variant, *defines):
    return Library(scheme, variant, defines)
