"""Check a store's tables against its steps, as a partial copy leaves some missing or older."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from kgeval_spark.store.inventory import Inventory
from kgeval_spark.store.schemas import GRAPH_TABLES, SAMPLE_TABLES
from kgeval_spark.store.score_schemas import SCORE_TABLE

if TYPE_CHECKING:
    from kgeval_spark.store.store import Step, Store

_COUNTED_BY = {
    "groundings": "groundings",
    "ecg_edges": "groundings",
    "blocks": "blocks",
    "rejected": "rejected",
    "names": "names",
}
"""A build lists these tables even if it gave them no row. Its detail has the count."""


def incompleteness(store: "Store", found: Inventory) -> str | None:
    """Say what the store lacks, if anything."""
    last = len(store.steps)
    # A writer that died, or is at work, leaves rows of the next step, but never of a later one.
    later = [table for table, held in found.attempts.items() if held and _step(max(held)) > last + 1]
    later += [view for view, as_of in found.as_of.items() if as_of > last]
    if later:
        state = f"ends at step {last}" if last else "is missing"
        return f"its table steps {state}, but later steps wrote to {', '.join(sorted(later))}"
    if [step.step for step in store.steps] != list(range(1, last + 1)):
        return "its table steps lacks some steps"
    lacking: dict[str, list[int]] = defaultdict(list)
    for table, step in _kept(store):
        if step.attempt_id not in found.attempts.get(table, ()):
            lacking[table].append(step.step)
    faults = [
        f"its table {table} "
        + (f"lacks the rows of step {steps[0]}" if table in found.attempts else "is missing")
        for table, steps in sorted(lacking.items())
    ]
    return "; ".join(faults) or None


def _kept(store: "Store") -> Iterator[tuple[str, "Step"]]:
    """Yield each table and step whose rows nothing has had a reason to delete."""
    builds, judgings, pruned = store.builds(), store.judgings(), store.pruned()
    samples = {step.attempt_id for step in store.samples()}
    pruned_at = {step.release: step.step for step in store.steps if step.kind == "prune"}
    last_score = max((step.step for step in store.steps if SCORE_TABLE in step.tables), default=0)
    for step in store.steps:
        for table in step.tables:
            if table in GRAPH_TABLES:
                current = builds.get(step.release) is step and step.release not in pruned
                kept = current and (
                    table not in _COUNTED_BY or bool(getattr(step.detail, _COUNTED_BY[table]))
                )
            elif table == "judge_signals":
                kept = judgings.get(step.release) is step
            elif table in SAMPLE_TABLES:
                kept = step.attempt_id in samples
            elif table == "memos":
                kept = step.step > pruned_at.get(step.release, 0)
            else:
                kept = table != SCORE_TABLE or step.step == last_score
            if kept:
                yield table, step


def _step(attempt_id: str) -> int:
    return int(attempt_id[1:].partition("-")[0])
