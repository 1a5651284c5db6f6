import csv
import json
from collections import Counter
from pathlib import Path

import pytest
from browser import answer_page, chromium
from helpers import answer_file, command, one_round, steps, stored, write_table
from scipy.stats import binomtest

import kgeval_spark as kg

HEADER = ("belief_id", "worker", "answer")


def votes_file(store, name, votes, header=HEADER):
    return write_table(Path(store).parent / name, header, votes)


def ids(rows):
    return [row["belief_id"] for row in rows]


def rows_in(path):
    with open(path, encoding="utf-8", newline="") as file:  # noqa: PTH123
        return list(csv.DictReader(file))


def test_a_batch_is_split_with_overlap_and_a_tie_goes_to_a_third_person(store, truth, tmp_path):
    batch = kg.next_batch(
        store, tmp_path / "b.csv", size=30, workers="Ann,Bob,../C y", overlap=0.4, cost="flat"
    )
    assert [Path(file).name for file in batch.files] == ["b-Ann.csv", "b-Bob.csv", "b-.._C_y.csv"]
    sheets = [rows_in(file) for file in batch.files]
    assignees = Counter(belief for sheet in sheets for belief in ids(sheet))
    assert (batch.size, len(assignees), max(assignees.values())) == (30, 30, 2)
    assert 12 <= assignees.total() - 30 <= 14
    assert max(map(len, sheets)) - min(map(len, sheets)) <= 2

    tie = next(belief for belief in ids(sheets[0]) if assignees[belief] == 2)
    ann = [(b, "ANN", truth[b] != (b == tie)) for b in ids(sheets[0])]
    assert kg.submit(votes_file(store, "ann.csv", ann), store).provisional
    assert kg.next_batch(store).rows == [row for row in batch.rows if row["worker"] != "Ann"]
    others = [(r["belief_id"], r["worker"], truth[r["belief_id"]]) for sheet in sheets[1:] for r in sheet]
    now = kg.submit(votes_file(store, "others.csv", others), store)
    assert (now.waiting, now.tied, now.accuracy, now.spent) == (1, 1, None, assignees.total() + 1)

    [again] = kg.next_batch(store).rows
    assert again["worker"] not in {row["worker"] for row in batch.rows if row["belief_id"] == tie}
    assert (again["belief_id"], again["answer"]) == (tie, "")
    now = kg.submit(answer_file(tmp_path / "third.csv", [again], truth), store, worker=again["worker"])
    assert (now.open_batch, now.tied, now.labels, now.votes) == (None, 0, 30, assignees.total() + 1)
    assert [(one.worker, one.agreement < 1) for one in now.workers] == [
        ("../C y", False),
        ("Ann", True),
        ("Bob", False),
    ]


def test_several_votes_need_names_and_show_nobody_an_answer(store, truth, tmp_path):
    rows = kg.next_batch(store, size=5, votes=2).rows
    file = answer_file(tmp_path / "a.csv", rows, truth)
    with pytest.raises(kg.InputError, match=r"line 2: .*--worker NAME"):
        kg.submit(file, store)
    assert kg.submit(file, store, worker="ann").waiting == 5
    assert kg.next_batch(store).rows == rows
    assert kg.submit(file, store, worker="Ann").waiting == 5
    assert kg.submit(file, store, worker="bob").batches == 1


def test_a_tie_that_the_budget_cannot_break_counts_as_either_until_an_expert_says(store, caplog):
    rows = ids(kg.next_batch(store, size=100, votes=2, price=0.05, budget=1).rows)
    votes = [(b, "ann", "yes") for b in rows] + [(b, "bob", "no") for b in rows]
    now = kg.submit(votes_file(store, "a.csv", votes), store)
    assert (len(rows), now.waiting, now.spent) == (8, 4, 1)
    assert "4 ties cannot go out again" in caplog.text
    third = [(b, "cy", "yes") for b in ids(kg.next_batch(store).rows)]
    now = kg.submit(votes_file(store, "b.csv", third), store)
    assert (now.done_reason, now.spent, now.skipped, now.tied) == ("budget", 1, 4, 4)
    assert kg.next_batch(store).done
    expert = votes_file(store, "c.csv", [(b, "no") for b in rows], ("belief_id", "answer"))
    after = kg.submit(expert, store, expert=True)
    assert (after.skipped, after.spent) == (0, 1)
    assert after.accuracy < 0.2 < 0.8 < now.accuracy


def test_a_late_vote_that_makes_a_tie_sends_it_out_with_the_next_batch(store, truth):
    rows, _ = one_round(store, truth, size=10)
    belief = rows[0]["belief_id"]
    now = kg.submit(votes_file(store, "late.csv", [(belief, "ann", not truth[belief])]), store)
    batch = kg.next_batch(store)
    assert (now.tied, batch.size, batch.tie_breaks, batch.rows[0]) == (1, 11, 1, rows[0])


