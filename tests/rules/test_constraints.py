"""SHACL shapes and tables of allowed types, against graphs that spell their names in other ways."""

import csv
import json

import pytest
from helpers import TRIPLE, on_every_runtime, steps, stored, write_table

import kgeval_spark as kg
from kgeval_spark.files.rdf import RDF, XSD
from kgeval_spark.identity import RDF_TYPE
from kgeval_spark.rules.names import match_names
from kgeval_spark.rules.ontology.datatypes import has_datatype
from kgeval_spark.rules.ontology.fitting import BROKEN, Checker, fitted_constraints
from kgeval_spark.rules.ontology.reading import read_ontologies

EX = "http://example.org/"
PREFIXES = f"""
@prefix ex: <{EX}> . @prefix sh: <http://www.w3.org/ns/shacl#> . @prefix xsd: <{XSD}> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
"""
SHAPES = f"""{PREFIXES}
ex:PersonShape a sh:NodeShape ; sh:targetClass ex:Person ;
  sh:property [ sh:path ex:worksFor ; sh:class ex:Company ; sh:minCount 1 ] ,
              [ sh:path ex:born ; sh:datatype xsd:date ; sh:maxCount 1 ] .
"""
TYPED = (*TRIPLE, "subject_type", "object_type")


def saved(tmp_path, text, name="shapes.ttl"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


def breaks(file, subject_type, object, object_type="", predicate="p", others=(1, 1)):
    ontology = read_ontologies([file], RDF_TYPE)
    classes = {*subject_type.split("|"), object_type} - {""}
    checker = Checker(ontology, fitted_constraints(ontology, [predicate]), classes, [])
    ends = checker.end("s", [subject_type], [], others[0]), checker.end(object, [object_type], [], others[1])
    return any(outcome == BROKEN for _, outcome in checker.outcomes(predicate, *ends))


def marked(store):
    """The triples whose signal says that they break the ontology."""
    place = steps(store)[0].detail.signals.index("fits_ontology")
    nodes = {row["node"] for row in stored(store, "features") if row["signals"][place] == 0}
    return {tuple(row[part] for part in TRIPLE) for row in stored(store, "beliefs") if row["node"] in nodes}


def fired(store):
    return {row["rule"][5:-3].replace('"', "") for row in stored(store, "rules") if row["groundings"]}


@pytest.mark.parametrize(
    ("said", "good", "bad"),
    [
        ("sh:class ex:B", [("o", "B"), ("o", "Sub"), ("o", "")], [("o", "C"), ('"o"@en', "")]),
        ("sh:or ([sh:class ex:B] [sh:class ex:C])", [("o", "B"), ("o", "C"), ("o", "")], [("o", "D")]),
        ("sh:class (ex:B ex:C)", [("o", "C")], [("o", "D")]),
        ("sh:not [sh:class ex:B]", [("o", "C"), ("o", "")], [("o", "Sub")]),
        ("sh:node [sh:class ex:B ; sh:property [sh:path ex:q]]", [("o", "B")], [("o", "C")]),
        ("sh:and ([sh:minInclusive 0] [sh:maxExclusive 10])", [("0",), ("9.5",)], [("10",), ("x",)]),
        ("sh:or ([sh:datatype xsd:date] [sh:datatype xsd:gYear])", [("1990",)], [("soon",)]),
        ("sh:or ([sh:class ex:B] [sh:hasValue 1])", [("o", "C")], []),
        ("sh:nodeKind sh:IRI", [("ex:o",), ("plain",)], [(f'"1"^^<{XSD}int>',), ("_:b",)]),
        ('sh:in (ex:red "green" 3)', [("ex:red",), (EX + "red",), ("green",), ("3",)], [("ex:blue",)]),
        ('sh:pattern "^a\\\\d" ; sh:flags "i" ; sh:maxLength 3', [('"A1"@en',)], [("b1",), ("a123",)]),
        ("sh:class ex:B ; sh:deactivated true", [("o", "C")], []),
        ("sh:maxCount 0", [], [("o",)]),
    ],
)
def test_each_constraint(tmp_path, said, good, bad):
    shape = f"ex:S sh:targetClass ex:A ; sh:property [ sh:path ex:p ; {said} ] ."
    file = saved(tmp_path, f"{PREFIXES}{shape} ex:Sub rdfs:subClassOf ex:B .")
    assert [breaks(file, "A", *one) for one in good + bad] == [False] * len(good) + [True] * len(bad)
    assert not any(breaks(file, "Other", *one) for one in bad)


@pytest.mark.parametrize(
    "said",
    [
        "ex:A a rdfs:Class, sh:NodeShape ; sh:property [ sh:path ex:p ; sh:class ex:B ]",
        "ex:S a sh:PropertyShape ; sh:targetClass ex:A ; sh:path ex:p ; sh:class ex:B",
        "ex:S sh:targetSubjectsOf ex:p ; sh:property [ sh:path ex:p ; sh:class ex:B ]",
        "ex:S sh:targetObjectsOf ex:p ; sh:class ex:B",
        "ex:S sh:targetClass ex:A ; sh:node ex:T . "
        "ex:T sh:node ex:S ; sh:property [ sh:path ex:p ; sh:class ex:B ]",
        "ex:S sh:targetClass ex:A ; sh:property [ sh:path [sh:alternativePath (ex:q ex:p)] ; sh:class ex:B ]",
        "ex:S sh:targetClass ex:C ; sh:property [ sh:path [sh:inversePath ex:p] ; sh:class ex:B ]",
    ],
)
def test_each_way_to_say_what_a_shape_is_about(tmp_path, said):
    file = saved(tmp_path, f"{PREFIXES}{said} .", "a.shacl")
    assert (breaks(file, "A", "o", "B"), breaks(file, "A", "o", "C")) == (False, True)


def test_a_subject_with_no_type_must_break_the_shape_of_each_class(tmp_path):
    shapes = [
        f"ex:{name} a sh:NodeShape, rdfs:Class ; sh:property [ sh:path ex:p ; sh:datatype xsd:{kind} ] ."
        for name, kind in (("A", "date"), ("B", "integer"))
    ]
    file = saved(tmp_path, PREFIXES + "".join(shapes))
    assert [breaks(file, "", one) for one in ("7", "2020-01-01", "soon")] == [False, False, True]
    assert breaks(file, "A", "7")


def test_a_literal_is_of_no_class_that_a_shape_targets(tmp_path):
    said = "ex:S sh:targetClass ex:B ; sh:property [ sh:path [sh:inversePath ex:p] ; sh:maxCount 1 ] ."
    file = saved(tmp_path, PREFIXES + said)
    assert breaks(file, "A", "o", "B", others=(1, 2))
    assert not breaks(file, "A", '"o"@en', others=(1, 2))


def test_shapes_in_json_ld(tmp_path):
    shape = {"sh:targetObjectsOf": {"@id": "ex:p"}, "sh:class": {"@id": "ex:B"}}
    context = {"sh": "http://www.w3.org/ns/shacl#", "ex": EX}
    file = saved(tmp_path, json.dumps({"@context": context, **shape}), "shapes.json")
    assert (breaks(file, "A", "o", "ex:B"), breaks(file, "A", "o", "ex:C")) == (False, True)


def test_what_cannot_be_checked_is_counted(tmp_path, caplog):
    said = """ex:S sh:targetClass ex:A ; sh:closed true ; sh:property [ sh:path (ex:p ex:q) ; sh:class ex:B ],
    [ sh:path ex:p ; sh:minCount 1 ; sh:name "p" ] .
    ex:T sh:targetNode ex:a . [] sh:path ex:r ; sh:maxCount 1 ."""
    assert not read_ontologies([saved(tmp_path, PREFIXES + said)], RDF_TYPE)
    assert (
        "1 in a property shape that no target leads to, 1 sh:closed of a node shape, 1 sh:minCount, "
        "1 sh:targetNode, 1 with a path of several steps"
    ) in caplog.text


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        (
            "date",
            ["2024-02-29", f'"1990-01-01"^^<{XSD}date>', '"1990-01-01"^^xsd:date'],
            ["2023-02-29", "1990"],
        ),
        ("date", ["-0044-03-15Z"], [f'"1990-01-01"^^<{XSD}gYear>', '"1990-01-01"@en', f'"x"^^<{XSD}date>']),
        ("unsignedByte", ["0", "255", "7.0", f'"7"^^<{XSD}integer>'], ["256", "-1", "1.5", "ex:seven"]),
        ("boolean", ["True", "0"], ["maybe"]),
        ("string", ["text", "7"], ['"text"@en', f'"7"^^<{XSD}integer>']),
    ],
)
def test_datatypes(name, good, bad):
    assert [has_datatype(term, XSD + name) for term in good + bad] == [True] * len(good) + [False] * len(bad)
    assert has_datatype('"text"@en', RDF + "langString")


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ([EX + "p"], ["ex:p", "foaf:p"], ["ex:p"]),
        (["ex:p"], [EX + "p", "http://other.org/p"], [EX + "p"]),
        (["my:p"], ["http://other.org/p"], ["http://other.org/p"]),
        (["my:p"], ["http://other.org/p", EX + "p"], None),
        ([EX + "worksFor"], ["WORKS_FOR", "works for"], ["WORKS_FOR", "works for"]),
        ([EX + "name", "foaf:name"], ["name"], None),
        (["p"], ["p", "a:p", "b:p"], ["p"]),
        (["P", "p"], ["p"], None),
        (["https://schema.org/name"], ["schema:name"], ["schema:name"]),
        ([RDF_TYPE], ["rdf:type", "my:type"], ["rdf:type"]),
        ([RDF_TYPE], ["my:type"], None),
    ],
)
def test_names_match_either_way_round_unless_in_doubt(ours, theirs, expected):
    assert match_names(ours, theirs, {"ex": EX}).get(ours[0]) == expected


