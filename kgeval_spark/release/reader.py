"""The interface to a release's large tables: `arrow` reads them in this process, `frames` on a runtime."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgeval_spark.arrays import locate
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.rows import COLUMNS, FEATURE_UNIT, MISSING_PREFIX, Rows
from kgeval_spark.files.inputs import Input
from kgeval_spark.files.table import SmallTable
from kgeval_spark.hashing import nodes_of
from kgeval_spark.inference.groundings import Groundings
from kgeval_spark.release.conditions import CellTest
from kgeval_spark.release.local_engine import rows_of
from kgeval_spark.runtime.belief_set import BeliefSet
from kgeval_spark.runtime.workspace import Workspace
from kgeval_spark.store.details import BuildDetail
from kgeval_spark.store.store import Step
from kgeval_spark.store.tables import Tables

EDGE = ["grounding_id", "belief_id", "role", "negated"]
GROUNDING = ["grounding_id", "rule_id", "weight"]


class Labels(NamedTuple):
    labelled: BeliefSet
    true: BeliefSet


class Accumulator(Protocol):
    """It takes groundings in parts, as a hub has millions."""

    def add(self, part: Groundings) -> None: ...

    def merge(self, other: Self) -> None: ...


class ReleaseReader(ABC):
    def __init__(self, workspace: Workspace, build: Step[BuildDetail], tables: Tables) -> None:
        self._workspace, self._build, self._tables = workspace, build, tables
        self._judging = workspace.store.judgings().get(build.release)
        judged = self._judging.detail.features if self._judging else []
        self.features = [*build.detail.features, *judged]
        self._unjudged = [FEATURE_UNIT * name.startswith(MISSING_PREFIX) for name in judged]

    def read(self, table: str, columns: Sequence[str], **where: Sequence[Any]) -> pa.Table:
        """Bring rows of a graph table to this process. The caller bounds their number."""
        return self._tables.read(table, {"attempt_id": [self._build.attempt_id], **where}, columns)

    def judged(self, columns: Sequence[str], **where: Sequence[Any]) -> pa.Table:
        """Bring rows of `judge_signals`, which are at most MAX_JUDGED, sorted by node."""
        attempts = [self._judging.attempt_id] if self._judging else []
        return self._tables.read(
            "judge_signals", {"attempt_id": attempts, **where}, ["node", *columns]
        ).sort_by("node")

    def rows(self, **where: Sequence[Any]) -> Rows:
        """Bring beliefs' numbers, with the judge's signal after the build's features."""
        rows = rows_of(self.read("features", COLUMNS, **where), len(self._build.detail.features))
        if not self._judging:
            return rows
        judged, added = self.judged(["features"], **where), np.tile(self._unjudged, (len(rows), 1))
        places, found = locate(judged["node"].to_numpy(), rows.node)
        added[found] = (
            pc.list_flatten(judged["features"]).to_numpy().reshape(-1, added.shape[1])[places[found]]
        )
        return replace(rows, features=np.hstack([rows.features, added]))

    @abstractmethod
    def own(self, beliefs: BeliefSet) -> BeliefSet:
        """Return a part of this release as this reader's kind of set."""

    @abstractmethod
    def members(self) -> BeliefSet: ...

    @abstractmethod
    def stored_scope(self, attempt_id: str) -> BeliefSet: ...

    @abstractmethod
    def with_terms(self, part: str, terms: Sequence[str]) -> BeliefSet:
        """Return the beliefs whose subject, predicate or object is one of the terms."""

    @abstractmethod
    def with_cell(self, column: str, test: CellTest) -> BeliefSet:
        """Return the beliefs of which some row passes the test, in a column of the graph."""

    @abstractmethod
    def listed(self, table: "Input | SmallTable") -> BeliefSet:
        """Return the beliefs that a user's table names. Those that the release lacks are reported."""

    @abstractmethod
    def labels(self, table: "Input | SmallTable") -> Labels: ...

    @abstractmethod
    def group_sizes(self, scope: BeliefSet) -> dict[int, int]: ...

    @abstractmethod
    def engine(self, scope: BeliefSet | None, memo: Memo) -> Engine: ...

    @abstractmethod
    def accumulate(self, into: Sequence[Accumulator], members: Sequence[str], heads: Sequence[str]) -> None:
        """Add, once each, the groundings that hold one of `members` or end in one of `heads`."""


def groundings_of(about: pa.Table | pa.RecordBatch, edges: pa.Table, salt: int) -> Groundings:
    """Put rows of the tables `groundings` and `ecg_edges` together."""
    about = about.select(GROUNDING).sort_by("grounding_id")
    ids, rule_ids, weights = (about[name].to_numpy() for name in GROUNDING)
    beliefs = edges["belief_id"].combine_chunks().dictionary_encode()
    nodes = nodes_of(beliefs.dictionary.to_pylist(), salt)[beliefs.indices.to_numpy()]
    owners, negated = locate(ids, edges["grounding_id"].to_numpy())[0], edges["negated"].to_numpy()
    order = np.lexsort([negated, nodes, pc.not_equal(edges["role"], "head").to_numpy(), owners])
    return Groundings(ids, rule_ids, weights, np.bincount(owners), nodes[order], negated[order])
