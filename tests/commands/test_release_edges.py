"""Late, repeated and retracted answers, and changed settings, across releases."""

import csv
from pathlib import Path

import pytest
from deltalake import DeltaTable
from helpers import answer_file, steps, stored, write_table
from series import FIRST, GONE, SECOND, THIRD, TRUTH, graph_file

import kgeval_spark as kg


def ids(rows):
    return {row["belief_id"] for row in rows}


def late_batch(store, size=10, **options):
    return kg.next_batch(store, release=FIRST, margin=0.02, size=size, **options).rows


def test_a_file_that_two_releases_asked_for_does_not_undo_its_retraction(stage, tmp_path):
    store = stage("arrived")
    late, own = late_batch(store, 200), kg.next_batch(store, size=100).rows
    assert ids(late) & ids(own)
    file = answer_file(tmp_path / "late.csv", late, TRUTH)
    kg.submit(file, store)
    kg.retract(store, file, release=FIRST)
    assert kg.submit(file, store, dry_run=True).new_votes == 0


def test_an_audit_that_reuses_nothing_gets_the_answers_that_an_earlier_one_waits_for(stage, tmp_path):
    store = stage("arrived")
    late, own = late_batch(store, 200), kg.next_batch(store, max_age=0, size=100).rows
    assert ids(late) & ids(own)
    assert kg.submit(answer_file(tmp_path / "own.csv", own, TRUTH), store).open_batch is None


def test_answers_to_a_cancelled_batch_may_name_removed_beliefs(stage, tmp_path):
    store = stage("arrived")
    rows = kg.next_batch(store, objective="change", size=40).rows
    assert ids(rows) & {kg.belief_id(*triple) for triple in GONE}
    kg.cancel(store)
    assert kg.submit(answer_file(tmp_path / "a.csv", rows, TRUTH), store, dry_run=True).new_votes == 40


def test_a_named_audit_takes_late_answers_though_the_newest_release_lacks_it(stage, tmp_path):
    store = stage("arrived")
    file = answer_file(tmp_path / "a.csv", late_batch(store, audit="other"), TRUTH)
    now = kg.submit(file, store, audit="other")
    assert (now.release, now.audit, now.open_batch) == (FIRST, "other", None)


def test_undoing_points_to_the_earlier_release_and_does_not_guess_its_batch(stage, tmp_path):
    store = stage("arrived")
    kg.submit(answer_file(tmp_path / "main-1.csv", rows := late_batch(store), TRUTH), store)
    with pytest.raises(kg.KgevalError, match=r"batch 1 of release .* batch 3 of release"):
        kg.retract(store, "main-1.csv")
    assert not ids(rows) & ids(late_batch(store))
    with pytest.raises(kg.KgevalError, match="give --release"):
        kg.cancel(store)


def test_after_pruning_an_old_file_changes_nothing_and_a_retraction_says_what_stays(stage, tmp_path, caplog):
    store = stage("finished")
    kg.compact(store, keep_releases=1)
    assert kg.check(store, min_accuracy=0.5).verdict == "pass"
    kg.retract(store, "main-1.csv", batch=0)
    assert "stay as they were" in caplog.text
    assert kg.check(store, min_accuracy=0.5).verdict == "undecided"
    rows = [row for row in stored(store, "draws") if (row["release"], row["batch"]) == (FIRST, 1)]
    assert kg.submit(answer_file(tmp_path / "main-1.csv", rows, TRUTH), store, dry_run=True).new_votes == 0


def test_a_release_whose_every_answer_is_retracted_has_no_estimate(stage, tmp_path):
    store = stage("finished")
    kg.retract(store, worker="anonymous")
    for now in (kg.status(store, release=name) for name in (SECOND, THIRD)):
        assert {now.accuracy, *(one.accuracy for one in now.predicates)} == {None}
    assert kg.compare(store, FIRST, SECOND).change is None
    assert kg.check(store, min_accuracy=0.5, max_drop=0.01).verdict == "undecided"
    assert "no estimate yet" in Path(kg.report(store, tmp_path / "report.html").file).read_text()


def test_the_gates_advice_can_be_followed(stage):
    store = stage("arrived")
    kg.next_batch(store, margin=0, max_labels=5)
    found = kg.check(store, max_drop=0.05)
    assert "--max-drop 0.05`. --max-labels 5 may stop it" in found.conditions[0].advice
    assert found.labels_needed < 1000
    assert "--release '2026/01 " in kg.check(store, min_accuracy=0.83, release=FIRST).conditions[0].advice


def test_a_later_release_counts_votes_as_the_earlier_did_and_follows_its_settings(stage):
    store = stage("arrived")
    kg.next_batch(store, release=FIRST, confidence=0.8)
    assert [step.release for step in steps(store)[-2:]] == [FIRST, SECOND]
    late_batch(store, audit="other", experts="boss", aggregator="dawid-skene")
    kg.next_batch(store, audit="other", size=5)
    settings = steps(store)[-1].detail.settings
    assert (settings["experts"], settings["aggregator"], settings["margin"]) == (
        ["boss"],
        "dawid-skene",
        0.02,
    )


def test_an_audit_that_starts_afresh_has_no_carried_round(stage):
    store = stage("arrived")
    kg.next_batch(store, strategy="random", size=5)
    assert set(
        DeltaTable(store / "bi_rounds").to_pyarrow_table(engine="datafusion")["release"].to_pylist()
    ) == {FIRST}


def test_the_job_leaves_a_sheet_that_is_being_filled_in_and_does_not_fail(stage, tmp_path):
    places = graph_file(tmp_path / "kg.csv", SECOND), stage("arrived"), tmp_path / "in", tmp_path / "out"
    options = {"batch_format": "csv", "group_by": "source", "size": 5}
    sheet = Path(kg.cycle(*places, **options).files[0])
    rows = list(csv.DictReader(sheet.read_text(encoding="utf-8-sig").splitlines()))
    filled = answer_file(sheet, rows, TRUTH).read_text()
    assert (kg.cycle(*places, **options).files, sheet.read_text()) == ([str(sheet)], filled)


def test_the_job_sends_out_the_ties_of_an_earlier_releases_batch(stage, tmp_path):
    store = stage("arrived")
    rows = late_batch(store, 1, workers="ann,bob,cy", votes=2)
    votes = [(row["belief_id"], row["worker"], i) for i, row in enumerate(rows)]
    kg.submit(write_table(tmp_path / "tie.csv", ("belief_id", "worker", "answer"), votes), store)
    graph = graph_file(tmp_path / "kg.csv", SECOND)
    found = kg.cycle(graph, store, tmp_path / "in", tmp_path / "out", group_by="source", margin=0.2)
    (third,) = {"ann", "bob", "cy"} - {row["worker"] for row in rows}
    assert (found.done, [Path(file).name[:2] + file.split("-")[-1] for file in found.files]) == (
        True,
        [f"1-{third}.html"],
    )
