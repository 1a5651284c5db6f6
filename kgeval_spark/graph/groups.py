"""The groups of beliefs that share a value in one of the graph's extra columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kgeval_spark.errors import KgevalError
from kgeval_spark.graph.beliefs import own_node
from kgeval_spark.graph.frames import materialise, small_frame
from kgeval_spark.graph.io.tables import Table

MAX_GROUPS = 10_000


@dataclass(frozen=True)
class Groups:
    rows: list[dict[str, Any]]  # of the `groups` table
    members: DataFrame  # group_id, node


def find_groups(table: Table, columns: Sequence[str], salt: int) -> Groups:
    """A belief is in the group of each of its rows."""
    key = ["group_column", "group_value"]
    cells = [F.struct(F.lit(name).alias(key[0]), table.cell(name).alias(key[1])) for name in columns]
    pairs = materialise(
        table.frame.select(own_node(table, salt).alias("node"), F.inline(F.array(*cells))).distinct()
    )
    sizes = sorted(pairs.groupBy(*key).agg(F.count("*").alias("beliefs")).take(MAX_GROUPS + 1))
    if len(sizes) > MAX_GROUPS:
        raise KgevalError(
            f"--group-by makes more than {MAX_GROUPS:,} groups. Name a column with fewer values."
        )
    rows = [{"group_id": i, **size.asDict()} for i, size in enumerate(sizes)]
    ids = small_frame(pairs.sparkSession, rows, group_id=pa.int32(), **dict.fromkeys(key, pa.string()))
    return Groups(rows, pairs.join(ids, key, "inner").select("group_id", "node"))
