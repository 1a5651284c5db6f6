"""An audit's results as rows of the store."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from kgeval_spark.arrays import Ints
from kgeval_spark.audit.loop import Assessment, Loop
from kgeval_spark.audit.outputs.change import write_change
from kgeval_spark.audit.outputs.groups import group_rows
from kgeval_spark.audit.outputs.judge import judge_rows
from kgeval_spark.audit.outputs.kept import cut_rows
from kgeval_spark.audit.outputs.reliability import effort, provisional, reliability
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.crowd.quality import worker_rows
from kgeval_spark.estimation.costs import money_spent, spent_in_all
from kgeval_spark.estimation.observations import Draw, Observations
from kgeval_spark.estimation.strategies.base import Breakdown
from kgeval_spark.estimation.strategies.keep import Keep
from kgeval_spark.estimation.successive.strategy import Successive
from kgeval_spark.store.store import Attempt


def write_results(
    attempt: Attempt, audit: StoredAudit, closed: int, assessment: Assessment | None
) -> Assessment:
    """Write every table of results, from the batches up to `closed`."""
    strategy, assignments, observed = audit.loop.strategy, audit.assignments, audit.observed(closed)
    assessment, predicates = assessment or audit.loop.assess(observed), audit.release.predicates
    # These have the votes of an open batch too, which are paid for but not counted yet.
    answered = [draw for row in assignments.after(0) if (draw := assignments.given(row)).votes]
    figures = effort(assignments) | {"provisional": any(draw.batch > closed for draw in answered)}
    figures |= reliability(strategy, observed, assessment.estimate)
    known = list(strategy.view(observed).labels().values())
    figures |= {
        "known_true": sum(known),
        "known_false": known.count(False),
        "declared": len(assignments.declared),
    }
    if figures["provisional"]:
        figures |= provisional(strategy, audit.observed(closed + 1))
    if audit.baseline and isinstance(strategy, Successive):
        figures["baseline"] = audit.baseline.name
        write_change(attempt, strategy, observed, audit.baseline.name, predicates)
    if isinstance(strategy, Keep):
        attempt.write("keep_estimates", cut_rows(strategy.selection(observed), audit.settings.precision or 1))
    breakdown, vote_log = strategy.breakdown(observed), assignments.vote_log
    if np.count_nonzero(audit.engine.summary.beliefs) == 1:  # the one predicate is the whole
        whole = {name: getattr(assessment.estimate, name) for name in ("accuracy", "low", "high")}
        breakdown = replace(
            breakdown, **{name: np.full(len(predicates), value, float) for name, value in whole.items()}
        )
    attempt.write("estimates", [_headline(audit.loop, observed, assessment, answered, breakdown) | figures])
    attempt.write("predicate_estimates", _predicate_rows(predicates, audit.engine.summary.beliefs, breakdown))
    attempt.write("group_estimates", group_rows(audit, observed))
    attempt.write("judge_estimates", judge_rows(audit.release, strategy, observed))
    attempt.write("workers", worker_rows(assignments.aggregation, vote_log.retracted, vote_log.barred))
    return assessment


def _headline(
    loop: Loop, observed: Observations, assessment: Assessment, answered: list[Draw], breakdown: Breakdown
) -> dict[str, Any]:
    strategy, beliefs = loop.strategy, loop.strategy.engine.summary.beliefs
    early = [draw for draw in answered if draw.batch > observed.batches]
    labels_needed, hours_needed = loop.forecast(observed, assessment)
    return {
        "batches": observed.batches,
        "beliefs": int(beliefs.sum()),
        "accuracy": assessment.estimate.accuracy,
        "low": assessment.estimate.low,
        "high": assessment.estimate.high,
        "inferred": float(breakdown.inferred.sum() / beliefs.sum()),
        "inferred_accuracy": breakdown.inferred_mean,
        "reused": len(strategy.view(observed).answers.keys() - {draw.node for draw in observed.asked}),
        "hours": spent_in_all(Observations(extra=observed.extra).entered(answered), "entity") / 3600,
        "spent": money_spent(observed.copy().entered(early), strategy.settings),
        "done_reason": assessment.done_reason,
        "labels_needed": labels_needed,
        "hours_needed": hours_needed,
        "estimator": strategy.estimator(observed),
    }


def _predicate_rows(predicates: list[str], beliefs: Ints, breakdown: Breakdown) -> list[dict[str, Any]]:
    means = breakdown.inferred_accuracy
    return [
        {
            "predicate": predicates[p],
            "beliefs": int(beliefs[p]),
            "labels": int(breakdown.labels[p]),
            "inferred": float(breakdown.inferred[p] / beliefs[p]),
            **{name: _figure(getattr(breakdown, name)[p]) for name in ("accuracy", "low", "high")},
            "inferred_accuracy": None if means is None else _figure(means[p]),
        }
        for p in np.flatnonzero(beliefs)
    ]


def _figure(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
