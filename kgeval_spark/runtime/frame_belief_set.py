"""A set of beliefs of any size, as a DataFrame."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kgeval_spark.arrays import Ints
from kgeval_spark.runtime.belief_set import BeliefSet
from kgeval_spark.runtime.workspace import Workspace
from kgeval_spark.store.store import Attempt


class FrameBeliefSet(BeliefSet):
    def __init__(self, workspace: Workspace, rows: DataFrame) -> None:
        """No two rows may have the same `node`."""
        self._workspace, self.frame = workspace, rows.select("node")

    @staticmethod
    def of(workspace: Workspace, beliefs: BeliefSet) -> "FrameBeliefSet":
        if isinstance(beliefs := beliefs.resolved(), FrameBeliefSet):
            return beliefs
        return FrameBeliefSet(workspace, workspace.runtime.upload(pa.table({"node": beliefs.nodes()})))

    def __and__(self, other: BeliefSet) -> BeliefSet:
        return self._joined(other, "left_semi")

    def __sub__(self, other: BeliefSet) -> BeliefSet:
        return self._joined(other, "left_anti")

    __rand__ = __and__

    def __rsub__(self, other: BeliefSet) -> BeliefSet:
        return self.of(self._workspace, other) - self

    @property
    def size(self) -> int:
        return self._totals[0]

    @property
    def digest(self) -> int:
        return self._totals[1] or 0

    def nodes(self) -> Ints:
        return np.sort(self.frame.toArrow()["node"].to_numpy())

    def among(self, nodes: Sequence[int]) -> set[int]:
        return {node for (node,) in self.frame.where(F.col("node").isin(*nodes)).collect()}

    def write(self, attempt: Attempt, table: str) -> None:
        self._workspace.spark_tables.write_for(attempt, table, self.frame)

    def materialised(self) -> BeliefSet:
        return FrameBeliefSet(self._workspace, self._workspace.runtime.materialise(self.frame))

    @cached_property
    def _totals(self) -> tuple[int, int]:
        size, digest = self.frame.agg(F.count("*"), F.bit_xor("node")).collect()[0]
        return size, digest

    def _joined(self, other: BeliefSet, how: str) -> BeliefSet:
        theirs = self.of(self._workspace, other).frame
        return FrameBeliefSet(self._workspace, self.frame.join(theirs, "node", how))
