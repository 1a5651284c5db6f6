"""The `submit` command. Each answer goes to the release that asked for it, which may not be the newest."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from kgeval_spark.audit.known_labels import KnownLabels
from kgeval_spark.audit.labelling.assignments import is_look
from kgeval_spark.audit.outputs.dashboards import writing
from kgeval_spark.audit.previous_release import frozen
from kgeval_spark.audit.refresh import refresh_audits
from kgeval_spark.audit.scope import given_scope
from kgeval_spark.audit.state import MAIN_AUDIT, read_status
from kgeval_spark.audit.steps import record_votes
from kgeval_spark.audit.stored import StoredAudit, open_audit
from kgeval_spark.commands.options import KnownOptions, ScopeOptions, Target
from kgeval_spark.crowd.formats.answers import HAS_ANSWERS, AnswerFile, read_answers
from kgeval_spark.crowd.formats.reading import read_answer_file
from kgeval_spark.crowd.new_votes import NewVotes, new_votes, signed
from kgeval_spark.crowd.sheets import ASK
from kgeval_spark.crowd.votes import ANONYMOUS, Vote
from kgeval_spark.files.inputs import Input, driver_rows, source_of
from kgeval_spark.files.location import Location
from kgeval_spark.hashing import nodes_by_id
from kgeval_spark.progress import log
from kgeval_spark.release.release import Release
from kgeval_spark.results.auditing import Preview, Status
from kgeval_spark.runtime.workspace import Workspace, checked_name
from kgeval_spark.store.store import Store


def submit(
    files: "Input | Sequence[Input]",
    store: Location,
    target: Target,
    close: bool = False,
    worker: str | None = None,
    expert: bool = False,
    dry_run: bool = False,
    encoding: str | None = None,
    outside: KnownOptions | None = None,
) -> Status:
    outside = outside if outside and (outside.known or outside.random_sample) else None
    name = checked_name("worker", worker.strip()) if worker is not None else None
    with writing(store, target.runs.request(outside and outside.scoping.scope), dry_run) as workspace:
        release = target.release or _last_with(workspace.store, target.audit)
        if outside:
            opened = _started(workspace, target, outside.scoping)
        else:
            opened = open_audit(workspace, release, target.audit, target.engine)
        given = files if isinstance(files, Sequence) and not isinstance(files, str) else [files]
        read = [_answer_file(file, name, encoding) for file in given]
        known = KnownLabels(opened, read, outside.random_sample) if outside else None
        route = target.release is None and not known
        last, found = _to_releases(opened, known.files if known else read, close, expert, route)
        if known:
            known.enter(opened)
        now = replace(read_status(workspace.store, *last), unmatched=known.unmatched if known else 0)
    if not dry_run:
        return now
    new, ignored = len(found.votes), sum(len(file.votes) for file in read) - len(found.votes)
    return Preview(**vars(now), new_votes=new, corrections=found.corrections, ignored_votes=ignored)


def _started(workspace: Workspace, target: Target, scoping: ScopeOptions) -> StoredAudit:
    """Known labels may come before any `next`, so they start an audit as it does."""
    release = Release(workspace, target.release, target.engine)
    return StoredAudit(
        release, target.audit, scope=given_scope(release, target.audit, scoping.scope, scoping.where or {})
    )


def _last_with(store: Store, audit: str) -> str | None:
    """Return the last release that has a named audit, whose answers may come after the next release."""
    having = (name for name in reversed(store.builds()) if audit in store.audits(name))
    return None if audit == MAIN_AUDIT else next(having, None)


def _to_releases(
    newest: StoredAudit, files: Sequence[AnswerFile], close: bool, expert: bool, route: bool
) -> tuple[tuple[str, str], NewVotes]:
    """Return the last release and audit that got answers, and what all of them took in."""
    release, beliefs = newest.release, {belief for file in files for belief in file.rows}
    homes = _homes(newest, beliefs) if route else {}
    owed: dict[str, set[str]] = defaultdict(set)
    for belief in beliefs:
        for name in homes.get(belief, [release.name]):
            owed[name].add(belief)
    names = [name for name in release.store.builds() if name in owed] or [release.name]

    def opened(name: str) -> StoredAudit:
        if names == [release.name]:
            return newest
        known = name == release.name or newest.name in release.store.audits(name)
        asking = release.store.audits(name).items()
        alike = [audit for audit, progress in asking if progress.question == newest.settings.question]
        other = MAIN_AUDIT if MAIN_AUDIT in alike or not alike else alike[0]
        return StoredAudit(release.other(name), newest.name if known else other)

    audits = {name: opened(name) for name in names}
    vote_logs = {name: audit.assignments.vote_log for name, audit in audits.items()}
    workers = [vote.worker for vote_log in vote_logs.values() for vote in vote_log.recorded]
    files = signed(files, workers + [name for a in audits.values() for name in a.settings.workers], expert)
    digests = {digest for vote_log in vote_logs.values() for digest in vote_log.digests}
    shares = {name: [file.share(owed[name]) for file in files] for name in names}
    # A fault in any part must show before the first is stored.
    for name in names:
        for file in shares[name]:
            _check_beliefs(audits[name], file)
            _check_question(audits[name], file)
            _check_named(audits[name], file)
    found = {
        name: new_votes(shares[name], vote_log.recorded, vote_log.votes, digests, vote_log.barred)
        for name, vote_log in vote_logs.items()
    }
    # Only a file's last step notes it as read, so that a call which died half way can be repeated.
    last = {file.digests: name for name in names if found[name].votes for file in shares[name] if file.rows}
    read = [seen for seen in found[names[0]].read if all(seen in one.read for one in found.values())]
    for name in names:
        noted = [seen for seen in read if last.get(seen) == name]
        # Each is opened anew, to see what the earlier releases have just taken in.
        _record(opened(name), shares[name], found[name].votes, noted, close)
    votes = {(vote.belief_id, vote.worker): vote for one in found.values() for vote in one.votes}
    corrections = sum(one.corrections for one in found.values())
    return (names[-1], audits[names[-1]].name), NewVotes(list(votes.values()), read, corrections)


def _homes(newest: StoredAudit, beliefs: set[str]) -> dict[str, list[str]]:
    """Choose the oldest release that waits for the vote, as votes carry forward, or the last that asked."""
    release, store = newest.release, newest.release.store
    earlier = [name for name in store.before(release.name) if name not in frozen(store)]
    steps = [step for name in (*earlier, release.name) for step in store.steps_of(name)] if earlier else []
    steps = [step for step in steps if step.detail.question == newest.settings.question]
    order = {name: number for number, name in enumerate(store.builds())}
    drawn = [
        row for row in store.rows("draws", steps) if row["belief_id"] in beliefs and row["role"] != "reused"
    ]
    drawn.sort(key=lambda row: order[row["release"]])
    homes = {row["belief_id"]: [row["release"]] for row in drawn}
    contested = {row["belief_id"] for row in drawn if row["release"] not in homes[row["belief_id"]]}
    waiting: dict[str, list[str]] = defaultdict(list)
    for name, audit in dict.fromkeys(
        (r["release"], r["audit"]) for r in drawn if r["belief_id"] in contested
    ):
        opened = StoredAudit(release.other(name), audit)
        for row in opened.assignments.after(opened.progress.closed):
            # No vote carries forward to an audit that reuses none, so it gets its own copy.
            if opened.assignments.wanted(row) and (
                row["belief_id"] not in waiting or opened.settings.answers_last == 0
            ):
                waiting[row["belief_id"]].append(name)
    return homes | waiting


def _answer_file(given: Input, worker: str | None, encoding: str | None) -> AnswerFile:
    if isinstance(given, str | os.PathLike):
        return read_answer_file(given, worker, encoding)
    return read_answers(source_of(given), driver_rows(given, HAS_ANSWERS), worker)


def _record(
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
        record_votes(audit, votes, close, files=read)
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
    refresh_audits(audit.release)


def _check_beliefs(audit: StoredAudit, file: AnswerFile) -> None:
    """Any audit or cancelled batch may have asked about a removed belief, and so may a frozen release."""
    release, store = audit.release, audit.release.store
    askers = {release.name, *(frozen(store) & set(store.before(release.name)))}
    known = {row["belief_id"] for row in store.rows("draws", [s for s in store.steps if s.release in askers])}
    others = nodes_by_id(file.rows.keys() - known, release.salt)
    known.update(release.beliefs(list(others.values()))["belief_id"].to_pylist())
    for id_, row in file.rows.items():
        if id_ not in known:
            raise row.error(
                f"release {release.name!r} has no such belief. Mend the row, or give --release. "
                "For old labels, give --known."
            )


def _check_question(audit: StoredAudit, file: AnswerFile) -> None:
    """Whether a passage says something and whether it is true are different answers, which must never mix."""
    store, own = audit.release.store, audit.settings.question
    steps = store.steps_of(audit.release.name)
    questions = {step.attempt_id: step.detail.question for step in steps}
    asked = {(row["belief_id"], questions[row["attempt_id"]]) for row in store.rows("draws", steps)}
    for other in ASK.keys() - {own}:
        for belief, row in file.rows.items():
            worded = row.cells.get("question", "").startswith(ASK[other])
            if worded or ((belief, other) in asked and (belief, own) not in asked):
                raise row.error(
                    f"this answers {ASK[other]!r}, and audit {audit.name!r} asks {ASK[own]!r}. "
                    "Name its own audit with --audit."
                )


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
