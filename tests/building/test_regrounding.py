"""A release that reuses the last one's groundings has the tables of a build into an empty store."""

import contextlib
import random
import shutil
from dataclasses import replace

import pytest
from helpers import TRIPLE, stored, write_table

import kgeval_spark as kg
from kgeval_spark.building import changes
from kgeval_spark.graph import frames
from kgeval_spark.graph.groundings import regrounding
from kgeval_spark.rules.model import Atom, Rule, Term, check_rule

TABLES = ("features", "groundings", "ecg_edges", "blocks", "rules")
CHAIN = "1: p(X, Y) & q(Y, Z) -> r(X, Z)\n2: p(X, Y) -> s(X, Y)\n"


class Series:
    """Releases in one store. `heads` are those that the last build grounded, or None for all."""

    def __init__(self, folder, monkeypatch, spark=None):
        self.folder, self.store, self.count, self.heads = folder, folder / "store", 0, None
        self.spark, ground = spark, regrounding.ground

        def spy(beliefs, planned, cap, heads=None, salt=0):
            self.heads = heads and [tuple(row) for row in heads.select("rule_id", "node0").collect()]
            return ground(beliefs, planned, cap, heads, salt)

        monkeypatch.setattr(regrounding, "ground", spy)

    def first(self, triples, rules, store=None, **options):
        self.count += store is None
        (self.folder / "rules.psl").write_text(rules)
        graph = write_table(self.folder / "kg.csv", TRIPLE, sorted(triples))
        options |= {"rules": self.folder / "rules.psl", "release": str(self.count)}
        return kg.build(graph, store or self.store, **options, spark=None if store else self.spark)

    def next(self, triples, rules, **options):
        built, heads = self.first(triples, rules, **options), self.heads
        self.first(triples, rules, alone := self.folder / "alone", runtime="embedded", **options)
        assert self.heads is None
        for table in TABLES:
            assert self.rows(self.store, table) == self.rows(alone, table), table
        shutil.rmtree(alone)
        self.heads = heads
        return built

    def rows(self, store, table):
        rows = [row for row in stored(store, table) if row["release"] == str(self.count)]
        return sorted(repr(sorted((row | {"attempt_id": None}).items())) for row in rows)


def random_triple(rng):
    """The first few entities are hubs."""
    subject, object = (f"e{int(120 * rng.random() ** 2.5)}" for _ in range(2))
    return subject, rng.choices("pqrs", [8, 6, 4, 1])[0], object


def random_rules(rng):
    def term():
        return Term(f"e{rng.randrange(3)}", False) if rng.random() < 0.12 else Term(rng.choice("WXYZ"), True)

    rules = []
    while len(rules) < 30:
        head, *body = (
            Atom(rng.choice("pqrs"), term(), term(), rng.random() < 0.3) for _ in range(rng.randint(2, 4))
        )
        rule = Rule(1.0, tuple(body), head, ((term(), term()),) * (rng.random() < 0.3))
        with contextlib.suppress(kg.InputError):
            check_rule(rule, "random", 1)
            rules.append(rule)
    return rules


def check_random_changes(series, seed, cap, releases):
    rng = random.Random(seed)
    triples, rules = {random_triple(rng) for _ in range(700)}, random_rules(rng)
    options = {"max_groundings_per_head": cap, "max_block_size": 200}
    series.first(triples, "\n".join(map(str, rules)), **options)
    for _ in range(releases):
        triples = triples - set(rng.sample(sorted(triples), 6)) | {random_triple(rng) for _ in range(6)}
        rules = [replace(rule, weight=rng.choice([0.3, 2.0])) for rule in rules]
        built = series.next(triples, "\n".join(map(str, rules)), **options)
        remade = [row for row in stored(series.store, "groundings") if row["release"] == built.release]
        remade = [row for row in remade if (row["rule_id"], row["nodes"][0]) in set(series.heads)]
        assert 0 < len(remade) < 0.9 * built.groundings
        assert (built.groundings < built.uncapped_groundings) == bool(cap)


