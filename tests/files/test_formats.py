"""Graphs in the formats that users have, on the driver and on Spark."""

import bz2
import gzip
import json
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from helpers import TRIPLE, far, with_and_without_java

from kgeval_spark import InputError, KgevalError, belief_id
from kgeval_spark.files.columns import Columns
from kgeval_spark.files.formats.base import Reader
from kgeval_spark.files.formats.registry import FORMATS, Format
from kgeval_spark.files.reading import Reading, format_named
from kgeval_spark.files.small import read_small
from kgeval_spark.files.text import Record
from kgeval_spark.graph.io.sources import read_table, scan_table

X, XSD = "http://x/", "http://www.w3.org/2001/XMLSchema#"
GRAPH = [(f"{X}zoë", f"{X}knows", f"{X}al"), (f"{X}al", f"{X}code", "007"), (f"{X}al", f"{X}name", '"Al"@en')]
NT = f'<{X}zo\\u00EB> <{X}knows> <{X}al> .\n<{X}al> <{X}code> "007" .\n<{X}al> <{X}name> "Al"@EN .\n'
TURTLE = f'@prefix : <{X}> .\n:zoë :knows :al .\n:al :code "007" ; :name """Al"""@en .\n'
XML = f"""<?xml version="1.0"?>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="{X}">
<rdf:Description rdf:about="{X}zoë"><knows><rdf:Description rdf:about="{X}al">
<code>007</code><name xml:lang="en">Al</name></rdf:Description></knows></rdf:Description></rdf:RDF>"""
TSV = "".join("\t".join(row) + "\n" for row in GRAPH)
FILES = {
    "g.nt": NT,
    "g.nq.bz2": NT.replace(" .", f" <{X}g> ."),
    "g.ttl.gz": "\ufeff" + TURTLE,
    "g.trig": TURTLE.replace("\n:zoë", "\n:g { :zoë") + "}",
    "g.rdf": XML,
    "g.tsv.bz2": TSV,
    "g.jsonl": "".join(json.dumps({"Tail": o, "head": s, "relation": p}) + "\n\n" for s, p, o in GRAPH),
    "short.jsonl": "".join(json.dumps(dict(zip("spo", row, strict=True))) + "\n" for row in GRAPH),
    "arrays.jsonl": "".join(json.dumps(row) + "\n" for row in GRAPH),
}


def write(path, text):
    data = text if isinstance(text, bytes) else text.encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes({".gz": gzip.compress, ".bz2": bz2.compress}.get(path.suffix, bytes)(data))
    return path


def how(format=None, columns=None, set_aside=False):
    return Reading(format_named(format), Columns.of(columns), set_aside_bad_rows=set_aside)


def on_driver(path, *extra, **options):
    rows = read_small(path, [TRIPLE], how(**options)).rows
    return sorted(tuple(row.cells.get(name, "") for name in (*TRIPLE, *extra)) for row in rows)


def on_spark(spark, path, *extra, **options):
    table = scan_table(spark, path, [TRIPLE], how(**options))
    assert table.bad is None, table.bad.collect()
    return sorted(map(tuple, table.frame.select(*map(table.cell, (*TRIPLE, *extra))).collect()))


@pytest.mark.parametrize("name", FILES)
def test_every_text_format_gives_the_same_triples(tmp_path, name):
    assert on_driver(write(tmp_path / name, FILES[name])) == sorted(GRAPH)


@with_and_without_java
def test_spark_reads_a_folder_of_them_all_alike(spark, tmp_path):
    for name, text in FILES.items():
        write(tmp_path / "a + 50%" / name, text)
    write(tmp_path / "README.md", "Not data")
    write(tmp_path / "_SUCCESS", "")
    found = on_spark(spark, tmp_path, "graph")
    assert found == on_driver(tmp_path, "graph")
    assert Counter(found) == {(*row, g): count for row in GRAPH for g, count in (("", 7), (f"{X}g", 2))}


