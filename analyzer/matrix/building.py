"""A cell's image. A run that finds every cell finished does without this."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import AvrleakError
from ..harness.needs import needs_of
from ..toolchain.build import build
from ..toolchain.model import Build, BuildError, BuildRequest
from ..toolchain.runtime import refuse_for_image
from .listed import variants
from .plan import Cell

if TYPE_CHECKING:
    from ..image.model import Image


def build_cell(cell: Cell, builds: Path) -> Build:
    code = cell.call.code
    if cell.compiler is None:
        assert code.image is not None
        refuse_for_image(code)
        return Build(code.image, commands=())
    if cell.obstacle:
        raise cell.obstacle.error()
    (usual, _), *others = variants(code, cell.mcu.name, cell.opt)
    request = BuildRequest(usual, cell.compiler, cell.mcu.name, cell.opt, needs_of(cell.call))
    request, first = _with_vtables(request, build(request, builds), builds, cell)
    for variant, file in others:
        if not _gives_same_program(replace(request, code=variant), builds, first, cell):
            raise AvrleakError(
                f"compile_commands.json lists {file} more than once, with flags that give other "
                "code; keep the entries of one build"
            )
    return first


def _with_vtables(
    request: BuildRequest, first: Build, builds: Path, cell: Cell
) -> tuple[BuildRequest, Build]:
    """Only a first build tells which tables of virtual functions the call's objects need."""
    if cell.call.is_pending:
        from ..harness.typed.calls import wanted_symbols

        for wanted in wanted_symbols(load_built(cell, first), cell.call):
            more = replace(
                request, needs=replace(request.needs, keep=(*request.needs.keep, wanted))
            )
            with suppress(BuildError):  # then the object's pointer to it is left out
                request, first = more, build(more, builds)
    return request, first


def _gives_same_program(request: BuildRequest, builds: Path, first: Build, cell: Cell) -> bool:
    try:
        other = build(request, builds)
    except BuildError:
        return False
    return load_built(cell, other).flash == load_built(cell, first).flash


def load_built(cell: Cell, built: Build) -> "Image":
    from ..image.load import load_image
    from ..image.names import matches

    image = load_image(built.elf, cell.mcu, cell.call.code.eeprom)
    displaced = cell.call.displaced_random
    if displaced and any(matches(displaced, symbol.name) for symbol in image.symbols):
        raise AvrleakError(
            f"--random takes the place of the suite's {displaced}, which the code still uses, so "
            "its bytes would no longer be secret; a call has one random source"
        )
    return image if built.lines_reliable else replace(image, relaxed=True)
