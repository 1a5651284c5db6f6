"""DataFrame steps that several stages share."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, StructType

from kgeval_spark.runtime.base import local_frame
from kgeval_spark.runtime.sessions import runtime_of

TASK_ROWS = 500_000
"""`map_by` gives a task about this many. Fewer are not worth a second one."""
BROADCAST_ROWS = 2_000_000
"""Of a few numbers each."""
SMALL_INDEX = 250_000
"""So many facts, with their ids, are broadcast."""
_BATCH_ROWS = 65_536


def materialise(frame: DataFrame) -> DataFrame:
    """Compute a frame once and cut its lineage."""
    return runtime_of(frame.sparkSession).materialise(frame)


def small_frame(spark: SparkSession, rows: Sequence[Mapping[str, Any]], **columns: pa.DataType) -> DataFrame:
    """Send the driver's rows to Spark for a broadcast join."""
    return F.broadcast(local_frame(spark, pa.Table.from_pylist(list(rows), pa.schema(columns))))


def for_lookup(frame: DataFrame) -> DataFrame:
    """Materialise the smaller side of a join. If its rows are few, the other side is spared a shuffle."""
    frame = materialise(frame)
    return F.broadcast(frame) if frame.count() <= BROADCAST_ROWS else frame


def map_by(
    frame: DataFrame,
    key: str,
    rows: int,
    function: Callable[[pa.Table], pa.Table],
    schema: StructType | str,
    in_parts: bool = False,
) -> DataFrame:
    """Call a function on tables that each have all the rows of their keys. `rows` is about how many in all.

    NumPy sorts and sums numbers several times faster than Spark's windows and aggregates. If the function
    can take a key `in_parts`, no hub makes a table large.
    """
    task = partial(_at_once, function, 2 * TASK_ROWS if in_parts else None)
    return frame.repartition(rows // TASK_ROWS + 1, key).mapInArrow(task, schema)


def repeated(frame: DataFrame, rows: int) -> DataFrame:
    """Return each `key` of several rows, and whether those are `mixed`, by differing in another column."""
    return materialise(map_by(frame, "key", rows, _repeated, "key long, mixed boolean"))


def among(column: str, numbers: Iterable[int]) -> Column:
    """One call to the JVM, where `isin` makes one for each number."""
    listed = ", ".join(str(int(number)) for number in numbers)
    return F.expr(f"{column} IN ({listed})") if listed else F.lit(False)


def long(value: int) -> Column:
    """Spark hashes ints and longs differently, and `hashing` follows its longs."""
    return F.lit(value).cast("long")


def content_digest(frame: DataFrame) -> int:
    """Digest distinct rows, in any order."""
    # A hash passes over nulls, so each value comes with a mark of where they are.
    marks = [
        F.transform(field.name, F.isnull) if isinstance(field.dataType, ArrayType) else F.isnull(field.name)
        for field in frame.schema
    ]
    return frame.agg(F.bit_xor(F.xxhash64(*frame.columns, *marks))).collect()[0][0] or 0


def collides(named: DataFrame) -> bool:
    """Return whether some `key` stands for two things, told apart by `witness`."""
    mixed = (F.min("witness") != F.max("witness")).alias("mixed")
    return not named.groupBy("key").agg(mixed).where("mixed").isEmpty()


def _at_once(
    function: Callable[[pa.Table], pa.Table], most: int | None, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    held, rows = [], 0
    for batch in batches:
        held.append(batch)
        rows += len(batch)
        if most and rows >= most:
            yield from function(pa.Table.from_batches(held)).to_batches(_BATCH_ROWS)
            held, rows = [], 0
    if rows:
        yield from function(pa.Table.from_batches(held)).to_batches(_BATCH_ROWS)


def _repeated(rows: pa.Table) -> pa.Table:
    keys = rows["key"].to_numpy()
    ordered = np.sort(keys)
    again = np.unique(ordered[1:][ordered[1:] == ordered[:-1]])
    kinds = rows.filter(np.isin(keys, again)).group_by(rows.column_names, use_threads=False).aggregate([])
    return pa.table({"key": again, "mixed": np.unique(kinds["key"].to_numpy(), return_counts=True)[1] > 1})