@pytest.mark.parametrize(
    "header", ["subject_type,predicate,object_type", "Head type,Relation,Tail type", "source,rel,target"]
)
def test_a_table_lists_the_allowed_pairs(tmp_path, header):
    file = saved(tmp_path, f"{header}\nA,p,B\nC|D,p,*\nB,q,A\n", "types.csv")
    good, bad = (
        [("A", "B"), ("D", "A"), ("B|A", "B"), ("", "A"), ("A", "")],
        [("A", "A"), ("B", ""), ("E", "B")],
    )
    assert [breaks(file, s, "o", o) for s, o in good + bad] == [False] * len(good) + [True] * len(bad)


def test_a_table_that_only_forbids_allows_the_rest(tmp_path):
    file = saved(tmp_path, "domain,predicate,range,allowed\nA,p,B,no\n", "types.csv")
    assert [breaks(file, "A", "o", one) for one in ("B", "C", "")] == [True, False, False]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("A,p,B,often", "line 2: valid must be true or false"),
        ("A,p,,y", "line 2: the row lacks a type"),
        ("A,p,B,y\nA,p,B,n", "line 3: an earlier row says the opposite"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, rows, cause):
    with pytest.raises(kg.InputError, match=cause):
        read_ontologies([saved(tmp_path, f"subj,rel,obj,valid\n{rows}\n", "types.csv")], RDF_TYPE)


