"""What an audit's labels say of its model judge."""

from dataclasses import replace

import numpy as np

from kgeval_spark.arrays import Floats, Mask
from kgeval_spark.estimation.estimators.intervals import z_of
from kgeval_spark.estimation.model import Learner
from kgeval_spark.estimation.predictions import logistic
from kgeval_spark.estimation.rows import Rows, Summary

LEAST_OF_EACH = 5
"""With fewer true or false labels than this, a ranking cannot be judged."""
_FOLDS = 5


def auc(odds: Floats, labels: Mask, weights: Floats) -> float | None:
    """Return the chance that a true belief has higher odds than a false one. A tie counts a half."""
    if min(labels.sum(), (~labels).sum()) < LEAST_OF_EACH:
        return None
    levels = np.unique(odds, return_inverse=True)[1]
    true, false = (np.bincount(levels, weights * (labels == side)) for side in (True, False))
    return float(true @ (np.cumsum(false) - false / 2) / true.sum() / false.sum())


def is_unhelpful(odds: Floats, labels: Mask, weights: Floats) -> bool:
    """Whether a judge worth having, with an AUC of 0.7, would hardly have ranked these so badly."""
    found, true, false = auc(odds, labels, weights), labels.sum(), (~labels).sum()
    if found is None:
        return False
    error = np.sqrt((true + false + 1) / (12 * true * false))  # Mann and Whitney's
    return bool(found < min(0.55, 0.7 - z_of(0.9) * error))


def saving(summary: Summary, own: int, rows: Rows, labels: Mask, weights: Floats) -> float | None:
    """Return the share of labels that the last `own` features spare, for the same margin.

    The labels needed go with the model's squared error, which is taken out of fold, with and without them.
    """
    if min(labels.sum(), (~labels).sum()) < LEAST_OF_EACH:
        return None
    without = replace(
        summary,
        feature_names=summary.feature_names[:-own],
        feature_sums=summary.feature_sums[:, :-own],
        feature_squares=summary.feature_squares[:, :-own],
    )
    errors = [
        _error(summary, rows, labels),
        _error(without, replace(rows, features=rows.features[:, :-own]), labels),
    ]
    return float(1 - (weights @ errors[0]) / (weights @ errors[1]))


def _error(summary: Summary, rows: Rows, labels: Mask) -> Floats:
    learner, folds, found = Learner(summary), np.arange(len(rows)) % _FOLDS, np.empty(len(rows))
    for fold in range(_FOLDS):
        rest, held = folds != fold, rows.take(folds == fold)
        model = learner.fit(rows.take(rest), np.full(rest.sum(), 0.5), labels[rest].astype(float)).averaged()
        found[~rest] = logistic(model.intercepts[held.predicate_id] + held.features @ model.coefficients)
    return (labels - found) ** 2
