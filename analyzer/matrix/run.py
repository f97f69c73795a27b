"""A plan to a report."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from itertools import count
from pathlib import Path

from ..check.options import Options
from ..errors import AvrleakError
from ..limits import MAX_CYCLES, MAX_RUNS
from ..result import Report, Result, Shard, Verdict
from ..store import Store, temporary_folder
from ..trace.shared_work import shared_among
from . import store
from .analysis import Outcome, Task, bare_result
from .cell import Done, Postponed, Workspace, labelled
from .fingerprint import installation, tool_versions
from .lookup import Lookup
from .plan import Cell, Plan
from .pool import available_cores, run_batches
from .process import uses_one_thread
from .shards import batches
from .worker import Failure

MAX_JOBS = 512

# Loaded once, before the workers are forked, and not by each of them.
_FOR_WORKERS = (
    *("matrix.building", "image.load", "harness.typed.calls", "harness.vetting"),
    *("check.cell", "check.routes", "check.sources", "matrix.arduino_stubs"),
)


@dataclass(frozen=True)
class Execution:
    """How to run. None of it changes a result."""

    jobs: int | None = None  # one for each core
    cache: bool = True
    scheduler: str | None = None


def require_limits(options: Options, execution: Execution) -> None:
    ranges = {
        "--runs": (options.runs, 0, MAX_RUNS),
        "--seed": (options.seed, 0, 2**63 - 1),
        "--max-cycles": (options.max_cycles, 1, MAX_CYCLES),
        "--measure-cycles": (options.measure_cycles, 0, MAX_CYCLES * 1000),
        "--max-forks": (options.max_forks, 1, MAX_CYCLES),
        "--solver-seconds": (options.solver_seconds, 0, 1_000_000),
        "--solver-steps": (options.solver_steps, 0, MAX_CYCLES),
        "--solver-memory": (options.solver_memory_mb, 1, 1 << 20),
        "--jobs": (1 if execution.jobs is None else execution.jobs, 1, MAX_JOBS),
    }
    for flag, (value, lowest, highest) in ranges.items():
        if not lowest <= value <= highest:
            raise AvrleakError(f"{flag} {value}: must be from {lowest:,} to {highest:,}")


class Observer:
    """Told of progress, in the calling thread."""

    def finished(self, result: Result, cached: bool) -> None:
        pass

    def analysed_remotely(self, done: int, total: int) -> None:
        pass

    def explained(self, done: int, total: int) -> None:
        pass

    def tick(self) -> None:
        pass


def run_plan(
    plan: Plan,
    options: Options,
    execution: Execution,
    shard: Shard | None = None,
    observer: Observer | None = None,
) -> Report:
    """After a KeyboardInterrupt the report holds what had finished, and says `interrupted`."""
    tools = tool_versions(cell.mcu for cell in plan.cells)
    with open_workspace(options, execution.cache) as workspace:
        run = _Run(workspace, execution.jobs or available_cores(), observer or Observer())
        is_complete = False
        try:
            if execution.scheduler is not None:
                run.on_cluster(plan.cells, execution.scheduler)
            else:
                run.locally(run.beyond_the_cache(plan.cells))
            if len(run.results) == len(plan.cells):
                run.explain(plan.cells)
                is_complete = True
        except KeyboardInterrupt:
            pass
    return Report(
        results=tuple(sorted(run.results, key=lambda result: result.key)),
        tools=tools,
        scope=plan.scope,
        shard=shard,
        interrupted=not is_complete,
        replays=dict(sorted(run.replays.items())),
    )


@contextmanager
def open_workspace(options: Options, cache: bool) -> Iterator[Workspace]:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(temporary_folder()))
        builds, kept = scratch / "builds", Store(scratch / "results")
        if cache and store.is_writable(store.builds_folder()):
            stack.enter_context(store.in_use())
            builds, kept = store.builds_folder(), store.open_results(installation())
        yield Workspace(options, Path.cwd(), builds, kept, Store(scratch))


class _Run:
    def __init__(self, workspace: Workspace, jobs: int, observer: Observer) -> None:
        self.workspace = workspace
        self.jobs = jobs
        self.observer = observer
        self.results: list[Result] = []
        self.replays: dict[str, str] = {}

    def beyond_the_cache(self, cells: Sequence[Cell]) -> list[Cell]:
        """Records the others."""
        lookup, missing = Lookup(self.workspace), []
        for cell in cells:
            if done := lookup.find(cell):
                self._record(done.outcome.parsed(), done.outcome.replay, done.cached)
            else:
                missing.append(cell)
            self.observer.tick()
        return missing

    def locally(self, cells: Sequence[Cell]) -> None:
        if cells and uses_one_thread():  # or else NumPy would start threads, which a fork loses
            for module in _FOR_WORKERS:
                import_module(f"..{module}", __package__)
        with shared_among((cell.mcu for cell in cells), self.workspace.scratch):
            postponed = self._pass(self.workspace.run_shared, cells)
            self._pass(self.workspace.run_alone, [cell for cell, _ in postponed])

    def on_cluster(self, cells: Sequence[Cell], address: str) -> None:
        """Builds here, analyses there, and adds source lines here: workers need no files."""
        from .cluster import analyse_on_cluster, require_cluster

        require_cluster(address)
        postponed = self._pass(self.workspace.prepare, cells)
        jobs = [waiting.job for _, waiting in postponed if waiting.job]
        missing = {job.key for job in jobs}

        def analysed(job: Task, outcome: Outcome) -> None:
            self.workspace.remember(job.key, outcome)
            missing.remove(job.key)
            self.observer.analysed_remotely(len(jobs) - len(missing), len(jobs))

        try:
            if jobs:
                analyse_on_cluster(address, jobs, analysed, self.observer.tick)
        except KeyboardInterrupt:
            pass
        ready = [cell for cell, waiting in postponed if waiting.key not in missing]
        self._pass(self.workspace.run_alone, ready)

    def explain(self, cells: Sequence[Cell]) -> None:
        """Always here, since it needs the compilers."""
        if not any(cell.call.explain for cell in cells):
            return
        from .explaining import explain_leaks

        position = {result.key: index for index, result in enumerate(self.results)}
        done = count(1)

        def explained(result: Result, total: int) -> None:
            self.results[position[result.key]] = result
            self.observer.explained(next(done), total)

        explain_leaks(self.workspace, cells, self.results, self.jobs, explained, self.observer.tick)

    def _pass(
        self, step: Callable[[Cell], Done | Postponed], cells: Sequence[Cell]
    ) -> list[tuple[Cell, Postponed]]:
        postponed: list[tuple[Cell, Postponed]] = []

        def answered(cell: Cell, answer: Done | Postponed | Failure) -> None:
            if isinstance(answer, Postponed):
                postponed.append((cell, answer))
            elif isinstance(answer, Failure):
                failed = bare_result(Verdict.ERROR, answer.reason)
                self._record(labelled(failed, cell, self.workspace.current_folder), "", False)
            else:
                self._record(answer.outcome.parsed(), answer.outcome.replay, answer.cached)

        run_batches(step, batches(cells), self.jobs, answered, self.observer.tick)
        return postponed

    def _record(self, result: Result, replay: str, cached: bool) -> None:
        if result.build.replay and replay:
            self.replays[result.build.replay] = replay
        self.results.append(result)
        self.observer.finished(result, cached)
