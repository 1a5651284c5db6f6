"""The beliefs that compete with a few suspects: by a rule, or as another value where one is usual."""

from collections import defaultdict

import numpy as np

from kgeval_spark.arrays import Mask
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.predictions import Predictions
from kgeval_spark.estimation.rows import FEATURE_UNIT, Rows, place_keys

_MOST_USUAL = 1.5
"""A predicate usually has one value if the geometric mean of its beliefs' `fan_out` is below this."""
_SEARCHED = 32
"""Of a subject's beliefs, as a hub has millions."""


def in_conflict(chances: Predictions, suspects: Rows) -> Mask:
    if "has_conflicts" not in chances.names:
        return np.zeros(len(suspects), bool)
    return np.greater(suspects.features[:, chances.names.index("has_conflicts")], 0)


def rivals_of(engine: Engine, chances: Predictions, suspects: Rows) -> dict[int, int]:
    """Return, by node, the likeliest other belief in scope with its subject and predicate."""
    column = chances.names.index("fan_out")
    single = chances.means[:, column] < np.log(_MOST_USUAL) * FEATURE_UNIT
    some = suspects.take(single[suspects.predicate_id] & (suspects.features[:, column] > 0))
    if not len(some):
        return {}
    owners, ranks = np.nonzero(np.arange(_SEARCHED) < some.subject_size[:, None])
    others = engine.at_places(np.unique(place_keys(some.subject_key[owners], ranks)))
    labels = chances.labels.at(others.node)
    likelihoods = np.where(labels == 0.5, chances.of(others), labels)
    others = others.take(np.argsort(-likelihoods, kind="stable")[: np.count_nonzero(likelihoods)])
    values = defaultdict[tuple[int, int], list[int]](list)
    for node, slot in _slots(others):
        values[slot].append(node)
    found = ((node, [other for other in values[slot] if other != node]) for node, slot in _slots(some))
    return {node: rivals[0] for node, rivals in found if rivals}


def _slots(rows: Rows) -> list[tuple[int, tuple[int, int]]]:
    columns = rows.node.tolist(), rows.subject_key.tolist(), rows.predicate_id.tolist()
    return [(node, (subject, predicate)) for node, subject, predicate in zip(*columns, strict=True)]
