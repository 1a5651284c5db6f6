"""Turn verdicts into features, as `graph.features` does with a user's signals."""

from collections.abc import Sequence

import numpy as np
import scipy

from kgeval_spark.arrays import Ints
from kgeval_spark.estimation.rows import FEATURE_UNIT, JUDGE_SIGNALS, MISSING_PREFIX, SIGNAL_PREFIX
from kgeval_spark.judging.claims import Verdict


def features_of(verdicts: Sequence[Verdict]) -> tuple[list[str], Ints]:
    """Return the features' names, and a row for each verdict. Ranks suit any model, however overconfident."""
    names, columns = [], []
    for signal, odds in zip(JUDGE_SIGNALS, zip(*verdicts, strict=True), strict=True):
        if None not in odds:
            names += [SIGNAL_PREFIX + signal, MISSING_PREFIX + signal]
            ranks = (2 * scipy.stats.rankdata(odds) - 1) / len(odds) - 1
            columns += [np.rint(FEATURE_UNIT * ranks), np.zeros(len(odds))]
    return names, np.column_stack(columns).astype(np.int64)
