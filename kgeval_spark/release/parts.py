"""The rows of a part of a release, with all the graph's columns, and those of the rest."""

from collections.abc import Iterator
from itertools import islice

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.strategies.keep import Selection
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.release.release import Release
from kgeval_spark.release.spark_engine import SparkEngine
from kgeval_spark.runtime.belief_set import ArrowBeliefSet, BeliefSet
from kgeval_spark.runtime.cells import cell_names
from kgeval_spark.runtime.frame_belief_set import FrameBeliefSet

_BATCH_ROWS = 10_000


class KeptRows:
    def __init__(self, release: Release, scope: BeliefSet | None, found: Selection) -> None:
        workspace, engine = release.workspace, release.frame_reader.engine(scope, Memo())
        assert isinstance(engine, SparkEngine) and found.chosen
        called_true = FrameBeliefSet.of(workspace, ArrowBeliefSet(found.called_true)).frame
        self._kept = workspace.runtime.materialise(
            engine.from_rank(found.ranking, found.chosen.rank).union(called_true)
        )
        self._beliefs = workspace.spark_tables.frame("beliefs", release.build.attempt_id)
        self.columns = [*TRIPLE, *release.build.detail.columns]

    def source_files(self) -> list[str]:
        """There are at most as many as one table may have."""
        files = self._beliefs.select(F.explode("sources").alias("row")).select("row.source").distinct()
        return [file for (file,) in files.collect()]

    def rows(self, kept: bool) -> DataFrame:
        """A belief has a row for each different one that it came in."""
        beliefs = self._beliefs.join(self._kept, "node", "left_semi" if kept else "left_anti")
        rows = beliefs.select(*TRIPLE, F.explode_outer("sources").alias("row"))
        cells = [*map(F.col, TRIPLE), *(F.col("row.columns")[name] for name in self.columns[len(TRIPLE) :])]
        # Users' names stay out of the query.
        names = cell_names(self.columns)
        return (
            rows.select(*(cell.alias(name) for cell, name in zip(cells, names, strict=True)))
            .distinct()
            .orderBy(*names)
        )

    def batches(self, kept: bool) -> pa.RecordBatchReader:
        """Stream the rows through this process, which holds one partition at a time."""
        schema, rows = pa.schema(dict.fromkeys(self.columns, pa.string())), self.rows(kept).toLocalIterator()

        def each() -> Iterator[pa.RecordBatch]:
            while some := list(islice(rows, _BATCH_ROWS)):
                yield pa.record_batch(list(map(list, zip(*some, strict=True))), schema=schema)

        return pa.RecordBatchReader.from_batches(schema, each())
