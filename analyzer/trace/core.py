"""The native core: traces one run, measures many, proves all, and lifts for the solver."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _core
from .inputs import Field, Kind
from .job import Job
from .memory_use import MemoryUse
from .outside import OutsideUse
from .records import CallNode, Fault, Lifted, Proof, ProvenSite, SecretSite, Stop, Trace
from .shared_work import SharedWork
from .terms import Answer, Listing

Runs = NDArray[np.uint8]  # a row of input bytes for each run
Engine = Literal["fastest", "portable", "scalar"]

Tape = _core.Tape  # see native/slicer/tape.hpp

MOST_FORKS = 400_000
# A loop on public data usually closes as soon as it is widened. One with a known counter and
# an early exit needs its counter, and so is unrolled in a second try.
_UNROLL, _LONG_UNROLL = 40, 20_000
_SURVEY_SHARE = 8  # of the forks, for a second try that decides no verdict


@dataclass(frozen=True)
class Timings:
    """A value for each run, up to the first one that stopped on a fault or a budget."""

    cycles: NDArray[np.uint64]
    disclosed: NDArray[np.uint64]
    paths: NDArray[np.uint64]  # from the scalar engine only
    untimed: NDArray[np.uint64]
    flash_loads: NDArray[np.uint64]  # stands for all that has no exact cost; scalar engine only
    outputs: NDArray[np.uint64]
    logs: dict[int, bytes]  # by `disclosed`, for the first thousand or so
    in_lockstep: int

    def picked(self, runs: NDArray[np.intp]) -> "Timings":
        columns: dict[str, Any] = {
            name: value[runs] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **columns)


def _stop(raw: tuple[int, int, int] | None) -> Stop | None:
    return None if raw is None else Stop(Fault(raw[0]), raw[1], raw[2])


def _unknown_bits(field: Field) -> tuple[bytes, bytes]:
    """One element's known bits, and the mask of the others."""
    low, high = (int.from_bytes(field.encode(limit), "little") for limit in field.limits)
    return field.encode(low), field.encode((1 << (low ^ high).bit_length()) - 1)


