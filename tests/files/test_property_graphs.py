"""The output of language-model pipelines, Neo4j's files and GraphML."""

import json

import networkx as nx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import TRIPLE, with_and_without_java
from test_formats import on_driver, on_spark, write

import kgeval_spark as kgeval
from kgeval_spark import InputError, belief_id
from kgeval_spark.files.formats import base
from kgeval_spark.files.formats.property_graphs import edges, nodes
from kgeval_spark.files.reading import PLAIN, Reading
from kgeval_spark.files.small import read_small
from kgeval_spark.files.table import NAMES_A_BELIEF
from kgeval_spark.graph.beliefs import distinct_triples, named_node, read_beliefs
from kgeval_spark.graph.io.sources import read_table, scan_table

DESCRIBED = ("edge_statement", "evidence", "source_document", "subject_type", "object_type", "weight")
ANN = ("ANN", "related to", "INN", 'Ann runs the "Owl"', '["One.", "Two."]', "a.txt", "PERSON", "", "2.0")
BO = ("BO", "related to", "ANN", "Bo knows Ann.", "Two.", "a.txt", "PERSON", "PERSON", "1.0")
WROTE = [("Jane Austen", "WROTE", 'The "Owl", a tale', "Person", "Book", "1815")]
TYPED = ("subject_type", "object_type", "year")