@with_and_without_java
def test_parquet_and_delta_tables(spark, tmp_path):
    rows = pa.table(list(zip(*GRAPH, strict=True)), ["head", "relation", "tail"])
    for i in range(3):
        write(tmp_path / "parts" / "_SUCCESS", "")
        (folder := tmp_path / "parts" / f"code=00{i}").mkdir()
        pq.write_table(rows.slice(i, 1), folder / "part.parquet")
    coded = sorted((*row, f"00{i}") for i, row in enumerate(GRAPH))
    assert on_driver(tmp_path / "parts", "code") == on_spark(spark, tmp_path / "parts", "code") == coded

    (tmp_path / "nested" / "more").mkdir(parents=True)
    pq.write_table(rows.slice(0, 1), tmp_path / "nested" / "a.parquet")
    pq.write_table(rows.slice(1).rename_columns(list("spo")), tmp_path / "nested" / "more" / "b.parquet")
    assert on_driver(tmp_path / "nested") == on_spark(spark, tmp_path / "nested") == sorted(GRAPH)

    write_deltalake(tmp_path / "lake" / "delta", rows.slice(0, 1))
    write_deltalake(tmp_path / "lake" / "delta", rows, mode="overwrite")
    assert on_spark(spark, tmp_path / "lake" / "delta") == sorted(GRAPH)
    for name in ("lake", "lake/delta/*.parquet"):
        with pytest.raises(InputError, match="holds a Delta table"):
            on_driver(tmp_path / name)


@with_and_without_java
def test_a_new_format_needs_only_a_reader_and_a_line_in_the_registry(spark, tmp_path, monkeypatch):
    class EdgeFolder(Reader):  # defined here, so that it is sent to Spark's tasks whole
        def records(self, path):
            for file in sorted(Path(path).glob("*.edges")):
                for number, line in enumerate(file.read_text().splitlines(), 1):
                    subject, object = line.split()
                    yield Record(number, [subject, file.stem, object])

    module = SimpleNamespace(
        reader=lambda *_: EdgeFolder(TRIPLE), is_folder=lambda path: any(path.glob("*.edges"))
    )
    monkeypatch.setitem(sys.modules, "kgeval_spark.files.formats.edges", module)
    monkeypatch.setitem(FORMATS, "edges", Format("edges", (), "edges:reader", "edges:is_folder"))
    write(tmp_path / "knows.edges", "a b\nb c\n")
    write(tmp_path / "likes.edges", "c a\n")
    expected = [("a", "knows", "b"), ("b", "knows", "c"), ("c", "likes", "a")]
    assert on_driver(tmp_path) == on_spark(spark, tmp_path) == expected


@pytest.mark.runtimes("connect")
def test_a_document_is_read_alike_here_and_at_a_uri(spark, tmp_path):
    path, bad = write(tmp_path / "g.ttl", TURTLE), write(tmp_path / "bad.ttl", TURTLE + ":a :b .")
    for place in (str, far):
        assert on_spark(spark, place(path)) == sorted(GRAPH)
        with pytest.raises(InputError, match=r"bad\.ttl, line 4: this is not Turtle"):
            on_spark(spark, place(bad))


@pytest.mark.runtimes("connect")
def test_a_catalogs_table(spark):
    spark.createDataFrame(GRAPH, ["head", "relation", "tail"]).createOrReplaceTempView("some_graph")
    assert on_spark(spark, "some_graph", format="catalog") == sorted(GRAPH)
    with pytest.raises(InputError, match="Spark cannot read it"):
        on_spark(spark, "some_graph; DROP VIEW some_graph", format="catalog")


@pytest.mark.runtimes("connect")
def test_a_pattern_matches_columns_by_name_here_and_at_a_uri(spark, tmp_path):
    write(tmp_path / "1.csv", "subject,predicate,object,site\na,p,b,web\n")
    write(tmp_path / "2.csv.gz", 'Tail;Relation;Head\n"d;";p;c\n')
    write(tmp_path / "3.csv.gz", "")
    write(tmp_path / "other.tsv", "x\tp\ty\n")
    write(tmp_path / "_temporary" / "1.csv", "x,p,y\n")
    expected = [("a", "p", "b", "web"), ("c", "p", "d;", "")]
    assert on_driver(tmp_path / "**" / "*.csv*", "site") == expected
    assert on_driver(tmp_path / "_temporary" / "*.csv") == [("x", "p", "y")]
    assert on_spark(spark, far(tmp_path / "*.csv*"), "site") == expected
    with pytest.raises(InputError, match="no file to read"):
        on_spark(spark, far(tmp_path / "*" / "1.csv"))
    with pytest.raises(InputError, match="no such file"):
        on_spark(spark, far(tmp_path / "4.csv"))
    with pytest.raises(InputError, match="no file to read"):
        on_driver(tmp_path / "*.nt")


