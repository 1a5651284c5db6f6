"""Ground all rules at once: one join for each place in a rule, however many rules there are."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import count

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kgeval_spark.graph.beliefs import Beliefs, entity_key, node_of
from kgeval_spark.graph.capping import KEY, keep_per_head, thinned_join
from kgeval_spark.graph.frames import among, collides, long, materialise, small_frame
from kgeval_spark.rules.model import MAX_BODY_ATOMS, Rule
from kgeval_spark.rules.plans import Fan, Fans, JoinPlan, plan_joins

_PARTIAL = ("rule_id", "terms", "ids", "scale")


@dataclass(frozen=True)
class Planned:
    """Rules by id, all of whose predicates are in the graph."""

    rules: Mapping[int, Rule]
    plans: Mapping[int, JoinPlan]
    fans: Fans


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


def ground(beliefs: Beliefs, planned: Planned, cap: int) -> DataFrame:
    """Return grounding_id, rule_id, weight, scale, anchor, and the arrays ids, nodes and negated, head first.

    `scale` is how many groundings a kept one stands for. `anchor` is the end of the head that fewer beliefs
    share, so groundings with one anchor tend to have members in common.
    """
    from_object = [
        i
        for i, rule in planned.rules.items()
        if planned.fans[rule.head.predicate, 1].typical * 2 < planned.fans[rule.head.predicate, 0].typical
    ]
    head_at = F.size("terms") - 2 * F.size("ids")  # the constants come first
    anchor = F.get("terms", head_at + among("rule_id", from_object).cast("int")).alias("anchor")
    finished = [
        partial.where("last").select("rule_id", "ids", "scale", anchor)
        for partial in follow(heads_of(beliefs, planned.plans), beliefs, planned.plans, cap)
    ]
    found = reduce(DataFrame.union, finished)
    if crowded := [i for i, plan in planned.plans.items() if cap and plan.most(len(plan.joins) - 1) > cap]:
        over = among("rule_id", crowded)
        found = found.where(~over).unionByName(keep_per_head(found.where(over), cap))
    for salt in count():
        groundings = materialise(_described(found, planned, beliefs.salt, salt))
        keyed = groundings.select(F.col("grounding_id").alias("key"), "witness")
        if not collides(keyed.repartition("key")):
            break
    return groundings.drop("witness")


def heads_of(beliefs: Beliefs, plans: Mapping[int, JoinPlan]) -> DataFrame:
    """Start a grounding at each belief that fits a rule's head."""
    seeds = [{"rule_id": rule_id, "constants": plan.constants} for rule_id, plan in plans.items()]
    rules = small_frame(
        beliefs.facts.sparkSession, seeds, rule_id=pa.int32(), constants=pa.list_(pa.string())
    ).select(
        "rule_id",
        F.transform("constants", lambda term: entity_key(term, beliefs.key_salt)).alias("terms"),
        F.array().cast("array<string>").alias("ids"),
        F.lit(1.0).alias("scale"),
    )
    return _extend(rules, beliefs, plans, 0, 0)


def follow(
    heads: DataFrame, beliefs: Beliefs, plans: Mapping[int, JoinPlan], cap: int
) -> Iterator[DataFrame]:
    """Yield the groundings after each body atom: rule_id, terms, ids, scale, and if it was their `last`."""
    partial = heads
    for place in range(1, max(len(plan.joins) for plan in plans.values())):
        partial = materialise(_extend(partial, beliefs, plans, place, cap))
        yield partial


def edges_of(groundings: DataFrame) -> DataFrame:
    atoms = groundings.select("grounding_id", "negated", F.posexplode("ids").alias("place", "belief_id"))
    return atoms.select(
        "grounding_id",
        "belief_id",
        F.when(F.col("place") == 0, "head").otherwise("body").alias("role"),
        F.get("negated", "place").alias("negated"),
    )


def _join_row(
    rule_id: int, plan: JoinPlan, place: int, numbers: Mapping[str, int], cap: int
) -> dict[str, object]:
    join = plan.joins[place]
    return {
        "rule_id": rule_id,
        "predicate_id": numbers[join.atom.predicate],
        "subject_slot": join.slots[0],
        "object_slot": join.slots[1],
        "bound": (join.slots[0] is not None) + 2 * (join.slots[1] is not None),
        "reflexive": join.reflexive,
        "unequal": join.unequal,
        "last": place == len(plan.joins) - 1,
        "limit": plan.limit(place, cap),
    }