def graphrag(folder, old=False):
    said = (lambda text: f'"{text}"') if old else str
    document = {"document_ids": [["d"]] * 2} if old else {"document_id": ["d"] * 2}
    tables = {
        "relationships": {
            "source": [said("ANN"), said("BO")],
            "target": [said("INN"), said("ANN")],
            "description": [said(ANN[3]), said(BO[3])],
            "weight": [2.0, 1.0],
            "text_unit_ids": [["1", "2"], ["2"]],
            "description_embedding": [[0.5]] * 2,
        },
        "entities": {"name" if old else "title": [said("ANN"), said("BO")], "type": [said("PERSON")] * 2},
        "text_units": {"id": ["1", "2"], "text": ["One.", "Two."], **document},
        "documents": {"id": ["d"], "title": ["a.txt"]},
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, columns in tables.items():
        pq.write_table(pa.table(columns), folder / f"{'create_final_' * old}{name}.parquet")
    return folder


def lightrag(folder, old=False):
    said, graph = (lambda text: f'"{text}"') if old else str, nx.DiGraph()
    graph.add_nodes_from([said("ANN"), said("BO")], entity_type=said("PERSON"))
    for row, ids in ((ANN, "1<SEP>2"), (BO, "2")):
        about = {"description": said(row[3]), "weight": float(row[-1]), "keywords": "k", "source_id": ids}
        graph.add_edge(said(row[0]), said(row[2]), **about, **{} if old else {"file_path": "a.txt"})
    document = "a.txt" if old else "doc-1"
    chunks = {id: {"content": text, "full_doc_id": document} for id, text in (("1", "One."), ("2", "Two."))}
    write(folder / "kv_store_text_chunks.json", json.dumps(chunks))
    nx.write_graphml(graph, folder / "graph_chunk_entity_relation.graphml")
    return folder


def files(folder, texts):
    for name, text in texts.items():
        write(folder / name, text)
    return folder


def graphml(body, keys=""):
    return f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{keys}<graph>\n{body}</graph></graphml>'


AUTHOR = {"type": "node", "id": "0", "labels": ["Person"], "properties": {"name": "Jane Austen"}}
BOOK = {"type": "node", "id": "1", "labels": ["Book"], "properties": {"title": WROTE[0][2], "year": 1}}
LINK = {"id": "0", "type": "relationship", "label": "WROTE", "properties": {"year": 1815}}
LINK |= {"start": {"id": "0", "labels": ["Person"]}, "end": {"id": "1", "labels": ["Book"]}}
ENDS = {"source": {"id": "Jane Austen", "type": "Person"}, "target": {"id": WROTE[0][2], "type": "Book"}}
DOCUMENT = {
    "nodes": list(ENDS.values()),
    "relationships": [{**ENDS, "type": "WROTE", "properties": {"year": 1815}}],
    "source": {"id": None, "metadata": {"source": "a.txt"}, "page_content": "She wrote it."},
}
OWL_ID = WROTE[0][2].replace('"', " ")
STORE = {
    "nodes": {
        "c": {"label": "text_chunk", "properties": {"file_name": "a.txt"}, "text": "She wrote it."},
        "Jane Austen": {"label": "Person", "name": "Jane Austen"},
        OWL_ID: {"label": "Book", "name": WROTE[0][2]},
    },
    "relations": {
        "1": {"label": "SOURCE", "source_id": "c", "target_id": "doc"},
        "2": {"label": "WROTE", "source_id": "Jane Austen", "target_id": OWL_ID}
        | {"properties": {"year": 1815, "triplet_source_id": "c"}},
    },
    "triplets": [["c", "SOURCE", "doc"], ["Jane Austen", "WROTE", OWL_ID]],
}
TITLE = '"The ""Owl"", a tale"'
APOC_ROWS = (
    f'"0",":Person","Jane Austen","","",,,,\n"1",":Book","",{TITLE},"1",,,,\n,,,,,"0","1","WROTE","1815"\n'
)
ONE_FILE = {
    "all.csv": '"_id","_labels","name","title","year","_start","_end","_type","year"\n' + APOC_ROWS,
    "typed.csv": "_id:id,_labels:label,name,title,year:int,_start:id,_end:id,_type:label,year:int\n"
    + APOC_ROWS,
    "lines.json": "\n".join(map(json.dumps, [AUTHOR, BOOK, LINK])),
    "array.json.gz": json.dumps([LINK, AUTHOR, BOOK], indent=1, sort_keys=True),
    "json.json": json.dumps({"nodes": [AUTHOR, BOOK], "rels": [LINK]}),
    "keys.json": json.dumps({"nodes": {"0": AUTHOR, "1": BOOK}, "rels": {"0": LINK}}),
    "query.json": json.dumps({"p": {"length": 1, "rels": [LINK], "nodes": [AUTHOR, BOOK]}}),
    "document.json": "\ufeff" + json.dumps(DOCUMENT, indent=2),
    "documents.json": json.dumps([{"nodes": [], "relationships": []}, DOCUMENT]),
    "documents.jsonl": json.dumps(DOCUMENT | {"nodes": DOCUMENT["nodes"] * 2000}) + "\n",
    "store.json": json.dumps(STORE),
    "apoc.xml": graphml(
        '<node id="n0" labels=":Person"><data key="name">Jane Austen</data></node>'
        f'<node id="n1" labels=":Book"><data key="title">{WROTE[0][2]}</data></node>'
        '<edge id="e0" source="n0" target="n1" label="WROTE"><data key="year">1815</data></edge>'
    ),
}
IMPORT = {
    "authors_header.csv": "id:ID(Author),name,:LABEL\n",
    "authors-part1.csv.gz": "1,Jane Austen,Person\n",
    "books.tsv": f"id:ID(Book)\ttitle\n1\t{TITLE}\n",
    "wrote/header.csv": ":START_ID(Author),year:int,:END_ID(Book),:TYPE,x:IGNORE\r\n",
    "wrote/part-0.csv": "1,1815,1,WROTE,y\r\n",
    "README.txt": "How to import these",
}


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize(
    ("tool", "place"),
    [
        (graphrag, ""),
        (graphrag, "output"),
        (graphrag, "output/1/artifacts"),
        (lightrag, ""),
        (lightrag, "rag_storage"),
    ],
)
def test_a_tools_output_has_statements_and_their_passages(tmp_path, tool, place, old):
    tool(tmp_path / place, old)
    write(tmp_path / "input" / "a.txt", "One. Two.")
    assert on_driver(tmp_path, *DESCRIBED) == [ANN, BO]


def test_the_graphs_own_file_gives_the_same_beliefs_and_says_what_it_lacks(tmp_path, caplog):
    for file in (*graphrag(tmp_path / "a").glob("rel*"), *lightrag(tmp_path / "b", True).glob("*.graphml")):
        assert on_driver(file, "edge_statement", "evidence") == [(*ANN[:4], ""), (*BO[:4], "")]
    assert caplog.text.count("have no evidence") == 2


def test_several_runs_are_not_mixed_and_a_table_is_not_taken_for_a_run(tmp_path):
    for run in "12":
        graphrag(tmp_path / "output" / run / "artifacts")
    with pytest.raises(InputError, match="it holds 2 graphs"):
        on_driver(tmp_path)
    table = {"source": ["a"], "type": ["p"], "target": ["b"], "description": ["d"]}
    pq.write_table(pa.table(table), tmp_path / "relationships.parquet")
    assert on_driver(tmp_path / "relationships.parquet", "description") == [("a", "p", "b", "d")]


def test_the_public_folders_have_the_counts_of_the_tools_own_files(data):
    written = nx.read_graphml(data / "lightrag" / "graph_chunk_entity_relation.graphml")
    counts = pq.read_metadata(data / "graphrag" / "relationships.parquet").num_rows, len(written.edges)
    for tool, count in zip(("graphrag", "lightrag"), counts, strict=True):
        rows = read_small(data / tool, [TRIPLE]).rows
        assert len({row.belief() for row in rows}) == len(rows) == count
        assert all(row.cells["evidence"] and "<SEP>" not in row.cells["edge_statement"] for row in rows)


@pytest.mark.parametrize("name", ONE_FILE)
def test_one_graph_gives_the_same_belief_in_every_format(tmp_path, name):
    assert on_driver(write(tmp_path / name, ONE_FILE[name]), *TYPED) == WROTE


def test_graph_documents_bring_their_text(tmp_path, caplog):
    stores = {"storage/property_graph_store.json": json.dumps(STORE), "storage/docstore.json": "{}"}
    files(tmp_path, stores | {"storage/graph_store.json": '{"graph_dict": {}}'})
    for path in (tmp_path, write(tmp_path / "a.json", json.dumps(DOCUMENT))):
        assert on_driver(path, "evidence", "source_document") == [(*WROTE[0][:3], "She wrote it.", "a.txt")]
    assert "1 relations link chunks" in caplog.text
    older = write(tmp_path / "old.json", '{"graph_dict": {"a": [["p", "b"], ["q", 7]], "b": []}}')
    assert on_driver(older) == [("a", "p", "b"), ("a", "q", "7")]


@with_and_without_java
def test_a_runtime_reads_them_as_the_driver_does(spark, tmp_path):
    assert on_spark(spark, graphrag(tmp_path / "a"), *DESCRIBED) == [ANN, BO]
    assert on_spark(spark, lightrag(tmp_path / "b"), *DESCRIBED) == [ANN, BO]
    assert on_spark(spark, files(tmp_path / "c", IMPORT), *TYPED) == WROTE
    some = {name: ONE_FILE[name] for name in ("all.csv", "lines.json", "document.json", "store.json")}
    assert on_spark(spark, files(tmp_path / "d", some), *TYPED) == WROTE * 4
    alone = write(tmp_path / "e.csv", ':START_ID(A),:END_ID(B),:TYPE,note\n1,1,P,"x\ny"\n')
    assert on_spark(spark, alone, "note") == [("A 1", "P", "B 1", "x\ny")]


@with_and_without_java
def test_a_statement_is_part_of_a_beliefs_id(spark, tmp_path):
    statements = ["", "é one", "two", "two"]
    path = write(
        tmp_path / "a.csv", "s,p,o,Edge Statement\n" + "".join(f"a,p,b,{one}\n" for one in statements)
    )
    beliefs = read_beliefs(scan_table(spark, path, [TRIPLE], PLAIN))
    found = dict(beliefs.frame.select("belief_id", "node").collect())
    assert set(found) == {belief_id("a", "p", "b", one) for one in statements} and len(found) == 3
    assert belief_id("a", "p", "b") in found
    assert (distinct_triples(beliefs).facts.count(), distinct_triples(beliefs).predicates) == (1, {"p": 1})
    assert {row.belief() for row in read_small(path, NAMES_A_BELIEF).rows} == set(found)
    table = read_table(spark, path, NAMES_A_BELIEF)
    assert {node for (node,) in table.frame.select(named_node(table, 0)).collect()} == set(found.values())


def test_the_commands_take_a_folder(spark, tmp_path):
    folder = files(tmp_path / "import", IMPORT)
    assert kgeval.build(graphrag(tmp_path / "rag"), store=tmp_path / "s", spark=spark).beliefs == 2
    assert kgeval.mine(folder, spark=spark).beliefs == 1
    assert kgeval.score_triples(folder, [WROTE[0][:3]]).precision == 1


def test_an_import_folder_joins_headers_nodes_and_id_spaces(tmp_path):
    found = on_driver(files(tmp_path, IMPORT), *TYPED, "subject_id", "object_id")
    assert found == [(*WROTE[0], "Author 1", "Book 1")]


def test_nodes_of_one_name_stay_apart(tmp_path):
    places = ":ID,name,:LABEL\n1,Paris,City\n2,Paris,City\n3,Paris,Person;Myth\n4,,City\n5,Rome,City\n"
    links = ":START_ID,:END_ID\n1,2\n3,4\n5,6\n"
    assert on_driver(files(tmp_path, {"n.csv": places, "relationships_NEAR.csv": links}), "subject_type") == [
        ("Paris (1)", "NEAR", "Paris (2)", "City"),
        ("Paris (Person, Myth)", "NEAR", "4", '["Person", "Myth"]'),
        ("Rome", "NEAR", "6", "City"),
    ]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        (":START_ID(Author),:END_ID(Book),:TYPE\n1,1,P\n", ("Author 1", "P", "Book 1", "", "")),
        ("to:END_ID;from:START_ID;t:TYPE;negated:boolean\nb;a;P;false\n", ("a", "P", "b", "false", "")),
        (":START_ID,:END_ID,relation,by:string[]\na,b,P,x;y\n", ("a", "P", "b", "", '["x", "y"]')),
        (":START_ID(A),:START_ID(A),:END_ID(A),:TYPE\n1,2,3,P\n", ("A 12", "P", "A 3", "", "")),
    ],
)
def test_a_file_of_relationships_needs_no_nodes(tmp_path, text, row):
    assert on_driver(write(tmp_path / "rels.csv", text), "negated", "by") == [row]


