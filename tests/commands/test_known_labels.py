"""Labels that were made outside any audit."""

import shutil
from random import Random

import pytest
from helpers import TRIPLE, one_round, steps, write_table
from series import FIRST, GRAPHS, NEW, SECOND, TRUTH, graph_file

import kgeval_spark as kg
from kgeval_spark.cli.status_lines import status_lines
from kgeval_spark.errors import KgevalError
from kgeval_spark.estimation.estimators.intervals import wilson

GRAPH = GRAPHS[FIRST]
SAMPLE = sorted(Random(0).sample(sorted(GRAPH), 100), key=GRAPH.get)
TRUE = sum(GRAPH[triple] for triple in SAMPLE)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("known")
    kg.build(graph_file(folder / "graph.csv", FIRST), folder / "store", release=FIRST)
    return folder / "store"


@pytest.fixture
def store(built, tmp_path):
    return shutil.copytree(built, tmp_path / "store")


def labels(folder, triples=SAMPLE, name="old.csv"):
    return write_table(folder / name, (*TRIPLE, "label"), [(*t, (GRAPH | NEW)[t]) for t in triples])


def ids(triples):
    return {kg.belief_id(*triple) for triple in triples}


def test_known_labels_count_for_themselves_and_those_that_the_release_lacks_are_reported(
    store, tmp_path, caplog
):
    file = labels(tmp_path, [*SAMPLE, *sorted(NEW)[:7]])
    with pytest.raises(KgevalError, match="give --known"):
        kg.submit(file, store)
    now = kg.submit(file, store, known=True)
    assert (now.accuracy, now.known_true, now.known_false, now.unmatched) == (None, TRUE, 100 - TRUE, 7)
    assert "lacks 7 of the file's 107 beliefs" in caplog.text
    text = "\n".join(status_lines(kg.status(store)))
    assert f"between {TRUE / len(GRAPH):.1%} and" in text
    assert "An estimate needs a random batch" in text
    rows, now = one_round(store, TRUTH, size=300, seed=4)
    assert not {row["belief_id"] for row in rows} & ids(SAMPLE)
    assert (now.labels, now.reused) == (300, 100)


def test_a_declared_sample_has_its_mean_at_once_and_later_batches_add_to_it(store, tmp_path):
    file = labels(tmp_path)
    first = kg.submit(file, store, known=True, random_sample=True)
    assert (first.accuracy, first.declared, first.batches) == (pytest.approx(TRUE / 100), 100, 0)
    assert (first.low, first.high) == pytest.approx(wilson(TRUE / 100, 100, 0.95), abs=0.01)
    count = len(steps(store))
    assert kg.submit(file, store, random_sample=True) == first
    assert len(steps(store)) == count
    rows, now = one_round(store, TRUTH, size=50, strategy="random")
    assert now.accuracy == pytest.approx((TRUE + sum(TRUTH[row["belief_id"]] for row in rows)) / 150)

    now = kg.retract(store, file)
    assert (now.declared, now.skipped) == (0, 100)
    assert now.high - now.low < 0.35
    assert kg.retract(store, file, undo=True).declared == 100


def test_a_sample_that_is_retracted_before_any_batch_leaves_no_trace(store, tmp_path):
    file = labels(tmp_path)
    kg.submit(file, store, random_sample=True)
    now = kg.retract(store, file)
    assert (now.accuracy, now.declared, now.skipped, now.known_true) == (None, 0, 0, 0)
    with pytest.raises(KgevalError, match="retract --undo"):
        kg.submit(file, store, random_sample=True)
    assert kg.retract(store, file, undo=True).accuracy is None
    assert kg.submit(file, store, random_sample=True).accuracy == pytest.approx(TRUE / 100)


def test_a_declaration_that_cannot_hold_is_refused_and_stores_nothing(store, tmp_path):
    file, count = labels(tmp_path), len(steps(store))
    with pytest.raises(KgevalError, match="outside the scope"):
        kg.submit(file, store, random_sample=True, where="predicate=p")
    with pytest.raises(KgevalError, match="no sample of this release"):
        kg.submit(labels(tmp_path, [*SAMPLE, min(NEW)], "more.csv"), store, random_sample=True)
    assert len(steps(store)) == count
    kg.next_batch(store, size=10)
    with pytest.raises(KgevalError, match="has drawn its own"):
        kg.submit(file, store, random_sample=True)


def test_a_declared_sample_fixes_the_scope(store, tmp_path):
    part = [triple for triple in SAMPLE if triple[1] == "p"]
    now = kg.submit(labels(tmp_path, part), store, random_sample=True, where="predicate=p", audit="p")
    assert (now.beliefs, now.declared) == (500, len(part))
    with pytest.raises(KgevalError, match="another scope"):
        kg.next_batch(store, audit="p", scope="none")
    with pytest.raises(KgevalError, match="has a random sample already"):
        kg.submit(labels(tmp_path, part[1:]), store, random_sample=True, audit="p")


def test_the_next_release_carries_a_declared_sample_on_and_may_not_declare_it_again(store, tmp_path):
    kg.submit(labels(tmp_path), store, random_sample=True)
    kg.build(graph_file(tmp_path / "second.csv", SECOND), store, release=SECOND)
    assert kg.status(store).baseline == FIRST
    left = labels(tmp_path, [triple for triple in SAMPLE if triple in GRAPHS[SECOND]], "left.csv")
    with pytest.raises(KgevalError, match="were drawn for release"):
        kg.submit(left, store, random_sample=True)
    own = Random(1).sample(sorted(GRAPHS[SECOND]), 60)
    now = kg.submit(labels(tmp_path, own, "own.csv"), store, random_sample=True)
    assert (now.baseline, now.accuracy) == (None, pytest.approx(sum(map(GRAPHS[SECOND].get, own)) / 60))
