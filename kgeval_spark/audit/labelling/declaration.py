"""Whether an audit's batch 0, the sample that the user declared, still counts as one."""

from collections.abc import Iterable, Sequence
from typing import Any

from kgeval_spark.audit.labelling.vote_log import VoteLog
from kgeval_spark.crowd.votes import Vote


def declared_rows(draws: Sequence[dict[str, Any]], vote_log: VoteLog) -> list[dict[str, Any]]:
    """Return its rows of `draws`, or none once most of the labels that were declared are retracted."""
    if not (rows := [row for row in draws if not row["batch"]]):
        return []
    beliefs, declared_at = {row["belief_id"] for row in rows}, rows[0]["attempt_id"]

    def labelled(votes: Iterable[Vote]) -> int:
        # Attempts sort by step.
        return len(beliefs & {vote.belief_id for vote in votes if (vote.attempt_id or "") < declared_at})

    return rows if 2 * labelled(vote_log.votes) > labelled(vote_log.recorded) else []
