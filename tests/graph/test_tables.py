"""The driver's reader and Spark's must take the same files, and refuse the same."""

import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import TRIPLE
from pyspark.sql import functions as F

from kgeval_spark import InputError, belief_id
from kgeval_spark.files.small import read_rows, read_small
from kgeval_spark.graph.beliefs import read_beliefs
from kgeval_spark.graph.io.sources import read_table
from kgeval_spark.hashing import nodes_of

pytestmark = pytest.mark.runtimes("embedded", "classic")
CLEAN = [("Zoë", "code", "007"), ("NA", "size", "1e5")]
SAVED_AS = {
    "plain.csv": "subject,predicate,object\nZoë,code,007\nNA,size,1e5\n",
    "tabs.tsv": "subject\tpredicate\tobject\nZoë\tcode\t007\nNA\tsize\t1e5",
    "zipped.tsv.gz": "subject\tpredicate\tobject\nZoë\tcode\t007\nNA\tsize\t1e5\n",
    "excel.csv": "\ufeffSubject;Predicate;OBJECT\r\nZoë;code;007\r\n;;\r\n\r\nNA;size;1e5\r\n",
    "title.csv": "Our graph\n\nobject, subject, predicate\n007, Zoë, code\n1e5, NA, size\n",
    "quoted.csv": '"subject","predicate","object",\n"Zoë","code","007",\n"NA","size","1e5",\n',
    "bare.txt": "# from the web\nZoë\tcode\t007\nNA\tsize\t1e5\n",
    "bare.csv": "Zoë,code,007\nNA,size,1e5\n",
    "nell.csv": ",Entity,Probability,Relation,Value\n0,Zoë,1,code,007\n1,NA,1,size,1e5\n",
    "kgtk.tsv": "id\tnode1\tlabel\tnode2\ne1\tZoë\tcode\t007\ne2\tNA\tsize\t1e5\n",
    "kgx.tsv": "relation\tobject\tpredicate\tsubject\nRO:1\t007\tcode\tZoë\nRO:2\t1e5\tsize\tNA\n",
    "weighted.csv": "Source,Type,Target,Value\nZoë,code,007,1\nNA,size,1e5,2\n",
    "marks.tsv": "\ufeffZoë\tcode\t007\n\ufeffNA\tsize\t1e5\n",
    "pasted.tsv": "subject\tpredicate\tobject\u00a0\nZoë\tcode\t007\nNA\tsize\t1e5\n",
    "joined [1] 50%.csv": "subject,predicate,object\nZoë,code,007\nsubject,predicate,object\nNA,size,1e5\n",
}
MALFORMED = [
    (b"subject\tpredicate\tobject\na\tp\tb\n\na\tp\tb\tc\n", "line 4: the row has 4 fields"),
    (b"subject,predicate,object\na,p\n", "line 2: the row has 2 fields"),
    (b'subject,predicate,object\na,p,"b\nc"\na,p,"open\nx,y,z\n', "line 4: the row cannot be split"),
    (b"subject,predicate,object\na,p,b\ncaf\xe9,p,b\n", "line 3: the text is not UTF-8"),
    (b"1,a,p,b\n2,c,p,d\n", "line 1: no header names the columns .* 4 fields"),
    (b"subject,link,object\nc,p,d\n", "line 1: no header names the columns .* --columns"),
    (b"head,tail,relation,source,target\n", "may be head and tail, or source and target"),
    (b"Our graph\na,p,b\nc,p,d\n", "line 1: the row has 1 fields"),
    (b"a,p,b\nsubject,predicate,object\n", "line 1: a full row stands above the header"),
    (b"subject,predicate,object,Object\n", "line 1: two columns are named 'object'"),
    (b"s,p,o\na,p,b\nS,O,P\nc,d,p\n", "line 3: the header is repeated in another order"),
    (b"", "the file is empty"),
]


