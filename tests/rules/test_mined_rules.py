import csv
import io

import pytest
from helpers import TRIPLE, stored, write_table
from hypothesis import given
from hypothesis import strategies as st
from oracles import brute_force_groundings

import kgeval_spark as kg
from kgeval_spark.rules.formats import reading as files
from kgeval_spark.rules.formats.amie import read_amie
from kgeval_spark.rules.formats.anyburl import read_anyburl
from kgeval_spark.rules.formats.psl import parse_psl
from kgeval_spark.rules.formats.reading import read_rules
from kgeval_spark.rules.limits import RuleFilter
from kgeval_spark.rules.model import Atom, Term
from kgeval_spark.rules.names import fit_names

HEADER = "Rule\tHead Coverage\tStd Confidence\tPCA Confidence\tPositive Examples"
ROWS = [
    "?b  wed  ?a   => ?a  wed  ?b\t0.9\t0.7\t0.95\t40",
    "?a  wed  ?f  ?f  livesIn  ?b   => ?a  livesIn  ?b\t0.1\t0.2\t0.5\t7",
    "?a  bornIn  ?b   => ?a  livesIn  ?b\t0.3\t0.1\t0.5\t90",
]
RULES = [
    "0.95: wed(B, A) -> wed(A, B) ^2",
    "0.5: wed(A, F) & livesIn(F, B) -> livesIn(A, B) ^2",
    "0.5: bornIn(A, B) -> livesIn(A, B) ^2",
]


def read(tmp_path, lines, **keep):
    (tmp_path / "mined.txt").write_text("\n".join(lines), encoding="utf-8")
    return [
        str(rule)
        for rule in read_rules(
            [tmp_path / "mined.txt"],
            RuleFilter(keep.get("confidence", 0), keep.get("support", 0), keep.get("most")),
        )
    ]


def test_amies_log_lines_are_passed_over(tmp_path):
    above = ["Loading files... ", "Filtering on PCA confidence with minimum threshold 0.1"]
    slow = "countPairs vars ?a, ?b in ?a wed ?f  ?b wed ?f   has taken 31000 ms"
    assert read(tmp_path, [*above, HEADER, ROWS[0], slow, *ROWS[1:], "3 rules mined."]) == RULES


@pytest.mark.parametrize("separator", ",;\t")
def test_amies_table_as_a_spreadsheet_saves_it(tmp_path, separator):
    text = io.StringIO()
    rows = [line.replace("0.", "0,").split("\t") for line in (HEADER.upper(), *ROWS, "\t" * 4)]
    csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(rows)
    assert read(tmp_path, text.getvalue().splitlines()) == RULES


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("p(?a,?f) q(?f,?b)  => r(?a,?b)", "p(A, F) & q(F, B) -> r(A, B)"),
        ("r(?a,?b) <= p(?a,?f), q(?f,?b)", "p(A, F) & q(F, B) -> r(A, B)"),
        ("?a p ?b => ?a r ?b", "p(A, B) -> r(A, B)"),
        ("?a  <ex:p>  New York   => ?a  r  <ex:us>", '"ex:p"(A, "New York") -> r(A, "ex:us")'),
        ("p(?a,Paris,_(Texas))  => r(Rome,_Ga,?a)", 'p(A, "Paris,_(Texas)") -> r("Rome,_Ga", A)'),
        ("p(?m,?b) ?a!=?m  => p(?a,?b)", "p(M, B) & (A != M) -> p(A, B)"),
        ("?m  p  ?b  ?a  differentFrom  ?m   => ?a  p  ?b", "p(M, B) & (A != M) -> p(A, B)"),
    ],
)
def test_amies_notations(tmp_path, written, meant):
    lines = ["Rule\tStandard Confidence\tSupport", f"{written}\t0.25\t3"]
    assert read(tmp_path, lines) == [f"0.25: {meant} ^2"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("r(X,Y) <= p(X,A), q(Y,A)", "p(X, A) & q(Y, A) & (X != Y) & (X != A) & (Y != A) -> r(X, Y)"),
        ("r(X,Lee,_Al) <= p(X,b)", 'p(X, "b") & (X != "Lee,_Al") & (X != "b") -> r(X, "Lee,_Al")'),
        ("r(me_myself_i,Y) <= p(A,me_myself_i)", "p(A, Y) & (Y != A) -> r(Y, Y)"),
    ],
)
def test_anyburls_terms_name_different_things(tmp_path, written, meant):
    assert read(tmp_path, [f"8\t2\t0.25\t{written}"]) == [f"0.25: {meant} ^2"]


