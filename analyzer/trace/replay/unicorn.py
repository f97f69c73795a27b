"""unicorn, the witness for ARM parts.

It confirms path and results. It has no cycles: those are the manuals' table, written apart from
the native core's, so they catch a slip in either copy but say nothing of the manuals themselves.
"""

import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from .model import Parting, ReplayedRun, ReplayError, failing_clearly

if TYPE_CHECKING:
    from ..job import Job

NAME = "unicorn"
_LIBRARY = "libunicorn.2.dylib" if sys.platform == "darwin" else "libunicorn.so.2"


def _library() -> str:
    """The package is found and not imported, which would take longer than most replays."""
    spec = find_spec("unicorn")
    if spec is None or spec.origin is None:
        raise ReplayError(
            "unicorn, which replays the runs of ARM parts, is missing; pip install unicorn"
        )
    bundled = Path(spec.origin).with_name("lib") / _LIBRARY
    return str(bundled) if bundled.is_file() else _LIBRARY  # a distribution keeps it apart


def run(job: "Job", inputs: Sequence[bytes], max_cycles: int) -> list[ReplayedRun]:
    with failing_clearly(NAME, "the binding to unicorn"):
        from .. import _unicorn

        runs = _unicorn.run(_library(), job.native(), inputs, max_cycles)
    return [ReplayedRun(*raw) for raw in runs]


def parting(job: "Job", first: bytes, second: bytes, max_cycles: int) -> Parting | None:
    with failing_clearly(NAME, "the binding to unicorn"):
        from .. import _unicorn

        raw = _unicorn.parting(_library(), job.native(), first, second, max_cycles)
    return None if raw is None else Parting(*raw)