def test_the_forms_of_n_triples_survive_and_stay_apart(tmp_path):
    forms = {
        '"chat"': "chat",
        '"chat"@fr': '"chat"@fr',
        '"chat"@en-GB': '"chat"@en-gb',
        f'"01"^^<{XSD}integer>': f'"01"^^<{XSD}integer>',
        f'"1"^^<{XSD}integer>': f'"1"^^<{XSD}integer>',
        f'"-13798000000-00-00"^^<{XSD}date>': f'"-13798000000-00-00"^^<{XSD}date>',
        f'"text"^^<{XSD}string>': "text",
        r'"a\tb\n\"c\" \\ \u00E9\U0001F600 # ."': 'a\tb\n"c" \\ é😀 # .',
        '""': '""',
        '" chat"': '" chat"',
        r'"\"chat\"@fr"': r'"\"chat\"@fr"',
        f"<{X}a#b>": f"{X}a#b",
        f'"{X}a#b"': f'"{X}a#b"',
        f'"<{X}a#b>"': f'"<{X}a#b>"',
        "_:b1": "_:b1",
        '"_:b1"': '"_:b1"',
    }
    lines = "".join(f"\t_:s\t<{X}p>  {form} . # a note\r\n" for form in forms)
    found = on_driver(write(tmp_path / "a.nt", f"# first\n\n{lines}"))
    assert found == sorted(("_:s", f"{X}p", term) for term in forms.values())
    assert len({belief_id(*triple) for triple in found}) == len(forms)


def test_unlabelled_blank_nodes_keep_their_ids_as_the_file_changes(tmp_path):
    start = f"@prefix : <{X}> .\n"
    said = ':a :at [ :in [ :zip "1" ] ], [ :in [ :zip "2" ] ] . :b :at [ :in [ :zip "1" ] ], _:mine .\n'
    first = on_driver(write(tmp_path / "1.ttl", start + said))
    later = on_driver(write(tmp_path / "far" / "2.ttl", f"{start}<#me> :has (1 1) .\n{said}"))
    assert set(first) < set(later) and len(set(later)) == 15
    assert len({term for row in first for term in row if term.startswith("_:")}) == 7
    assert (f"{X}b", f"{X}at", "_:mine") in first and later[0][0] == "<#me>"


