"""The interface for all that differs between runtimes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple, Protocol

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from kgeval_spark.files.formats.base import Reader
from kgeval_spark.files.listing import Listing
from kgeval_spark.files.location import Location
from kgeval_spark.runtime.failures import failures_refused, failures_reported
from kgeval_spark.store.store import Attempt
from kgeval_spark.store.tables import Tables

Naming = Callable[[Sequence[str]], Sequence[str]]
"""From the names that a table has for its columns to ours."""
Cogrouped = Callable[[pa.Table, pa.Table], pa.Table]
NamedTrial = tuple[str, Callable[[], str]]
"""A name, and a trial that says what it found or raises."""


class TextRows(NamedTuple):
    rows: DataFrame  # the cells as c0, c1, ..., and file
    numbered: Callable[[], DataFrame]  # the same rows with their `line`, which may be slow to find
    bad: DataFrame | None = None  # source, line, cause and row of the others, if any


class FrameTables(Tables, Protocol):
    """A store, with the tables that grow with the graph as DataFrames."""

    def frame(self, table: str, attempt_id: str) -> DataFrame: ...

    def stage(self, release: str, table: str, rows: DataFrame) -> DataFrame:
        """Materialise rows that `write_for` may be given next, so that it has the least left to do."""

    def write_for(self, attempt: Attempt, table: str, rows: DataFrame) -> None: ...


class RemoteFiles(Protocol):
    """Files at a URI. Local ones are read without a runtime."""

    def listing(self, source: str, format: str | None) -> Listing: ...

    def exists(self, uri: str) -> bool: ...

    def first_lines(self, file: str) -> Iterator[str]: ...

    def content(self, file: str, most: int) -> bytes | None:
        """Return a file's bytes as they are stored, or None if it has more than `most`."""

    def write(self, file: str, text: str) -> None: ...


class Runtime(ABC):
    name: str
    """As --runtime has it."""

    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark

    @abstractmethod
    def working(self, store: Location | None) -> AbstractContextManager[None]:
        """The span of one command. What it has materialised is deleted at the end."""

    def refusing(self, what: str) -> AbstractContextManager[None]:
        """A span in which the runtime's failures become a message that begins so."""
        return failures_refused(what)

    def reporting(self) -> AbstractContextManager[None]:
        """The span of one command, in which any failure of the runtime becomes a short message."""
        return failures_reported("Spark" if self.name == "spark" else "The embedded runtime")

    def large_frames(self) -> AbstractContextManager[object]:
        """A span in which what is materialised may be as large as a graph that the driver cannot read."""
        return nullcontext()

    @abstractmethod
    def materialise(self, frame: DataFrame) -> DataFrame:
        """Compute a frame once and cut its lineage."""

    def upload(self, table: pa.Table) -> DataFrame:
        """Left as local rows, a long table would be copied into every task and folded on the driver."""
        return self.materialise(local_frame(self.spark, table))

    def cogroup(
        self, left: DataFrame, right: DataFrame, key: str, groups: int, function: Cogrouped, schema: str
    ) -> DataFrame:
        """Call a function on both frames' rows of each key, which is a number below `groups`."""
        return left.groupBy(key).cogroup(right.groupBy(key)).applyInArrow(function, schema)

    def components(self, links: DataFrame) -> DataFrame | None:
        """Return each node of `src` and `dst` with its component's smallest, if there is a library for it."""
        return None

    @abstractmethod
    def tables(self, store: Location) -> FrameTables: ...

    @property
    @abstractmethod
    def files(self) -> RemoteFiles: ...

    @abstractmethod
    def read_text(self, files: Sequence[str], reader: Reader) -> TextRows: ...

    @abstractmethod
    def json_keys(self, source: str, files: Sequence[str]) -> dict[str, list[str]]:
        """Return the keys of each file of JSON Lines that has some."""

    @abstractmethod
    def read_typed(self, format: str, files: Sequence[str], naming: Naming) -> DataFrame:
        """Read Parquet, Delta or a catalog's table. Cast to text, its cells are the same on every runtime."""

    @abstractmethod
    def write_parquet(self, frame: DataFrame, folder: Location) -> None:
        """Replace the folder."""

    @abstractmethod
    def checks(self, store: Location | None) -> Iterator[NamedTrial]:
        """Yield the trials that `doctor` makes."""

    def jars(self) -> list[Path]:
        """Return the jars that the session was given or fetched, and that a cluster would lack."""
        return []


def parallelism(spark: SparkSession) -> int:
    """Spark cuts a range into as many parts as it has cores."""
    return spark.range(4096).select(F.spark_partition_id()).distinct().count()


def local_frame(spark: SparkSession, table: pa.Table) -> DataFrame:
    """Arrow spares the rows the Python workers. Spark Connect needs the schema of an empty table."""
    return spark.createDataFrame(table, None if len(table) else from_arrow_schema(table.schema))
