"""Running a compiler or one of its tools."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .model import BuildError

TIMEOUT_SECONDS = 600

# These describe the host's compiler, and would change a build without changing its cache key.
_HOST_SETTINGS = frozenset(
    {
        "CCC_OVERRIDE_OPTIONS",
        "COMPILER_PATH",
        "CPATH",
        "CPLUS_INCLUDE_PATH",
        "C_INCLUDE_PATH",
        "DEPENDENCIES_OUTPUT",
        "GCC_EXEC_PREFIX",
        "LIBRARY_PATH",
        "SUNPRO_DEPENDENCIES",
    }
)


def tool_environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name not in _HOST_SETTINGS}
    return kept | {"LC_ALL": "C"}


def kill_group(process: "subprocess.Popen[bytes]") -> None:
    """A driver's children, such as cc1, outlive it unless the whole group is killed."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def run_tool(
    command: Sequence[str | Path], timeout: float | None = None
) -> subprocess.CompletedProcess[str]:
    """Raises BuildError if the tool cannot start or hangs. Its exit status is the caller's."""
    timeout = timeout or TIMEOUT_SECONDS
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=tool_environment(),
            process_group=0,
        )
    except OSError as error:
        raise BuildError(f"cannot run {command[0]}: {error.strerror}") from None
    except ValueError:
        raise BuildError(f"an argument of {command[0]} holds a NUL character") from None
    with process:
        try:
            output, errors = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            kill_group(process)
            raise BuildError(f"{command[0]} did not finish in {timeout:g} s") from None
        except BaseException:
            kill_group(process)
            raise
    return subprocess.CompletedProcess(
        command, process.returncode, os.fsdecode(output), errors.decode(errors="replace")
    )
