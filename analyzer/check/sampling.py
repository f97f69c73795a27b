"""Measuring chosen inputs. Two different counts are a leak; equal ones prove nothing here."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ..result import Cycles, Stats
from ..stats import classes, dudect
from ..stats.classes import Rows
from ..trace.core import Core, Engine, Timings
from ..trace.inputs import Kind
from .faults import is_defect
from .subject import Stopped, Subject

BATCH = 64  # the lanes of the native core, which cost as much as one run
_DUDECT_RUNS = 24_576  # a little more than dudect wants in two classes
_CHUNK_BYTES, _CHUNK_RUNS = 4 << 20, 8192
_MOST_EXEMPLARS = 32
_SECRETS_PER_PUBLIC = 8


class Sampler:
    """Measures runs that share their public inputs with `base`, and keeps what they show."""

    def __init__(self, subject: Subject, core: Core, base: bytes) -> None:
        self.subject, self.core, self.base = subject, core, base
        self.secrets = core.job.inputs.fields(Kind.SECRET)
        self.publics = core.job.inputs.fields(Kind.PUBLIC)
        self.runs = 0
        self.histogram: Counter[int] = Counter()  # of the runs that compare with `base`
        self.exemplars: dict[int, bytes] = {}  # an input for some of those counts
        self.other: tuple[bytes, int] | None = None  # a second secret, and its cycles
        self.witness: tuple[bytes, bytes] | None = None
        self.unfinished: Stopped | None = None  # a run that left the model
        self.stats: Stats | None = None
        self._disclosed: int | None = None
        self._generator = np.random.default_rng(subject.options.seed % (1 << 64))
        usual = subject.usual.trace
        self._untimed = usual.all_cycles - usual.cycles
        self.cycles_per_run = max(usual.all_cycles, 1)
        self._patient_core = core.with_budget(subject.patience)

    @property
    def affordable_runs(self) -> int:
        work = self.cycles_per_run + 20 * len(self.base)
        return self.subject.options.measure_cycles // work

    def cycles(self, exact: bool = False) -> Cycles:
        histogram = dict(sorted(self.histogram.items()))
        return Cycles(min=min(histogram), max=max(histogram), exact=exact, histogram=histogram)

    def chunks(self, count: int) -> Iterator[range]:
        size = max(BATCH, min(_CHUNK_RUNS, _CHUNK_BYTES // (len(self.base) + 1)) // BATCH * BATCH)
        return (range(start, min(start + size, count)) for start in range(0, count, size))

    def probe_rows(self) -> Rows:
        """One batch: the base, boundary secrets, each secret random alone, and all random."""
        inputs = self.core.job.inputs
        edges = islice(classes.boundaries(self.base, self.secrets, inputs.fields()), 400)
        rows = classes.stacked(list(dict.fromkeys([self.base, *edges]))[: BATCH // 2])
        two = classes.repeated(self.base, 2)
        alone = [classes.randomised(two, [field], self._generator) for field in self.secrets[:6]]
        return np.concatenate([rows, *alone, self._random(BATCH)])[:BATCH]

    def comparable_inputs(self) -> tuple[bytes, ...]:
        """A varied few, for finding every site of a leak."""
        probes = (row.tobytes() for row in self.probe_rows()[::-1])
        return tuple(dict.fromkeys([self.base, next(probes), *self.exemplars.values(), *probes]))

    def probe(self) -> None:
        self.measure(self.probe_rows())

    def fixed_versus_random(self, at_least: int = 0) -> None:
        count = max(at_least, min(_DUDECT_RUNS, self.affordable_runs // BATCH * BATCH))
        if count == 0:
            note = "one run is too long for the sampling budget; raise --measure-cycles or --runs"
            self.stats = Stats(max_t=None, note=note)
            return
        tests = None
        by_class = Counter[int](), Counter[int]()
        for chunk in self.chunks(count):
            labels = self._generator.integers(2, size=len(chunk))
            rows = self._random(len(chunk))
            rows[labels == 0] = np.frombuffer(self.base, dtype=np.uint8)
            timings = self.measure(rows)
            comparable = timings.disclosed == self._disclosed
            cycles, labels = timings.cycles[comparable], labels[: len(comparable)][comparable]
            if len(cycles):
                tests = tests or dudect.Tests(dudect.thresholds(cycles))
                tests.add(cycles, labels)
            for label, counter in enumerate(by_class):
                counter.update(_counts(cycles[labels == label]))
            if len(comparable) < len(chunk):
                break
        max_t, test, note = tests.largest() if tests else (None, "", "no run ended")
        fixed, random = (dict(sorted(counter.items())) for counter in by_class)
        self.stats = Stats(max_t=max_t, test=test, note=note, fixed=fixed, random=random)

    def mix_boundaries(self) -> None:
        for chunk in self.chunks(min(2048, self.affordable_runs // 4)):
            rows = classes.repeated(self.base, len(chunk))
            self.measure(classes.mixed_boundaries(rows, self.secrets, self._generator))

    def vary_public_inputs(self) -> None:
        if not self.publics:
            return
        for chunk in self.chunks(max(BATCH, min(8192, self.affordable_runs))):
            contexts = classes.repeated(self.base, max(1, len(chunk) // _SECRETS_PER_PUBLIC))
            contexts[0::2] = classes.mixed_boundaries(contexts[0::2], self.publics, self._generator)
            contexts[1::2] = classes.randomised(contexts[1::2], self.publics, self._generator)
            rows = np.repeat(contexts, _SECRETS_PER_PUBLIC, axis=0)
            rows[1::2] = classes.randomised(rows[1::2], self.secrets, self._generator)
            rows[2::4] = classes.mixed_boundaries(rows[2::4], self.secrets, self._generator)
            self.measure(rows, np.arange(len(rows)) // _SECRETS_PER_PUBLIC)
            if self.witness or self.unfinished:
                return

    def paths_differ(self) -> bool:
        """Whether some of the probe's secrets are seen to take different paths."""
        count = max(3, min(BATCH, self.affordable_runs // 20))
        rows = self.probe_rows()
        timings = self._time(np.concatenate([rows[: count - 1], rows[-1:]]), "scalar")
        return differing_pair(timings.paths, timings.disclosed) is not None

    def measure(self, rows: Rows, publics: NDArray[np.int64] | None = None) -> Timings:
        """`publics` numbers each row's public inputs, if they are not the base's."""
        timings = self._time(rows)
        cycles, disclosed = timings.cycles, timings.disclosed
        if len(cycles) == 0:
            return timings
        self.runs += len(cycles)
        self.cycles_per_run = max(self.cycles_per_run, int(cycles.mean()) + self._untimed)
        if publics is None:
            self._tally(rows, timings)
        groups = (disclosed,) if publics is None else (disclosed, publics[: len(cycles)])
        if self.witness is None and (pair := differing_pair(cycles, *groups)):
            self.witness = rows[pair[0]].tobytes(), rows[pair[1]].tobytes()
        return timings

    def _tally(self, rows: Rows, timings: Timings) -> None:
        if self._disclosed is None:
            self._disclosed = int(timings.disclosed[0])
        comparable = np.flatnonzero(timings.disclosed == self._disclosed)
        counts, firsts = np.unique(timings.cycles[comparable], return_index=True)
        self.histogram.update(_counts(timings.cycles[comparable]))
        for index in [*range(len(counts))[:_MOST_EXEMPLARS], *range(len(counts))[-1:]]:
            self.exemplars.setdefault(int(counts[index]), rows[comparable[firsts[index]]].tobytes())
        for count in sorted(self.exemplars)[_MOST_EXEMPLARS:-1]:
            del self.exemplars[count]
        if len(self.exemplars) > 1:
            self.witness = self.exemplars[min(self.exemplars)], self.exemplars[max(self.exemplars)]
        if self.other is None:
            candidates = [*reversed(comparable), *range(len(timings.cycles))]
            index = next((i for i in candidates if rows[i].tobytes() != self.base), candidates[0])
            self.other = rows[index].tobytes(), int(timings.cycles[index])

    def _random(self, count: int) -> Rows:
        return classes.randomised(classes.repeated(self.base, count), self.secrets, self._generator)

    def _time(self, rows: Rows, engine: Engine = "fastest") -> Timings:
        core = self._patient_core
        timings = core.measure(rows, engine)
        if len(timings.cycles) < len(rows):
            try:
                self.subject.run(rows[len(timings.cycles)].tobytes(), core)
            except Stopped as stopped:
                if is_defect(stopped.run.trace):
                    raise
                self.unfinished = self.unfinished or stopped
        return timings


def _counts(cycles: NDArray[np.uint64]) -> dict[int, int]:
    values, counts = np.unique(cycles, return_counts=True)
    return dict(zip(values.tolist(), counts.tolist(), strict=True))


def differing_pair(
    values: NDArray[np.uint64], *groups: NDArray[np.integer]
) -> tuple[int, int] | None:
    """Two runs of one group whose values differ, the smaller first."""
    order = np.lexsort((values, *groups))
    differs = np.diff(values[order]) != 0
    for group in groups:
        differs &= np.diff(group[order]) == 0
    found = np.flatnonzero(differs)
    return (int(order[found[0]]), int(order[found[0] + 1])) if len(found) else None
