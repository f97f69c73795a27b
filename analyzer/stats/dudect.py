"""dudect's 102 tests (Reparaz, Balasch and Verbauwhede, 2017), on batches of cycle counts.

Each test is Welch's t between two classes of inputs: on all samples, on the samples below each
of 100 thresholds, and on squared distances from the class mean. They describe how visible a leak
is. They decide nothing: a simulator has no noise, so two different counts are already a leak.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

CROPS = 100
TEST_COUNT = CROPS + 2
ENOUGH_SAMPLES = 10_000  # dudect ignores a test until its class 0 holds more
FEWEST_SAMPLES = 30  # in each class, for a test to count in a run too short for dudect's rule

Floats = NDArray[np.float64]


def thresholds(first_batch: ArrayLike) -> NDArray[np.int64]:
    """Percentiles that crowd towards the slow end. dudect uses its first batch for these alone."""
    ordered = np.sort(np.asarray(first_batch, dtype=np.int64))
    if ordered.size == 0:
        raise ValueError("thresholds need at least one sample")
    fractions = 1 - 0.5 ** (np.arange(1, CROPS + 1) / 10)
    return np.asarray(ordered[(ordered.size * fractions).astype(np.intp)])


def name_of_test(index: int) -> str:
    return "uncropped" if index == 0 else f"crop {index}" if index <= CROPS else "second order"


class _Moments:
    """Counts, means and summed squared deviations for each class (row) and group (column)."""

    def __init__(self, groups: int) -> None:
        self.count, self.mean, self.squares = np.zeros((3, 2, groups))

    def add(
        self, values: Floats, classes: NDArray[np.intp], groups: NDArray[np.intp] | int
    ) -> None:
        shape = self.count.shape
        cells = classes * shape[1] + groups

        def totals(weights: Floats | None) -> NDArray[Any]:
            return np.bincount(cells, weights, minlength=self.count.size).reshape(shape)

        count = totals(None)
        mean = totals(values) / np.maximum(count, 1)
        squares = totals((values - mean.ravel()[cells]) ** 2)
        # Chan's update, which adds exactly nothing while all values are equal.
        share = count / np.maximum(self.count + count, 1)
        distance = mean - self.mean
        self.squares += squares + distance**2 * self.count * share
        self.mean += distance * share
        self.count += count

    def cumulative(self) -> Floats:
        """The three moments of groups 0 to i together, for each i."""
        count = self.count.cumsum(axis=1)
        mean = (self.count * self.mean).cumsum(axis=1) / np.maximum(count, 1)
        between = self.count[:, None, :] * (self.mean[:, None, :] - mean[:, :, None]) ** 2
        return np.array([count, mean, self.squares.cumsum(axis=1) + np.tril(between).sum(axis=2)])


class Tests:
    """Takes any number of batches in constant memory. How they are cut changes nothing."""

    __test__ = False  # the name would make pytest collect it

    def __init__(self, thresholds: ArrayLike) -> None:
        self._thresholds = np.asarray(thresholds, dtype=np.int64)
        if self._thresholds.shape != (CROPS,) or (np.diff(self._thresholds) < 0).any():
            raise ValueError(f"expected {CROPS} thresholds in rising order")
        # Crops nest, so a sample is filed once, in the band between two thresholds.
        self._bands = _Moments(CROPS + 1)
        self._second_order = _Moments(1)
        self._counts = np.zeros(2, dtype=np.int64)
        self._sums = np.zeros(2, dtype=np.int64)

    def add(self, cycles: ArrayLike, classes: ArrayLike) -> None:
        """`classes` holds 0 (fixed) or 1 (random) for each count, in the order of measurement."""
        counts = np.asarray(cycles, dtype=np.int64)
        labels = np.asarray(classes, dtype=np.intp)
        if counts.ndim != 1 or counts.shape != labels.shape or (labels >> 1).any():
            raise ValueError("expected one class, 0 or 1, for each cycle count")
        if counts.size == 0:
            return
        # Small offsets keep every sum exact, however long the runs are.
        offsets = counts - self._thresholds[0]
        bands = np.searchsorted(self._thresholds, counts, side="right")
        self._bands.add(offsets.astype(np.float64), labels, bands)
        self._add_second_order(offsets, labels)

    def t(self) -> Floats:
        """Class 0 minus class 1: uncropped, 100 crops, second order. NaN where not finite."""
        t = _welch(self._moments())
        return np.where(np.isfinite(t), t, np.nan)

    def largest(self) -> tuple[float | None, str, str]:
        """The largest |t|, the test that gave it, and a note if there is none or it is weak."""
        moments = self._moments()
        count, mean, squares = moments
        fewest = int(self._counts.min())
        if fewest < 2:
            return None, "", "too few runs: each class needs at least two"
        if not squares[:, 0].any():
            if mean[0, 0] == mean[1, 0]:
                return None, "", "zero variance: every run took the same number of cycles"
            note = "zero variance: each class is constant and the two differ, so t is infinite"
            return None, name_of_test(0), note

        t = np.abs(_welch(moments))
        note = ""
        eligible = np.isfinite(t) & (count[0] > ENOUGH_SAMPLES)
        if not eligible.any():
            eligible = np.isfinite(t) & (count.min(axis=0) >= min(FEWEST_SAMPLES, fewest))
            note = (
                f"{self._counts[0]:,} runs in the fixed class; "
                f"dudect asks for more than {ENOUGH_SAMPLES:,}"
            )
        best = int(np.argmax(np.where(eligible, t, -1)))
        return float(t[best]), name_of_test(best), note

    def _add_second_order(self, offsets: NDArray[np.int64], labels: NDArray[np.intp]) -> None:
        """Each sample is centred on the mean of its class so far, itself included."""
        members = np.array([labels == 0, labels == 1])
        counts = self._counts[:, None] + members.cumsum(axis=1)
        sums = self._sums[:, None] + (members * offsets).cumsum(axis=1)
        self._counts, self._sums = counts[:, -1].copy(), sums[:, -1].copy()
        late = np.flatnonzero(counts[0] > ENOUGH_SAMPLES)
        own = labels[late]
        self._second_order.add((offsets[late] - sums[own, late] / counts[own, late]) ** 2, own, 0)

    def _moments(self) -> Floats:
        # The last cumulative column holds every sample, and is test 0.
        first_order = np.roll(self._bands.cumulative(), 1, axis=2)
        return np.concatenate([first_order, self._second_order.cumulative()], axis=2)


def _welch(moments: Floats) -> Floats:
    count, mean, squares = moments
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(
            (mean[0] - mean[1]) / np.sqrt((squares / (count - 1) / count).sum(axis=0))
        )
