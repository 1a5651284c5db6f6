"""Terms, classes and triples as people save them."""

import gzip

import pandas as pd
import pytest

import kgeval_spark as kg

TERMS = ["heart failure", "1,25-dihydroxyvitamin d", "Sjögren", "NA", "007"]
FRAME = pd.DataFrame({"predictions": TERMS})
TREE = {"entity", "vehicle", "bicycle|bike", "automobile|car"}
PREFIXES = """@prefix : <http://example.org/> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix obo: <http://www.geneontology.org/formats/oboInOwl#> .
"""
SKOS = f"""{PREFIXES}
:e a skos:Concept ; skos:prefLabel "entity"@en ; skos:narrower :v .
:v a skos:Concept ; skos:prefLabel "vehicle"@en-GB, "véhicule"@fr .
:b skos:prefLabel "bicycle"@en ; skos:altLabel "bike", "vélo"@fr ; skos:broader :v .
:c skos:prefLabel "car"@en ; skos:altLabel "automobile"@en ; skos:broader :v .
"""
OWL = f"""{PREFIXES}
:Entity a owl:Class ; rdfs:subClassOf owl:Thing .
:v rdfs:label "Vehicle" ; rdfs:subClassOf :Entity, [ a owl:Restriction ] .
:b rdfs:label "bicycle" ; obo:hasRelatedSynonym :n ; rdfs:subClassOf :v . :n rdfs:label "bike" .
:c rdfs:label "car" ; obo:hasExactSynonym "automobile" ; rdfs:subClassOf :v .
:old a owl:Class ; rdfs:label "cart" ; owl:deprecated true .
"""


def saved(folder, name, content):
    data = content if isinstance(content, bytes) else content.encode()
    (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return folder / name


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("list.txt", "\n".join(TERMS), None),
        ("list.txt.gz", "\ufeff" + "\r\n\r\n".join(TERMS), None),
        ("one.csv", FRAME.to_csv(index=False), None),
        ("bare.csv", FRAME.to_csv(index=False, header=False), None),
        ("indexed.csv", FRAME.to_csv(), None),
        ("titled.csv", "Run 7;\n\n" + FRAME.assign(score="0,5").to_csv(index=False, sep=";"), None),
        ("kinds.tsv", "".join(f"{term}\tCommon\n" for term in TERMS), None),
        ("second.tsv", "".join(f"Common\t{term}\n" for term in TERMS), "-,term"),
        ("excel.tsv", "term\tn\n" + "".join(f'"{t}"\t1\n' if "," in t else f"{t}\t1\n" for t in TERMS), None),
        ("odd.tsv", "doc\tfound\n" + "".join(f"d\t{term}\n" for term in TERMS), "term=found"),
        ("total.csv", FRAME.assign(n=2).to_csv(index=False) + "Total,10\n", None),
        ("indexed total.csv", FRAME.assign(n=0.5).to_csv() + "Grand Total,,2.5\n", None),
        ("bare total.tsv", "".join(f"{term}\tCommon\n" for term in TERMS) + "Total\t5\n", None),
        ("fenced.txt", "\n".join(["```text", *TERMS, "```"]), None),
        ("title.csv", 'Run 7\n""\nterm\n' + FRAME.to_csv(index=False, header=False), None),
        ("title.tsv", "Run 7\t\n\t\n" + "".join(f"{term}\t1\n" for term in TERMS), None),
        ("counted.txt", "\n".join([*TERMS, "Total: 5"]), None),
        ("unicode.txt", "\r\n".join(TERMS).encode("utf-16"), None),
        ("rows.jsonl", FRAME.to_json(orient="records", lines=True), None),
        ("list.json", FRAME.predictions.to_json(orient="values"), None),
        ("rows.parquet", FRAME.to_parquet(), None),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "",
)
def test_every_form_gives_the_same_terms(tmp_path, name, content, columns):
    assert kg.score_terms(saved(tmp_path, name, content), TERMS, columns=columns).f1 == 1


def test_objects_and_folders_give_the_same_terms(tmp_path):
    saved(tmp_path, "a.txt", "\n".join(TERMS[:2]))
    saved(tmp_path, "b.txt", "\n".join(TERMS[1:]))
    outputs = {"frame": FRAME, "series": FRAME.predictions, "set": set(TERMS), "folder": tmp_path}
    assert [one.f1 for one in kg.score_terms(outputs, TERMS).outputs] == [1] * 4


def test_stray_quotes_in_a_tab_separated_file_swallow_no_row(tmp_path):
    terms = ['"open', "middle", 'close"', 'a 5" disk']
    assert kg.score_terms(saved(tmp_path, "a.tsv", "".join(f"{t}\tCommon\n" for t in terms)), terms).f1 == 1


