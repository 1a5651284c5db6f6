"""Awkward triples, as other programs write them, come back the same or are refused with the cause."""

import csv
import random
import re
from collections import Counter

import duckdb
import pandas as pd
import pyoxigraph as ox
import pytest
from helpers import TRIPLE

from kgeval_spark import InputError, belief_id
from kgeval_spark.files.small import read_small
from kgeval_spark.graph.io.sources import read_table

X = "http://x/"
PIECES = [
    *'""\\\\,;|\t\n\'# ',
    "\r\n",
    '\\"',
    '""',
    "\\n",
    "Owl",
    "Zoë",
    "東京",
    "😀",
    "NA",
    "007",
    "1e5",
    "=1",
]
CAUSES = "backslash escape|quotes may be text|separator may be|may be a header|columns may be"


def graphs(count):
    """Each graph draws on a few pieces, so that little else in its file shows how it is quoted."""
    for seed in range(count):
        rng = random.Random(seed)
        pieces = rng.sample(PIECES, rng.randint(1, 5))
        terms = ["".join(rng.choices(pieces, k=rng.randint(1, 4))).strip() or "x" for _ in range(12)]
        subjects = [f"s{i}{rng.choice(['', term])}" for i, term in enumerate(terms)]
        yield [(subjects[i], f"p{i % 2}", terms[i]) for i in range(rng.randint(1, 12))]


def frame_of(triples):
    return pd.DataFrame(triples, columns=list(TRIPLE))


def with_csv(triples, path, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows([TRIPLE, *triples])


def with_duckdb(triples, path, options=""):
    duckdb.register("graph", frame_of(triples).astype(object))
    duckdb.sql(f"COPY graph TO '{path}' {options}")


WRITERS = {
    "pandas.csv": lambda triples, path: frame_of(triples).to_csv(path),
    "pandas.tsv": lambda triples, path: frame_of(triples).to_csv(path, sep="\t", index=False),
    "bare.tsv": lambda triples, path: frame_of(triples).to_csv(path, sep="\t", index=False, header=False),
    "pandas.jsonl": lambda triples, path: frame_of(triples).to_json(path, orient="records", lines=True),
    "pandas.parquet": lambda triples, path: frame_of(triples).to_parquet(path),
    "python.csv": with_csv,
    "python.tsv": lambda triples, path: with_csv(triples, path, dialect="excel-tab"),
    "duckdb.csv": with_duckdb,
    "duckdb.tsv": lambda triples, path: with_duckdb(triples, path, "(DELIMITER '\t')"),
    "duckdb.json": with_duckdb,
}


def beliefs_in(path):
    return Counter(belief_id(*map(row.cells.get, TRIPLE)) for row in read_small(path, [TRIPLE]).rows)


def is_read(path, triples):
    try:
        found = beliefs_in(path)
    except InputError as error:
        cause = error.cause
    else:
        assert found == Counter(belief_id(*triple) for triple in triples), triples
        return True
    assert re.search(CAUSES, cause), triples
    return False


@pytest.mark.parametrize("name", WRITERS)
def test_tables_come_back(tmp_path, name):
    read = 0
    for triples in graphs(100):
        WRITERS[name](triples, tmp_path / name)
        read += is_read(tmp_path / name, triples)
    assert read >= 95


def test_rdf_comes_back(tmp_path):
    typed = [("42", "integer"), ("1.5", "decimal"), ("true", "boolean"), ("2020-01-01", "date")]
    others = [
        ox.Literal(text, datatype=ox.NamedNode(f"http://www.w3.org/2001/XMLSchema#{kind}"))
        for text, kind in typed
    ]
    for triples in graphs(40):
        plain, store = [text for *_, text in triples if not text.startswith('"')], ox.Store()
        objects = [*(ox.Literal(text, language=tag) for *_, text in triples for tag in (None, "en")), *others]
        store.extend(ox.Quad(ox.NamedNode(f"{X}s"), ox.NamedNode(f"{X}p"), one) for one in objects)
        for name in ("a.nt", "a.ttl"):
            store.dump(tmp_path / name, from_graph=ox.DefaultGraph())
        found = beliefs_in(tmp_path / "a.nt")
        assert found == beliefs_in(tmp_path / "a.ttl")
        assert len(found) == len(store)
        assert {belief_id(f"{X}s", f"{X}p", text) for text in plain} <= found.keys()


@pytest.mark.runtimes("classic")
@pytest.mark.parametrize("options", [{}, {"header": True}, {"header": True, "sep": "\t"}], ids=str)
def test_sparks_own_files_come_back(spark, tmp_path, options):
    every = list(graphs(100))
    rows = [(i, *triple) for i, triples in enumerate(every) for triple in triples]
    frame = spark.createDataFrame(rows, ["graph", *TRIPLE]).coalesce(1)
    frame.write.partitionBy("graph").csv(str(tmp_path / "parts"), **options)
    assert sum(is_read(tmp_path / "parts" / f"graph={i}", triples) for i, triples in enumerate(every)) >= 90

    frame.drop("graph").write.csv(str(tmp_path / "whole"), **options)
    table = read_table(spark, tmp_path / "whole", [TRIPLE])
    found = table.frame.select(*map(table.cell, TRIPLE)).collect()
    assert sorted(map(tuple, found)) == sorted(row[1:] for row in rows)


@pytest.mark.runtimes("embedded", "classic")
@pytest.mark.parametrize("name", ["pandas.csv", "pandas.tsv", "python.tsv"])
def test_a_runtime_splits_them_as_the_driver_does(spark, tmp_path, name):
    triples = [triple for some in graphs(100) for triple in some]
    WRITERS[name](triples, tmp_path / name)
    table = read_table(spark, tmp_path / name, [TRIPLE])
    assert sorted(map(tuple, table.frame.select(*map(table.cell, TRIPLE)).collect())) == sorted(triples)
