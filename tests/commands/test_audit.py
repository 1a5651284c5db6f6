import pytest
from helpers import TRIPLE, answer_file, one_round, steps, stored, to_the_end, write_table

import kgeval_spark as kg

STRATEGIES = pytest.mark.parametrize("strategy", ["assisted", "greedy"])


def test_an_audit_reaches_its_margin_and_can_be_asked_for_more(store, truth):
    assert (kg.status(store).accuracy, kg.status(store).done) == (None, False)
    rows, status = to_the_end(store, truth, cost="entity", margin=0.08)
    assert status.done_reason == "margin"
    assert (status.high - status.low) / 2 <= 0.08
    assert status.labels == len({row["belief_id"] for row in rows}) == len(rows)
    assert status.hours == (45 * len({row["subject"] for row in rows}) + 25 * len(rows)) / 3600
    assert status.inferred > len(rows) / len(truth)
    assert sum(p.beliefs for p in status.predicates) == len(truth)
    assert sum(p.labels for p in status.predicates) == len(rows)
    assert all(p.low <= p.accuracy <= p.high for p in status.predicates)
    assert kg.status(store) == status
    assert (kg.next_batch(store).size, kg.next_batch(store).done) == (0, True)
    assert kg.next_batch(store, margin=0.04).size > 0
    assert not kg.status(store).done


def test_repeating_a_command_is_harmless(store, truth, tmp_path):
    batch = kg.next_batch(store, tmp_path / "a.csv", size=12)
    assert kg.next_batch(store, tmp_path / "b.csv") == batch
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    answers = answer_file(tmp_path / "answers.csv", batch.rows[:9], truth)
    first = kg.submit(answers, store, close=True)
    assert kg.submit(answers, store, close=True) == first
    assert [step.kind for step in steps(store)] == ["build", "next", "submit"]
    kg.next_batch(store)
    assert kg.submit(answers, store, close=True).open_batch == 2


def test_a_half_answered_batch_does_not_move_the_estimate(store, truth, tmp_path):
    _, before = one_round(store, truth, size=30)
    rows = kg.next_batch(store).rows
    half = kg.submit(answer_file(tmp_path / "half.csv", rows[:20], truth), store)
    assert (half.accuracy, half.labels, half.open_batch, half.waiting) == (before.accuracy, 50, 2, 10)
    closed = kg.submit([], store, close=True)
    assert (closed.skipped, closed.open_batch, closed.batches) == (10, None, 2)
    late = kg.submit(answer_file(tmp_path / "late.csv", rows[20:], truth), store)
    assert (late.skipped, late.labels) == (0, 60)
    assert late.high - late.low < closed.high - closed.low


def test_a_correction_counts_and_sending_the_old_file_again_does_not_undo_it(store, tmp_path):
    rows = kg.next_batch(store, size=30).rows
    first = write_table(
        tmp_path / "first.csv", (*TRIPLE, "Answer"), [(*map(r.get, TRIPLE), "Yes") for r in rows]
    )
    before = kg.submit(first, store)
    wrong = [(row["belief_id"], "n") for row in rows[:5]]
    fixed = kg.submit(write_table(tmp_path / "fix.csv", ("belief_id", "answer"), wrong), store)
    assert fixed.accuracy < before.accuracy
    assert kg.submit(first, store) == fixed
    assert len(stored(store, "answers")) == 35


def test_unsure_closes_a_batch_and_a_tie_does_not(store, tmp_path):
    one, two = (row["belief_id"] for row in kg.next_batch(store, size=2).rows)
    header = ("belief_id", "worker", "answer")
    votes = [(one, "w1", "unsure"), (two, "w1", "true"), (two, "w2", "false")]
    assert kg.submit(write_table(tmp_path / "a.csv", header, votes), store).waiting == 1
    status = kg.submit(write_table(tmp_path / "b.csv", header, [(two, "w3", "true")]), store)
    assert (status.open_batch, status.unsure, status.labels) == (None, 1, 2)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (lambda rows: (rows[1]["belief_id"], "perhaps"), "the answer is 'perhaps'"),
        (lambda rows: ("b" + "0" * 24, "true"), "has no such belief"),
        (lambda rows: (rows[0]["belief_id"], "false"), "line 2 gives this belief another answer"),
    ],
)
def test_a_bad_answer_file_changes_nothing(store, truth, tmp_path, last, message):
    rows = kg.next_batch(store).rows
    bad = write_table(
        tmp_path / "bad.csv", ("belief_id", "answer"), [(rows[0]["belief_id"], "true"), last(rows)]
    )
    with pytest.raises(kg.InputError, match=rf"bad\.csv, line 3: .*{message}"):
        kg.submit([answer_file(tmp_path / "good.csv", rows, truth), bad], store)
    assert stored(store, "answers") == []


def test_next_does_not_overwrite_answers_that_were_not_submitted(store, truth, tmp_path):
    filled = answer_file(tmp_path / "batch.csv", kg.next_batch(store).rows, truth)
    with pytest.raises(kg.KgevalError, match="Submit it"):
        kg.next_batch(store, filled)
    kg.submit(filled, store)
    assert kg.next_batch(store, filled).batch == 2


