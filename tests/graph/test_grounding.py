import contextlib
import random
from collections import Counter
from unittest.mock import create_autospec

import networkx as nx
import numpy as np
import pytest
from chispa import assert_df_equality
from graphframes import GraphFrame
from helpers import TRIPLE
from oracles import brute_force_groundings
from pyspark.sql import functions as F

from kgeval_spark import InputError, belief_id
from kgeval_spark.graph import beliefs as beliefs_module
from kgeval_spark.graph import blocks, frames
from kgeval_spark.graph.beliefs import read_beliefs
from kgeval_spark.graph.groundings import grounding
from kgeval_spark.graph.groundings.grounding import edges_of, ground, plan_rules
from kgeval_spark.graph.io.sources import read_table
from kgeval_spark.graph.members import members_of
from kgeval_spark.rules.formats.psl import parse_psl
from kgeval_spark.rules.model import Atom, Rule, Term, check_rule
from kgeval_spark.runtime.sessions import runtime_of


def beliefs_of(spark, triples):
    return read_beliefs(read_table(spark, spark.createDataFrame(sorted(triples), TRIPLE), [TRIPLE]))


def grounded(spark, triples, rules, cap):
    beliefs = beliefs_of(spark, triples)
    return ground(beliefs, plan_rules(beliefs, rules), cap)


def random_case(seed):
    rng, entities = random.Random(seed), "abcdefg"
    triples = {(rng.choice(entities), rng.choice("pqr"), rng.choice(entities)) for _ in range(70)}

    def term():
        return Term(rng.choice(entities), False) if rng.random() < 0.15 else Term(rng.choice("WXYZ"), True)

    rules = []
    while len(rules) < 40:
        head, *body = (
            Atom(rng.choice("pqr"), term(), term(), rng.random() < 0.3) for _ in range(rng.randint(2, 5))
        )
        rule = Rule(rng.choice([0.5, 2.0]), tuple(body), head, ((term(), term()),) * (rng.random() < 0.4))
        with contextlib.suppress(InputError):
            check_rule(rule, "random", 1)
            rules.append(rule)
    return triples, dict(enumerate(rules))


def named(rule_id, ids, negated):
    head, *body = zip(ids, negated, strict=True)
    return rule_id, head, tuple(sorted(body))


def expected_of(triples, rules):
    return Counter(
        named(i, [belief_id(*t) for t in found], [atom.negated for atom in rule.atoms])
        for i, rule in rules.items()
        for found in brute_force_groundings(triples, rule)
    )


@pytest.mark.parametrize(("seed", "small_index"), [(0, 1000), (1, 30), (2, 0)])
def test_groundings_equal_brute_force(spark, monkeypatch, seed, small_index):
    monkeypatch.setattr(frames, "SMALL_INDEX", small_index)
    triples, rules = random_case(seed)
    found = grounded(spark, triples, rules, 0).collect()
    assert len(found) > 500
    assert Counter(named(g.rule_id, g.ids, g.negated) for g in found) == expected_of(triples, rules)
    assert all(g.weight == rules[g.rule_id].weight for g in found)
    assert len({g.grounding_id for g in found}) == len(found)


def test_a_cap_keeps_real_groundings_and_their_total_weight(spark):
    triples, rules = random_case(5)
    found, expected = grounded(spark, triples, rules, 3).collect(), expected_of(triples, rules)
    assert Counter(named(g.rule_id, g.ids, g.negated) for g in found) <= expected
    assert max(Counter((g.rule_id, g.ids[0]) for g in found).values()) == 3
    assert len(found) < 0.8 * expected.total()
    assert sum(g.weight / rules[g.rule_id].weight for g in found) == pytest.approx(expected.total(), rel=0.03)


