"""Spark, through nothing but the DataFrame API and SQL. That is all that Spark Connect offers."""

import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import cached_property, partial
from typing import Any
from urllib.parse import unquote

from pyspark import StorageLevel
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StringType, StructField, StructType

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.formats.base import Reader
from kgeval_spark.files.formats.parquet import partition_keys
from kgeval_spark.files.location import Location, local_path, unglobbed, uri_of
from kgeval_spark.runtime.base import FrameTables, NamedTrial, Naming, Runtime, TextRows
from kgeval_spark.runtime.cells import lists_as_json
from kgeval_spark.runtime.dispatch import dispatching
from kgeval_spark.runtime.failures import FAILURES
from kgeval_spark.runtime.spark import text, trials
from kgeval_spark.runtime.spark.files import SparkFiles, spark_path
from kgeval_spark.runtime.spark.folder import FolderTables
from kgeval_spark.runtime.spark.jvm import DELTA_SETTINGS
from kgeval_spark.runtime.spark.tables import NO_STATISTICS, SparkTables
from kgeval_spark.runtime.versions import line_of, packages

SCRATCH: ContextVar[str | None] = ContextVar("scratch", default=None)
_QUICK_PARQUET = NO_STATISTICS | {"parquet.enable.dictionary": "false"}
"""Scratch files are mostly hashes, and are read whole."""


class SparkRuntime(Runtime):
    name = "spark"
    connect = True
    on_one_machine = False

    def __init__(self, spark: SparkSession) -> None:
        super().__init__(spark)
        line_of(spark.version)

    @contextmanager
    def working(self, store: Location | None) -> Iterator[None]:
        with dispatching(self.connect), _activated(self.spark) if self.connect else nullcontext():
            if store is None or self.on_one_machine:
                yield
            else:
                with self.scratch_under(store):
                    yield

    @contextmanager
    def scratch_under(self, root: Location) -> Iterator[str]:
        """Keep what is materialised in files under `root`, where it outlives any executor."""
        name, path = f"_scratch/{uuid.uuid4().hex}", local_path(root)
        made = [folder for folder in (path, *path.parents) if not folder.exists()] if path else []
        token = SCRATCH.set(folder := f"{uri_of(root)}/{name}")
        try:
            if path and self.connect:
                trials.check_shared(self, path / name)
            yield folder
        finally:
            SCRATCH.reset(token)
            if path:
                shutil.rmtree(path / name, ignore_errors=True)
                with suppress(OSError):  # another command has its own there, or the store has tables
                    for empty in (path / "_scratch", *made):
                        empty.rmdir()
            else:
                with suppress(*FAILURES):  # the command's own result or failure matters more
                    if self.files.exists(folder):
                        self.files.delete(folder)

    @property
    def scratch(self) -> str | None:
        return SCRATCH.get()

    def materialise(self, frame: DataFrame) -> DataFrame:
        if not self.scratch:
            return frame.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY)
        return self.read(self.written(frame, _QUICK_PARQUET), frame.schema)

    def written(self, frame: DataFrame, options: Mapping[str, str]) -> str:
        """Return a new folder of Parquet files in the scratch folder."""
        frame.write.options(**options).parquet(folder := f"{self.scratch}/{uuid.uuid4().hex}")
        return folder

    def read(self, folder: str, schema: StructType) -> DataFrame:
        return self.spark.read.schema(schema).parquet(unglobbed(folder))

    def tables(self, store: Location) -> FrameTables:
        self.check_delta()
        return FolderTables(self, path) if (path := local_path(store)) else SparkTables(self, uri_of(store))

    @cached_property
    def files(self) -> SparkFiles:
        return SparkFiles(self.spark)

    def read_text(self, files: Sequence[str], reader: Reader) -> TextRows:
        return text.read_text(self, files, reader)

    def json_keys(self, source: str, files: Sequence[str]) -> dict[str, list[str]]:
        return text.json_keys(self, source, files)

    def read_typed(self, format: str, files: Sequence[str], naming: Naming) -> DataFrame:
        frame = self._typed(format, files)
        return lists_as_json(frame, naming(frame.columns))

    def _typed(self, format: str, files: Sequence[str]) -> DataFrame:
        if format == "catalog":
            return self.spark.read.table(files[0])
        if format == "delta":
            return self.spark.read.format("delta").load(uri_of(files[0]))
        paths = list(map(spark_path, files))
        frame = self.spark.read.option("mergeSchema", "true").parquet(*paths)
        below = unquote(frame.inputFiles()[0]).rpartition(uri_of(files[0]).partition("//")[2])[2]
        # Left to itself, Spark reads the 007 of a folder named code=007 as 7.
        keys = partition_keys("", below) if len(files) == 1 else []
        fields = [StructField(one.name, StringType()) if one.name in keys else one for one in frame.schema]
        # Spark Connect would otherwise work the schema out again for each action.
        return self.spark.read.schema(StructType(fields)).parquet(*paths)

    def write_parquet(self, frame: DataFrame, folder: Location) -> None:
        frame.write.parquet(uri_of(folder), "overwrite")

    def checks(self, store: Location | None) -> Iterator[NamedTrial]:
        yield "jars", self.check_delta
        yield "executors", partial(trials.executors, self)
        if store is not None:
            yield "store", partial(trials.store, self, store)

    def check_delta(self) -> str:
        if not self._has_delta:
            wanted = " and ".join(f"{key}={value}" for key, value in DELTA_SETTINGS.items())
            raise KgevalError(
                f"The Spark session has no Delta. Start it with spark.jars.packages={','.join(packages())}, "
                f"{wanted}."
            )
        return "Delta loads"

    def __str__(self) -> str:
        return f"Spark {self.spark.version}, through Spark Connect"

    @cached_property
    def _has_delta(self) -> bool:
        """Platforms set Delta up in their own ways, so try a statement that only its parser knows."""
        try:
            self.spark.sql("DESCRIBE HISTORY delta.`/kgeval-no-such-table` LIMIT 1")
        except ParseException:
            return False
        except AnalysisException as error:
            return "DELTA_CONFIGURE_SPARK_SESSION" not in str(error)
        except FAILURES:  # the path is refused, so the statement was understood
            pass
        return True


@contextmanager
def _activated(spark: Any) -> Iterator[None]:
    """PySpark gives a checkpoint's result to the thread's active session, whichever asked for it."""
    active = spark._active_session
    before, active.session = getattr(active, "session", None), spark
    try:
        yield
    finally:
        active.session = before