@pytest.mark.parametrize("text", ["a\nb\nTotal\n", "term,n\na,1\nb,5\ntotal,2\n", "a,X\nb,X\nTotal,X\n"])
def test_the_word_total_may_be_a_term(tmp_path, text):
    assert kg.score_terms(saved(tmp_path, "a.csv", text), ["a", "b", "total"], tau=0).f1 == 1


@pytest.mark.parametrize("cell", ['"the ""Owl""\ninn"', '"the \\"Owl\\"\ninn"'])
@pytest.mark.parametrize("separator", ",\t")
def test_a_term_loses_its_quoting(tmp_path, cell, separator):
    file = saved(tmp_path, "a.csv", f"term,n\n{cell},1\nb,2\n".replace(",", separator))
    assert kg.score_terms(file, ['the "Owl" inn', "b"], tau=0).f1 == 1


def test_a_line_that_is_taken_as_a_header_is_named_and_can_be_kept(tmp_path, caplog):
    caplog.set_level("INFO", "kgeval_spark")
    file = saved(tmp_path, "a.txt", "prediction\nrisk\n")
    assert kg.score_terms(file, TERMS).output_size == 1
    assert "line 1 is taken as the header: 'prediction'" in caplog.text
    assert kg.score_terms(file, TERMS, columns="term").output_size == 2


def test_a_choice_between_two_likely_columns_is_warned_of(caplog):
    rows = [{"phrase": term, "label": "Common"} for term in TERMS]
    assert kg.score_terms(rows, TERMS).output_size == 1
    assert "from the column 'label', and not 'phrase'" in caplog.text
    assert kg.score_terms(rows, TERMS, columns="term=phrase").f1 == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("skos.ttl", SKOS),
        ("turtle.owl", OWL),
        (
            "ids.csv",
            "id,label,synonyms,parent\ne,entity,,\nv,vehicle,,e\nb,bicycle,bike,v\nc,car,automobile,v\n",
        ),
        ("named.csv", "hypernym,term\nentity,vehicle\nvehicle,bicycle|bike\nvehicle,car|automobile\n"),
    ],
    ids=lambda value: value[:10],
)
def test_every_form_gives_the_same_labels_and_hierarchy(tmp_path, name, content):
    gold = saved(tmp_path, name, content)
    scores = kg.score_classes([{"bicycle", "bike", "car"}], gold, language="en")
    assert {row["gold_labels"] for row in scores.matches} == TREE
    assert [row["similarity"] for row in scores.matches if row["status"] == "split"] == [1, 0.5]
    assert kg.score_terms("|".join(TREE).split("|"), gold, language="en").f1 == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.taxo", "0\tcar\tvehicle\n1\tvehicle\tentity\n"),
        ("a.tsv", "term\thypernym\ncar\tvehicle\nvehicle\tentity\nentity\n"),
        ("a.csv", "Hypernym;Term\nvehicle;car\nentity;vehicle\n"),
    ],
)
def test_a_term_hypernym_table_is_triples_and_classes(tmp_path, name, content):
    file, edges = saved(tmp_path, name, content), [("car", "vehicle"), ("vehicle", "entity")]
    assert kg.score_triples(file, [(term, "hypernym", above) for term, above in edges]).f1 == 1
    assert kg.score_classes(file, [{"car"}, {"vehicle"}, {"entity"}]).f1 == 1


def test_a_triple_about_the_word_term_is_not_a_header(tmp_path):
    file = saved(tmp_path, "a.tsv", "term\thypernym\tlexeme\ncar\thypernym\tvehicle\n")
    assert kg.score_triples(file, [("term", "hypernym", "lexeme"), ("car", "hypernym", "vehicle")]).f1 == 1


def test_namespaces_are_warned_of_and_can_be_left_out(tmp_path, caplog):
    gold = saved(tmp_path, "gold.ttl", PREFIXES + ':Ada_Lovelace :bornIn "London"@en .')
    assert kg.score_triples([("Ada Lovelace", "born in", "London")], gold).f1 == 0
    assert "share no predicate" in caplog.text and "--local-names" in caplog.text
    assert kg.score_triples([("Ada Lovelace", "born in", "London")], gold, local_names=True).f1 == 1


def test_a_row_labelled_false_is_not_gold(tmp_path):
    gold = saved(
        tmp_path, "labels.csv", "subject,predicate,object,label\nann,in,rome,true\nbob,in,oslo,false\n"
    )
    scores = kg.score_triples([("ann", "in", "rome"), ("bob", "in", "oslo")], gold)
    assert (scores.precision, scores.recall) == (0.5, 1)


@pytest.mark.parametrize("score", [kg.score_terms, kg.score_classes, kg.score_triples])
def test_an_empty_output_scores_zero_and_an_empty_gold_standard_is_refused(tmp_path, score):
    empty, full = saved(tmp_path, "empty.tsv", "\n"), saved(tmp_path, "full.taxo", "0\tcar\tvehicle\n")
    assert score(empty, full).adapted_f1 == 0
    with pytest.raises(kg.InputError, match=r"empty\.tsv: the gold standard is empty"):
        score(full, empty)


