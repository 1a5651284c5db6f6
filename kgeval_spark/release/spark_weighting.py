"""`Weighting.weigh` and the draw's keys as Spark expressions."""

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kgeval_spark.arrays import Floats, Ints
from kgeval_spark.estimation.design.weighting import (
    LEVEL_CHANCES,
    LEVEL_SHIFT,
    MAX_COST_FACTOR,
    RANKS_IN_A_LEVEL,
    TOP_LEVEL,
    Weighting,
)
from kgeval_spark.estimation.rows import SLICE
from kgeval_spark.hashing import UNIFORM_BITS
from kgeval_spark.runtime.base import local_frame


def with_logits(rows: DataFrame, weighting: Weighting) -> DataFrame:
    """Add `logit` and `boost`."""
    touched = weighting.exceptions
    exceptions = pa.table({"node": touched.nodes, "offset": touched.offsets, "boost": touched.boosts})
    rows = rows.join(F.broadcast(local_frame(rows.sparkSession, exceptions)), "node", "left")
    rows = rows.fillna({"offset": 0, "boost": 1.0})

    logit = F.get(_array(weighting.intercepts), "predicate_id") + F.col("offset")
    for k, coefficient in enumerate(weighting.coefficients.tolist()):
        logit += F.get("features", k) * number(coefficient)
    return rows.withColumn("logit", logit)


def weighed(rows: DataFrame, weighting: Weighting) -> DataFrame:
    """Add `chance` and `weight`, which is 0 for a belief that cannot be drawn.

    A filter on the weight would repeat its whole expression, in a method too long for the JVM to compile.
    """
    rows = with_logits(rows, weighting).withColumn("level", _level())

    weight = F.get(_array(weighting.by_level), "level")
    weight = weight * F.get(_array(weighting.by_predicate), "predicate_id") * F.col("boost")
    if weighting.typical_cost:
        weight *= F.least(F.sqrt(F.sqrt(weighting.typical_cost / F.col("cost"))), F.lit(MAX_COST_FACTOR))
    return rows.withColumns({"chance": F.get(_array(LEVEL_CHANCES), "level"), "weight": F.ceil(weight)})


def ranked(rows: DataFrame, weighting: Weighting) -> DataFrame:
    """Return the `node` and `rank` of the beliefs that are not known."""
    rank = _level() * RANKS_IN_A_LEVEL + F.col("node").bitwiseAND(RANKS_IN_A_LEVEL - 1)
    return with_logits(rows, weighting).where(F.col("boost") > 0).select("node", rank.alias("rank"))


def _level() -> Column:
    level = F.greatest(F.least(F.shiftright("logit", LEVEL_SHIFT), F.lit(TOP_LEVEL)), F.lit(-TOP_LEVEL))
    return (level + TOP_LEVEL).cast("int")


def slice_count() -> Column:
    return ((F.col("subject_size") + SLICE - 1) / SLICE).cast("int")


def exponential(salt: int) -> Column:
    bits = F.shiftrightunsigned(F.xxhash64(number(salt), "node"), 64 - UNIFORM_BITS)
    return -F.log((bits + 0.5) / 2.0**UNIFORM_BITS)


def number(value: float) -> Column:
    """Unlike a literal, this is passed by reference, so each round reuses the compiled code."""
    return F.get(_array(np.array([value])), F.least("subject_size", F.lit(0)))


def _array(values: Ints | Floats) -> Column:
    """One call to the JVM, where `lit` makes one for each element. The text reads back exactly."""
    kind = "double" if values.dtype.kind == "f" else "long"
    return F.split(F.lit(" ".join(map(repr, values.tolist()))), " ").cast(f"array<{kind}>")
