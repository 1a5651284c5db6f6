"""From beliefs and rules to the tables of a build."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pyspark.sql import DataFrame

from kgeval_spark.graph.beliefs import Beliefs
from kgeval_spark.graph.blocks import lay_out, pack
from kgeval_spark.graph.column_features import ColumnFeatures
from kgeval_spark.graph.features import describe
from kgeval_spark.graph.groundings.grounding import plan_rules
from kgeval_spark.graph.groundings.regrounding import StoredGroundings, ground_release
from kgeval_spark.graph.groundings.sizing import refuse_large_rules
from kgeval_spark.graph.io.annotations import Signals
from kgeval_spark.graph.members import members_of
from kgeval_spark.progress import log
from kgeval_spark.rules.limits import Limits
from kgeval_spark.rules.model import Rule


@dataclass(frozen=True)
class Built:
    rules: list[dict[str, Any]]  # the rows of the `rules` table
    features: list[str]
    coupled_beliefs: int = 0
    components: int = 0
    largest_component: int = 0
    blocks: int = 0
    pieces: int = 0


def build_graph(
    beliefs: Beliefs,
    rules: Sequence[Rule],
    limits: Limits,
    signals: Signals | None,
    costs: DataFrame | None,
    write: Callable[[str, DataFrame], None],
    stage: Callable[[str, DataFrame], DataFrame],
    columns: ColumnFeatures | None,
    earlier: StoredGroundings | None,
) -> Built:
    """`stage` computes a table's rows once, for a `write` of them that may follow."""
    counts, plans = {}, {}
    if live := live_rules(rules, beliefs):
        log.info("Planning %s rules", f"{len(live):,}")
        planned = plan_rules(beliefs, live)
        refuse_large_rules(beliefs, planned, limits.cap, limits.of_a_rule(beliefs.count))
        grounded = ground_release(beliefs, planned, limits.cap, earlier, partial(stage, "groundings"))
        counts, plans = grounded.counts, grounded.plans
    rule_rows = [
        _rule_row(i, rule, counts.get(i, (0, 0)), beliefs, limits) | {"plan": plans.get(i)}
        for i, rule in enumerate(rules)
    ]
    packing = None
    if counts:
        count = sum(kept for kept, _ in counts.values())
        log.info("Finding the components of %s groundings", f"{count:,}")
        members = members_of(grounded.rows, count, planned.negated())
        log.info("Packing blocks")
        packing = pack(members, limits.max_block_size)
    log.info("Describing beliefs")
    features, names = describe(beliefs, packing.members if packing else None, signals, costs, columns)
    write("beliefs", beliefs.frame)
    write("features", features)
    if not packing:
        return Built(rule_rows, names)
    write("groundings", grounded.rows)
    write("ecg_edges", grounded.edges)
    write("blocks", lay_out(grounded.rows, packing, costs, planned.negated()))
    return Built(rule_rows, names, **{name: n for name, n in vars(packing).items() if name != "members"})


def live_rules(rules: Sequence[Rule], beliefs: Beliefs) -> dict[int, Rule]:
    return {i: rule for i, rule in enumerate(rules) if not _absent(rule, beliefs)}


def _absent(rule: Rule, beliefs: Beliefs) -> list[str]:
    return [atom.predicate for atom in rule.atoms if atom.predicate not in beliefs.predicates]


def _rule_row(
    rule_id: int, rule: Rule, counts: tuple[int, int], beliefs: Beliefs, limits: Limits
) -> dict[str, Any]:
    absent = _absent(rule, beliefs)
    reason = f"the graph has no predicate {absent[0]}" if absent else "no beliefs match all of its atoms"
    if not absent and limits.cap and len(rule.atoms) > 2:
        reason += ", on the paths that --max-groundings-per-head follows"
    return {
        "rule_id": rule_id,
        "rule": str(rule),
        "weight": rule.weight,
        "groundings": counts[0],
        "uncapped_groundings": counts[1],
        "never_fires": None if counts[0] else reason,
    }
