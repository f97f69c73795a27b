"""What a replayer offers, and what it answers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ...errors import AvrleakError

if TYPE_CHECKING:
    from ..job import Job


class ReplayError(AvrleakError):
    """The replayer is missing, died, or could not end the run."""


@contextmanager
def failing_clearly(replayer: str, module: str) -> Iterator[None]:
    """Around the import of a native module, and a call into it."""
    try:
        yield
    except ImportError:
        raise ReplayError(f"{module} is not built; install avrleak again") from None
    except (RuntimeError, ValueError, TypeError, IndexError) as error:
        raise ReplayError(f"{replayer} could not run the code: {error}") from None


class ReplayedRun(NamedTuple):
    cycles: int
    disclosed: int
    memory: bytes  # for `Job.read`
    outputs: int  # as in a `Trace`


class Parting(NamedTuple):
    address: int
    cycles: int  # before that instruction
    first_goes_to: int
    second_goes_to: int


class Replayer(Protocol):
    @property
    def NAME(self) -> str:
        """As a sentence has it."""

    def run(self, job: "Job", inputs: Sequence[bytes], max_cycles: int) -> list[ReplayedRun]:
        """Give it only inputs that the native core has run without a fault."""

    def parting(self, job: "Job", first: bytes, second: bytes, max_cycles: int) -> Parting | None:
        """The first timed instruction after which the two runs differ in place or time."""
