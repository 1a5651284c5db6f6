"""Experts, unsure answers and several checkers, through a real store."""

import csv
from pathlib import Path

import pytest
from deltalake import DeltaTable
from helpers import answer_file, command, one_round, stored, write_table
from series import FIRST, SECOND, TRUTH, accuracy

import kgeval_spark as kg

LENIENT = {belief: true or int(belief[-2:], 16) % 2 == 0 for belief, true in TRUTH.items()}
"""Accepts half of the false beliefs."""


def answer(store, rows, checkers=LENIENT, experts=TRUTH, **options):
    votes = [
        (
            r["belief_id"],
            r.get("worker", ""),
            (experts if r.get("worker") == "Eve" else checkers)[r["belief_id"]],
        )
        for r in rows
    ]
    file = Path(store).parent / f"votes-{len(list(Path(store).parent.glob('votes-*')))}.csv"
    return kg.submit(write_table(file, ("belief_id", "worker", "answer"), votes), store, **options)


def finish(store, checkers=LENIENT, **options):
    while rows := kg.next_batch(store, **options).rows:
        answer(store, rows, checkers)
    return kg.status(store, release=options.get("release"))


def first_graph(store):
    return [row for row in stored(store, "beliefs") if row["release"] == FIRST]


def test_experts_get_a_blind_second_look_and_every_figure_is_theirs(stage, tmp_path):
    store = stage("built")
    asked = kg.next_batch(store, experts="Eve", size=150, margin=0.07).rows
    early = answer(store, asked)
    assert (early.judged_by, early.low, early.done) == ("experts", 0, False)
    assert kg.check(store, min_accuracy=0.5).verdict == "undecided"

    batch = kg.next_batch(store, tmp_path / "b.csv")
    assert ([Path(file).name for file in batch.files], batch.second_looks) == (["b-Eve.csv"], batch.size)
    sheet = list(csv.DictReader(Path(batch.files[0]).read_text(encoding="utf-8-sig").splitlines()))
    assert {(row["worker"], row["answer"]) for row in sheet} == {("Eve", "")}
    assert {LENIENT[row["belief_id"]] for row in sheet} == {True, False}
    assert {row["belief_id"] for row in sheet} < {row["belief_id"] for row in asked}
    with pytest.raises(kg.InputError, match="say whose answer this is"):
        kg.submit(answer_file(tmp_path / "unnamed.csv", sheet, TRUTH), store)
    assert answer(store, batch.rows[:5]).low == 0  # the easy ones come first, so they wait

    now = finish(store)
    assert (now.done_reason, now.corrected_accuracy) == ("margin", now.accuracy)
    assert now.low < accuracy(FIRST) < now.high
    assert 20 < now.expert_labels < now.labels
    assert now.spent > now.hours * 3600
    assert "by the experts' judgement" in command("status", "--store", store)
    assert "by the experts&#39; judgement" in Path(kg.report(store, tmp_path / "r.html").file).read_text()
    [row] = DeltaTable(store / "bi_releases").to_pyarrow_table(engine="datafusion").to_pylist()
    assert (row["judged_by"], row["low"], row["expert_labels"]) == ("experts", now.low, now.expert_labels)


def test_a_models_verdicts_on_every_belief_become_the_experts_figure(stage, tmp_path):
    store = stage("built")
    beliefs = first_graph(store)
    kg.next_batch(store, size=1)
    kg.cancel(store)
    taken = kg.submit(answer_file(tmp_path / "model.csv", beliefs, LENIENT), store, worker="model")
    assert (taken.judged_by, taken.low == taken.high > accuracy(FIRST) + 0.05) == ("checker", True)
    now = finish(store, experts="Eve", margin=0.04)
    assert (now.judged_by, now.done, now.labels) == ("experts", True, 0)
    assert now.low < accuracy(FIRST) < now.high <= now.low + 0.08
    assert now.expert_labels < 250
    assert kg.check(store, min_accuracy=taken.low - 0.01).verdict == "fail"

    # Whoever hunts down the errors afterwards mends only those that the second look has allowed for.
    wrong = [row for row in beliefs if LENIENT[row["belief_id"]] != TRUTH[row["belief_id"]]]
    after = kg.submit(answer_file(tmp_path / "disputes.csv", wrong, TRUTH), store, worker="Eve")
    assert after.accuracy == pytest.approx(now.accuracy)


def test_disputes_before_a_second_look_settle_their_own_beliefs_alone(stage, tmp_path):
    store = stage("built")
    beliefs = first_graph(store)
    wrong = [row for row in beliefs if LENIENT[row["belief_id"]] != TRUTH[row["belief_id"]]]
    kg.submit(answer_file(tmp_path / "model.csv", beliefs, LENIENT), store, worker="model")
    kg.submit(answer_file(tmp_path / "disputes.csv", wrong, TRUTH), store, worker="Eve")
    assert finish(store, experts="Eve").accuracy == pytest.approx(accuracy(FIRST))


def test_a_second_look_can_be_cancelled_retracted_and_turned_off(stage):
    store = stage("built")
    answer(store, kg.next_batch(store, experts="Eve", size=60).rows)
    rows = kg.next_batch(store).rows
    kg.cancel(store)
    assert kg.next_batch(store).rows == rows
    assert answer(store, rows).low > 0.3
    now = kg.retract(store, "votes-1.csv", batch=2)
    assert (now.low, now.skipped) == (0, len(rows))
    assert kg.next_batch(store, skipped=True).rows == rows
    assert not kg.next_batch(store, second_look=False).second_looks
    assert kg.status(store).judged_by == "checker"