def _extend(
    partial: DataFrame, beliefs: Beliefs, plans: Mapping[int, JoinPlan], place: int, cap: int
) -> DataFrame:
    """Match one more atom of each unfinished grounding."""
    facts, numbers = beliefs.facts, {name: i for i, name in enumerate(beliefs.predicates)}
    joins = [_join_row(i, plan, place, numbers, cap) for i, plan in plans.items() if place < len(plan.joins)]
    steps = small_frame(
        facts.sparkSession,
        joins,
        rule_id=pa.int32(),
        predicate_id=pa.int32(),
        subject_slot=pa.int32(),
        object_slot=pa.int32(),
        bound=pa.int32(),
        reflexive=pa.bool_(),
        unequal=pa.list_(pa.list_(pa.int32())),
        last=pa.bool_(),
        limit=pa.int64(),
    )
    wanting = partial.select(*_PARTIAL).join(steps, "rule_id", "inner")
    wanting = wanting.withColumns(
        {f"by_{side}": F.coalesce(F.get("terms", f"{side}_slot"), long(0)) for side in ("subject", "object")}
    )
    matched = []
    if plain := [join for join in joins if not join["limit"]]:
        free = wanting.where(F.col("limit") == 0)
        matched.append((free if place else F.broadcast(free)).join(_index(facts, plain), KEY, "inner"))
    if limited := [join for join in joins if join["limit"]]:
        matched.append(thinned_join(wanting.where(F.col("limit") > 0), _index(facts, limited)))
    rows = reduce(DataFrame.unionByName, matched)

    own_head = F.col("belief_id").eqNullSafe(F.get("ids", 0))
    fits = ~F.col("reflexive") | (F.col("subject_key") == F.col("object_key"))
    rows = rows.where(~own_head & fits).withColumns(
        {
            "terms": F.concat("terms", F.array("subject_key", "object_key")),
            "ids": F.concat("ids", F.array("belief_id")),
        }
    )
    if any(join["unequal"] for join in joins):
        rows = rows.where(
            F.forall("unequal", lambda pair: F.get("terms", pair[0]) != F.get("terms", pair[1]))
        )
    return rows.select(*_PARTIAL, "last")


def _index(facts: DataFrame, joins: Sequence[Mapping[str, object]]) -> DataFrame:
    """List the facts once for each way in which these joins look them up."""
    ways = {(join["predicate_id"], join["bound"]) for join in joins}
    rows = [{"predicate_id": predicate, "bound": bound} for predicate, bound in ways]
    wanted = small_frame(facts.sparkSession, rows, predicate_id=pa.int32(), bound=pa.int32())

    def key(side: str, bit: int) -> Column:
        return (
            F.when(F.col("bound").bitwiseAND(bit) > 0, F.col(f"{side}_key")).otherwise(0).alias(f"by_{side}")
        )

    return facts.join(wanted, "predicate_id", "inner").select(
        "predicate_id", "bound", key("subject", 1), key("object", 2), "belief_id", "subject_key", "object_key"
    )


def _described(found: DataFrame, planned: Planned, node_salt: int, own_salt: int) -> DataFrame:
    rows = [
        {"rule_id": i, "unit": planned.rules[i].weight, "negated": [join.atom.negated for join in plan.joins]}
        for i, plan in planned.plans.items()
    ]
    about = small_frame(
        found.sparkSession, rows, rule_id=pa.int32(), unit=pa.float64(), negated=pa.list_(pa.bool_())
    )
    nodes = F.array(*(node_of(F.get("ids", place), node_salt) for place in range(MAX_BODY_ATOMS + 1)))
    return found.join(about, "rule_id", "inner").select(
        F.xxhash64(long(own_salt), "rule_id", "ids").alias("grounding_id"),
        F.hash("rule_id", F.array_join("ids", "")).alias("witness"),
        "rule_id",
        (F.col("unit") * F.col("scale")).alias("weight"),
        "scale",
        "anchor",
        "ids",
        F.slice(nodes, 1, F.size("ids")).alias("nodes"),
        "negated",
    )
