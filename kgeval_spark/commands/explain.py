"""The `explain`, `suspects` and `slices` commands. None writes to the store."""

import re
from collections.abc import Sequence
from dataclasses import fields

from kgeval_spark.audit.diagnostics.explanation import explain_belief
from kgeval_spark.audit.diagnostics.slices.rows import slice_rows, slices_of
from kgeval_spark.audit.diagnostics.suspects import current_suspects
from kgeval_spark.audit.stored import StoredAudit, open_audit
from kgeval_spark.commands.options import Target
from kgeval_spark.errors import KgevalError
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.location import Location
from kgeval_spark.identity import BELIEF_ID, belief_id
from kgeval_spark.progress import log
from kgeval_spark.results.explaining import (
    Explanation,
    Slices,
    Suspect,
    Suspects,
)
from kgeval_spark.runtime.workspace import Workspace

MAX_LISTED = 10_000


def explain(store: Location, target: Target, belief: str | Sequence[str], top: int) -> Explanation:
    _check_top(top)
    id_ = _id_of(belief)
    with Workspace(store, target.runs.request()) as workspace:
        audit = open_audit(workspace, target.release, target.audit, target.engine)
        return explain_belief(audit.with_inference(), id_, top)


def suspects(store: Location, target: Target, top: int, unlabelled: bool) -> Suspects:
    _check_top(top)
    with Workspace(store, target.runs.request()) as workspace:
        return _listed(open_audit(workspace, target.release, target.audit, target.engine), top, unlabelled)


def slices(store: Location, target: Target) -> Slices:
    with Workspace(store, target.runs.request()) as workspace:
        audit = open_audit(workspace, target.release, target.audit, target.engine)
        strategy, observed = audit.loop.strategy, audit.observed(audit.progress.closed)
        found = slices_of(slice_rows(audit.release, audit.scope, strategy, observed))
        terms = (getattr(example, part) for one in found for example in one.examples for part in TRIPLE)
        return Slices(
            release=audit.release.name,
            audit=audit.name,
            labels=len(strategy.view(observed).labels()),
            confidence=audit.settings.confidence,
            slices=found,
            names=audit.release.names(terms),
        )


def _listed(audit: StoredAudit, top: int, unlabelled: bool) -> Suspects:
    rows = current_suspects(audit, top)
    predicted = [row for row in rows if row["label"] != "false"]
    shown = (predicted if unlabelled else rows)[:top]
    if len(shown) < top:
        left = "have no label" if unlabelled else "are not judged true"
        log.info("--top asks for %s, and only %s beliefs in scope %s.", f"{top:,}", f"{len(shown):,}", left)
    return Suspects(
        release=audit.release.name,
        audit=audit.name,
        batches=audit.progress.closed,
        judged_false=len(rows) - len(predicted),
        predicted=len(predicted),
        suspects=[Suspect(*(row[field.name] for field in fields(Suspect))) for row in shown],
        names=audit.release.names(row[part] for row in shown for part in TRIPLE),
    )


def _check_top(top: int) -> None:
    if not 0 <= top <= MAX_LISTED:
        raise KgevalError(f"--top must be from 0 to {MAX_LISTED:,}.")


def _id_of(belief: str | Sequence[str]) -> str:
    parts = [belief] if isinstance(belief, str) else list(belief)
    if all(isinstance(part, str) for part in parts):
        if len(parts) == 1 and re.fullmatch(BELIEF_ID, parts[0].strip()):
            return parts[0].strip()
        if len(parts) in (len(TRIPLE), len(TRIPLE) + 1):  # with an edge's statement
            try:
                return belief_id(*parts)
            except UnicodeEncodeError:
                raise KgevalError("The belief's terms are not UTF-8. Give its belief_id.") from None
    raise KgevalError(
        f"{parts!r:.200} names no belief. Give a belief_id, or the subject, predicate and object as three "
        "arguments, each in quotes if it has spaces."
    )
