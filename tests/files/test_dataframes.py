"""pandas, Polars and Arrow tables give what the same data gives in a file or a Spark DataFrame."""

from datetime import UTC, date, datetime

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import TRIPLE, on_every_runtime, stored

import kgeval_spark as kg
from kgeval_spark.files.inputs import preread
from kgeval_spark.graph.io.sources import read_table
from kgeval_spark.runtime.request import Request

KINDS = {
    "pandas": lambda table: table.to_pandas(),
    "polars": pl.from_arrow,
    "arrow": lambda table: table,
    "stream": lambda table: table.to_reader(2),
}
GRAPH = pa.table(
    {
        "head": pa.array([" a", "b", "c", None]).dictionary_encode(),
        "relation": ["mass", "mass", "age", None],
        "tail": [1e-5, 3.0, 2.5e7, None],
        "Found By": [["x, y", "z"], [], None, None],
        "day": [date(2020, 1, 2), None, None, None],
        "sure": [True, False, None, None],
    }
)
TERMS = [("a", "mass", "1.0E-5"), ("b", "mass", "3.0"), ("c", "age", "2.5E7")]
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


def cells(given):
    return [tuple(row.cells.values()) for row in preread(given, [TRIPLE]).rows]


@each_kind
def test_each_kind_has_the_same_cells(kind):
    others = [('["x, y","z"]', "2020-01-02", "true"), ("[]", "", "false"), ("", "", "")]
    assert cells(kind(GRAPH)) == [one + other for one, other in zip(TERMS, others, strict=True)]


@on_every_runtime
def test_a_table_of_any_size_is_read_as_its_parquet_file_is(spark, tmp_path, monkeypatch):
    def read(given):
        rows = read_table(spark, given, [TRIPLE]).frame.drop("file", "line").collect()
        return sorted(map(tuple, rows))

    pq.write_table(GRAPH, tmp_path / "kg.parquet")
    expected = cells(GRAPH)
    assert read(tmp_path / "kg.parquet") == expected
    plain = spark.createDataFrame([(*TERMS[0], ["x, y", "z"])], [*TRIPLE, "found.by"])
    assert read(plain) == [expected[0][:4]]
    monkeypatch.setattr("kgeval_spark.files.inputs.MAX_DRIVER_ROWS", 2)
    assert isinstance(large := preread(pl.from_arrow(GRAPH), [TRIPLE]), pa.Table)
    assert read(large) == expected


def test_a_negated_row_is_not_asserted():
    frame = pd.DataFrame([("a", "p", "b", True), ("a", "p", "b", False)], columns=[*TRIPLE, "negated"])
    assert [row[1] for row in cells(frame)] == ["not p", "p"]


def test_what_only_pandas_holds():
    frame = pd.DataFrame(
        {
            "subject": pd.Categorical(["a", 7, "c", "d"]),
            "predicate": pd.array(["p"] * 4, "string"),
            "object": ["Paris", 1990, 2.5, True],
            "by": [{"b", "a"}, np.array(["c"]), "d", np.nan],
            "count": pd.array([1, None, 3, 4], "Int64"),
            "more": [{"k": 1}, None, pd.NA, pd.NaT],
        },
        index=[9, 9, 2, 5],
    )
    expected = [
        ("a", "p", "Paris", '["a","b"]', "1", '{"k": 1}'),
        ("7", "p", "1990", '["c"]', "", ""),
        ("c", "p", "2.5", "d", "3", ""),
        ("d", "p", "true", "", "4", ""),
    ]
    assert cells(frame) == expected
    assert cells(frame.set_index(["subject", "predicate"])) == expected
    assert cells(frame.set_index("subject", drop=False)) == expected
    assert cells(pa.Table.from_pandas(frame[["predicate"]].assign(subject="s", object="o")))[0] == (
        "p",
        "s",
        "o",
    )


