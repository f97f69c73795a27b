"""Installing compilers that come as binaries. Each route returns the compiler's program."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from ..errors import AvrleakError
from .catalogue import Entry
from .debian import Suite, suite_with
from .relocate import relocate
from .workshop import Workshop, fresh_folder, require_programs


def unpack_runnable(workshop: Workshop, suite: Suite, packages: Sequence[str]) -> None:
    workshop.progress(f"  {len(packages)} packages of Debian {suite.name}")
    suite.unpack(packages, fresh_folder(workshop.root))
    relocate(workshop)


def install_debian_gcc(workshop: Workshop, entry: Entry) -> Path:
    require_programs({"patchelf": "patchelf"})

    def fetch() -> None:
        suite = suite_with(workshop, entry.suites, "gcc-avr", entry.major)
        unpack_runnable(workshop, suite, suite.with_dependencies(["gcc-avr", "avr-libc"]))

    workshop.stage("fetching avr-gcc, binutils and avr-libc", fetch)
    return workshop.root / "usr/bin/avr-gcc"


def install_debian_clang(workshop: Workshop, entry: Entry) -> Path:
    require_programs({"patchelf": "patchelf"})
    major = entry.major

    def fetch() -> None:
        suite = suite_with(workshop, entry.suites, entry.id, major)
        # The rest of clang's own dependencies serve compiling for the host.
        libraries = suite.with_dependencies([f"libclang-cpp{major}"])
        unpack_runnable(workshop, suite, [entry.id, f"libclang-common-{major}-dev", *libraries])

    workshop.stage("fetching clang", fetch)
    return workshop.root / f"usr/lib/llvm-{major}/bin/clang"


def install_conda_clang(workshop: Workshop, entry: Entry) -> Path:
    if not shutil.which("micromamba"):
        raise AvrleakError("it comes from conda-forge, which needs micromamba on PATH")

    def fetch() -> None:
        shutil.rmtree(workshop.root)
        command = ["micromamba", "create", "--yes", "--quiet", f"--prefix={workshop.root}"]
        command += [f"--root-prefix={fresh_folder(workshop.work / 'mamba')}"]
        command += ["--override-channels", "--channel=conda-forge", "--safety-checks=enabled"]
        workshop.run([*command, entry.id])
        for file in workshop.root.glob("conda-meta/*.json"):
            package = json.loads(file.read_bytes())
            workshop.packages[package["name"]] = f"{package['version']} (conda-forge)"

    workshop.stage("fetching clang from conda-forge", fetch)
    return workshop.root / "bin" / entry.id
