"""Dawid and Skene's (1979) model: each worker has an error rate on true beliefs, and one on false."""

from dataclasses import dataclass

import numpy as np
import scipy

from kgeval_spark.arrays import Floats, Ints, Mask

PRIOR_VOTES = 10
"""A worker is taken to be like the others until about this many votes show otherwise."""
_ROUNDS = 200
_SETTLED = 1e-7


@dataclass(frozen=True)
class Fit:
    chances: Floats  # by belief, of being true
    right_on_true: Floats  # by worker
    right_on_false: Floats


def fit(
    beliefs: Ints, workers: Ints, says_true: Mask, known: Floats, prior_votes: float = PRIOR_VOTES
) -> Fit:
    """The first three have an entry for each vote. `known` has the experts' answer by belief, or NaN."""
    count, said = len(known), says_true.astype(float)
    chances = np.bincount(beliefs, said, count) / np.maximum(np.bincount(beliefs, minlength=count), 1)

    def rate(weights: Floats, right: Floats) -> Floats:
        pooled = (weights @ right + 2) / (weights.sum() + 3)
        return (np.bincount(workers, weights * right) + prior_votes * pooled) / (
            np.bincount(workers, weights) + prior_votes
        )

    for _ in range(_ROUNDS):
        before = np.where(np.isnan(known), chances, known)
        on_true, on_false = rate(before[beliefs], said), rate(1 - before[beliefs], 1 - said)
        if_true, if_false = np.log(on_true / (1 - on_false)), np.log((1 - on_true) / on_false)
        evidence = np.bincount(beliefs, np.where(says_true, if_true[workers], if_false[workers]), count)
        prior = scipy.special.logit((before.sum() + 1) / (count + 2))
        chances = np.where(np.isnan(known), scipy.special.expit(prior + evidence), known)
        if np.abs(chances - before).max() < _SETTLED:
            break
    return Fit(chances, on_true, on_false)
