"""The true beliefs gained and lost between two stored audits.

Working them out needs both releases' graphs, so they are saved before one is dropped.
"""

from collections.abc import Collection
from typing import Any

from kgeval_spark.audit.previous_release import Baseline, frozen, last_audited
from kgeval_spark.audit.scope import ScopeError, alike
from kgeval_spark.audit.state import interval_of, results_of
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.estimation.estimators.domains import Member, sample_of
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.response_error.response import Response
from kgeval_spark.estimation.successive.strategy import Successive
from kgeval_spark.estimation.successive.turnover import Figure, Part, Turnover, within
from kgeval_spark.release.release import Release
from kgeval_spark.runtime.workspace import Workspace
from kgeval_spark.store.store import Store

_ENDS = ("", "_low", "_high")


def turnover_of(
    workspace: Workspace, earlier: str, later: str, audit: str, engine: str = "auto"
) -> Turnover | None:
    """Return None where the two audits' beliefs cannot be matched."""
    store = workspace.store
    if frozen(store) & {earlier, later} or len({store.build_of(n).detail.salt for n in (earlier, later)}) > 1:
        return None
    try:
        old, new = (StoredAudit(Release(workspace, name, engine), audit) for name in (earlier, later))
    except ScopeError:
        return None
    if not alike(old.progress, new.progress):
        return None
    if new.progress.baseline == earlier and isinstance(strategy := new.loop.strategy, Successive):
        return strategy.turnover(new.observed(new.progress.closed))
    return _apart(old, new)


def gained_and_lost(workspace: Workspace, earlier: str, later: str, audit: str) -> dict[str, Any]:
    """Return those fields of `Comparison`, or none of them."""
    names = ["true_gained", "true_lost"]
    swapped = later in workspace.store.before(earlier)  # which sample could steer a removal goes by time
    pair = (later, earlier) if swapped else (earlier, later)
    found = turnover_of(workspace, *pair, audit)
    row = _counts(found) if found else _saved(workspace.store, *pair, audit)
    sides = zip(names, names[::-1] if swapped else names, strict=True)
    return {ours + end: row[theirs + end] for ours, theirs in sides for end in _ENDS} if row else {}


def looks_at_loss(store: Store, earlier: str, later: str, audit: str) -> int:
    """A carried audit has counted the earlier one's looks already."""
    own = results_of(store, later, audit).get("looks") or 0
    return own + store.progress(earlier, audit).closed * (store.progress(later, audit).baseline != earlier)


def saved_loss(store: Store, earlier: str, later: str, audit: str) -> Figure | None:
    row = _saved(store, earlier, later, audit)
    return Figure(*(row["loss" + end] for end in _ENDS)) if row else None


def rows_to_save(workspace: Workspace, dropped: Collection[str]) -> list[dict[str, Any]]:
    """Return the rows of `turnovers`, for each audit and the one before it that need those graphs."""
    store, rows = workspace.store, []
    for later in store.builds():
        for audit, progress in store.audits(later).items():
            if not (earlier := progress.baseline or last_audited(store, later, audit)):
                continue
            needed = {later, earlier, store.progress(earlier, audit).baseline}
            if needed & set(dropped) and (found := turnover_of(workspace, earlier, later, audit)):
                loss = found.loss(looks_at_loss(store, earlier, later, audit))
                row = {"earlier": earlier, "later": later, "audit_name": audit, **_counts(found)}
                rows.append(row | {"loss" + end: value for end, value in zip(_ENDS, loss, strict=True)})
    return rows


def _counts(found: Turnover) -> dict[str, Any]:
    return {
        name + end: None if value is None else round(value)
        for name, figure in (("true_gained", found.gained()), ("true_lost", found.lost()))
        for end, value in zip(_ENDS, figure, strict=True)
    }


def _saved(store: Store, earlier: str, later: str, audit: str) -> dict[str, Any] | None:
    rows = {
        (row["earlier"], row["later"], row["audit_name"]): row for row in store.rows("turnovers", store.steps)
    }
    return rows.get((earlier, later, audit))


def _apart(old: StoredAudit, new: StoredAudit) -> Turnover:
    """The later audit has not drawn from the removed beliefs, so only the earlier one knows any of them."""
    link = Baseline(new.release, new.name, old.release.name, lambda: new.scope)
    (before, old_response), (after, new_response) = _answers(old), _answers(new)
    old_sample, new_sample = sample_of(before.draws), sample_of(after.draws)

    def part(name: str, observed: Observations, response: Response, sample: dict[int, Member]) -> Part:
        beliefs = link.parts[name]
        known = sorted(beliefs.among(observed.known().tolist()))
        return Part(beliefs.size, known, response, within(sample, known))

    removed = part("removed", before, old_response, within(old_sample, link.drawn_since().tolist()))
    # A carried sample may be the earlier one, and a kept belief's passage may have changed.
    independent = not new.baseline and new.settings.question == "truth"
    return Turnover(
        part("kept", after, new_response, new_sample if independent else {}),
        removed,
        part("added", after, new_response, new_sample),
        interval_of(results_of(old.release.store, old.release.name, old.name)),
        within(old_sample, removed.known),
        sum(one.weight for one in old_sample.values()),
        new.settings.confidence,
    )


def _answers(audit: StoredAudit) -> tuple[Observations, Response]:
    strategy, observed = audit.loop.strategy, audit.observed(audit.progress.closed)
    response = strategy.response(observed)
    return strategy.view(observed), response
