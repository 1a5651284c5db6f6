"""Des Raj's estimate of accuracy from stored draws, with its interval."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kgeval_spark.arrays import Floats
from kgeval_spark.estimation.estimators.intervals import Interval, size_for, wilson
from kgeval_spark.estimation.estimators.variance_floor import TRUST, discounted, variance_floor
from kgeval_spark.estimation.observations import Draw, Observations
from kgeval_spark.estimation.response_error.response import Doubt, Response


@dataclass(frozen=True)
class Estimate:
    accuracy: float | None = None
    interval: Interval | None = None
    effective: float = 0.0  # the size of a simple random sample that is as precise
    sampled: int = 0  # the answered beliefs that stand for others
    by_sample: float = 1.0  # the share of the variance that follows the accuracy, where slips add to it
    bounds: Interval | None = None  # reported instead, by an audit that stops as soon as they clear a bar

    @property
    def low(self) -> float | None:
        return shown.low if (shown := self.bounds or self.interval) else None

    @property
    def high(self) -> float | None:
        return shown.high if (shown := self.bounds or self.interval) else None


def estimate(
    observed: Observations,
    population: int,
    confidence: float,
    response: Response | None = None,
    textbook: bool = False,
    caution: float = 1,
) -> Estimate:
    """`textbook` takes the number of labels as the effective size, which suits equal chances only.

    Otherwise `caution` multiplies the variance.
    """
    response = response or Response(observed)
    found = by_design(observed, population, confidence, response, textbook, caution)
    if not (found.interval and response.corrected):
        return found
    interval = widened(found.interval, response.doubt(shares_of(observed, population)))
    chance = replace(interval, unsure_width=interval.open_below + interval.open_above).reducible
    effective = min(found.effective, size_for(interval.value, min(chance, 0.49), confidence))
    by_sample = (
        effective / found.effective if response.judged_by == "consensus" and found.effective < math.inf else 1
    )
    return replace(found, interval=interval, effective=effective, by_sample=by_sample)


def after_stopping(found: Estimate) -> Estimate:
    """Take off the bias of stopping at a margin, to the first order (Whitehead 1986).

    A sample with few of the rarer answers also looks precise, and so stops sooner. The bias is the estimate's
    variance times the rate at which the logarithm of the labels that are needed falls with it.
    """
    if not (old := found.interval):
        return found
    spread = old.value * (1 - old.value)
    bias = found.by_sample * spread / found.effective * (2 * old.value - 1) / (spread + TRUST)
    value = min(max(old.value - bias, old.low), old.high)
    return replace(found, accuracy=value, interval=replace(old, value=value))


def widened(plain: Interval, doubt: Doubt, least: float = 0) -> Interval:
    """Add the doubt about the answers to that about the sample, each side apart (Zou and Donner's MOVER)."""
    if not any(doubt):
        return plain
    below, above = plain.open_below + doubt.open_below, plain.open_above + doubt.open_above
    low = plain.value - below - math.hypot(plain.by_chance[0], doubt.below)
    high = plain.value + above + math.hypot(plain.by_chance[1], doubt.above)
    unsure = plain.unsure_width + doubt.unsure_width
    return Interval(plain.value, max(low, least), min(high, 1), below, above, unsure, doubt.floor)


def shares_of(observed: Observations, population: int) -> dict[int, float]:
    """Return each known belief's share of the estimate: its own, and that of those which it stands for."""
    shares = dict.fromkeys(observed.known().tolist(), 1 / population)
    samples, rest = [draw for draw in observed.draws if draw.weight], 1 - len(shares) / population
    stands_for = expansions(samples)
    for draw, part in zip(samples, (stands_for / stands_for.sum()).tolist(), strict=True):
        shares[draw.node] += rest * part
    return shares


def by_design(
    observed: Observations,
    population: int,
    confidence: float,
    response: Response,
    textbook: bool = False,
    caution: float = 1,
) -> Estimate:
    """Return the estimate with the interval that it would have if the truth of each answer were known."""
    chances, known = response.chances, observed.known().tolist()
    unsure = [node for node in observed.answers if node not in chances]
    if len(known) >= population:
        return _census(chances, len(unsure), population)
    answered = [draw for draw in observed.draws if draw.weight and draw.node in chances]
    if not answered:
        return Estimate()

    stands_for = expansions(answered)
    own = np.array([chances[draw.node] for draw in answered])
    # For the estimate, a belief without a verdict is like the answered ones, and never simply false.
    drift = float(stands_for @ (own - [draw.prediction or 0 for draw in answered]) / stands_for.sum())
    usual = float(np.average(own, weights=stands_for))
    values = {
        d.node: chances.get(d.node, usual if d.prediction is None else d.prediction + drift)
        for d in observed.draws
    }
    accuracy, variance = mean_and_variance(observed.draws, values, population)

    share = min(max(accuracy, 0.0), 1.0)
    unseen = 1 - len(chances) / population
    floor = variance_floor(answered, stands_for, own > 0.5, unseen)
    variance += unseen * float(stands_for**2 @ (own * (1 - own)) / stands_for.sum() ** 2)
    variance *= (sum(bool(draw.weight) for draw in observed.draws) / len(answered)) ** 2
    count = len(answered)
    effective = count if textbook else discounted(floor.effective(share, variance), count, unseen) / caution

    def supposing(changed: Mapping[int, float]) -> float:
        return (
            mean_and_variance(observed.draws, values | dict(changed), population)[0] if changed else accuracy
        )

    # People skip the hard beliefs, and are unsure of the false ones most, so those may be either.
    open_ = [draw.node for draw in observed.draws if draw.node not in chances]
    ends = [supposing(dict.fromkeys(open_, value)) for value in (0, 1)]
    unsure_width = supposing(dict.fromkeys(unsure, 1)) - supposing(dict.fromkeys(unsure, 0))
    # Predictions move the estimate even where every belief has the same answer, and Wilson's interval
    # expects no noise there. While the answers are nearly all alike, allow for the estimate without them.
    common = round(share)
    noise = supposing(dict.fromkeys(values, common)) - common
    reach = [accuracy, *ends]
    if (noise < 0) == common:
        reach.append(ends[common] - floor.sameness * noise)
    low = wilson(min(reach), effective, confidence, floor.surprise)[0]
    high = wilson(max(reach), effective, confidence, floor.surprise)[1]
    true = sum(chances.values())
    limits = (0, 1) if response.corrected else (true / population, 1 - (len(chances) - true) / population)
    low, least, accuracy, most, high = np.clip([low, ends[0], accuracy, ends[1], high], *limits).tolist()
    below, above = max(accuracy - least, 0), max(most - accuracy, 0)
    interval = Interval(accuracy, low, high, below, above, min(unsure_width, below + above))
    return Estimate(accuracy, interval, effective, count)


def mean_and_variance(
    draws: Sequence[Draw], values: Mapping[int, float], population: int
) -> tuple[float, float]:
    """Return the unbiased estimate, which may lie outside [0, 1], and an estimate of its variance."""
    totals, weights = _unit_estimates(draws, values)
    weights = weights / weights.sum()
    mean = float(weights @ totals) / population
    concentration = float(weights @ weights)
    if concentration > 1 - 1e-9:
        return mean, 0.25
    variance = float(weights**2 @ (totals / population - mean) ** 2) / (1 - concentration)
    return mean, variance + _first_phase(draws)


def _first_phase(draws: Sequence[Draw]) -> float:
    """Units share their working sample's error, so their spread cannot show it, nor their mean lessen it."""
    units = {(d.batch, d.unit): (d.weight or 0, d.frame_variance or 0) for d in draws if d.unit is not None}
    weights, variances = np.array(list(units.values())).T
    return float(np.average(np.sqrt(variances), weights=weights)) ** 2


def expansions(samples: Sequence[Draw]) -> Floats:
    """Return numbers in proportion to how many beliefs each sampled one stands for."""
    return np.array([(d.weight or 0) / (d.chance or 1) / (d.chance_within or 1) for d in samples])


def _unit_estimates(draws: Sequence[Draw], values: Mapping[int, float]) -> tuple[Floats, Floats]:
    """Return each unit's estimate of the number of true beliefs, and its weight."""
    batches: dict[int, list[Draw]] = {}
    for draw in draws:
        batches.setdefault(draw.batch, []).append(draw)
    totals, weights, known = [], [], 0.0
    for batch in batches.values():
        units: dict[int, list[Draw]] = {}
        for draw in batch:
            if draw.unit is None:
                known += values[draw.node]
            else:
                units.setdefault(draw.unit, []).append(draw)
        earlier = 0.0
        for unit in units.values():
            first = unit[0]
            residual = sum((values[d.node] - (d.prediction or 0)) / (d.chance_within or 1) for d in unit)
            totals.append(known + (first.predicted_rest or 0) + earlier + residual / (first.chance or 1))
            weights.append(first.weight or 0)
            earlier += residual
        known += sum(values[draw.node] for unit in units.values() for draw in unit)
    return np.array(totals), np.array(weights)


def _census(chances: Mapping[int, float], unsure: int, population: int) -> Estimate:
    """Every belief was asked, so only those without a verdict leave any doubt."""
    if not chances:
        return Estimate()
    true = sum(chances.values())
    accuracy, low, high = (
        true / len(chances),
        true / population,
        (true + population - len(chances)) / population,
    )
    interval = Interval(accuracy, low, high, accuracy - low, high - accuracy, unsure / population)
    return Estimate(accuracy, interval, math.inf, len(chances))