def test_repeated_votes_correct_the_headline(store, truth):
    rows = ids(kg.next_batch(store, size=100, votes=3, cost="flat").rows)
    votes = [
        (b, f"w{w}", truth[b] != ((i * (w + 2) + w) % 7 == 0)) for i, b in enumerate(rows) for w in range(3)
    ]
    now = kg.submit(votes_file(store, "a.csv", votes), store)
    assert now.worker_error == pytest.approx(1 / 7, abs=0.04)
    assert (now.corrected_low, now.corrected_accuracy, now.corrected_high) == (
        now.low,
        now.accuracy,
        now.high,
    )
    assert (now.judged_by, now.low < sum(truth.values()) / len(truth) < now.high) == ("consensus", True)
    assert "by the checkers' consensus" in command("status", "--store", store)


def test_unsure_and_missing_answers_are_never_false_and_their_effect_is_shown(store, truth):
    rows = ids(kg.next_batch(store, size=40, strategy="random").rows)
    votes = [(b, "ann", "yes" if i < 30 else "?") for i, b in enumerate(rows[:34])]
    half = kg.submit(votes_file(store, "a.csv", votes), store)
    assert (half.provisional, half.accuracy, half.provisional_accuracy) == (True, None, pytest.approx(1))
    assert "provisional accuracy 100.0%" in command("status", "--store", store)
    now = kg.submit([], store, close=True)
    assert (now.provisional, now.provisional_low, now.low) == (False, None, half.provisional_low)
    assert (now.accuracy, now.unsure_share, now.skipped_share) == (pytest.approx(1), 0.1, 0.15)
    assert (
        now.unsure_low
        == now.low
        == pytest.approx(binomtest(30, 40).proportion_ci(method="wilson").low, abs=0.03)
    )
    assert now.skipped_width == pytest.approx(0.15, abs=0.02)


def test_a_dry_run_tells_the_result_and_stores_nothing(store, truth, tmp_path):
    rows = kg.next_batch(store, size=10).rows
    kg.submit(answer_file(tmp_path / "a.csv", rows[:3], truth | {rows[0]["belief_id"]: "?"}), store)
    file, before = answer_file(tmp_path / "b.csv", rows, truth), sorted(store.rglob("*"))
    seen = json.loads(command("submit", file, "--store", store, "--dry-run", "--json"))
    assert sorted(store.rglob("*")) == before
    assert [seen.pop(key) for key in ("new_votes", "corrections", "ignored_votes")] == [8, 1, 2]
    assert seen == json.loads(command("submit", file, "--store", store, "--json"))


def test_cancelling_draws_nothing_new_but_frees_the_options_and_keeps_answers(store, truth, tmp_path):
    rows = kg.next_batch(store, size=10, cost="flat").rows
    assert kg.cancel(store).open_batch is None
    with pytest.raises(kg.KgevalError, match="No batch is open"):
        kg.cancel(store)
    assert kg.next_batch(store).rows == rows
    kg.submit(answer_file(tmp_path / "a.csv", rows[:4], truth), store)
    now = kg.cancel(store)
    assert (now.spent, now.reused, now.skipped, now.provisional) == (4, 4, 0, False)
    again, now = one_round(store, truth, size=20, strategy="random", budget=15)
    assert not set(ids(again)) & set(ids(rows[:4]))
    assert (now.batches, now.labels, now.spent, len(stored(store, "answers"))) == (1, 11, 15, 15)


def test_a_retracted_file_stays_out_until_it_is_restored_or_changed(store, truth, tmp_path):
    file = tmp_path / "batch.csv"
    first = kg.submit(answer_file(file, kg.next_batch(store, size=10).rows, truth), store)
    rows = kg.next_batch(store).rows
    wrong = kg.submit(answer_file(file, rows, dict.fromkeys(truth, "no")), store)
    with pytest.raises(kg.KgevalError, match=r"batches 1, 2. Say which with --batch"):
        kg.retract(store, file)
    assert kg.retract(store, file, batch=2, dry_run=True).skipped == 10
    assert kg.status(store) == wrong
    now = kg.retract(store, "batch.csv", batch=2)
    assert (now.labels, now.skipped, now.workers[0].retracted) == (10, 10, 10)
    assert now.accuracy == pytest.approx(first.accuracy, abs=0.1)
    assert kg.submit(file, store) == now
    assert kg.retract(store, file, batch=2, undo=True) == wrong
    kg.retract(store, file, batch=2)
    assert kg.submit(answer_file(file, rows, truth), store).skipped == 0
    assert len(stored(store, "answers")) == 30


def test_a_retracted_workers_beliefs_go_to_others_and_other_audits_lose_them_too(store, truth, caplog):
    kg.next_batch(store, audit="other", size=1, seed=9)
    rows = kg.next_batch(store, size=10, workers=["ann", "bob"]).rows
    bobs = [row["belief_id"] for row in rows if row["worker"] == "bob"]
    file = votes_file(store, "bob.csv", [(belief, "bob", "no") for belief in bobs])
    kg.submit(file, store)
    kg.next_batch(store, audit="other", margin=0.04)
    assert kg.status(store, audit="other").reused == len(bobs)
    assert "bob" not in command("retract", "--store", store, "--worker", "Bob").split("Open")[0]
    assert kg.status(store, audit="other").reused == 0
    assert [row["worker"] for row in kg.next_batch(store).rows] == ["ann"] * 10
    assert kg.submit(votes_file(store, "more.csv", [(bobs[0], "bob", "yes")]), store).votes == 0
    assert "their worker was retracted: bob" in caplog.text
    assert kg.retract(store, worker="bob", undo=True).votes == len(bobs)
    with pytest.raises(kg.KgevalError, match="The workers are: bob"):
        kg.retract(store, worker="rob")


