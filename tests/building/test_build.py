import random
from collections import Counter

import numpy as np
import pytest
from deltalake import DeltaTable
from helpers import ROOT, TRIPLE, one_round, steps, stored, write_table
from oracles import brute_force_groundings

import kgeval_spark as kg
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.scores import Inference
from kgeval_spark.files.small import read_rows
from kgeval_spark.hashing import nodes_of
from kgeval_spark.inference.block import Block, union
from kgeval_spark.inference.jobs import Evidence
from kgeval_spark.inference.runner import Runner
from kgeval_spark.release.release import Release
from kgeval_spark.rules.formats.reading import read_rules
from kgeval_spark.runtime.workspace import Workspace
from kgeval_spark.store.schemas import SCHEMAS

EXAMPLE = ROOT / "conf" / "example"
SIGNALS = "subject,predicate,object,p\nDetroit,isA,City,1\n"


def test_the_tables_hold_the_graph(built, graph, inputs, truth):
    beliefs = {row["belief_id"]: row for row in stored(built, "beliefs")}
    assert beliefs.keys() == truth.keys()
    assert {dict(row["sources"][0]["columns"])["found_in"] for row in beliefs.values()} == {"web", "wiki"}
    rules = read_rules([inputs.rules])
    heads = [Counter(found[0] for found in brute_force_groundings(graph.truth, rule)) for rule in rules]
    expected = Counter({i: sum(min(n, 32) for n in counts.values()) for i, counts in enumerate(heads)})
    assert [row["uncapped_groundings"] for row in stored(built, "rules")] == [c.total() for c in heads]
    assert Counter(row["rule_id"] for row in stored(built, "groundings")) == expected
    coupled = {beliefs[edge["belief_id"]]["node"] for edge in stored(built, "ecg_edges")}
    assert sorted(node for block in stored(built, "blocks") for node in block["owned"]) == sorted(coupled)
    features = {row["node"]: row for row in stored(built, "features")}
    for triple, confidence in graph.confidence.items():
        row = features[beliefs[kg.belief_id(*triple)]["node"]]
        assert (row["signals"], row["cost"]) == ([confidence], {"bornIn": 4, "isA": 0.5}.get(triple[1], 1))


def test_any_delta_reader_can_open_the_tables(store, truth):
    one_round(store, truth, where={"predicate": "playsFor"})
    written = {table for step in steps(store) for table in step.tables}
    assert {"beliefs", "scopes", "answers", "suspects"} < written < set(SCHEMAS)
    protocols = [DeltaTable(store / table).protocol() for table in ("steps", *written)]
    assert {(p.min_reader_version, p.min_writer_version) for p in protocols} == {(1, 2)}


def test_the_same_inputs_change_nothing_even_in_another_order(store, inputs, extras, spark, tmp_path):
    header, *lines = inputs.beliefs.read_text().splitlines(keepends=True)
    (tmp_path / "other.tsv").write_text("".join([header, *reversed(lines)]))
    for beliefs in (inputs.beliefs, tmp_path / "other.tsv"):
        assert not kg.build(beliefs, store, **extras, spark=spark).changed
    assert len(steps(store)) == 1


def test_other_rules_keep_answers_and_draws_and_recompute_scores(store, inputs, truth, spark, tmp_path):
    _, before = one_round(store, truth, size=40)
    waiting = kg.next_batch(store)
    (tmp_path / "dead.psl").write_text("1: nowhere(X, Y) -> isA(X, Y)\n1: bornIn(X, Y) -> isA(X, Y)\n")
    result = kg.build(inputs.beliefs, store, rules=tmp_path / "dead.psl", spark=spark)
    reasons = ["the graph has no predicate nowhere", "no beliefs match all of its atoms"]
    assert [dead.reason for dead in result.never_fire] == reasons
    after = kg.status(store)
    assert (after.accuracy, after.labels) == (before.accuracy, 40)
    assert after.low == pytest.approx(before.low, abs=1e-3)  # its allowance for columns follows the model
    assert before.inferred > after.inferred == 40 / len(truth)
    assert kg.next_batch(store) == waiting
    assert one_round(store, truth)[1].labels == 80
    assert len(DeltaTable(store / "beliefs").to_pyarrow_table(engine="datafusion")) == len(truth)


