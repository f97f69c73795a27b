"""Cells whose build and result are both in the cache. They need no worker."""

from contextlib import suppress
from pathlib import Path

from ..harness.needs import needs_of
from ..spec.model import Call
from ..store import Store
from ..toolchain.build import cached_build
from ..toolchain.inputs import Moment
from ..toolchain.model import Build, BuildRequest, Needs, Skipped
from .cell import Done, Workspace, refuse_obstacle, source_digest
from .plan import Cell


class Lookup:
    """For one pass over the cells, before any is built: it looks at each source and header once.

    The plan keeps its calls alive, so their ids stand for them.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._builds = Store(workspace.builds)
        self._moment = Moment()
        self._needs: dict[int, Needs | None] = {}
        self._quoted: dict[tuple[str, int, Path], str] = {}

    def find(self, cell: Cell) -> Done | None:
        # Whatever else goes wrong, a worker meets it again, and there it costs one cell.
        with suppress(Exception):
            try:
                built = self._build(cell)
            except Skipped as error:
                return self._workspace.unchecked(cell, error, None)
            if built:
                key = self._workspace.key_of(cell, built)
                return self._workspace.finished(key, cell, self._source_digest)
        return None

    def _build(self, cell: Cell) -> Build | None:
        call = cell.call
        if id(call) not in self._needs:
            self._needs[id(call)] = None if _reads_an_image(call) else needs_of(call)
        if cell.compiler is None or (needs := self._needs[id(call)]) is None:
            return None
        refuse_obstacle(cell)
        request = BuildRequest(call.code, cell.compiler, cell.mcu.name, cell.opt, needs)
        return cached_build(request, self._builds, self._moment)

    def _source_digest(self, file: str, cell: Cell, folder: Path) -> str:
        """Only a sketch's depends on the part, and `cached_build` has none of those."""
        key = file, id(cell.call.code), cell.root
        if key not in self._quoted:
            self._quoted[key] = source_digest(file, cell, folder)
        return self._quoted[key]


def _reads_an_image(call: Call) -> bool:
    """Before its key is known. That is left to a worker."""
    return call.is_pending or any(source.commands for source in call.code.sources)
