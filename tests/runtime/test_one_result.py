"""Every runtime stores the same rows, gives the same batches, and can continue another's store."""

import json
import random
import shutil
from contextlib import nullcontext
from datetime import UTC, date, datetime
from decimal import Decimal
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from helpers import TRIPLE, on_real_spark, one_round, steps, stored, write_table

import kgeval_spark as kg
from kgeval_spark.files import small
from kgeval_spark.graph import frames
from kgeval_spark.graph.io.sources import read_table
from kgeval_spark.runtime.request import Request
from kgeval_spark.store.schemas import SCHEMAS, VIEWS

LABEL = "rdfs:label"
AWKWARD = [
    "Zoë",
    "Zoe\u0308",
    "東京 😀",
    'say "a, b"',
    "two\nlines",
    "back\\slash's",
    "nul\x00",
    "\u00a0space\u00a0",
    "İSTANBUL",
    "<http://x/é>",
    "<not an IRI>",
    "1e-05",
    "NULL",
    "${a} %41 [x]*",
]


@pytest.fixture(scope="module")
def awkward(graph, inputs, tmp_path_factory):
    """The arguments of a build with all that a build can have, and the truth."""
    folder, rng = tmp_path_factory.mktemp("in [1] 50% #é"), random.Random(0)
    people = sorted({subject for subject, predicate, _ in graph.truth if predicate == "bornIn"})
    renamed = dict(zip(people, AWKWARD, strict=False))
    truth = {tuple(renamed.get(term, term) for term in triple): true for triple, true in graph.truth.items()}
    rows = [
        (*triple, rng.choice(AWKWARD), rng.choice(["", "1e-5", "-0.0", "yes"])) for triple in sorted(truth)
    ]
    rows += [(*row[:3], rng.choice(AWKWARD), "3") for row in rng.sample(rows, 40)]
    rows += [(term, LABEL, name, "", "") for term in AWKWARD for name in (f'"{term}"@en', r'"\u00e9"@fr')]
    rows += [(people[-1], LABEL, r"'O\'Brien \\'@en", "", "")]
    rows += [("a", "", "b", "", ""), ("too", "short")]
    signals = [(*triple, rng.choice(["", f"{rng.random():.3e}"])) for triple in sorted(truth)[::2]]
    given = {
        "kg": write_table(folder / "kg.csv", (*TRIPLE, "Found in", "score"), rows),
        "rules": inputs.rules,
        "signals": write_table(folder / "signals.csv", (*TRIPLE, "other"), signals),
        "costs": write_table(folder / "costs.csv", ("predicate", "cost"), [("bornIn", 4), ("isA", 0.3)]),
        "signal_column": "score",
        "group_by": "found in",
        "exclude_predicate": LABEL,
        "set_aside_bad_rows": True,
        "max_groundings_per_head": 1,
        "max_block_size": 300,
    }
    return given, {kg.belief_id(*triple): true for triple, true in truth.items()}


def contents(store):
    """Every row and every step's detail, without what names an attempt or a time."""
    found = {}
    for table in SCHEMAS.keys() - VIEWS.keys() - {"steps"}:
        rows = [
            {k: v for k, v in row.items() if not k.endswith(("attempt_id", "_at"))}
            for row in stored(store, table)
        ]
        found[table] = sorted(map(repr, rows))
    return found | {"build": steps(store)[0].detail}


@on_real_spark
def test_a_store_is_the_same_and_can_change_hands(spark, awkward, tmp_path, monkeypatch):
    monkeypatch.setattr(small, "MAX_DRIVER_ROWS", 10)  # so that each runtime reads the files in its own way
    monkeypatch.setattr("kgeval_spark.runtime.embedded.runtime._GROUPS_AT_ONCE", 2)
    given, truth = awkward
    ways = {"embedded": {"runtime": "embedded"}, "spark": {"spark": spark}}
    stores = {name: tmp_path / name / "a store's #name? {100%}*" for name in ways}
    with patch.object(frames, "TASK_ROWS", 400):
        built = [kg.build(**given, store=stores["embedded"], **ways["embedded"])]
    built.append(kg.build(**given, store=stores["spark"], **ways["spark"]))
    assert [one.runtime for one in built] == list(ways)
    assert built[0] == built[1]
    assert built[0].pieces > 1 and built[0].groundings < built[0].uncapped_groundings
    assert (built[0].duplicates, built[0].rejected, built[0].names) == (40, 2, len(AWKWARD) + 1)
    assert "O'Brien \\" in [row["name"] for row in stored(stores["embedded"], "names")]
    assert contents(stores["embedded"]) == contents(stores["spark"])
    for table in ("beliefs", "features", "blocks"):
        first, second = (DeltaTable(store / table) for store in stores.values())
        assert (first.schema(), first.protocol()) == (second.schema(), second.protocol())
    for store in stores.values():
        files = (store / "blocks").glob("attempt_id=*/*.parquet")
        assert sum(pq.read_metadata(file).num_row_groups for file in files) == built[0].blocks

    monkeypatch.undo()
    here = shutil.copytree(stores["embedded"], tmp_path / "here" / "store")
    options = {"size": 12, "where": {"found in": AWKWARD[:8]}}
    expected = one_round(here, truth, engine="local", **options)
    for name, other in zip(ways, reversed(ways.values()), strict=True):
        assert one_round(stores[name], truth, engine="spark", **other, **options) == expected


