"""How large each rule's join would be, from a sample of its heads."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kgeval_spark.errors import KgevalError
from kgeval_spark.graph.beliefs import Beliefs, entity_key
from kgeval_spark.graph.frames import materialise, small_frame
from kgeval_spark.graph.groundings.grounding import Planned
from kgeval_spark.graph.groundings.matches import atom_at, follow, heads_of
from kgeval_spark.rules.plans import JoinPlan

_SAMPLED_HEADS = 100_000
_HEADS_OF_A_RULE = (20, 2000)
_SAMPLE_CAP = 8
_HUBS = 10_000


@dataclass(frozen=True)
class Size:
    groundings: int = 0
    uncapped: int = 0
    joined: int = 0  # what counts against the limit, as unfinished groundings do too


@dataclass(frozen=True)
class Hub:
    term: str
    predicate: str
    beliefs: int


def estimate_sizes(beliefs: Beliefs, plans: Mapping[int, JoinPlan], cap: int) -> dict[int, Size]:
    """Hubs are counted and not followed, so this costs about the same however large the joins are."""
    heads, head = _sampled_heads(beliefs, plans), F.col(atom_at(0).node).alias("head")
    paths = (
        partial.select("rule_id", F.lit(place).alias("place"), head, "scale")
        for place, partial in enumerate(follow(heads, beliefs, plans, _SAMPLE_CAP, selected=True), 1)
    )
    by_head = (
        reduce(DataFrame.union, paths).groupBy("rule_id", "place", "head").agg(F.sum("scale").alias("paths"))
    )
    rows = [
        {"rule_id": rule_id, "place": place, "most": _kept(plan, place, cap)}
        for rule_id, plan in plans.items()
        for place in range(1, len(plan.joins))
    ]
    limits = small_frame(heads.sparkSession, rows, rule_id=pa.int32(), place=pa.int32(), most=pa.float64())
    totals = (
        by_head.join(heads.select("rule_id", head, "chance"), ["rule_id", "head"])
        .join(limits, ["rule_id", "place"])
        .groupBy("rule_id", "place")
        .agg(F.sum(F.least("paths", "most") / F.col("chance")), F.sum(F.col("paths") / F.col("chance")))
    )
    sizes = dict.fromkeys(plans, Size())
    for rule_id, place, kept, uncapped in sorted(totals.collect()):
        last = place == len(plans[rule_id].joins) - 1
        joined = max(sizes[rule_id].joined, round(kept))
        sizes[rule_id] = Size(round(kept) * last, round(uncapped) * last, joined)
    return sizes


def _kept(plan: JoinPlan, place: int, cap: int) -> float:
    """The most groundings, finished or not, that one head keeps at that place."""
    return float((cap if place == len(plan.joins) - 1 else plan.limit(place, cap)) or math.inf)


def _sampled_heads(beliefs: Beliefs, plans: Mapping[int, JoinPlan]) -> DataFrame:
    """Draw heads evenly and also by the size of their terms, as one hub may hold most groundings."""
    least, most = _HEADS_OF_A_RULE
    wanted = min(max(_SAMPLED_HEADS // len(plans), least), most)
    terms = beliefs.facts.select(F.explode(F.array("subject_key", "object_key")).alias("key"))
    hubs = materialise(terms.groupBy("key").count().orderBy(F.desc("count"), "key").limit(_HUBS))
    heads = heads_of(beliefs, plans).withColumn("size", F.lit(1.0))
    for end in atom_at(0)[:2]:
        sized = heads.withColumn("key", F.col(end)).join(F.broadcast(hubs), "key", "left")
        heads = sized.withColumn("size", F.col("size") * F.coalesce("count", F.lit(1))).drop("key", "count")
    totals = heads.groupBy("rule_id").agg(F.count("*").alias("heads"), F.sum("size").alias("sizes"))
    chance = F.least(wanted * (1 / F.col("heads") + F.col("size") / F.col("sizes")), F.lit(1.0))
    heads = heads.join(F.broadcast(materialise(totals)), "rule_id").withColumn("chance", chance)
    return materialise(heads.where(F.pmod(F.xxhash64(atom_at(0).id), 2**40) < F.col("chance") * 2**40))


def refuse_large_rules(beliefs: Beliefs, planned: Planned, cap: int, limit: int) -> None:
    def at_most(plan: JoinPlan) -> float:
        places = range(1, len(plan.joins))
        return plan.heads * max(min(plan.most(place), _kept(plan, place, cap)) for place in places)

    doubtful = {rule_id: plan for rule_id, plan in planned.plans.items() if at_most(plan) > limit}
    sizes = estimate_sizes(beliefs, doubtful, cap) if doubtful else {}
    if over := sorted((size.joined, rule_id) for rule_id, size in sizes.items() if size.joined > limit):
        joined, rule_id = over[-1]
        hub = worst_hubs(beliefs, planned).get(rule_id)
        raise KgevalError(
            f"The rule `{str(planned.rules[rule_id])[:300]}` would make about {joined:,} groundings, "
            f"and a rule may make {limit:,}. "
            + (f"{hub.beliefs:,} beliefs of {hub.predicate} share {hub.term[:100]!r}. " if hub else "")
            + ("Lower" if cap else "Set")
            + " --max-groundings-per-head, leave the rule out, or raise --max-groundings-per-rule."
            + (f" {len(over) - 1:,} more rules are over the limit: see --dry-run." if over[1:] else "")
        )


def worst_hubs(beliefs: Beliefs, planned: Planned) -> dict[int, Hub]:
    """For each rule, the most shared value of any variable that joins two of its atoms."""
    worst = {}
    for rule_id, rule in planned.rules.items():
        joining = [
            (planned.fans[atom.predicate, side], atom.predicate)
            for atom in rule.atoms
            for side, term in enumerate(atom.terms)
            if term.variable and sum(term in other.terms for other in rule.atoms) > 1
        ]
        if joining:
            worst[rule_id] = max(joining, key=lambda found: found[0].most)
    rows = [{"key": key} for key in {fan.hub for fan, _ in worst.values()}]
    terms = beliefs.frame.select(F.explode(F.array("subject", "object")).alias("term"))
    keyed = terms.select(entity_key(F.col("term"), beliefs.key_salt).alias("key"), "term")
    hubs = keyed.join(small_frame(terms.sparkSession, rows, key=pa.int64()), "key", "left_semi").distinct()
    names = {row["key"]: row["term"] for row in hubs.collect()}
    return {rule_id: Hub(names[fan.hub], predicate, fan.most) for rule_id, (fan, predicate) in worst.items()}
