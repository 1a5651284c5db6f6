"""The first phase of a two-phase design: a sample of the scope that is small enough for this process.

Batches are drawn from it. A scope of up to `SAMPLE_SIZE` beliefs is its own working sample.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kgeval_spark.arrays import Floats, Ints, locate
from kgeval_spark.estimation.design.weighting import CHANCE_UNIT, Weighting, chances_of
from kgeval_spark.estimation.rows import Rows, Summary
from kgeval_spark.hashing import UNIFORM_BITS, exponentials, xxhash64

SAMPLE_SIZE = 100_000
TOP_UPS = (4, 16)
"""The sample grows to these multiples of its size, and no further."""
_FOR_A_LABEL = 40
"""With this many beliefs for each label, the first phase adds only a few percent to the variance."""
_JUDGED_FOR_A_LABEL = 10
"""A judge saves more than that, so the part that it has read is kept for longer."""
_FLOOR = 1 / 200
_FLOORS = 1 / 4
"""A predicate gets at least the first share of the sample's size, and all floors together the second."""
_CALIBRATED = 30
"""A predicate that expects this many members is weighted up to its exact size."""
_CORRELATION = 0.5
"""Assumed between the model's errors on the beliefs of one slice."""
_EXHAUSTING = 10
"""Fewer labels than this do not show that an audit is after a predicate."""


def thresholds_of(beliefs: Ints, size: int) -> Ints:
    """Return each predicate's inclusion probability, times 2**UNIFORM_BITS. It rises with `size`."""
    floor = size * min(_FLOOR, _FLOORS / np.count_nonzero(beliefs))
    chances = np.maximum(size / beliefs.sum(), floor / np.maximum(beliefs, 1))
    return np.ceil(np.minimum(chances, 1) * 2**UNIFORM_BITS).astype(np.int64)


@dataclass(frozen=True)
class Survey:
    """The beliefs that are not known."""

    beliefs: Ints  # by predicate
    predicted: Floats  # how many of them the model takes to be true
    total_weight: int  # of those in the sample
    variance: float  # that the first phase adds to an estimate of accuracy


