"""A child process that applies one function to tasks, and whose death is only an answer.

concurrent.futures and multiprocessing.Pool cannot say which task killed a process, and cannot
stop one that is inside native code.
"""

import contextlib
import gc
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn, Self

from .process import STOP_SIGNALS, describe_defect, use_one_thread

_MAX_GROWTH = 150 << 20
_MAX_GROWTH_WITH_SOLVER = 1 << 30  # loading it takes seconds, and most of this
_GRACE_SECONDS = 0.5  # one that is in native code does not react
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Failure:
    """The answer of a task that raised, or that took its process with it."""

    reason: str


class Worker:
    def __init__(self, pid: int, connection: Connection) -> None:
        self.pid = pid
        self.connection = connection
        self.alive = True

    @classmethod
    def forked(cls, function: Callable[[Any], object]) -> Self:
        """Shares what this process has loaded. For a parent with one thread."""
        ours, theirs = Pipe()
        parent = os.getpid()
        # Until the child has its own group and handlers, a Ctrl-C would unwind it into our code.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            pid = os.fork()
            if pid == 0:
                ours.close()
                _serve(theirs, function, parent)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        theirs.close()
        return cls(pid, ours)

    @classmethod
    def spawned(cls) -> Self:
        """A fresh interpreter, for a parent with threads. A task is a function of no arguments."""
        ours, theirs = Pipe()
        start = f"import {__name__} as worker; worker.serve_standard_input({os.getpid()})"
        pid = os.posix_spawn(
            sys.executable,
            [sys.executable, "-P", "-c", start],
            os.environ,
            file_actions=[(os.POSIX_SPAWN_DUP2, theirs.fileno(), 0)],
        )
        theirs.close()
        return cls(pid, ours)

    def send(self, task: object) -> None:
        with contextlib.suppress(OSError):  # `receive` tells of a death
            self.connection.send(task)

    def receive(self) -> Any:
        """The answer, or a Failure. Afterwards the worker may be no longer `alive`."""
        try:
            answer, retires = self.connection.recv()
        except (EOFError, OSError):
            return Failure(f"the worker process {_describe(self.stop())}")
        if retires:
            self.stop()
        return answer

    def has_exited(self) -> bool:
        """True also while a process that it started still holds its end of the pipe."""
        return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None

    def kill(self) -> None:
        """Ends it, and the simulator and solver that it started."""
        for kill in (os.killpg, os.kill):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                kill(self.pid, signal.SIGKILL)

    def stop(self) -> int:
        if not self.alive:
            return 0
        self.kill()
        self.alive = False
        self.connection.close()
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


def interrupt(workers: Sequence[Worker]) -> None:
    """A moment to end their compilers, which have process groups of their own."""
    for worker in workers:
        os.kill(worker.pid, signal.SIGTERM)
    deadline = time.monotonic() + _GRACE_SECONDS
    while time.monotonic() < deadline and not all(worker.has_exited() for worker in workers):
        time.sleep(0.01)


def _describe(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    cause = "; it may have run out of memory" if status == -signal.SIGKILL else ""
    return f"died of signal {-status} ({signal.strsignal(-status)}){cause}"


def serve_standard_input(parent: int) -> NoReturn:
    _serve(Connection(os.dup(0)), lambda task: task(), parent)


def _serve(connection: Connection, function: Callable[[Any], object], parent: int) -> NoReturn:
    try:
        _detach(parent)
        use_one_thread()
        gc.freeze()  # a collection would walk, and so copy, all that the parent has loaded
        at_start = _resident_bytes()
        while True:
            task = connection.recv()
            try:
                answer = function(task)
            except Exception as error:
                answer = Failure(describe_defect(error))
            limit = _MAX_GROWTH_WITH_SOLVER if "angr" in sys.modules else _MAX_GROWTH
            connection.send((answer, _resident_bytes() - at_start > limit))
    finally:
        os._exit(1)


def _detach(parent: int) -> None:
    """Leaves the terminal's process group, so that the parent alone decides what Ctrl-C does."""
    os.setpgid(0, 0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # drops one that is pending
        signal.signal(number, signal.default_int_handler)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def _resident_bytes() -> int:
    try:
        with open("/proc/self/statm", "rb", 0) as pages:
            return int(pages.read(100).split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:
        return 0
