"""Decide which of the votes in some answer files are news."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from kgeval_spark.crowd.aggregation import Aggregation
from kgeval_spark.crowd.formats.answers import AnswerFile
from kgeval_spark.crowd.repeats import repeated_votes
from kgeval_spark.crowd.votes import ANONYMOUS, EXPERT, Vote, latest_votes
from kgeval_spark.progress import log

_VERDICTS = {"true": True, "false": False, "unsure": None}


class NewVotes(NamedTuple):
    votes: list[Vote]  # to record
    read: list[tuple[str, str]]  # the digests of each file that was taken in
    corrections: int  # the votes that replace one


def new_votes(
    files: Sequence[AnswerFile],
    recorded: Sequence[Vote],
    counted: Sequence[Vote],
    digests: Collection[str] = (),
    barred: Collection[str] = (),
) -> NewVotes:
    """`counted` are the `recorded` votes that are not retracted. Those of a barred worker are left out."""
    # Sent again after a correction or a retraction, a file must not undo it.
    repeats = [repeated_votes(file, recorded, counted, digests) for file in files]
    given = _merged(
        [
            replace(file, votes=[vote for vote in file.votes if vote not in repeated])
            for file, repeated in zip(files, repeats, strict=True)
        ]
    )
    if left_out := sorted({vote.worker for vote in given} & set(barred)):
        log.warning(
            "%s answers are left out, as their worker was retracted: %s. `retract --undo` lets them in.",
            *(sum(vote.worker in barred for vote in given), ", ".join(left_out)),
        )
    latest, answers = latest_votes(counted), Aggregation(counted).answers

    def is_news(vote: Vote) -> bool:
        if last := latest.get((vote.belief_id, vote.worker)):
            # The same answer at a later time outranks a different one between the two, which may yet come.
            return last.answer != vote.answer or vote.expert > last.expert or _before(last, vote)
        # A batch that is written again carries the answers so far, and those are nobody's new vote.
        return vote.worker != ANONYMOUS or answers.get(vote.belief_id, "none") != _VERDICTS.get(
            vote.answer, "none"
        )

    def is_outdated(vote: Vote) -> bool:
        last = latest.get((vote.belief_id, vote.worker))
        return last is not None and last.answer != vote.answer and _before(vote, last)

    for file, repeated in zip(files, repeats, strict=True):
        if undoing := sum(vote.worker not in barred and is_news(vote) for vote in repeated):
            _report_repeats(file.source, undoing)
    news = [vote for vote in given if vote.worker not in barred and is_news(vote)]
    votes = [vote for vote in news if not is_outdated(vote)]
    if len(votes) < len(news):
        log.warning("%s answers are left out, as their worker has given a later one.", len(news) - len(votes))
    changed = [
        vote
        for vote in votes
        if (last := latest.get((vote.belief_id, vote.worker))) and last.answer != vote.answer
    ]
    if withdrawn := sum(vote.answer == "withdrawn" for vote in changed):
        log.warning("%s answers are withdrawn by their worker, and no longer count.", withdrawn)
    if (corrections := len(changed)) > withdrawn:
        log.warning(
            "%s earlier answers of the same worker, or of no named worker, are replaced.",
            corrections - withdrawn,
        )
    whole = [file for file in files if not any(vote.worker in barred for vote in file.votes)]
    return NewVotes(votes, [file.digests for file in whole], corrections)


def signed(files: Sequence[AnswerFile], known: Iterable[str], expert: bool) -> list[AnswerFile]:
    """Spell each worker as they were first spelled, so that ann is not a second vote beside Ann."""
    known = list(known)
    spellings = {name.casefold(): name for name in reversed(known)}
    exact = set(known)  # a late answer to an earlier release may have brought a second spelling

    def sign(vote: Vote) -> Vote:
        name = EXPERT if expert and vote.worker == ANONYMOUS else vote.worker
        if name not in exact:
            name = spellings.setdefault(name.casefold(), name)
        return replace(vote, worker=name, expert=expert)

    return [replace(file, votes=list(map(sign, file.votes))) for file in files]


def _report_repeats(source: str, count: int) -> None:
    now = datetime.now(UTC) + timedelta(seconds=1)  # rounded up, to be after the last submission
    log.warning(
        "%s: %s answers are left out, as they came before and were since corrected or retracted. To change "
        "one back, submit it with the present time in an answered_at column: %s. If they are another "
        "person's, give --worker NAME.",
        *(source, f"{count:,}", f"{now:%Y-%m-%dT%H:%M:%SZ}"),
    )


def _merged(files: Sequence[AnswerFile]) -> list[Vote]:
    given: dict[tuple[str, str], tuple[Vote, str]] = {}
    for file in files:
        for vote in file.votes:
            first, source = given.setdefault((vote.belief_id, vote.worker), (vote, file.source))
            if _before(first, vote):
                given[vote.belief_id, vote.worker] = vote, file.source
            elif first.answer != vote.answer and not _before(vote, first):
                raise file.rows[vote.belief_id].error(
                    f"{source} gives this belief another answer. If they are from different people, add a "
                    "worker column. If this is a correction, submit it afterwards."
                )
    return [vote for vote, _ in given.values()]


def _before(one: Vote, other: Vote) -> bool:
    return bool(one.answered_at and other.answered_at and one.answered_at < other.answered_at)
