import csv
import json
import re
from collections import defaultdict
from dataclasses import replace
from itertools import combinations, product
from random import Random
from unittest.mock import MagicMock

import pytest
from helpers import TRIPLE, stored, write_table
from typer.testing import CliRunner

import kgeval_spark as kg
from kgeval_spark import mine
from kgeval_spark.building import inputs as ingredients
from kgeval_spark.cli.main import make_app
from kgeval_spark.errors import KgevalError
from kgeval_spark.graph.beliefs import read_beliefs
from kgeval_spark.graph.io.sources import read_table
from kgeval_spark.graph.mining.search import mine_rules
from kgeval_spark.rules.formats.psl import parse_psl
from kgeval_spark.rules.formats.reading import read_rules
from kgeval_spark.rules.formats.writing import write_rules
from kgeval_spark.rules.learning import Learned, MiningSettings, best_of
from kgeval_spark.rules.shapes import PathStep, functional_rule, path_rule

ODD_NAMES = [
    'say "hi"',
    "two\nlines\r",
    "# no comment // at all",
    "back\\slash\\u0041\\",
    "it's\ta (X, Y) -> b ^2",
    "<bracketed>",
    "Rule\tPCA Confidence",
    "é\u2028\x85\x00\ufeff😀",
    "1\t2\t0.5\ta <= b",
    "X",
]


def random_triples(seed, names):
    """Few terms, so that variables coincide. Term 0 is a hub, and the last two predicates echo the first."""
    random, (first, *others, echo, converse) = Random(seed), names

    def term():
        return f"{seed}-{random.choice([0, 0, 0, *range(11)])}"

    triples = {(term(), name, term()) for name in (first, *others) for _ in range(random.randint(10, 25))}
    triples |= {(loop := term(), random.choice([first, *others]), loop) for _ in range(4)}
    for subject, predicate, object in sorted(triples):
        if predicate == first:
            triples |= {
                t for t in [(subject, echo, object), (object, converse, subject)] if random.random() < 0.6
            }
    return triples


def bindings(atoms, triples, bound):
    """Yield each way to match the atoms, with the triples that it uses."""
    if not atoms:
        yield bound, ()
        return
    (predicate, left, right), *rest = atoms
    for s, o in triples[predicate]:
        if bound.get(left, s) == s and bound.get(right, o) == o:
            for found, used in bindings(rest, triples, {**bound, left: s, right: o}):
                yield found, ((s, predicate, o), *used)


def brute_force(graph, settings):
    """Try every rule on its own. Return support, body size and PCA body size by body and head."""
    triples, found = defaultdict(set), {}
    for subject, predicate, object in graph:
        triples[predicate].add((subject, object))

    def links(a, b):
        return [(p, *terms) for p in triples for terms in ((a, b), (b, a))]

    bodies = [*product(links("X", "Y")), *combinations(links("X", "Y"), 2)]
    bodies += [*product(links("X", "Z"), links("Z", "Y"))]
    bodies += [*product(links("X", "Z"), links("Z", "W"), links("W", "Y"))]
    confidence = {}
    for body in bodies:
        ways = defaultdict(list)
        for bound, used in bindings(body, triples, {}):
            ways[bound["X"], bound["Y"]].append(used)
        for head, pairs in triples.items():
            ends = [{pair[side] for pair in pairs} for side in (0, 1)]
            side = int(len(ends[1]) > len(ends[0]))
            implied, pca = pairs & ways.keys(), sum(pair[side] in ends[side] for pair in ways)
            proper = sum(any((x, head, y) not in used for used in ways[x, y]) for x, y in implied)
            confidence[body, head] = len(implied) / max(pca, 1)
            if (
                proper >= settings.min_support
                and proper / len(pairs) >= settings.min_head_coverage
                and proper / pca >= settings.min_confidence
                and all(confidence[body, head] > confidence.get(((a,), head), 0) for a in body if body[1:])
            ):
                found[frozenset(body), (head, "X", "Y")] = len(implied), len(ways), pca
    for (p, pairs), (side, head) in product(triples.items(), enumerate([("X", "Z"), ("Z", "Y")])):
        terms = len({pair[side] for pair in pairs})
        if terms / len(pairs) >= settings.min_functionality:
            found[frozenset([(p, "X", "Y")]), (p, *head)] = terms, len(pairs), len(pairs)
    return found


def shape(rule):
    """Body and head. Variables are named along the path, so that two miners' rules compare."""
    names = {rule.head.subject: "X", rule.head.object: "Y"}
    if rule.head.negated:
        names = {term: term.name for atom in rule.atoms for term in atom.terms}
    for atom in rule.body:
        for term in atom.terms:
            names.setdefault(term, "Z" if rule.head.subject in atom.terms else "W")
    head, *body = ((atom.predicate, names[atom.subject], names[atom.object]) for atom in rule.atoms)
    return frozenset(body), head


