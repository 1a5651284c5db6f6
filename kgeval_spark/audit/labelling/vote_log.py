"""The votes of a release and of those before it, which the audits of one question share."""

from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from datetime import UTC, datetime, timedelta

from kgeval_spark.crowd.votes import Vote
from kgeval_spark.store.store import Attempt, Store

_VOTE_FIELDS = [field.name for field in fields(Vote)]
_MOST_AHEAD = timedelta(days=1)


class VoteLog:
    def __init__(
        self, store: Store, release: str, max_age: float | None = None, question: str | None = None
    ) -> None:
        """An earlier release's vote expires if it was `max_age` days old when this one was first built.

        It has the votes on one question, or with None those on any.
        """
        self._question = question
        steps = [step for name in (*store.before(release), release) for step in store.steps_of(name)]
        steps = [step for step in steps if question in (None, step.detail.question)]
        oldest = None if max_age is None else store.built_at(release) - timedelta(days=max_age)
        self.recorded: list[Vote] = []
        self.expired: set[str] = set()
        """The releases that have such votes."""
        for row in store.rows("answers", steps):
            if oldest and row["release"] != release and (not max_age or row["answered_at"] < oldest):
                self.expired.add(row["release"])
            else:
                self.recorded.append(Vote(**{name: row[name] for name in _VOTE_FIELDS}))
        self._out = {
            (row["answer_attempt_id"], row["belief_id"], row["worker"]): row["retracted"]
            for row in store.rows("retractions", store.steps)
        }
        self._bars = {
            name: barred for step in store.steps if step.audit for name, barred in step.detail.bars.items()
        }
        current = [step for step in steps if step.release not in self.expired]
        self.digests = {d for step in current for both in step.detail.files_read for d in both}
        """Of the answer files that were taken in."""

    @property
    def votes(self) -> list[Vote]:
        """Those that count, in the order they came."""
        return [vote for vote in self.recorded if not self._out.get(_key(vote))]

    @property
    def retracted(self) -> list[Vote]:
        return [vote for vote in self.recorded if self._out.get(_key(vote))]

    @property
    def barred(self) -> set[str]:
        return {worker for worker, barred in self._bars.items() if barred}

    def add(self, attempt: Attempt, votes: Sequence[Vote]) -> None:
        now = datetime.now(UTC)

        def time_of(vote: Vote) -> datetime:
            # A checker's own clock orders their answers, unless it would make one proof against correction.
            return vote.answered_at if vote.answered_at and vote.answered_at < now + _MOST_AHEAD else now

        dated = [replace(vote, answered_at=time_of(vote), attempt_id=attempt.id) for vote in votes]
        attempt.write("answers", [asdict(vote) | {"question": self._question} for vote in dated])
        self.recorded += dated

    def retract(
        self, attempt: Attempt, votes: Sequence[Vote], retracted: bool, bars: dict[str, bool]
    ) -> None:
        """The step's detail must hold `bars`."""
        rows = [
            {"answer_attempt_id": attempt_id, "belief_id": belief, "worker": worker, "retracted": retracted}
            for attempt_id, belief, worker in map(_key, votes)
        ]
        attempt.write("retractions", rows)
        self._out |= dict.fromkeys(map(_key, votes), retracted)
        self._bars |= bars


def _key(vote: Vote) -> tuple[str | None, str, str]:
    return vote.attempt_id, vote.belief_id, vote.worker
