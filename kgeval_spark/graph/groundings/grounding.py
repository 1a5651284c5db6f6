"""Ground all rules at once: one join for each place in a rule, however many rules there are."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kgeval_spark.arrays import Mask
from kgeval_spark.graph.beliefs import Beliefs
from kgeval_spark.graph.frames import among, long, materialise, small_frame
from kgeval_spark.graph.groundings.capping import keep_per_head
from kgeval_spark.graph.groundings.matches import atom_at, follow, heads_of, ids_to
from kgeval_spark.rules.model import MAX_BODY_ATOMS, Rule
from kgeval_spark.rules.plans import Fan, Fans, JoinPlan, plan_joins


@dataclass(frozen=True)
class Planned:
    """Rules by id, all of whose predicates are in the graph."""

    rules: Mapping[int, Rule]
    plans: Mapping[int, JoinPlan]
    fans: Fans

    def anchors_at_object(self, rule_id: int) -> bool:
        """Whether fewer beliefs share the object of the rule's head than its subject, by far."""
        predicate = self.rules[rule_id].head.predicate
        return self.fans[predicate, 1].typical * 2 < self.fans[predicate, 0].typical

    def is_crowded(self, rule_id: int, cap: int) -> bool:
        """Whether one head may have more groundings than the cap."""
        plan = self.plans[rule_id]
        return 0 < cap < plan.most(len(plan.joins) - 1)

    def negated(self) -> Mask:
        """By rule_id and place."""
        signs = np.zeros((max(self.plans) + 1, MAX_BODY_ATOMS + 1), bool)
        for rule_id, plan in self.plans.items():
            signs[rule_id, : len(plan.joins)] = [join.atom.negated for join in plan.joins]
        return signs


def plan_rules(beliefs: Beliefs, rules: Mapping[int, Rule]) -> Planned:
    names = list(beliefs.predicates)
    used = {atom.predicate for rule in rules.values() for atom in rule.atoms}
    facts = beliefs.facts.where(among("predicate_id", (i for i, name in enumerate(names) if name in used)))
    ends = facts.select(
        "predicate_id", F.posexplode(F.array("subject_key", "object_key")).alias("side", "key")
    )
    shared = ends.groupBy("predicate_id", "side", "key").agg(F.count("*").alias("n"))
    n = F.col("n")
    found = shared.groupBy("predicate_id", "side").agg(
        F.sum(n * n.cast("double")) / F.sum(n), F.max(n), F.max_by("key", n)
    )
    fans = {(names[predicate], side): Fan(*fan) for predicate, side, *fan in found.collect()}
    plans = {i: plan_joins(rule, fans, beliefs.predicates[rule.head.predicate]) for i, rule in rules.items()}
    return Planned(rules, plans, fans)


def ground(
    beliefs: Beliefs, planned: Planned, cap: int, heads: DataFrame | None = None, salt: int = 0
) -> DataFrame:
    """Return grounding_id, rule_id, weight, scale, anchor, and the arrays ids, nodes and negated, head first.

    `scale` is how many groundings a kept one stands for. `anchor` is the end of the head that fewer beliefs
    share, so groundings with one anchor tend to have members in common. `heads` are some of `heads_of`.
    """
    plans, head = planned.plans, atom_at(0)
    at_object = among("rule_id", filter(planned.anchors_at_object, plans))
    anchor = F.when(at_object, F.col(head.object)).otherwise(F.col(head.subject)).alias("anchor")
    partials = follow(heads or heads_of(beliefs, plans), beliefs, plans, cap, selected=heads is not None)
    finished = []
    for place, partial in enumerate(partials, 1):
        ids, nodes = F.array(*ids_to(place)), F.array(*(atom_at(p).node for p in range(place + 1)))
        rows = partial.where("last").select(
            "rule_id", "scale", anchor, ids.alias("ids"), nodes.alias("nodes")
        )
        finished.append(rows)
    found = reduce(DataFrame.union, finished)
    if crowded := [i for i in plans if planned.is_crowded(i, cap)]:
        over = among("rule_id", crowded)
        found = found.where(~over).unionByName(materialise(keep_per_head(found.where(over), cap)))
    return weighed(found.withColumn("grounding_id", F.xxhash64(long(salt), "rule_id", "ids")), planned)


def weighed(groundings: DataFrame, planned: Planned) -> DataFrame:
    """Give groundings their `weight` and `negated` from the present rules."""
    rows = [
        {"rule_id": i, "unit": planned.rules[i].weight, "negated": [join.atom.negated for join in plan.joins]}
        for i, plan in planned.plans.items()
    ]
    about = small_frame(
        groundings.sparkSession, rows, rule_id=pa.int32(), unit=pa.float64(), negated=pa.list_(pa.bool_())
    )
    joined = groundings.join(about, "rule_id", "inner")
    return joined.withColumn("weight", F.col("unit") * F.col("scale")).drop("unit")


def edges_of(groundings: DataFrame) -> DataFrame:
    atoms = groundings.select("grounding_id", "negated", F.posexplode("ids").alias("place", "belief_id"))
    return atoms.select(
        "grounding_id",
        "belief_id",
        F.when(F.col("place") == 0, "head").otherwise("body").alias("role"),
        F.get("negated", "place").alias("negated"),
    )
