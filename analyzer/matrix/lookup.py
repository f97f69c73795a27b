"""Cells whose last result still holds. They need no worker, and no image."""

from contextlib import suppress
from pathlib import Path

from ..store import Store
from ..toolchain.inputs import Moment
from ..toolchain.model import Compiler
from ..toolchain.products import confirm_trails, tools_key
from .cell import Done, Workspace, source_digest
from .plan import Cell


class Lookup:
    """For one pass over the cells, before any is built: it looks at each source and header once.

    The plan keeps its compilers and its code alive, so their ids stand for them.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._builds = Store(workspace.builds)
        self._moment = Moment()
        self._tools: dict[int, str] = {}
        self._quoted: dict[tuple[str, int, Path], str] = {}

    def find(self, cell: Cell) -> Done | None:
        # Whatever else goes wrong, a worker meets it again, and there it costs one cell.
        with suppress(Exception):
            return self._find(cell, cell.compiler) if cell.compiler else None
        return None

    def _find(self, cell: Cell, compiler: Compiler) -> Done | None:
        if cell.obstacle:
            return self._workspace.unchecked(cell, cell.obstacle.error(), None)
        if id(compiler) not in self._tools:
            self._tools[id(compiler)] = tools_key(compiler)
        last = self._workspace.finished(self._workspace.key_of(cell, self._tools[id(compiler)]))
        holds = (
            last is not None
            and last.trails is not None
            and confirm_trails(self._builds, last.trails, self._moment)
            and all(self._source_digest(file, cell) == seen for file, seen in last.quoted.items())
        )
        return Done(last.outcome, cached=True) if last and holds else None

    def _source_digest(self, file: str, cell: Cell) -> str:
        """Only a sketch's depends on the part, and a sketch's build has no trails."""
        key = file, id(cell.call.code), cell.root
        if key not in self._quoted:
            self._quoted[key] = source_digest(file, cell, self._workspace.current_folder)
        return self._quoted[key]
