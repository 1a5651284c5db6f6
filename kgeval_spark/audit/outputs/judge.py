"""The row of `judge_estimates`."""

from dataclasses import asdict
from typing import Any

import numpy as np

from kgeval_spark.arrays import locate
from kgeval_spark.estimation.estimators.des_raj import shares_of
from kgeval_spark.estimation.judge_quality import auc, is_unhelpful, saving
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.strategies.base import Strategy
from kgeval_spark.release.release import Release
from kgeval_spark.results.judging import JudgeStatus


def judge_rows(release: Release, strategy: Strategy, observed: Observations) -> list[dict[str, Any]]:
    """Each label counts for the beliefs that it stands for, as doubtful ones are asked about more often."""
    if not release.judging:
        return []
    view, summary, detail = strategy.view(observed), strategy.engine.summary, release.judging.detail
    answers = view.labels()
    rows = strategy.engine.rows(np.array(list(answers), np.int64))
    shares = shares_of(view, summary.size)
    labels = np.array([answers[node] for node in rows.node.tolist()], bool)
    weights = np.array([shares.get(node) or 1 / summary.size for node in rows.node.tolist()])
    judged = release.lookups.judged(["log_odds"], node=rows.node.tolist())
    places = locate(rows.node, judged["node"].to_numpy())[0]
    odds, truth, weight, predicates = (
        judged["log_odds"].to_numpy(),
        labels[places],
        weights[places],
        rows.predicate_id[places],
    )
    found = JudgeStatus(
        detail.model,
        detail.beliefs,
        len(odds),
        float(np.average((odds > 0) == truth, weights=weight)) if len(odds) else None,
        auc(odds, truth, weight),
        saving(summary, len(detail.features), rows, labels, weights),
        [
            release.predicates[p]
            for p in np.unique(predicates).tolist()
            if is_unhelpful(*(values[predicates == p] for values in (odds, truth, weight)))
        ],
    )
    return [asdict(found)]
