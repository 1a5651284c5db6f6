"""Slices: the search, and what the command, the report and the dashboard table show."""

import json
import shlex
import shutil
from dataclasses import asdict
from random import Random

import numpy as np
import pytest
from deltalake import DeltaTable
from helpers import TRIPLE, kgeval, made_once, one_round, with_and_without_java, write_table

import kgeval_spark as kg
from kgeval_spark.audit.diagnostics.slices.candidates import candidate_conditions
from kgeval_spark.audit.diagnostics.slices.search import WeightedLabels, discoveries

WEAK = "<b>o'pen ie</b>"


def searched(columns, false, weights=None, subjects=None):
    offered = candidate_conditions({name: [[str(cell)] for cell in cells] for name, cells in columns.items()})
    keys = np.array([one.key for one in offered])
    labels = WeightedLabels(
        false.astype(float),
        np.ones(len(false)) if weights is None else weights,
        np.arange(len(false)) if subjects is None else subjects,
    )
    names = [f"{one.column}{one.operator}{one.values[0]}" for one in offered]
    found = discoveries(np.column_stack(list(offered.values())), keys[:, None] != keys, labels, 0.95)
    return [{names[i] for i in one.conditions} for one in found]


def noise(random, count=400):
    return {f"c{i}": random.choice(list("abcdef"[: 2 + i % 5]), count) for i in range(18)}


def test_a_planted_pair_comes_first_and_once():
    firsts = extras = 0
    for seed in range(40):
        random = np.random.default_rng(seed)
        extractor, support = random.choice(list("xyz"), 400), random.geometric(0.3, 400)
        false = random.random(400) < np.where((extractor == "x") & (support == 1), 0.5, 0.08)
        found = searched({"extractor": extractor, "support": support, **noise(random)}, false)
        firsts += found[:1] == [{"extractor=x", "support=1"}]
        extras += len(found) > 1
    assert firsts >= 30
    assert extras <= 2


@pytest.mark.parametrize("case", ["even", "whole subjects", "steered"])
def test_errors_that_no_column_explains_give_no_slice(case):
    some = 0
    for seed in range(40):
        random = np.random.default_rng(seed)
        columns, false, weights, subjects = noise(random), random.random(400) < 0.12, None, None
        if case == "whole subjects":
            subjects = np.arange(400) // 4
            columns, false = {name: cells[subjects] for name, cells in columns.items()}, false[subjects]
        if case == "steered":  # in one part, false beliefs were five times as likely to be drawn
            part = columns["c0"] == "a"
            false = random.random(400) < np.where(part, 0.6 / 1.48, 0.12)
            weights = np.where(part, np.where(false, 1.48 / 5, 1.48), 1)
        some += bool(searched(columns, false, weights, subjects))
    assert some <= 2


def test_thresholds_and_members_of_lists_are_found_and_a_copied_column_adds_nothing():
    random = np.random.default_rng(0)
    score, tags = np.arange(1000) % 10, random.choice(["a|b", "b|c", "c|d", "a|d", "e", "e|f", "b|f"], 1000)
    false = random.random(1000) < np.where((score > 7) | (np.char.find(tags, "f") >= 0), 0.7, 0.05)
    found = searched({"score": score, "tags": tags, "copy": score * 10}, false)
    assert sorted(map(sorted, found)) == [["score>7"], ["tags=f"]]


def rows():
    random = Random(0)
    for i in range(1500):
        tools, support = random.sample([WEAK, "b", "c", "d", "e", "f"], 2), random.choice([1, 1, 2, 3])
        true = random.random() < (0.2 if WEAK in tools and support == 1 else 0.95)
        yield (f"s{i}", f"p{i % 3}", f"o{i}", json.dumps(tools), support), true


ROWS = dict(rows())
TRUTH = {kg.belief_id(*row[:3]): true for row, true in ROWS.items()}


@pytest.fixture(scope="session")
def audited(tmp_path_factory):
    def make(folder):
        graph = write_table(folder / "kg.csv", (*TRIPLE, "tools", "support"), ROWS)
        kg.build(graph, folder / "built", runtime="embedded")
        one_round(shutil.copytree(folder / "built", folder / "store"), TRUTH, size=300, margin=0.01)

    return made_once(tmp_path_factory, "slices", make)


def test_a_slice_has_its_size_examples_and_the_conditions_that_audit_it(audited, tmp_path):
    [found] = kg.slices(audited / "store").slices
    inside = [true for row, true in ROWS.items() if WEAK in row[3] and row[4] == 1]
    assert (set(found.where), found.beliefs) == ({f"tools={WEAK}", "support=1"}, len(inside))
    assert found.low < np.mean(inside) < found.high < 0.8
    assert found.error_share == pytest.approx(
        inside.count(False) / list(TRUTH.values()).count(False), abs=0.15
    )
    assert [TRUTH[one.belief_id] for one in found.examples] == [False] * 3
    store = shutil.copytree(audited / "store", tmp_path / "store")
    kg.next_batch(store, audit="weak", where=found.where)
    assert kg.status(store, audit="weak").beliefs == found.beliefs


def test_the_terminal_the_report_and_the_dashboard_agree(audited, tmp_path):
    store = audited / "store"
    [found] = kg.slices(store).slices
    assert json.loads(kgeval("slices", "--store", store, "--json").stdout)["slices"] == [asdict(found)]
    [row] = DeltaTable(store / "bi_slices").to_pyarrow_dataset().to_table().to_pylist()
    assert (row["condition"], row["low"], row["error_share"]) == (
        found.condition,
        found.low,
        found.error_share,
    )
    assert shlex.split(row["where_arguments"])[1::2] == found.where
    assert row["where_arguments"] in kgeval("slices", "--store", store).stdout
    kg.report(store, out=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "Where the errors gather" in page
    assert "pen ie&lt;/b&gt;" in page
    assert "<b>o" not in page


@with_and_without_java
def test_both_readers_find_the_same_slices_within_a_scope(spark, audited, tmp_path):
    store = shutil.copytree(audited / "built", tmp_path / "store")
    one_round(store, TRUTH, size=300, margin=0.01, where="predicate!=p0")
    [found] = kg.slices(store).slices
    assert found.beliefs == sum(WEAK in row[3] and row[4] == 1 and row[1] != "p0" for row in ROWS)
    assert kg.slices(store, engine="spark", spark=spark).slices == [found]


def test_slices_go_with_the_answers_that_showed_them(audited, tmp_path):
    store = shutil.copytree(audited / "store", tmp_path / "store")
    kg.retract(store, worker=kg.status(store).workers[0].worker)
    assert kg.slices(store).slices == []
    assert DeltaTable(store / "bi_slices").to_pyarrow_dataset().to_table().num_rows == 0


def test_no_label_shows_no_slice(audited, tmp_path):
    assert kg.slices(shutil.copytree(audited / "built", tmp_path / "store")).slices == []
