"""The PCA confidence of path rules that came with no weight.

Paths are followed from the terms that have a belief of the head's predicate. Where there are many, or they
meet hubs, a sample of those terms is taken by hash, so the work does not grow with the paths.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from kgeval_spark.graph.beliefs import Beliefs
from kgeval_spark.graph.frames import among, materialise, small_frame
from kgeval_spark.progress import log
from kgeval_spark.rules.model import Rule
from kgeval_spark.rules.shapes import PathStep, path_of

MAX_STARTS = 2_000
"""Of each head predicate."""
MAX_PATHS = 5_000_000
"""The rules share this many at each step, and each may finish the start that it is at."""
_LEAST_PATHS = 1_000


def with_confidence(rules: Sequence[Rule], beliefs: Beliefs) -> list[Rule]:
    """A rule that can never fire keeps its weight of 1."""
    paths = {
        i: path_of(rule)
        for i, rule in enumerate(rules)
        if not rule.weighted and all(atom.predicate in beliefs.predicates for atom in rule.atoms)
    }
    if not paths:
        return list(rules)
    log.info("Measuring the confidence of %s rules", f"{len(paths):,}")

    def number(step: PathStep) -> int:
        return 2 * beliefs.numbers[step.predicate] + step.back

    found = _confidences(beliefs, {i: list(map(number, path)) for i, path in paths.items()})
    return [replace(rule, weight=found.get(i, rule.weight)) for i, rule in enumerate(rules)]


def _confidences(beliefs: Beliefs, paths: Mapping[int, list[int]]) -> dict[int, float]:
    """Each path is its head's step and then its body's, numbered as mining does."""
    spark, edges = beliefs.facts.sparkSession, _edges(beliefs, {s // 2 for p in paths.values() for s in p})
    fans = materialise(edges.groupBy("step", "at").agg(F.count("*").alias("fan")))
    sizes: dict[int, int] = dict(fans.groupBy("step").count().collect())
    # The count is from the head's more functional side, which is its subject in a tie.
    paths = {
        i: p if (sizes[p[0]], -p[0]) > (sizes[p[0] ^ 1], -(p[0] ^ 1)) else _reversed(p)
        for i, p in paths.items()
    }

    def steps_at(place: int) -> DataFrame:
        rows = [
            {"rule_id": i, "step": path[place], "share": MAX_STARTS / sizes[path[0]]}
            for i, path in paths.items()
            if place < len(path)
        ]
        return small_frame(spark, rows, rule_id=pa.int32(), step=pa.int64(), share=pa.float64())

    heads = steps_at(0)
    sampled = F.pmod(F.xxhash64("at"), 2**40) < F.col("share") * 2**40
    reached = fans.join(heads, "step").where(sampled).select("rule_id", F.col("at").alias("start"), "at")
    most, finished = max(MAX_PATHS // len(paths), _LEAST_PATHS), []
    for place in range(1, max(map(len, paths.values()))):
        wanting = _within(reached.join(steps_at(place), "rule_id").join(fans, ["step", "at"]), most)
        further = wanting.join(edges, ["step", "at"]).select("rule_id", "start", F.col("end").alias("at"))
        reached = materialise(further.distinct())
        finished.append(reached.where(among("rule_id", (i for i, p in paths.items() if len(p) == place + 1))))
    pairs = reduce(DataFrame.union, finished).join(heads, "rule_id")
    held = edges.toDF("step", "start", "at").withColumn("held", F.lit(1))
    counts = pairs.join(held, ["step", "start", "at"], "left").groupBy("rule_id")
    # A sample may miss every head that a rule implies, and a weight must be above 0.
    return {
        rule_id: float(f"{(support or 0.5) / body:.6g}")
        for rule_id, support, body in counts.agg(F.count("held"), F.count("*")).collect()
    }


def _edges(beliefs: Beliefs, predicates: set[int]) -> DataFrame:
    def way(back: int, at: str, end: str) -> Column:
        step = 2 * F.col("predicate_id").cast("long") + back
        return F.struct(step.alias("step"), F.col(at).alias("at"), F.col(end).alias("end"))

    both = F.array(way(0, "subject_key", "object_key"), way(1, "object_key", "subject_key"))
    edges = beliefs.facts.where(among("predicate_id", predicates)).select(F.inline(both))
    return materialise(edges.distinct() if beliefs.described else edges)


def _reversed(path: Sequence[int]) -> list[int]:
    head, *body = (step ^ 1 for step in path)
    return [head, *body[::-1]]


def _within(wanting: DataFrame, most: int) -> DataFrame:
    """Keep each rule's first starts, whole, until their next step would make that many paths."""
    paths = wanting.groupBy("rule_id", "start").agg(F.sum("fan").alias("paths"))
    so_far = Window.partitionBy("rule_id").orderBy("start").rowsBetween(Window.unboundedPreceding, 0)
    kept = paths.withColumn("before", F.sum("paths").over(so_far) - F.col("paths"))
    return wanting.join(kept.where(F.col("before") < most), ["rule_id", "start"], "left_semi")
