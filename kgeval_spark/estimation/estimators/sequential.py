"""Bounds that may be looked at after every batch, as a gate's are.

A fixed-sample interval misses now and then as labels come, so one who keeps looking will see it miss. These
bounds are Robbins' one-sided normal mixture, less Siegmund's correction for looking only when a batch closes.
"""

import math
from dataclasses import replace

from kgeval_spark.estimation.estimators.intervals import Interval, z_of

_SCALE = 4
"""The mixture's variance in labels. The bounds are tightest at about seven times as many."""
_EARLIER_LABELS = 25
_OVERSHOOT = 0.583


def boundary(size: float, looks: int, confidence: float) -> float:
    """Return the standard errors that a chance run ever exceeds, one way, in 1 - `confidence` of audits."""
    size = max(size, 1)
    squared = (1 + _SCALE / size) * (math.log1p(size / _SCALE) - 2 * math.log(2 * (1 - confidence)))
    return max(math.sqrt(squared) - _OVERSHOOT / math.sqrt(max(looks, 1)), z_of(confidence))


def accuracy_bounds(fixed: Interval, looks: int, confidence: float) -> Interval:
    """Widen an accuracy's interval. What is open is not a matter of chance, and stays as it is."""
    low = _lower(fixed.value - fixed.open_below, fixed.low, looks, confidence)
    high = 1 - _lower(1 - fixed.value - fixed.open_above, 1 - fixed.high, looks, confidence)
    return replace(fixed, low=low, high=high)


def change_bounds(fixed: Interval, labels: int, looks: int, confidence: float) -> Interval:
    """A change rests on the earlier release's sample too, so it counts as having some labels at the start."""
    more = boundary(labels + _EARLIER_LABELS, looks, confidence) / z_of(confidence) - 1
    below, above = fixed.value - fixed.open_below - fixed.low, fixed.high - fixed.value - fixed.open_above
    return replace(fixed, low=fixed.low - more * max(below, 0), high=fixed.high + more * max(above, 0))


def _lower(share: float, low: float, looks: int, confidence: float) -> float:
    """Find the sample size for which `low` is Wilson's bound, and test by that sample's likelihood ratio."""
    share = min(share, 1)
    if low <= 0 or share - low < 1e-12:
        return low
    size = z_of(confidence) ** 2 * low * (1 - low) / (share - low) ** 2
    share = max(min(share, 1 - 0.5 / size), 0)  # a run without errors is likelier than its ratio suggests
    allowed, ends = boundary(size, looks, confidence) ** 2 / (2 * size), (0.0, max(share, 1e-9))
    for _ in range(30):
        middle = sum(ends) / 2
        ends = (middle, ends[1]) if _divergence(share, middle) > allowed else (ends[0], middle)
    return min(ends[0], low)


def _divergence(share: float, other: float) -> float:
    return sum(a * math.log(a / b) for a, b in ((share, other), (1 - share, 1 - other)) if a > 0)
