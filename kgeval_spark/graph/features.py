"""What the graph and the signals say of each belief before anyone is asked.

Features are whole numbers, so that sums and predictions are the same under any partitioning.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from kgeval_spark.estimation.rows import FEATURE_UNIT, LOG_COST, MISSING_PREFIX, SIGNAL_PREFIX, SUBJECT_SIGNAL
from kgeval_spark.graph.column_features import ColumnFeatures
from kgeval_spark.graph.frames import materialise
from kgeval_spark.graph.io.annotations import Signals

_BROADCAST_OBJECTS = 2_000_000
_SIGNAL_SAMPLE = 20_000
_SIGNAL_STEPS = 32
_MILLI = 1000


def describe(
    facts: DataFrame,
    members: DataFrame | None,
    signals: Signals | None,
    costs: DataFrame | None,
    columns: ColumnFeatures | None = None,
) -> tuple[DataFrame, list[str]]:
    """Return the rows of the `features` table, and the names of the features."""
    fan_in = facts.groupBy("object_key", "predicate_id").agg(F.count("*").alias("fan_in"))
    shared = materialise(fan_in.where(F.col("fan_in") > 1))
    shared = F.broadcast(shared) if shared.count() <= _BROADCAST_OBJECTS else shared
    rows = facts.select("node", "predicate_id", "subject_key", "object_key")
    rows = rows.join(shared, ["object_key", "predicate_id"], "left").fillna(1, "fan_in")
    features = {name: _logged(F.col(name) - 1) for name in ("fan_out", "fan_in", "subject_size")}

    if members is None:
        rows = rows.withColumns({"component": F.lit(None), "block_id": F.lit(None), "degree": F.lit(0)})
    else:
        rows = rows.join(members, "node", "left")
        rows = rows.fillna(0, ["degree", "support", "implies", "conflicts"])
        for name in ("support", "implies", "conflicts"):
            features[name] = _logged(F.col(name) / _MILLI)
            features[f"has_{name}"] = (F.col(name) > 0).cast("int") * FEATURE_UNIT

    if signals is None:
        rows = rows.withColumn("signals", F.array())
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
        total = F.sum(ranks).over(Window.partitionBy("subject_key"))
        features[SUBJECT_SIGNAL] = F.floor(total / F.col("subject_size") / len(signals.names)).cast("int")

    rows = rows.withColumn("cost", F.lit(1.0)) if costs is None else rows.join(costs, "node", "left")
    if costs is not None:
        features[LOG_COST] = F.floor(F.log("cost") * FEATURE_UNIT + 0.5).cast("int")
    rows = with_subject_places(rows.fillna(1.0, ["cost"]))
    rows = rows.withColumn("fan_out", F.count("*").over(Window.partitionBy("subject_key", "predicate_id")))
    rows = rows.withColumn("features", F.array(*features.values()))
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


def ties_of(groundings: DataFrame) -> DataFrame:
    """Sum, in thousandths, the weight of the groundings that back each belief, rest on it, or clash.

    A belief also gets the `edges` of the groundings that it heads, and their `anchor`, or else any other's.
    """
    negated = F.col("negated")
    plain_body = ~F.array_contains(F.slice(negated, 2, F.size(negated)), True)
    atoms = groundings.select(
        F.posexplode("nodes").alias("place", "node"),
        "anchor",
        F.size("nodes").alias("size"),
        F.ceil(F.col("weight") * _MILLI).alias("weight"),
        (plain_body & ~F.get(negated, 0)).alias("agrees"),
        (plain_body & F.get(negated, 0)).alias("clashes"),
    )

    def total(kind: Column, name: str) -> Column:
        return F.sum(F.when(kind, F.col("weight")).otherwise(0)).alias(name)

    return atoms.groupBy("node").agg(
        F.count("*").alias("degree"),
        F.sum(F.when(F.col("place") == 0, F.col("size")).otherwise(0)).alias("edges"),
        F.coalesce(F.min(F.when(F.col("place") == 0, F.col("anchor"))), F.min("anchor")).alias("anchor"),
        total(F.col("agrees") & (F.col("place") == 0), "support"),
        total(F.col("agrees") & (F.col("place") > 0), "implies"),
        total(F.col("clashes"), "conflicts"),
    )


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
