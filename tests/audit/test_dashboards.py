"""The tables for BI, read without Spark."""

import duckdb
import pyarrow as pa
import pytest
from deltalake import DeltaTable
from helpers import answer_file, tables_of, with_and_without_java
from series import FIRST, SECOND, THIRD, TRUTH

import kgeval_spark as kg
from kgeval_spark.store.schemas import VIEWS
from kgeval_spark.store.tables import LocalTables


def query(store, text, *values):
    connection = duckdb.connect()
    for name in VIEWS:
        connection.register(name, DeltaTable(store / name).to_pyarrow_dataset())
    return connection.execute(text, values).fetchall()


def test_a_plain_reader_gets_what_status_says(stages):
    store, now = stages / "finished", kg.status(stages / "finished", release=SECOND)
    assert query(store, "select release, state, newest from bi_releases order by release_number") == [
        (name, "done", name == THIRD) for name in (FIRST, SECOND, THIRD)
    ]
    change = kg.compare(store, FIRST, SECOND)
    assert query(
        store,
        "select accuracy, low, labels, change, change_high, added from bi_releases where release = ?",
        SECOND,
    ) == [(now.accuracy, now.low, now.labels, change.change, change.high, change.added)]
    parts = query(store, "select kind, name, accuracy from bi_breakdowns where release = ?", SECOND)
    assert set(parts) == {("predicate", p.predicate, p.accuracy) for p in now.predicates} | {
        ("group", g.value, g.accuracy) for g in now.groups
    }
    rounds = query(store, "select round, labels from bi_rounds where release = ? order by round", SECOND)
    assert ([number for number, _ in rounds], rounds[-1][1]) == (list(range(now.batches + 1)), now.labels)
    [totals] = query(store, "select sum(labels), sum(hours) from bi_costs where release = ?", SECOND)
    assert totals == pytest.approx((now.labels, now.hours))
    suspects = query(
        store, "select belief_id from bi_suspects where release = ? order by rank limit 20", SECOND
    )
    assert suspects == [(one.belief_id,) for one in kg.suspects(store, release=SECOND).suspects]
    assert query(store, "select worker, votes from bi_workers where release = ?", SECOND) == [
        (one.worker, one.votes) for one in now.workers
    ]


def test_the_headline_row_follows_the_audit(stage, tmp_path):
    store, states = stage("built"), []

    def look():
        states.extend(
            query(
                store,
                "select state, waiting, accuracy is null, (select count(*) from bi_rounds) from bi_releases",
            )
        )

    look()
    rows = kg.next_batch(store, size=20).rows
    look()
    for some in (rows[:5], rows):
        kg.submit(answer_file(tmp_path / "a.csv", some, TRUTH), store)
        look()
    assert states == [
        ("not started", 0, True, 0),
        ("waiting", 20, True, 0),
        ("waiting", 15, True, 0),
        ("needs labels", 0, False, 1),
    ]


@with_and_without_java
def test_a_slow_writer_cannot_put_an_older_view_back(spark, tmp_path):
    tables = tables_of(spark, tmp_path)
    for step in (2, 5, 4):
        rows = pa.Table.from_pylist([{"as_of_step": step}], VIEWS["bi_costs"])
        tables.replace("bi_costs", step, lambda rows=rows: rows)
    tables.compact("bi_costs", 0)
    assert LocalTables(tmp_path).read("bi_costs", {})["as_of_step"].to_pylist() == [5]
    assert len(list((tmp_path / "bi_costs").glob("*.parquet"))) == 1
