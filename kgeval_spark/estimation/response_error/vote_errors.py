"""How often votes are wrong, and so how likely each belief is to be true.

A vote calls a true belief false at one rate, and a false one true at another, whatever the other votes say.
The two rates and the share of true beliefs get a posterior on a grid.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgeval_spark.arrays import Floats
from kgeval_spark.estimation.observations import Tally

_RATES = (0.0, 0.5)
_RATE_POINTS, _SHARE_POINTS = 20, 40
_PASSES = 5
_NORMAL_POINTS = np.linspace(-3.5, 3.5, 15)
_SHARPNESS = 6
"""The posterior has a long tail toward many false beliefs that pass, which would bias its mean. Raised to
this power, its mean is near its mode and moves smoothly."""
_POSSIBLE_RATIO = (1.5, 1.75)
"""The prior's mean and standard deviation for the log of the pass rate over the miss rate. Votes say little
of that ratio, and real checkers may have one of ten. The estimate itself starts from equal rates."""


class Judged(NamedTuple):
    tally: Tally
    counts_as: float  # so many beliefs
    share: float  # of the headline


@dataclass(frozen=True)
class Posterior:
    worker_error: float  # the share of true or false votes that are wrong
    chances: list[dict[Tally, float]]  # of being true, in each group
    variances: tuple[float, float]  # of the sum of the true beliefs' shares, below and above its estimate
    pass_variance: float  # the part of those that comes of not knowing how often false beliefs pass


class _Group:
    """Beliefs with one share of true ones, summed by tally."""

    def __init__(self, beliefs: Iterable[Judged]) -> None:
        sums: dict[Tally, list[float]] = defaultdict(lambda: [0.0, 0.0, 0.0])
        for tally, count, share in beliefs:
            row = sums[tally]
            row[:] = row[0] + count, row[1] + share, row[2] + share**2
        self.tallies = list(sums)
        self._counts, self._shares, self._squares = np.array(list(sums.values())).reshape(-1, 3).T
        self.angles = np.array([0, np.pi / 2])
        """Even steps of the angle are Jeffreys' prior, and are finest near 0 and 1."""

    def weigh(self, misses: Floats, passes: Floats) -> Floats:
        """Return the log likelihood of each pair of rates."""
        shares = np.sin(_midpoints(self.angles, _SHARE_POINTS)) ** 2
        true, false = (np.array([one[i] for one in self.tallies]).reshape(-1, 1, 1, 1) for i in (0, 1))
        expert = np.array([one.expert for one in self.tallies], float).reshape(-1, 1, 1, 1)
        self._if_true = (1 - misses) ** true * misses**false * shares * (expert != 0)
        self._either = self._if_true + passes**true * (1 - passes) ** false * (1 - shares) * (expert != 1)
        self._either += np.finfo(float).tiny
        likelihood = np.tensordot(self._counts, np.log(self._either), 1)
        peak = likelihood.max(axis=-1, keepdims=True)
        self._mass = np.exp(likelihood - peak)
        total = self._mass.sum(axis=-1, keepdims=True)
        self._mass /= total
        return (peak + np.log(total))[..., 0]

    def marginal(self, rates: Floats) -> Floats:
        return np.tensordot(rates, self._mass, 2)

    def chances(self, rates: Floats) -> dict[Tally, float]:
        """Return each tally's chance of being true, near the mode."""
        mass = (rates[..., None] * self._mass) ** _SHARPNESS
        means = np.tensordot(self._if_true / self._either, mass / mass.sum(), 3)
        return dict(zip(self.tallies, means.tolist(), strict=True))

    def errors(self, estimates: dict[Tally, float]) -> tuple[Floats, Floats]:
        """By pair of rates: the mean and variance of the true shares' sum, less what the estimates give."""
        chances = self._if_true / self._either
        sums = np.tensordot(self._shares, chances, 1) - self._shares @ list(estimates.values())
        spread = np.tensordot(self._squares, chances * (1 - chances), 1)
        mean = (self._mass * sums).sum(axis=-1)
        return mean, (self._mass * (spread + (sums - mean[..., None]) ** 2)).sum(axis=-1)


def posterior(judged: Sequence[Sequence[Judged]]) -> Posterior:
    """Each group has its own share of true beliefs."""
    groups, ranges = [_Group(beliefs) for beliefs in judged], np.sqrt([_RATES] * 2)
    for _ in range(_PASSES):  # each grid covers only where the last found mass
        misses, passes = (_midpoints(ends, _RATE_POINTS) ** 2 for ends in ranges)
        misses, passes = misses[:, None], passes[None, :]
        ratios = np.log(passes / misses)
        prior = -(((ratios - _POSSIBLE_RATIO[0]) / _POSSIBLE_RATIO[1]) ** 2) / 2 - np.log(misses * passes) / 4
        weights = prior.copy()
        weights += sum(group.weigh(misses[..., None], passes[..., None]) for group in groups)
        mass = np.exp(weights - weights.max())
        mass /= mass.sum()
        old = np.array([*ranges, *(group.angles for group in groups)])
        marginals = [mass.sum(axis=1), mass.sum(axis=0), *(group.marginal(mass) for group in groups)]
        new = np.array([_held(ends, marginal) for ends, marginal in zip(old, marginals, strict=True)])
        if (np.diff(new) > np.diff(old) / 2).all():
            break
        ranges = new[:2]
        for group, angles in zip(groups, new[2:], strict=True):
            group.angles = angles
    usual = mass * np.exp(-prior) / (1 + ratios**2)  # Cauchy's prior, which gives way to the votes
    chances = [group.chances(usual / usual.max()) for group in groups]
    away, variance = np.sum([group.errors(own) for group, own in zip(groups, chances, strict=True)], axis=0)
    below, above = (_one_sided_variance(side * away, variance, mass) for side in (-1, 1))
    by_pass = (mass * away).sum(axis=0) ** 2 / np.maximum(mass.sum(axis=0), 1e-300)
    pairs = [(one.tally, own[one.tally]) for group, own in zip(judged, chances, strict=True) for one in group]
    wrong = sum(chance * tally.false + (1 - chance) * tally.true for tally, chance in pairs)
    error = wrong / sum(tally.true + tally.false for tally, _ in pairs)
    return Posterior(error, chances, (below, above), float(by_pass.sum()))


def _one_sided_variance(away: Floats, variance: Floats, mass: Floats) -> float:
    """Twice the mean square of the positive errors, unless an interval by that would overshoot them all."""
    errors = away[..., None] + np.sqrt(variance)[..., None] * _NORMAL_POINTS
    weights = mass[..., None] * np.exp(-(_NORMAL_POINTS**2) / 2)
    furthest = np.quantile(errors, 0.999, weights=weights, method="inverted_cdf")
    return float(min((mass * (variance + 2 * np.maximum(away, 0) ** 2)).sum(), (max(furthest, 0) / 2) ** 2))


def _midpoints(ends: Floats, count: int) -> Floats:
    return ends[0] + (ends[1] - ends[0]) * (np.arange(count) + 0.5) / count


def _held(ends: Floats, marginal: Floats) -> Floats:
    cells = np.flatnonzero(marginal > 1e-6)
    edges = np.array([max(cells[0] - 1, 0), min(cells[-1] + 2, len(marginal))])
    return ends[0] + (ends[1] - ends[0]) * edges / len(marginal)