def test_json_values_stay_as_written(tmp_path):
    lines = '{"s": 1.10, "p": "p", "o": 1e5}\n{"s": "NA", "p": "p", "o": true, "By": ["x", 20]}\n'
    assert on_driver(write(tmp_path / "a.jsonl", lines), "by") == [
        ("1.10", "p", "1e5", ""),
        ("NA", "p", "true", '["x", "20"]'),
    ]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("Thing,Who,Link\nb,a,p\n", "who,link,thing"),
        ("Title\nThing,Who,Link\nb,a,p\n", {"subject": "Who", "object": "thing", "predicate": "link"}),
        ("subject,predicate,object,Real Object\na,p,x,b\n", "object=real object"),
        ("1\tb\ta\tp\n", "-,object,subject,predicate"),
        ("head,relation,tail,note\na,p,b,new\n", "subject,predicate,object,-"),
        ("to,from,link\nb,a,p\n", ["object", "subject", "predicate"]),
    ],
)
def test_columns_can_be_named(tmp_path, text, columns):
    assert on_driver(write(tmp_path / "a.txt", text), columns=columns) == [("a", "p", "b")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.nt", NT + f"<{X}a b> <{X}p> <{X}c> .\n", "line 4: this is not N-Triples .*set-aside-bad-rows"),
        ("a.nt", NT.encode() + b'<a:a> <a:p> "\xe9" .\n', "line 4: the text is not UTF-8"),
        ("a.nt", NT + "x" * 5_000_000, "line 4: the row is longer than 1,000,000"),
        ("a.ttl", TURTLE + ":a :b", "line 4: this is not Turtle"),
        ("a.rdf", XML[:-10], "line 4: this is not RDF/XML"),
        ("a.rdf", XML.replace("?>", ' encoding="Shift_JIS"?>'), "Only UTF-8"),
        ("a.jsonl", '{"s": "a", "p": "p", "o": ["b"]}', "line 1: the object is a list"),
        ("a.jsonl", '{"s": "a", "p": "p", "o": "b"}\n{"s": "a", "p": "p"}', "line 2: .* is empty"),
        ("a.jsonl", '{"s": "a", "p": "p", "o": "b", "o": "c"}', "line 1: an object has one key twice"),
        ("a.jsonl", '{"s": "a", "p": "p", "o": "\\ud800"}', "line 1: .* surrogate"),
        ("a.json", '[\n{"s": "a", "p": "p", "o": "b"},\n]', "line 3: it is not JSON"),
        ("a.csv", "subject,predicate,object\na,p,b\n".encode("utf-16")[:-1], "cannot be read .*utf-16"),
        ("a.txt", NT, "4 fields.*--format"),
        ("a.tsv", "New York\tUnited States\n", "no header names the columns"),
        ("a.zip", "PK", "zip files are not read"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "bytes",
)
def test_a_fault_is_named_with_its_line(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        on_driver(write(tmp_path / name, text))


@pytest.mark.parametrize("columns", ["a,b", "subject=a,thing=b", "a,a,b", "subject=object"])
def test_columns_that_make_no_sense_are_refused(columns):
    with pytest.raises(KgevalError, match="--columns takes"):
        how(columns=columns)


@contextmanager
def small_splits(spark):
    spark.conf.set("spark.sql.files.maxPartitionBytes", "4000")
    try:
        yield
    finally:
        spark.conf.set("spark.sql.files.maxPartitionBytes", "48m")


@pytest.mark.runtimes("classic")
@pytest.mark.parametrize(
    ("odd", "split"),
    [('5" disk', True), ('"a, ""b"""', True), ('"a\n' + 'x,p,""y\n' * 900 + '"', False)],
    ids=["a bare quote", "a quoted value", "a value of many lines"],
)
def test_quotes_keep_a_file_in_one_task_only_if_a_value_spans_lines(spark, tmp_path, odd, split):
    rows = [f"subject {i},p,{odd if i == 300 else i}\n" for i in range(900)]
    path = write(tmp_path / "a.csv", "subject,predicate,object\n" + "".join(rows))
    with small_splits(spark):
        table = scan_table(spark, path, [TRIPLE], how())
    assert (table.frame.rdd.getNumPartitions() > 3) == split
    assert sorted(map(tuple, table.frame.select(*map(table.cell, TRIPLE)).collect())) == on_driver(path)


@pytest.mark.runtimes("embedded", "classic")
def test_lines_are_counted_across_tasks(spark, tmp_path):
    lines = [f"<{X}s{i}> <{X}p> <{X}o{i}> .\n" for i in range(1, 301)]
    lines[6], lines[149], lines[299] = "<a:a> <a:p> .\n", "# a note\n", "nonsense\n"
    paths = [write(tmp_path / "a b.nt", "".join(lines)), write(tmp_path / "b.tsv", "s\tp\to\na\tp\tb\n\nc\n")]
    with small_splits(spark):
        table = scan_table(spark, tmp_path, [TRIPLE], how())
    bad = sorted((row["source"], row["line"], row["row"]) for row in table.bad.collect())
    nt, tsv = map(str, paths)
    assert bad == [(nt, 7, "<a:a> <a:p> ."), (nt, 300, "nonsense"), (tsv, 4, "c")]
    assert table.frame.count() == 298
    small = read_small(tmp_path, [TRIPLE], how(set_aside=True))
    assert [(file, row.line) for file, row in small.set_aside] == [row[:2] for row in bad]
    with pytest.raises(
        InputError, match=r"b\.nt, line 7: .* 3 rows are bad; next are line 300, .*tsv, line 4"
    ):
        read_table(spark, tmp_path, [TRIPLE])


def test_the_public_graphs_load_whole_or_are_refused(data):
    releases = sorted((data / "nell" / "releases").iterdir())
    late, early = (set(on_driver(path)) for path in releases)
    assert (len(early), len(late), len(early & late)) == (13_326, 15_965, 5_441)
    assert len(set(on_driver(data / "dbpedia" / "beliefs.csv"))) == 9_344
    ragged = data / "yago" / "beliefs-ragged.tsv"
    for columns in (None, "id,subject,predicate,object"):
        with pytest.raises(InputError, match=r"line 171: .* 5,291 rows are bad; next are line 172, line 179"):
            on_driver(ragged, columns=columns)


def test_a_comment_of_two_words_is_no_triple(tmp_path, caplog):
    assert on_driver(write(tmp_path / "a.txt", "# our graph\na p b\n")) == [("a", "p", "b")]
    assert "parted by ' '" in caplog.text


def test_links_keep_their_names_and_lead_into_folders(spark, tmp_path):
    (folder := tmp_path / "graph").mkdir()
    (folder / "g.nt.gz").symlink_to(write(tmp_path / "0f3a", gzip.compress(NT.encode())))
    assert on_driver(folder / "g.nt.gz") == on_spark(spark, folder) == sorted(GRAPH)
    (folder / "more").symlink_to(write(tmp_path / "far" / "g.tsv", TSV).parent)
    (folder / "loop").symlink_to(folder)
    assert on_driver(folder) == sorted(GRAPH * 2)
    (folder / "lost.nt").symlink_to(tmp_path / "absent")
    with pytest.raises(InputError, match=r"lost\.nt: it is a link to nothing"):
        on_driver(folder)