def typed_columns():
    rng, count = random.Random(0), 3000
    ordinary = [rng.choice([-1, 1]) * 10 ** rng.uniform(-12, 7) for _ in range(count)]
    edges = [0.0, -0.0, 1e-3, 9.99e-4, 1e-5, 9999999.0, 1e7, 100.0, 0.5, float("inf"), float("nan"), None]
    times = [datetime(2020, 1, 2, 3, 4, 5, micro) for micro in (0, 120_000, 7)] + [datetime(1500, 1, 1)]
    columns = {
        "subject": pa.array([*edges, 123456789012.5, 1e15, *ordinary]),
        "predicate": pa.array([*edges, *ordinary], pa.float32()),
        "object": pa.array([Decimal("1.50"), Decimal("1E-9"), Decimal(0)], pa.decimal128(20, 10)),
        "instant": pa.array([time.replace(tzinfo=UTC) for time in times], pa.timestamp("us", "UTC")),
        "time": pa.array(times, pa.timestamp("us")),
        "day": pa.array([date(987, 6, 5), date(2020, 1, 2)]),
        "flag": pa.array([True, False]),
        "number": pa.array([-(2**63), 7]),
        "bytes": pa.array(["é".encode(), b" a "]),
        "list": pa.array([[1e-5, None], [], None]),
        "struct": pa.array([{"a": None, "b": ["x", "y"]}, {"a": True, "b": None}]),
        "map": pa.array([[("k", 1), ("l", None)]], pa.map_(pa.string(), pa.int32())),
    }
    longest = max(map(len, columns.values()))
    return pa.table(
        {n: pa.concat_arrays([c, pa.nulls(longest - len(c), c.type)]) for n, c in columns.items()}
    )


@pytest.mark.runtimes("classic")
@pytest.mark.parametrize("format", ["parquet", "int96", "delta"])
def test_typed_cells_are_spelled_as_the_jvm_spells_them(spark, tmp_path, format):
    table, path = typed_columns(), tmp_path / ("graph" if format == "delta" else "graph.parquet")
    if format == "delta":
        write_deltalake(path, table)
    elif format == "int96":
        pq.write_table(table.drop_columns("time").slice(0, 4), path, use_deprecated_int96_timestamps=True)
    else:
        pq.write_table(table, path)

    def cells(session):
        return sorted(map(tuple, read_table(session, path, [TRIPLE]).frame.collect()))

    expected = cells(spark)
    with Request.of(None, "embedded").opened() as runtime:
        assert cells(runtime.spark) == expected
    assert len(expected) == (4 if format == "int96" else len(table) - 1)  # one row is empty


def test_a_long_cell_after_many_alike_is_kept(tmp_path):
    """Parquet has no statistics for its row group, and the others say that the column is constant."""
    rows = [("a", "type", "Person"), ("b", "type", "Person"), ("c", "abstract", "x" * 5000)]
    for part in (rows[:2], rows[2:]):
        write_deltalake(tmp_path / "kg", pa.table(list(zip(*part, strict=True)), list(TRIPLE)), mode="append")
    kg.build(tmp_path / "kg", tmp_path / "store", runtime="embedded")
    assert (
        sorted(tuple(row[part] for part in TRIPLE) for row in stored(tmp_path / "store", "beliefs")) == rows
    )


@pytest.mark.parametrize(
    ("objects", "refusal"),
    [
        (pa.array([1, 2], pa.timestamp("ns")), None),
        (pa.array([b"a\xff", b"a\xfe"]), "column object cannot be read as text"),
        (pa.array([b"a\xff", b"a\xfe"]).view(pa.string()), "column object cannot be read as text"),
        (pa.array([1, 2], pa.duration("s")), "The object is stored as duration"),
    ],
    ids=["nanoseconds", "bytes", "bad text", "duration"],
)
def test_different_terms_stay_apart_or_are_refused(tmp_path, monkeypatch, objects, refusal):
    monkeypatch.setattr("kgeval_spark.files.formats.parquet.MAX_DRIVER_ROWS", 1)
    pq.write_table(pa.table([["a", "a"], ["p", "p"], objects], list(TRIPLE)), path := tmp_path / "a.parquet")
    with pytest.raises(kg.KgevalError, match=refusal) if refusal else nullcontext():
        assert kg.build(path, tmp_path / "store", runtime="embedded").beliefs == 2


@pytest.mark.parametrize("number", [2e23, 2.0**-44])
def test_a_term_that_javas_spell_differently_is_left_to_spark(tmp_path, number):
    pq.write_table(pa.table([["a"], ["p"], [number]], list(TRIPLE)), path := tmp_path / "a.parquet")
    with pytest.raises(kg.KgevalError, match=r"The object .* Java 17 and 21 .* --runtime spark"):
        kg.build(path, tmp_path / "store", runtime="embedded")
    pq.write_table(pa.table([["a"], ["p"], [1e-5], [number]], [*TRIPLE, "mass"]), path)
    kg.build(path, tmp_path / "store", runtime="embedded")
    assert [row["belief_id"] for row in stored(tmp_path / "store", "beliefs")] == [
        kg.belief_id("a", "p", "1.0E-5")
    ]


def test_the_embedded_runtime_builds_the_released_graph_as_it_is_stored(released, tmp_path):
    store = released / "store"
    old = steps(store)[0]
    beliefs = [row for row in stored(store, "beliefs") if row["attempt_id"] == old.attempt_id]
    lines = "".join(json.dumps([row[part] for part in TRIPLE]) + "\n" for row in beliefs)
    (tmp_path / "kg.jsonl").write_text(lines)
    kg.build(tmp_path / "kg.jsonl", tmp_path / "new", runtime="embedded")
    assert steps(tmp_path / "new")[0].detail.triples == old.detail.triples
    nodes = [
        {row["belief_id"]: row["node"] for row in rows}
        for rows in (beliefs, stored(tmp_path / "new", "beliefs"))
    ]
    assert nodes[0] == nodes[1]
