"""The beliefs that only one of two releases has."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kgeval_spark.graph.frames import for_lookup, map_by

_HASHES = ["key", "witness"]


@dataclass(frozen=True)
class Difference:
    removed: DataFrame  # rows of the earlier release's beliefs
    added: DataFrame


def difference(earlier: DataFrame, later: DataFrame, beliefs: int) -> Difference:
    """`beliefs` counts those of both. Two hashes stand for each id, as nodes depend on a release's salt."""
    hashes = {"key": F.xxhash64("belief_id"), "witness": F.hash("belief_id")}
    sides = [side.withColumns(hashes) for side in (earlier, later)]
    both = sides[0].select(*_HASHES).union(sides[1].select(*_HASHES))
    single = for_lookup(map_by(both, "key", beliefs, _single, "key long, witness int"))
    return Difference(*(side.join(single, _HASHES, "left_semi").drop(*_HASHES) for side in sides))


def _single(rows: pa.Table) -> pa.Table:
    counts = rows.group_by(_HASHES, use_threads=False).aggregate([([], "count_all")])
    return counts.filter(pc.equal(counts["count_all"], 1)).select(_HASHES)
