"""One cell, from its sources to its result, with a cache before and after the image is loaded."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..check.options import Options
from ..check.quoting import may_quote, quotable_places
from ..errors import AvrleakError
from ..paths import shown_command, shown_flag, shown_text
from ..result import Result, Verdict
from ..spec.model import Call
from ..store import Store, digest
from ..toolchain.inputs import fingerprint
from ..toolchain.model import Build, BuildError, Skipped, TooLarge
from ..toolchain.process import serve_many_tools
from ..toolchain.products import tools_key
from . import sketches
from .analysis import Outcome, Task, bare_result
from .fingerprint import tools_of
from .finished import Finished, build_digest
from .plan import Cell

if TYPE_CHECKING:
    from ..harness.caveats import Vetting
    from ..image.model import Image


@dataclass(frozen=True)
class Done:
    outcome: Outcome
    cached: bool = False


@dataclass(frozen=True)
class Postponed:
    """The cell waits for an analysis that runs elsewhere."""

    key: str
    job: Task | None = None  # for a cluster; only the first cell that needs it carries it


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
        if not (outcome.lasting and self.kept.put(key, outcome.pack())):
            self.scratch.put(key, outcome.pack())

    def key_of(self, cell: Cell, tools: str) -> str:
        """`tools` is the `tools_key` of its compiler."""
        how = (tools, *cell.key, cell.notes, tools_of(cell.mcu))
        return digest("cell", cell.call.fingerprint, how, self._settings, str(cell.root))

    @cached_property
    def _settings(self) -> str:
        return digest(self.options, self.current_folder)

    def finished(self, key: str) -> Finished | None:
        entry = self.kept.get(key)
        return None if entry is None else Finished.unpack(entry)

    def unchecked(self, cell: Cell, error: AvrleakError, built: Build | None) -> Done:
        is_skipped = isinstance(error, Skipped)
        result = bare_result(Verdict.SKIPPED if is_skipped else Verdict.ERROR, str(error))
        if isinstance(error, BuildError) and not is_skipped and built is None:
            built = Build(Path(), error.commands)
        return Done(Outcome.of(labelled(result, cell, self.current_folder, built)))

    def _run(self, cell: Cell, share: bool, remote: bool) -> Done | Postponed:
        from .building import build_cell

        serve_many_tools()
        # A user's own image is loaded every time: it and its sources may change as we run.
        key = self.key_of(cell, tools_key(cell.compiler)) if cell.compiler else None
        built = None
        try:
            built = build_cell(cell, self.builds)
            return self._decide(cell, key, built, share, remote)
        except AvrleakError as error:
            done = self.unchecked(cell, error, built)
            if key and isinstance(error, TooLarge):
                trails = _sufficient(error.trails, cell.call)
                self.kept.put(key, Finished("", trails, {}, done.outcome).pack())
            return done

    def _quoted(self, cell: Cell, files: Iterable[str]) -> dict[str, str]:
        return {file: source_digest(file, cell, self.current_folder) for file in files}

    def _decide(
        self, cell: Cell, key: str | None, built: Build, share: bool, remote: bool
    ) -> Done | Postponed:
        from .building import load_built

        roots = (self.current_folder, cell.root)
        build, trails = build_digest(built), _sufficient(built.trails, cell.call)
        last = self.finished(key) if key else None
        if key and last and last.build == build and last.quoted == self._quoted(cell, last.quoted):
            if last.trails != trails:
                self.kept.put(key, last._replace(trails=trails).pack())
            return Done(last.outcome, cached=True)

        image = load_built(cell, built)
        built = replace(built, warnings=built.warnings + image.warnings)
        call, vetting = declared(cell, built, image)
        job = Task.of(image, call, self.options, vetting)
        if stored := self.kept.get(job.key) or self.scratch.get(job.key):
            outcome = Outcome.unpack(stored)
        elif share and not self._claim(job.key):
            return Postponed(job.key)
        elif remote:
            return Postponed(job.key, job)
        else:
            outcome = job()
            self.remember(job.key, outcome)

        result = _with_sources(outcome.parsed(), image, cell, roots)
        result = labelled(result, cell, self.current_folder, built)
        outcome = Outcome.of(result, outcome.replay, outcome.lasting)
        if key and outcome.lasting:
            quoted = self._quoted(cell, {site.file for site in result.sites if site.file})
            self.kept.put(key, Finished(build, trails, quoted, outcome).pack())
        return Done(outcome, cached=bool(stored) and not os.path.exists(self._claim_file(job.key)))

    def _claim_file(self, key: str) -> str:
        return f"{self.scratch.folder}/{key}.claimed"

    def _claim(self, key: str) -> bool:
        try:
            os.close(os.open(self._claim_file(key), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except FileExistsError:
            return False
        except OSError:
            pass  # on a full disk, two workers may do the same work
        return True


def _sufficient(trails: tuple[str, ...] | None, call: Call) -> list[str] | None:
    """A build's trails, unless the cell may need further builds."""
    needs_more = call.is_pending or any(source.commands for source in call.code.sources)
    return None if trails is None or needs_more else list(trails)


