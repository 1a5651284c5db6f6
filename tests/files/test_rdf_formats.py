"""RDF as real dumps have it, JSON-LD, SPARQL's results and OWL's negation."""

import json

import pytest
from helpers import TRIPLE, far, with_and_without_java
from pyoxigraph import QueryResultsFormat, RdfFormat, Store, parse, serialize
from test_formats import GRAPH, NT, TURTLE, XML, XSD, X, how, on_driver, on_spark, small_splits, write

from kgeval_spark import InputError
from kgeval_spark.files.ontologies import ontology_statements
from kgeval_spark.files.rdf import OWL
from kgeval_spark.files.small import read_small
from kgeval_spark.identity import RDF_TYPE

AWKWARD = (
    f"@prefix : <{X}> . :a :p :b, _:c, 1, 1.5, true, '', ' x', '{X}b', 'Paris'@en-GB, "
    r""" 'the "Owl"\tinn\\', 'a\r\nb', '?o', '😀'^^:t ."""
)
CONTEXT = {"@vocab": X, "knows": {"@type": "@id"}}
ZOE = {"@id": f"{X}zoë", "knows": f"{X}al"}
AL = {"@id": f"{X}al", "code": "007", "name": {"@value": "Al", "@language": "EN"}}
DENIALS = f"""@prefix : <{X}> . @prefix owl: <{OWL}> .
:a :p :b .
[] a owl:NegativePropertyAssertion ;
  owl:sourceIndividual :a ; owl:assertionProperty :p ; owl:targetIndividual :b .
:n owl:targetValue "7" ; owl:assertionProperty :age ; owl:sourceIndividual :a .
:a a [ a owl:Class ; owl:complementOf :Dog ] .
:half owl:sourceIndividual :a ."""
DENIED = [
    (f"{X}a", f"{X}p", f"{X}b"),
    (f"{X}a", f"not {RDF_TYPE}", f"{X}Dog"),
    (f"{X}a", f"not {X}age", "7"),
    (f"{X}a", f"not {X}p", f"{X}b"),
    (f"{X}half", f"{OWL}sourceIndividual", f"{X}a"),
]


def converted(turtle, form):
    return serialize(parse(turtle, RdfFormat.TURTLE), format=form)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.owl", TURTLE),
        ("a.rdf", NT),
        ("a.nt", "# Made by hand\n" + TURTLE),
        ("a.skos", f"PREFIX : <{X}>\n" + TURTLE.partition("\n")[2]),
        ("a.ttl", XML.replace("<code>", '<code xml:lang="">')),
        ("a.skos", XML),
        ("a.owl", json.dumps({"@context": CONTEXT, "@graph": [ZOE, AL]})),
        ("a.json", json.dumps({"@graph": [ZOE, AL], "@context": CONTEXT}, indent=1)),
        ("a.jsonld.gz", "\ufeff" + json.dumps([{"@context": CONTEXT} | one for one in (ZOE, AL)])),
        ("a.jsonl", "\n".join(json.dumps({"@context": CONTEXT} | one) for one in (ZOE, AL))),
        ("a.json", converted(TURTLE, RdfFormat.JSON_LD)),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_the_content_tells_the_syntax_of_a_graph_and_of_an_ontology(tmp_path, name, text):
    assert on_driver(path := write(tmp_path / name, text), "graph") == sorted((*row, "") for row in GRAPH)
    assert sorted(map(tuple, ontology_statements(str(path)))) == sorted(GRAPH)


@pytest.mark.parametrize("name", ["a.nt", "a.ttl", "a.trig", "a.nq"])
def test_a_term_is_held_to_the_grammar_and_spoils_only_its_statement(tmp_path, name):
    objects = ['"山"@ZH-classical', f"<{X}a#b#c>", f'<{X}"big">', f"<{X}100%>", f"<{X}a b>", '"x"^^<a:{>']
    path = write(tmp_path / name, "".join(f"<{X}s> <{X}p> {object} .\n" for object in objects))
    table = read_small(path, [TRIPLE], how(set_aside=True))
    assert [row.cells["object"] for row in table.rows] == ['"山"@zh-classical', f"{X}a#b#c", f"{X}100%"]
    assert [row.line for _, row in table.set_aside] == [3, 5, 6]


def test_json_ld_drops_nothing_without_a_word(tmp_path, caplog):
    names = [{"@value": "山", "@language": "zh-classical"}, 2, {"n": "inner"}]
    graph = [{"@id": f"{X}a", "n": names, "other": {"n": "lost"}}, {"@id": f"{X}a b", "n": "x"}]
    path = write(tmp_path / "a.jsonld", json.dumps({"@context": {"n": f"{X}n"}, "@graph": graph}))
    table, again = (read_small(path, [TRIPLE], how(set_aside=True)) for _ in range(2))
    objects = sorted(row.cells["object"] for row in table.rows if not row.cells["object"].startswith("_:"))
    assert objects == [f'"2"^^<{XSD}integer>', '"山"@zh-classical', "inner"] and table.rows == again.rows
    assert ["may not hold ' '" in row.cause for _, row in table.set_aside] == [True]
    assert "such as other" in caplog.text