class Core:
    def __init__(self, job: Job, max_cycles: int, max_forks: int = MOST_FORKS) -> None:
        self.job = job
        self.max_cycles, self.max_forks = max_cycles, max_forks
        self._program = (_core.Armv6mProgram if job.mcu.is_arm else _core.Program)(job.native())
        self._shared = SharedWork(job)

    def with_budget(self, max_cycles: int, max_forks: int | None = None) -> "Core":
        """The same core, for work that is not worth the whole budget."""
        limited = copy(self)
        limited.max_cycles = min(max_cycles, self.max_cycles)
        limited.max_forks = min(max_forks or self.max_forks, self.max_forks)
        return limited

    @cached_property
    def secret_mask(self) -> bytes:
        mask = bytearray(self.job.inputs.size)
        for field in self.job.inputs.fields(Kind.SECRET):
            mask[field.span] = _unknown_bits(field)[1] * field.count
        return bytes(mask)

    def trace(self, inputs: bytes, watched: Sequence[int] = ()) -> Trace:
        """The instructions of `watched` count as sites, whatever they follow in this run."""
        entries = [address for address, _ in self.job.functions]
        raw = self._shared(
            self._program.trace, inputs, self.secret_mask, entries, watched, self.max_cycles
        )
        raw["stop"] = _stop(raw["stop"])
        raw["nodes"] = [CallNode(*node) for node in raw["nodes"]]
        raw["sites"] = [SecretSite(*site) for site in raw["sites"]]
        halts = frozenset({raw.pop("halted_at")} - {None})
        return Trace(outside_use=OutsideUse(raw.pop("registers"), halts=halts), **raw)

    def record(self, inputs: bytes) -> Tape:
        return self._program.record(inputs, self.max_cycles)

    def measure(self, runs: Runs, engine: Engine = "fastest") -> Timings:
        raw, logs, in_lockstep = self._shared(
            self._program.measure, runs.tobytes(), len(runs), self.max_cycles, engine
        )
        columns = np.frombuffer(raw, np.uint64).reshape(-1, 6).T
        cycles, disclosed, paths, untimed, loads, outputs = columns
        return Timings(cycles, disclosed, paths, untimed, loads, outputs, logs, in_lockstep)

    def prove(
        self,
        *,
        oracle: Callable[[Listing], Answer] | None = None,
        kinds: Mapping[Field, Kind] | None = None,
        values: bytes | None = None,
        keeps_apart: bool = False,
        surveys: bool = False,
    ) -> Proof:
        """`kinds` overrides the declaration, and `values` the example for the fixed fields.

        With `keeps_apart` it tries again after a stop, and merges less. A survey goes on past each
        leak: it lists the sites, and proves nothing.
        """
        space = self.job.inputs
        known = bytearray(space.example if values is None else values)
        unknown, secret = bytearray(space.size), bytearray(space.size)
        ranges, width = [], self.job.chip.pointer_size  # of the prover's intervals
        numbers = 256**width
        for field in space.fields():
            kind = (kinds or {}).get(field, field.kind)
            if kind is Kind.FIXED:
                continue
            element, mask = _unknown_bits(field)
            known[field.span], unknown[field.span] = element * field.count, mask * field.count
            if kind is Kind.SECRET:
                secret[field.span] = mask * field.count
            low, high = field.limits
            if field.bounds is not None and high - low < numbers - 1:
                size = min(field.element_size, width)
                starts = range(field.offset, field.span.stop, field.element_size)
                ranges += [(start, size, low % numbers, high - low) for start in starts]
        knowledge = bytes(known), bytes(unknown), bytes(secret), ranges

        def attempt(unroll: int, share: int = 1) -> Proof:
            budget = self.max_cycles, self.max_forks // share, unroll
            raw = self._shared(
                self._program.prove, *knowledge, *budget, oracle, keeps_apart, surveys
            )
            raw["sites"] = [ProvenSite(*site) for site in raw["sites"]]
            use = MemoryUse(tuple(raw.pop("uses")), frozenset(raw.pop("filled")))
            reads, halts = frozenset(raw.pop("stored_reads")), frozenset(raw.pop("halts"))
            outside = OutsideUse(raw.pop("registers"), reads, halts)
            return Proof(memory_use=use, outside_use=outside, **{**raw, "stop": _stop(raw["stop"])})

        proof = attempt(_UNROLL)
        # A widened count looks like a secret, or bounds no store.
        if proof.widened and (proof.stop or proof.balanced):
            unrolled = attempt(_LONG_UNROLL, _SURVEY_SHARE if surveys else 1)
            return proof if unrolled.stop else unrolled
        return proof

    def lift(self, address: int) -> Lifted:
        listing, cycles, taken, following, fault = self._program.lift(address)
        return Lifted(listing, cycles, taken, following, None if fault is None else Fault(fault))

    @cached_property
    def access_map(self) -> bytes:
        """An `Access` for each data address."""
        return self._program.access_map()

    def load_delay(self, address: int) -> int:
        """The cycles that a load from here takes beyond one from RAM."""
        return self._program.load_delay(address)

    @property
    def has_one_cost(self) -> bool:
        """Whether a load takes as long from any address."""
        return self._program.has_one_cost()

    @property
    def is_flash_delay_exact(self) -> bool:
        return self._program.is_flash_delay_exact()

    def loads_in_short_loops(self) -> list[int]:
        """Those in loops that have one branch, and call nothing."""
        return self._program.loads_in_short_loops()

    def half_writes_sp(self, address: int) -> bool:
        """Whether this writes one half of SP, and the other half is about to follow."""
        return self._program.half_writes_sp(address)

    def join_of(self, address: int) -> int | None:
        """Where all ways on from here meet in the same call; None if only on return."""
        return self._program.join_of(address)

    def has_equal_arms(self, address: int) -> bool:
        return self._program.has_equal_arms(address)