def declared(cell: Cell, built: Build, image: "Image") -> tuple[Call, "Vetting"]:
    """The call with this build's types, and all else that an analysis needs of its DWARF."""
    from ..harness.typed.calls import with_types
    from ..harness.vetting import vet
    from .arduino_stubs import with_core_stubs

    call = with_core_stubs(with_types(image, cell.call), image)
    return call, vet(image, call, built.assurance)


def labelled(result: Result, cell: Cell, folder: Path, built: Build | None = None) -> Result:
    """Adds what the engines do not know: which cell this is, and how it was built in `folder`."""
    roots = (folder, cell.root)
    commands, warnings = (built.commands, built.warnings) if built else ((), ())
    # The compiler's come first: under a wrong answer they are the likeliest cause.
    warnings += (*cell.notes, *cell.call.notes)
    is_pass = result.verdict in (Verdict.PROVEN, Verdict.BALANCED)
    assumed = built.assumptions if built and is_pass else ()
    name, compiler, mcu, opt = cell.key
    provenance = {
        "compiler_version": cell.compiler.version if cell.compiler else "",
        "compiler_family": cell.compiler.family if cell.compiler else "",
        "libgcc": cell.compiler.libgcc if cell.compiler else "",
        "commands": tuple(shown_command(command, folder) for command in commands),
        "cflags": tuple(shown_flag(flag, folder) for flag in cell.call.code.cflags),
        "ct_runtime": cell.call.code.ct_runtime,
        "prototype": cell.call.prototype.text,
    }
    return result.model_copy(
        update={
            "name": name,
            "compiler": compiler,
            "mcu": mcu,
            "opt": opt,
            "reason": shown_text(result.reason, roots),
            "warnings": (*(shown_text(text, roots) for text in warnings), *result.warnings),
            "assumptions": (*result.assumptions, *assumed),
            "expected": cell.expected,
            "build": result.build.model_copy(update=provenance),
        }
    )


def _with_sources(result: Result, image: "Image", cell: Cell, roots: Sequence[Path]) -> Result:
    from ..check.routes import with_declared
    from ..check.sources import with_sources

    core = sketches.core_folders(cell.call.code, cell.mcu.name)
    result = with_sources(result, image, roots, _quotable(cell, ()), core)
    return with_declared(result, cell.call)


def _quotable(cell: Cell, roots: Sequence[Path]) -> tuple[Path, ...]:
    code = cell.call.code
    return *quotable_places(code, roots), *sketches.installed_sources(code, cell.mcu.name)


def source_digest(file: str, cell: Cell, current_folder: Path) -> str:
    """Whether the file may be quoted can change too, if a link on its path does."""
    roots = (current_folder, cell.root)
    places = _quotable(cell, roots)

    def state(path: Path) -> str | None:
        return fingerprint(str(path)) if may_quote(path, places) else None

    return digest(*(state(root / file) for root in roots))