@pytest.mark.parametrize("line", ['"8","2","0.25","{}"', "8;2;0,25;{}", "\t8.0\t2.0\t0.25\t{}\t"])
def test_anyburls_lines_as_a_spreadsheet_saves_them(tmp_path, line):
    assert read(tmp_path, [line.format("r(X,Y) <= p(Y,X)"), ";;;"]) == [
        "0.25: p(Y, X) & (X != Y) -> r(X, Y) ^2"
    ]


def test_a_file_with_no_rules_is_named(tmp_path, caplog):
    assert read(tmp_path, [HEADER]) == []
    assert "mined.txt gave no rules" in caplog.text


def test_rules_that_couple_nothing_are_counted(tmp_path, caplog):
    lines = ["9\t3\t0.3\tr(X,c) <= ", "9\t0\t0.0\tr(X,Y) <= q(X,Y)", "4\t2\t5.0E-1\tr(X,Y) <= p(X,Y)"]
    assert read(tmp_path, lines) == ["0.5: p(X, Y) & (X != Y) -> r(X, Y) ^2"]
    assert "1 with no body, 1 with a confidence of 0" in caplog.text


@pytest.mark.parametrize(
    ("keep", "kept", "said"),
    [
        ({"confidence": 0.95}, [0], "2 under --min-rule-confidence"),
        ({"support": 40}, [0, 2], "1 under --min-rule-support"),
        ({"most": 2}, [0, 2], "1 past --top-rules"),
        ({"most": 1, "support": 41}, [2], "2 under --min-rule-support."),
    ],
)
def test_filters(tmp_path, caplog, keep, kept, said):
    assert read(tmp_path, [HEADER, *ROWS], **keep) == [RULES[i] for i in kept]
    assert said in caplog.text


def test_the_limit_on_rules_counts_those_that_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_RULES", 2)
    assert len(read(tmp_path, [HEADER, *ROWS], most=2)) == 2
    with pytest.raises(kg.InputError, match=r"line 4: .*--top-rules"):
        read(tmp_path, [HEADER, *ROWS])


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (ROWS, "line 1: .*header"),
        ([HEADER, ROWS[0], "?a  wed  ?f  ?f  li"], "line 3: .*1 fields"),
        ([HEADER, "wed\t0.1\t0.1\t0.1\t4"], "line 2: .*no rule"),
        ([HEADER, "?a  p   => ?a  q  ?b\t0.1\t0.1\t0.1\t4"], "line 2: .*does not part"),
        ([HEADER, "p(?c,?d)  => q(?a,?b)\t0.1\t0.1\t0.1\t4"], "line 2: .*shares no term"),
        ([HEADER, ROWS[0].replace("0.95", "NaN")], "line 2: .*confidence"),
        ([HEADER, ROWS[0].replace("40", "1,200")], "line 2: .*support"),
        (["4\t2\t0.5\tp(X,c) <= q(X,c1),r(X,c2)"], "line 1: .*no atom"),
        ([HEADER, "area_(km2)(?a,?b)  => size(?a,?b)\t0.1\t0.1\t0.1\t4"], "line 2: .*no atom"),
        (["4,2,0.5,r(X,Y) <= p(X,Y)"], "line 1: .*tabs"),
        (["4\t2\t0.5\tr(X,Y) <= p(X,A), q(A"], "line 1: .*no atom"),
        (["4\t2\t0.5\tr(X,Y) <= p(X,A), q"], "line 1: .*no atom"),
        (["4\t2\t0.5\tr(X,Y) <= p(X,A),q(A,Y)"], "line 1: .*no atom"),
    ],
)
def test_a_damaged_row_is_refused_with_its_line(tmp_path, lines, cause):
    with pytest.raises(kg.InputError, match=cause):
        read(tmp_path, lines)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("rule-files/amie3-yago3-10.txt", 238),
        ("rule-files/amie-plus-yago3-10.txt", 235),
        ("rule-files/anyburl-wn18rr.txt", 6221),
        ("codex-s/amie-rules.tsv", 26),
        ("fb15k-237/amie-rules-fb15k.tsv", 8909),
    ],
)
def test_published_files_load_whole(data, name, count):
    rules = read_rules([data / name])
    assert len(rules) == count
    assert all(parse_psl(str(rule), name, 1) == rule for rule in rules[::20])


