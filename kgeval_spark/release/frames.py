"""Read a release of any size as DataFrames."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kgeval_spark.arrays import Ints
from kgeval_spark.crowd.formats.answers import ANSWER_COLUMNS, HAS_ANSWERS
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.inputs import Input
from kgeval_spark.files.table import NAMES_A_BELIEF, SmallTable
from kgeval_spark.graph.frames import materialise, small_frame
from kgeval_spark.graph.io.annotations import read_labels, read_listed
from kgeval_spark.graph.io.sources import read_table
from kgeval_spark.release.conditions import CellTest, passing
from kgeval_spark.release.reader import EDGE, GROUNDING, Accumulator, Labels, ReleaseReader, groundings_of
from kgeval_spark.release.spark_engine import SparkEngine
from kgeval_spark.runtime.belief_set import BeliefSet
from kgeval_spark.runtime.frame_belief_set import FrameBeliefSet
from kgeval_spark.store.schemas import SAMPLE_COPIES
from kgeval_spark.store.store import Attempt

_BROADCAST_GROUNDINGS = 2_000_000


class FrameReader(ReleaseReader):
    def own(self, beliefs: BeliefSet) -> FrameBeliefSet:
        return FrameBeliefSet.of(self._workspace, beliefs)

    def members(self) -> BeliefSet:
        return self._set(self._frame("features"))

    def stored_scope(self, attempt_id: str) -> BeliefSet:
        return self._set(self._workspace.spark_tables.frame("scopes", attempt_id))

    def with_terms(self, part: str, terms: Sequence[str]) -> BeliefSet:
        return self._set(self._frame("beliefs").where(F.col(part).isin(*terms)))

    def with_cell(self, column: str, test: CellTest) -> BeliefSet:
        beliefs = self._frame("beliefs")
        if column in TRIPLE:
            cells = beliefs.select("node", F.col(column).alias("cell"))
        else:
            rows = beliefs.select("node", F.explode("sources").alias("row"))
            cells = rows.select("node", F.col("row.columns")[column].alias("cell"))
        return self._set(cells.mapInArrow(partial(_passing_nodes, test), "node long").distinct())

    def listed(self, table: "Input | SmallTable") -> BeliefSet:
        rows = read_table(self._workspace.spark, table, NAMES_A_BELIEF)
        return self._set(read_listed(rows, self._frame("features"), self._build.detail.salt))

    def labels(self, table: "Input | SmallTable") -> Labels:
        rows = read_table(self._workspace.spark, table, HAS_ANSWERS)
        column = next(name for name in ANSWER_COLUMNS if name in rows.columns)
        labelled = read_labels(rows, column, self._frame("features"), self._build.detail.salt)
        return Labels(self._set(labelled), self._set(labelled.where("label")))

    def group_sizes(self, scope: BeliefSet) -> dict[int, int]:
        members = self._frame("group_members").join(self.own(scope).frame, "node", "left_semi")
        return dict(members.groupBy("group_id").count().collect())

    def engine(self, scope: BeliefSet | None, memo: Memo) -> Engine:
        built = self._build.detail
        blocks = self._frame("blocks") if built.blocks else None
        nodes = None if scope is None else self.own(scope).frame
        rows = self._frame("features")
        if judging := self._lookups.judging:
            judged = self._workspace.spark_tables.frame("judge_signals", judging.attempt_id)
            rows = rows.join(
                F.broadcast(judged.select("node", F.col("features").alias("judged"))), "node", "left"
            )
            added = F.coalesce("judged", F.array(*map(F.lit, self._lookups.unjudged)))
            rows = rows.withColumn("features", F.concat("features", added))
        return SparkEngine(rows, blocks, nodes, replace(built, features=self._lookups.features), memo)

    def accumulate(self, into: Sequence[Accumulator], members: Sequence[str], heads: Sequence[str]) -> None:
        anywhere = dict.fromkeys(heads, False) | dict.fromkeys(members, True)
        rows = [{"belief_id": id_, "anywhere": flag} for id_, flag in anywhere.items()]
        marks = small_frame(self._workspace.spark, rows, belief_id=pa.string(), anywhere=pa.bool_())
        edges = self._frame("ecg_edges").select(*EDGE)
        near = edges.join(marks, "belief_id", "inner").where(F.col("anywhere") | (F.col("role") == "head"))
        # Knowing that they are few spares the large tables a shuffle.
        ids = materialise(near.select("grounding_id"))
        ids = F.broadcast(ids) if ids.count() <= _BROADCAST_GROUNDINGS else ids
        atoms = edges.join(ids, "grounding_id", "left_semi").groupBy("grounding_id")
        about = self._frame("groundings").select(*GROUNDING).join(ids, "grounding_id", "left_semi")
        whole = about.join(atoms.agg(F.collect_list(F.struct(*EDGE)).alias("atoms")), "grounding_id", "inner")
        task = partial(_accumulated, pickle.dumps(into), self._build.detail.salt)
        for (result,) in whole.mapInArrow(task, "filled binary").collect():
            for one, other in zip(into, pickle.loads(result), strict=True):
                one.merge(other)

    def copy_rows(self, attempt: Attempt, nodes: Ints) -> None:
        """Write what rounds read of these beliefs. A null shows that the table has no row for a key."""
        members = F.broadcast(self._workspace.runtime.upload(pa.table({"node": nodes})))
        beliefs = self._frame("beliefs").join(members, "node", "left_semi")
        write = partial(self._workspace.spark_tables.write_for, attempt)
        write("sample_beliefs", beliefs)
        copied = self._workspace.spark_tables.frame("sample_beliefs", attempt.id)
        keys = {
            "names": copied.select(F.explode(F.array(*TRIPLE)).alias("term")).distinct(),
            "group_members": members,
        }
        for table in keys.keys() & set(self._build.tables):
            copy, key, value = SAMPLE_COPIES[table]
            rows = self._frame(table).select(key, value).join(F.broadcast(keys[table]), key, "left_semi")
            write(copy, keys[table].join(rows, key, "left"))

    def _frame(self, table: str) -> DataFrame:
        return self._workspace.spark_tables.frame(table, self._build.attempt_id)

    def _set(self, rows: DataFrame) -> BeliefSet:
        return FrameBeliefSet(self._workspace, rows)


def _passing_nodes(test: CellTest, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield pa.record_batch({"node": batch["node"].filter(passing(test, batch["cell"]))})


def _accumulated(empty: bytes, salt: int, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    filled: list[Accumulator] = []
    for batch in batches:
        filled = filled or pickle.loads(empty)
        found = groundings_of(batch, pa.Table.from_struct_array(batch["atoms"].flatten()), salt)
        for one in filled:
            one.add(found)
    if filled:
        yield pa.record_batch({"filled": [pickle.dumps(filled)]})
