"""The rows of `group_estimates`."""

from collections import Counter, defaultdict
from dataclasses import asdict
from typing import Any

from kgeval_spark.estimation.estimators.domains import estimate_domain, sample_of
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.response_error.response import Response
from kgeval_spark.estimation.strategies.base import Strategy
from kgeval_spark.release.release import Nodes, Release, on_driver
from kgeval_spark.store.tables import Where


def group_rows(
    release: Release, scope: "Nodes | None", strategy: Strategy, observed: Observations
) -> list[dict[str, Any]]:
    groups = release.store.rows("groups", [release.build])
    if not groups:
        return []
    sizes = {row["group_id"]: row["beliefs"] for row in groups} if scope is None else _sizes(release, scope)
    view, members = strategy.view(observed), defaultdict(list)
    tables = release.store.tables if release.local else release.workspace.spark_tables
    where: Where = {"attempt_id": [release.build.attempt_id], "node": view.known().tolist()}
    for row in tables.read("group_members", where, ["group_id", "node"]).to_pylist():
        members[row["group_id"]].append(row["node"])
    labels, sample, rows = view.labels(), sample_of(view.draws), []
    response = strategy.response(observed) if strategy.settings.has_interval else Response(observed)
    for row in groups:
        if size := sizes.get(row["group_id"]):
            known = sorted(members[row["group_id"]])
            found = estimate_domain(response, known, sample, size, strategy.settings.confidence)
            rows.append({**row, "beliefs": size, "labels": len(labels.keys() & known), **asdict(found)})
    return rows


def _sizes(release: Release, scope: Nodes) -> dict[int, int]:
    if release.local:
        members = release.read("group_members", ["group_id", "node"])
        return Counter(members.join(on_driver(scope), "node", join_type="left semi")["group_id"].to_pylist())
    nodes = release.as_frame(scope)
    counts = release.frame("group_members").join(nodes, "node", "left_semi").groupBy("group_id").count()
    return dict(counts.collect())
