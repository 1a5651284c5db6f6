"""The graph's own columns as features: which there are, what they save, and how they are worded."""

import logging
from random import Random

import pytest
from helpers import TRIPLE, on_every_runtime, steps, stored, write_table

import kgeval_spark as kg
from kgeval_spark.estimation.rows import FEATURE_UNIT
from kgeval_spark.graph.column_features import MAX_FEATURES

TRUE = [Random(i).random() < 0.6 for i in range(2000)]


def files(folder, **columns):
    triples = [(f"s{i}", f"p{i % 3}", f"o{i}") for i in range(len(TRUE))]
    rows = [(*triple, *(cell(i) for cell in columns.values())) for i, triple in enumerate(triples)]
    gold = [(*triple, true) for triple, true in zip(triples, TRUE, strict=True)]
    return (
        write_table(folder / "kg.csv", (*TRIPLE, *columns), rows),
        write_table(folder / "gold.csv", (*TRIPLE, "label"), gold),
    )


def features_of(store):
    names, subjects = (
        steps(store)[0].detail.features,
        {r["node"]: r["subject"] for r in stored(store, "beliefs")},
    )
    return {
        subjects[row["node"]]: {
            name.removeprefix("column:"): value / FEATURE_UNIT
            for name, value in zip(names, row["features"], strict=True)
            if name.startswith("column:")
        }
        for row in stored(store, "features")
    }


@on_every_runtime
def test_numbers_categories_and_sets_become_features_and_text_does_not(spark, tmp_path):
    header = (*TRIPLE, "score", "tools", "url", "evidence", "same", "named")
    tools = ["{'a', 'b'}", "['a']", "c", ""]
    rows = [(f"s{i}", "p", "o", i, tools[i % 4], f"http://x/{i}", i % 2, "x", i % 2) for i in range(100)]
    rows.append(("s0", "p", "o", 99, "c", "", 0, "x", 0))
    graph = write_table(tmp_path / "kg.csv", header, rows)
    kg.build(graph, tmp_path / "store", signal_column="named", spark=spark)
    found = features_of(tmp_path / "store")
    held = {"tools value a": 1, "tools value b": 1, "tools value c": 1, "tools value": 0}
    assert found["s0"] == pytest.approx({"score number": 1, "tools count": 1.1, **held}, abs=0.05)
    assert [found[f"s{i}"]["score number"] for i in (1, 50)] == pytest.approx([-1, 0], abs=0.05)
    assert (found["s3"]["tools value"], found["s3"]["tools count"]) == (1, 0)


def labels_needed(folder, **columns):
    folder.mkdir()
    graph, gold = files(folder, **columns)
    kg.build(graph, folder / "store")
    assert len(features_of(folder / "store")["s0"]) <= MAX_FEATURES
    found = kg.simulate(folder / "store", gold=gold, cost="flat", size=50, repeats=12)
    assert found.coverage >= 0.8
    return found.labels


def test_noise_costs_almost_nothing_and_a_column_helps_in_either_direction(tmp_path):
    random = Random(0)
    noise = {f"noise{k}": lambda _, k=k: random.randrange(2 + k * k) for k in range(40)} | {"id": str}
    plain = labels_needed(tmp_path / "plain")
    assert labels_needed(tmp_path / "noise", **noise) < 1.05 * plain
    doubt = labels_needed(tmp_path / "doubt", **noise, doubt=lambda i: random.gauss(-1.8 * TRUE[i], 1))
    assert doubt < 0.8 * plain


def test_a_column_with_the_answers_is_pointed_out_and_worded(tmp_path, caplog):
    graph, gold = files(tmp_path, checked=lambda i: "ok" if TRUE[i] else "wrong", shard=lambda i: i % 7)
    store = tmp_path / "store"
    for command in (lambda: kg.run(graph, store, gold), lambda: kg.simulate(store, gold=gold, repeats=1)):
        caplog.clear()
        with caplog.at_level(logging.WARNING):
            command()
        assert "column checked tells the true beliefs from the false" in caplog.text
        assert "shard" not in caplog.text
    [suspect] = kg.suspects(store, top=1, unlabelled=True).suspects
    assert suspect.cause == "column:checked"
    assert suspect.reason.startswith("Its column checked lacks ok, unlike ")
    assert kg.explain(store, suspect.belief_id).model.terms[0].feature == "column checked has ok"
