"""The rows of `group_estimates`."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

import numpy as np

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
    for row in release.lookups.read(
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


def _sizes_in(audit: StoredAudit, scope: BeliefSet) -> dict[int, int]:
    if not (held := audit.memo.get("groups")):
        found = audit.release.reader.group_sizes(scope)
        audit.memo.put(
            "groups", held := {"ids": np.array(list(found)), "sizes": np.array(list(found.values()))}
        )
    return dict(zip(held["ids"].tolist(), held["sizes"].tolist(), strict=True))
