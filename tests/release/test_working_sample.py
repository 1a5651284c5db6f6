"""Audits of releases that count as large, since the limits are lowered."""

import csv
import shutil
from contextlib import contextmanager
from random import Random

import pytest
from chat import chat_server
from helpers import TRIPLE, made_once, one_round, steps, stored, with_and_without_java, write_table

import kgeval_spark as kg
from kgeval_spark.estimation.design import working_sample
from kgeval_spark.runtime import workspace
from kgeval_spark.store.tables import LocalTables

_random = Random(7)
OLD = {
    (f"s{i // 3}", f"p{i % 4}" if i % 500 else "rare", f"o{i}"): _random.random() < 0.75 for i in range(9000)
}
NEW = dict(list(OLD.items())[300:]) | {(f"n{i}", "p0", f"o{i}"): i % 2 == 0 for i in range(300)}
TRUTH = {kg.belief_id(*triple): true for triple, true in (OLD | NEW).items()}
LARGE_TABLES = ("beliefs", "features", "names", "group_members")


def graph_file(path, graph):
    def row(triple):
        random = Random(str(triple))
        evidence = f"Trials {'confirm' if graph[triple] else 'refute'} {triple[2]}."
        return *triple, random.choice("ab"), round(graph[triple] + random.gauss(0, 0.5), 2), evidence

    return write_table(path, (*TRIPLE, "source", "score", "evidence"), map(row, graph))


def gold_file(path):
    return write_table(path, ("belief_id", "label"), TRUTH.items())


@pytest.fixture
def large(tmp_path, tmp_path_factory, monkeypatch):
    def make(folder):
        names = write_table(
            folder / "names.csv", ("term", "name"), [(f"s{i}", f"Name {i}") for i in range(0, 3000, 2)]
        )
        rules = folder / "rules.psl"
        rules.write_text("1: p0(X, Y) & p1(X, Z) -> p2(X, W)")
        kg.build(
            graph_file(folder / "kg.csv", OLD),
            folder / "store",
            release="1",
            group_by="source",
            names=names,
            rules=rules,
        )

    store = shutil.copytree(
        made_once(tmp_path_factory, "large", make) / "store", tmp_path / "large" / "store"
    )
    monkeypatch.setitem(workspace.SMALL, "beliefs", 1000)
    monkeypatch.setattr(working_sample, "SAMPLE_SIZE", 2000)
    monkeypatch.setattr(working_sample, "_FOR_A_LABEL", 10)
    return store


@contextmanager
def no_runtime(monkeypatch, scans=()):
    """But for those in `scans`, the release's own large tables are out of reach too."""
    real = LocalTables.read

    def read(self, table, where, columns=None):
        assert table in scans or table not in LARGE_TABLES or not all(map(len, where.values()))
        return real(self, table, where, columns)

    with monkeypatch.context() as patch:
        patch.setattr(workspace.Workspace, "runtime", None)
        patch.setattr(LocalTables, "read", read)
        yield


@pytest.mark.parametrize(
    "options", [{}, {"where": "source=a", "objective": "predicates"}], ids=["whole", "part"]
)
def test_later_rounds_read_the_sample_alone_and_equal_those_in_memory(large, tmp_path, monkeypatch, options):
    other, options = (
        shutil.copytree(large, tmp_path / "other" / "store"),
        {"size": 20, "max_labels": 60, **options},
    )
    expected = [one_round(other, TRUTH, engine="local", **options) for _ in range(3)]
    first = kg.next_batch(large, **options)
    with no_runtime(monkeypatch):
        assert [one_round(large, TRUTH, **options) for _ in range(3)] == expected
        assert kg.check(large, min_accuracy=0.3).verdict == "pass"
    assert first.rows == expected[0][0]
    now = kg.status(large)
    assert now.done and sum(group.labels for group in now.groups) == 60
    assert "Name " in str(first.rows)
    assert 2000 < len(stored(large, "sample_beliefs")) * 1.1 < 2500
    assert all(row["frame_variance"] for row in stored(large, "draws") if row["role"] == "sample")


@with_and_without_java
def test_the_report_finds_the_suspects_that_the_rounds_left(large, spark, tmp_path):
    assert one_round(large, TRUTH, size=40, max_labels=40, spark=spark)[1].done
    assert not stored(large, "suspects")
    kg.report(large, tmp_path / "report.html", spark=spark)
    suspects, count = stored(large, "suspects"), len(steps(large))
    assert {row["belief_id"] for row in suspects} - {
        row["belief_id"] for row in stored(large, "sample_beliefs")
    }
    assert len(LocalTables(large).read("bi_suspects", {})) == len(suspects)
    assert stored(large, "rules")[-1]["labelled_heads"] is not None
    kg.report(large, tmp_path / "report.html", spark=spark)
    assert len(steps(large)) == count


def test_another_audits_labels_take_one_look_and_no_runtime(large, monkeypatch):
    one_round(large, TRUTH, size=10)
    one_round(large, TRUTH, audit="few", where={"subject": [f"s{i}" for i in range(6)]}, size=18)
    assert kg.status(large, audit="few").done_reason == "census"
    with no_runtime(monkeypatch, scans=LARGE_TABLES):
        assert one_round(large, TRUTH)[1].reused >= 17
    with no_runtime(monkeypatch):
        now = one_round(large, TRUTH)[1]
    assert sum(group.labels for group in now.groups) == now.labels + now.reused