def test_graphml_as_networkx_and_yed_write_it(tmp_path, caplog):
    graph = nx.MultiDiGraph()
    graph.add_node("Ann", label="Person")
    graph.add_edge("Ann", "007", relation="knows", description="Since school", negated=True, subject="s")
    graph.add_edge("Ann", "007", description="They met.")
    graph.add_edge("Ann", "Bo", kind="likes")
    nx.write_graphml(graph, path := tmp_path / "a.graphml")
    assert on_driver(path, "edge_statement", "subject_column")[1:] == [
        ("Ann", "related to", "007", "They met.", ""),
        ("Ann", "related to", "Bo", "", ""),
    ]
    first = read_small(path, [TRIPLE]).rows[0].cells
    assert (first["description"], first["negated"], first["subject_column"]) == ("Since school", "True", "s")
    assert "1 edges have no type" in caplog.text and "kind" in caplog.text
    nx.write_graphml(nx.MultiDiGraph([("a", "b", "owns", {"kind": "likes"})]), path)
    assert on_driver(path) == [("a", "owns", "b")]
    assert on_driver(path, columns="predicate=kind") == [("a", "likes", "b")]

    drawn = (
        '<data key="g"><y:Shape xmlns:y="y"><y:{0}Label>{1}<y:Model/></y:{0}Label></y:Shape></data>'.format
    )
    keys = '<key id="g" yfiles.type="x"/><key id="w" for="edge" attr.name="weight"><default>1</default></key>'
    body = f'<node id="n0">{drawn("Node", "A &amp; B")}<graph><node id="n1">{drawn("Node", "C")}</node>'
    body += f'<edge source="n0" target="n1">{drawn("Edge", "has")}</edge></graph></node>'
    assert on_driver(write(path, graphml(body, keys)), "weight", "g") == [("A & B", "has", "C", "1", "")]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"a.graphml": '<!DOCTYPE g [<!ENTITY e "x">]>' + graphml("&e;")}, "XML entity e"),
        ({"a.graphml": '<!DOCTYPE g SYSTEM "g.dtd">' + graphml("&e;")}, "XML entity e"),
        ({"a.graphml": graphml('<edge source="a" target="b"/>')[:-5]}, "line 2: this is not GraphML"),
        ({"a.graphml": graphml('<edge source="a"/>')}, "line 2: a <edge> has no target"),
        ({"a.graphml": graphml('<edge source="a" target="b"/><hyperedge/>')}, "a hyperedge is no triple"),
        ({"a.json": json.dumps(DOCUMENT)[:-5]}, "it is not JSON"),
        ({"a.json": json.dumps(DOCUMENT) + '\n{"nodes": []}'}, "line 2: a graph document needs"),
        ({"a.json": '{"relationships": [{"source": "a", "type": "p"}]}'}, "object is empty"),
        ({"a.json": '{"lc": 1, "type": "not_implemented", "id": ["GraphDocument"]}'}, "model_dump"),
        ({"a.json": json.dumps(LINK) + '\n{"type": "edge"}'}, "line 2: it holds no node"),
        ({"a.csv": ONE_FILE["all.csv"] + ",,,,,0,7,P,"}, "line 5: its _start or _end is no node"),
        ({"n.csv": "id:ID,name,:LABEL\n1,a,B\n"}, "give its folder"),
        ({"rels.csv": ":START_ID,:END_ID\n1,2\n"}, "have no type"),
        (IMPORT | {"more.csv": "1,2,P\n"}, "more.csv: it has no Neo4j header"),
        (IMPORT | {"wrote/part-1.csv": "\n1,2\n"}, "line 2: in part-1.csv, the row has 2 fields"),
        (IMPORT | {"authors-part2.csv": "1,Other,Person\n"}, "two nodes have the id Author 1"),
    ],
)
def test_a_fault_is_refused_with_its_cause(tmp_path, texts, message):
    with pytest.raises(InputError, match=message):
        on_driver(files(tmp_path, texts))


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(edges, "MAX_EVIDENCE_CHARS", 6)
    assert on_driver(graphrag(tmp_path / "a"), "evidence")[0][3] == '["One.", "Tw"]'
    monkeypatch.setattr(nodes, "MAX_NODES", 1)
    with pytest.raises(InputError, match="it may have 1"):
        on_driver(files(tmp_path / "b", IMPORT))
    monkeypatch.setattr(base, "MAX_WHOLE_BYTES", 100)
    packed = write(tmp_path / "c.json.gz", ONE_FILE["document.json"])
    for path in (tmp_path / "a", lightrag(tmp_path / "d"), packed):
        with pytest.raises(InputError, match="may have 100 bytes"):
            on_driver(path)


