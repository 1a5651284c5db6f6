"""The steps that change an audit. Each commits all or nothing, with the results that follow from it."""

from collections.abc import Sequence
from dataclasses import replace

from kgeval_spark.audit.diagnostics.suspects import lacks_findings, write_diagnostics
from kgeval_spark.audit.inference_cache import write_memo, write_scores
from kgeval_spark.audit.loop import Assessment
from kgeval_spark.audit.outputs.estimates import write_results
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.crowd.votes import Vote
from kgeval_spark.estimation.design import working_sample
from kgeval_spark.estimation.observations import Draw
from kgeval_spark.release.release import Release
from kgeval_spark.store.details import Progress
from kgeval_spark.store.store import Attempt


def open_batch(audit: StoredAudit) -> None:
    """Leave a batch open, unless the audit is done."""
    refresh(audit)
    assignments, closed = audit.assignments, audit.progress.closed
    if assignments.after(closed):
        return
    observed = audit.observed(closed)
    assessment = audit.loop.assess(observed)
    draws = [] if assessment.done_reason else audit.loop.batch(observed, assessment)
    changed = audit.new_instructions or audit.new_scope
    if draws or changed or audit.progress.whole_basis != audit.basis(closed, whole=True):
        attempt, progress = _begin(audit)
        assignments.add(attempt, draws, audit.homes([draw.node for draw in draws]))
        assignments.request_votes(attempt, closed)
        _commit(audit, attempt, "next", replace(progress, opened=closed + bool(draws)), assessment)
    if draws and not assignments.waiting(closed):  # experts had judged all of a second look already
        record_votes(audit, [])
        open_batch(audit)


def record_votes(
    audit: StoredAudit, votes: Sequence[Vote], close: bool = False, files: Sequence[tuple[str, str]] = ()
) -> None:
    """Add votes, close the open batch if it is complete or `close` is set, and estimate."""
    attempt, progress = _begin(audit)
    audit.assignments.vote_log.add(attempt, votes)
    _recount(
        audit,
        attempt,
        "submit" if votes or close else "refresh",
        replace(progress, files_read=[*files]),
        close,
    )


def record_sample(audit: StoredAudit, draws: Sequence[Draw]) -> None:
    """Store a sample that the user declared, as batch 0."""
    attempt, progress = _begin(audit)
    audit.assignments.add(attempt, draws, [(audit.release, [draw.node for draw in draws])])
    _commit(audit, attempt, "submit", progress)


def record_retraction(
    audit: StoredAudit, votes: Sequence[Vote], retracted: bool, bars: dict[str, bool]
) -> None:
    """Take votes out of the count or put them back, and bar workers or let them in."""
    attempt, progress = _begin(audit)
    audit.assignments.vote_log.retract(attempt, votes, retracted, bars)
    _recount(audit, attempt, "retract", replace(progress, bars=bars), close=False)


def record_findings(audit: StoredAudit) -> bool:
    """Store the suspects, rules and slices if they are outdated, and say whether they were."""
    if outdated := lacks_findings(audit, audit.progress):
        attempt, progress = _begin(audit)
        _commit(audit, attempt, "refresh", progress, findings=True)
    return outdated


def void_batch(audit: StoredAudit) -> None:
    """Void the open batch. Its answers are then known beforehand, as another audit's are."""
    attempt, progress = _begin(audit)
    cancelled = [*progress.cancelled, audit.assignments.cancel(attempt, progress.closed)]
    _commit(audit, attempt, "cancel", replace(progress, opened=progress.closed, cancelled=cancelled))


def refresh(audit: StoredAudit, whole: bool = False) -> None:
    """Catch up with a new build, new settings, or votes on its own beliefs or, if `whole`, on any."""
    progress = audit.progress
    basis = progress.whole_basis if whole else progress.own_basis
    # A kept part's certificate and a declared sample both give results before any batch.
    early = progress.settings.get("objective") == "keep" or audit.assignments.draws
    started = progress.opened or progress.baseline or early
    if started and (audit.new_instructions or basis != audit.basis(progress.closed, whole)):
        record_votes(audit, [])


def _begin(audit: StoredAudit) -> tuple[Attempt, Progress]:
    attempt = audit.release.store.begin(audit.release.name, audit.name)
    return attempt, replace(audit.progress, bars={}, files_read=[])


def _recount(audit: StoredAudit, attempt: Attempt, kind: str, progress: Progress, close: bool) -> None:
    assignments = audit.assignments
    assignments.recount()
    assignments.request_votes(attempt, progress.opened if close else progress.closed)
    closed = progress.opened if close or not assignments.waiting(progress.closed) else progress.closed
    _commit(audit, attempt, kind, replace(progress, closed=closed))


def _commit(
    audit: StoredAudit,
    attempt: Attempt,
    kind: str,
    progress: Progress,
    assessment: Assessment | None = None,
    findings: bool = False,
) -> None:
    closed, build = progress.closed, audit.release.build.attempt_id
    if not progress.opened and audit.assignments.draws and not audit.assignments.declared:
        # No batch has left the beliefs of a retracted sample out, so they can be drawn again.
        progress = replace(
            progress, cancelled=[*progress.cancelled, audit.assignments.draws[0]["attempt_id"]]
        )
        audit.assignments.draws = []
    if audit.new_scope:
        progress = replace(progress, scope_attempt=attempt.id if audit.scope else None)
        if audit.scope:
            audit.scope.write(attempt, "scopes")
    if audit.new_instructions:
        attempt.write("briefings", [audit.new_instructions.row()])
    if kind == "cancel" or progress.whole_basis != audit.basis(closed, whole=True):
        assessment = write_results(attempt, audit, closed, assessment)
        progress = replace(progress, results_attempt=attempt.id)
    if findings or _is_searched(audit.release, bool(assessment and assessment.done_reason)):
        progress = write_diagnostics(attempt, audit, progress)
    stored_scores = progress.scores if progress.build == build else {}
    progress = replace(
        progress,
        settings=audit.settings.model_dump(),
        waiting=audit.assignments.waiting(closed),
        build=build,
        judging=audit.release.judging_attempt,
        baseline=audit.baseline.name if audit.baseline else None,
        scores=write_scores(attempt, audit.loop.strategy.inference.solved, stored_scores),
        own_basis=audit.basis(closed, whole=False),
        whole_basis=audit.basis(closed, whole=True),
    )
    write_memo(attempt, audit.memo)
    attempt.commit(kind, progress)
    audit.progress, audit.new_scope, audit.new_instructions = progress, None, None
    audit.store_samples()


def _is_searched(release: Release, done: bool) -> bool:
    """Suspects take a pass over the release, which a round makes only where it is quick, or the last."""
    quick = release.small and release.build.detail.beliefs <= working_sample.SAMPLE_SIZE
    return quick or (done and not release.large)
