"""Find the votes of an answer file that only repeat an earlier submission, whatever the file's name."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import groupby

from kgeval_spark.crowd.formats.answers import AnswerFile
from kgeval_spark.crowd.votes import ANONYMOUS, Vote, latest_votes

_Key = tuple[str, str]
"""A belief and a worker."""


def repeated_votes(
    file: AnswerFile, recorded: Sequence[Vote], counted: Sequence[Vote], digests: Collection[str]
) -> set[Vote]:
    """`recorded` has the retracted votes too, and `digests` are those of the files that were taken in."""
    with_times, without_times = file.digests
    if with_times in digests:
        return set(file.votes)
    said = latest_votes((file.whole or file).votes)
    if without_times in digests or _is_older_version(file, recorded, counted):
        repeated = set(file.votes)
    else:
        repeated = set(_in_earlier_files(said, recorded)) & set(file.votes)
    # With its own time, one vote is known again whatever else its file holds.
    repeated |= {
        new
        for old in recorded
        if (new := said.get((old.belief_id, old.worker)))
        and new.answered_at == old.answered_at
        and _agrees(new, old)
    } & set(file.votes)
    # A vote that was given after all those that it could repeat is a new judgement.
    latest: dict[Vote, datetime] = {}
    for old in recorded:
        if (new := _counterpart(said, old)) and old.answered_at:
            latest[new] = max(old.answered_at, latest.get(new, old.answered_at))
    return {v for v in repeated if not (v.answered_at and v in latest and v.answered_at > latest[v])}


def _is_older_version(file: AnswerFile, recorded: Sequence[Vote], counted: Sequence[Vote]) -> bool:
    """It has no vote that the store lacks, and is more than a list of answers to change back."""
    said = latest_votes(file.votes)

    def among(votes: Collection[Vote]) -> set[Vote]:
        return {new for old in votes if (new := said.get((old.belief_id, old.worker))) and _agrees(new, old)}

    return among(recorded) == set(file.votes) and bool(among(latest_votes(counted).values()))


def _in_earlier_files(said: dict[_Key, Vote], recorded: Sequence[Vote]) -> Iterator[Vote]:
    """Yield the votes of each earlier file that this one holds whole, as a merged or a longer file does."""
    agreed: dict[str, dict[Vote, bool]] = defaultdict(dict)  # with the latest version, by file name
    for (_, source), group in groupby(recorded, lambda vote: (vote.attempt_id, vote.source)):
        pairs = [(_counterpart(said, old), old) for old in group]
        agreed[source] |= {new: _agrees(new, old) for new, old in pairs if new}
        if all(new and _agrees(new, old) for new, old in pairs) and all(agreed[source].values()):
            yield from agreed[source]


def _counterpart(said: dict[_Key, Vote], old: Vote) -> Vote | None:
    """A copy of a file that was submitted with --worker names nobody."""
    return said.get((old.belief_id, old.worker)) or said.get((old.belief_id, ANONYMOUS))


def _agrees(new: Vote, old: Vote) -> bool:
    return new.answer == old.answer and new.expert <= old.expert
