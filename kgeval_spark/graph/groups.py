"""The groups of beliefs that share a value in one of the graph's extra columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.cells.lists import cell_values
from kgeval_spark.graph.beliefs import own_node
from kgeval_spark.graph.frames import materialise, small_frame
from kgeval_spark.graph.io.tables import Table

MAX_GROUPS = 10_000
_PAIRS = "node long, group_column string, group_value string"


@dataclass(frozen=True)
class Groups:
    rows: list[dict[str, Any]]  # of the `groups` table
    members: DataFrame  # group_id, node


def find_groups(table: Table, columns: Sequence[str], salt: int) -> Groups:
    """A belief is in the group of each value of each of its rows."""
    key = ["group_column", "group_value"]
    cells = [F.struct(F.lit(name).alias(key[0]), table.cell(name).alias(key[1])) for name in columns]
    whole = table.frame.select(own_node(table, salt).alias("node"), F.inline(F.array(*cells)))
    pairs = materialise(whole.mapInArrow(_by_value, _PAIRS).distinct())
    sizes = sorted(pairs.groupBy(*key).agg(F.count("*").alias("beliefs")).take(MAX_GROUPS + 1))
    if len(sizes) > MAX_GROUPS:
        raise KgevalError(
            f"--group-by makes more than {MAX_GROUPS:,} groups. Name a column with fewer values."
        )
    rows = [{"group_id": i, **size.asDict()} for i, size in enumerate(sizes)]
    ids = small_frame(pairs.sparkSession, rows, group_id=pa.int32(), **dict.fromkeys(key, pa.string()))
    return Groups(rows, pairs.join(ids, key, "inner").select("group_id", "node"))


def _by_value(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        cells = batch["group_value"].cast(pa.string()).dictionary_encode()
        split = [cell_values(cell) or [""] for cell in cells.dictionary.to_pylist()]
        values = pa.array(split, pa.list_(pa.string())).take(cells.indices)
        rows = pc.list_parent_indices(values)
        columns = batch["group_column"].cast(pa.string()).take(rows)
        yield pa.record_batch([batch["node"].take(rows), columns, values.flatten()], batch.schema.names)
