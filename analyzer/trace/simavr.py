"""simavr, the independent witness. It is not memory-safe, so it runs in a process of its own."""

import atexit
import hashlib
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import AvrleakError
from .job import Job

_REQUESTS_PER_WORKER = 200  # simavr does not free all that it allocates for an MCU


class SimavrError(AvrleakError):
    """simavr is missing, died, or could not end the run."""


class SimavrRun(NamedTuple):
    cycles: int
    disclosed: int
    memory: bytes  # all of data space at the end


class Parting(NamedTuple):
    address: int
    cycles: int  # before that instruction
    first_goes_to: int
    second_goes_to: int


def _library() -> str:
    spec = find_spec(f"{__package__}._simavr")
    if spec is None or spec.origin is None:
        raise SimavrError("the binding to simavr is not built; install avrleak again")
    return spec.origin


class _Worker:
    def __init__(self) -> None:
        script = Path(__file__).with_name("simavr_worker.py")
        self.owner = os.getpid()
        self.requests = 0
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", str(script), _library()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )

    def ask(self, function: str, arguments: tuple[Any, ...]) -> tuple[bool, Any]:
        assert self._process.stdin is not None and self._process.stdout is not None
        self.requests += 1
        try:
            pickle.dump((function, arguments), self._process.stdin)
            self._process.stdin.flush()
            reply: tuple[bool, Any] = pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            status = self._process.wait()
            self._log.seek(0)
            said = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise SimavrError(f"simavr's process ended with status {status}. {said}") from None
        return reply

    def close(self) -> None:
        if self.owner == os.getpid():
            self._process.kill()
            with suppress(OSError), self._log, self._process:
                pass


_worker: _Worker | None = None


@atexit.register
def _close() -> None:
    global _worker
    if _worker is not None:
        _worker.close()
    _worker = None


def _ask(function: str, *arguments: Any) -> Any:
    global _worker
    if _worker is None or _worker.owner != os.getpid() or _worker.requests >= _REQUESTS_PER_WORKER:
        _close()
        _worker = _Worker()
    try:
        succeeded, reply = _worker.ask(function, arguments)
    except BaseException:
        _close()
        raise
    if not succeeded:
        raise SimavrError(f"simavr could not run the code: {reply}")
    return reply


def run(
    job: Job, inputs: Sequence[bytes], max_cycles: int, *, batched: bool = True
) -> list[SimavrRun]:
    """simavr notices no fault, so give it only inputs that the native core has run."""
    return [SimavrRun(*raw) for raw in _ask("run", job.native(), inputs, max_cycles, batched)]


def parting(job: Job, first: bytes, second: bytes, max_cycles: int) -> Parting | None:
    """The first timed instruction after which the two runs differ in place or time."""
    raw = _ask("parting", job.native(), first, second, max_cycles)
    return None if raw is None else Parting(*raw)


@cache
def version() -> str:
    """libsimavr cannot tell its version, so this has pkg-config's word and our binding's digest."""
    digest = hashlib.sha256(Path(_library()).read_bytes()).hexdigest()[:8]
    for pattern in ("lib/*/pkgconfig", "lib*/pkgconfig", "local/lib/pkgconfig"):
        for description in Path("/usr").glob(f"{pattern}/simavr.pc"):
            for line in description.read_text(errors="replace").splitlines():
                if line.startswith("Version:"):
                    return f"{line.partition(':')[2].strip()} (binding {digest})"
    return f"unknown (binding {digest})"