def test_polars_own_types_and_a_query():
    frame = pl.DataFrame({"subject": ["a"], "predicate": ["p"], "object": [7], "by": [["x"]]})
    typed = frame.cast(
        {"subject": pl.Categorical, "predicate": pl.Enum(["p"]), "by": pl.List(pl.Categorical)}
    )
    query = duckdb.sql("SELECT 'a' AS subject, 'p' AS predicate, 7 AS object, ['x'] AS by")
    assert cells(typed) == cells(query) == [("a", "p", "7", '["x"]')]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (pd.DataFrame([("a", "p", "b")]), "needs the columns subject, predicate, object, but has: 0, 1, 2"),
        (pd.DataFrame([("a", "p", "b"), ("a", "p", np.nan)], columns=TRIPLE), "line 2: .* is empty"),
        (pd.DataFrame([["a"] * 5], columns=[*TRIPLE, "x", "x"]), "two columns are named 'x'"),
        (pd.DataFrame(columns=TRIPLE), "it has no rows"),
        (pd.Series(["a"]), "the Series cannot be read as a table"),
        (pl.LazyFrame({"a": [1]}), r"A LazyFrame is no table.* collect\(\)"),
        ([("a", "p", "b")], "A list is no table"),
    ],
    ids=["no names", "NaN", "twice", "empty", "series", "lazy", "list"],
)
def test_what_is_no_graph_is_refused(tmp_path, given, cause):
    with pytest.raises(kg.KgevalError, match=cause):
        kg.build(given, tmp_path / "store")


@each_kind
def test_every_table_of_an_audit(kind, tmp_path):
    def table(**more):
        return kind(pa.table({**GRAPH.select(range(3)).slice(0, 3).to_pydict(), **more}))

    store, true = tmp_path / "store", [True, False, True]
    side = {
        "signals": table(confidence=[0.5, float("nan"), None]),
        "costs": kind(pa.table({"predicate": ["mass", "age"], "cost": [2, 3]})),
        "names": kind(pa.table({"id": ["a"], "label": ["Alpha"]})),
    }
    assert kg.build(kind(GRAPH), store, **side, group_by="found_by").names == 1
    assert sorted(tuple(row[part] for part in TRIPLE) for row in stored(store, "beliefs")) == TERMS
    assert sorted(row["group_value"] for row in stored(store, "groups")) == ["", "x, y", "z"]
    assert sorted(row["cost"] for row in stored(store, "features")) == [2, 2, 3]
    assert kg.simulate(store, table(label=true), 2, replay=table(answer=true)).truth == pytest.approx(2 / 3)
    assert len(kg.next_batch(store, scope=kind(GRAPH.slice(0, 2))).rows) == 2
    at = pa.array([datetime(2024, 1, 1, 12, tzinfo=UTC)] * 3).cast(pa.timestamp("us", "Asia/Tokyo"))
    assert kg.submit([table(answer=[1, 0, None], answered_at=at)], store).accuracy == 0.5
    assert {row["answered_at"] for row in stored(store, "answers")} == {datetime(2024, 1, 1, 12, tzinfo=UTC)}


def test_run_mine_and_cycle(tmp_path):
    pairs = [(f"a{i}", p, f"b{i}") for i in range(30) for p in "pq"]
    frame = pd.DataFrame(pairs, columns=TRIPLE)
    assert kg.run(frame, tmp_path / "run", frame.assign(label=True), max_labels=5).truth == 1
    kg.mine(pl.from_pandas(frame), tmp_path / "rules.psl")
    assert "p(X, Y) -> q(X, Y)" in (tmp_path / "rules.psl").read_text()
    folders = [tmp_path / name for name in ("store", "in", "out")]
    assert len(kg.cycle(frame, *folders, batch_format="csv").built) == 1


@each_kind
def test_scoring(kind):
    assert kg.score_triples(kind(GRAPH), TERMS).f1 == 1
    assert kg.score_terms(kind(pa.table({"term": ["cat", "dog"], "n": [1, 2]})), ["cat", "dog"]).f1 == 1
    assert kg.score_classes(kind(pa.table({"labels": [["cat", "puss"]]})), [{"cat", "puss"}]).f1 == 1


def test_settings_are_spelled_as_in_the_file():
    given = {
        "driver.memory": "2g",
        "sql": {"ansi": {"enabled": False}, "shuffle.partitions": 4},
        "spark": {"jars": ["a.jar", "b.jar"]},
        "spark.master": "local",
        "fs.s3a.path.style.access": True,
    }
    assert Request.of(given).settings == {
        "spark.driver.memory": "2g",
        "spark.sql.ansi.enabled": "false",
        "spark.sql.shuffle.partitions": "4",
        "spark.jars": "a.jar,b.jar",
        "spark.master": "local",
        "fs.s3a.path.style.access": "true",
    }


def test_a_running_session_says_which_settings_it_does_not_take(spark, caplog):
    with Request(spark, {"spark.driver.memory": "3g"}, "auto", None).opened():
        assert "keeps its own spark.driver.memory" in caplog.text