@pytest.mark.parametrize("name", ["a.tsv", "a.json", "a.xml"])
def test_a_querys_results_are_the_beliefs_that_they_came_from(tmp_path, name):
    (store := Store()).extend(parse(AWKWARD, RdfFormat.TURTLE))
    results = store.query("SELECT ?o ?unbound ?s ?p (0.5 AS ?score) { ?s ?p ?o }")
    form = QueryResultsFormat.from_extension(name[2:])
    found = on_driver(write(tmp_path / name, results.serialize(format=form)), "score")
    assert found == [(*row, "0.5") for row in on_driver(write(tmp_path / "a.ttl", AWKWARD))]


def test_results_as_endpoints_write_them(tmp_path):
    terms = {
        "a": {"type": "bnode", "value": "nodeID://b1"},
        "b": {"type": "uri", "value": f"{X}p"},
        "c": {"type": "literal", "xml:lang": "zh-classical", "value": "山"},
    }
    page = json.dumps({"head": {"link": [], "vars": list(terms)}, "results": {"bindings": [terms]}})
    path = write(tmp_path / "a.json", page)
    with pytest.raises(InputError, match="--columns"):
        on_driver(path)
    assert on_driver(path, columns="?a,?b,?c") == [("_:nodeID://b1", f"{X}p", '"山"@zh-classical')]
    assert on_driver(write(tmp_path / "a.tsv", "?s\t?p\t?o\na\tp\tb c\n")) == [("a", "p", "b c")]
    csv = write(tmp_path / "a.csv", f's,p,o\r\n{X}a,{X}p,"the ""Owl"""\r\n')
    assert on_driver(csv) == on_driver(write(tmp_path / "a.nt", f'<{X}a> <{X}p> "the \\"Owl\\"" .'))


@pytest.mark.parametrize("name", ["a.ttl", "a.nt", "a.nq", "a.rdf", "a.jsonld"])
def test_owls_denials_are_negated_beliefs(tmp_path, name):
    text = DENIALS if name == "a.ttl" else converted(DENIALS, RdfFormat.from_extension(name[2:]))
    assert on_driver(write(tmp_path / name, text)) == DENIED


@with_and_without_java
def test_the_parts_of_a_denial_meet_however_the_file_is_split(spark, tmp_path):
    lines = converted(DENIALS, RdfFormat.N_TRIPLES).decode().splitlines(keepends=True)
    path = write(tmp_path / "a.nt", ("# apart\n" * 300).join(lines))
    with small_splits(spark):
        assert on_spark(spark, path) == DENIED


@pytest.mark.runtimes("connect")
def test_a_file_at_a_uri_is_known_by_its_start(spark, tmp_path):
    results = "?s\t?p\t?o\n" + NT.replace(" .", "").replace("> ", ">\t")
    linked = json.dumps({"@context": CONTEXT, "@graph": [ZOE, AL]}, indent=1)
    for name, text in {"a.tsv": results, "a.owl": TURTLE, "a.json": linked}.items():
        assert on_spark(spark, far(write(tmp_path / name, text))) == sorted(GRAPH)
    with pytest.raises(InputError, match="must be a local file"):
        on_spark(spark, far(write(tmp_path / "a.graphml", "<graphml/>")))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonld", '{"@context": "context.jsonld", "name": "x"}', "at context.jsonld, and no context is"),
        ("a.json", '{"@graph": [{"@context": [{"@import": "c.json"}]}]}', "at c.json, and no context is"),
        ("a.jsonld", '{"@context": {"@vocab": 3}}', "this is not JSON-LD"),
        ("a.jsonld", '{"a:p": ' * 200 + "1" + "}" * 200, "nested more than 100"),
        ("a.ttl", NT + f"<{X}a> <{X}p> 'open .\n", "line 4: this is not Turtle.*--format ntriples"),
        ("a.ttl", f"<{X}a> <{X}p> <{X}b .\n<{X}c> <{X}p> <{X}d> .\n", "an IRI is not closed"),
        ("a.owl", f"Prefix(:=<{X}>)\nOntology()", "this syntax of OWL is not read"),
        ("a.xml", "<list><item><name>x</name></item></list>", "not RDF/XML"),
        ("a.tsv", f"?s\t?p\t?o\n<{X}a>\t<{X}p>\t1, 2\n", "line 2: a value is not an RDF term"),
        ("a.srj", '{"head": {}, "boolean": true}', "not the results of a SELECT"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_refused_with_its_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        on_driver(write(tmp_path / name, text))


def test_a_json_list_of_rows_is_a_table_whatever_its_other_keys(tmp_path):
    rows = [{"subject": "a", "predicate": "p", "object": 1.10, "@id": "r", "relationships": ["x", "y"]}]
    expected = [("a", "p", "1.1", '["x", "y"]')]
    assert on_driver(write(tmp_path / "a.json", json.dumps(rows, indent=1)), "relationships") == expected
    assert on_driver(write(tmp_path / "b.json", json.dumps(rows[0])), "relationships") == expected
    assert on_driver(write(tmp_path / "c.json", '[["a", "p", "b"]]')) == [("a", "p", "b")]
