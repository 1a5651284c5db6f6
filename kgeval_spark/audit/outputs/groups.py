"""The rows of `group_estimates`."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

from kgeval_spark.estimation.estimators.domains import estimate_domain, sample_of
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.strategies.base import Strategy
from kgeval_spark.release.release import Release
from kgeval_spark.runtime.belief_set import BeliefSet


def group_rows(
    release: Release, scope: BeliefSet | None, strategy: Strategy, observed: Observations
) -> list[dict[str, Any]]:
    groups = release.store.rows("groups", [release.build])
    if not groups:
        return []
    sizes = (
        release.reader.group_sizes(scope) if scope else {row["group_id"]: row["beliefs"] for row in groups}
    )
    view, members = strategy.view(observed), defaultdict(list)
    for row in release.reader.read(
        "group_members", ["group_id", "node"], node=view.known().tolist()
    ).to_pylist():
        members[row["group_id"]].append(row["node"])
    labels, sample, rows = view.labels(), sample_of(view.draws), []
    response = strategy.response(observed)
    for row in groups:
        if size := sizes.get(row["group_id"]):
            known = sorted(members[row["group_id"]])
            found = estimate_domain(response, known, sample, size, strategy.settings.confidence)
            rows.append({**row, "beliefs": size, "labels": len(labels.keys() & known), **asdict(found)})
    return rows
