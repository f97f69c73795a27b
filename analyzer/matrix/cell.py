"""One cell, from its sources to its result, with a cache before and after the image is loaded."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ..check.linking import symbols_needed
from ..check.options import Options
from ..errors import AvrleakError
from ..files import read_bytes
from ..image.model import Image
from ..result import Result, Verdict
from ..toolchain.build import build
from ..toolchain.model import Build, BuildRequest, TooLarge
from .analysis import Job, Outcome, bare_result
from .plan import Cell
from .store import Store, digest


@dataclass(frozen=True)
class Done:
    outcome: Outcome
    cached: bool = False


@dataclass(frozen=True)
class Postponed:
    """The cell waits for an analysis that runs elsewhere."""

    key: str
    job: Job | None = None  # for a cluster; only the first cell that needs it carries it


@dataclass(frozen=True)
class Workspace:
    options: Options
    current_folder: Path
    builds: Path
    kept: Store
    scratch: Store  # what only this run may reuse

    def run_alone(self, cell: Cell) -> Done | Postponed:
        return self._run(cell, share=False, remote=False)

    def run_shared(self, cell: Cell) -> Done | Postponed:
        """Postpones the cell if another worker is analysing the same machine code."""
        return self._run(cell, share=True, remote=False)

    def prepare(self, cell: Cell) -> Done | Postponed:
        """Postpones every cell that needs an analysis."""
        return self._run(cell, share=True, remote=True)

    def remember(self, key: str, outcome: Outcome) -> None:
        self.scratch.put(key, outcome.pack())  # also where the cache's disk is full
        if outcome.lasting:
            self.kept.put(key, outcome.pack())

    def _run(self, cell: Cell, share: bool, remote: bool) -> Done | Postponed:
        try:
            return self._decide(cell, share, remote)
        except TooLarge as error:
            result = bare_result(Verdict.SKIPPED, str(error))
        except AvrleakError as error:
            result = bare_result(Verdict.ERROR, str(error))
        return Done(Outcome.of(labelled(result, cell)))

    def _decide(self, cell: Cell, share: bool, remote: bool) -> Done | Postponed:
        built = build_cell(cell, self.builds)
        roots = (self.current_folder, cell.root)
        key = None
        # A user's own image is loaded every time: it and its sources may change as we run.
        if cell.compiler:
            how = (built.commands, built.lines_reliable, cell.compiler, cell.key)
            key = digest("cell", read_bytes(built.elf), how, cell.call, self.options, roots)
            if finished := self._finished(key, roots):
                return Done(finished, cached=True)

        image = load_built(cell, built)
        job = Job.of(image, cell.call, self.options)
        of_this_run = self.scratch.get(job.key)
        if stored := of_this_run or self.kept.get(job.key):
            outcome = Outcome.unpack(stored)
        elif share and not self._claim(job.key):
            return Postponed(job.key)
        elif remote:
            return Postponed(job.key, job)
        else:
            outcome = job()
            self.remember(job.key, outcome)

        result = labelled(_with_sources(outcome.parsed(), image, roots), cell, built.commands)
        outcome = Outcome.of(result, outcome.replay, outcome.lasting)
        if key and outcome.lasting:
            files = {finding.file for finding in result.findings if finding.file}
            quoted = json.dumps(_source_digests(files, roots))
            self.kept.put(key, quoted.encode() + b"\n" + outcome.pack())
        return Done(outcome, cached=bool(stored and not of_this_run))

    def _finished(self, key: str, roots: Iterable[Path]) -> Outcome | None:
        """A result quotes source text, which a new comment changes though the image stays."""
        if (entry := self.kept.get(key)) is None:
            return None
        header, outcome = entry.split(b"\n", 1)
        quoted = json.loads(header)
        return Outcome.unpack(outcome) if quoted == _source_digests(quoted, roots) else None

    def _claim(self, key: str) -> bool:
        try:
            (self.scratch.folder / f"{key}.claimed").touch(exist_ok=False)
        except FileExistsError:
            return False
        return True


def build_cell(cell: Cell, builds: Path) -> Build:
    code = cell.call.code
    if cell.compiler is None:
        assert code.image is not None
        return Build(code.image, commands=())
    keep, stubs = symbols_needed(cell.call)
    return build(BuildRequest(code, cell.compiler, cell.mcu.name, cell.opt, keep, stubs), builds)


def load_built(cell: Cell, built: Build) -> Image:
    from ..image.load import load_image

    image = load_image(built.elf, cell.mcu)
    return image if built.lines_reliable else replace(image, relaxed=True)


def labelled(result: Result, cell: Cell, commands: tuple[str, ...] = ()) -> Result:
    """Adds what the engines do not know: which cell this is, and how it was built."""
    name, compiler, mcu, opt = cell.key
    provenance = {
        "compiler_version": cell.compiler.version if cell.compiler else "",
        "compiler_family": cell.compiler.family if cell.compiler else "",
        "libgcc": cell.compiler.libgcc if cell.compiler else "",
        "commands": commands,
        "cflags": cell.call.code.cflags,
        "prototype": cell.call.prototype.text,
    }
    return result.model_copy(
        update={
            "name": name,
            "compiler": compiler,
            "mcu": mcu,
            "opt": opt,
            "expected": cell.expected,
            "build": result.build.model_copy(update=provenance),
        }
    )


def _with_sources(result: Result, image: Image, roots: tuple[Path, ...]) -> Result:
    from ..check.sources import with_sources

    return with_sources(result, image, roots)


def _source_digests(files: Iterable[str], roots: Iterable[Path]) -> dict[str, str]:
    return {file: digest(*(_content(root / file) for root in roots)) for file in files}


def _content(path: Path) -> bytes | None:
    try:
        return read_bytes(path)
    except AvrleakError:
        return None
