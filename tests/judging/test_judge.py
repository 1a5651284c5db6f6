"""The `judge` command, and what an audit makes of its verdicts."""

import csv
import shutil
import subprocess
import sys
import threading

import chat
import numpy as np
import pytest
import scipy
from chat import LABELS, TRUTH, chat_server, completion, prompt_of, reading
from helpers import (
    ROOT,
    TRIPLE,
    kgeval,
    one_round,
    steps,
    stored,
    to_the_end,
    with_and_without_java,
    write_table,
)

import kgeval_spark as kg
from kgeval_spark.estimation.judge_quality import auc
from kgeval_spark.store.tables import LocalTables


def judged(store, answer=reading, **options):
    with chat_server(answer) as server:
        return kg.judge(store, endpoint=server.url, **options), server.requests


def counts(result):
    return result.judged, result.cached, result.failed


def test_verdicts_are_no_labels_and_nothing_is_judged_twice(unjudged):
    planned, requests = judged(unjudged, dry_run=True)
    assert (counts(planned), planned.requests, requests, len(steps(unjudged))) == ((400, 0, 0), 400, [], 1)
    result, requests = judged(unjudged)
    assert (counts(result), len(requests), result.model) == ((400, 0, 0), 400, "mock")
    assert planned.tokens == pytest.approx(
        sum(len(m["content"]) for r in requests for m in r["messages"]) / 4, rel=0.01
    )
    now = kg.status(unjudged)
    assert (now.labels, now.accuracy, now.judge.beliefs, stored(unjudged, "answers")) == (0, None, 400, [])
    again, requests = judged(unjudged)
    assert (counts(again), requests, len(steps(unjudged))) == ((0, 400, 0), [], 2)
    assert counts(judged(unjudged, model="another")[0]) == (400, 0, 0)
    assert len(LocalTables(unjudged).read("judge_signals", {})) == 400


def test_a_killed_run_keeps_what_it_has_judged(unjudged):
    stalled, release = threading.Event(), threading.Event()

    def stalling(body):
        if len(server.requests) > 20:
            stalled.set()
            release.wait(60)
        return reading(body)

    code = "import sys, kgeval_spark as kg, kgeval_spark.judging.verdicts as v; v.SAVE_EVERY_SECONDS = 0\n"
    code += "kg.judge(sys.argv[1], endpoint=sys.argv[2], concurrency=1)"
    with (
        chat_server(stalling) as server,
        subprocess.Popen([sys.executable, "-c", code, unjudged, server.url], cwd=ROOT) as job,
    ):
        assert stalled.wait(60)
        while len(LocalTables(unjudged).read("verdicts", {})) < 20:
            assert job.poll() is None
        job.kill()
        release.set()
    assert kg.status(unjudged).judge is None
    assert counts(judged(unjudged)[0]) == (380, 20, 0)


def test_only_a_changed_passage_or_wording_is_judged_again(unjudged, tmp_path):
    judged(unjudged, max_beliefs=100)
    first = {row["belief_id"] for row in LocalTables(unjudged).read("verdicts", {}).to_pylist()}
    chosen = [triple for triple in TRUTH if kg.belief_id(*triple) in first]
    kg.build(chat.graph_file(tmp_path / "kg.csv", {chosen[0]: "New text."}), unjudged, release="2")
    assert kg.status(unjudged).judge is None
    assert counts(judged(unjudged, max_beliefs=100)[0]) == (1, 99, 0)

    templates = write_table(
        tmp_path / "t.csv", ("predicate", "template"), [("treats", "{subject} cures {object}.")]
    )
    result, requests = judged(unjudged, max_beliefs=100, templates=templates)
    assert result.judged == sum(triple[1] == "treats" for triple in chosen)
    assert all(" cures " in prompt_of(request) for request in requests)
    assert all(
        (" cures " in row["question"]) == (row["predicate"] == "treats")
        for row in kg.next_batch(unjudged).rows
    )
    kg.compact(unjudged, keep_releases=1)
    assert set(LocalTables(unjudged).read("judge_signals", {})["release"].to_pylist()) == {"2"}


def test_a_good_judge_saves_labels_and_a_bad_one_bends_nothing(unjudged, tmp_path):
    gold = write_table(tmp_path / "gold.csv", ("belief_id", "label"), LABELS.items())

    def simulated():
        return kg.simulate(unjudged, gold, 40, cost="flat", size=25)

    def reversed_in_part(body):
        return completion("No" if "confirm" in prompt_of(body) else "Yes")

    plain = simulated()
    judged(unjudged)
    good = simulated()
    judged(unjudged, reversed_in_part, model="liar", max_beliefs=150)
    bad = simulated()
    assert good.labels < 0.85 * plain.labels and bad.labels < 1.1 * plain.labels
    for one in (good, bad):
        assert one.coverage >= 0.875 and abs(one.bias) < 3 * one.rmse / 40**0.5


