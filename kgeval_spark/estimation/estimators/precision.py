"""The precision of a ranking's top part, for many cuts, from a sample that had no say in the ranking."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgeval_spark.arrays import Ints
from kgeval_spark.estimation.design.weighting import CHANCE_UNIT, LEVEL_CHANCES, RANKS_IN_A_LEVEL
from kgeval_spark.estimation.estimators.des_raj import expansions, widened
from kgeval_spark.estimation.estimators.intervals import Interval, wilson
from kgeval_spark.estimation.estimators.sequential import accuracy_bounds
from kgeval_spark.estimation.observations import Draw
from kgeval_spark.estimation.response_error.response import Response

CUTS = 100


@dataclass(frozen=True)
class Cut:
    """The beliefs that people called true, and the unasked ones from a rank up."""

    rank: int
    beliefs: int
    fixed: Interval  # for this one cut and this one look
    low: float  # which holds although every cut is tried after every batch
    high: float
    sampled: int  # of the labels that certify, those from this rank up

    @property
    def precision(self) -> float:
        return self.fixed.value


def cuts_of(
    unasked: Ints,
    called_true: Sequence[int],
    sample: Sequence[Draw],
    ranks: Ints,
    response: Response,
    confidence: float,
) -> list[Cut]:
    """Return cuts, the smallest part first. `unasked` counts by rank, and `ranks` are the sample's."""
    above = np.append(np.cumsum(unasked[::-1])[::-1], 0)
    wanted = np.ceil(np.linspace(0, above[0], CUTS + 1))
    lowest = np.unique(np.searchsorted(-above, -wanted, side="right") - 1)[::-1]
    nodes, looks = [draw.node for draw in sample], len({draw.batch for draw in sample})
    values = np.array([response.values.get(node, np.nan) for node in nodes])
    units = np.unique([draw.batch * 2**32 + (draw.unit or 0) for draw in sample], return_inverse=True)[1]
    stands_for, answered = expansions(sample), ~np.isnan(values)
    predicted = np.repeat(LEVEL_CHANCES / CHANCE_UNIT, RANKS_IN_A_LEVEL)
    known_true = sum(response.chances[node] for node in called_true)
    found = []
    for rank in lowest.tolist():
        rest, inside = int(above[rank]), ranks >= rank
        size, weights = len(called_true) + rest, stands_for * inside
        if not size or (rest and not weights[answered].any()):
            continue
        share = least = most = low = high = 0.0
        if rest:
            weights /= weights.sum()
            least = min(max(float(weights[answered] @ values[answered]), 0), 1)
            most = min(least + float(weights[~answered].sum()), 1)
            share = least / (1 - most + least)
            # A sample that chanced on the better ranks would flatter the rest, whose ranks are known.
            lean = float(weights @ predicted[ranks] - unasked[rank:] @ predicted[rank:] / rest)
            least, share, most = (min(max(one - lean, 0), 1) for one in (least, share, most))
            # The predictions may be wrong, so the bound goes by the worse of the two estimates.
            worst = max(least + min(lean, 0), 0)
            # Beliefs that were drawn together count as one, and the unasked ones are a sample too.
            count = 1 / (float((np.bincount(units, weights) ** 2).sum()) + 1 / rest)
            low, high = wilson(worst, count, confidence)[0], wilson(most, count, confidence)[1]
        ends = ((known_true + rest * one) / size for one in (share, low, high))
        open_ = rest * (share - least) / size, rest * (most - share) / size
        fixed = Interval(*ends, *open_, sum(open_))  # type: ignore[call-arg]
        if response.corrected:
            shares = dict.fromkeys(called_true, 1 / size)
            for node, weight in zip(nodes, (weights * rest / size).tolist(), strict=True):
                shares[node] = shares.get(node, 0) + weight
            fixed = widened(fixed, response.doubt(shares))
        bounds = accuracy_bounds(fixed, looks, confidence)
        found.append(Cut(rank, size, fixed, bounds.low, bounds.high, int(inside.sum())))
    return found


def largest(cuts: Sequence[Cut], precision: float, more_labels: float = 1) -> Cut | None:
    """Return the largest part that is certified, or that would be with so many times the labels."""

    def low(cut: Cut) -> float:
        floor = cut.precision - cut.fixed.open_below
        return floor - (floor - cut.low) / math.sqrt(more_labels)

    return next((cut for cut in reversed(cuts) if low(cut) >= precision - 1e-12), None)
