"""Turn verdicts into features of the audit's model."""

from collections.abc import Sequence

import numpy as np
import scipy

from kgeval_spark.arrays import Floats, Ints
from kgeval_spark.estimation.rows import FEATURE_UNIT, JUDGE_FEATURES
from kgeval_spark.judging.claims import Verdict


def features_of(verdicts: Sequence[Verdict]) -> tuple[list[str], Ints]:
    """Return the features' names, and a row for each verdict."""
    over_contradiction, over_neutral = zip(*verdicts, strict=True)
    columns = [_normal_scores(over_contradiction), np.zeros(len(verdicts))]
    if None not in over_neutral:
        columns.append(_normal_scores(over_neutral))
    return list(JUDGE_FEATURES[: len(columns)]), np.rint(FEATURE_UNIT / 2 * np.column_stack(columns)).astype(
        np.int64
    )


def _normal_scores(odds: Sequence[float]) -> Floats:
    """They go by rank alone, so they suit any model, however overconfident."""
    return scipy.special.ndtri((scipy.stats.rankdata(odds) - 0.5) / len(odds))
