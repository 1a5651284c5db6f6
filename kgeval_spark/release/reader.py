"""The interface to a release's large tables: `arrow` reads them in this process, `frames` on a runtime."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgeval_spark.arrays import locate
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.files.inputs import Input
from kgeval_spark.files.table import SmallTable
from kgeval_spark.hashing import nodes_of
from kgeval_spark.inference.groundings import Groundings
from kgeval_spark.release.conditions import CellTest
from kgeval_spark.release.lookups import Lookups
from kgeval_spark.runtime.belief_set import BeliefSet
from kgeval_spark.runtime.workspace import Workspace
from kgeval_spark.store.details import BuildDetail
from kgeval_spark.store.store import Step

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
    def __init__(self, workspace: Workspace, build: Step[BuildDetail], lookups: Lookups) -> None:
        self._workspace, self._build, self._lookups = workspace, build, lookups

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
