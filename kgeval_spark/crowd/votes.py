"""People's votes."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

Word = Literal["true", "false", "unsure", "withdrawn"]
"""The last takes back the worker's earlier answer, and leaves none."""
ANONYMOUS = "anonymous"
EXPERT = "expert"
"""The worker of an expert's file that names none, so that it replaces nobody's vote."""


@dataclass(frozen=True)
class Vote:
    belief_id: str
    worker: str
    answer: Word
    source: str
    answered_at: datetime | None = None  # in UTC: by the file, or else when it was submitted
    seconds: float | None = None  # the time that the answer took, if the file says
    expert: bool = False
    attempt_id: str | None = None  # of the step that recorded it


def latest_votes(votes: Iterable[Vote]) -> dict[tuple[str, str], Vote]:
    """Return each worker's last vote on each belief, from votes in the order they came."""
    return {(vote.belief_id, vote.worker): vote for vote in votes}


def word(answers: dict[Any, bool | None], key: object) -> str | None:
    """Spell a belief's answer, if it has one."""
    return {True: "true", False: "false", None: "unsure"}[answers[key]] if key in answers else None
