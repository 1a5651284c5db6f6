"""A store that a released commit wrote opens whole, and its open batch can be finished."""

import csv
import json
import re

import pyarrow.parquet as pq
import pytest
from helpers import answer_file, stored, to_the_end
from released.make_format_2 import AUDITS, TRUTH

import kgeval_spark as kg

COUNTS = ("beliefs", "labels", "reused", "votes", "unsure", "skipped", "batches", "open_batch", "waiting")


@pytest.fixture
def said(released):
    return json.loads((released / "released.json").read_text())


def test_every_answer_and_draw_is_there(released, said):
    given = []
    for file in (released / "answers").iterdir():
        for row in csv.DictReader(file.read_text().splitlines()):
            given.append((file.name, row["belief_id"], row.get("worker", "anonymous"), row["answer"].lower()))
    rows = stored(released / "store", "answers")
    assert sorted((r["source"], r["belief_id"], r["worker"], r["answer"]) for r in rows) == sorted(given)

    def in_order(draws):
        draws = sorted(draws, key=lambda row: (row["attempt_id"], row["position"]))
        return [{name: row[name] for name in said["draws"][0]} for row in draws]

    assert in_order(stored(released / "store", "draws")) == in_order(said["draws"])


def test_each_audit_has_the_counts_that_it_had(released, said):
    for then in said["statuses"]:
        now = kg.status(released / "store", release=then["release"], audit=then["audit"])
        assert {name: getattr(now, name) for name in COUNTS} == {name: then[name] for name in COUNTS}
        assert [(w.worker, w.votes, w.retracted) for w in now.workers] == [
            (w["worker"], w["votes"], w["retracted"]) for w in then["workers"]
        ]
    assert kg.status(released / "store", release="v1", audit="crowd").corrected_accuracy is not None


def test_the_open_batch_is_the_same_and_the_audit_can_be_finished(released, said):
    store, then = released / "store", said["statuses"][-1]
    batch = kg.next_batch(store)
    assert (batch.release, batch.batch) == ("v2", 2)
    for now, old in zip(batch.rows, said["open_batch"], strict=True):
        assert now | {"question": old["question"]} == old  # its wording may be better
    rest = [row for row in batch.rows if not row["answer"]]
    assert 0 < len(rest) == then["waiting"] < len(batch.rows)
    now = kg.submit(answer_file(released / "rest.csv", rest, TRUTH), store)
    assert (now.open_batch, now.batches, now.labels, now.baseline) == (
        None,
        2,
        then["labels"] + len(rest),
        "v1",
    )
    assert to_the_end(store, TRUTH)[1].done_reason == "margin"


@pytest.mark.parametrize("released", ["format-2-greedy.tar.xz"], indirect=True)
def test_a_greedy_audit_goes_on_and_its_seeds_give_it_an_interval(released, said):
    store, then = released / "store", said["status"]
    now = kg.status(store)
    assert {name: getattr(now, name) for name in COUNTS} == {name: then[name] for name in COUNTS}
    assert (now.accuracy, now.inferred_accuracy) == (then["accuracy"],) * 2
    rows = kg.next_batch(store).rows
    assert [row["belief_id"] for row in rows] == [row["belief_id"] for row in said["open_batch"]]
    now = kg.submit(answer_file(released / "rest.csv", rows[2:], TRUTH), store)
    seeds = [TRUTH[row["belief_id"]] for row in stored(store, "draws") if row["role"] == "seed"]
    assert (now.labels, now.estimator) == (58, "sample")
    assert now.low < now.accuracy == pytest.approx(sum(seeds) / 50, abs=0.005)
    kg.next_batch(store, size=40)
    assert to_the_end(store, TRUTH)[1].done_reason == "margin"
    assert kg.check(store, min_accuracy=0.5).verdict == "pass"


@pytest.mark.parametrize("released", ["format-2.tar.xz", "format-2-greedy.tar.xz"], indirect=True)
def test_the_archive_names_no_folder_of_the_machine_that_made_it(released):
    for file in filter(lambda path: path.is_file(), released.rglob("*")):
        rows = pq.read_table(file).to_pylist() if file.suffix == ".parquet" else []
        assert not re.search(rb"file:/|/(tmp|home|root|work|Users)/", file.read_bytes() + str(rows).encode())


def test_old_headlines_take_in_the_figures_that_stood_beside_them(released, said):
    store, (main, crowd, *_) = released / "store", said["statuses"]
    now = kg.status(store, release="v1", audit="crowd")
    assert (now.judged_by, now.accuracy) == ("consensus", crowd["corrected_accuracy"])
    now = kg.status(store, release="v1")
    assert main["unsure_low"] < main["low"]
    assert (now.accuracy, now.low, now.high) == pytest.approx(
        (main["accuracy"], main["unsure_low"], main["unsure_high"])
    )
    assert kg.check(store, release="v1", min_accuracy=main["low"]).verdict == "undecided"
    assert kg.check(store, min_accuracy=0.5, max_drop=0.2).verdict == "pass"
    change = kg.compare(store, "v1", "v2")
    assert change.low < change.after - change.before < change.high


def test_the_first_answers_work_every_old_result_out_anew(released, said):
    store = released / "store"
    kg.submit(answer_file(released / "rest.csv", said["open_batch"], TRUTH), store)
    latest = {(row["release"], row["audit"]): row["judged_by"] for row in stored(store, "estimates")}
    assert latest == dict.fromkeys(AUDITS, "checker") | {("v1", "crowd"): "consensus"}
    assert kg.compare(store, "v1", "v2").method == "overlap"


def test_another_teams_disagreements_say_nothing_of_this_checker(released):
    kg.next_batch(released / "store", release="v1", margin=0.07)
    assert kg.status(released / "store", release="v1").judged_by == "checker"


def test_a_condition_that_was_not_stored_is_asked_for_again(released):
    with pytest.raises(kg.KgevalError, match="--where was not stored"):
        kg.next_batch(released / "store", audit="part")
    kg.next_batch(released / "store", audit="part", where={"predicate": "p0"})
    assert kg.compare(released / "store", "v1", "v2", audit="part").unlike is None
