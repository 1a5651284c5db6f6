"""Delimited files whose header, quoting or encoding is not declared, and their bad rows."""

import gzip

import pytest
from helpers import TRIPLE, far

from kgeval_spark import InputError, KgevalError
from kgeval_spark.files.columns import Columns
from kgeval_spark.files.reading import Reading, encoding_named
from kgeval_spark.files.small import read_small
from kgeval_spark.graph.io.graph import open_graph, read_graph

HEADER = "subject\tpredicate\tobject\n"
PEOPLE = "Ann,knows,Bob\nBob,knows,Cy\nCy,likes,Tea\nDi,likes,Jam\n"


def saved(folder, content, name="a.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def read(path, columns=None, **options):
    rows = read_small(path, [TRIPLE], Reading(columns=Columns.of(columns), **options)).rows
    return [tuple(map(row.cells.get, TRIPLE)) for row in rows]


def on_runtime(spark, path, **options):
    how = Reading(**options)
    table = read_graph(open_graph(spark, path, how), how, for_joins=False).table
    return list(map(tuple, table.frame.select(*map(table.cell, TRIPLE)).collect()))


@pytest.mark.parametrize(
    "text",
    [
        "start(Author),end(Book),kind\n1,1,WROTE\n2,1,WROTE\n2,3,EDITED\n",
        "drug,interaction,disease\naspirin,treats,pain\n",
        "Subjekt,Prädikat,Objekt\nAnn,kennt,Bob\n",
        "sourceNode,edgeType,targetNode\nAnn,knows,Bob\n",
        "gene,effect,trait\nHGNC:1,RO:2,HP:3\nHGNC:4,RO:5,HP:6\n",
        "Wer,Tut,Wem\n" + PEOPLE,
        "Our graph\nperson,verb,thing\n" + PEOPLE,
        "# who, does, what\n" + PEOPLE,
        *(f"{names}\n{PEOPLE}" for names in ("0,1,2", "_c0,_c1,_c2", "V1,V2,V3", "column0,column1,column2")),
    ],
)
def test_an_unknown_header_is_never_a_belief(tmp_path, text):
    for set_aside in (False, True):
        with pytest.raises(InputError, match=r"header.*--columns"):
            read(saved(tmp_path, text), set_aside_bad_rows=set_aside)


def test_the_advice_on_a_doubtful_first_row_works(tmp_path):
    path = saved(tmp_path, "Wer,tut,Wem\n" + PEOPLE)
    with pytest.raises(InputError, match="--columns 'subject=Wer,predicate=tut,object=Wem'"):
        read(path)
    assert len(read(path, "subject=Wer,predicate=tut,object=Wem")) == 4
    assert len(read(path, TRIPLE)) == 5
    assert len(read(saved(tmp_path, "_c0,_c1,_c2\n" + PEOPLE), TRIPLE)) == 4


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("ann,bob,knows\nbob,cy,knows\ncy,ann,likes\n", "subject,object,predicate"),
        ("1,1,WROTE\n2,1,WROTE\n2,3,EDITED\n", "subject,object,predicate"),
        ("".join(f"Q{i},Q{i + 50},P{i % 3}\n" for i in range(20)), "subject,object,predicate"),
        ("knows,ann,bob\nknows,bob,cy\nlikes,cy,ann\n", "predicate,subject,object"),
        ("# head tail relation\na,b,p\n", "subject,object,predicate"),
    ],
)
def test_columns_that_seem_to_be_in_another_order_must_be_named(tmp_path, text, order):
    with pytest.raises(InputError, match=f"Give --columns {order}, or else"):
        read(path := saved(tmp_path, text))
    assert read(path, order)[-1][1] == text.split()[-1].split(",")[order.split(",").index("predicate")]


@pytest.mark.parametrize(
    "text",
    [
        PEOPLE,
        "Ann,type,Person\n",
        "Paris,subject,Cities\nRome,type,City\n",
        "ann,bornIn,Oslo\nbob,livesIn,Rome\ncy,livesIn,Paris\n",
        "ann,name,Ann\nbob,age,31\ncy,age,40\n",
        "Paris,country,France\nParis,river,Seine\nParis,mayor,Anne\nParis,area,105\n",
        "/m/1,/film/genre,/m/2\n/m/3,/people/born,/m/4\n/m/5,/people/born,/m/4\n",
        "0,1,2\n2,1,3\n",
        "knows,domain,Person\nann,knows,bob\nbob,knows,ann\n",
    ],
)
def test_three_plain_columns_need_no_header(tmp_path, text):
    assert read(saved(tmp_path, text)) == [tuple(line.split(",")) for line in text.split()]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b,p,c;d\n", "its separator may be ';' or ','"),
        ("Source,Target,Type,Label\na,b,Directed,knows\n", "type gives each edge's direction"),
        ("# a note\n" * 50, "its first 50 lines are all comments"),
        ("a p b\nNew York in USA\nc p d\n", "no header names the columns"),
        (f'{HEADER}"#a\\\\b"\tp\tb\n', "line 2: the row's quotes may be text"),
        ("s,p,o\na,p,b\n" + "c,d\n" * 2, "Most rows are bad"),
        ("s,p,o\na,p,b\n" + "c,,d\n" * 2, "Most rows are bad"),
        ('s,p,o\na,p,b\nc,p,"C:\\\\a, b"\n', "line 3: the row has a backslash escape"),
        (f'{HEADER}a\tp\t12" disk\nb\tp\t"the ""Owl"""\n', "line 3: the row's quotes may be text"),
    ],
)
def test_rows_are_not_set_aside_where_the_layout_is_in_doubt(spark, tmp_path, text, message):
    for set_aside in (False, True):
        for reader in (read, lambda path, **options: on_runtime(spark, path, **options)):
            with pytest.raises(InputError, match=message) as refusal:
                reader(saved(tmp_path, text), set_aside_bad_rows=set_aside)
            assert "--set-aside" not in str(refusal.value)


