"""Real votes that a simulation gives again."""

from kgeval_spark.audit.simulation.crowd import Recorded
from kgeval_spark.crowd.formats.answers import ANSWER_COLUMNS, HAS_ANSWERS, answer_in, belief_in, limited
from kgeval_spark.files.inputs import Input, driver_rows, source_of
from kgeval_spark.files.table import Row, report_strays
from kgeval_spark.hashing import nodes_by_id
from kgeval_spark.release.release import Release

_VERDICTS = {"true": True, "false": False, "unsure": None}
_PASSED = ("skip", "skipped")
"""A rater who was shown a belief and passed on it was unsure."""


def read_replay(release: Release, given: Input, *earlier: Release) -> Recorded:
    """Each row is one vote. A row with an empty answer is none."""
    votes: dict[str, list[bool | None]] = {}
    for row in limited(driver_rows(given, HAS_ANSWERS)):
        if (word := "unsure" if _passed(row) else answer_in(row)) and word in _VERDICTS:
            votes.setdefault(belief_in(row), []).append(_VERDICTS[word])
    by_node = {node: votes[belief] for belief, node in nodes_by_id(votes, release.salt).items()}
    there = {node for one in (release, *earlier) for node in one.members().among(list(by_node))}
    report_strays(source_of(given), len(votes), len(there))
    return {node: by_node[node] for node in there}


def _passed(row: Row) -> bool:
    return next(row.cells[column] for column in ANSWER_COLUMNS if column in row.cells).lower() in _PASSED