def counts(result):
    found = {shape(parse_psl(m.rule, "", 1)): (m.support, m.body_size, m.pca_body_size) for m in result.mined}
    assert len(found) == result.rules
    return found


def beliefs_of(spark, triples):
    return read_beliefs(read_table(spark, spark.createDataFrame(sorted(triples), list(TRIPLE)), [TRIPLE]))


def test_every_shape_and_count_agrees_with_brute_force(spark, tmp_path):
    graphs = [random_triples(1, ODD_NAMES[:5]), random_triples(2, ODD_NAMES[5:]), random_triples(3, "pqrs")]
    flags = {"min_head_coverage": 0.2, "min_confidence": 0.3, "min_support": 3, "min_functionality": 0.6}
    expected = {k: v for graph in graphs for k, v in brute_force(graph, MiningSettings(**flags)).items()}
    frame = spark.createDataFrame(sorted(set().union(*graphs)), list(TRIPLE))

    result = mine(frame, tmp_path / "new" / "rules.psl", max_atoms=3, **flags, spark=spark)

    assert counts(result) == expected
    rules = read_rules([tmp_path / "new" / "rules.psl"])
    assert [str(rule) for rule in rules] == [one.rule for one in result.mined]
    kinds = {(one.kind, len(rule.body)) for one, rule in zip(result.mined, rules, strict=True)}
    assert kinds == {("functional", 1), ("direct", 1), ("direct", 2), ("path", 2), ("path", 3)}
    for one, rule in zip(result.mined, rules, strict=True):
        assert rule.weight == pytest.approx(one.support / one.pca_body_size, rel=1e-5)


