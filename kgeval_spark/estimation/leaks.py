"""Find a column of the graph that gives the labels away."""

from collections.abc import Sequence

import numpy as np

from kgeval_spark.arrays import Ints, Mask
from kgeval_spark.estimation.rows import ColumnFeature
from kgeval_spark.progress import log

_LEAST_LABELS = 30
_LEAST_OF_EACH, _LEAST_FOR_A_THRESHOLD = 5, 20
"""Of the true and of the false beliefs. A good score may well part a few of them at some threshold."""
_MOST_MISSED = 0.03
"""The share of the true beliefs plus the share of the false ones that such a column may get wrong."""


def leaking_columns(names: Sequence[str], features: Ints, labels: Mask) -> list[str]:
    """Return the columns in which one value or threshold parts the true beliefs from the false."""
    fewer = min(labels.sum(), (~labels).sum())
    if len(labels) < _LEAST_LABELS or fewer < _LEAST_OF_EACH:
        return []
    shares = np.where(labels, 1 / labels.sum(), -1 / (~labels).sum())
    found = []
    for name, values in zip(names, features.T, strict=True):
        if feature := ColumnFeature.named(name):
            parted = np.bincount(np.unique(values, return_inverse=True)[1], shares).cumsum()
            if np.abs(parted).max() >= 1 - _MOST_MISSED and (
                len(parted) == 2 or fewer >= _LEAST_FOR_A_THRESHOLD
            ):
                found.append(feature.column)
    return list(dict.fromkeys(found))


def warn_of_leaks(names: Sequence[str], features: Ints, labels: Mask) -> None:
    for column in leaking_columns(names, features, labels):
        log.warning(
            "The graph's column %s tells the true beliefs from the false almost without fail. If it holds "
            "the answers, build without it: a graph that lacks them will need more labels.",
            column,
        )
