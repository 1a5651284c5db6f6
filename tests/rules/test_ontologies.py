import pyoxigraph
import pytest
from helpers import TRIPLE, stored, write_table

import kgeval_spark as kg
from kgeval_spark.rules.ontology.reading import read_ontologies

PREFIXES = """
@prefix : <ex:> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""


def read(tmp_path, text, name="ontology.ttl", **more):
    (tmp_path / name).write_text(text, encoding="utf-8")
    rules = read_ontologies([tmp_path / name], "isA", **more).rules
    return {str(rule)[5:-3].replace('"', "").replace("ex:", "") for rule in rules}


@pytest.mark.parametrize(
    ("said", "rules"),
    [
        (":p rdfs:domain :A ; rdfs:range :B", {"p(X, Y) -> isA(X, A)", "p(X, Y) -> isA(Y, B)"}),
        (":p rdfs:domain owl:Thing ; rdfs:range xsd:date ; rdfs:subPropertyOf :p", set()),
        (":kg a rdfs:Datatype . :p rdfs:range :kg . :q a owl:DatatypeProperty ; rdfs:range :m", set()),
        (":A rdfs:subClassOf :B", {"isA(X, A) -> isA(X, B)"}),
        (":A owl:equivalentClass :B", {"isA(X, A) -> isA(X, B)", "isA(X, B) -> isA(X, A)"}),
        (":A owl:disjointWith :B", {"isA(X, A) -> !isA(X, B)", "isA(X, B) -> !isA(X, A)"}),
        (":p rdfs:subPropertyOf :q", {"p(X, Y) -> q(X, Y)"}),
        (":p rdfs:subPropertyOf <rdf:type>, owl:topObjectProperty", {"p(X, Y) -> rdf:type(X, Y)"}),
        (":p rdfs:range owl:real", set()),
        (":p owl:inverseOf :q", {"p(X, Y) -> q(Y, X)", "q(X, Y) -> p(Y, X)"}),
        (":p owl:propertyDisjointWith :q", {"p(X, Y) -> !q(X, Y)", "q(X, Y) -> !p(X, Y)"}),
        (":p a owl:SymmetricProperty", {"p(X, Y) -> p(Y, X)"}),
        (":p a owl:AsymmetricProperty", {"p(X, Y) -> !p(Y, X)"}),
        (":p a owl:TransitiveProperty", {"p(X, Y) & p(Y, Z) -> p(X, Z)"}),
        (":p a owl:FunctionalProperty", {"p(X, Y) & (Y != Z) -> !p(X, Z)"}),
        (":p a owl:InverseFunctionalProperty", {"p(X, Y) & (X != Z) -> !p(Z, Y)"}),
        (
            "[] a owl:AllDisjointClasses ; owl:members (:A :B :C)",
            {f"isA(X, {a}) -> !isA(X, {b})" for a in "ABC" for b in "ABC" if a != b},
        ),
    ],
)
def test_each_axiom_in_each_syntax(tmp_path, said, rules):
    text = f"{PREFIXES}{said} ."
    quads = pyoxigraph.parse(text, pyoxigraph.RdfFormat.TURTLE)
    xml = pyoxigraph.serialize(quads, format=pyoxigraph.RdfFormat.RDF_XML).decode()
    assert read(tmp_path, text) == read(tmp_path, text, "o.owl") == read(tmp_path, xml, "o.OWL") == rules


def test_a_range_rules_out_what_its_superclasses_do(tmp_path):
    said = ":p rdfs:range :City . :City rdfs:subClassOf :Place . :Place rdfs:subClassOf :City ."
    assert "p(X, Y) -> !isA(Y, Person)" in read(
        tmp_path, f"{PREFIXES}{said} :Person owl:disjointWith :Place ."
    )


def test_axioms_that_make_no_rule_are_counted(tmp_path, caplog):
    said = ":p rdfs:domain [ owl:unionOf (:A :B) ] . :o owl:imports :other ."
    said += " :C owl:complementOf :A ; rdfs:subClassOf <#D> . :p a owl:IrreflexiveProperty ."
    assert read(tmp_path, PREFIXES + said) == set()
    assert (
        "1 about an unnamed class or property, 1 owl:IrreflexiveProperty, 1 owl:complementOf, "
        "1 owl:imports, 1 with a relative IRI and no base"
    ) in caplog.text


def test_a_tables_other_spellings(tmp_path, caplog):
    text = "Property\tsubPropertyOf\tInverse of\tRange\tNote\np\t['a, b', 'c']\tfalse\txsd:date\tnew\n"
    assert read(tmp_path, text, "o.tsv") == {"p(X, Y) -> a, b(X, Y)", "p(X, Y) -> c(X, Y)"}
    assert "these columns make no rules: note" in caplog.text
    listed = '{"predicate": "p", "domain": ["A", "B"]}'
    assert read(tmp_path, listed, "o.jsonl") == {"p(X, Y) -> isA(X, A)", "p(X, Y) -> isA(X, B)"}


def test_a_table_of_predicates(tmp_path):
    plain = "Predicate;Domain;Range;Functional\np;A;;Yes\nq;;B;no\n"
    nells = 'relationName\tdomain\trange\tnrOfValues\tgeneralizations\np\tA\t\t1\t{"q", "r"}\n'
    both = {"p(X, Y) -> isA(X, A)", "p(X, Y) & (Y != Z) -> !p(X, Z)"}
    assert read(tmp_path, plain, "o.csv") == both | {"q(X, Y) -> isA(Y, B)"}
    assert read(tmp_path, nells, "o.tsv") == both | {"p(X, Y) -> q(X, Y)", "p(X, Y) -> r(X, Y)"}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("o.ttl", PREFIXES + ":p rdfs:domain .", "line 4: this is not Turtle"),
        ("o.owl", '<?xml version="1.0"?>\n<a><b', "this is not RDF/XML"),
        ("o.owl", '<Ontology xmlns="http://www.w3.org/2002/07/owl#"></Ontology>', "OWL/XML"),
        (
            "o.rdf",
            '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">\n',
            "line 2: this is not",
        ),
        ("o.csv", "predicate,inverse\np,true", "line 2: inverse must name"),
        ("o.csv", "predicate,functional\np,often", "line 2: functional must be"),
        ("o.csv", "predicate,domain\n,A", "line 2: .*no predicate"),
        ("o.csv", "predicate,kind\np,A", "needs one of the columns domain"),
        ("o.csv", "name,kind\np,A", "no header names the columns predicate"),
    ],
)
def test_a_bad_ontology_is_refused(tmp_path, name, text, cause):
    with pytest.raises(kg.InputError, match=cause):
        read(tmp_path, text, name)


def test_too_many_rules_are_refused_before_they_are_made(tmp_path):
    members = " ".join(f":C{i}" for i in range(20_000))
    with pytest.raises(kg.KgevalError, match="the most that a build takes"):
        read(tmp_path, f"{PREFIXES}[] a owl:AllDisjointClasses ; owl:members ({members}) .", room=50)


def test_published_ontologies(data):
    nell = read_ontologies([data / "nell" / "ontology-relations.tsv"], "isA").rules
    assert sum(bool(rule.unequal) for rule in nell) == 90
    assert sum(rule.head.predicate == "isA" for rule in nell) == 2 * 419
    cmt = {
        str(rule).replace("http://cmt#", "")
        for rule in read_ontologies([data / "ontologies/cmt.owl"], "isA").rules
    }
    assert '1.0: "hasAuthor"(X, Y) -> isA(Y, "Author") ^2' in cmt


def test_a_build_ties_a_belief_to_a_type_that_refutes_it(spark, tmp_path):
    triples = [("ann", "ex:bornIn", "bob"), ("bob", "isA", "ex:Person"), ("ann", "isA", "ex:Person")]
    said = ":bornIn rdfs:domain :Person ; rdfs:range :Place . :Place owl:disjointWith :Person ."
    (tmp_path / "o.ttl").write_text(PREFIXES + said)
    beliefs = write_table(tmp_path / "beliefs.csv", TRIPLE, triples)
    kg.build(beliefs, tmp_path / "store", ontology=tmp_path / "o.ttl", type_predicate="isA", spark=spark)
    heads = [edge for edge in stored(tmp_path / "store", "ecg_edges") if edge["role"] == "head"]
    assert sorted((edge["negated"], edge["belief_id"]) for edge in heads) == [
        (False, kg.belief_id(*triples[2])),
        (True, kg.belief_id(*triples[1])),
    ]
