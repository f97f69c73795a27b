"""The test that ends a compiler's installation."""

from pathlib import Path

from ..errors import AvrleakError
from ..image.load import load_image
from ..image.mcu import find_mcu
from ..spec.model import Call, Code, Prototype
from .convention import return_register
from .faults import explain
from .options import Options
from .subject import Stopped, Subject, confirm


def run_function(elf: Path, mcu: str, function: str) -> int:
    """The 16-bit result of a function with no arguments, on which simavr and the core agree."""
    call = Call(function, Prototype(function, (), 2, function), Code(image=elf))
    options = Options(max_cycles=10_000_000)
    try:
        run = Subject(load_image(elf, find_mcu(mcu)), call, options).usual
    except Stopped as stopped:
        assert stopped.run.trace.stop is not None
        cause = explain(stopped.run.core.job, stopped.run.trace.stop, options.max_cycles)
        raise AvrleakError(f"{function} on {mcu}: {cause}") from None
    confirm(run)
    return int.from_bytes(run.trace.memory[return_register(2) :][:2], "little")
