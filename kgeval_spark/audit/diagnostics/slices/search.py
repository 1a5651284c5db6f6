"""Find the conditions, and pairs of them, under which errors are commoner than chance can explain."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgeval_spark.arrays import Floats, Ints, Mask
from kgeval_spark.audit.diagnostics.slices.candidates import LEAST_LABELS

MAX_SLICES = 5
_LARGEST_SHARE = 2 / 3
"""Of the graph. A larger part says only that the rest is good."""
_MOST_REPEATED = 0.5
"""A slice that has more of its errors in earlier slices is a variant of those."""
_CONTINUITY = 0.25
"""Half of Yates's correction is enough, since overlapping candidates make Bonferroni's bound cautious."""
_PRIOR_PAIRS = 10
"""A subject's beliefs are assumed to err together, as firmly as if so many pairs of them had."""


@dataclass(frozen=True)
class WeightedLabels:
    errors: Floats  # each belief's chance of being false, given its answers
    weights: Floats  # how many beliefs it stands for
    subjects: Ints


class Discovery(NamedTuple):
    conditions: tuple[int, ...]
    confidence: float  # at which an interval allows for the search


def discoveries(
    meets: Mask, joinable: Mask, labels: WeightedLabels, confidence: float
) -> Iterator[Discovery]:
    """`meets` has a column for each condition, and `joinable` says which two may form a pair.

    Single conditions and pairs each have half of the chance of a false finding, shared evenly (Bonferroni).
    Each slice must stand out among the beliefs that the earlier ones leave.
    """
    design, weights, width = meets.astype(float), labels.weights, len(joinable)

    def sums(values: Floats, places: Ints) -> Floats:
        """A place is a cell of the table of pairs, whose diagonal has the single conditions."""
        some = np.flatnonzero(values)
        found: Floats = ((design[some].T * values[some]) @ design[some]).take(places)
        return found

    places = np.flatnonzero(np.triu(joinable | np.eye(width, dtype=bool)))
    places = places[sums(np.ones(len(weights)), places) >= LEAST_LABELS]
    sizes, false = sums(weights, places), weights * labels.errors
    tested, all_false = sizes <= _LARGEST_SHARE * weights.sum(), sums(false, places)
    single = places % (width + 1) == 0
    levels = (
        (1 - confidence) / 2 / np.where(single, (tested & single).sum(), (tested & ~single).sum()).clip(1)
    )
    worse = tested & (all_false > sizes * false.sum() / weights.sum())
    places, levels, all_false = places[worse], levels[worse], all_false[worse]

    left = np.array([weights, false, _squares(labels)])
    for _ in range(MAX_SLICES):
        inside, totals = np.array([sums(values, places) for values in left]), left.sum(1, keepdims=True)
        new = (inside[1] > (1 - _MOST_REPEATED) * all_false) & (inside[0] < totals[0] * (1 - 1e-9))
        excess = inside[1] - inside[0] * totals[1] / max(totals[0, 0], 1)
        # Most are within a standard error of the whole, and are spared the test.
        spread = totals[1] * (totals[0] - totals[1]) * inside[2] * (totals[0] - inside[0]) ** 2
        open_ = np.flatnonzero(new & (excess > 0) & (excess**2 * totals[0] ** 4 > spread))
        margins = _log_p_values(inside[:, open_], totals - inside[:, open_]) - np.log(levels[open_])
        if margins.min(initial=1) > 0:
            return
        best = open_[margins.round(6).argmin()]
        first, second = divmod(int(places[best]), width)
        yield Discovery(tuple(sorted({first, second})), 1 - float(levels[best]))
        left[:, meets[:, first] & meets[:, second]] = 0


def _squares(labels: WeightedLabels) -> Floats:
    """Return each label's part of the variance of a weighted sum, which grows if a subject's are alike."""
    subjects = np.unique(labels.subjects, return_inverse=True)[1]
    residuals = labels.errors - labels.errors.mean()
    products = (np.bincount(subjects, residuals) ** 2).sum() - residuals @ residuals
    pairs = (np.bincount(subjects) ** 2).sum() - len(subjects)
    alike = (products / max(residuals.var(), 1e-12) + 2 * _PRIOR_PAIRS) / (pairs + 2 * _PRIOR_PAIRS)
    mates = np.bincount(subjects, labels.weights)[subjects] - labels.weights
    squares: Floats = labels.weights * (labels.weights + np.clip(alike, 0, 1) * mates)
    return squares


def _log_p_values(inside: Floats, outside: Floats) -> Floats:
    """Test for more errors inside: a G-test on effective counts, with a correction for continuity.

    Each side has rows of weights, of false weights, and of `_squares`.
    """
    sides = np.array([inside, outside])
    counts = sides[:, 0] ** 2 / sides[:, 2]
    false = counts * sides[:, 1] / sides[:, 0]
    expected = counts * false.sum(0) / counts.sum(0)
    excess = np.maximum(false[0] - expected[0] - _CONTINUITY, 0) * np.array([[1], [-1]])
    expected = np.maximum(np.concatenate([expected, counts - expected]), 1e-12)
    observed = np.maximum(expected + np.concatenate([excess, -excess]), 1e-12)
    g = np.maximum(2 * (observed * np.log(observed / expected)).sum(0), 1e-12)
    # Mills's ratio bounds the normal tail closely where it matters, and cannot underflow.
    logs: Floats = -(g + np.log(2 * math.pi * g)) / 2
    return logs