@pytest.fixture
def read(spark):
    """Read a file on the driver and on a runtime, which must give the same rows or the same refusal."""

    def both(path):
        try:
            rows = [tuple(row.cells[part] for part in TRIPLE) for row in read_rows(path, [TRIPLE])]
        except InputError as error:
            with pytest.raises(InputError) as refusal:
                read_table(spark, path, [TRIPLE]).frame.collect()
            assert refusal.value.line == error.line
            raise refusal.value from None
        table = read_table(spark, path, [TRIPLE])
        assert [tuple(row) for row in table.frame.select(*map(table.cell, TRIPLE)).collect()] == rows
        return rows

    return both


@pytest.mark.parametrize("name", SAVED_AS)
def test_the_ways_people_save_a_table(read, tmp_path, name):
    data = SAVED_AS[name].encode()
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    assert read(tmp_path / name) == CLEAN


def test_quotes_are_text_in_a_tsv_and_quoting_in_a_csv(read, tmp_path):
    (tmp_path / "a.tsv").write_text('subject\tpredicate\tobject\n"Weird" Al\tsaid\t"hi"@en\n')
    (tmp_path / "a.csv").write_text('subject,predicate,object\nc:\\,said,"one, ""two""\nthree"\n')
    assert read(tmp_path / "a.tsv") == [('"Weird" Al', "said", '"hi"@en')]
    assert read(tmp_path / "a.csv") == [("c:\\", "said", 'one, "two"\nthree')]


def test_parquet(read, tmp_path):
    pq.write_table(pa.table({"Subject": ["a"], "predicate": [" p"], "object": [7]}), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == [("a", "p", "7")]
    (tmp_path / "b.parquet").write_text("subject,predicate,object\n")
    with pytest.raises(InputError, match=r"b\.parquet: .*cannot"):
        read(tmp_path / "b.parquet")


@pytest.mark.parametrize(("content", "message"), MALFORMED)
def test_a_malformed_file_is_refused_with_line_and_cause(read, tmp_path, content, message):
    (tmp_path / "bad.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"bad\.csv.*{message}"):
        read(tmp_path / "bad.csv")


@pytest.mark.parametrize("small", [True, False])
def test_an_empty_term_is_refused_with_its_line(spark, tmp_path, small):
    path = tmp_path / "bad.csv"
    path.write_text("subject,predicate,object\na,p,b\n\na,p,\n")
    with pytest.raises(InputError, match="line 4: the subject, predicate or object is empty"):
        read_beliefs(read_table(spark, read_small(path, [TRIPLE]) if small else path, [TRIPLE]))


def test_belief_ids_never_change():
    # printf '1:a1:pb' | sha256sum
    assert belief_id("a", "p", "b") == "b6bb2dde81f162171f4cd4aa0"
    assert belief_id("ab", "c", "d") != belief_id("a", "bc", "d")
    assert belief_id(" <http://x/a> ", "p", "b") == belief_id("http://x/a", "p", "b")


def test_spark_names_beliefs_as_python_does_and_keeps_every_source(spark):
    rows = [
        ("<http://x/é>", "p", "<b>", "web"),
        ("http://x/é", "p", "<b>", "book"),
        ("日本", "q", "<a:b>\n", ""),
    ]
    beliefs = read_beliefs(read_table(spark, spark.createDataFrame(rows, [*TRIPLE, "a.b `c`"]), [TRIPLE]))
    ids = [belief_id(*row[:3]) for row in rows[1:]]
    nodes = nodes_of(ids, beliefs.salt).tolist()
    found = [
        (row.belief_id, row.node, row.subject, [cells["a.b_`c`"] for cells in row.sources])
        for row in beliefs.frame.withColumn("sources", F.col("sources.columns")).orderBy("subject").collect()
    ]
    assert found == [(ids[0], nodes[0], "http://x/é", ["book", "web"]), (ids[1], nodes[1], "日本", [""])]
    assert (beliefs.rows, beliefs.predicates) == (3, {"p": 1, "q": 1})
