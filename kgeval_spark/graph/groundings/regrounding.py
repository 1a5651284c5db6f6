"""Keep the groundings of the last release that a change cannot have touched, and make only the others.

Under one plan, what a rule keeps for a head depends only on the facts that its partial groundings look up.
Where that first differs between two releases, a changed fact is looked up by a partial grounding whose own
facts are in both. So a walk from each changed fact, back through the present facts, reaches all such heads.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import count

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kgeval_spark.graph.beliefs import Beliefs, entity_key, keys_of
from kgeval_spark.graph.frames import among, for_lookup, materialise, repeated, small_frame
from kgeval_spark.graph.groundings.capping import KEY
from kgeval_spark.graph.groundings.grounding import Planned, edges_of, ground, weighed
from kgeval_spark.graph.groundings.matches import Lookup, Plans, atom_at, heads_of, index, keyed, started
from kgeval_spark.identity import digest_of
from kgeval_spark.progress import log
from kgeval_spark.rules.model import MAX_BODY_ATOMS, Atom
from kgeval_spark.rules.plans import Fans, JoinPlan

MOST_CHANGED = 0.1
"""Of the beliefs. Past this, nearly every head is touched."""
MOST_TOUCHED = 0.5
_PLACES = MAX_BODY_ATOMS + 1
_STORED = ("grounding_id", "rule_id", "weight", "scale", "anchor", "nodes")
_EDGE = ("grounding_id", "belief_id", "role", "negated")


@dataclass(frozen=True)
class StoredGroundings:
    """What the last release has stored, and how this one differs."""

    plans: Mapping[int, str | None]  # by rule_id
    groundings: DataFrame
    edges: DataFrame
    changed: DataFrame  # the rows of a `Difference`


@dataclass(frozen=True)
class Grounded:
    rows: DataFrame  # of the `groundings` table
    edges: DataFrame
    counts: dict[int, tuple[int, int]]  # for each rule that fires: those kept, and those without a cap
    plans: dict[int, str]


def ground_release(
    beliefs: Beliefs,
    planned: Planned,
    cap: int,
    earlier: StoredGroundings | None,
    stage: Callable[[DataFrame], DataFrame],
) -> Grounded:
    """The result is the same with an `earlier` release as without."""
    for salt in count():
        plans = {i: _plan_digest(beliefs, planned, i, cap, salt) for i in planned.plans}
        alike = {i: plan for i, plan in planned.plans.items() if earlier and earlier.plans.get(i) == plans[i]}
        found = _reground(beliefs, planned, cap, salt, earlier, alike) if earlier and alike else None
        if not found:
            log.info("Grounding")
            made = ground(beliefs, planned, cap, salt=salt)
            found = made.select(*_STORED), edges_of(made)
        rows, edges = stage(found[0]), found[1]
        totals = rows.groupBy("rule_id").agg(F.count("*"), F.sum("scale"))
        counts = {rule_id: (kept, round(whole)) for rule_id, kept, whole in totals.collect()}
        if not repeated(rows, "grounding_id", sum(kept for kept, _ in counts.values())).count():
            break
    return Grounded(rows, edges, counts, plans)


def _plan_digest(beliefs: Beliefs, planned: Planned, rule_id: int, cap: int, salt: int) -> str:
    """Digest all that a rule's groundings depend on, but for the facts and the rule's weight."""
    plan = planned.plans[rule_id]
    joins = [
        (str(join.atom), join.slots, join.unequal, place and plan.limit(place, cap))
        for place, join in enumerate(plan.joins)
    ]
    choices = planned.is_crowded(rule_id, cap) and cap, planned.anchors_at_object(rule_id)
    return digest_of([plan.constants, joins, choices, beliefs.salt, beliefs.key_salt, salt])


def _reground(
    beliefs: Beliefs, planned: Planned, cap: int, salt: int, earlier: StoredGroundings, alike: Plans
) -> tuple[DataFrame, DataFrame] | None:
    """Return the groundings and their edges, unless so many heads are touched that reuse saves nothing."""
    log.info("Finding the heads that the change touches")
    reached = materialise(touched_heads(beliefs, alike, planned.fans, earlier.changed))
    others = {i: plan for i, plan in planned.plans.items() if i not in alike}
    redone = reached.count() + sum(plan.heads for plan in others.values())
    if redone > MOST_TOUCHED * (most := sum(plan.heads for plan in planned.plans.values())):
        return None
    log.info("Grounding up to %s of %s heads again", f"{redone:,}", f"{most:,}")
    head = atom_at(0)
    heads = started(reached.where(F.isnotnull(head.id)), beliefs, alike)
    if others:
        heads = materialise(heads.union(heads_of(beliefs, others)))
    made = ground(beliefs, planned, cap, heads, salt)
    touched = for_lookup(reached.select("rule_id", head.node, F.lit(True).alias("touched")))
    old = earlier.groundings.withColumn(head.node, F.get("nodes", 0)).join(
        touched, ["rule_id", head.node], "left"
    )
    stale = for_lookup(old.where(F.isnotnull("touched") | ~among("rule_id", alike)).select("grounding_id"))
    kept = weighed(earlier.groundings.join(stale, "grounding_id", "left_anti"), planned)
    kept_edges = earlier.edges.join(stale, "grounding_id", "left_anti")
    return (
        kept.select(*_STORED).union(made.select(*_STORED)),
        kept_edges.select(*_EDGE).union(edges_of(made).select(*_EDGE)),
    )


def touched_heads(beliefs: Beliefs, plans: Plans, fans: Fans, changed: DataFrame) -> DataFrame:
    """Return rule_id and the atom of each head whose groundings may differ. A removed one has no id."""
    back = {
        rule_id * _PLACES + place: (rule_id * _PLACES + earlier, lookup)
        for rule_id, plan in plans.items()
        for place, earlier, lookup in _ways_back(plan, fans)
    }
    atom, spark = atom_at(0), changed.sparkSession
    walks, going = [_at_atoms(beliefs, plans, changed)], set(back)
    while going:
        lookups = {spot: back[spot][1] for spot in going}
        rows = [{"spot": spot, "next": back[spot][0]} for spot in going]
        wanting = keyed(walks[-1], "spot", lookups, beliefs, atom[:2]).join(
            small_frame(spark, rows, spot=pa.int32(), next=pa.int32()), "spot", "inner"
        )
        wanting = for_lookup(wanting.select(F.col("next").alias("spot"), *KEY).distinct())
        found = index(beliefs, lookups.values(), 0).join(wanting, KEY, "inner")
        walks.append(materialise(found.select("spot", *atom)))
        going = {back[spot][0] for spot in going} & set(back)
    heads = reduce(DataFrame.union, walks).where(F.col("spot") % _PLACES == 0)
    return heads.select((F.col("spot") / _PLACES).cast("int").alias("rule_id"), *atom).distinct()


def _at_atoms(beliefs: Beliefs, plans: Plans, changed: DataFrame) -> DataFrame:
    """Put each changed fact at every `spot`, which numbers a rule and place, whose atom it fits."""
    rows = [
        {"spot": rule_id * _PLACES + place, "predicate": join.atom.predicate}
        | dict(zip(("own_subject", "own_object"), _constants(join.atom), strict=True))
        for rule_id, plan in plans.items()
        for place, join in enumerate(plan.joins)
    ]
    texts = dict.fromkeys(("predicate", "own_subject", "own_object"), pa.string())
    found = changed.join(small_frame(changed.sparkSession, rows, spot=pa.int32(), **texts), "predicate")
    for end in ("subject", "object"):
        # A constant is matched by its key, as grounding does.
        own = entity_key(F.col(f"own_{end}"), beliefs.key_salt) == entity_key(F.col(end), beliefs.key_salt)
        found = found.where(F.isnull(f"own_{end}") | own)
    found = found.select(
        "spot", *keys_of(beliefs.key_salt), "node", F.when(~F.col("removed"), F.col("belief_id"))
    )
    return materialise(found.toDF("spot", *atom_at(0)))


def _ways_back(plan: JoinPlan, fans: Fans) -> Iterator[tuple[int, int, Lookup]]:
    """Yield each body place, the earlier place by which it reaches the fewest heads, and how to get there."""
    atoms, heads_reached = [join.atom for join in plan.joins], [1.0]
    for place, atom in enumerate(atoms[1:], 1):
        options = []
        for earlier, other in enumerate(atoms[:place]):
            shared = [side for side, term in enumerate(other.terms) if term.variable and term in atom.terms]
            fan = math.inf if not shared else 1 if shared[1:] else fans[other.predicate, shared[0]].typical
            options.append((fan * heads_reached[earlier], earlier))
        fewest, earlier = min(options)
        heads_reached.append(fewest)
        operands = (
            term.name if not term.variable else atom.terms.index(term) if term in atom.terms else None
            for term in atoms[earlier].terms
        )
        yield place, earlier, Lookup(atoms[earlier].predicate, *operands)


def _constants(atom: Atom) -> list[str | None]:
    return [None if term.variable else term.name for term in atom.terms]
