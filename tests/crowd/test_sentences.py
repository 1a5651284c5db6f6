import csv

import pytest
from helpers import write_table
from hypothesis import given
from hypothesis import strategies as st
from pyoxigraph import Literal

from kgeval_spark.crowd.sentences import draft_template, read_templates, sentence
from kgeval_spark.errors import InputError
from kgeval_spark.files.rdf import term_of

R, P = "http://example.org/id/", "http://example.org/schema#"
XSD = "http://www.w3.org/2001/XMLSchema#"


@pytest.mark.parametrize(
    ("predicate", "link"),
    [
        ("wasBornIn", "was born in"),
        ("<wasBornIn>", "was born in"),
        ("BORN_IN", "was born in"),
        ("actedIn", "acted in"),
        ("locatedIn", "is located in"),
        ("influencedBy", "is influenced by"),
        ("worksfor", "works for"),
        ("biolink:interacts_with", "interacts with"),
        ("isA", "is a"),
        ("rdf:type", "is of type"),
        ("hasChild", "has child"),
    ],
)
def test_a_predicate_whose_words_fix_the_direction_reads_as_english(predicate, link):
    assert sentence(("<Ann>", predicate, "<Bo>"), {}, {}) == f"Ann {link} Bo."
    assert (
        sentence(("<Ann>", predicate, "<Bo>"), {}, {predicate: draft_template(("A", predicate, "B"), {})})
        == f"Ann {link} Bo."
    )


@pytest.mark.parametrize(
    ("predicate", "words"),
    [
        ("subpartoforganization", "subpart of organization"),
        (P + "populationAsOf", "population as of"),
        (P + "discovered", "discovered"),
        (P + "influences", "influences"),
        (P + "mayHighC", "may high C"),
        ("member of", "member of"),
        (P + "birthPlace", "birth place"),
        (P + "associatedBand", "associated band"),
        (P + "homePageURL", "home page URL"),
        (P + "gr%C3%B6%C3%9Fe", "größe"),
        ("/people/person/place_of_birth", "place of birth"),
        ("/film/actor/roles./film/role/character", "roles / character"),
        ("P19", "P19"),
        ("RO:0002434", "RO:0002434"),
    ],
)
def test_any_other_is_shown_plainly(predicate, words):
    assert sentence(("<Ann>", predicate, "<Bo>"), {}, {}) == f"Ann | {words} | Bo"


@pytest.mark.parametrize(
    ("triple", "expected"),
    [
        (
            "c:athlete:ann_lee c:athleteplaysforteam c:sportsteam:owls",
            "ann lee (athlete) plays for owls (sports team).",
        ),
        (
            "c:coach:ann c:athleteplaysforteam c:city:ely",
            "ann (coach) | athlete plays for team | ely (city)",
        ),
        (
            "c:sportsteam:owls c:teamhomestadium c:park:elm",
            "owls (sports team) | team home stadium | elm (park)",
        ),
        (
            "c:sportsgame:cup c:sportsgamesport c:sport:polo",
            "cup (sports game) | sports game sport | polo (sport)",
        ),
        ("Ann_Lee wasBornIn Ely,_Nevada", "Ann Lee was born in Ely, Nevada."),
        ("dbr:Ann_Lee dbo:spouse dbr:Bo_Li_Jr.", "Ann Lee | spouse | Bo Li Jr."),
        (f"{R}Zo%C3%AB_(singer) {P}band {R}Up/Down", "Zoë (singer) | band | Up/Down"),
        (f"{R}Route_9 {P}owner {R}person/17", "Route 9 | owner | person/17"),
        (f"{R}100%25 {P}sequel {R}Caf%E9", "100% | sequel | Caf%E9"),
        (f"{R}Ann {P}homepage http://example.net/Ann_Lee", "Ann | homepage | http://example.net/Ann_Lee"),
        (f"{R}Ann {P}photo {R}Ann_1.jpg", f"Ann | photo | {R}Ann_1.jpg"),
        (f"{R}Ann {P}email mailto:a_b@example.org", "Ann | email | mailto:a_b@example.org"),
        ("HGNC:11 biolink:causes MONDO:0005148", "HGNC:11 | causes | MONDO:0005148"),
        (f"_:b_1 {P}login Ann_Lee", "_:b_1 | login | “Ann_Lee”"),
        (f'{R}Ann {P}nickname "Annie"@en-gb', "Ann | nickname | “Annie” (en-gb)"),
        (f'{R}Ann {P}rank "01"^^<{XSD}integer>', "Ann | rank | “01” (integer)"),
        (f"{R}a/Ely {P}sameAs {R}b/Ely", f"Ely ({R}a/Ely) is same as Ely ({R}b/Ely)."),
    ],
)
def test_terms_are_readable_and_lose_nothing_that_tells_them_apart(triple, expected):
    assert sentence(tuple(triple.split()), {}, {}) == expected