def test_the_cap_acts_before_a_hubs_groundings_are_made(spark, monkeypatch):
    made, keep = [], grounding.keep_per_head
    monkeypatch.setattr(
        grounding, "keep_per_head", lambda found, cap: made.append(found.count()) or keep(found, cap)
    )
    triples = [(f"person {i}", "bornIn", "Hub") for i in range(2000)]
    rule = parse_psl("1: bornIn(Y, C) -> bornIn(X, C)", "rules", 1)
    kept, whole = grounded(spark, triples, {0: rule}, 4).agg(F.count("*"), F.sum("scale")).first()
    assert kept == 2000 * 4
    assert whole == pytest.approx(2000 * 1999, rel=0.01)
    assert made[0] <= 2000 * 8


def test_edges_have_their_role_and_sign(spark):
    triples = [("a", "p", "b"), ("a", "p", "c"), ("b", "q", "c")]
    rule = parse_psl("2: p(X, Y) & q(Y, Z) -> !p(X, Z)", "rules", 1)
    edges = edges_of(grounded(spark, triples, {0: rule}, 32)).drop("grounding_id")
    roles = [("body", False), ("head", True), ("body", False)]
    expected = [(belief_id(*triple), *role) for triple, role in zip(triples, roles, strict=True)]
    frame = spark.createDataFrame(expected, ["belief_id", "role", "negated"])
    assert_df_equality(edges, frame, ignore_row_order=True, ignore_nullable=True)


@pytest.mark.parametrize("name", ["node_of", "entity_key"])
def test_a_salt_that_collides_is_passed_over(spark, monkeypatch, name):
    hashed = getattr(beliefs_module, name)
    monkeypatch.setattr(
        beliefs_module, name, lambda text, salt: hashed(text, salt) if salt else F.length(text)
    )
    found = beliefs_of(spark, [("a", "p", "b"), ("c", "p", "d")])
    assert (found.salt, found.key_salt) == (name == "node_of", name == "entity_key")
    assert found.predicates == {"p": 2}


@pytest.mark.runtimes("embedded", "classic")
@pytest.mark.parametrize(("seed", "per_task"), [(0, 1000), (1, 80)])
def test_components_equal_networkx_and_are_split_only_over_the_limit(spark, monkeypatch, seed, per_task):
    monkeypatch.setattr(frames, "TASK_ROWS", per_task)
    spy = create_autospec(GraphFrame.connectedComponents, side_effect=GraphFrame.connectedComponents)
    monkeypatch.setattr(GraphFrame, "connectedComponents", spy)
    rng = random.Random(seed)
    nodes = [rng.randint(-(2**63), 2**63 - 1) for _ in range(1500)]
    groups = [rng.sample(nodes[:1400], rng.randint(2, 3)) for _ in range(450)]
    groups += [nodes[i : i + 2] for i in range(1400, 1499)]  # a long chain
    graph = nx.Graph((group[0], other) for group in groups for other in group[1:])
    expected = {node: min(part) for part in nx.connected_components(graph) for node in part}
    frame = spark.createDataFrame([(group,) for group in groups], "nodes array<long>")
    frame = frame.withColumns({"anchor": F.xxhash64("nodes"), "rule_id": F.lit(0), "weight": F.lit(1.0)})
    components = members_of(frame, len(groups), np.zeros((1, 3), bool)).select("node", "component")
    assert spy.called == (per_task == 80 and runtime_of(spark).name == "spark")
    assert dict(components.collect()) == expected

    members = components.withColumns({"anchor": F.col("node") % 50, "edges": F.lit(1)})
    packing, sizes = blocks.pack(members, limit=80), Counter(expected.values())
    rows = packing.members.collect()
    assert sorted(row.node for row in rows) == sorted(expected)
    assert max(Counter(row.block_id for row in rows).values()) <= 80
    whole = {(row.component, row.block_id) for row in rows if sizes[row.component] <= 80}
    assert len(whole) == sum(size <= 80 for size in sizes.values())
    pieces = {row.block_id for row in rows if sizes[row.component] > 80}
    assert pieces == set(range(packing.pieces))
    assert 1 < packing.pieces < packing.blocks == len(pieces | {block for _, block in whole}) < 20
    assert (packing.coupled_beliefs, packing.components) == (len(expected), len(sizes))
    assert packing.largest_component == max(sizes.values())
