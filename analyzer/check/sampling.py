"""Measuring chosen inputs. Two different counts are a leak; equal ones prove nothing here."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ..harness.subject import Subject
from ..result import Stats
from ..stats import classes, dudect
from ..stats.classes import Rows
from ..trace.core import Core, Engine, Timings
from ..trace.faults import endless_reading, is_defect
from ..trace.inputs import Kind
from .evidence import Samples
from .options import Options
from .pairs import differing_pair, leaking_pair

BATCH = 64  # the lanes of the native core, which cost as much as one run
_DUDECT_RUNS = 24_576  # a little more than dudect wants in two classes
_CHUNK_BYTES, _CHUNK_RUNS = 4 << 20, 8192
_FEW = 8
_MOST_EXEMPLARS = 32
_SECRETS_PER_PUBLIC = 8
_MOST_MATCHED = 3  # fields of each kind


def no_samples(subject: Subject, core: Core, base: bytes) -> Samples:
    return Samples(core, base, cycles_per_run=max(subject.example_run.trace.all_cycles, 1))


class Sampler:
    """Adds runs to `samples`, which it replaces and never changes."""

    def __init__(self, subject: Subject, options: Options, samples: Samples) -> None:
        self.subject, self.options, self.samples = subject, options, samples
        self.core, self.base = samples.core, samples.base
        self.secrets = self.core.job.inputs.fields(Kind.SECRET)
        self.publics = self.core.job.inputs.fields(Kind.PUBLIC)
        self._seed = options.seed % (1 << 64)
        self._runs_at_start = samples.runs

    @cached_property
    def _generator(self) -> np.random.Generator:
        return np.random.default_rng([self._seed, self._runs_at_start])

    @property
    def affordable_runs(self) -> int:
        return self.options.measure_cycles // (self.samples.cycles_per_run + 20 * len(self.base))

    def chunks(self, count: int) -> Iterator[range]:
        size = max(BATCH, min(_CHUNK_RUNS, _CHUNK_BYTES // (len(self.base) + 1)) // BATCH * BATCH)
        return (range(start, min(start + size, count)) for start in range(0, count, size))

    def probe_rows(self) -> Rows:
        """One batch: the base, boundary secrets, each secret random alone, and all random."""
        inputs, generator = self.core.job.inputs, np.random.default_rng(self._seed)
        distinct = {self.base: None}
        for edge in islice(classes.boundaries(self.base, self.secrets, inputs.fields()), 400):
            distinct[edge] = None
            if len(distinct) == BATCH // 2:
                break
        rows = classes.stacked(list(distinct))
        two = classes.repeated(self.base, 2)
        alone = [classes.randomised(two, [field], generator) for field in self.secrets[:6]]
        every = classes.randomised(classes.repeated(self.base, BATCH), self.secrets, generator)
        return np.concatenate([rows, *alone, every])[:BATCH]

    def comparable_inputs(self) -> tuple[bytes, ...]:
        """A varied few, for finding every site of a leak."""
        probes = (row.tobytes() for row in self.probe_rows()[::-1])
        exemplars = self.samples.exemplars.values()
        return tuple(dict.fromkeys([self.base, next(probes), *exemplars, *probes]))

    def fixed_versus_random(self) -> None:
        count = max(self.options.runs, min(_DUDECT_RUNS, self.affordable_runs // BATCH * BATCH))
        if count == 0:
            note = "one run is too long for the sampling budget; raise --measure-cycles or --runs"
            self.samples = replace(self.samples, stats=Stats(max_t=None, note=note))
            return
        tests = None
        by_class = Counter[int](), Counter[int]()
        for chunk in self.chunks(count):
            labels = self._generator.integers(2, size=len(chunk))
            rows = classes.repeated(self.base, len(chunk))
            rows = classes.randomised(rows, self.secrets, self._generator)
            rows[labels == 0] = np.frombuffer(self.base, dtype=np.uint8)
            timings = self._note(rows, self._time_fixed_once(rows, labels == 0))
            comparable = timings.disclosed == self.samples.disclosed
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
        stats = Stats(max_t=max_t, test=test, note=note, fixed=fixed, random=random)
        self.samples = replace(self.samples, stats=stats)

    def mix_boundaries(self) -> None:
        for chunk in self.chunks(min(2048, self.affordable_runs // 4)):
            rows = classes.repeated(self.base, len(chunk))
            self.measure(classes.mixed_boundaries(rows, self.secrets, self._generator))

    def vary_public_inputs(self) -> None:
        if not self.publics:
            return
        for chunk in self.chunks(max(BATCH, min(8192, self.affordable_runs))):
            rows = self._rows_with_other_publics(len(chunk))
            self.measure(rows, np.arange(len(rows)) // _SECRETS_PER_PUBLIC)
            if self.samples.differing or self.samples.unfinished:
                return

    def inputs_with_other_publics(self) -> Iterator[bytes]:
        if not self.publics:
            return
        rows = self._rows_with_other_publics(BATCH)[::-1]
        publics, secrets = self.publics[:_MOST_MATCHED], self.secrets[:_MOST_MATCHED]
        example = classes.repeated(self.core.job.inputs.example, 1)
        yield from (row.tobytes() for row in rows[:_SECRETS_PER_PUBLIC])
        yield from classes.matching(example, publics, secrets)
        yield from classes.matching(rows[:1], secrets, publics)
        yield from (row.tobytes() for row in rows[_SECRETS_PER_PUBLIC:])

    def _rows_with_other_publics(self, count: int) -> Rows:
        contexts = classes.repeated(self.base, max(1, count // _SECRETS_PER_PUBLIC))
        contexts[0::2] = classes.mixed_boundaries(contexts[0::2], self.publics, self._generator)
        contexts[1::2] = classes.randomised(contexts[1::2], self.publics, self._generator)
        rows = np.repeat(contexts, _SECRETS_PER_PUBLIC, axis=0)
        rows[1::2] = classes.randomised(rows[1::2], self.secrets, self._generator)
        rows[2::4] = classes.mixed_boundaries(rows[2::4], self.secrets, self._generator)
        return rows

    def paths_differ(self) -> bool:
        """Whether some of the probe's secrets are seen to take different paths."""
        timings = self._time_in_detail(max(3, min(BATCH, self.affordable_runs // 20)))
        return differing_pair(timings.paths, timings.disclosed) is not None

    def inexact_costs_differ(self) -> bool:
        """Whether a few of them are seen to differ in what has no exact cost."""
        timings = self._time_in_detail(max(2, min(_FEW, self.affordable_runs // 20)))
        return differing_pair(timings.flash_loads, timings.disclosed) is not None

    def _time_in_detail(self, count: int) -> Timings:
        rows = self.probe_rows()
        return self._time(np.concatenate([rows[: count - 1], rows[-1:]]), "scalar")

    def measure(self, rows: Rows, publics: NDArray[np.int64] | None = None) -> Timings:
        """`publics` numbers each row's public inputs, if they are not the base's."""
        return self._note(rows, self._time(rows), publics)

    def _time_fixed_once(self, rows: Rows, is_fixed: NDArray[np.bool_]) -> Timings:
        """The fixed rows are all the same, and a simulator gives one input one answer."""
        first = int(is_fixed.argmax())
        is_run = ~is_fixed
        is_run[first] = True
        sources = np.where(is_run, is_run.cumsum() - 1, first)
        timings = self._time(rows[is_run])
        stopped = np.flatnonzero(sources >= len(timings.cycles))
        return timings.picked(sources[: stopped[0]] if len(stopped) else sources)

    def _note(
        self, rows: Rows, timings: Timings, publics: NDArray[np.int64] | None = None
    ) -> Timings:
        count, example = len(timings.cycles), self.subject.example_run.trace
        if count == 0:
            return timings
        if publics is None:
            self._tally(rows, timings)
        contexts = np.zeros(count, np.int64) if publics is None else publics[:count]
        samples, differing = self.samples, self.samples.differing
        if differing is None and (pair := leaking_pair(self.core.job, timings, contexts)):
            differing = rows[pair[0]].tobytes(), rows[pair[1]].tobytes()
        hide_time = differing_pair(timings.untimed, timings.disclosed, contexts) is not None
        apart = differing_pair(timings.outputs, timings.disclosed, contexts)
        outputs_differ = apart and (rows[apart[0]].tobytes(), rows[apart[1]].tobytes())
        length = int(timings.cycles.mean()) + example.all_cycles - example.cycles
        self.samples = replace(
            samples,
            runs=samples.runs + count,
            cycles_per_run=max(samples.cycles_per_run, length),
            differing=differing,
            hide_time=samples.hide_time or hide_time,
            outputs_differ=samples.outputs_differ or outputs_differ,
        )
        return timings

    def _tally(self, rows: Rows, timings: Timings) -> None:
        samples = self.samples
        disclosed = int(timings.disclosed[0]) if samples.disclosed is None else samples.disclosed
        alike = np.flatnonzero(timings.disclosed == disclosed)
        counts, firsts, runs = np.unique(
            timings.cycles[alike], return_index=True, return_counts=True
        )
        histogram = Counter(samples.histogram)
        histogram.update(dict(zip(counts.tolist(), runs.tolist(), strict=True)))
        exemplars = dict(samples.exemplars)
        for index in [*range(len(counts))[:_MOST_EXEMPLARS], *range(len(counts))[-1:]]:
            exemplars.setdefault(int(counts[index]), rows[alike[firsts[index]]].tobytes())
        for count in sorted(exemplars)[_MOST_EXEMPLARS:-1]:
            del exemplars[count]
        candidates = [*alike[-BATCH:][::-1].tolist(), *range(min(BATCH, len(timings.cycles)))]
        other = next((i for i in candidates if rows[i].tobytes() != self.base), candidates[0])
        extremes = len(exemplars) > 1 and (exemplars[min(exemplars)], exemplars[max(exemplars)])
        self.samples = replace(
            samples,
            disclosed=disclosed,
            histogram=histogram,
            exemplars=exemplars,
            differing=extremes or samples.differing,
            other=samples.other or (rows[other].tobytes(), int(timings.cycles[other])),
        )

    def _time(self, rows: Rows, engine: Engine = "fastest") -> Timings:
        core = self.core.with_budget(self.subject.cycle_budget)
        timings = core.measure(rows, engine)
        if len(timings.cycles) < len(rows):
            run = self.subject.trace(rows[len(timings.cycles)].tobytes(), core)
            if is_defect(run.trace.stop):
                raise self.subject.stopped(run)
            # Firmware that is sent no command may well wait for ever. A proof covers that too.
            if not endless_reading(core.job, run.trace):
                self.samples = replace(self.samples, unfinished=self.samples.unfinished or run)
        return timings


def _counts(cycles: NDArray[np.uint64]) -> dict[int, int]:
    values, counts = np.unique(cycles, return_counts=True)
    return dict(zip(values.tolist(), counts.tolist(), strict=True))
