"""A negated statement is a belief of its own, however it is marked and whoever reads it."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import TRIPLE, stored, write_table

import kgeval_spark as kg
from kgeval_spark.files.columns import Columns
from kgeval_spark.files.inputs import preread
from kgeval_spark.files.reading import PLAIN, Reading
from kgeval_spark.files.small import read_small
from kgeval_spark.graph.io.graph import open_graph, read_graph

MARKS = {
    "negated": (["True", "1", "NOT"], ["False", "", "0", "NA"]),
    "isNegated": (["yes"], ["no"]),
    "negated:boolean": (["true"], ["false"]),
    "predicate_modifier": (["Not"], [""]),
    "Qualifier": (["NOT", "NOT|contributes_to", "['NOT']"], ["", "contributes_to", "notable", "not yet"]),
    "assertion": (["absent"], ["present"]),
    "properties": (
        ['{"negated": true}', '{"negation": "yes", "a": 2}', "{'is_negated': 1}"],
        ['{"negated": false}', '{"negated": 0}', '{"negation": "none"}'],
    ),
    "not.sure": ([], ["1"]),
    "sentiment.neg": ([], ["1", "0.2"]),
}
EDGES = [("a", "treats", "x", False), ("b", "treats", "x", True), ("a", "treats", "x", True)]


def predicates(spark, path, how=PLAIN):
    small = read_small(path, [TRIPLE], how)
    table = read_graph(open_graph(spark, path, how), how, for_joins=False).table
    found = sorted(table.frame.select(*map(table.cell, TRIPLE[:2])).collect())
    assert list(map(tuple, found)) == sorted(
        (row.cells["subject"], row.cells["predicate"]) for row in small.rows
    )
    return [row.cells["predicate"] for row in small.rows]


@pytest.mark.runtimes("embedded", "classic")
def test_every_marker_is_read_alike_on_the_driver_and_on_a_runtime(spark, tmp_path):
    cases = [(name, word, i) for name, both in MARKS.items() for i in (0, 1) for word in both[i]]
    rows = [
        (n, "<x:p>", "o", *(word * (one == name) for one in MARKS)) for n, (name, word, _) in enumerate(cases)
    ]
    rows += [
        ("s", one, "o", flag, *[""] * (len(MARKS) - 1))
        for one in ("NOT|x:p", "not x:p")
        for flag in ("", "t")
    ]
    found = predicates(spark, write_table(tmp_path / "a.tsv", (*TRIPLE, *MARKS), rows, "\t"))
    assert found == [*("<x:p>" if asserted else "not x:p" for *_, asserted in cases), *["not x:p"] * 4]


def test_gene_ontology_annotations_and_json_lines(spark, tmp_path):
    (path := tmp_path / "a.gaf").write_text(
        "!gaf-version: 2.2\nDB\tP1\tNOT|enables\tGO:1\nDB\tP2\tenables\tGO:1\n"
    )
    how = Reading(columns=Columns.of("-,subject,predicate,object"))
    assert predicates(spark, path, how) == ["not enables", "enables"]
    edges = [
        {"s": "a", "p": "p", "o": "b"} | more for more in ({}, {"negated": True}, {"qualifiers": ["NOT"]})
    ]
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, edges)))
    assert predicates(spark, path) == ["p", "not p", "not p"]


@pytest.mark.parametrize(("name", "word"), [("negated", "maybe"), ("polarity", "Negative")])
def test_a_marker_in_doubt_is_refused(spark, tmp_path, name, word):
    path = write_table(tmp_path / "a.csv", (*TRIPLE, name), [("a", "p", "b", ""), ("a", "p", "c", word)])
    for read in (
        lambda: read_small(path, [TRIPLE]),
        lambda: read_graph(open_graph(spark, path, PLAIN), PLAIN, False),
    ):
        with pytest.raises(kg.InputError, match=f"line 3: {name} is '{word}', which may or may not negate"):
            read()


def test_a_build_keeps_a_statement_apart_from_its_opposite(spark, tmp_path):
    frame = spark.createDataFrame(EDGES, [*TRIPLE, "negated"])
    signals = spark.createDataFrame([(*edge, i) for i, edge in enumerate(EDGES)], [*frame.columns, "score"])
    kg.build(frame, tmp_path / "store", signals=signals, spark=spark)
    scores = {row["node"]: row["signals"] for row in stored(tmp_path / "store", "features")}
    found = {
        (row["subject"], row["predicate"]): scores[row["node"]]
        for row in stored(tmp_path / "store", "beliefs")
    }
    assert found == {("a", "treats"): [0], ("b", "not treats"): [1], ("a", "not treats"): [2]}


@pytest.mark.parametrize("local_names", [False, True])
def test_a_negated_statement_is_no_hit_for_the_assertion(tmp_path, local_names):
    frame = pd.DataFrame(EDGES, columns=[*TRIPLE, "negated"]).assign(predicate="biolink:treats")
    frame.to_csv(tmp_path / "gold.csv")
    found = [("b", "biolink:treats", "x"), ("b", "not biolink:treats", "x")]
    for gold in (frame, tmp_path / "gold.csv"):
        assert [kg.score_triples([one], gold, tau=0, local_names=local_names).precision for one in found] == [
            0,
            1,
        ]


def test_a_count_of_negative_votes_does_not_negate(tmp_path):
    path = write_table(tmp_path / "a.csv", (*TRIPLE, "pos", "neg"), [(*"apb", 3, 0), (*"cpd", 3, 1)])
    with pytest.raises(kg.InputError, match="line 3: neg is '1'"):
        read_small(path, [TRIPLE])


@pytest.mark.runtimes("embedded", "classic")
@pytest.mark.parametrize(
    "properties",
    [
        pa.array([{"a": None, "isNegated": True}, {"a": 1, "isNegated": False}, None]),
        pa.array([[("negated", "true")], [("negated", "false")], None], pa.map_(pa.string(), pa.string())),
    ],
    ids=["struct", "map"],
)
def test_a_flag_within_a_typed_column_negates(spark, tmp_path, properties):
    table = pa.table([list("abc"), ["p"] * 3, ["o"] * 3, properties], [*TRIPLE, "properties"])
    pq.write_table(table, path := tmp_path / "a.parquet")
    stated = ["not p", "p", "p"]
    assert predicates(spark, path) == stated
    assert [row.cells["predicate"] for row in preread(table, [TRIPLE]).rows] == stated
    frame = open_graph(spark, spark.read.parquet(str(path)), PLAIN)
    assert [row[1] for row in sorted(frame.frame.select(*map(frame.cell, TRIPLE)).collect())] == stated