def test_one_file_of_bad_rows_is_not_set_aside_from_a_folder(tmp_path):
    saved(tmp_path, "s,p,o\n" + "a,p,b\n" * 50)
    saved(tmp_path, "s,p,o\n" + "a;p;b\n" * 20, "b.csv")
    with pytest.raises(InputError, match=r"b\.csv, line 2: .* Most rows are bad"):
        read(tmp_path, set_aside_bad_rows=True)


@pytest.mark.runtimes("embedded", "classic")
@pytest.mark.parametrize("comment", ['#   P: "http://x/"\n', '"# a, b"\t\t\n', "! generated-by: us\n"])
def test_any_number_of_comments_may_stand_above_the_header(spark, tmp_path, comment):
    path = saved(tmp_path, comment * 2000 + f'{HEADER}a\tp\t"a ""b"""\n')
    assert read(path) == on_runtime(spark, path) == [("a", "p", 'a "b"')]


@pytest.mark.runtimes("embedded", "classic")
@pytest.mark.parametrize(
    ("cells", "terms"),
    [
        (['"the ""Owl"" inn"', "c:\\"], ['the "Owl" inn', "c:\\"]),
        (['"the \\"Owl\\""', "c:\\", '"c:\\\\\t\\"\r\n\\""'], ['the "Owl"', "c:\\", 'c:\\\t"\r\n"']),
        (['"Bonn, Germany"'], ["Bonn, Germany"]),
        (['"Heroes"', '"Hello, Dolly!"'], None),
        (['"open', "middle", 'closed"'], None),
        (['"Weird" Al', '12" disk', '"a ""b"""'], None),
    ],
    ids=["pandas", "Spark", "Excel", "needless", "far apart", "NELL"],
)
def test_quotes_between_tabs_are_read_as_the_file_shows(spark, tmp_path, cells, terms):
    rows = "a\tp\tb\n" * 20_000 + "".join(f"a\tp\t{cell}\n" for cell in cells)
    path = saved(tmp_path, HEADER + rows, "a.tsv")
    assert sorted(on_runtime(spark, path)) == sorted(found := read(path))
    assert [object for *_, object in found[20_000:]] == (terms or cells)


@pytest.mark.runtimes("classic")
def test_quoting_that_shows_late_in_a_remote_file_is_refused(spark, tmp_path):
    rows = HEADER + "a\tp\tb\n" * 2000
    assert ("a", "p", '12" disk') in on_runtime(spark, far(saved(tmp_path, rows + 'a\tp\t12" disk\n')))
    with pytest.raises(InputError, match="line 2002: the row's quotes may be text"):
        on_runtime(spark, far(saved(tmp_path, rows + 'a\tp\t"12"" disk"\n', "b.tsv")))


def test_a_first_row_that_starts_with_a_quoted_hash_is_no_comment(tmp_path):
    assert read(saved(tmp_path, '"#\\"",p,a\n"#\n",p,b\n')) == [('#"', "p", "a"), ("#\n", "p", "b")]


def test_the_quoting_can_be_given(tmp_path):
    path = saved(tmp_path, f'{HEADER}a\tp\t"c:\\\\"\n')
    found = [read(path, quoting=way)[0][2] for way in ("doubled", "backslash", "raw")]
    assert found == ["c:\\\\", "c:\\", '"c:\\\\"']


@pytest.mark.runtimes("embedded", "classic")
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_a_byte_order_mark_gives_the_encoding(spark, tmp_path, encoding):
    text = "\ufeff" * encoding.endswith("be") + f"{HEADER}Zoë\tp\t上\n"
    path = saved(tmp_path, gzip.compress(text.encode(encoding)), "a.txt.gz")
    assert read(path) == read(path, encoding="cp1252") == on_runtime(spark, path) == [("Zoë", "p", "上")]


def test_a_code_page_must_be_named(tmp_path):
    path = saved(tmp_path, "s|p|o\na|p|b\nポ|p|表\n".encode("shift_jis"))
    with pytest.raises(InputError, match=r"line 3: the text is not UTF-8.* --encoding cp1252\.$"):
        read(path)
    assert read(path, encoding=encoding_named("Shift-JIS"))[1] == ("ポ", "p", "表")
    for name in ("ansi-ish", "base64"):
        with pytest.raises(KgevalError, match="no encoding"):
            encoding_named(name)


@pytest.mark.runtimes("embedded", "classic")
def test_a_runtime_takes_the_given_encoding_and_quoting(spark, tmp_path):
    path = saved(tmp_path, f'{HEADER}Zoë\tp\t"Heroes"\n'.encode("cp1252"))
    assert on_runtime(spark, path, encoding="cp1252", quoting="doubled") == [("Zoë", "p", "Heroes")]


@pytest.mark.runtimes("classic")
def test_long_comments_may_lead_a_remote_file(spark, tmp_path):
    path = saved(tmp_path, "# a note\n" * 42 + f"{HEADER}a\tp\tb\n")
    assert on_runtime(spark, far(path)) == [("a", "p", "b")]


@pytest.mark.parametrize(
    "rows",
    [
        [
            ("Paris", "capitalOf", "France"),
            *((city, "locatedIn", "Italy") for city in ("Rome", "Pisa", "Bari")),
        ],
        [(f"p{i}", ("bornIn", "livesIn")[i % 2], "USA") for i in range(9)],
    ],
)
def test_camel_case_predicates_need_no_header(tmp_path, rows):
    (path := tmp_path / "a.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    assert len(read_small(path, [TRIPLE]).rows) == len(rows)
