"""The second engine, for the cores that simavr lacks.

It confirms path and results. Its cycles are the manual's table, written apart from the native
core's, so they catch a slip in either copy but say nothing of the manual itself.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .model import Parting, ReplayedRun, failing_clearly

if TYPE_CHECKING:
    from ..job import Job

NAME = "the second engine"
FAMILIES = ("AVRxm", "AVRxt", "AVRrc")


def run(job: "Job", inputs: Sequence[bytes], max_cycles: int) -> list[ReplayedRun]:
    with failing_clearly(NAME, NAME):
        from .. import _stepper

        return [ReplayedRun(*raw) for raw in _stepper.run(job.native(), inputs, max_cycles)]


def parting(job: "Job", first: bytes, second: bytes, max_cycles: int) -> Parting | None:
    with failing_clearly(NAME, NAME):
        from .. import _stepper

        raw = _stepper.parting(job.native(), first, second, max_cycles)
    return None if raw is None else Parting(*raw)