@pytest.mark.parametrize(
    ("score", "name", "content", "message"),
    [
        (kg.score_terms, "a.txt", "gene\ncafé".encode("latin-1"), "line 2: the text is not UTF-8"),
        (kg.score_terms, "a.txt", "gene".encode("utf-16-le"), "line 1: the line has a NUL"),
        (kg.score_terms, "a.txt", "gene\n" + "x" * 1001, "line 2: a term has more than 1,000"),
        (kg.score_terms, "a.csv", "term,score\na,1\n1,25-d,2\n", "line 3: the row has 3 fields"),
        (kg.score_terms, "a.csv", 'term,score\n"a,1\nb,2\n', "line 2: the row cannot be split"),
        (
            kg.score_terms,
            "a.csv",
            "doc,found,score\nd,a,1\ne,b,2\n",
            "not clear which column holds the terms",
        ),
        (kg.score_terms, "a.csv", "term,n\na,1\nb,5\nTotal,9\n", "line 4: the row 'Total' may hold totals"),
        (kg.score_terms, "a.json", "[1,", "line 1: it is not JSON at column 4"),
        (kg.score_terms, "a.xlsx", "PK", "xlsx files are not read"),
        (kg.score_classes, "a.csv", "term,hypernym\na,b\nb,c\nc,a\n", "has a cycle.*'a' -> 'b' -> 'c'"),
        (kg.score_classes, "a.csv", "id,label,parent\nx,a,\ny,b,x\nz,c,w\n", "line 4: the parent 'w' is no"),
        (kg.score_classes, "a.csv", "id,label\nx,a\n,b\n", "line 3: the row has no id"),
        (kg.score_classes, "a.csv", "a,b\nc,d\n", "may be ids, synonyms or hypernyms"),
        (kg.score_classes, "a.ttl", PREFIXES + ":a :b :c .", "no named OWL or RDFS class"),
        (kg.score_classes, "a.owl", "<?xml version='1.0'?><rdf:RDF", "this is not RDF/XML"),
        (kg.score_classes, "a.owl", "Prefix(:=<http://example.org/>)", "this syntax of OWL is not read"),
        (kg.score_triples, "a.csv", "subject,predicate,object\na,b,\n", "line 2: the subject, predicate or"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_gold_standard_is_refused_with_its_cause(tmp_path, score, name, content, message):
    with pytest.raises(kg.InputError, match=message):
        score([], saved(tmp_path, name, content))


def test_a_cycle_in_an_output_is_only_warned_of(caplog):
    output = [{"term": "a", "hypernym": "b"}, {"term": "b", "hypernym": "a"}]
    assert kg.score_classes(output, [{"a"}, {"b"}]).f1 == 1
    assert "has a cycle" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tau": 40}, "--tau takes numbers from 0 to 1"),
        ({"tau": float("nan")}, "--tau takes numbers from 0 to 1"),
        ({"sweep": "0.1,high"}, "--sweep takes numbers"),
        ({"confidence": 95}, "--confidence must be"),
        ({"release": "v1"}, "Give --store too"),
        ({"columns": "term=phrase"}, "names the column 'phrase'"),
        ({"report": "report.pdf"}, "--report takes a local file that ends in .html"),
    ],
)
def test_a_bad_setting_is_refused(options, message):
    with pytest.raises(kg.KgevalError, match=message):
        kg.score_terms(TERMS, TERMS, **options)


@pytest.mark.parametrize("score", [kg.score_terms, kg.score_classes, kg.score_triples])
def test_an_output_and_the_gold_standard_have_each_their_encoding(tmp_path, score):
    text = "term,hypernym\ncafé,place\n"
    old, new = saved(tmp_path, "a.csv", text.encode("cp1252")), saved(tmp_path, "b.csv", text)
    assert score(old, new, encoding="cp1252").f1 == score(new, old, gold_encoding="cp1252").f1 == 1


def test_each_statement_of_a_pair_gets_a_signal_that_a_build_finds(tmp_path, caplog):
    said = ['Ann runs the "Owl".', "Ann sold it."]
    (folder := tmp_path / "output").mkdir()
    edges = pd.DataFrame({"source": "ANN", "target": "INN", "description": said})
    edges.to_parquet(folder / "relationships.parquet")
    kg.score_triples(folder, [("ANN", "related to", "INN")], out=(out := tmp_path / "signals.csv"))
    assert "2 edges have a statement, which is not compared" in caplog.text
    ids = [kg.belief_id("ANN", "related to", "INN", one) for one in said]
    assert pd.read_csv(out)["belief_id"].tolist() == ids
    kg.build(folder, signals=out, store=tmp_path / "s")
    assert "not in this release" not in caplog.text
