"""Match one more atom of every rule at once, however many rules there are.

A partial grounding has rule_id, scale, and for each place so far the columns that `atom_at` names. They are
plain columns because Spark shuffles and stores those several times faster than arrays.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kgeval_spark.graph import frames
from kgeval_spark.graph.beliefs import Beliefs, entity_key
from kgeval_spark.graph.frames import long, materialise, small_frame
from kgeval_spark.graph.groundings.capping import KEY, thinned_join
from kgeval_spark.rules.plans import JoinPlan

Plans = Mapping[int, JoinPlan]
Operand = int | str | None
"""A place among the terms that are matched so far, or a constant, or nothing."""


class AtomColumns(NamedTuple):
    subject: str
    object: str
    node: str
    id: str


def atom_at(place: int) -> AtomColumns:
    return AtomColumns(*(f"{name}{place}" for name in AtomColumns._fields))


def ids_to(place: int) -> list[str]:
    return [atom_at(earlier).id for earlier in range(place + 1)]


@dataclass(frozen=True)
class Lookup:
    """How the facts of one atom are found."""

    predicate: str
    subject: Operand
    object: Operand

    def way(self, beliefs: Beliefs) -> int:
        """One number for the predicate, and for which ends are given."""
        return (
            4 * beliefs.numbers[self.predicate] + (self.subject is not None) + 2 * (self.object is not None)
        )


def heads_of(beliefs: Beliefs, plans: Plans) -> DataFrame:
    """Start a grounding at each belief that fits a rule's head."""
    lookups = _lookups(plans, 0)
    rules = small_frame(beliefs.facts.sparkSession, [{"rule_id": i} for i in plans], rule_id=pa.int32())
    wanting = F.broadcast(keyed(rules, "rule_id", lookups, beliefs, []))
    return started(wanting.join(index(beliefs, lookups.values(), 0), KEY, "inner"), beliefs, plans)


def started(heads: DataFrame, beliefs: Beliefs, plans: Plans) -> DataFrame:
    """Start a grounding at these, which have a rule_id, and that rule's head predicate and constants."""
    return _checked(heads.withColumn("scale", F.lit(1.0)), beliefs, plans, 0)


def follow(
    heads: DataFrame, beliefs: Beliefs, plans: Plans, cap: int, selected: bool = False
) -> Iterator[DataFrame]:
    """Yield the groundings after each body atom, with whether that was their `last`.

    Heads that are `selected` may be few, and then only the facts that they ask for are shuffled.
    """
    partial = heads
    for place in range(1, max(len(plan.joins) for plan in plans.values())):
        few = selected and beliefs.count > frames.SMALL_INDEX and partial.count() <= frames.BROADCAST_ROWS
        going = {i: plan for i, plan in plans.items() if place < len(plan.joins)}
        partial = materialise(
            _checked(_matched(partial, beliefs, going, place, cap, few), beliefs, going, place)
        )
        yield partial


def keyed(
    rows: DataFrame, by: str, lookups: Mapping[int, Lookup], beliefs: Beliefs, terms: Sequence[str]
) -> DataFrame:
    """Keep the rows whose number `by` has a lookup, and add its KEY."""
    ways = {i: {"way": one.way(beliefs)} for i, one in lookups.items()}
    operands = {i: {"by_subject": one.subject, "by_object": one.object} for i, one in lookups.items()}
    return _with_operands(rows, by, operands, terms, beliefs.key_salt, ways, way=pa.int32())


def index(beliefs: Beliefs, lookups: Iterable[Lookup], place: int) -> DataFrame:
    """List the facts by KEY, once for each way in which they are looked up."""
    ways = {one.way(beliefs): one.predicate for one in lookups}
    rows = [{"predicate": predicate, "way": way} for way, predicate in ways.items()]
    wanted = small_frame(beliefs.facts.sparkSession, rows, predicate=pa.string(), way=pa.int32())

    def key(side: str, bit: int) -> Column:
        return F.when(F.col("way").bitwiseAND(bit) > 0, F.col(f"{side}_key")).otherwise(0)

    found = beliefs.facts_of(ways.values()).join(wanted, "predicate", "inner")
    columns = "way", key("subject", 1), key("object", 2), "subject_key", "object_key", "node", "belief_id"
    return found.select(*columns).toDF(*KEY, *atom_at(place))


