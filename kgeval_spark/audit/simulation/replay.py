"""Real votes that a simulation gives again."""

from kgeval_spark.audit.scope import nodes_in_graph
from kgeval_spark.audit.simulation.crowd import Recorded
from kgeval_spark.crowd.formats.answers import ANSWER_COLUMNS, HAS_ANSWERS, answer_in, limited
from kgeval_spark.files.inputs import Input, driver_rows, source_of
from kgeval_spark.files.table import Row
from kgeval_spark.release.release import Release

_VERDICTS = {"true": True, "false": False, "unsure": None}
_PASSED = ("skip", "skipped")
"""A rater who was shown a belief and passed on it was unsure."""


def read_replay(release: Release, given: Input, *earlier: Release) -> Recorded:
    """Each row is one vote. A row with an empty answer is none."""
    votes: dict[str, list[bool | None]] = {}
    for row in limited(driver_rows(given, HAS_ANSWERS)):
        if (word := "unsure" if _passed(row) else answer_in(row)) and word in _VERDICTS:
            votes.setdefault(row.belief(), []).append(_VERDICTS[word])
    nodes = nodes_in_graph(release, source_of(given), list(votes), *earlier)
    return {node: votes[belief] for belief, node in nodes.items()}


def _passed(row: Row) -> bool:
    return next(row.cells[column] for column in ANSWER_COLUMNS if column in row.cells).lower() in _PASSED
