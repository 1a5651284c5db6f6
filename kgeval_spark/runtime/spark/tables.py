"""Reading and writing a store's tables through Spark, at any Hadoop URI."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from kgeval_spark.errors import ConcurrentWriteError, KgevalError
from kgeval_spark.runtime.base import local_frame
from kgeval_spark.runtime.failures import FAILURES, failures_refused
from kgeval_spark.runtime.spark.inventory import inventory_of
from kgeval_spark.store.failures import contest_refused, retried
from kgeval_spark.store.inventory import Inventory
from kgeval_spark.store.schemas import SCHEMAS, VIEWS, partitioning
from kgeval_spark.store.store import Attempt
from kgeval_spark.store.tables import STEP_COUNTER, Where, completed, no_rows
from kgeval_spark.store.upkeep import REMEMBERED_HOURS

if TYPE_CHECKING:
    from kgeval_spark.runtime.spark.runtime import SparkRuntime

NO_STATISTICS = {"parquet.column.statistics.enabled": "false", "parquet.size.statistics.enabled": "false"}
_HASHES = ("node", "belief_id", "subject_key", "grounding_id", "anchor", "nodes.list.element")
_INDEXED_COLUMNS = "delta.dataSkippingNumIndexedCols"
_PLAIN_TABLE = {
    "delta.enableDeletionVectors": "false",
    "delta.enableRowTracking": "false",
    "delta.enableInCommitTimestamps": "false",
    "delta.enableTypeWidening": "false",
    "delta.columnMapping.mode": "none",
    "delta.checkpointPolicy": "classic",
}
"""Platforms turn these on by default, and each would lock out readers or writers of the plain protocol."""
_RETENTION_CHECK = "spark.databricks.delta.retentionDurationCheck.enabled"
_LISTING_TASKS = "spark.sql.sources.parallelPartitionDiscovery.parallelism"
"""By default a full vacuum lists a table's few folders in 10,000 tasks."""
_MAX_LITERALS = 1000
"""Literals let Delta skip files, but each is a call to the JVM and a node of the plan."""
_RACE = re.compile("DELTA_(CONCURRENT_|METADATA_CHANGED|PROTOCOL_CHANGED)")
_ABSENT = re.compile(
    "PATH_NOT_FOUND|DELTA_(PATH_DOES_NOT_EXIST|TABLE_NOT_FOUND|MISSING_DELTA_TABLE|SCHEMA_NOT_SET)"
)


