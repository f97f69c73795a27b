"""Building each cell of `avrleak trace`, and showing its run."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rich.console import Console

from ..check.options import Options
from ..errors import AvrleakError
from ..matrix.building import build_cell, load_built
from ..matrix.cell import declared
from ..matrix.plan import Cell
from ..matrix.pool import run_batches
from ..matrix.run import open_workspace
from ..matrix.worker import Failure
from ..report.cells import build_name
from ..report.console import badge, say, say_indented
from ..report.status import FAILED, PASSED
from ..result import Verdict
from ..toolchain.model import Skipped

_Shown = str | tuple[Verdict, str]  # the trace, or why there is none


def trace_cells(cells: Sequence[Cell], options: Options, cache: bool) -> int:
    console = Console()
    traced = failed = 0

    def show(cell: Cell, answer: _Shown | Failure) -> None:
        nonlocal traced, failed
        say(console, (cell.call.name, "bold"), f"  {build_name(cell.key[1:])}")
        if isinstance(answer, str):
            console.file.write(answer)
            traced += 1
        else:
            verdict, why = (Verdict.ERROR, answer.reason) if isinstance(answer, Failure) else answer
            say(console, "  ", badge(verdict))
            say_indented(console, why)
            failed += verdict is Verdict.ERROR
        console.print()

    with open_workspace(options, cache) as workspace:
        run_batches(partial(_trace, options, workspace.builds, console), [cells], 1, show)
    return PASSED if traced and not failed else FAILED


def _trace(options: Options, builds: Path, console: Console, cell: Cell) -> _Shown:
    from .trace import show_trace

    try:
        built = build_cell(cell, builds)
        image = load_built(cell, built)
        with console.capture() as captured:
            for warning in built.warnings:
                say_indented(console, f"warning: {warning}")
            show_trace(image, *declared(cell, built, image), options, console)
    except Skipped as error:
        return Verdict.SKIPPED, str(error)
    except AvrleakError as error:
        return Verdict.ERROR, str(error)
    return captured.get()