def test_a_begun_audit_gains_from_the_next_batch_and_says_so(unjudged, tmp_path):
    one_round(unjudged, LABELS, size=60, cost="flat")
    before = kg.status(unjudged)

    def blind_to_causes(body):
        return completion("Yes") if "causes" in prompt_of(body) else reading(body)

    judged(unjudged, blind_to_causes)
    assert kg.status(unjudged).accuracy == before.accuracy
    rows, _ = one_round(unjudged, LABELS)
    predictions = {row["belief_id"]: row["prediction"] for row in stored(unjudged, "draws")}
    sides = [
        [
            predictions[r["belief_id"]]
            for r in rows
            if r["predicate"] == "treats" and word in chat.passage(tuple(map(r.get, TRIPLE)))
        ]
        for word in ("confirm", "refute")
    ]
    assert min(sides[0]) > max(sides[1])

    found = to_the_end(unjudged, LABELS)[1].judge
    assert found.unhelpful == ["causes"] and 0.6 < found.auc < 0.85 and 0.1 < found.saving < 0.5
    assert found.agreement == pytest.approx((0.9 + 0.6) / 2, abs=0.08)
    suspect = kg.suspects(unjudged, unlabelled=True).suspects[0]
    assert "model judge" in suspect.reason
    assert kg.explain(unjudged, suspect.belief_id).model.terms[0].feature == "signal:model judge"
    text = kgeval("status", "--store", unjudged).stdout
    assert "It predicts nothing for causes" in text and "That saves about" in text
    kg.report(unjudged, tmp_path / "report.html")
    assert "That saves about" in (tmp_path / "report.html").read_text()


@with_and_without_java
def test_both_engines_draw_the_same_with_a_partial_judge(unjudged, spark, tmp_path):
    other = shutil.copytree(unjudged, tmp_path / "other" / "store")
    found = []
    for store, engine in ((unjudged, "local"), (other, "spark")):
        where = {"engine": engine, "spark": spark}
        rounds = [one_round(store, LABELS, size=20, **where)]
        judged(store, max_beliefs=150, **where)
        found.append([*rounds, one_round(store, LABELS, **where)])
    assert found[0] == found[1]


def test_failed_beliefs_stay_in_the_draw_and_are_tried_again(unjudged, tmp_path):
    def failing(body):
        return completion("Hm") if "causes" in prompt_of(body) else reading(body)

    assert counts(judged(unjudged, failing)[0]) == (200, 0, 200)
    assert {row["predicate"] for row in kg.next_batch(unjudged, size=40).rows} == {"treats", "causes"}
    assert counts(judged(unjudged)[0]) == (200, 200, 0)
    with pytest.raises(kg.KgevalError, match="50 beliefs in a row"):
        judged(unjudged, lambda _: completion("Hm"), model="mute")
    assert kg.status(unjudged).judge.model == "mock"


def test_the_scheduled_job_judges_and_goes_on_if_it_cannot(unjudged, tmp_path):
    job = chat.graph_file(tmp_path / "kg.csv"), unjudged, tmp_path / "in", tmp_path / "out"
    with (
        chat_server(lambda _: (401, "", {})) as server,
        pytest.raises(kg.KgevalError, match="refused the key"),
    ):
        kg.cycle(*job, endpoint=server.url, batch_format="csv")
    [batch] = (tmp_path / "out").glob("1-*.csv")
    with chat_server() as server:
        kg.cycle(*job, endpoint=server.url, where={"predicate": "causes"}, audit="part", batch_format="csv")
    assert kg.status(unjudged).judge.beliefs == len(server.requests) == 200
    with batch.open(encoding="utf-8-sig") as file:
        assert not {"judge", "verdict", "log_odds", "prediction"} & set(next(csv.reader(file)))


def test_a_local_judge_says_what_it_lacks(unjudged, store, monkeypatch):
    with pytest.raises(kg.KgevalError, match="--evidence-column"):
        kg.judge(store)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert kg.judge(unjudged, dry_run=True).judged == 400
    with pytest.raises(kg.KgevalError, match=r"kgeval-spark\[judge\]"):
        kg.judge(unjudged)


def test_the_auc_is_mann_and_whitneys():
    random = np.random.default_rng(0)
    labels, weights = random.random(60) < 0.5, random.integers(1, 4, 60)
    odds = np.round(random.normal(labels, 1))
    true, false = (np.repeat(odds[side], weights[side]) for side in (labels, ~labels))
    expected = scipy.stats.mannwhitneyu(true, false).statistic / len(true) / len(false)
    assert auc(odds, labels, weights.astype(float)) == pytest.approx(expected)


