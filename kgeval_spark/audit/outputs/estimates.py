"""An audit's results as rows of the store."""

import math
from typing import Any

import numpy as np
import pyarrow as pa

from kgeval_spark.arrays import from_bytes, to_bytes
from kgeval_spark.audit.loop import Assessment, Loop
from kgeval_spark.audit.state import Progress
from kgeval_spark.estimation.costs import money_spent, spent_in_all
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.observations import Draw, Observations
from kgeval_spark.estimation.scores import Solved
from kgeval_spark.inference.jobs import BeliefScores
from kgeval_spark.store.store import Attempt, Step, Store


def write_estimates(
    attempt: Attempt,
    loop: Loop,
    observed: Observations,
    assessment: Assessment,
    answered: list[Draw],
    predicates: list[str],
    **figures: Any,
) -> None:
    """`answered` has the votes that have come, with those of an open batch, which are not counted yet."""
    strategy = loop.strategy
    beliefs, breakdown = strategy.engine.summary.beliefs, strategy.breakdown(observed)
    early = [draw for draw in answered if draw.batch > observed.batches]
    labels_needed, hours_needed = loop.forecast(observed, assessment)
    row = {
        "batches": observed.batches,
        "beliefs": int(beliefs.sum()),
        "accuracy": assessment.estimate.accuracy,
        "low": assessment.estimate.low,
        "high": assessment.estimate.high,
        "inferred": float(breakdown.inferred.sum() / beliefs.sum()),
        "reused": len(strategy.view(observed).answers.keys() - {draw.node for draw in observed.asked}),
        "hours": spent_in_all(Observations(extra=observed.extra).entered(answered), "entity") / 3600,
        "spent": money_spent(observed.copy().entered(early), strategy.settings),
        "done_reason": assessment.done_reason,
        "labels_needed": labels_needed,
        "hours_needed": hours_needed,
        "estimator": strategy.estimator(observed),
    }
    attempt.write("estimates", [row | figures])
    rows: list[dict[str, Any]] = [
        {
            "predicate": predicates[p],
            "beliefs": int(beliefs[p]),
            "labels": int(breakdown.labels[p]),
            "inferred": float(breakdown.inferred[p] / beliefs[p]),
            **{name: _figure(getattr(breakdown, name)[p]) for name in ("accuracy", "low", "high")},
        }
        for p in np.flatnonzero(beliefs)
    ]
    attempt.write("predicate_estimates", rows)


def write_scores(attempt: Attempt, solved: Solved, stored: dict[str, list[str]]) -> dict[str, list[str]]:
    """Write the blocks whose scores have changed, and return where each block's are."""
    places, tables = {}, []
    for block, (digest, found) in solved.items():
        places[str(block)] = stored.get(str(block), ["", ""])
        if places[str(block)][1] != digest:
            places[str(block)] = [attempt.id, digest]
            count = len(found.nodes)
            columns = {"node": found.nodes, "score": found.scores, "fixed_at": found.fixed_at}
            tables.append(
                pa.table({"block_id": np.full(count, block), "digest": [digest] * count, **columns})
            )
    if tables:
        attempt.write("scores", pa.concat_tables(tables))
    return places


def read_scores(store: Store, progress: Progress) -> Solved:
    table = store.tables.read(
        "scores", {"attempt_id": sorted({attempt for attempt, _ in progress.scores.values()})}
    )
    groups = table.group_by(["block_id", "attempt_id"], use_threads=False)
    solved: Solved = {}
    for row in groups.aggregate([(name, "list") for name in ("node", "score", "fixed_at")]).to_pylist():
        attempt, digest = progress.scores.get(str(row["block_id"]), ["", ""])
        if attempt == row["attempt_id"]:
            nodes, fixed_at = np.array(row["node_list"], np.int64), np.array(row["fixed_at_list"], np.int32)
            solved[row["block_id"]] = (digest, BeliefScores(nodes, np.array(row["score_list"]), fixed_at))
    return solved


def write_memo(attempt: Attempt, memo: Memo) -> None:
    rows = [
        {"memo_id": f"{attempt.id} {i}", "kind": kind, "number": number, "arrays": to_bytes(arrays)}
        for i, ((kind, number), arrays) in enumerate(memo.take_changes().items())
    ]
    attempt.write("memos", rows)


def read_memo(store: Store, steps: list[Step]) -> Memo:
    """Load only the last version of each entry, so that memory does not grow with the rounds."""
    where = {"attempt_id": [step.attempt_id for step in steps if "memos" in step.tables]}
    listed = store.tables.read("memos", where, ["memo_id", "kind", "number"]).sort_by("memo_id").to_pylist()
    latest = {(row["kind"], row["number"]): row["memo_id"] for row in listed}
    rows = store.tables.read("memos", {**where, "memo_id": list(latest.values())}).to_pylist()
    return Memo({(row["kind"], row["number"]): from_bytes(row["arrays"]) for row in rows})


def _figure(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
