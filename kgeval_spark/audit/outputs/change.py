"""The rows of `change_estimates` and `pools`, for an audit that carries an earlier estimate on."""

import numpy as np
import pyarrow as pa

from kgeval_spark.estimation.estimators.intervals import z_of
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.response_error.response import Doubt
from kgeval_spark.estimation.successive.strategy import Successive
from kgeval_spark.store.store import Attempt


def write_change(
    attempt: Attempt, strategy: Successive, observed: Observations, baseline: str, predicates: list[str]
) -> None:
    """Store the change since the baseline, and the sample that the next release starts from."""
    pool, composite = strategy.matched(observed).pool(), strategy.composite(observed)
    attempt.write("pools", [{name: values.tolist() for name, values in vars(pool).items()}])
    if not strategy.occasions.comparable:
        return
    found, (kept, removed, added) = composite.reading(change=True), composite.parts.beliefs.astype(np.int64)
    changes, doubts = (
        strategy.intervals(observed, change=True),
        Doubt(*np.transpose(strategy.doubts(observed, composite, True))),
    )
    columns = {
        "predicate": pa.array([None, *predicates], pa.string()),
        "baseline": [baseline] * len(kept),
        **{"kept": kept, "added": added, "removed": removed},
        "change": [one.value for one in changes],
        **{
            name: [getattr(one, name) for one in changes]
            for name in ("low", "high", "open_below", "open_above")
        },
        "own_error": np.hypot(found.own, np.maximum(doubts.below, doubts.above) / z_of(composite.confidence)),
        "shared_error": found.shared,
        **{"below": found.below + doubts.open_below, "above": found.above + doubts.open_above},
    }
    attempt.write("change_estimates", pa.table(columns).filter((kept + added > 0) & (kept + removed > 0)))