def test_judging_one_part_keeps_the_same_models_verdicts_on_another(unjudged):
    for predicate, beliefs in (("treats", 200), ("causes", 400), ("treats", 400)):
        judged(unjudged, where={"predicate": predicate})
        assert kg.status(unjudged).judge.beliefs == beliefs
    assert counts(judged(unjudged, max_beliefs=10)[0]) == (0, 10, 0) and len(steps(unjudged)) == 3
    judged(unjudged, model="another", max_beliefs=10)
    assert kg.status(unjudged).judge.beliefs == 10


def test_beliefs_that_always_fail_do_not_stop_a_later_run(unjudged):
    def failing(body):
        return completion("Hm") if "causes" in prompt_of(body) else reading(body)

    assert [counts(judged(unjudged, failing)[0]) for _ in range(2)] == [(200, 0, 200), (0, 200, 200)]


def test_a_judge_before_the_first_batch_follows_the_inherited_scope_or_the_given_one(unjudged, tmp_path):
    templates = write_table(
        tmp_path / "t.csv", ("predicate", "template"), [("treats", "{subject} cures {object}.")]
    )
    kg.next_batch(unjudged, where={"predicate": "causes"}, margin=0.08)
    kg.build(chat.graph_file(tmp_path / "kg.csv"), unjudged, release="2")
    assert judged(unjudged, templates=templates)[0].beliefs == 200
    judged(unjudged, model="another")
    now = kg.status(unjudged)
    assert (now.judge.model, now.margin, now.beliefs) == ("another", 0.08, 200)

    rows = [(*triple, chat.passage(triple)) for triple in TRUTH if triple[1] == "treats"]
    kg.build(write_table(tmp_path / "kg.csv", (*TRIPLE, "evidence"), rows), unjudged, release="3")
    write_table(templates, ("predicate", "template"), [("treats", "{subject} heals {object}.")])
    judged(unjudged, templates=templates, scope="none")
    assert all(" heals " in row["question"] for row in kg.next_batch(unjudged).rows)


@pytest.mark.parametrize("which", ["1", "2"])
def test_an_estimate_is_carried_on_where_one_release_is_judged(unjudged, tmp_path, which):
    if which == "1":
        judged(unjudged)
    to_the_end(unjudged, LABELS, size=60, margin=0.08, cost="flat")
    added = {(f"Herb {i}", "treats", "Ache"): i % 2 == 0 for i in range(100)}
    rows = [(*triple, chat.passage(triple)) for triple in list(TRUTH)[40:]]
    rows += [(*triple, "Trials confirm it." * true) for triple, true in added.items()]
    kg.build(write_table(tmp_path / "kg.csv", (*TRIPLE, "evidence"), rows), unjudged, release="2")
    labels = LABELS | {kg.belief_id(*triple): true for triple, true in added.items()}
    before = one_round(unjudged, labels, size=20, margin=0.05)[1]
    judged(unjudged, release=which, model="later")
    assert kg.status(unjudged).accuracy == pytest.approx(before.accuracy)
    now = one_round(unjudged, labels, size=40)[1]
    assert steps(unjudged)[-1].detail.baseline == "1" and bool(now.judge) == (which == "2")
    assert now.low < np.mean([labels[kg.belief_id(*row[:3])] for row in rows]) < now.high
    assert kg.compare(unjudged, "1", "2").change is not None and kg.suspects(unjudged).suspects


def test_a_release_that_is_built_again_keeps_its_signal_until_it_is_pruned(unjudged, tmp_path):
    judged(unjudged)
    kg.next_batch(unjudged, size=30)
    rows = [(*triple, chat.passage(triple), i % 7 / 7) for i, triple in enumerate(TRUTH)]
    graph = write_table(tmp_path / "kg.csv", (*TRIPLE, "evidence", "confidence"), rows)
    kg.build(graph, unjudged, release="1")
    assert one_round(unjudged, LABELS)[1].judge.compared == 30
    with pytest.raises(kg.KgevalError, match="partial copy"):
        kg.status(
            shutil.copytree(unjudged, tmp_path / "part", ignore=shutil.ignore_patterns("judge_signals"))
        )
    kg.build(graph, unjudged, release="2")
    one_round(unjudged, LABELS)
    kg.build(graph, unjudged, release="3")
    assert kg.compact(unjudged, keep_releases=1).dropped == ["1"]
    kg.build(graph, unjudged, release="1")
    assert kg.status(unjudged, release="1").judge is None
    assert counts(judged(unjudged, release="1")[0]) == (0, 400, 0)


def test_a_released_store_is_judged_and_no_verdict_moves_its_estimate(released):
    before = kg.status(store := released / "store")
    judged(store, max_beliefs=50)  # any write works the results out again, by today's method
    now = kg.status(store)
    assert (now.judge.beliefs, now.labels, now.question) == (50, before.labels, "truth")
    judged(store, lambda body: completion(("Yes", "No")[len(prompt_of(body)) % 2]), model="coin")
    assert kg.status(store).accuracy == pytest.approx(now.accuracy)
