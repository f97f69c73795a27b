"""Builds the native core and the binding to libsimavr. The rest is in pyproject.toml."""

from pathlib import Path

from pybind11.setup_helpers import ParallelCompile, Pybind11Extension
from setuptools import setup

NATIVE = Path("analyzer/trace/native")
SIMAVR_SOURCE = NATIVE / "simavr_module.cpp"
HEADERS = sorted(str(path) for path in NATIVE.glob("*.hpp"))


def extension(name: str, sources: list[Path], libraries: list[str]) -> Pybind11Extension:
    return Pybind11Extension(
        name,
        sorted(str(path) for path in sources),
        depends=HEADERS,
        libraries=libraries,
        cxx_std=20,
        # Vectorising the prover's small structs stalls their loads behind narrower stores.
        extra_compile_args=["-O2", "-g0", "-fno-tree-slp-vectorize", "-Wno-psabi"],
    )


core_sources = [path for path in NATIVE.glob("*.cpp") if path != SIMAVR_SOURCE]
ParallelCompile("AVRLEAK_BUILD_JOBS").install()
setup(
    ext_modules=[
        extension("avrleak.trace._core", core_sources, []),
        extension("avrleak.trace._simavr", [SIMAVR_SOURCE], ["simavr"]),
    ]
)
