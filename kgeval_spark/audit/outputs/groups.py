"""The rows of `group_estimates`."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

import numpy as np

from kgeval_spark.arrays import Ints
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.estimation.estimators.domains import estimate_domain, sample_of
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.runtime.belief_set import BeliefSet


def group_rows(audit: StoredAudit, observed: Observations) -> list[dict[str, Any]]:
    release, strategy = audit.release, audit.loop.strategy
    groups = release.store.rows("groups", [release.build])
    if not groups:
        return []
    sizes = (
        _sizes_in(audit, audit.scope) if audit.scope else {row["group_id"]: row["beliefs"] for row in groups}
    )
    view, members = strategy.view(observed), defaultdict(list)
    for group, node in _memberships(audit, view.known()).tolist():
        members[group].append(node)
    labels, sample, rows = view.labels(), sample_of(view.draws), []
    response = strategy.response(observed)
    for row in groups:
        if size := sizes.get(row["group_id"]):
            known = sorted(members[row["group_id"]])
            found = estimate_domain(response, known, sample, size, strategy.settings.confidence)
            rows.append({**row, "beliefs": size, "labels": len(labels.keys() & known), **asdict(found)})
    return rows


def _memberships(audit: StoredAudit, nodes: Ints) -> Ints:
    """Return pairs of a group and a node. A belief outside the working sample takes a scan, but only one."""
    release, held = audit.release, list(audit.memo.of_kind("members").values())
    if len(new := np.setdiff1d(nodes, np.concatenate([nodes[:0], *(one["nodes"] for one in held)]))):
        found = release.lookups.read("group_members", ["group_id", "node"], node=new.tolist())
        held.append({"nodes": new, "pairs": np.column_stack([found["group_id"], found["node"]])})
        if not release.in_process:
            audit.memo.put("members", held[-1], len(held) - 1)
    pairs = np.concatenate([np.zeros((0, 2), np.int64), *(one["pairs"] for one in held)])
    return pairs[np.isin(pairs[:, 1], nodes)]


def _sizes_in(audit: StoredAudit, scope: BeliefSet) -> dict[int, int]:
    if not (held := audit.memo.get("groups")):
        found = audit.release.reader.group_sizes(scope)
        audit.memo.put(
            "groups", held := {"ids": np.array(list(found)), "sizes": np.array(list(found.values()))}
        )
    return dict(zip(held["ids"].tolist(), held["sizes"].tolist(), strict=True))
