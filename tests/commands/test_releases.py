"""A store with several releases."""

import json
import shutil
from dataclasses import asdict, replace

import pytest
from helpers import TRIPLE, answer_file, one_round, steps, stored, write_table
from series import FIRST, GONE, GRAPHS, MARKUP, NEW, OLD, SECOND, THIRD, TRUTH, accuracy, graph_file
from typer.testing import CliRunner

import kgeval_spark as kg
from kgeval_spark.building import changes
from kgeval_spark.cli.main import make_app
from kgeval_spark.runtime.workspace import Workspace


def ids(rows):
    return {row["belief_id"] for row in rows}


def command(*arguments):
    return CliRunner().invoke(make_app(), list(map(str, arguments)), catch_exceptions=False)


def test_nells_releases_have_their_counts(data, spark, tmp_path):
    first, second = (data / "nell" / "releases" / f"NELL.sports.08m.{number}.csv" for number in (850, 1070))
    kg.build(first, tmp_path, release="a", spark=spark)
    built = kg.build(second, tmp_path, release="b", spark=spark)
    assert (built.previous, built.kept, built.removed, built.added) == ("a", 5441, 7885, 10524)


def test_a_build_counts_what_changed_by_predicate(stage, tmp_path, spark):
    store = stage("arrived")
    built = kg.build(graph_file(tmp_path / "kg.csv", SECOND), store, release=SECOND, group_by="source")
    old, new = set(GRAPHS[FIRST]), set(GRAPHS[SECOND])
    expected = {
        name: [sum(triple[1] == name for triple in part) for part in (old & new, new - old, old - new)]
        for name in ("p", "q", MARKUP, "dropped", "fresh")
    }
    assert {one.predicate: [one.kept, one.added, one.removed] for one in built.changes} == expected
    assert (built.changed, built.previous, built.added, built.removed) == (False, FIRST, len(NEW), len(GONE))
    workspace = Workspace(store, spark)
    builds = [step.attempt_id for step in workspace.store.builds().values()]
    assert changes.kept_by_predicate(workspace, *builds, small=False) == {
        n: c[0] for n, c in expected.items() if c[0]
    }


def test_a_later_release_reuses_answers_and_asks_mostly_about_what_changed(stage):
    store = stage("finished")
    first, second = (kg.status(store, release=name) for name in (FIRST, SECOND))
    asked = {name: [r for r in stored(store, "draws") if r["release"] == name] for name in (FIRST, SECOND)}
    assert not ids(asked[FIRST]) & ids(asked[SECOND])
    changed = [row for row in asked[SECOND] if tuple(row[part] for part in TRIPLE) in NEW | GONE]
    assert len(changed) > len(asked[SECOND]) / 2
    assert (first.estimator, second.baseline, second.done_reason) == ("sample", FIRST, "margin")
    assert second.labels == len(asked[SECOND]) < first.labels
    assert second.reused == len(ids(asked[FIRST]) - {kg.belief_id(*triple) for triple in GONE})
    assert second.accuracy == pytest.approx(accuracy(SECOND), abs=0.075)
    assert {g.value: g.accuracy < 0.5 for g in second.groups} == {"new": True, "old": False}
    assert kg.suspects(store, release=SECOND).suspects
    assert kg.explain(store, next(iter(NEW)), release=SECOND).in_scope
    text = command("status", "--store", store, "--release", SECOND).stdout
    assert f"Estimator {second.estimator}:" in text
    assert f"{second.labels} fresh" in text


def test_an_unchanged_release_is_done_as_soon_as_it_is_built(stage):
    store = stage("finished")
    before, now = kg.status(store, release=SECOND), kg.status(store)
    assert (now.release, now.done, now.labels, now.baseline) == (THIRD, True, 0, SECOND)
    assert (now.accuracy, now.low, now.high) == pytest.approx((before.accuracy, before.low, before.high))
    assert kg.next_batch(store).done
    assert kg.compare(store, SECOND, THIRD).verdict == "same"
    assert kg.next_batch(store, margin=0.03).size


def test_a_change_is_narrower_than_either_estimate_and_passes_along_a_chain(stage):
    store = stage("finished")
    found = kg.compare(store, FIRST, SECOND)
    assert (found.method, found.verdict, found.kept) == ("overlap", "drop", len(OLD) + 1 - len(GONE))
    assert (found.high - found.low) / 2 <= 0.02
    assert found.change == pytest.approx(accuracy(SECOND) - accuracy(FIRST), abs=0.03)
    verdicts = {one.predicate: one.verdict for one in found.predicates}
    assert [name for name, verdict in verdicts.items() if verdict == "drop"] == [MARKUP]
    assert verdicts["dropped"] == verdicts["fresh"] == "undecided"
    far, back = kg.compare(store, FIRST, THIRD), kg.compare(store, THIRD, FIRST)
    assert (far.change, far.low, far.high) == pytest.approx((found.change, found.low, found.high), abs=0.002)
    assert (back.verdict, -back.high, -back.low) == ("rise", far.low, far.high)
    assert "it is worse" in command("compare", FIRST, SECOND, "--store", store).stdout


