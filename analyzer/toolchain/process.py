"""Running a compiler or one of its tools."""

import contextlib
import os
import select
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ..files import decode_source
from ..store import temporary_folder
from .model import BuildError

TIMEOUT_SECONDS = 600

_BRIEF_MILLISECONDS = 50

# These describe the host's compiler, and would change a build without changing its cache key.
_HOST_SETTINGS = frozenset(
    {
        "BINUTILS_ROOT",
        "CCC_OVERRIDE_OPTIONS",
        "COMPILER_PATH",
        "CPATH",
        "CPLUS_INCLUDE_PATH",
        "C_INCLUDE_PATH",
        "DEPENDENCIES_OUTPUT",
        "GCC_EXEC_PREFIX",
        "GCC_ROOT",
        "GNUTARGET",
        "LDEMULATION",
        "LIBRARY_PATH",
        "LPATH",
        "SUNPRO_DEPENDENCIES",
    }
)


_lastings: "dict[tuple[int, int], _Lasting]" = {}  # by process and thread


def tool_environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name not in _HOST_SETTINGS}
    return kept | {"LC_ALL": "C"}


@contextlib.contextmanager
def tied_group() -> Iterator[int]:
    """A process group that ends with this block, or with this process, even by SIGKILL.

    A driver's children, such as cc1, outlive it unless the whole group is killed.
    """
    # The system closes a dead process's pipes, and the shell exits at the end of its input.
    with subprocess.Popen(
        ["/bin/sh"],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={},
        process_group=0,
    ) as leader:
        assert leader.stdin is not None
        try:
            leader.stdin.write(b"trap 'kill -s KILL 0' EXIT\n")
            yield leader.pid
        finally:
            kill_group(leader.pid)


class _Lasting:
    """What serves tool after tool. A step that is cut short takes its group and folder with it."""

    def __init__(self) -> None:
        self._stack = contextlib.ExitStack()
        self._group: int | None = None
        self._empty_folders: list[TemporaryDirectory[str]] = []

    @contextlib.contextmanager
    def group(self) -> Iterator[int]:
        try:
            if self._group is None or _has_exited(self._group):
                self._stack.close()
                self._group = self._stack.enter_context(tied_group())
            yield self._group
        except BaseException:
            self._group = None
            self._stack.close()
            raise

    @contextlib.contextmanager
    def folder(self) -> Iterator[str]:
        folder = self._empty_folders.pop() if self._empty_folders else temporary_folder()
        with contextlib.ExitStack() as removal:
            yield removal.enter_context(folder)
            with contextlib.suppress(OSError):
                for name in os.listdir(folder.name):
                    os.unlink(os.path.join(folder.name, name))
                removal.pop_all()
                self._empty_folders.append(folder)


def serve_many_tools() -> None:
    """For a worker: from now on this thread's tools share a group and a folder.

    A shell for each costs as much as a small link, and removing a folder waits for the disk.
    """
    if _lasting() is None:
        _lastings[os.getpid(), threading.get_ident()] = _Lasting()


def _lasting() -> _Lasting | None:
    return _lastings.get((os.getpid(), threading.get_ident()))


def scratch_folder() -> contextlib.AbstractContextManager[str]:
    """An empty one, for what a tool writes."""
    return lasting.folder() if (lasting := _lasting()) else temporary_folder()


def _has_exited(child: int) -> bool:
    return os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def kill_group(group: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def run_tool(
    command: Sequence[str | Path], timeout: float | None = None
) -> subprocess.CompletedProcess[str]:
    """Raises BuildError if the tool cannot start or hangs. Its exit status is the caller's."""
    timeout = timeout or TIMEOUT_SECONDS
    lasting = _lasting()
    try:
        with (
            lasting.group() if lasting else tied_group() as group,
            _start(command, group) as process,
        ):
            try:
                _let_finish(process)
                output, errors = process.communicate(timeout=timeout)
            except BaseException:
                kill_group(group)
                raise
    except subprocess.TimeoutExpired:
        raise BuildError(f"{command[0]} did not finish in {timeout:g} s") from None
    except OSError as error:
        raise BuildError(f"cannot run {command[0]}: {error.strerror}") from None
    except ValueError:
        raise BuildError(f"an argument of {command[0]} holds a NUL character") from None
    return subprocess.CompletedProcess(
        command, process.returncode, os.fsdecode(output), os.fsdecode(errors)
    )


def _start(command: Sequence[str | Path], group: int) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        command,
        bufsize=0,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=tool_environment(),
        process_group=group,
    )


def _let_finish(process: "subprocess.Popen[bytes]") -> None:
    """Most tools are brief. `communicate` wakes for each line, and then polls for their end."""
    with contextlib.suppress(AttributeError, OSError):  # only Linux has such descriptors
        end = os.pidfd_open(process.pid)
        try:
            waiting = select.poll()
            waiting.register(end)
            waiting.poll(_BRIEF_MILLISECONDS)
        finally:
            os.close(end)


def readable(output: str) -> str:
    """A tool's output holds file names and source text as the bytes that they are."""
    return decode_source(os.fsencode(output))