predicates = st.from_regex(r"[a-z/][a-z/._:]{0,8}", fullmatch=True)
constants = st.from_regex(r"[a-z]{2}(,_[a-z]{2})?(_\([a-z]{2}\))?", fullmatch=True)
variables = st.builds(Term, st.sampled_from("ABXY"), st.just(True))
terms = variables | st.builds(Term, constants, st.just(False))
atoms = st.builds(Atom, predicates, variables, terms) | st.builds(Atom, predicates, terms, variables)


@given(atoms, st.lists(atoms, min_size=1, max_size=3))
def test_every_notation_reads_back(head, body):
    def written(atoms, form, variable, between):
        def word(term):
            return variable(term.name) if term.variable else term.name

        return between.join(form.format(word(a.subject), a.predicate, word(a.object)) for a in atoms)

    found = []
    for style in (("{}  {}  {}", "  "), ("{1}({0},{2})", " ")):
        left, right = (
            written(part, style[0], lambda v: "?" + v.lower(), style[1]) for part in (body, [head])
        )
        found += read_amie(enumerate([HEADER, f"{left}   => {right}\t1\t1\t1\t1"]), "amie")
    left, right = (written(part, "{1}({0},{2})", str, ", ") for part in ([head], body))
    found += read_anyburl([(1, f"1\t1\t1\t{left} <= {right}")], "anyburl")
    assert [one.rule.atoms for one in found] == [(head, *body)] * 3


def test_brackets_are_dropped_only_where_the_graph_has_none():
    rule = parse_psl('1: "<p>"(X, "<c>") -> "<q>"(X, Y)', "rules", 1)
    assert str(fit_names([rule], {"p", "q"})[0]) == '1.0: p(X, "c") -> q(X, Y) ^2'
    assert fit_names([rule], {"p", "q", "<p>", "<q>"}) == fit_names([rule], {"r"}) == [rule]
    typed = parse_psl('1: isA(X, "<c>") -> isA(X, "<d>")', "rules", 1)
    assert str(fit_names([rule, typed], {"p", "isA"})[1]) == '1.0: isA(X, "c") -> isA(X, "d") ^2'
    assert fit_names([typed], {"isA"}) == [typed]


def test_a_comment_does_not_make_psl_a_miners_file(tmp_path):
    assert read(tmp_path, ["1: p(X, Y) -> q(X, Y) # source, rule, PCA confidence"]) == [
        "1.0: p(X, Y) -> q(X, Y) ^2"
    ]


def test_a_build_grounds_the_miners_rules(spark, tmp_path):
    triples = {(a, "knows", b) for a in "abc" for b in "abc"} | {("a", "wed", "b"), ("b", "wed", "a")}
    beliefs = write_table(tmp_path / "beliefs.csv", TRIPLE, sorted(triples))
    amie, anyburl = tmp_path / "amie.txt", tmp_path / "anyburl.txt"
    amie.write_text("\n".join([HEADER, *ROWS]).replace("wed", "<wed>"))
    anyburl.write_text("9\t6\t0.7\tknows(X,Y) <= knows(A,X), knows(A,Y)\n9\t1\t0.1\twed(X,Y) <= knows(X,Y)")
    built = kg.build(beliefs, tmp_path / "store", rules=[amie, anyburl], min_rule_confidence=0.6, spark=spark)
    assert (built.rules, built.never_fire) == (2, [])
    rows = sorted(stored(tmp_path / "store", "rules"), key=lambda row: row["rule_id"])
    assert [(row["weight"], row["groundings"]) for row in rows] == [(0.95, 2), (0.7, 6)]
    assert len(list(brute_force_groundings(triples, read_rules([anyburl])[0]))) == 6
