"""The columns of `estimates` that say whose judgement the headline is, and what its interval is made of."""

from typing import Any

from kgeval_spark.audit.labelling.assignments import Assignments, is_look
from kgeval_spark.crowd.votes import latest_votes
from kgeval_spark.estimation.design.redundancy import error_bound
from kgeval_spark.estimation.estimators.des_raj import Estimate
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.response_error.consensus import shows_error_rate
from kgeval_spark.estimation.response_error.second_look import SecondLook
from kgeval_spark.estimation.response_error.second_look_plan import SecondLookPlan
from kgeval_spark.estimation.strategies.base import Strategy

ASSUMED_ERROR = 0.1
"""For the paper's bound, until the votes show the rate."""


def reliability(strategy: Strategy, observed: Observations, found: Estimate) -> dict[str, Any]:
    settings, response, drawn = strategy.settings, strategy.response(observed), max(len(observed.known()), 1)
    error = response.worker_error if response.corrected else 0.0 if shows_error_rate(observed) else None
    looks = [observed.tallies.get(draw.node) for draw in observed.second_looks]
    unsure = len(unsure_nodes(observed))
    skipped = sum(d.node not in observed.answers and d.node not in response.chances for d in observed.draws)
    skipped += sum(not (tally and tally.experts) for tally in looks)
    row: dict[str, Any] = {
        "judged_by": None if found.accuracy is None else response.judged_by,
        "worker_error": error,
        **{"unsure": unsure, "unsure_share": unsure / drawn},
        **{"skipped": skipped, "skipped_share": skipped / drawn},
    }
    if settings.allocation == "paper":
        votes = [
            t.true + t.false for node in observed.labels() if (t := observed.tallies[node]).expert is None
        ]
        row["error_bound"] = error_bound(votes, ASSUMED_ERROR if error is None else error)
    if isinstance(response, SecondLook) and response.cells:
        row["second_look_cost"] = SecondLookPlan(
            response, strategy.shares(observed), settings.expert_price
        ).cost_ratio()
    if not (known := strategy.knowledge(observed, found)):
        return row
    interval = known.accuracy
    if error is not None:
        row |= {f"corrected_{name}": getattr(found, name) for name in ("accuracy", "low", "high")}
    return row | {
        **{"unsure_low": found.low, "unsure_high": found.high},
        **{"fixed_low": interval.low, "fixed_high": interval.high},
        **{name: getattr(interval, name) for name in ("open_below", "open_above", "unsure_width")},
        "skipped_width": interval.skipped_width if skipped else 0.0,
        "sampled": known.labels,
        "looks": known.looks,
    }


def unsure_nodes(observed: Observations) -> list[int]:
    """Return the beliefs on which all are unsure, and those on which the experts' second look is."""
    looks = [(draw.node, observed.tallies.get(draw.node)) for draw in observed.second_looks]
    by_experts = {node for node, tally in looks if tally and tally.experts and tally.expert is None}
    return sorted(by_experts | {node for node, answer in observed.answers.items() if answer is None})


def provisional(strategy: Strategy, with_open: Observations) -> dict[str, Any]:
    """Estimate as if the open batch closed now, so that each unanswered belief may be either."""
    found = strategy.estimate(with_open)
    return {f"provisional_{name}": getattr(found, name) for name in ("accuracy", "low", "high")}


def effort(assignments: Assignments) -> dict[str, Any]:
    """Count the votes on the beliefs that this audit asked about."""
    rows, tallies = assignments.after(0), assignments.aggregation.tallies
    asked = {row["belief_id"] for row in rows}
    # A correction's time includes that of the answer before it.
    timed = latest_votes(
        v for v in assignments.vote_log.recorded if v.belief_id in asked and v.seconds is not None
    )
    times = [vote.seconds or 0 for vote in timed.values()]
    return {
        "labels": sum(
            row["belief_id"] in assignments.aggregation.answers for row in rows if not is_look(row)
        ),
        "expert_labels": sum(bool(tallies[belief].experts) for belief in asked & tallies.keys()),
        "votes": sum(len(assignments.aggregation.votes_on.get(belief, ())) for belief in asked),
        "tied": len({row["belief_id"] for row in assignments.draws} & assignments.aggregation.tied),
        "measured_hours": sum(times) / 3600 if times else None,
    }