@pytest.fixture(autouse=True)
def reuse_however_much_changes(monkeypatch):
    monkeypatch.setattr(regrounding, "MOST_TOUCHED", 1)


@pytest.mark.parametrize(("seed", "cap", "small_index"), [(0, 1, 100), (1, 3, 10_000), (2, 2, 0)])
def test_random_changes_and_weights_give_the_tables_of_a_full_build(
    tmp_path, monkeypatch, seed, cap, small_index
):
    monkeypatch.setattr(frames, "SMALL_INDEX", small_index)
    check_random_changes(Series(tmp_path, monkeypatch), seed, cap, releases=2)


@pytest.mark.runtimes("classic")
def test_spark_reuses_groundings_as_the_embedded_runtime_makes_them(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "SMALL_INDEX", 100)
    monkeypatch.setattr("kgeval_spark.files.small.MAX_DRIVER_ROWS", 10)  # so that tables are staged as files
    check_random_changes(Series(tmp_path, monkeypatch, spark), 3, 2, releases=1)


def chains(count):
    ends = {"p": "ab", "q": "bc", "r": "ac", "s": "ab"}
    return {(f"{s}{i}", name, f"{o}{i}") for i in range(count) for name, (s, o) in ends.items()}


def test_two_atoms_of_a_body_arrive_together_and_leave_together(tmp_path, monkeypatch):
    series, body = Series(tmp_path, monkeypatch), {("a0", "p", "b0"), ("b0", "q", "c0")}
    assert series.first(chains(20) - body, CHAIN, max_groundings_per_head=0).groundings == 38
    assert series.next(chains(20), CHAIN, max_groundings_per_head=0).groundings == 40
    assert len(series.heads) == 2
    assert series.next(chains(20) - body, CHAIN, max_groundings_per_head=0).groundings == 38
    assert len(series.heads) == 2


def test_only_the_rules_that_have_changed_are_grounded_whole(tmp_path, monkeypatch):
    series = Series(tmp_path, monkeypatch)
    series.first(chains(20), CHAIN + "1: s(X, Y) -> p(X, Y)")
    assert series.next(chains(20), CHAIN.replace("-> s", "-> !s")).groundings == 40
    assert [rule_id for rule_id, _ in series.heads] == [1] * 20
    assert series.next(chains(20), CHAIN.replace("-> s", "-> !s")).groundings == 40
    assert series.heads == []


@pytest.mark.parametrize("obstacle", ["cap", "pruned", "logic", "much changed", "much touched"])
def test_what_cannot_be_reused_is_grounded_whole(tmp_path, monkeypatch, obstacle):
    series, rules = Series(tmp_path, monkeypatch), "1: p(Y, C) & (X != Y) -> p(X, C)"
    triples = {(f"a{i}", "p", f"c{i % 4}") for i in range(60)}
    series.first(triples, rules, max_groundings_per_head=3)
    if obstacle == "pruned":
        series.first(triples | {("b", "p", "c1")}, rules, max_groundings_per_head=3)
        kg.compact(series.store, keep_releases=1)
        kg.build(write_table(tmp_path / "kg.csv", TRIPLE, [*triples, ("b", "p", "c1")]), series.store)
        series.count -= 1
    elif obstacle == "logic":
        monkeypatch.setattr(changes, "LOGIC_VERSION", changes.LOGIC_VERSION + 1)
    elif obstacle == "much touched":
        monkeypatch.setattr(regrounding, "MOST_TOUCHED", 0.2)
    triples |= {("b", "p", "c1")} | {(f"d{i}", "q", "e") for i in range(20 * (obstacle == "much changed"))}
    series.next(triples, rules, max_groundings_per_head=4 if obstacle == "cap" else 3)
    assert series.heads is None