def test_an_older_save_of_a_page_does_not_undo_a_newer_one(store):
    [belief] = ids(kg.next_batch(store, size=1).rows)
    header = (*HEADER, "answered_at", "seconds")
    old, new, copy = (
        votes_file(store, f"{i}.csv", [(belief, "ann", word, f"2026-01-0{day}T10:00:00.000Z", 36)], header)
        for i, (word, day) in enumerate([("no", 1), ("yes", 2), ("no", 1)])
    )
    assert kg.submit([new, old], store).measured_hours == pytest.approx(0.01)
    kg.submit(copy, store)
    assert [(row["answer"], row["answered_at"].day) for row in stored(store, "answers")] == [("true", 2)]


def test_the_briefing_is_stored_and_can_change_while_a_batch_is_open(store, tmp_path):
    templates = write_table(
        tmp_path / "t.csv", ("predicate", "template"), [("bornIn", "{object} bore {subject}")]
    )
    (notes := tmp_path / "notes.txt").write_text("Judge as of today.\n")
    plain = kg.next_batch(store, size=5, where={"predicate": "bornIn"})
    kg.next_batch(store, templates=templates, show="Found in", instructions=notes)
    rows = rows_in(kg.next_batch(store, tmp_path / "b.csv").files[0])
    assert ids(rows) == ids(plain.rows)
    assert all(" bore " in row["question"] and row["found_in"] in ("web", "wiki") for row in rows)
    assert rows[0]["instructions"] == "Judge as of today."
    assert kg.next_batch(store, templates="").rows == plain.rows
    with pytest.raises(kg.KgevalError, match="--show page is no extra column"):
        kg.next_batch(store, show="page")


@pytest.mark.parametrize("ending", ["csv", "xlsx", "html", "json"])
def test_a_batch_replaces_its_own_file_and_no_other(store, tmp_path, ending):
    out = tmp_path / f"batch.{ending}"
    assert kg.next_batch(store, out, size=3) == kg.next_batch(store, out)
    out.write_text("<p>my work</p>")
    with pytest.raises(kg.KgevalError, match="is in the way"):
        kg.next_batch(store, out)
    assert out.read_text() == "<p>my work</p>"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": "ann,Ann"}, "comes twice"),
        ({"workers": "ann,bob", "votes": 2, "overlap": 0.1}, "3 votes on one belief"),
        ({"workers": "a b,a/b"}, "same file name"),
        ({"votes": 0}, "--votes cannot be 0"),
        ({"allocation": "paper", "votes": 5}, "--strategy greedy"),
        ({"allocation": "paper", "strategy": "greedy", "gamma": 0.9}, "--gamma and --budget"),
        ({"gamma": 0.9}, "belongs to --allocation paper"),
        ({"price": 0.1, "cost": "entity"}, "needs --cost flat"),
        ({"price": 0.1, "budget": 0.2, "votes": 3}, "pays for no label"),
    ],
)
def test_options_that_do_not_fit_together_are_refused(store, tmp_path, options, message):
    with pytest.raises(kg.KgevalError, match=message):
        kg.next_batch(store, tmp_path / "b.csv", **options)
    assert len(steps(store)) == 1


def test_the_papers_allocation_asks_more_people_about_a_larger_gain(store, inputs, extras):
    options = {"strategy": "greedy", "allocation": "paper", "votes": 7, "seed_labels": 0, "size": 20}
    now = kg.run(inputs.beliefs, store, inputs.labels, **extras, **options, cost="flat", budget=60, margin=0)
    votes = [row["votes"] for row in sorted(stored(store, "draws"), key=lambda row: -row["gain"])]
    assert votes[0] == 7 > votes[-1]
    assert now.spent == sum(votes) == 60
    assert now.error_bound is not None


def test_two_people_finish_an_audit_in_their_browsers(store, truth, tmp_path):
    options = ["--workers", "Ann,Bob", "--overlap", 0.2, "--margin", 0.1, "--rounds", 2]
    with chromium() as browser:
        while files := json.loads(
            command("next", "--store", store, "--out", tmp_path / "b.html", *options, "--json")
        )["files"]:
            command("submit", *(answer_page(browser, f, truth, tmp_path) for f in files), "--store", store)
    now = kg.status(store)
    assert (now.done_reason, [one.worker for one in now.workers]) == ("margin", ["Ann", "Bob"])
    assert now.votes > now.labels >= 30
    assert now.measured_hours is not None
    assert all((row["answer"] == "true") == truth[row["belief_id"]] for row in stored(store, "answers"))
