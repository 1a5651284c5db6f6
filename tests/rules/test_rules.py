import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgeval_spark import InputError
from kgeval_spark.rules.formats.psl import parse_psl
from kgeval_spark.rules.formats.reading import read_rules
from kgeval_spark.rules.model import Atom, Rule, Term

X, Y, Z = (Term(name, True) for name in "XYZ")


def read(tmp_path, text, name="rules.psl"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read_rules([tmp_path / name])


def test_constants_negation_and_inequality(tmp_path):
    text = '# note\n\n1.0: p(X, Y) -> isA(Y, "A Team")\n2: "dbo:b"(X, Y) & (Y != Z) -> !"dbo:b"(X, Z) ^2\n'
    assert read(tmp_path, text) == [
        Rule(1.0, (Atom("p", X, Y),), Atom("isA", Y, Term("A Team", False))),
        Rule(2.0, (Atom("dbo:b", X, Y),), Atom("dbo:b", X, Z, True), ((Y, Z),)),
    ]


@pytest.mark.parametrize("text", ["1: p(X,Y) && q(Y,Z) >> ~r(X,Z)", "1.0: !r(X, Z) <- p(X, Y) & q(Y, Z) ^2"])
def test_psls_other_spellings(tmp_path, text):
    assert read(tmp_path, text) == [Rule(1.0, (Atom("p", X, Y), Atom("q", Y, Z)), Atom("r", X, Z, True))]


def test_a_path_runs_from_the_heads_subject_to_its_object(tmp_path):
    plain, inverted = read(tmp_path, "h\ta\t_b\t\n_h\ta\n", "rules.pra")
    assert str(plain) == "1.0: a(X, Z1) & b(Y, Z1) -> h(X, Y) ^2"
    assert str(inverted) == "1.0: a(X, Y) -> h(Y, X) ^2"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1: p(X, Y) & q(A, B) -> r(X, Y)", "shares no term"),
        ("1: p(X, Y) & (X != W) -> r(X, Y)", "in no atom"),
        ("0: p(X, Y) -> r(X, Y)", "weight"),
        ("p(X, Y) -> r(X, Y) .", "hard"),
        ("1: p(X, +Y) <= 1", "arithmetic"),
        ("1: p(X, Y) ->", "column"),
        (r'1: p(X, "\ud83d") -> r(X, X)', "names no character"),
        (r'1: "\UFFFFFFFF"(X, X) -> r(X, X)', "names no character"),
        ("1: " + "p(X, Y) & " * 7 + "p(X, Y) -> r(X, Y)", "1 to 6 atoms"),
        ("1: " + "p" * 20_000, "characters"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_rule_is_refused_with_its_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"rules.psl, line 2: .*{cause}"):
        read(tmp_path, f"1: p(X, Y) -> q(X, Y)\n{text}\n")


names = st.text(st.characters(codec="utf-8"), min_size=1).filter(lambda n: n == n.strip() and n[0] != "<")
terms = st.sampled_from([X, Y, Z]) | st.builds(Term, names, st.just(False))
atoms = st.builds(Atom, names, terms, terms, st.booleans())


@given(st.floats(1e-9, 1e6), st.lists(atoms, min_size=1, max_size=3), atoms, st.booleans())
def test_a_written_rule_reads_back(weight, body, head, unequal):
    rule = Rule(weight, tuple(body), head, ((X, Y),) * unequal)
    assert parse_psl(str(rule), "rules", 1) == rule


def test_escapes_are_those_of_json_and_of_n_triples(tmp_path):
    (rule,) = read(tmp_path, r'1: p(X, "\ud83d\ude00") -> q(X, "\U0001F600")')
    assert {atom.object.name for atom in rule.atoms} == {"😀"}


def test_too_many_rules_are_refused_before_any_is_parsed(tmp_path):
    with pytest.raises(InputError, match="line 100001: a build takes at most 100,000 rules"):
        read(tmp_path, "unread\n" * 100_001)
