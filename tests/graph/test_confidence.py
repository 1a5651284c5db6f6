"""Path rules that come with no weight get their PCA confidence."""

from collections import defaultdict

import pytest
from helpers import TRIPLE, on_every_runtime, stored, write_table
from test_mining import bindings, random_triples

import kgeval_spark as kg
from kgeval_spark.graph import confidence
from kgeval_spark.rules.formats.pra import parse_pra

PATHS = ["r\tp", "_s\tp", "q\tp\t_r", "_p\t_q\tr\ts", "s\tq\tq"]


def pca_confidence(graph, rule):
    pairs = defaultdict(set)
    for subject, predicate, object in graph:
        pairs[predicate].add((subject, object))
    body = [(atom.predicate, atom.subject.name, atom.object.name) for atom in rule.body]
    implied = {tuple(bound[term.name] for term in rule.head.terms) for bound, _ in bindings(body, pairs, {})}
    held = pairs[rule.head.predicate]
    ends = [{pair[side] for pair in held} for side in (0, 1)]
    side = int(len(ends[1]) > len(ends[0]))
    return len(implied & held) / sum(pair[side] in ends[side] for pair in implied)


def weights_of(graph, paths, folder, **options):
    (folder / "rules.pra").write_text("\n".join(paths))
    beliefs = write_table(folder / "kg.csv", TRIPLE, sorted(graph))
    kg.build(beliefs, folder / "store", rules=folder / "rules.pra", **options)
    return [
        row["weight"] for row in sorted(stored(folder / "store", "rules"), key=lambda row: row["rule_id"])
    ]


@on_every_runtime
def test_weights_equal_a_count_by_brute_force(spark, tmp_path):
    graph = random_triples(1, ["p", "q", "r", "s"])
    expected = [pca_confidence(graph, parse_pra(path, "", 1)) for path in PATHS]
    found = weights_of(graph, [*PATHS, "p\tnowhere"], tmp_path, spark=spark)
    assert found == pytest.approx([*expected, 1], rel=1e-5)


def test_past_the_limits_a_sample_of_the_subjects_gives_the_confidence(tmp_path, monkeypatch):
    monkeypatch.setattr(confidence, "MAX_STARTS", 1000)
    monkeypatch.setattr(confidence, "MAX_PATHS", 1000)
    graph = {(f"s{i}", "p", f"o{j}") for i in range(3001) for j in (0, 1)}
    graph |= {(f"s{i}", "r", f"o{2 * (i % 5 < 2)}") for i in range(3001)}
    (found,) = weights_of(graph, ["r\tp"], tmp_path)
    assert found == pytest.approx(0.3, abs=0.04)
    assert found == round(found, 3)  # a share of 1,000 paths, and not of all 6,002
