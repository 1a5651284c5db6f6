"""A gate that may be asked again after every batch."""

import shlex

import numpy as np
import pytest
from helpers import answer_file, one_round, to_the_end, write_table
from oracles import engine_of
from scipy.stats import binom
from series import FIRST, GRAPHS, SECOND, TRUTH, accuracy, graph_file
from typer.testing import CliRunner

import kgeval_spark as kg
from kgeval_spark.audit.simulation.simulator import Simulator, summarise
from kgeval_spark.audit.simulation.truth import EveryLabel
from kgeval_spark.cli.main import make_app
from kgeval_spark.estimation.estimators.intervals import Interval, wilson
from kgeval_spark.estimation.estimators.sequential import accuracy_bounds, change_bounds
from kgeval_spark.estimation.settings import Settings


def ever_passes(truth, bar, size, bounds):
    """The exact chance for a simple random sample, by following the chances of the runs that go on."""
    going, step = np.ones(1), binom.pmf(np.arange(size + 1), size, truth)
    for looks, count in enumerate(range(size, 1501, size), 1):
        going = np.convolve(going, step)
        for true in np.flatnonzero(going > 1e-9)[::-1].tolist():
            if bounds(Interval(true / count, *wilson(true / count, count, 0.95)), looks).low < bar:
                break
            going[true] = 0
    return 1 - going.sum()


def follow(advice, store, tmp_path):
    words = shlex.split(advice.split("`")[1])[1:]
    done = CliRunner().invoke(make_app(), [*words, "--store", str(store), "--out", str(tmp_path / "b.csv")])
    assert "Batch" in done.stdout, done.exception


@pytest.mark.parametrize(("truth", "size"), [(0.87, 10), (0.87, 100), (0.55, 25), (0.96, 50)])
def test_a_bar_just_above_the_truth_is_seldom_passed_however_often_it_is_checked(truth, size):
    assert ever_passes(truth, truth + 0.002, size, lambda fixed, k: accuracy_bounds(fixed, k, 0.95)) <= 0.05


def test_a_fixed_interval_would_be_passed_too_often():
    assert ever_passes(0.55, 0.552, 25, lambda fixed, _: fixed) > 0.12


def test_a_change_that_is_looked_at_again_and_again_seldom_clears_its_true_value():
    looks = np.arange(1, 61)
    sums = np.random.default_rng(0).normal(size=(20_000, 60)).cumsum(axis=1)
    reach = [-change_bounds(Interval(0, -1.96, 1.96), 25 * k, k, 0.95).low for k in looks.tolist()]
    assert 0.02 < (sums / np.sqrt(looks) > reach).any(axis=1).mean() <= 0.05


def test_what_is_open_is_not_widened():
    assert accuracy_bounds(Interval(0.9, 0.8, 0.95, 0.1, 0.05), 3, 0.95) == Interval(
        0.9, 0.8, 0.95, 0.1, 0.05
    )


def test_a_gate_asks_more_the_nearer_the_bar_is():
    truth = np.arange(5000) % 10 > 0
    simulator, found = Simulator(engine_of(list(range(5000))), EveryLabel(np.arange(5000), truth)), {}
    for bar in (0.7, 0.83, 0.97):
        found[bar] = summarise(list(simulator.repeats(Settings(objective="gate", min_accuracy=bar), 20)))
    assert [
        found[0.7]["verdicts"]["pass"],
        found[0.83]["verdicts"]["pass"],
        found[0.97]["verdicts"]["fail"],
    ] == [1] * 3
    assert found[0.7]["labels"] < 70 < 120 < found[0.83]["labels"] < 330


@pytest.mark.parametrize(("bar", "verdict"), [(0.74, "pass"), (0.95, "fail")])
def test_the_audit_ends_at_the_batch_that_decides_the_check(stage, bar, verdict):
    store, verdicts = stage("built"), []
    while not verdicts or not kg.status(store).done:
        one_round(store, TRUTH, objective="gate", min_accuracy=bar, size=20)
        verdicts.append(kg.check(store).verdict)
    assert verdicts == ["undecided"] * (len(verdicts) - 1) + [verdict]
    now, [condition] = kg.status(store), kg.check(store).conditions
    assert (now.done_reason, now.low, now.high) == ("gate", condition.low, condition.high)