def test_codex_gives_amies_rules_and_measures(spark, data):
    with (data / "codex-s" / "amie-rules.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    amies = zip(read_rules([data / "codex-s" / "amie-rules.tsv"]), rows, strict=True)
    expected = {shape(rule): row for rule, row in amies if len(rule.body) == 2}

    result = mine(data / "codex-s" / "positives.tsv", min_head_coverage=0.01, min_confidence=0.1, spark=spark)

    found = dict(zip(counts(result), result.mined, strict=True))
    assert len(expected) == 18
    for key, row in expected.items():
        one = found[key]
        sizes = [int(row[name]) for name in ("Positive Examples", "Body size", "PCA Body size")]
        shares = [float(row[name]) for name in ("Head Coverage", "Std Confidence", "PCA Confidence")]
        assert [one.support, one.body_size, one.pca_body_size] == sizes
        assert [one.head_coverage, one.standard_confidence, one.pca_confidence] == pytest.approx(shares)


def test_one_hub_is_counted_and_a_body_with_two_is_skipped_aloud(spark, caplog):
    people = [f"p{i}" for i in range(200)]
    triples = [(p, "in", "town") for p in people] + [(p, "has", o) for p in people for o in ("cat", "dog")]
    triples += [("p0", "knows", "p1"), ("p2", "knows", "p3")]
    frame = spark.createDataFrame(triples, list(TRIPLE))

    result = mine(frame, min_confidence=0.001, min_head_coverage=0.9, max_paths=20_000, spark=spark)

    by_town, by_pet = (
        (frozenset([(p, "X", "Z"), (p, "Y", "Z")]), ("knows", "X", "Y")) for p in ("in", "has")
    )
    assert counts(result)[by_town] == (2, 200 * 200, 2 * 200)
    assert by_pet not in counts(result)
    assert result.skipped == 1
    assert "1 rules were skipped" in caplog.text


def test_the_command_and_a_build_mine_rules_and_a_hub_stops_longer_paths(spark, tmp_path):
    triples = [(f"p{i}", "in", "town") for i in range(100)]
    triples += [(f"p{i}", "wed", f"p{i ^ 1}") for i in range(9)]
    graph, out = (
        write_table(tmp_path / "graph.csv", TRIPLE, [*triples, ("a", "likes", "b")]),
        tmp_path / "rules.psl",
    )

    flags = ["mine", str(graph), "--out", str(out), "--max-atoms", "1", "--exclude-predicate", "likes"]
    done = CliRunner().invoke(make_app(), flags, catch_exceptions=False)
    built = kg.build(graph, tmp_path / "store", mine=True, top_rules=1, spark=spark)

    # A build mines two atoms, and spouses share a town.
    assert (built.rules, built.groundings) == (1, 9)
    assert [row["rule"] for row in stored(tmp_path / "store", "rules")] == [
        "1.0: wed(X, Z) & in(Z, Y) -> in(X, Y) ^2"
    ]
    assert [str(rule) for rule in read_rules([out])] == [
        "1.0: wed(Y, X) -> wed(X, Y) ^2",
        "1.0: in(X, Y) & (Y != Z) -> !in(X, Z) ^2",
        "1.0: wed(X, Y) & (X != Z) -> !wed(Z, Y) ^2",
        "1.0: wed(X, Y) & (Y != Z) -> !wed(X, Z) ^2",
    ]
    assert "has 4 rules, from 109 beliefs" in done.stdout
    with pytest.raises(KgevalError, match=r"follow 10,\d+ paths .* limit is 5,000. Give --max-atoms 2"):
        mine_rules(beliefs_of(spark, triples), MiningSettings(max_atoms=3, max_paths=5000))


def test_a_build_says_which_command_has_the_flags_that_mining_asks_for(monkeypatch):
    def refuse(*_):
        raise KgevalError("Raise --max-paths.")

    monkeypatch.setattr(ingredients, "mine_rules", refuse)
    with pytest.raises(KgevalError, match=r"--max-paths\. For those flags, run `kgeval mine`"):
        ingredients.rules_for(MagicMock(), MagicMock(rules=[]), [])


def learned(name, support=1, body_size=2):
    step = PathStep(name, False)
    return Learned(path_rule([step, step], step), "path", support, body_size, body_size, body_size)


@pytest.mark.parametrize("name", ODD_NAMES, ids=json.dumps)
def test_any_name_reads_back(name, tmp_path):
    rules = best_of([learned(name, 1, 3_000_000)], MiningSettings(), 0).rules
    write_rules(tmp_path / "rules.psl", rules)
    assert read_rules([tmp_path / "rules.psl"]) == [rules[0].rule]


def test_the_top_rules_are_the_most_confident_that_can_fire_and_be_read():
    idle = replace(learned("idle", 50, 50), rule=functional_rule(PathStep("idle", False)), kind="functional")
    found = [
        idle,
        learned("weak", 1, 9),
        learned("rare", 1, 2),
        learned("x" * 4000),
        learned("common", 5, 10),
    ]
    best = best_of(found, MiningSettings(top_rules=3), 0)
    assert [one.rule.head.predicate for one in best.rules] == ["common", "rare", "weak"]
    assert (best.skipped, best.past_top) == (1, 1)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def failing(draft, _):
        draft.write_text("half")
        raise OSError(28, "No space left on device")

    (out := tmp_path / "rules.psl").write_text("old")
    monkeypatch.setattr(type(out), "write_bytes", failing)
    with pytest.raises(KgevalError, match="No space left"):
        write_rules(out, [learned("p")])
    assert (out.read_text(), list(tmp_path.iterdir())) == ("old", [out])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("min_confidence", 1.5),
        ("min_confidence", float("nan")),
        ("min_head_coverage", -0.1),
        ("min_functionality", "high"),
        ("min_support", 0),
        ("min_support", 2.5),
        ("max_atoms", 4),
        ("max_atoms", True),
        ("top_rules", 0),
        ("max_paths", 0),
    ],
)
def test_a_bad_setting_is_refused_before_the_graph_is_read(name, value):
    with pytest.raises(KgevalError, match=f"--{name.replace('_', '-')} must be"):
        mine("absent.csv", **{name: value})


@pytest.mark.parametrize(
    ("graph", "out", "message"),
    [
        ("parts/graph.csv", "parts/../parts/graph.csv", "is the graph"),
        ("parts/graph.csv", "link.psl", "is the graph"),
        ("parts", "parts/rules.psl", "part of it"),
        ("parts/*.csv", "parts/graph.csv", "is the graph"),
        ("parts/graph.csv", "parts", "Name a local file"),
        ("parts/graph.csv", "parts/graph.csv/rules.psl", "is the graph"),
        ("parts", "plain/rules.psl", "cannot be written (Not a directory)"),
        ("parts", "x" * 300, "cannot be written"),
        ("parts", "rules.pra", "another format"),
        ("parts", "rules.psl.gz", "another format"),
        ("parts", "rules.psl.bz2", "another format"),
    ],
)
def test_a_bad_output_is_refused_before_the_graph_is_read(tmp_path, graph, out, message):
    (tmp_path / "parts").mkdir()
    (tmp_path / "plain").touch()
    (tmp_path / "parts" / "graph.csv").write_text("no graph")
    (tmp_path / "link.psl").symlink_to(tmp_path / "parts" / "graph.csv")
    with pytest.raises(KgevalError, match=re.escape(message)):
        mine(tmp_path / graph, tmp_path / out)
