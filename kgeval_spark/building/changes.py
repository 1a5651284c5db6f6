"""How a release differs from the one before it, and what it can take over from that one."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from kgeval_spark.building.spec import LOGIC_VERSION
from kgeval_spark.graph.beliefs import Beliefs
from kgeval_spark.graph.difference import difference
from kgeval_spark.graph.frames import materialise
from kgeval_spark.graph.groundings import regrounding
from kgeval_spark.graph.groundings.regrounding import StoredGroundings
from kgeval_spark.progress import log
from kgeval_spark.runtime.workspace import Workspace

PARTS = ("kept", "added", "removed")


@dataclass(frozen=True)
class Changes:
    rows: list[dict[str, Any]]  # of the `changes` table
    earlier: StoredGroundings | None = None  # if its groundings may serve again


def changes_of(workspace: Workspace, release: str, beliefs: Beliefs) -> Changes:
    store, frame = workspace.store, workspace.spark_tables.frame
    builds, earlier = store.builds(), store.before(release)
    if not earlier or earlier[-1] in store.pruned():
        return Changes(store.rows("changes", [builds[release]] if release in builds else []))
    previous, sizes = builds[earlier[-1]], beliefs.predicates
    before = {row["predicate"]: row["beliefs"] for row in store.rows("predicates", [previous])}
    old, attempt = previous.detail, previous.attempt_id
    log.info("Comparing with release %s", previous.release)
    found = difference(frame("beliefs", attempt), beliefs.frame, old.beliefs + beliefs.count)
    is_small = found.count <= regrounding.MOST_CHANGED * beliefs.count
    reusable = is_small and old.groundings and old.logic == LOGIC_VERSION
    changed, kept = materialise(found.rows) if reusable else found.rows, Counter(before)
    kept.subtract(dict(changed.where("removed").groupBy("predicate").count().collect()))
    rows = [
        {
            "previous": previous.release,
            "predicate": predicate,
            "kept": kept[predicate],
            "added": sizes.get(predicate, 0) - kept[predicate],
            "removed": before.get(predicate, 0) - kept[predicate],
        }
        for predicate in sorted({*sizes, *before})
    ]
    if not reusable:
        return Changes(rows)
    plans = {row["rule_id"]: row["plan"] for row in store.rows("rules", [previous])}
    return Changes(
        rows, StoredGroundings(plans, frame("groundings", attempt), frame("ecg_edges", attempt), changed)
    )


def kept_by_predicate(workspace: Workspace, one: str, other: str, small: bool) -> Counter[str]:
    """Count the beliefs that two builds share. `small` ones are joined on the driver."""
    if small:
        read = workspace.store.tables.read
        first = read("beliefs", {"attempt_id": [one]}, ["belief_id", "predicate"])
        shared = first.join(
            read("beliefs", {"attempt_id": [other]}, ["belief_id"]), "belief_id", join_type="left semi"
        )
        return Counter(shared["predicate"].to_pylist())
    frames = [workspace.spark_tables.frame("beliefs", build) for build in (one, other)]
    counts = frames[0].join(frames[1], "belief_id", "left_semi").groupBy("predicate").count()
    return Counter(dict(counts.collect()))
