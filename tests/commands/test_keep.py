"""The part of a graph that an audit certifies, and the files that hold it."""

import shutil
from random import Random

import numpy as np
import pyoxigraph
import pytest
from deltalake import DeltaTable
from helpers import TRIPLE, far, kgeval, made_once, on_real_spark, one_round, stored, to_the_end, write_table

import kgeval_spark as kg
from kgeval_spark.commands.keep.writers import _statements
from kgeval_spark.files.small import read_small

_random = Random(2)
SCORES = {
    (f'Thing "{i}", é', ("has", "not near")[i % 2], f"={i % 97}\\"): _random.random() for i in range(900)
}
TRUE = {triple: _random.random() < 0.25 + 0.75 * score for triple, score in SCORES.items()}
LABELS = {kg.belief_id(*triple): true for triple, true in TRUE.items()}
KEEP = {"objective": "keep", "precision": 0.8, "cost": "flat", "max_labels": 300, "size": 100}


@pytest.fixture
def audited(tmp_path, tmp_path_factory):
    def make(folder):
        rows = [(*triple, f"{score:.3f}", "web") for triple, score in SCORES.items()]
        rows += [(*row[:4], "book") for row in rows[:200]]
        graph = write_table(folder / "kg.csv", (*TRIPLE, "score", "found in"), rows)
        kg.build(graph, folder / "built", signal_column="score", release="1", runtime="embedded")
        to_the_end(shutil.copytree(folder / "built", folder / "store"), LABELS, **KEEP)

    return shutil.copytree(made_once(tmp_path_factory, "keep", make), tmp_path / "keep") / "store"


def rows_in(file):
    return [row.cells for row in read_small(file, [TRIPLE]).rows]


def ids_in(file):
    return {kg.belief_id(*map(row.get, TRIPLE)) for row in rows_in(file)}


def test_the_kept_part_is_precise_and_has_all_its_columns(audited, tmp_path):
    found = kg.keep(audited, tmp_path / "kept.csv", tmp_path / "dropped.tsv")
    kept, dropped = ids_in(found.file), ids_in(found.dropped_file)
    assert (len(kept), len(dropped), kept | dropped) == (found.kept, found.dropped, LABELS.keys())
    assert (
        0.8
        <= found.low
        <= np.mean([LABELS[belief] for belief in kept])
        == pytest.approx(found.precision, abs=0.04)
    )
    asked = {row["belief_id"] for row in stored(audited, "draws")}
    assert all((belief in kept) == LABELS[belief] for belief in asked) and len(kept - asked) > 150
    everything = rows_in(found.file) + rows_in(found.dropped_file)
    assert sorted(map(str, everything)) == sorted(map(str, rows_in(audited.with_name("kg.csv"))))

    kg.keep(audited, tmp_path / "kept.parquet", tmp_path / "dropped.delta", engine="spark")
    assert rows_in(tmp_path / "kept.parquet") == rows_in(found.file)
    assert DeltaTable(tmp_path / "dropped.delta").count() == len(rows_in(found.dropped_file))
    stricter = kg.keep(audited, tmp_path / "kept.csv", precision=0.9)
    assert ids_in(stricter.file) < kept and kg.status(audited).keep.wanted == 0.9 <= stricter.low


def test_the_kept_graph_needs_no_new_audit_until_its_answers_are_taken_back(audited, tmp_path):
    found = kg.keep(audited, tmp_path / "kept.csv")
    kg.build(found.file, audited, release="2")
    now = kg.status(audited)
    assert (now.done, now.labels, now.estimator, now.accuracy, now.low) == (
        True,
        0,
        "certified",
        found.precision,
        found.low,
    )
    assert kg.next_batch(audited).done and kg.check(audited, min_accuracy=0.8).verdict == "pass"
    assert ids_in(kg.keep(audited, tmp_path / "again.csv").file) == ids_in(found.file)
    kg.report(audited, tmp_path / "r.html")
    assert "exactly the part" in (tmp_path / "r.html").read_text()
    kg.retract(audited, "main-3.csv", release="1")
    assert kg.status(audited).accuracy is None and not kg.next_batch(audited).done


def test_a_graph_that_differs_by_one_belief_has_no_certificate(audited, tmp_path):
    found = kg.keep(audited, tmp_path / "kept.csv", tmp_path / "dropped.csv")
    rows = [*rows_in(found.file)[2:], rows_in(found.dropped_file)[0]]
    kg.build(write_table(tmp_path / "next.csv", list(rows[0]), map(dict.values, rows)), audited, release="2")
    assert kg.status(audited).accuracy is None


