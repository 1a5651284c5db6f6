"""The engine for graphs of any size: beliefs in Spark SQL, and blocks on executors."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kgeval_spark.arrays import Arrays, Ints
from kgeval_spark.estimation.design.weighting import RANKS, Weighting
from kgeval_spark.estimation.design.working_sample import WorkingSample, thresholds_of
from kgeval_spark.estimation.engine import Job, Limit, Order, T
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.rows import COLUMNS, SLICE, Rows, Summary
from kgeval_spark.graph.features import with_subject_places
from kgeval_spark.graph.frames import among, long, materialise
from kgeval_spark.hashing import UNIFORM_BITS
from kgeval_spark.inference.block import Block
from kgeval_spark.inference.runner import Runner
from kgeval_spark.release.held_rows import HeldRows
from kgeval_spark.release.local_engine import rows_of
from kgeval_spark.runtime.base import local_frame
from kgeval_spark.store.details import BuildDetail


class SparkEngine:
    """Every look at the beliefs is a scan, so what one finds is kept in the memo for later rounds."""

    judged = 0

    def __init__(
        self,
        features: DataFrame,
        blocks: DataFrame | None,
        scope: DataFrame | None,
        built: BuildDetail,
        memo: Memo,
    ) -> None:
        self._features, self._blocks, self._scope = features.select(*COLUMNS), blocks, scope
        self._feature_names, self._predicates = built.features, built.predicates
        self.block_count, self.pieces, self._memo = built.blocks, built.pieces, memo
        self._held = HeldRows(memo, len(built.features))

    @cached_property
    def summary(self) -> Summary:
        if not (sums := self._memo.get("summary")):
            self._memo.put("summary", sums := self._summed())
        plain: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in sums.items()}
        return Summary(self._feature_names, **plain)

    def rows(self, nodes: Ints) -> Rows:
        def look_up(new: Ints) -> Rows:
            return self._fetched(self._beliefs.join(self._keys("node", new), "node", "left_semi"))

        return self._held.among(nodes, look_up)

    def at_places(self, places: Ints) -> Rows:
        placed = self._beliefs.withColumn(
            "place", F.xxhash64("subject_key", F.col("subject_rank").cast("long"))
        )
        rows = self._collect(placed.join(self._keys("place", places), "place", "left_semi"))
        return rows.take(np.argsort(rows.node))

    def sample(self, salt: int, size: int) -> WorkingSample:
        """This is `WorkingSample.smaller` as a filter, so only the members reach the driver."""
        thresholds = thresholds_of(self.summary.beliefs, size)
        table = pa.table({"predicate_id": np.arange(len(thresholds), dtype=np.int32), "below": thresholds})
        rows = self._beliefs.join(
            F.broadcast(local_frame(self._features.sparkSession, table)), "predicate_id"
        )
        name = F.xxhash64("subject_key", (F.col("subject_rank") % _slice_count()).cast("long"))
        key = F.shiftrightunsigned(F.xxhash64(long(salt), name), 64 - UNIFORM_BITS)
        found = self._fetched(rows.where(key < F.col("below")))
        return WorkingSample(found.take(np.argsort(found.node)), self.summary, salt, size)

    def least_likely(self, weighting: Weighting, count: int) -> Rows:
        def lowest(rows: Rows) -> dict[str, Ints]:
            found = weighting.least_likely(rows, count)
            return {"node": found.node, "logit": weighting.logits(found)[0]}

        nodes = self._mapped(lowest, "node", "logit").orderBy("logit", "node").limit(count).toArrow()["node"]
        return weighting.least_likely(self.rows(nodes.to_numpy()), count)

    def by_rank(self, weighting: Weighting) -> tuple[Ints, Ints]:
        def counted(rows: Rows) -> dict[str, Ints]:
            counts, digests = weighting.by_rank(rows)
            return {
                "rank": np.flatnonzero(counts),
                "beliefs": counts[counts > 0],
                "digest": digests[counts > 0],
            }

        groups = self._mapped(counted, "rank", "beliefs", "digest").groupBy("rank")
        found, totals = (
            groups.agg(F.sum("beliefs"), F.bit_xor("digest")).toArrow(),
            np.zeros((2, RANKS), np.int64),
        )
        totals[:, found["rank"].to_numpy()] = [column.to_numpy() for column in found.columns[1:]]
        return totals[0], totals[1]

    def from_rank(self, weighting: Weighting, lowest: int) -> DataFrame:
        def kept(rows: Rows) -> dict[str, Ints]:
            return {"node": rows.node[(weighting.ranks(rows) >= lowest) & (weighting.logits(rows)[1] > 0)]}

        return self._mapped(kept, "node")

    def first(self, order: Order, salt: int, excluded: Ints, count: int) -> Rows:
        leading = {"random": [], "cheapest": [F.col("cost")], "highest degree": [-F.col("degree")]}[order]
        open_ = self._beliefs.join(self._keys("node", excluded), "node", "left_anti")
        return self._collect(open_.orderBy(*leading, F.xxhash64(long(salt), "node")).limit(count))

    def holders(self, nodes: Ints) -> list[int]:
        if self._blocks is None or not len(nodes):
            return []
        held = self._members(self._blocks).join(self._keys("node", nodes), "node", "left_semi")
        return sorted(row[0] for row in held.select("block_id").distinct().collect())

    def on_blocks(
        self, job: Job[T], only: Sequence[int] | None = None, scoped: bool = False, limit: Limit | None = None
    ) -> dict[int, T]:
        if self._blocks is None or (only is not None and not len(only)):
            return {}
        blocks = self._blocks if only is None else self._blocks.where(among("block_id", only))
        tasks = blocks.select("block_id", "arrays")
        if scoped and self._scope is not None:
            counted = self._members(blocks).join(self._scope, "node", "left_semi").groupBy("block_id")
            tasks = tasks.join(counted.agg(F.collect_list("node").alias("scope")), "block_id", "inner")
        results = tasks.mapInArrow(partial(_run_blocks, job, limit), "block_id int, size long, result binary")
        if limit and (self.block_count if only is None else len(only)) > 1:
            results = materialise(results)
            limit.check(results.agg(F.sum("size")).collect()[0][0] or 0)
        rows = results.collect()
        if limit:
            limit.check(sum(row["size"] for row in rows))
        return {row["block_id"]: pickle.loads(row["result"]) for row in rows}

    @cached_property
    def _beliefs(self) -> DataFrame:
        if self._scope is None:
            return self._features
        return materialise(with_subject_places(self._features.join(self._scope, "node", "left_semi")))

    @staticmethod
    def _members(blocks: DataFrame) -> DataFrame:
        return blocks.select("block_id", F.explode(F.concat("owned", "boundary")).alias("node"))

    def _summed(self) -> Arrays:
        features = [F.get("features", k).cast("long") for k in range(len(self._feature_names))]
        first = (F.col("subject_rank") == 0).cast("int")
        counts = [F.lit(1), first * _slice_count(), first, F.col("block_id").isNotNull().cast("int")]
        costs = [F.min("cost").alias("least"), F.max("cost").alias("most")]
        sums, found = self._sums(self._beliefs, [*counts, *features, *(f * f for f in features)], costs)
        return {
            "beliefs": sums[:, 0],
            "feature_sums": sums[:, 4 : 4 + len(features)],
            "feature_squares": sums[:, 4 + len(features) :],
            "slices": sums[:, 1].sum(),
            "subjects": sums[:, 2].sum(),
            "coupled": sums[:, 3].sum(),
            "least_cost": found["least"].to_numpy().min(),
            "most_cost": found["most"].to_numpy().max(),
        }

    def _keys(self, name: str, values: Ints) -> DataFrame:
        table = pa.table({name: pa.array(values, pa.int64())})
        return F.broadcast(local_frame(self._features.sparkSession, table))

    def _fetched(self, frame: DataFrame) -> Rows:
        return rows_of(frame.select(*COLUMNS).toArrow(), len(self._feature_names))

    def _collect(self, frame: DataFrame) -> Rows:
        self._held.add(rows := self._fetched(frame))
        return rows

    def _mapped(self, function: Callable[[Rows], dict[str, Ints]], *columns: str) -> DataFrame:
        """Run the same NumPy code as this process would, on every part of the scope."""
        features = len(self._feature_names)

        def each(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return (pa.record_batch(function(rows_of(batch, features))) for batch in batches)

        return self._beliefs.select(*COLUMNS).mapInArrow(each, ", ".join(f"{name} long" for name in columns))

    def _sums(
        self, frame: DataFrame, values: Sequence[Column], others: Sequence[Column] = ()
    ) -> tuple[Ints, pa.Table]:
        totals = [F.sum(value).alias(f"sum{i}") for i, value in enumerate(values)]
        found = frame.groupBy("predicate_id").agg(*totals, *others).toArrow()
        sums = np.zeros((self._predicates, len(values)), np.int64)
        for i in range(len(values)):
            sums[found["predicate_id"].to_numpy(), i] = found[f"sum{i}"].to_numpy()
        return sums, found


def _slice_count() -> Column:
    return ((F.col("subject_size") + SLICE - 1) / SLICE).cast("int")


def _run_blocks(
    job: Job[Any], limit: Limit | None, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for i, block_id in enumerate(batch["block_id"].to_pylist()):
            scope = batch["scope"][i].values.to_numpy() if "scope" in batch.schema.names else None
            result = job(block_id, Runner(Block.from_bytes(batch["arrays"][i].as_py()), scope))
            size = limit.size(result) if limit else 0
            sent = b"" if limit and size > limit.most else pickle.dumps(result)
            yield pa.record_batch(
                {"block_id": pa.array([block_id], pa.int32()), "size": [size], "result": [sent]}
            )
