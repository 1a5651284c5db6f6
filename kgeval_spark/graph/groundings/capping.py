"""The cap on groundings for each rule and head. What is kept is chosen by hash, and scaled up."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

KEY = ["way", "by_subject", "by_object"]
"""What a partial grounding looks its next atom up by."""


def thinned_join(wanting: DataFrame, index: DataFrame, ids: Sequence[str]) -> DataFrame:
    """Join on KEY, but make at most `limit` rows for each rule and head.

    The matches are counted first and imagined end to end. Evenly spaced ones are then fetched by their
    rank, so the others are never made. `ids` name the columns of the beliefs, from the head to the index's.
    """
    counted = wanting.join(index.groupBy(*KEY).agg(F.count("*").alias("matches")), KEY, "inner")
    head = Window.partitionBy("rule_id", ids[0]).orderBy(F.xxhash64(*ids[:-1]))
    placed = counted.withColumns(
        {
            "total": F.sum("matches").over(
                head.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
            ),
            "end": F.sum("matches").over(head.rowsBetween(Window.unboundedPreceding, Window.currentRow)),
        }
    )
    total, end = F.col("total"), F.col("end")
    begin, kept = end - F.col("matches"), F.least("limit", "total")
    phase = F.pmod(F.xxhash64("rule_id", ids[0]), total)

    def picks_before(position: Column) -> Column:
        return _quotient(position * kept - phase + total - 1, total)

    picked = placed.where(picks_before(end) > picks_before(begin)).withColumn(
        "pick", F.explode(F.sequence(picks_before(begin), picks_before(end) - 1))
    )
    picked = picked.withColumns(
        {
            "rank": _quotient(F.col("pick") * total + phase, kept) - begin,
            "scale": F.col("scale") * (total / kept),
        }
    )
    rank = F.row_number().over(Window.partitionBy(*KEY).orderBy(ids[-1])).cast("long") - 1
    ranked = index.withColumn("rank", rank)
    return picked.select(*wanting.columns, "rank").join(ranked, [*KEY, "rank"], "inner").drop("rank")


def keep_per_head(found: DataFrame, cap: int) -> DataFrame:
    head = Window.partitionBy("rule_id", "head").orderBy(F.xxhash64("ids"))
    whole = head.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    placed = found.withColumn("head", F.get("ids", 0)).withColumns(
        {"place": F.row_number().over(head), "total": F.count("*").over(whole)}
    )
    scale = F.col("scale") * F.greatest(F.col("total") / cap, F.lit(1.0))
    return placed.where(F.col("place") <= cap).withColumn("scale", scale).select(*found.columns)


def _quotient(dividend: Column, divisor: Column) -> Column:
    return F.call_function("div", dividend, divisor)