def test_audits_made_apart_are_compared_within_what_the_overlap_allows(stage):
    store = stage("arrived")
    _, second = one_round(store, TRUTH, strategy="random", size=40)
    first, found = kg.status(store, release=FIRST), kg.compare(store, FIRST, SECOND)
    assert (second.estimator, second.baseline, found.method) == ("sample", None, "independent")
    assert second.reused > 100
    assert found.low == pytest.approx(-len(GONE) / len(GRAPHS[FIRST]))
    reach = ((second.high - second.accuracy) ** 2 + (first.accuracy - first.low) ** 2) ** 0.5
    assert found.high == pytest.approx(min(second.accuracy - first.accuracy + reach, -found.low))


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--min-accuracy", 0.6, "--max-drop", 0.2], 0),
        (["--min-accuracy", 0.95], 3),
        (["--min-accuracy", 0.78, "--max-drop", 0.01], 3),
        (["--min-accuracy", 0.78], 4),
        (["--max-drop", 0.01, "--release", FIRST], 0),
    ],
)
def test_the_gate_has_an_exit_code_for_each_verdict(stages, flags, code):
    done = command("check", "--store", stages / "finished", "--release", SECOND, *flags, "--json")
    found = json.loads(done.stdout)
    assert (done.exit_code, bool(found["labels_needed"])) == (code, code == 4)


def test_a_limit_in_points_is_refused(stages):
    with pytest.raises(kg.KgevalError, match="share from 0 to 1"):
        kg.check(stages / "arrived", max_drop=2)


def test_late_answers_count_for_their_own_release_and_carry_forward(stage, tmp_path):
    store = stage("arrived")
    late = kg.next_batch(store, release=FIRST, margin=0.02, size=200).rows
    own = kg.next_batch(store, size=100).rows
    assert ids(late) & ids(own)
    assert ids(late) & {kg.belief_id(*triple) for triple in GONE}
    before = kg.status(store)
    assert kg.submit(answer_file(tmp_path / "late.csv", late, TRUTH), store).release == FIRST
    first, second = kg.status(store, release=FIRST), kg.status(store)
    assert first.open_batch is None
    assert second.reused > before.reused + 100
    assert second.waiting == len(ids(own) - ids(late))
    assert second.high - second.low < before.high - before.low
    assert kg.submit(answer_file(tmp_path / "own.csv", own, TRUTH), store).open_batch is None
    assert len(stored(store, "answers")) == len(ids(stored(store, "answers")))

    kg.retract(store, "late.csv", batch=0)
    assert kg.status(store, release=FIRST).skipped == len(ids(late) - ids(own))
    assert kg.status(store).reused == before.reused


def test_answers_past_the_maximum_age_are_not_reused(stage):
    young, old = stage("arrived", "young"), stage("arrived", "old")
    assert one_round(young, TRUTH, max_age=1, size=10)[1].baseline == FIRST
    _, afresh = one_round(old, TRUTH, max_age=1e-9, size=10)
    assert (afresh.baseline, afresh.reused, afresh.estimator) == (None, 0, "sample")


@pytest.mark.parametrize("covers", [True, False], ids=["both releases", "this release alone"])
def test_run_asks_about_removed_beliefs_only_if_the_gold_file_has_them(stage, tmp_path, covers):
    store, labels = stage("arrived"), GRAPHS[SECOND] | (GONE if covers else {})
    gold = write_table(tmp_path / "gold.csv", (*TRIPLE, "label"), [(*t, true) for t, true in labels.items()])
    file = graph_file(tmp_path / "kg.csv", SECOND)
    found = kg.run(
        file, store, gold, release=SECOND, group_by="source", objective="change", change_margin=0.03, rounds=1
    )
    asked = {tuple(r[part] for part in TRIPLE) for r in stored(store, "draws") if r["release"] == SECOND}
    assert (found.done, found.truth, bool(asked & set(GONE))) == (True, accuracy(SECOND), covers)


def test_spark_and_this_process_carry_an_audit_on_alike(stage, spark):
    results = [
        one_round(stage("arrived", engine), TRUTH, engine=engine, spark=spark, size=150, show="source")
        for engine in ("local", "spark")
    ]
    assert results[0] == results[1]


def test_compaction_keeps_every_answer_and_result(stage, tmp_path, spark):
    store = stage("finished")
    calm, files = shutil.copytree(store, tmp_path / "calm"), len(list(store.rglob("*.parquet")))
    assert asdict(kg.compact(store, keep_releases=1, retain_hours=0)) == {
        "dropped": [FIRST],
        "kept": [SECOND, THIRD],
    }
    assert len([f for f in store.rglob("*.parquet") if "_delta_log" not in f.parts]) < files / 2
    assert {row["release"] for row in stored(store, "beliefs")} == {SECOND, THIRD}
    for table in ("answers", "draws", "estimates", "predicate_estimates", "change_estimates", "suspects"):
        assert sorted(map(str, stored(store, table))) == sorted(map(str, stored(calm, table)))
    assert kg.compare(store, FIRST, SECOND) == kg.compare(calm, FIRST, SECOND)
    assert one_round(store, TRUTH, margin=0.03, size=20) == one_round(calm, TRUTH, margin=0.03, size=20)
    count = len(steps(store))
    assert (kg.compact(store, keep_releases=1).dropped, len(steps(store))) == ([], count)
    with pytest.raises(kg.KgevalError, match="Build it again"):
        kg.next_batch(store, release=FIRST)
    kg.build(graph_file(tmp_path / "kg.csv", FIRST), store, release=FIRST, group_by="source", spark=spark)
    assert replace(kg.status(store, release=FIRST), workers=[]) == replace(
        kg.status(calm, release=FIRST), workers=[]
    )
    assert kg.next_batch(store, release=FIRST, margin=0.03).size


def test_a_worker_is_retracted_from_every_release(stage, tmp_path):
    store = stage("arrived")
    for release in (FIRST, SECOND):
        rows = kg.next_batch(store, release=release, margin=0.02, size=5).rows
        kg.submit(answer_file(tmp_path / "a.csv", rows, TRUTH), store, worker="Ann")
    kg.retract(store, worker="Ann", release=FIRST)
    assert [kg.status(store, release=release).skipped for release in (FIRST, SECOND)] == [5, 5]
