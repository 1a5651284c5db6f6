"""How far to trust each feature of the graph's own columns, most of which are expected to say nothing."""

import numpy as np

from kgeval_spark.arrays import Floats, Ints

SPREADS = np.array([0.25, 0.6])
"""A feature that matters has one of these spreads, on the logit for a standard deviation."""
MATTERS = 0.5
"""The chance that a feature matters, if its column does."""
SHARES = np.array([0.01, 0.03, 0.1, 0.3, 0.6, 0.9])
"""The share of the columns that matter is one of these, and the labels show which."""


def prior_variances(scores: Floats, information: Floats, columns: Ints) -> Floats:
    """Return the variances that shrink each coefficient as a spike-and-slab prior would.

    `scores` and `information` are the likelihood's slope and curvature where no column is used.
    """
    ratios = information[:, None] * SPREADS**2
    evidence = (scores[:, None] * SPREADS) ** 2 / (1 + ratios) / 2 - np.log1p(ratios) / 2
    evidence += np.log(MATTERS / len(SPREADS))
    of_feature = np.logaddexp(np.logaddexp.reduce(evidence, axis=1), np.log(1 - MATTERS))
    with_column = np.bincount(columns, of_feature)[:, None] + np.log(SHARES)
    either = np.logaddexp(with_column, np.log1p(-SHARES))
    shares = np.exp(either.sum(0) - np.logaddexp.reduce(either.sum(0)))
    column_matters = np.exp(with_column - either) @ shares
    chances = np.exp(evidence - of_feature[:, None]) * column_matters[columns, None]
    doubt = (chances * SPREADS**2 / (1 + ratios)).sum(1)
    variances: Floats = doubt / (1 - doubt * information)
    return variances
