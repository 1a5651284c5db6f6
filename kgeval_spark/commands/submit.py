"""Send each answer to the release that asked for it, which may no longer be the newest."""

import os
from collections import defaultdict
from collections.abc import Sequence

from kgeval_spark.audit.previous_release import frozen
from kgeval_spark.audit.refresh import check_file, submit_files
from kgeval_spark.audit.state import MAIN_AUDIT, audits_of
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.crowd.formats.answers import HAS_ANSWERS, AnswerFile, read_answers
from kgeval_spark.crowd.formats.reading import read_answer_file
from kgeval_spark.crowd.new_votes import NewVotes, new_votes, signed
from kgeval_spark.files.inputs import Input, driver_rows, source_of
from kgeval_spark.store.store import Store


def last_with(store: Store, audit: str) -> str | None:
    """Return the last release that has a named audit, whose answers may come after the next release."""
    having = (name for name in reversed(store.builds()) if audit in audits_of(store, name))
    return None if audit == MAIN_AUDIT else next(having, None)


def submit_to_releases(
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
        known = name == release.name or newest.name in audits_of(release.store, name)
        return StoredAudit(release.other(name), newest.name if known else MAIN_AUDIT)

    audits = {name: opened(name) for name in names}
    vote_logs = {name: audit.assignments.vote_log for name, audit in audits.items()}
    workers = [vote.worker for vote_log in vote_logs.values() for vote in vote_log.recorded]
    files = signed(files, workers + [name for a in audits.values() for name in a.settings.workers], expert)
    digests = {digest for vote_log in vote_logs.values() for digest in vote_log.digests}
    shares = {name: [file.share(owed[name]) for file in files] for name in names}
    # A fault in any part must show before the first is stored.
    for name in names:
        for file in shares[name]:
            check_file(audits[name], file)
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
        submit_files(opened(name), shares[name], found[name].votes, noted, close)
    votes = {(vote.belief_id, vote.worker): vote for one in found.values() for vote in one.votes}
    corrections = sum(one.corrections for one in found.values())
    return (names[-1], audits[names[-1]].name), NewVotes(list(votes.values()), read, corrections)


def _homes(newest: StoredAudit, beliefs: set[str]) -> dict[str, list[str]]:
    """Choose the oldest release that waits for the vote, as votes carry forward, or the last that asked."""
    release, store = newest.release, newest.release.store
    earlier = [name for name in store.before(release.name) if name not in frozen(store)]
    steps = [step for step in store.steps if step.release in (*earlier, release.name)] if earlier else []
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
                row["belief_id"] not in waiting or opened.settings.max_age == 0
            ):
                waiting[row["belief_id"]].append(name)
    return homes | waiting


def answer_file(given: Input, worker: str | None) -> AnswerFile:
    if isinstance(given, str | os.PathLike):
        return read_answer_file(given, worker)
    return read_answers(source_of(given), driver_rows(given, HAS_ANSWERS), worker)
