"""Inference's scores and memo in the store, so that a round does not repeat the last one's work."""

import numpy as np
import pyarrow as pa

from kgeval_spark.arrays import from_bytes, to_bytes
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.scores import Solved
from kgeval_spark.inference.jobs import BeliefScores
from kgeval_spark.store.details import Progress
from kgeval_spark.store.store import Attempt, Step, Store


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