def test_the_status_and_the_report_draw_precision_against_the_share(audited, tmp_path):
    curve = kg.status(audited).keep.curve
    assert (
        curve[0].precision == 1
        and curve[-1].low < sum(LABELS.values()) / curve[-1].beliefs < curve[-1].high
        and all(one.low <= one.precision for one in curve)
    )
    text = kgeval("status", "--store", audited).stdout
    assert "can be kept" in text and "#####" in text and "--max-labels none" in text
    kg.report(audited, tmp_path / "report.html")
    assert "The precision of the kept part" in (tmp_path / "report.html").read_text()


def test_where_nothing_tells_beliefs_apart_it_says_what_can_be_had(audited, tmp_path):
    store = tmp_path / "plain"
    kg.build(write_table(tmp_path / "plain.csv", TRIPLE, TRUE), store)
    with pytest.raises(kg.KgevalError, match="--objective keep --precision"):
        kg.keep(store, tmp_path / "kept.csv")
    to_the_end(store, dict.fromkeys(LABELS, False), precision=0.9)
    found = kg.keep(store, tmp_path / "kept.csv")
    assert (found.kept, found.file, found.done) == (0, None, True) and "add little" in found.advice
    assert not (tmp_path / "kept.csv").exists()


def test_an_ordinary_audit_can_turn_to_keeping(audited, tmp_path):
    store = audited.with_name("built")
    for _ in range(3):
        one_round(store, LABELS, size=80, margin=0)
    found = kg.keep(store, tmp_path / "kept.csv", precision=0.8)
    assert found.kept > 250 and np.mean([LABELS[belief] for belief in ids_in(found.file)]) >= 0.8


def test_the_precision_holds_where_it_is_just_out_of_reach(tmp_path):
    kg.build(write_table(tmp_path / "plain.csv", TRIPLE, TRUE), tmp_path / "store")
    gold = write_table(tmp_path / "gold.csv", ("belief_id", "label"), LABELS.items())
    wanted = np.mean(list(LABELS.values())) + 0.1
    found = kg.simulate(tmp_path / "store", gold, 40, **KEEP | {"precision": wanted, "size": 50, "margin": 0})
    assert found.held >= 0.95 and found.kept > 0.3 and found.coverage >= 0.875


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("kg.csv", "is the graph"),
        ("main-1.csv", "holds answers"),
        ("built", "holds something else"),
        ("store/beliefs", "inside the store"),
        ("kept.xlsx", "must end in"),
    ],
)
def test_nothing_that_matters_is_overwritten(audited, out, message):
    with pytest.raises(kg.KgevalError, match=message):
        kg.keep(audited, audited.parent / out)


def test_n_triples_give_the_same_beliefs_back(audited, tmp_path):
    a, p = "http://example.org/a", "http://example.org/p"
    triples = {
        (a, p, "_:b1"),
        (a, p, 'say\n"hi"'),
        (a, p, '"é"@fr'),
        (a, f"not {p}", a),
        ("_:b1", f"not {p}", "x"),
    }
    (tmp_path / "own.nt").write_text("".join(_statements(*triple) for triple in triples), encoding="utf-8")
    assert {tuple(map(row.get, TRIPLE)) for row in rows_in(tmp_path / "own.nt")} == triples
    found = kg.keep(audited, tmp_path / "kept.nt")
    assert list(pyoxigraph.parse(path=found.file)) and len(rows_in(found.file)) == found.kept


@on_real_spark
def test_spark_keeps_the_same_part_at_a_uri(audited, spark, tmp_path):
    expected = kg.keep(shutil.copytree(audited, tmp_path / "other"), tmp_path / "kept.csv", precision=0.85)
    places = far(tmp_path / "kept.delta"), tmp_path / "dropped.csv"
    found = kg.keep(audited, *places, precision=0.85, engine="spark", spark=spark)
    assert (found.kept, found.low, len(ids_in(places[1]))) == (expected.kept, expected.low, expected.dropped)
    rows = DeltaTable(tmp_path / "kept.delta").to_pyarrow_table(engine="datafusion").to_pylist()
    assert sorted(map(str, rows)) == sorted(map(str, rows_in(expected.file)))
