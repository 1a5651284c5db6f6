"""What is done before a long job: generating a graph, sizing its rules, and checking the set-up."""

from collections import Counter

import pyarrow.parquet as pq
import pytest
from helpers import TRIPLE, on_every_runtime, stored, with_and_without_java, write_table

import kgeval_spark as kg
from kgeval_spark.graph.groundings import grounding, sizing
from kgeval_spark.rules.formats.reading import read_rules
from kgeval_spark.synthetic import large

PAIRS = """
1: bornIn(Y, C) & (X != Y) -> bornIn(X, C)
1: bornIn(X, C) -> isA(C, "City")
1: absent(X, Y) -> isA(X, Y)
"""


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    return folder, kg.generate(30_001, folder, seed=3, runtime="embedded")


def rows_of(path):
    return [tuple(row.values()) for row in pq.read_table(path).to_pylist()]


def test_a_generated_graph_has_hubs_and_known_truth(generated):
    folder, result = generated
    beliefs, labels = rows_of(folder / "beliefs.parquet"), rows_of(folder / "labels.parquet")
    assert len(set(beliefs)) == len(beliefs) == result.beliefs == 30_001
    assert sorted(beliefs) == sorted(row[:3] for row in labels)
    assert 0.85 < result.truth == pytest.approx(sum(row[3] for row in labels) / len(labels))
    births = sorted(Counter(o for _, p, o in beliefs if p == "bornIn").values())
    assert births[-1] > 10 * births[len(births) // 2]
    rules = read_rules([folder / "rules.psl"])
    assert (len(rules), {len(rule.body) for rule in rules}) == (result.rules, {1, 2, 3})


@pytest.mark.runtimes("embedded", "classic")
def test_the_seed_alone_sets_the_graph(generated, spark, monkeypatch):
    monkeypatch.setattr(large, "_TASK_BELIEFS", 7000)
    same, other = (
        {tuple(row) for row in large.large_graph(spark, 30_001, seed).collect()} for seed in (3, 4)
    )
    assert same == set(rows_of(generated[0] / "labels.parquet")) != other


def test_generating_overwrites_no_other_files(spark, tmp_path):
    (tmp_path / "rules.psl").write_text("# mine")
    with pytest.raises(kg.KgevalError, match="were not generated"):
        kg.generate(1000, tmp_path, spark=spark)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["# mine"]


def test_a_dry_run_foretells_the_build_of_a_generated_graph(generated, spark, tmp_path):
    given = {"kg": generated[0] / "beliefs.parquet", "rules": generated[0] / "rules.psl", "spark": spark}
    foretold, built = kg.dry_run(**given), kg.build(**given, store=tmp_path)
    assert not built.never_fire
    assert built.largest_component > built.coupled_beliefs / 2
    for estimate, row in zip(
        foretold.estimates, sorted(stored(tmp_path, "rules"), key=lambda r: r["rule_id"]), strict=True
    ):
        assert estimate.rule == row["rule"]
        assert estimate.groundings == pytest.approx(row["groundings"], rel=0.15)


def test_a_rule_over_the_limit_is_named_before_it_is_joined(spark, tmp_path, monkeypatch):
    triples = [(f"p{i}", "bornIn", "Hub" if i < 9000 else f"c{i}") for i in range(9500)]
    beliefs = write_table(tmp_path / "kg.csv", TRIPLE, [*triples, ("Hub", "isA", "City")])
    (tmp_path / "rules.psl").write_text(PAIRS)
    given = {"rules": tmp_path / "rules.psl", "max_groundings_per_head": 0, "spark": spark}
    monkeypatch.setattr(grounding, "weighed", None)  # the last step of real grounding
    pairs, types, dead = kg.dry_run(beliefs, **given).estimates
    assert pairs.groundings == pytest.approx(9000 * 8999, rel=0.1)
    assert (pairs.over_limit, pairs.hub, pairs.hub_predicate, pairs.hub_beliefs) == (
        True,
        "Hub",
        "bornIn",
        9000,
    )
    assert (types.over_limit, types.groundings, dead.groundings, dead.hub) == (False, 9000, 0, None)
    with pytest.raises(
        kg.KgevalError, match=r"bornIn\(Y, C\) & \(X != Y\).*9,000 beliefs of bornIn share 'Hub'"
    ):
        kg.build(beliefs, tmp_path / "store", **given)
    assert not (tmp_path / "store").exists()


def test_one_hub_among_many_heads_is_found(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(sizing, "_HEADS_OF_A_RULE", (20, 20))
    triples = [(f"c{i}", "isA", "City") for i in range(5000)]
    triples += [(f"p{i}", predicate, "c7") for i in range(300) for predicate in ("bornIn", "diedIn")]
    (tmp_path / "rules.psl").write_text('1: bornIn(X, C) & diedIn(Y, C) -> isA(C, "City")')
    beliefs = write_table(tmp_path / "kg.csv", TRIPLE, triples)
    (found,) = kg.dry_run(beliefs, rules=tmp_path / "rules.psl", spark=spark).estimates
    assert (found.groundings, found.uncapped_groundings, found.hub) == (32, 300 * 300, "c7")


@on_every_runtime
def test_doctor_passes_here_and_leaves_nothing_behind(spark, tmp_path):
    found = kg.doctor(tmp_path / "new" / "store", spark=spark)
    assert [check for check in found.checks if not check.ok] == []
    assert {"executors", "commits"} <= {check.name for check in found.checks}
    assert not list(tmp_path.iterdir())


@with_and_without_java
@pytest.mark.parametrize(
    ("store", "cause"), [("{}/file/store", "file/store"), ("nowhere://x/store", "nowhere")]
)
def test_doctor_finds_a_store_that_cannot_be_written(spark, tmp_path, store, cause):
    (tmp_path / "file").touch()
    found = kg.doctor(store.format(tmp_path), spark=spark)
    assert (found.ok, found.checks[-1].ok) == (False, False)
    assert cause in found.checks[-1].detail
