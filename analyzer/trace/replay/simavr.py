"""simavr, the independent witness. It is not memory-safe, so it runs in a process of its own."""

import ctypes
import hashlib
import os
import re
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...child import Child, ChildDied
from .model import Parting, ReplayedRun, ReplayError

if TYPE_CHECKING:  # a run that the cache serves needs only simavr's version
    from ..job import Job

NAME = "simavr"
_REQUESTS_PER_CHILD = 200  # simavr does not free all that it allocates for an MCU


class SimavrError(ReplayError):
    """simavr is missing, died, or could not end the run."""


def _library() -> str:
    spec = find_spec("avrleak.trace._simavr")
    if spec is None or spec.origin is None:
        raise SimavrError("the binding to simavr is not built; install avrleak again")
    return spec.origin


_child: Child | None = None


def _ask(function: str, *arguments: Any) -> Any:
    global _child
    if _child is None or not _child.is_usable or _child.requests >= _REQUESTS_PER_CHILD:
        _child = Child(Path(__file__).with_name("simavr_child.py"), _library())
    try:
        succeeded, reply = _child.ask(function, *arguments)
    except ChildDied as death:
        message = f"simavr's process ended with status {death.status}. {death.last_line}"
        raise SimavrError(message) from None
    if not succeeded:
        raise SimavrError(f"simavr could not run the code: {reply}")
    return reply


def run(
    job: "Job", inputs: Sequence[bytes], max_cycles: int, *, batched: bool = True
) -> list[ReplayedRun]:
    """simavr notices no fault, so give it only inputs that the native core has run."""
    return [ReplayedRun(*raw) for raw in _ask("run", job.native(), inputs, max_cycles, batched)]


def parting(job: "Job", first: bytes, second: bytes, max_cycles: int) -> Parting | None:
    raw = _ask("parting", job.native(), first, second, max_cycles)
    return None if raw is None else Parting(*raw)


@cache
def version() -> str:
    """libsimavr cannot tell its version, so this is that of the .pc file beside the loaded one."""
    binding = Path(_library())
    linked = Path(_linked_library(binding)).resolve()
    digest = hashlib.sha256(binding.read_bytes() + linked.read_bytes()).hexdigest()[:8]
    description = linked.parent / "pkgconfig" / "simavr.pc"
    text = description.read_text(errors="replace") if description.is_file() else ""
    found = re.search(r"^Version:\s*(\S+)", text, re.MULTILINE)
    return f"{found[1] if found else 'unknown'} (binding {digest})"


def _linked_library(binding: Path) -> str:
    """Loading it runs none of its code. The binding holds it if it was linked statically."""

    class Symbol(ctypes.Structure):
        _fields_ = (("file", ctypes.c_char_p), ("rest", ctypes.c_void_p * 3))

    try:
        address, symbol = ctypes.cast(ctypes.CDLL(str(binding)).avr_init, ctypes.c_void_p), Symbol()
    except (OSError, AttributeError):
        return str(binding)
    found = ctypes.CDLL(None).dladdr(address, ctypes.byref(symbol))
    return os.fsdecode(symbol.file) if found else str(binding)