def test_a_later_release_keeps_its_second_look(stage):
    store = stage("arrived")
    options = {"audit": "other", "experts": "Eve", "margin": 0.08, "rounds": 2}
    for release in (FIRST, SECOND):
        while rows := kg.next_batch(store, release=release, **options).rows:
            answer(store, rows, audit="other")
        options = {"audit": "other"}
    now = kg.status(store, audit="other")
    assert (now.baseline, now.judged_by, now.expert_labels > 0) == (FIRST, "experts", True)
    assert now.low < accuracy(SECOND) < now.high


def test_an_estimate_by_one_checker_is_neither_carried_on_nor_compared_with_the_experts(stage):
    store = stage("arrived")
    now = finish(store, experts="Eve", margin=0.1, rounds=1)
    found = kg.compare(store, FIRST, SECOND)
    assert (now.baseline, found.change, found.verdict) == (None, None, "undecided")
    assert "judged by one checker" in kg.check(store, max_drop=0.5).conditions[0].advice


def test_unsure_answers_end_an_audit_and_can_be_sent_out_again(stage, tmp_path):
    store = stage("built")
    now = finish(store, {belief: true or "?" for belief, true in TRUTH.items()})
    assert (now.done_reason, now.low < accuracy(FIRST) < now.high) == ("unsure", True)
    assert kg.check(store, min_accuracy=0.9).exit_code == 4
    assert "`kgeval next --unsure`" in command("status", "--store", store)
    again = kg.next_batch(store, tmp_path / "again.csv", unsure=True).rows
    assert (len(again), {row["answer"] for row in again}) == (now.unsure, {""})
    assert {
        row["worker"] for row in kg.next_batch(store, unsure=True, experts="Eve", second_look=False).rows
    } == {"Eve"}
    after = answer(store, again, TRUTH)
    assert (after.unsure, after.high - after.low < 0.8 * (now.high - now.low)) == (0, True)
    with pytest.raises(kg.KgevalError, match="Leave out --unsure"):
        kg.next_batch(store, unsure=True)


@pytest.mark.parametrize(
    "options",
    [{"workers": "Ann,Bob", "overlap": 0}, {"experts": "Eve", "second_look": False}, {"experts": "Eve"}],
    ids=["another checker", "an expert", "the second look"],
)
def test_an_unsure_belief_goes_to_somebody_else(stage, options):
    store = stage("built")
    first, *others = kg.next_batch(store, size=30, **options).rows
    answer(store, [first, *others], TRUTH | {first["belief_id"]: "?"})
    rows = kg.next_batch(store).rows
    [again] = [row for row in rows if row["belief_id"] == first["belief_id"]]
    assert again["worker"] in {"Ann", "Bob", "Eve"} - {first["worker"]}
    now = answer(store, rows, TRUTH)
    assert (now.unsure, now.open_batch) == (0, None)


def test_two_checkers_overlap_unasked_and_their_ties_hold_nothing_up(stage):
    store = stage("built")
    rows = kg.next_batch(store, size=60, workers="Ann,Bob").rows
    shared = [
        row
        for row in rows
        if row["worker"] == "Bob" and sum(r["belief_id"] == row["belief_id"] for r in rows) > 1
    ]
    assert len(shared) == 20
    answer(store, [row for row in rows if row not in shared[:3]], TRUTH)
    now = answer(store, shared[:3], {belief: not true for belief, true in TRUTH.items()})
    assert (now.open_batch, now.tied, now.skipped, now.judged_by) == (None, 3, 0, "consensus")
    assert now.worker_error == pytest.approx(0.08, abs=0.04)
    assert {row["worker"] for row in kg.next_batch(store, unsure=True).rows} == {""}
    assert len(kg.next_batch(store).rows) == 120  # checkers who disagree this often both judge everything


def test_real_votes_are_replayed_until_they_run_out(stages, tmp_path):
    store, beliefs = stages / "built", first_graph(stages / "built")
    gold = answer_file(tmp_path / "gold.csv", beliefs, TRUTH)
    triples = [
        ([row[part] for part in ("subject", "predicate", "object")], TRUTH[row["belief_id"]])
        for row in beliefs
    ]
    votes = [(*triple, worker, "yes" if true else "skip") for triple, true in triples for worker in "ab"]
    replay = write_table(
        tmp_path / "votes.csv", ("subject", "predicate", "object", "worker", "answer"), votes
    )
    found = kg.simulate(store, gold, 3, replay=replay, votes=3)
    assert (found.votes, found.done_reasons) == (pytest.approx(2 * found.labels), {"unsure": 1})
    assert kg.simulate(store, gold, 3, replay=replay, second_look=True).done_reasons == {"margin": 1}
    with pytest.raises(kg.KgevalError, match="Leave out --worker-error"):
        kg.simulate(store, gold, replay=replay, worker_error=0.1)


def test_gold_labels_are_the_experts(stage, tmp_path):
    store = stage("built")
    rows = kg.next_batch(store, size=10).rows
    assert kg.submit(answer_file(tmp_path / "a.csv", rows, TRUTH), store, expert=True).judged_by == "experts"
    assert one_round(store, TRUTH)[1].judged_by == "checker"
