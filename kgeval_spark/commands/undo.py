"""The `cancel` and `retract` commands. Both only add to the store."""

from collections.abc import Sequence
from pathlib import PurePath

from kgeval_spark.audit.labelling.assignments import is_look
from kgeval_spark.audit.labelling.vote_log import VoteLog
from kgeval_spark.audit.outputs.dashboards import writing
from kgeval_spark.audit.previous_release import frozen
from kgeval_spark.audit.refresh import refresh_audits
from kgeval_spark.audit.state import read_status, waiting_before
from kgeval_spark.audit.steps import record_retraction, void_batch
from kgeval_spark.audit.stored import StoredAudit, open_audit
from kgeval_spark.commands.options import Target
from kgeval_spark.crowd.votes import Vote
from kgeval_spark.errors import KgevalError
from kgeval_spark.files.location import Location
from kgeval_spark.progress import log
from kgeval_spark.results.auditing import Status
from kgeval_spark.store.store import Store

_LISTED = 10


def cancel(store: Location, target: Target) -> Status:
    with writing(store, target.runs.request()) as workspace:
        _cancel_batch(open_audit(workspace, target.release, target.audit, target.engine))
        return read_status(workspace.store, target.release, target.audit)


def retract(
    store: Location,
    target: Target,
    file: Location | None,
    worker: str | None,
    batch: int | None,
    undo: bool,
    dry_run: bool,
) -> Status:
    with writing(store, target.runs.request(), dry_run) as workspace:
        audit = open_audit(workspace, target.release, target.audit, target.engine)
        _retract_votes(audit, file, worker, batch, undo)
        return read_status(workspace.store, target.release, target.audit)


def _cancel_batch(audit: StoredAudit) -> None:
    store = audit.release.store
    if not audit.assignments.after(audit.progress.closed):
        steps = store.steps_of(audit.release.name, audit.name)
        if any(step.kind == "cancel" and step.step > store.published for step in steps):
            return refresh_audits(audit.release)  # the last call failed after its step
        if earlier := waiting_before(store, audit.release.name, audit.name):
            raise KgevalError(f"No batch is open here. Release {earlier[-1]!r} has one: give --release.")
        raise KgevalError("No batch is open. To take answers back, use `kgeval retract`.")
    number = audit.progress.opened
    void_batch(audit)
    refresh_audits(audit.release)
    log.info("Batch %s is cancelled", number)


def _retract_votes(
    audit: StoredAudit, file: Location | None, worker: str | None, batch: int | None, undo: bool
) -> None:
    """A worker who is retracted whole is barred too, so that their files can lie about."""
    if file is None and worker is None:
        raise KgevalError("Name the answer file to retract, or give --worker.")
    vote_log, store = audit.assignments.vote_log, audit.release.store
    if file is None and batch is None:  # the bar holds for every release, so the retraction must too
        vote_log = VoteLog(store, store.build_of(None).release)
    votes = vote_log.recorded
    if worker is not None:
        names = {vote.worker for vote in votes}
        names = ({worker} & names) or {name for name in names if name.casefold() == worker.strip().casefold()}
        if not names:
            raise KgevalError(
                f"No answer is by {worker!r}. The workers are: {_listed([v.worker for v in votes])}."
            )
        votes = [vote for vote in votes if vote.worker in names]
    if file is not None:
        name, sources = PurePath(file).name, [vote.source for vote in votes]
        if not (votes := [vote for vote in votes if vote.source == name]):
            _check_question(audit, name)
            raise KgevalError(f"No such answer came in a file named {name!r}. There are: {_listed(sources)}.")
    votes = _of_batch(audit, votes, batch, one_only=file is not None)
    bars = {vote.worker: not undo for vote in votes if file is None and batch is None}
    if undo and not bars and (barred := vote_log.barred & {vote.worker for vote in votes}):
        raise KgevalError(f"{min(barred)} is retracted. Undo that first, with --worker alone.")
    changing = set(vote_log.retracted if undo else vote_log.votes)
    votes = [vote for vote in votes if vote in changing]
    log.info("%s answers are %s", f"{len(votes):,}", "restored" if undo else "retracted")
    if votes or any((name in vote_log.barred) != barred for name, barred in bars.items()):
        record_retraction(audit, votes, not undo, bars)
    refresh_audits(audit.release, whole=True)
    _warn_if_frozen(audit.release.store, votes)


def _check_question(audit: StoredAudit, source: str) -> None:
    store = audit.release.store
    others = [step for step in store.steps if step.audit and step.detail.question != audit.settings.question]
    for row in store.rows("answers", others):
        if row["source"] == source:
            raise KgevalError(
                f"{source!r} answered another question than this audit's. "
                f"Give --audit {row['audit']} --release {row['release']}."
            )


def _of_batch(audit: StoredAudit, votes: list[Vote], batch: int | None, one_only: bool) -> list[Vote]:
    assignments = audit.assignments
    drawn = {(row["belief_id"], is_look(row)): row["batch"] for row in assignments.after(0)}
    experts = {name.casefold() for name in assignments.experts}

    def number(vote: Vote) -> int:
        by_expert = vote.expert or vote.worker.casefold() in experts
        return int(drawn.get((vote.belief_id, by_expert)) or drawn.get((vote.belief_id, False), 0))

    batches = sorted(set(map(number, votes)))
    if batch is not None:
        if batch not in batches:
            raise KgevalError(f"None of these answers is of batch {batch}. They are of: {_listed(batches)}.")
        return [vote for vote in votes if number(vote) == batch]
    # People save every batch under one name.
    if not one_only or len({vote.attempt_id for vote in votes}) == 1:
        return votes
    if len(batches) > 1:
        raise KgevalError(
            f"Files of this name were submitted for the batches {_listed(batches)}"
            f"{' (0 is none of this audit)' * (0 in batches)}. Say which with --batch."
        )
    if batches == [0] and len(others := _other_batches(audit.release.store, votes)) > 1:
        raise KgevalError(
            f"Files of this name were submitted for {_listed(others)}. "
            "Say which with --release, --audit and --batch."
        )
    return votes


def _other_batches(store: Store, votes: list[Vote]) -> list[str]:
    asked = {
        row["belief_id"]: f"batch {row['batch']} of release {row['release']!r} (audit {row['audit']})"
        for row in reversed(store.rows("draws", store.steps))
        if row["role"] != "reused"
    }
    return list(dict.fromkeys(asked[vote.belief_id] for vote in votes if vote.belief_id in asked))


def _warn_if_frozen(store: Store, votes: list[Vote]) -> None:
    attempts = {vote.attempt_id for vote in votes}
    reached = {step.release for step in store.steps if step.attempt_id in attempts}
    if stale := [name for name in sorted(frozen(store)) if reached & {name, *store.before(name)}]:
        log.warning(
            "The results of %s stay as they were, and so do estimates carried from them, as --keep-releases "
            "has dropped a graph that they need. To bring them up to date, build again: %s.",
            _listed(stale),
            _listed([name for name in store.builds() if name in store.pruned()]),
        )


def _listed(values: Sequence[object]) -> str:
    distinct = list(dict.fromkeys(map(str, values)))
    return ", ".join(distinct[-_LISTED:]) + " and more" * (len(distinct) > _LISTED) or "none"
