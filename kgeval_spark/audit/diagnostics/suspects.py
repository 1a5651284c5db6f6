"""What the labels say of single beliefs and rules: the rows of the `suspects` and `rules` tables."""

from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

import numpy as np

from kgeval_spark.audit.diagnostics.accumulators import Agreement, RuleEvidence
from kgeval_spark.audit.diagnostics.competitors import in_conflict, rivals_of
from kgeval_spark.audit.diagnostics.lookup import BeliefLookup
from kgeval_spark.audit.diagnostics.reasons import JUDGED, Reason, Reasons, causes_of
from kgeval_spark.audit.diagnostics.slices.rows import slice_rows
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.estimation.leaks import warn_of_leaks
from kgeval_spark.estimation.predictions import Predictions
from kgeval_spark.estimation.rows import NO_BLOCK
from kgeval_spark.identity import digest_of
from kgeval_spark.release.release import Release
from kgeval_spark.store.details import Progress
from kgeval_spark.store.store import Attempt

MAX_SUSPECTS = 1000
"""The store has this many of those judged false, and as many that are predicted."""
_SLICED_EACH_ROUND = 50_000
"""A slice's size takes a pass over its columns, so a release with more beliefs waits for the last round."""


@dataclass(frozen=True)
class Diagnostics:
    suspects: list[dict[str, Any]]
    rules: list[dict[str, Any]]


def current_suspects(audit: StoredAudit, wanted: int = 0) -> list[dict[str, Any]]:
    """Return rows by rank, with the first `wanted` of each kind. The stored ones serve if they can."""
    progress = audit.progress
    if wanted > MAX_SUSPECTS or progress.findings_basis != _basis(audit, progress.closed):
        return _diagnosed(audit, progress.closed, max(wanted, MAX_SUSPECTS)).suspects
    return sorted(
        audit.release.store.written_by("suspects", progress.findings_attempt), key=itemgetter("rank")
    )


def lacks_findings(audit: StoredAudit, progress: Progress) -> bool:
    return bool(progress.closed or audit.baseline) and progress.findings_basis != _basis(
        audit, progress.closed
    )


def write_diagnostics(attempt: Attempt, audit: StoredAudit, progress: Progress) -> Progress:
    """Write the suspects, rules and slices if they are outdated, and return the progress that names them."""
    if not lacks_findings(audit, progress):
        return progress
    found = _diagnosed(audit, progress.closed, MAX_SUSPECTS)
    attempt.write("suspects", found.suspects)
    attempt.write("rules", found.rules)
    observed = audit.observed(progress.closed)
    if audit.release.build.detail.beliefs <= _SLICED_EACH_ROUND or audit.loop.assess(observed).done_reason:
        attempt.write("slices", slice_rows(audit.release, audit.scope, audit.loop.strategy, observed))
    return replace(progress, findings_attempt=attempt.id, findings_basis=_basis(audit, progress.closed))


def _basis(audit: StoredAudit, closed: int) -> str:
    answers = audit.assignments.counted(closed)[0]
    return digest_of([audit.release.version, closed, sorted(answers.items())])


def _diagnosed(audit: StoredAudit, closed: int, most: int) -> Diagnostics:
    release, strategy = audit.release, audit.with_inference().loop.strategy
    observed = strategy.view(audit.observed(closed))
    chances, summary = Predictions(strategy, observed), strategy.engine.summary
    warn_of_leaks(
        summary.feature_names, chances.labelled.features, chances.labels.at(chances.labelled.node) == 1
    )
    judged = chances.labels.nodes[chances.labels.scores == 0][:most].tolist()
    predicted = strategy.engine.least_likely(chances.weighting, most)
    causes, nodes = causes_of(chances, summary, predicted), predicted.node.tolist()
    coupled = chances.labelled.node[chances.labelled.block_id != NO_BLOCK].tolist()
    clashing, rivals = (
        in_conflict(chances, predicted).tolist(),
        rivals_of(strategy.engine, chances, predicted),
    )
    by_rules = [
        node
        for node, own, clashes in zip(nodes, causes, clashing, strict=True)
        if clashes or {"score", "conflicts"} & set(own)
    ]

    lookup = BeliefLookup(release, observed)
    lookup.load([*judged, *nodes, *coupled, *rivals.values()])
    agreement = Agreement(chances.labels, len(release.rules))
    witnesses = RuleEvidence(np.array(by_rules, np.int64), chances.scores, chances.labels)
    release.accumulate([agreement, witnesses], lookup.ids(by_rules), lookup.ids(coupled))

    lookup.load(witnesses.kept.nodes.tolist())

    reasons = Reasons(release, lookup, chances, strategy, witnesses)
    scores = chances.scores.at(predicted.node).tolist() if strategy.infers else [None] * len(nodes)
    ranked: list[tuple[int, float, float | None, Reason]] = [(node, 1.0, 0.0, JUDGED) for node in judged]
    ranked += zip(
        nodes,
        (1 - chances.of(predicted)).tolist(),
        scores,
        reasons.of(predicted, causes, rivals),
        strict=True,
    )
    suspects = [
        {"rank": rank, **lookup.belief(node), "chance_false": chance, "score": score, **vars(reason)}
        for rank, (node, chance, score, reason) in enumerate(ranked, 1)
    ]
    ceilings = strategy.inference.ceilings(strategy.evidence(observed)) if strategy.infers else ()
    return Diagnostics(suspects, _rule_rows(release, agreement, dict(ceilings)))


def _rule_rows(release: Release, agreement: Agreement, ceilings: dict[int, float]) -> list[dict[str, Any]]:
    counts = np.vstack([agreement.counts, agreement.head_counts()]).T.tolist()
    return [
        {
            **rule,
            "labelled_groundings": labelled,
            "satisfied_groundings": satisfied,
            "labelled_heads": heads,
            "agreeing_heads": agreeing,
            "agreement": agreeing / heads if heads else None,
            "learned_weight": min(rule["weight"], ceilings.get(rule["rule_id"], rule["weight"])),
        }
        for rule, (labelled, satisfied, heads, agreeing) in zip(release.rules, counts, strict=True)
    ]