def test_other_triples_need_another_release(store, spark):
    with pytest.raises(kg.InputError, match=r"other triples.*--release"):
        kg.build(EXAMPLE / "beliefs.csv", store, spark=spark)
    assert len(steps(store)) == 1
    name = "v2'; DROP TABLE ../<b>"
    kg.build(EXAMPLE / "beliefs.csv", store, release=name, spark=spark)
    assert (kg.status(store).release, kg.status(store).beliefs) == (name, 8)
    assert kg.next_batch(store, release="default", size=20).size == 20


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("signals", SIGNALS + "Taj Mahal,isA,State,high\n", "line 3: p is 'high'"),
        ("signals", SIGNALS + "Detroit,isA,City,0\n", "line 2: a later row"),
        ("signals", "belief_id,p\nb1,1\n", "names no belief of this release"),
        ("costs", "predicate,cost\nisA,1\nhomeCity,0\n", "line 3: cost is '0'"),
    ],
)
def test_bad_signals_and_costs_are_refused_before_anything_is_stored(spark, tmp_path, kind, text, message):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(kg.InputError, match=message):
        kg.build(EXAMPLE / "beliefs.csv", tmp_path / "store", spark=spark, **{kind: tmp_path / "bad.csv"})
    assert not (tmp_path / "store").exists()


def test_dataframes_serve_for_every_table_and_the_session_is_left_as_it_was(spark, tmp_path):
    def settings():
        return dict(spark.conf.getAll) | {"spark.databricks.delta.lastCommitVersionInSession": "Delta's own"}

    before = settings()
    gold = spark.createDataFrame(
        [(f"s{i}", "p", i, i % 4 > 0, i % 4 or None) for i in range(24)], [*TRIPLE, "label", "x"]
    )
    result = kg.run(
        gold.select(*TRIPLE),
        tmp_path / "a store's #name? {100%}",
        gold.drop("x"),
        signals=gold.drop("label"),
        scope=gold.where("object < 10"),
        spark=spark,
    )
    assert (result.beliefs, result.accuracy, result.truth) == (10, 0.7, 0.7)
    assert settings() == before


def test_the_papers_example_needs_three_labels(spark, tmp_path):
    result = kg.run(
        EXAMPLE / "beliefs.csv",
        tmp_path / "store",
        EXAMPLE / "labels.csv",
        rules=EXAMPLE / "rules.psl",
        strategy="greedy",
        seed_labels=0,
        spark=spark,
    )
    assert (result.labels, result.inferred, result.accuracy, result.truth) == (3, 1, 0.75, 0.75)
    assert {p.predicate: p.accuracy for p in result.predicates} == {
        "cityInState": 0,
        "homeCity": 1,
        "homeStadiumOf": 1,
        "isA": 0.75,
        "stadiumLocatedInCity": 1,
    }


@pytest.mark.large
def test_nell_has_its_known_groundings_and_the_same_scores_when_split(spark, data, tmp_path):
    nell, uncapped = data / "nell", {"max_groundings_per_head": 0}
    result = kg.build(
        nell / "beliefs.tsv", tmp_path, rules=nell / "rules.pra", max_block_size=500, spark=spark, **uncapped
    )
    assert (result.beliefs, result.rules, result.groundings) == (23_422, 130, 1_019_802)
    assert result.pieces >= result.largest_component / 500 > 16
    rows = stored(tmp_path, "blocks")
    assert max(len(row["owned"]) for row in rows) == 500

    labels = random.Random(0).sample(list(read_rows(nell / "labels.tsv", [TRIPLE])), 200)
    nodes = nodes_of([row.belief() for row in labels], 0)
    coupled = np.isin(nodes, [node for row in rows for node in row["owned"]])
    values = np.array([float(row.cells["label"]) for row in labels])
    evidence = Evidence(nodes, values, np.arange(200) // 50, 0.8, "soft").take(np.flatnonzero(coupled))
    whole = Runner(union([Block.from_bytes(row["arrays"]) for row in rows], nodes[:0])).scores(evidence)
    split = Inference(Release(Workspace(tmp_path, None), None).engine(None), {}, Memo()).scores(evidence)
    expected, found = (dict(zip(one.nodes.tolist(), one.scores, strict=True)) for one in (whole, split))
    assert len(expected) > 300
    for node in expected.keys() | found.keys():
        # A score within 0.001 of one half is not listed.
        assert found.get(node, 0.5) == pytest.approx(
            expected.get(node, 0.5), abs=1e-4 if node in found and node in expected else 1.1e-3
        )


def test_a_signal_that_is_nearly_always_zero_still_marks_the_rest(spark, tmp_path):
    triples = [(f"s{i}", "p", "o") for i in range(2000)]
    signals = [(*triple, i if i <= 40 else 0) for i, triple in enumerate(triples)]
    kg.build(
        write_table(tmp_path / "kg.csv", TRIPLE, triples),
        tmp_path / "store",
        signals=write_table(tmp_path / "signals.csv", (*TRIPLE, "doubt"), signals),
        spark=spark,
    )
    place = steps(tmp_path / "store")[0].detail.features.index("signal:doubt")
    ranks = sorted(
        (row["signals"][0], row["features"][place]) for row in stored(tmp_path / "store", "features")
    )
    assert max(rank for _, rank in ranks[:-40]) < min(rank for _, rank in ranks[-40:])