@pytest.mark.parametrize("change", [{"strategy": "greedy"}, {"seed": 3}, {"where": {"predicate": "isA"}}])
def test_an_audit_keeps_its_strategy_seed_and_scope(store, change):
    batch = kg.next_batch(store, seed=2)
    with pytest.raises(kg.KgevalError, match="--audit NAME"):
        kg.next_batch(store, **change)
    assert kg.next_batch(store) == batch
    assert kg.next_batch(store, audit="other", **change).rows != batch.rows


@STRATEGIES
def test_only_the_scope_is_asked_and_counted(store, graph, truth, tmp_path, strategy):
    listed = sorted(graph.truth)[::2]
    scope = write_table(tmp_path / "scope.csv", TRIPLE, listed)
    inside = {triple for triple in listed if triple[1] == "playsFor"}
    rows, status = to_the_end(store, truth, strategy=strategy, scope=scope, where={"predicate": "playsFor"})
    assert {tuple(map(row.get, TRIPLE)) for row in rows} <= inside
    assert [(p.predicate, p.beliefs) for p in status.predicates] == [("playsFor", len(inside))]


@STRATEGIES
def test_costs_from_the_build_count_against_the_budget(store, truth, strategy):
    rows, status = to_the_end(store, truth, strategy=strategy, budget=30, margin=0, seed_labels=4, size=12)
    assert status.done_reason == "budget"
    assert 26 < status.spent == sum({"bornIn": 4, "isA": 0.5}.get(row["predicate"], 1) for row in rows) <= 30


@STRATEGIES
def test_audits_share_their_answers(store, truth, strategy):
    first, _ = one_round(store, truth, size=200)
    second, status = one_round(store, truth, audit="second", strategy=strategy, size=50)
    assert not {row["belief_id"] for row in first} & {row["belief_id"] for row in second}
    assert (status.audit, status.labels, status.reused) == ("second", 50, 200)


def test_answers_close_the_batch_of_whichever_audit_drew_it(store, truth, tmp_path):
    rows = kg.next_batch(store, audit="other", size=10).rows
    kg.submit(answer_file(tmp_path / "a.csv", rows, truth), store)
    assert kg.status(store, audit="other").batches == 1
    assert kg.next_batch(store, strategy="greedy").size == 50


def test_run_asks_the_gold_file_only_about_its_batches(store, inputs, extras, graph, tmp_path):
    labelled = sorted(graph.truth)[::3]
    gold = write_table(
        tmp_path / "gold.csv", (*TRIPLE, "label"), [(*t, int(graph.truth[t])) for t in labelled]
    )
    result = kg.run(inputs.beliefs, store, gold, **extras)
    assert result.truth == pytest.approx(sum(map(graph.truth.get, labelled)) / len(labelled))
    assert (result.done, result.beliefs) == (True, len(labelled))
    assert {row["belief_id"] for row in stored(store, "answers")} == {
        r["belief_id"] for r in stored(store, "draws")
    }
    assert kg.run(inputs.beliefs, store, gold, **extras) == result


def test_a_resumed_run_keeps_its_scope(store, inputs, extras):
    first = kg.run(
        inputs.beliefs, store, inputs.labels, **extras, where={"predicate": "bornIn"}, max_labels=10
    )
    second = kg.run(inputs.beliefs, store, inputs.labels, **extras, max_labels=20)
    assert (second.beliefs, second.truth, second.labels) == (first.beliefs, first.truth, 20)


def test_skipped_rows_can_be_fetched_again(store, truth, tmp_path):
    rows = kg.next_batch(store, size=10).rows
    kg.submit(answer_file(tmp_path / "a.csv", rows[:6], truth), store, close=True)
    assert kg.next_batch(store, skipped=True).rows == rows[6:]
    assert kg.submit(answer_file(tmp_path / "b.csv", rows[6:], truth), store).open_batch is None
    with pytest.raises(kg.KgevalError, match="No belief"):
        kg.next_batch(store, skipped=True)


def test_a_budget_must_pay_for_a_label_and_keeps_its_unit(store):
    with pytest.raises(kg.KgevalError, match=r"pays for no label.*seconds"):
        kg.next_batch(store, cost="entity", budget=2)
    kg.next_batch(store, cost="entity", budget=3600)
    with pytest.raises(kg.KgevalError, match="Give --budget too"):
        kg.next_batch(store, cost="flat")


def test_a_mended_release_is_not_judged_on_the_sample_that_mended_it(spark, tmp_path):
    def sample(release, triples):
        beliefs = write_table(tmp_path / "kg.csv", TRIPLE, triples)
        kg.build(beliefs, tmp_path / release, spark=spark)
        return {
            tuple(row[name] for name in TRIPLE) for row in kg.next_batch(tmp_path / release, size=50).rows
        }

    triples = {(f"s{i}", "p", f"o{i}") for i in range(2000)}
    first = sample("first", sorted(triples))
    second = sample("second", sorted(triples - set(sorted(first)[:10])))
    assert len(first & second) < 10  # one is expected, and the same keys would give 40


def test_rounds_replace_a_stored_size_and_the_objective_is_fixed(store, truth):
    one_round(store, truth, size=10)
    with pytest.raises(kg.KgevalError, match="began with --objective overall"):
        kg.next_batch(store, objective="predicates")
    assert kg.next_batch(store, rounds=1).size > 50
