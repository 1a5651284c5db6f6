"""The steps that take votes in: `submit`, and the loop of `run`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePath

from kgeval_spark.audit.labelling.assignments import is_look
from kgeval_spark.audit.previous_release import frozen, last_audited
from kgeval_spark.audit.scope import ScopeError
from kgeval_spark.audit.simulation.gold import Gold
from kgeval_spark.audit.state import MAIN_AUDIT, audits_of, read_status
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.crowd.formats.answers import AnswerFile
from kgeval_spark.crowd.votes import ANONYMOUS, Vote
from kgeval_spark.errors import KgevalError
from kgeval_spark.hashing import nodes_of
from kgeval_spark.identity import BELIEF_ID
from kgeval_spark.progress import log
from kgeval_spark.release.release import Release
from kgeval_spark.store.format_2 import is_current

GOLD_WORKER = "gold"


def check_file(audit: StoredAudit, file: AnswerFile) -> None:
    _check_beliefs(audit, file)
    _check_named(audit, file)


def submit_files(
    audit: StoredAudit,
    files: Sequence[AnswerFile],
    votes: Sequence[Vote],
    read: Sequence[tuple[str, str]],
    close: bool,
) -> None:
    """`votes` are the files' news, and `read` is what to remember the files by."""
    assignments, vote_log = audit.assignments, audit.assignments.vote_log
    out = {row["belief_id"] for row in assignments.after(audit.progress.closed)}
    if close and out and files and not any(out & file.rows.keys() for file in files):
        log.warning("The open batch stays open, as these files hold none of it.")
        close = False
    if not votes and not close:
        gone = {vote.source for vote in vote_log.retracted} & {PurePath(file.source).name for file in files}
        log.info("There are no new answers%s", ". `retract --undo` restores retracted ones" * bool(gone))
    if votes or (close and out):
        audit.record(votes, close, files_read=read)
    stuck = {
        row["belief_id"]
        for row in assignments.draws
        if assignments.tally(row).tied and not assignments.wanted(row)
    }
    if stuck and not audit.settings.has_second_look:
        log.warning(
            "%s ties cannot go out again, as nobody else is named, or the budget or their tie-breaks "
            "are spent. `kgeval next --unsure` writes them for somebody else.",
            len(stuck),
        )
    settle_audits(audit.release)


def answer_from_gold(audit: StoredAudit, gold: Gold, source: str) -> None:
    """Gold labels are an expert's, so one is all that a belief needs."""
    if audit.baseline:
        audit.ask_removed = gold.extend(audit.baseline)
    while True:
        audit.advance()
        rows = [
            row for row in audit.assignments.after(audit.progress.closed) if audit.assignments.wanted(row)
        ]
        if not rows:
            return settle_audits(audit.release)
        labels, name = gold.answers([row["node"] for row in rows]), PurePath(source).name
        if len(labels) < len(rows):
            raise KgevalError(
                f"{source} lacks beliefs of the open batch. Answer that, or use `kgeval cancel`."
            )
        audit.record(
            [
                Vote(
                    row["belief_id"],
                    GOLD_WORKER,
                    "true" if labels[row["node"]] else "false",
                    name,
                    expert=True,
                )
                for row in rows
            ]
        )
        if audit.assignments.after(audit.progress.closed):
            raise KgevalError(
                "The votes on a belief of the open batch are tied. Submit one more answer for it."
            )
        now = read_status(audit.release.store, audit.release.name, audit.name)
        interval = "" if now.low is None else f" ({now.low:.1%} to {now.high:.1%})"
        log.info(
            "Batch %d: %d labels, accuracy %.1f%%%s",
            now.batches,
            now.labels,
            100 * (now.accuracy or 0),
            interval,
        )


def settle_audits(release: Release, whole: bool = False) -> None:
    """Bring a release's audits up to date, and then the later ones that rest on them.

    A retraction reaches back too, so `whole` starts from the first release.
    """
    store = release.store
    earlier, skipped = set(() if whole else store.before(release.name)), frozen(store)
    for name in [name for name in store.builds() if name not in skipped]:
        for audit, progress in audits_of(store, name).items():
            if name not in earlier or not is_current(progress.settings):
                StoredAudit(release if name == release.name else release.other(name), audit).settle(whole)


def carry_on(release: Release) -> None:
    """Give a new release the estimate that it has before any label."""
    store = release.store
    if last_audited(store, release.name, MAIN_AUDIT) and not audits_of(store, release.name):
        with suppress(ScopeError):  # `next` will ask for another
            if (audit := StoredAudit(release, MAIN_AUDIT)).baseline:
                audit.record([])


def _check_beliefs(audit: StoredAudit, file: AnswerFile) -> None:
    """Any audit or cancelled batch may have asked about a removed belief, and so may a frozen release."""
    release, store = audit.release, audit.release.store
    askers = {release.name, *(frozen(store) & set(store.before(release.name)))}
    known = {row["belief_id"] for row in store.rows("draws", [s for s in store.steps if s.release in askers])}
    others = [id_ for id_ in file.rows if id_ not in known and re.fullmatch(BELIEF_ID, id_)]
    known.update(release.beliefs(nodes_of(others, release.salt).tolist())["belief_id"].to_pylist())
    for id_, row in file.rows.items():
        if id_ not in known:
            raise row.error(f"release {release.name!r} has no such belief. Mend the row, or give --release.")


def _check_named(audit: StoredAudit, file: AnswerFile) -> None:
    """A second person's vote would otherwise pass for the first one's correction."""
    shared = {row["belief_id"] for row in audit.assignments.draws if row["votes"] > 1}
    looks = {row["belief_id"] for row in audit.assignments.after(audit.progress.closed) if is_look(row)}
    if file.rows.keys() <= looks:  # the experts' sheet, with their name taken off
        shared |= looks
    for vote in file.votes:
        if vote.worker == ANONYMOUS and vote.belief_id in shared:
            raise file.rows[vote.belief_id].error(
                "several people judge this belief, so say whose answer this is. "
                "Give --worker NAME, or add a worker column."
            )
