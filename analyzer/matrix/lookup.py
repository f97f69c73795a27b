"""Cells whose build and result are both in the cache. They need no worker."""

from contextlib import suppress
from pathlib import Path

from ..store import Store
from ..toolchain.build import cached_build
from ..toolchain.inputs import Moment
from ..toolchain.model import Build, BuildRequest, Skipped
from .cell import Done, Workspace, build_cell, source_digest
from .plan import Cell


class _NotCached(Exception):
    pass


class Lookup:
    """For one pass over the cells, before any is built: it looks at each source and header once."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._builds = Store(workspace.builds)
        self._moment = Moment()
        self._quoted: dict[tuple[str, int, Path], str] = {}

    def find(self, cell: Cell) -> Done | None:
        # Whatever else goes wrong, a worker meets it again, and there it costs one cell.
        with suppress(Exception):
            return None if _reads_an_image(cell) else self._find(cell)
        return None

    def _find(self, cell: Cell) -> Done | None:
        try:
            built = build_cell(cell, self._workspace.builds, self._cached_build)
        except Skipped as error:
            return self._workspace.unchecked(cell, error, None)
        key = self._workspace.key_of(cell, built)
        return self._workspace.finished(key, cell, self._source_digest)

    def _cached_build(self, request: BuildRequest, _builds: Path) -> Build:
        if built := cached_build(request, self._builds, self._moment):
            return built
        raise _NotCached

    def _source_digest(self, file: str, cell: Cell, folder: Path) -> str:
        """Only a sketch's depends on the part, and `cached_build` has none of those."""
        key = file, id(cell.call.code), cell.root  # the plan keeps the code alive
        if key not in self._quoted:
            self._quoted[key] = source_digest(file, cell, folder)
        return self._quoted[key]


def _reads_an_image(cell: Cell) -> bool:
    """Before its key is known. That is left to a worker."""
    is_listed = any(source.commands for source in cell.call.code.sources)
    return cell.compiler is None or cell.call.is_pending or is_listed