def test_a_long_audit_replaces_its_sample_and_so_does_a_new_build(large, tmp_path):
    one_round(large, TRUTH, size=150, margin=0)
    first = {row["node"] for row in stored(large, "sample_beliefs")}
    status = one_round(large, TRUTH)[1]
    held = LocalTables(large).read("sample_beliefs", {}, ["node"])["node"].to_pylist()
    assert first < set(held) and len(held) == len(set(held))
    assert status.low < sum(OLD.values()) / len(OLD) < status.high
    kg.build(graph_file(tmp_path / "kg.csv", OLD), large, release="1")  # without its rules
    (attempt,) = LocalTables(large).read("samples", {})["attempt_id"].to_pylist()
    assert attempt > workspace.Workspace(large, None).store.build_of("1").attempt_id


def test_a_dry_run_stores_no_sample(large, tmp_path):
    files = sorted(large.rglob("*"))
    kg.submit(
        write_table(tmp_path / "old.csv", ("belief_id", "answer"), list(TRUTH.items())[:5]),
        large,
        known=True,
        dry_run=True,
    )
    assert sorted(large.rglob("*")) == files


def test_a_carried_audit_goes_on_without_a_runtime(large, tmp_path, monkeypatch):
    one_round(large, TRUTH, size=60, max_labels=60)
    other = shutil.copytree(large, tmp_path / "other" / "store")
    for store, engine in ((other, "local"), (large, "auto")):
        kg.build(graph_file(tmp_path / "kg.csv", NEW), store, release="2", engine=engine, group_by="source")
    options = {"size": 30, "max_labels": 90, "objective": "change"}
    expected = [one_round(other, TRUTH, engine="local", **options) for _ in range(2)]
    with no_runtime(monkeypatch, scans=["names"]):
        assert [one_round(large, TRUTH, **options) for _ in range(2)] == expected
        assert kg.compare(large, "1", "2").true_lost is not None
        kg.check(large, max_drop=0.5, max_loss=0.5)
    assert expected[1][1].baseline == "1"
    assert any(tuple(row[part] for part in TRIPLE) not in NEW for row in expected[0][0])


def test_the_judge_reads_the_sample_that_the_audit_then_draws_from(large, tmp_path, monkeypatch):
    one_round(large, TRUTH, size=10)
    with no_runtime(monkeypatch), chat_server() as server:
        assert 390 <= kg.judge(large, endpoint=server.url, max_beliefs=400).judged <= 400
        rows, status = one_round(large, TRUTH, size=20)
    assert {row["belief_id"] for row in rows} <= set(
        LocalTables(large).read("verdicts", {})["belief_id"].to_pylist()
    )
    assert status.judge.agreement == 1
    # Its verdicts would flatter the beliefs that it has not read.
    assert not one_round(large, TRUTH, audit="keep", precision=0.9, size=10)[1].judge.compared


def test_a_judge_that_may_read_one_belief_reads_one(large):
    with chat_server() as server:
        assert kg.judge(large, endpoint=server.url, max_beliefs=1, engine="local").judged == 1


def test_keep_scans_once_and_writes_what_it_certified(large, tmp_path, monkeypatch):
    options = {"precision": 0.78, "size": 50, "max_labels": 150, "margin": 0}
    kg.next_batch(large, **options)
    with no_runtime(monkeypatch):
        one_round(large, TRUTH)
    one_round(large, TRUTH)
    with no_runtime(monkeypatch):
        assert one_round(large, TRUTH)[1].done
    found = kg.keep(large, tmp_path / "kept.csv")
    with (tmp_path / "kept.csv").open(encoding="utf-8-sig") as file:
        kept = [OLD[tuple(row[part] for part in TRIPLE)] for row in csv.DictReader(file)]
    assert len(kept) == found.kept > 2000
    assert sum(kept) / len(kept) >= 0.78
    kg.build(tmp_path / "kept.csv", large, release="kept")
    assert kg.status(large).done


@pytest.mark.parametrize("options", [{}, {"precision": 0.78, "max_labels": 150}], ids=["overall", "keep"])
def test_a_release_too_large_for_this_process_is_simulated_on_its_sample(
    large, tmp_path, monkeypatch, options
):
    gold, options = gold_file(tmp_path / "gold.csv"), {"margin": 0.08, "size": 50, **options}
    in_memory = kg.simulate(large, gold, 10, **options)
    monkeypatch.setitem(workspace.LOCAL_LIMIT, "beliefs", 1000)
    found = kg.simulate(large, gold, 10, **options)
    assert (found.beliefs, found.truth) == (len(OLD), pytest.approx(sum(OLD.values()) / len(OLD)))
    assert found.labels == pytest.approx(in_memory.labels, rel=0.25)
    assert found.coverage >= 0.8
    assert found.recall == pytest.approx(in_memory.recall, abs=0.15)
    with pytest.raises(kg.KgevalError, match="too large"):
        kg.simulate(large, gold, 1, strategy="greedy")
