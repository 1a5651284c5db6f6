"""Count the beliefs that a release has kept, added and removed, by predicate."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from kgeval_spark.runtime.workspace import SMALL, Workspace
from kgeval_spark.store.store import Attempt

PARTS = ("kept", "added", "removed")


def changes_of(
    workspace: Workspace, attempt: Attempt, release: str, sizes: Mapping[str, int]
) -> list[dict[str, Any]]:
    """Return a build's rows of `changes`. Its beliefs are written already."""
    store = workspace.store
    builds, earlier = store.builds(), store.before(release)
    if not earlier or earlier[-1] in store.pruned():
        return store.rows("changes", [builds[release]] if release in builds else [])
    previous = builds[earlier[-1]]
    before = {row["predicate"]: row["beliefs"] for row in store.rows("predicates", [previous])}
    small = max(sum(sizes.values()), sum(before.values())) <= SMALL["beliefs"]
    kept = kept_by_predicate(workspace, previous.attempt_id, attempt.id, small)
    return [
        {
            "previous": previous.release,
            "predicate": predicate,
            "kept": kept[predicate],
            "added": sizes.get(predicate, 0) - kept[predicate],
            "removed": before.get(predicate, 0) - kept[predicate],
        }
        for predicate in sorted({*sizes, *before})
    ]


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
