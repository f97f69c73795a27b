"""Times whole commands, and how they scale. Run it on an idle machine.

docs/performance.md has the method and the current figures.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from avrleak.files import cache_home

AVRLEAK = Path(sys.executable).with_name("avrleak")
QUICK = ["check", "sntrup", "ntruencrypt", "corpus", "--profile", "quick", "--expect"]
SOURCE = """#include <stdint.h>
uint16_t mod3(uint16_t x) { return x % 3; }
uint32_t mix(uint32_t x, uint32_t rounds) {
    while (rounds--) x += x << 8 ^ SALT;
    return x;
}
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # of the largest process


class Bench:
    """Runs avrleak with the installed compilers and a cache of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (folder / "small.c").write_text(SOURCE)

    def empty_cache(self) -> None:
        cache = self.folder / "cache"
        shutil.rmtree(cache, ignore_errors=True)
        cache.mkdir()
        (cache / "compilers").symlink_to(cache_home() / "compilers")

    def run(self, *arguments: str, cold: bool = True) -> Cost:
        if cold:
            self.empty_cache()
        environment = {**os.environ, "AVRLEAK_CACHE": str(self.folder / "cache")}
        start = time.perf_counter()
        process = subprocess.Popen(
            [AVRLEAK, *arguments], cwd=self.folder, env=environment, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1):
            sys.exit(f"avrleak {' '.join(arguments)} exited with {process.returncode}")
        wall = time.perf_counter() - start
        return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)

    def best(self, *arguments: str) -> Cost:
        return min(self.run(*arguments) for _ in range(3))

    def mixing(self, rounds: int, cells: int = 1, jobs: int = 1) -> Cost:
        """Each cell has other machine code, so that none is analysed for another."""
        prototype = f"uint32_t mix(secret uint32_t x, uint32_t rounds = {rounds})"
        calls = "".join(
            f'[[call]]\nname = "mix{salt}"\nprototype = "{prototype}"\ndefines = ["SALT={salt}"]\n'
            for salt in range(1, cells + 1)
        )
        (self.folder / "mix.toml").write_text(f'version = 1\nsources = ["small.c"]\n{calls}')
        return self.run("check", "mix.toml", "--jobs", str(jobs))


def show(what: str, figure: str) -> None:
    print(f"| {what} | {figure} |", flush=True)


def show_scaling(what: str, small: Cost, large: Cost) -> None:
    memory = f"{small.megabytes:.0f} and {large.megabytes:.0f} MB"
    show(what, f"{large.cpu / small.cpu:.1f} times the CPU time; {memory}")


def main(bench: Bench) -> None:
    print("\n| what | measured |\n|---|---|")
    show("`avrleak --help`", f"{bench.best('--help').wall:.2f} s")
    small = ["check", "small.c", "-DSALT=1", "--call", "uint16_t mod3(secret uint16_t x)"]
    show("`x % 3` from source to `proven`", f"{bench.best(*small, '-O2').wall:.2f} s")
    show("`x % 3` from source to `leak`", f"{bench.best(*small, '-Os').wall:.2f} s")
    show_scaling("ten times the cycles", bench.mixing(10**6), bench.mixing(10**7))
    show_scaling("ten times the cells", bench.mixing(10, 15), bench.mixing(10, 150))
    one, two = (bench.mixing(100_000, 80, jobs) for jobs in (1, 2))
    show("two jobs against one, 80 cells", f"{one.wall / two.wall:.2f} times as fast")
    decap = ["check", "sntrup", "--only", "sntrup761/ct/keygen,sntrup761/plain/decap"]
    worker = bench.run(*decap, "--cc", "system", "-Os", "--jobs", "1")
    show("the largest process, for whole operations", f"{worker.megabytes:.0f} MB")
    if "--without-quick" not in sys.argv:
        flags = [*QUICK, "--out", "report"]
        show("the checks of `make`, cold cache", f"{bench.run(*flags).wall:.0f} s")
        show("the checks of `make`, warm cache", f"{bench.run(*flags, cold=False).wall:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="avrleak-bench-") as name:
        main(Bench(Path(name)))