@on_every_runtime
def test_shapes_over_a_graph_whose_types_are_beliefs(spark, tmp_path):
    bad = {("ex:ann", "ex:worksFor", "ex:bob"), ("ex:cy", "ex:born", "soon")}
    bad |= {("ex:bob", "ex:born", day) for day in ("1990-01-01", "1991-01-01")}
    good = [("ex:bob", "ex:worksFor", "ex:acme"), ("ex:acme", "ex:born", "1"), ("ex:acme", "ex:born", "2")]
    types = [
        ("ex:ann", "ex:Person"),
        ("ex:bob", "ex:Person"),
        ("ex:cy", "ex:Pupil"),
        ("ex:acme", "ex:Company"),
    ]
    good += [(term, "rdf:type", name) for term, name in types] + [
        ("ex:Pupil", "rdfs:subClassOf", "ex:Person")
    ]
    graph, shapes = write_table(tmp_path / "kg.csv", TRIPLE, [*bad, *good]), saved(tmp_path, SHAPES)
    kg.build(graph, tmp_path / "all", ontology=shapes, spark=spark)
    assert marked(tmp_path / "all") == bad
    assert fired(tmp_path / "all") == {
        "ex:worksFor(X, Y) & rdf:type(X, ex:Person) -> rdf:type(Y, ex:Company)",
        "ex:born(X, Y) & rdf:type(X, ex:Person) & (Y != Z) -> !ex:born(X, Z)",
    }
    kg.build(graph, tmp_path / "part", ontology=shapes, exclude_predicate="rdf*", spark=spark)
    assert marked(tmp_path / "part") == bad


@on_every_runtime
def test_shapes_over_a_graph_whose_types_are_columns(spark, tmp_path, caplog):
    rows = [
        ("Ann", "WORKS_FOR", "Acme", "PERSON", "['Shop', 'COMPANY']", 1),
        ("Ann", "WORKS_FOR", "Oslo", "PERSON", "City", 2),
        ("Ann", "BORN", "1990-01-01", "PERSON", "", 3),
        ("Ann", "BORN", "1991-01-01", "PERSON", "", 4),
        ("Bob", "BORN", "1991-01-01", "PERSON", "", 5),
        ("Bob", "BORN", "1991-01-01", "", "", 6),
    ]
    graph, store = write_table(tmp_path / "kg.csv", (*TYPED, "n"), rows), tmp_path / "store"
    options = {"ontology": saved(tmp_path, SHAPES), "signal_column": "n", "spark": spark}
    assert kg.build(graph, store, **options).breaking == 3
    assert marked(store) == {row[:3] for row in rows[1:4]}
    assert sorted(row["signals"][0] for row in stored(store, "features")) == [1, 2, 3, 4, 6]
    assert fired(store) == {"BORN(X, Y) & (Y != Z) -> !BORN(X, Z)"}
    assert "broken by 3 of the 5 beliefs" in caplog.text
    assert "does not name 2 types of the graph: City, Shop" in caplog.text
    assert not kg.build(graph, store, **options).changed
    saved(tmp_path, SHAPES.replace("ex:Company", "ex:City"))
    assert kg.build(graph, store, **options).changed