def _matched(
    partial: DataFrame, beliefs: Beliefs, plans: Plans, place: int, cap: int, few: bool
) -> DataFrame:
    lookups, limits = _lookups(plans, place), {i: plan.limit(place, cap) for i, plan in plans.items()}
    carried = ["rule_id", "scale", *(name for earlier in range(place) for name in atom_at(earlier))]
    small = _small_ways([one for i, one in lookups.items() if not limits[i]], beliefs)
    kinds = {
        i: "thinned" if limits[i] else "small" if one.way(beliefs) in small else "large"
        for i, one in lookups.items()
    }
    matched = []
    for kind in sorted(set(kinds.values())):
        chosen = {i: one for i, one in lookups.items() if kinds[i] == kind}
        wanting = keyed(partial.select(*carried), "rule_id", chosen, beliefs, _terms(place))
        facts = index(beliefs, chosen.values(), place)
        if few and kind != "small":
            facts = materialise(facts.join(F.broadcast(wanting.select(*KEY).distinct()), KEY, "left_semi"))
        if kind == "thinned":
            rows = [{"rule_id": i, "limit": limits[i]} for i in chosen]
            most = small_frame(partial.sparkSession, rows, rule_id=pa.int32(), limit=pa.int64())
            found = thinned_join(wanting.join(most, "rule_id", "inner"), facts, ids_to(place))
        else:
            found = wanting.join(F.broadcast(facts) if kind == "small" else facts, KEY, "inner")
        matched.append(found.select(*carried, *atom_at(place)))
    return reduce(DataFrame.union, matched)


def _small_ways(lookups: Sequence[Lookup], beliefs: Beliefs) -> set[int]:
    """Return those whose facts are together few enough to broadcast, and so need no shuffle."""
    ways = sorted({(beliefs.predicates[one.predicate], one.way(beliefs)) for one in lookups})
    totals = accumulate(size for size, _ in ways)
    return {way for (_, way), total in zip(ways, totals, strict=True) if total <= frames.SMALL_INDEX}


def _checked(rows: DataFrame, beliefs: Beliefs, plans: Plans, place: int) -> DataFrame:
    """Keep the groundings that meet the conditions which the atom at `place` lets us test."""
    joins, atom = {i: plan.joins[place] for i, plan in plans.items()}, atom_at(place)
    flags = {
        i: {"reflexive": join.reflexive, "unequal": len(join.unequal), "last": join is plans[i].joins[-1]}
        for i, join in joins.items()
    }
    operands = {
        i: {
            f"{side}{n}": _operand(plans[i], slot)
            for n, pair in enumerate(join.unequal)
            for side, slot in zip(("left", "right"), pair, strict=True)
        }
        for i, join in joins.items()
    }
    kinds = {"reflexive": pa.bool_(), "unequal": pa.int32(), "last": pa.bool_()}
    rows = _with_operands(rows, "rule_id", operands, _terms(place + 1), beliefs.key_salt, flags, **kinds)
    fits = [~F.col("reflexive") | (F.col(atom.subject) == F.col(atom.object))]
    if place:
        fits.append(F.col(atom.node) != F.col(atom_at(0).node))
    fits += [
        (F.col("unequal") <= n) | (F.col(f"left{n}") != F.col(f"right{n}"))
        for n in range(max(len(join.unequal) for join in joins.values()))
    ]
    # A flat list, where a chain of conjunctions would nest as deep as a rule has inequalities.
    rows = rows.where(F.least(*fits, F.lit(True)))
    return rows.select("rule_id", "scale", "last", *(name for p in range(place + 1) for name in atom_at(p)))


def _with_operands(
    rows: DataFrame,
    by: str,
    operands: Mapping[int, Mapping[str, Operand]],
    terms: Sequence[str],
    salt: int,
    others: Mapping[int, Mapping[str, Any]],
    **kinds: pa.DataType,
) -> DataFrame:
    """Give each row the `others` of its number `by`, and each operand's key, or 0 if it has none."""
    used: dict[str, set[int]] = {name: set() for own in operands.values() for name in own}
    listed = [{by: i, **others[i]} for i in operands]
    for row, own in zip(listed, operands.values(), strict=True):
        for name, operand in own.items():
            row[f"{name}_term" if isinstance(operand, int) else name] = operand
            used[name] |= {operand} if isinstance(operand, int) else set()
    kinds |= {
        by: pa.int32(),
        **dict.fromkeys(used, pa.string()),
        **{f"{name}_term": pa.int32() for name in used},
    }
    constants = {
        name: F.when(F.isnull(name), long(0)).otherwise(entity_key(F.col(name), salt)) for name in used
    }
    about = small_frame(rows.sparkSession, listed, **kinds)
    if not used:
        return rows.join(about, by, "inner")
    values = {
        name: F.coalesce(*(F.when(F.col(f"{name}_term") == i, F.col(terms[i])) for i in sorted(places)), name)
        for name, places in used.items()
    }
    rows = rows.join(F.broadcast(about.withColumns(constants)), by, "inner").withColumns(values)
    return rows.drop(*(f"{name}_term" for name in used))


def _lookups(plans: Plans, place: int) -> dict[int, Lookup]:
    return {
        i: Lookup(
            plan.joins[place].atom.predicate, *(_operand(plan, slot) for slot in plan.joins[place].slots)
        )
        for i, plan in plans.items()
    }


def _operand(plan: JoinPlan, slot: int | None) -> Operand:
    if slot is None:
        return None
    return plan.constants[slot] if slot < len(plan.constants) else slot - len(plan.constants)


def _terms(places: int) -> list[str]:
    return [name for place in range(places) for name in atom_at(place)[:2]]