def test_the_advice_decides_a_drop_for_about_its_forecast(stage, tmp_path):
    store = stage("arrived")
    one_round(store, TRUTH, size=10)
    limit = round(accuracy(FIRST) - accuracy(SECOND) + 0.02, 3)
    found = kg.check(store, max_drop=limit)
    assert found.verdict == "undecided"
    follow(found.conditions[0].advice, store, tmp_path)
    rows, now = to_the_end(store, TRUTH)
    assert (now.done_reason, kg.check(store).verdict) == ("gate", "pass")
    assert found.labels_needed / 4 < len(rows) < 4 * found.labels_needed + 30


def test_a_spent_limit_is_named_and_can_be_dropped(stage, tmp_path):
    store = stage("built")
    one_round(store, TRUTH, budget=20, cost="flat", size=20)
    advice = kg.check(store, min_accuracy=0.8).conditions[0].advice
    assert "--budget none" in advice
    follow(advice, store, tmp_path)
    assert kg.status(store).open_batch == 2


def test_no_batch_is_advised_where_nothing_is_left_to_ask(stage, tmp_path):
    store = stage("built")
    rows = kg.next_batch(store, where={"predicate": "p"}, size=1000).rows
    answers = TRUTH | {row["belief_id"]: "?" for row in rows[:100]}
    now = kg.submit(answer_file(tmp_path / "a.csv", rows, answers), store)
    found = kg.check(store, min_accuracy=(now.low + now.high) / 2)
    assert (found.verdict, found.labels_needed, now.done_reason) == ("undecided", None, "unsure")
    assert found.conditions[0].advice.split("`")[1::2] == ["kgeval next --unsure"]


def test_a_drop_is_simulated_from_the_release_before(stages, tmp_path):
    labels = [(*triple, true) for triple, true in (GRAPHS[FIRST] | GRAPHS[SECOND]).items()]
    gold = write_table(tmp_path / "gold.csv", ("subject", "predicate", "object", "label"), labels)
    for limit, verdict in ((0.01, "fail"), (0.12, "pass")):
        found = kg.simulate(stages / "arrived", gold, 5, objective="gate", max_drop=limit)
        assert (found.verdicts[verdict], found.truth) == (1, accuracy(SECOND))
    with pytest.raises(kg.KgevalError, match="needs an earlier release"):
        kg.simulate(stages / "built", gold, 1, objective="gate", max_drop=0.02)


def test_the_job_stops_asking_once_the_gate_is_decided(stage, tmp_path):
    places = graph_file(tmp_path / "kg.csv", FIRST), stage("built"), tmp_path / "in", tmp_path / "out"
    options = {"objective": "gate", "min_accuracy": 0.5, "group_by": "source"}
    assert kg.cycle(*places, **options).verdict == "undecided"
    answer_file(tmp_path / "in" / "a.csv", kg.next_batch(places[1]).rows, TRUTH)
    found = kg.cycle(*places, **options)
    assert (found.done, found.verdict, found.files, kg.status(places[1]).labels) == (True, "pass", [], 30)


def test_a_gate_that_two_checkers_ties_keep_open_stops_asking():
    truth = np.arange(8000) % 8 > 0
    simulator = Simulator(engine_of(list(range(8000))), EveryLabel(np.arange(8000), truth), worker_error=0.1)
    found = summarise(list(simulator.repeats(Settings(objective="gate", min_accuracy=0.8, workers="A,B"), 8)))
    assert (found["done_reasons"]["unsure"] > 0.5, found["labels_p90"] < 1500) == (True, True)


def test_an_audit_with_no_random_label_is_checked_and_reported_as_such(stage, tmp_path):
    store, audit = stage("arrived"), {"audit": "picks"}
    now = one_round(store, TRUTH, strategy="greedy", seed_labels=0, size=5, **audit)[1]
    assert None not in [one.low for one in now.predicates]
    found = kg.check(store, min_accuracy=0.6, max_drop=0.05, **audit)
    assert found.verdict == "undecided"
    assert "--objective gate --min-accuracy 0.6 --audit picks`" in found.conditions[0].advice
    kg.report(store, tmp_path / "report.html", **audit)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "no random sample, so that may be far off" in page
    assert "People checked a sample" not in page and "95 audits of 100" not in page
