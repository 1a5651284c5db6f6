"""What the graph and the signals say of each belief before anyone is asked.

Features are whole numbers, so that sums and predictions are the same under any partitioning.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import pairwise, zip_longest

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import IntegerType, StructField, StructType

from kgeval_spark.estimation.rows import FEATURE_UNIT, LOG_COST, MISSING_PREFIX, SIGNAL_PREFIX, SUBJECT_SIGNAL
from kgeval_spark.graph.beliefs import Beliefs
from kgeval_spark.graph.column_features import ColumnFeatures
from kgeval_spark.graph.frames import for_lookup, map_by
from kgeval_spark.graph.io.annotations import Signals
from kgeval_spark.graph.members import MILLI, TIES

_SIGNAL_SAMPLE = 20_000
_SIGNAL_STEPS = 32
_OF_SUBJECTS = ("subject_rank", "subject_size", "fan_out", "subject_signal")


def describe(
    beliefs: Beliefs,
    members: DataFrame | None,
    signals: Signals | None,
    costs: DataFrame | None,
    columns: ColumnFeatures | None = None,
) -> tuple[DataFrame, list[str]]:
    """Return the rows of the `features` table, and the names of the features."""
    # One long is far quicker to look up than two.
    pair = F.xxhash64("object_key", "predicate_id").alias("pair")
    rows = beliefs.facts.select("node", "predicate_id", "subject_key", pair)
    fan_in = rows.groupBy("pair").agg(F.count("*").alias("fan_in")).where(F.col("fan_in") > 1)
    rows = rows.join(for_lookup(fan_in), "pair", "left").drop("pair").fillna(1, "fan_in")
    features = {name: _logged(F.col(name) - 1) for name in ("fan_out", "fan_in", "subject_size")}
    absent: dict[str, Column] = {}

    if members is None:
        absent |= {"component": F.lit(None), "block_id": F.lit(None), "degree": F.lit(0)}
    else:
        rows = rows.join(members, "node", "left").fillna(0, ["degree", *TIES])
        for name in TIES:
            features[name] = _logged(F.col(name) / MILLI)
            features[f"has_{name}"] = (F.col(name) > 0).cast("int") * FEATURE_UNIT

    if signals is None:
        absent["signals"] = F.array()
    else:
        rows = rows.join(signals.frame, "node", "left")
        sample = [row[0] for row in signals.frame.orderBy("node").select("signals").take(_SIGNAL_SAMPLE)]
        for i, name in enumerate(signals.names):
            value = F.get("signals", i)
            rows = rows.withColumn(
                f"rank{i}", _ranked(value, [row[i] for row in sample if row[i] is not None])
            )
            features[SIGNAL_PREFIX + name] = F.col(f"rank{i}")
            features[MISSING_PREFIX + name] = value.isNull().cast("int") * FEATURE_UNIT
        ranks = sum((F.col(f"rank{i}") for i in range(len(signals.names))), F.lit(0))
        rows = rows.withColumn("ranks", ranks)
        features[SUBJECT_SIGNAL] = F.col("subject_signal")

    if costs is None:
        absent["cost"] = F.lit(1.0)
    else:
        rows = rows.join(costs, "node", "left").fillna(1.0, ["cost"])
        features[LOG_COST] = F.floor(F.log("cost") * FEATURE_UNIT + 0.5).cast("int")
    added = [StructField(name, IntegerType()) for name in _OF_SUBJECTS[: 3 + bool(signals)]]
    by_subject = partial(_by_subject, len(signals.names) if signals else 0)
    rows = map_by(rows, "subject_key", beliefs.count, by_subject, StructType([*rows.schema, *added]))
    rows = rows.withColumns(absent | {"features": F.array(*features.values())})
    if columns is None:
        return rows, list(features)
    rows = rows.join(columns.frame, "node", "inner").withColumn(
        "features", F.concat("features", "of_columns")
    )
    return rows, [*features, *columns.names]


def with_subject_places(rows: DataFrame) -> DataFrame:
    """Number each subject's beliefs from 0, in order of node."""
    subject = Window.partitionBy("subject_key").orderBy("node")
    whole = subject.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    return rows.withColumns(
        {
            "subject_rank": F.row_number().over(subject) - 1,
            "subject_size": F.count("*").over(whole).cast("int"),
        }
    )


def _by_subject(signals: int, rows: pa.Table) -> pa.Table:
    """Add the columns _OF_SUBJECTS, and put each subject's beliefs together, in order of node."""
    subjects = rows["subject_key"].combine_chunks().dictionary_encode().indices.to_numpy().astype(np.int64)
    by_node = np.argsort(rows["node"].to_numpy())
    order = by_node[np.sort(subjects[by_node] << 32 | np.arange(len(rows))) & 0xFFFFFFFF]
    rows, subjects = rows.take(order), subjects[order]
    sizes = np.bincount(subjects)
    starts = np.cumsum(sizes) - sizes
    pairs = pa.array(subjects << 32 | rows["predicate_id"].to_numpy()).dictionary_encode().indices.to_numpy()
    added = [np.arange(len(rows)) - starts[subjects], sizes[subjects], np.bincount(pairs)[pairs]]
    if signals:
        totals = np.add.reduceat(rows["ranks"].to_numpy().astype(np.int64), starts)
        added.append(np.floor(totals / sizes / signals)[subjects])
    for name, values in zip(_OF_SUBJECTS, added, strict=False):
        rows = rows.append_column(name, pa.array(values.astype(np.int32)))
    return rows


def _logged(count: Column) -> Column:
    return F.floor(F.log1p(count) * FEATURE_UNIT + 0.5).cast("int")


def _ranked(value: Column, sample: Sequence[float]) -> Column:
    """Replace a signal by its rank, from -1 to 1, so that its scale and outliers do not matter."""
    ordered = sorted(sample)
    steps = Counter(ordered[len(ordered) * i // _SIGNAL_STEPS] for i in range(_SIGNAL_STEPS * bool(ordered)))
    if len(distinct := Counter(ordered)) <= _SIGNAL_STEPS:
        steps = distinct
    # A value that most beliefs share must not swallow the few above it.
    for tied, above in pairwise(distinct):
        if steps[tied] > 1 and above not in steps:
            steps.update({tied: -1, above: 1})
    levels = sorted(steps)
    rank, below = F.when(value.isNull(), 0), 0
    for level, following in zip_longest(levels, levels[1:]):
        middle = round(FEATURE_UNIT * ((2 * below + steps[level]) / steps.total() - 1))
        rank = rank.when(value.isNotNull() if following is None else value < following, middle)
        below += steps[level]
    return rank.otherwise(0)
