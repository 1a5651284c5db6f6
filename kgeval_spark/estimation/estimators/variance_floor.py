"""The variance that a sample's design predicts, whatever its answers. A lucky run may not show less."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgeval_spark.arrays import Floats, Mask
from kgeval_spark.estimation.observations import Draw

TRUST = 0.015
"""The floor counts as this much variance of a label, so it matters most where few errors were seen."""
CORRELATION_FADE = 3
"""A subject's beliefs are taken to stand or fall together until about this many units have shown errors."""
PLAUSIBLE_WORTH = 1.2
"""A label may count as this many of a plain sample's without proof."""
PROOF = 30
"""With this many labels, half of any further worth is believed, on a log scale."""
_LEAST_SPREAD = 0.002


@dataclass(frozen=True)
class VarianceFloor:
    size: float  # the effective size that the chances and predictions lead one to expect
    surprise: float  # how far one unexpected answer would lower the estimate; negative for raise
    sameness: float  # 1 while every answer is the same, and less with each unit that shows the rarer one

    def effective(self, share: float, variance: float) -> float:
        spread = share * (1 - share)
        guarded = (spread + TRUST) / (variance + TRUST / self.size)
        return min(guarded, (spread + _LEAST_SPREAD) / variance) if variance else guarded


def discounted(effective: float, labels: int, unseen: float) -> float:
    """A large saving rests on the few labels that the model got wrong, so believe it as labels add up."""
    plausible = PLAUSIBLE_WORTH * labels / unseen
    if effective <= plausible:
        return effective
    return plausible * math.pow(effective / plausible, labels / (labels + PROOF))


def variance_floor(samples: Sequence[Draw], stands_for: Floats, labels: Mask, unseen: float) -> VarianceFloor:
    """With equal predictions and no clusters, the size is Kish's. `unseen` is the share without a label."""
    predictions = np.array([draw.prediction for draw in samples], float)
    shares = stands_for / stands_for.sum()
    spreads = shares * np.sqrt(predictions * (1 - predictions))
    _, units = np.unique([draw.batch * 2**32 + (draw.unit or 0) for draw in samples], return_inverse=True)
    together = np.bincount(units, spreads)
    correlation = math.exp(-min(len(set(units[labels])), len(set(units[~labels]))) / CORRELATION_FADE)
    variance = (1 - correlation) * spreads @ spreads + correlation * together @ together
    mean = shares @ predictions
    skew = (spreads**2 * shares) @ (2 * predictions - 1) / (spreads @ spreads)
    return VarianceFloor(float(mean * (1 - mean) / variance / unseen), float(skew * unseen), correlation)