@dataclass(frozen=True)
class WorkingSample:
    """A belief is in it if its slice's hash is below its predicate's threshold, so slices stay together."""

    rows: Rows  # sorted by node
    summary: Summary  # of the whole scope
    salt: int
    size: int  # that it was drawn for

    @property
    def is_whole(self) -> bool:
        return len(self.rows) == self.summary.size

    def smaller(self, size: int, salt: int | None = None) -> "WorkingSample":
        """Only a sample that is the whole scope can be drawn from with another salt."""
        if size >= min(self.size, self.summary.size):
            return self
        salt = self.salt if salt is None else salt
        keys = xxhash64(salt, self.rows.slice_name).view(np.uint64) >> (64 - UNIFORM_BITS)
        inside = keys.view(np.int64) < thresholds_of(self.summary.beliefs, size)[self.rows.predicate_id]
        return WorkingSample(self.rows.take(inside), self.summary, salt, size)

    def among(self, nodes: Ints) -> Rows:
        places, found = locate(self.rows.node, nodes)
        return self.rows.take(np.unique(places[found]))

    def at_places(self, places: Ints) -> Rows:
        keys, order = self._by_place
        at, found = locate(keys, places)
        return self.rows.take(np.sort(order[at[found]]))

    def expansions(self, known: Rows) -> Floats:
        """Return, by predicate, how many beliefs that are not known each such member stands for."""
        beliefs = self.summary.beliefs
        left = self._members - self._counts(self.among(known.node))
        calibrated = (beliefs * self._chances >= _CALIBRATED) & (left > 0)
        return np.where(calibrated, (beliefs - self._counts(known)) / np.maximum(left, 1), 1 / self._chances)

    def expanded(self, weighting: Weighting, known: Rows) -> Weighting:
        """Return the weights under which a draw from the sample is like one from the whole scope."""
        return replace(weighting, by_predicate=weighting.by_predicate * self.expansions(known))

    def survey(self, weighting: Weighting, known: Rows) -> Survey:
        """The known members count toward the mean prediction, as the rest lack the most doubtful ones."""
        summary, (chances, weights) = self.summary, weighting.weigh(self.rows)
        sums, means = self._counts(self.rows, chances), summary.feature_sums / self._sizes[:, None]
        typical = chances_of(weighting.intercepts + np.rint(means @ weighting.coefficients).astype(np.int64))
        totals = np.where(
            self._members, sums * (summary.beliefs / np.maximum(self._members, 1)), typical * summary.beliefs
        )
        unknown = summary.beliefs - self._counts(known).astype(np.int64)
        predicted = (totals - self._counts(known, weighting.weigh(known)[0])) / CHANCE_UNIT
        variance = 0.0 if self.is_whole else self._variance(chances / CHANCE_UNIT)
        return Survey(unknown, np.clip(predicted, 0, unknown), int(weights.sum()), variance)

    def smallest(self, weighting: Weighting, salt: int, count: int) -> Rows:
        """Return the beliefs with the smallest exponential keys for their weight, in key order."""
        weights = weighting.weigh(self.rows)[1]
        open_ = np.flatnonzero(weights)
        keys = exponentials(salt, self.rows.node[open_]) / weights[open_]
        first = np.argpartition(keys, count)[:count] if count < len(keys) else np.arange(len(keys))
        return self.rows.take(open_[first[np.argsort(keys[first])]])

    def serves(self, known: Ints, more: int, each: int) -> bool:
        """Whether it has `each` beliefs for a label, and no predicate has used up half of its members."""
        used = self._counts(self.among(known))
        exhausted = (used >= np.maximum(self._members / 2, _EXHAUSTING)) & (self._chances < 1)
        return self.is_whole or (each * (used.sum() + more) <= len(self.rows) and not exhausted.any())

    def _variance(self, chances: Floats) -> float:
        """Horvitz and Thompson's, within predicates, for answers that follow the model."""
        predicates = self.rows.predicate_id
        spreads = (np.sqrt(1 - self._chances) / self._chances)[predicates]
        deviations = chances - (self._counts(self.rows, chances) / np.maximum(self._members, 1))[predicates]
        noise = spreads * np.sqrt(chances * (1 - chances))
        predicted, together = (np.bincount(self._slice_ids, one) for one in (spreads * deviations, noise))
        unpredicted = _CORRELATION * together @ together + (1 - _CORRELATION) * noise @ noise
        return float(predicted @ predicted + unpredicted) / self.summary.size**2

    def _counts(self, rows: Rows, values: Floats | Ints | None = None) -> Floats:
        return np.bincount(rows.predicate_id, values, len(self.summary.beliefs)).astype(float)

    @property
    def _sizes(self) -> Ints:
        return np.maximum(self.summary.beliefs, 1)

    @cached_property
    def _chances(self) -> Floats:
        return thresholds_of(self.summary.beliefs, self.size) / 2**UNIFORM_BITS

    @cached_property
    def _members(self) -> Floats:
        return self._counts(self.rows)

    @cached_property
    def _slice_ids(self) -> Ints:
        return np.unique(self.rows.slice_name, return_inverse=True)[1]

    @cached_property
    def _by_place(self) -> tuple[Ints, Ints]:
        keys = self.rows.place
        order = np.argsort(keys)
        return keys[order], order


def large_enough(draw: Callable[[int], WorkingSample], judged: int, known: Ints, more: int) -> WorkingSample:
    """Return the first of the nested samples that serves for `more` labels. A judge has read `judged`."""
    sizes = {SAMPLE_SIZE * times: _FOR_A_LABEL for times in (1, *TOP_UPS) if SAMPLE_SIZE * times > judged}
    for size, each in (({judged: _JUDGED_FOR_A_LABEL} if judged else {}) | sizes).items():
        if (found := draw(size)).serves(known, more, each):
            break
    return found