def test_prefixed_tables_over_a_graph_of_iris(tmp_path):
    said = 'ex:a a ex:A ; ex:p ex:b, ex:c ; ex:on "x"^^xsd:date . ex:b a ex:B . ex:c a ex:A .'
    tables = [
        saved(tmp_path, "subj,rel,obj,valid\nex:A,ex:p,ex:B,y\nex:A,ex:p,ex:A,n\n", "types.csv"),
        saved(tmp_path, "predicate,domain,range\nex:on,ex:A,xsd:date\n", "ranges.csv"),
    ]
    kg.build(saved(tmp_path, PREFIXES + said, "kg.ttl"), tmp_path / "store", ontology=tables)
    assert {triple[2] for triple in marked(tmp_path / "store")} == {EX + "c", f'"x"^^<{XSD}date>'}
    assert {rule.replace(EX, "").replace(RDF, "") for rule in fired(tmp_path / "store")} == {
        "on(X, Y) -> type(X, A)",
        "p(X, Y) -> type(X, A)",
        "p(X, Y) -> type(Y, B)",
        "type(X, A) & type(Y, A) -> !p(X, Y)",
    }


def test_a_range_is_checked_against_a_column_of_types(tmp_path):
    rows = [("a", "p", "b", "A", "B"), ("a", "p", "c", "A", "C")]
    owl = saved(tmp_path, f"{PREFIXES} ex:p rdfs:domain ex:A ; rdfs:range ex:B .")
    kg.build(write_table(tmp_path / "kg.csv", TYPED, rows), tmp_path / "store", ontology=owl)
    assert marked(tmp_path / "store") == {("a", "p", "c")}
    assert "It breaks a constraint of the ontology." in kg.suspects(tmp_path / "store").suspects[0].reason


def test_a_graph_with_no_types_is_told_so(tmp_path, caplog):
    graph = write_table(tmp_path / "kg.csv", TRIPLE, [("a", "worksFor", "b")])
    kg.build(graph, tmp_path / "store", ontology=saved(tmp_path, SHAPES))
    assert steps(tmp_path / "store")[0].detail.signals == []
    assert "gives its terms no types" in caplog.text


def test_a_published_schema_marks_the_beliefs_that_it_forbids(data, tmp_path):
    def rows(name):
        with (data / "cskg" / name).open(encoding="utf-8") as file:
            return list(csv.DictReader(file))

    valid = {
        (r["subj"], r["rel"].removesuffix(r["obj"]), r["obj"]): r["valid"] for r in rows("allowed-types.csv")
    }
    forbidden = [
        r for r in rows("beliefs.csv") if valid[r["subject_type"], r["predicate"], r["object_type"]] == "n"
    ]
    kg.build(data / "cskg/beliefs.csv", tmp_path / "store", ontology=data / "cskg/allowed-types.csv")
    assert marked(tmp_path / "store") == {tuple(row[part] for part in TRIPLE) for row in forbidden} != set()


@on_every_runtime
def test_a_table_of_predicates_over_types_in_names(spark, tmp_path):
    table = "predicate,domain,range,subproperty_of\nplaysFor,athlete,sports team,worksFor\n"
    table += "worksFor,person,firm,\n"
    bad = [("kb:person:bob", "playsFor", "kb:sportsteam:owls"), ("Athlete_17", "playsFor", "Firm_2")]
    good = [
        ("kb:athlete:ann", "playsFor", "kb:sportsteam:owls"),
        ("kb:athlete:ann", "worksFor", "kb:sportsteam:owls"),  # a narrower predicate has narrower classes
        ("kb:goalie:cy", "playsFor", "owls"),  # the ontology knows neither type
    ]
    graph, ontology = (
        write_table(tmp_path / "kg.csv", TRIPLE, bad + good),
        saved(tmp_path, table, "kinds.csv"),
    )
    kg.build(graph, tmp_path / "store", ontology=ontology, spark=spark)
    assert marked(tmp_path / "store") == set(bad)


def test_a_few_names_that_hold_a_class_give_no_types(tmp_path, caplog):
    rows = [("Company_1", "worksFor", "Person_1"), ("Person_2", "worksFor", "Person_1")]
    rows += [(name, "worksFor", "acme") for name in ("ann", "bob", "cy")]
    graph = write_table(tmp_path / "kg.csv", TRIPLE, rows)
    kg.build(graph, tmp_path / "store", ontology=saved(tmp_path, SHAPES))
    assert "gives its terms no types" in caplog.text