class SparkTables:
    def __init__(self, runtime: "SparkRuntime", root: str) -> None:
        self._runtime, self._spark = runtime, runtime.spark
        self._root = root.rstrip("/")

    def frame(self, table: str, attempt_id: str) -> DataFrame:
        return self._load(table).where(F.col("attempt_id") == attempt_id)

    def write(self, table: str, rows: DataFrame, **options: str) -> None:
        mode = "overwrite" if table in VIEWS else "append"
        writer = typed(table, rows).write.format("delta").mode(mode).partitionBy(*partitioning(table))
        with self._writing(table):
            writer.options(mergeSchema="true", **_PLAIN_TABLE, **options).save(self._path(table))

    def stage(self, release: str, table: str, rows: DataFrame) -> DataFrame:
        return self._runtime.materialise(rows)

    def write_for(self, attempt: Attempt, table: str, rows: DataFrame) -> None:
        keyed = rows.withColumns({name: F.lit(value) for name, value in attempt.keys.items()})
        unindexed = {} if table == "blocks" else {_INDEXED_COLUMNS: "0"}
        self.write(table, keyed, **file_options(table), **unindexed)
        attempt.wrote(table)

    def read(self, table: str, where: Where, columns: Sequence[str] | None = None) -> pa.Table:
        empty = no_rows(table, columns)
        if not all(len(values) for values in where.values()) or not (rows := self._open(table)):
            return empty
        for column, values in where.items():
            if len(values) <= _MAX_LITERALS:
                rows = rows.where(F.col(column).isin(list(values)))
            else:
                wanted = local_frame(self._spark, pa.table({column: list(values)}))
                rows = rows.join(F.broadcast(wanted), column, "left_semi")
        held = sorted(set(rows.columns) & set(empty.schema.names))
        return completed(rows.select(*held).toArrow(), empty.schema)

    def inventory(self) -> Inventory:
        try:
            return inventory_of(self._spark, self._root)
        except AnalysisException as error:
            if "DELTA_INVALID_FORMAT" not in str(error):
                raise
        # Databricks can forbid other readers in a Delta table's folder. Delta's own takes a second a table.
        found = Inventory()
        for table in SCHEMAS.keys() - {"steps"}:
            if (rows := self._open(table)) and table in VIEWS:
                found.as_of[table] = _as_of(rows)
            elif rows:
                found.attempts[table] = {id_ for (id_,) in rows.select("attempt_id").distinct().collect()}
        return found

    def append(self, table: str, rows: pa.Table) -> None:
        self.write(table, local_frame(self._spark, rows).coalesce(1))

    def claim_step(self, step: int, row: pa.Table) -> None:
        rows = local_frame(self._spark, row).coalesce(1)
        self.write("steps", rows, txnAppId=STEP_COUNTER, txnVersion=str(step))
        # Delta skips a repeated transaction version without an error, so look at who got the step.
        if self.read("steps", {"step": [step]})["attempt_id"].to_pylist() != row["attempt_id"].to_pylist():
            raise ConcurrentWriteError

    def delete(self, table: str, predicate: str) -> None:
        if self._open(table):
            with suppress(ConcurrentWriteError):
                self._run(table, f"DELETE FROM {{}} WHERE {predicate}")

    def replace(self, table: str, as_of: int, rows: Callable[[], pa.Table]) -> None:
        def write() -> None:
            if not (view := self._open(table)) or _as_of(view) < as_of:
                frame = local_frame(self._spark, rows()).coalesce(1)
                self.write(table, frame, txnAppId=STEP_COUNTER, txnVersion=str(as_of))

        with contest_refused(self._path(table)):
            retried(write)

    def compact(self, table: str, retain_hours: int) -> None:
        if not self._open(table):
            return
        try:
            if not partitioning(table):
                with contest_refused(self._path(table)):
                    retried(lambda: self._run(table, "OPTIMIZE {}"))
        finally:  # it may make the room that the merge lacked
            self._vacuum(table, retain_hours)

    def _vacuum(self, table: str, retain_hours: int) -> None:
        """Only a full vacuum finds the files that the log has forgotten.

        It would also take those that a running build has not committed, so the lite one has the last week.
        """
        with self._setting(_LISTING_TASKS, "16"):
            self._run(table, f"VACUUM {{}} RETAIN {max(retain_hours, REMEMBERED_HOURS):d} HOURS")
        if retain_hours >= REMEMBERED_HOURS:
            return
        with self._setting(_RETENTION_CHECK, "false") as allowed:
            try:
                if allowed:
                    self._run(table, f"VACUUM {{}} LITE RETAIN {retain_hours:d} HOURS")
            except KgevalError as error:
                if "DELTA_CANNOT_VACUUM_LITE" not in str(error):  # a later full vacuum takes these files
                    raise

    @contextmanager
    def _setting(self, key: str, value: str) -> Iterator[bool]:
        """Yield whether the platform lets it be set."""
        try:
            before = self._spark.conf.get(key, None)
            self._spark.conf.set(key, value)
        except FAILURES:
            yield False
            return
        try:
            yield True
        finally:
            self._spark.conf.unset(key) if before is None else self._spark.conf.set(key, before)

    def _run(self, table: str, statement: str) -> None:
        """The table's name takes the place of {}."""
        with self._writing(table):
            self._spark.sql(statement.replace("{}", f"delta.`{self._path(table).replace('`', '``')}`", 1))

    def _load(self, table: str) -> DataFrame:
        return self._spark.read.format("delta").load(self._path(table))

    def _open(self, table: str) -> DataFrame | None:
        try:
            return rows if (rows := self._load(table)).columns else None
        except AnalysisException as error:
            if not _ABSENT.match(error.getCondition() or ""):
                raise
            return None

    @contextmanager
    def _writing(self, table: str) -> Iterator[None]:
        with failures_refused(f"The table {self._path(table)} cannot be written"):
            try:
                yield
            except FAILURES as error:
                if _RACE.search(str(error)):
                    raise ConcurrentWriteError from None
                raise

    def _path(self, table: str) -> str:
        return f"{self._root}/{table}"


def typed(table: str, rows: DataFrame) -> DataFrame:
    return rows.select(*(F.col(one.name).cast(one.dataType) for one in from_arrow_schema(SCHEMAS[table])))


def file_options(table: str) -> dict[str, str]:
    """A file for each block lets a round read only the blocks that it needs.

    Other rows lie in no order, so statistics would skip nothing. Small row groups let many tasks read a file.
    """
    if table == "blocks":
        return {"maxRecordsPerFile": "1"}
    no_dictionary = {f"parquet.enable.dictionary#{column}": "false" for column in _HASHES}
    return NO_STATISTICS | no_dictionary | {"parquet.block.size": str(2**25)}


def _as_of(view: DataFrame) -> int:
    return view.agg(F.max("as_of_step")).collect()[0][0] or 0