INN = r'"Zoë \"Owl\"' + '\r\ninn"'
DIALECTS = {
    "plain": {"a.csv": f":START_ID,:END_ID,:TYPE\n{INN},b,T\n"},
    "arrays": {"a.csv": f":START_ID,:END_ID,:TYPE,x:int[]\n{INN},b,T,1;2\n"},
    "folder": {"n.csv": f":ID,name\n1,{INN}\n", "r.csv": ":START_ID,:END_ID,:TYPE\n1,b,T\n"},
    "apoc": {"a.csv": f"_id,name,_start,_end,_type\n1,{INN},,,\n2,b,,,\n,,1,2,T\n"},
}


@pytest.mark.parametrize("kind", DIALECTS)
@pytest.mark.parametrize("saved_as", ["cp1252", "utf-16"])
def test_neo4js_tables_obey_the_encoding_and_the_quoting(spark, tmp_path, kind, saved_as):
    for name, text in DIALECTS[kind].items():
        write(tmp_path / "in" / name, text.encode(saved_as))
    how, triple = Reading(encoding="cp1252", quoting="backslash"), ('Zoë "Owl"\r\ninn', "T", "b")
    [row] = read_small(tmp_path / "in", [TRIPLE], how).rows
    assert tuple(row.cells[part] for part in TRIPLE) == triple
    table = scan_table(spark, tmp_path / "in", [TRIPLE], how)
    assert list(map(tuple, table.frame.select(*map(table.cell, TRIPLE)).collect())) == [triple]
