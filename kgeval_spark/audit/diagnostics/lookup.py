"""The triples of a few beliefs, and how to say them."""

from collections.abc import Iterable
from typing import Any

from kgeval_spark.crowd.votes import word
from kgeval_spark.errors import ConcurrentWriteError
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.release.release import Release


class BeliefLookup:
    def __init__(self, release: Release, observed: Observations) -> None:
        self._release, self._answers = release, observed.answers
        self._beliefs: dict[int, dict[str, Any]] = {}

    def load(self, nodes: Iterable[int]) -> None:
        """On Spark each call that finds something new is a scan, so ask for many at once."""
        new = sorted(set(nodes) - self._beliefs.keys())
        rows = self._release.beliefs(new).to_pylist()
        if len(rows) != len(new):  # a new build has replaced this one
            raise ConcurrentWriteError
        self._beliefs |= {row.pop("node"): row for row in rows}

    def belief(self, node: int) -> dict[str, Any]:
        """Return belief_id, the triple, and the label that the audit counts."""
        return {**self._beliefs[node], "label": word(self._answers, node)}

    def ids(self, nodes: Iterable[int]) -> list[str]:
        return [self._beliefs[node]["belief_id"] for node in nodes]

    def names(self) -> dict[str, str]:
        return self._release.names(row[part] for row in self._beliefs.values() for part in TRIPLE)
