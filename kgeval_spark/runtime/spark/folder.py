"""A local store's large tables on Spark, which writes their Parquet files for `deltalake` to commit.

So a build never waits for Spark to load a Delta log, and a table that it has staged is not written twice.
"""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from kgeval_spark.files.location import file_uri, path_of, unglobbed
from kgeval_spark.runtime.base import local_frame
from kgeval_spark.runtime.spark.tables import SparkTables, file_options, typed
from kgeval_spark.store.schemas import SCHEMAS
from kgeval_spark.store.store import Attempt
from kgeval_spark.store.tables import LocalTables

if TYPE_CHECKING:
    from kgeval_spark.runtime.spark.runtime import SparkRuntime


class FolderTables(SparkTables):
    def __init__(self, runtime: "SparkRuntime", root: Path) -> None:
        super().__init__(runtime, file_uri(root))
        self._folder, self._local = root, LocalTables(root)
        self._staged: list[tuple[DataFrame, str]] = []

    def frame(self, table: str, attempt_id: str) -> DataFrame:
        if not (files := self._local.files(table, attempt_id)):
            return local_frame(self._spark, SCHEMAS[table].empty_table())
        reader = self._spark.read.schema(from_arrow_schema(SCHEMAS[table]))
        rows = reader.parquet(*(unglobbed(file_uri(file)) for file in files))
        return rows.withColumn("attempt_id", F.lit(attempt_id))

    def stage(self, release: str, table: str, rows: DataFrame) -> DataFrame:
        if not self._runtime.scratch:
            return super().stage(release, table, rows)
        rows = _in_files(table, rows.withColumn("release", F.lit(release)))
        staged = self._runtime.read(folder := self._runtime.written(rows, file_options(table)), rows.schema)
        self._staged.append((staged, folder))
        return staged

    def write_for(self, attempt: Attempt, table: str, rows: DataFrame) -> None:
        runtime = self._runtime
        with nullcontext() if runtime.scratch else runtime.scratch_under(self._folder):
            if not (folder := next((folder for staged, folder in self._staged if staged is rows), None)):
                keyed = rows.withColumns({name: F.lit(value) for name, value in attempt.keys.items()})
                with self._writing(table):
                    folder = runtime.written(_in_files(table, keyed), file_options(table))
            files = [file for file in path_of(folder).iterdir() if file.suffix == ".parquet"]
            self._local.add_files(table, attempt.id, sorted(files))
        attempt.wrote(table)


def _in_files(table: str, rows: DataFrame) -> DataFrame:
    """Delta keeps the attempt's id in the name of its folder."""
    return typed(table, rows.withColumn("attempt_id", F.lit(None))).drop("attempt_id")
