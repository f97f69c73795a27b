"""Settling a small domain by trying all of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..stats import classes
from ..trace.inputs import Field, Kind
from ..trace.records import Proof
from .sampling import Sampler, differing_pair
from .subject import Subject, discloses

_LARGEST_DOMAIN = 1 << 16
_LARGEST_SPLIT = 1 << 10  # values that each get a proof of their own
_CLOSING_FORKS = 5_000
_BUDGET_FACTOR = 25  # a complete answer is worth more cycles than a sample


@dataclass(frozen=True)
class Enumeration:
    sampler: Sampler  # has measured every secret, with the example's public inputs
    fields: tuple[Field, ...]
    secrets: int
    size: int  # with the public inputs, if those were enumerated too


def enumerate_inputs(subject: Subject, sampled: Sampler) -> Enumeration | None:
    """Measures every secret, if there are few enough and every run ends."""
    limit = min(_LARGEST_DOMAIN, _BUDGET_FACTOR * sampled.affordable_runs)
    secrets = classes.domain_size(sampled.secrets, limit)
    if secrets is None:
        return None
    size = classes.domain_size(sampled.secrets + sampled.publics, limit)
    fields = sampled.secrets + (sampled.publics if size else [])
    sampler = Sampler(subject, subject.core, sampled.base)
    for chunk in sampler.chunks(secrets):
        sampler.measure(classes.enumerated(sampler.base, sampler.secrets, chunk))
        if sampler.unfinished:
            return None
    enumeration = Enumeration(sampler, tuple(fields), secrets, size or secrets)
    if enumeration.size > secrets and not sampler.witness:
        for rows, publics in _by_public_value(enumeration):
            sampler.measure(rows, publics)
    return None if sampler.unfinished else enumeration


def _by_public_value(
    enumeration: Enumeration,
) -> Iterator[tuple[classes.Rows, np.typing.NDArray[np.int64]]]:
    """The whole domain in chunks. Each repeats its predecessor's last row, which links them."""
    for chunk in enumeration.sampler.chunks(enumeration.size):
        numbers = range(max(chunk.start - 1, 0), chunk.stop)
        rows = classes.enumerated(enumeration.sampler.base, enumeration.fields, numbers)
        yield rows, np.arange(numbers.start, numbers.stop) // enumeration.secrets


def paths_differ(enumeration: Enumeration) -> bool:
    for rows, publics in _by_public_value(enumeration):
        paths = enumeration.sampler.core.measure(rows, "scalar").paths
        if differing_pair(paths, publics):
            return True
    return False


def closing_proof(enumeration: Enumeration) -> Proof | None:
    """A proof that nothing but the enumerated inputs changes the time."""
    core = enumeration.sampler.core.with_budget(
        1_000_000 + 200 * enumeration.sampler.cycles_per_run, _CLOSING_FORKS
    )
    if discloses(core.job):
        return None  # other disclosed values than those of the runs could steer the code
    others = dict.fromkeys(enumeration.sampler.publics, Kind.SECRET)
    proof = core.prove(kinds=others | dict.fromkeys(enumeration.fields, Kind.PUBLIC))
    if proof.stop is None and not proof.balanced:
        return proof
    each = _prove_each(enumeration.sampler, enumeration.fields, others)
    return each or (proof if proof.stop is None else None)


def split_on_public_inputs(sampler: Sampler) -> Proof | None:
    """A proof for each value of the small public inputs, such as a length."""
    fields: list[Field] = []
    for field in sorted(sampler.publics, key=lambda f: (f.count, f.limits[1] - f.limits[0])):
        if classes.domain_size([*fields, field], _LARGEST_SPLIT):
            fields.append(field)
    return _prove_each(sampler, fields, {}) if fields else None


def _prove_each(
    sampler: Sampler, fields: Sequence[Field], kinds: dict[Field, Kind]
) -> Proof | None:
    core = sampler.core.with_budget(sampler.subject.patience)
    size = classes.domain_size(fields, _LARGEST_SPLIT)
    if size is None or size * sampler.cycles_per_run > sampler.core.max_cycles:
        return None
    balanced: set[int] = set()
    loads: set[int] = set()
    for row in classes.enumerated(sampler.base, fields, range(size)):
        proof = core.prove(kinds=kinds | dict.fromkeys(fields, Kind.FIXED), values=row.tobytes())
        if proof.stop:
            return None
        balanced.update(proof.balanced)
        loads.update(proof.unbounded_loads)
    return replace(
        proof, balanced=sorted(balanced), unbounded_loads=sorted(loads), public_forks=True
    )