@pytest.mark.parametrize(
    "value", ["007", "a_b", "50%25", "AB_12", "12:30", "Re:Zero", "A_b  c", "Ann_Lee.pdf"]
)
@pytest.mark.parametrize("subject", ["Ann", R + "Ann", "ex:Ann"])
def test_a_value_in_a_table_is_not_altered(subject, value):
    assert value in sentence((subject, "code", value), {}, {})


@given(st.text('a_ "\\\n\t\x00\x7f<>:%25@^é\u2028😀'), st.sampled_from([None, "fr"]))
def test_an_rdf_literal_is_not_altered(value, language):
    term = term_of(Literal(value, language=language))
    assert f"“{value}”" in sentence((R + "Ann", P + "motto", term), {}, {})


@given(st.tuples(*[st.text('aB_:/#<>". %9', min_size=1)] * 3))
def test_any_terms_give_a_sentence(triple):
    assert " | " in (said := sentence(triple, {}, {})) or said.endswith((".", ".”"))


def test_names_stand_for_opaque_ids():
    names = {"Q1": "Ann_1", "Q2": "Ely", "Q3": "Ely", "P1": "place of birth", "P2": "isPartOf"}
    assert sentence(("Q1", "P1", "Q2"), names, {}) == "Ann_1 | place of birth | Ely"
    assert sentence(("Q2", "P2", "Q3"), names, {}) == "Ely (Q2) is part of Ely (Q3)."


def test_a_template_is_filled_once_and_literally():
    templates = {"bornIn": r"{object} saw {subject} ({predicate}) \1 100% {"}
    said = sentence(("Q1", "bornIn", r"\g<0> {subject}"), {"Q1": "{object}"}, templates)
    assert said == r"\g<0> {subject} saw {object} (born in) \1 100% {"


def test_templates_are_read_by_encoded_predicate(tmp_path):
    text = "{subject}, we hear, likes {object}."
    rows = [(text, f"<{P}likes>"), (text, f"{P}likes"), ("{object} bore {subject}", "<wasBornIn>")]
    found = read_templates(write_table(tmp_path / "t.csv", ("Template", "Predicate"), rows))
    assert found == {P + "likes": text, "<wasBornIn>": "{object} bore {subject}"}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (("q", "{subject} is old"), "lacks {object}"),
        (("q", ""), "lacks {subject} and {object}"),
        (("q", "{subject} {verb} {object}"), "{verb} is no placeholder"),
        (("q", "{subject.title} {subject} {object}"), "{subject.title} is no placeholder"),
        (("p", "{subject} hates {object}"), "line 2 gives this predicate another template"),
        (("", "{subject} {object}"), "predicate is empty"),
    ],
)
def test_a_bad_template_is_refused_with_its_line(tmp_path, row, cause):
    path = write_table(
        tmp_path / "t.csv", ("predicate", "template"), [("p", "{subject} likes {object}"), row]
    )
    with pytest.raises(InputError) as refused:
        read_templates(path)
    assert refused.value.line == 3
    assert cause in refused.value.cause


def test_dbpedias_literals_are_kept_and_its_subjects_are_named(data):
    with (data / "dbpedia" / "beliefs.csv").open(newline="", encoding="utf-8") as file:
        triples = [tuple(row) for row in csv.reader(file)][1:]
    said = {triple: sentence(triple, {}, {}) for triple in triples}
    literals = [triple for triple in triples if not triple[2].startswith(("http", '"'))]
    assert len(literals) > 1000
    assert [triple for triple in literals if triple[2] not in said[triple]] == []
    assert sum(text.startswith("http") for text in said.values()) < len(said) / 200
