import numpy as np
import pytest
from oracles import audited, engine_of, stars
from scipy.stats import binomtest

from kgeval_spark.audit.loop import Loop
from kgeval_spark.estimation.costs import spent
from kgeval_spark.estimation.estimators.des_raj import estimate
from kgeval_spark.estimation.estimators.intervals import size_for, wilson
from kgeval_spark.estimation.estimators.variance_floor import discounted
from kgeval_spark.estimation.model import Learner, pull
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.settings import Settings


def population(count=3000, accuracy=0.8, seed=0):
    random = np.random.default_rng(seed)
    truth = random.random(count) < accuracy
    signal = np.rint(100 * (truth + random.normal(size=count))).astype(int)
    subjects, predicates = random.integers(count // 3, size=count), random.integers(4, size=count)
    return engine_of(subjects.tolist(), (), signal, predicates, random.choice([1, 3], count)), truth


@pytest.mark.parametrize(("true", "size"), [(0, 10), (3, 10), (91, 100), (40, 40)])
@pytest.mark.parametrize("confidence", [0.9, 0.95])
def test_wilson_equals_scipys(true, size, confidence):
    expected = binomtest(true, size).proportion_ci(confidence, method="wilson")
    assert wilson(true / size, size, confidence) == pytest.approx(tuple(expected))


def test_a_large_saving_is_believed_as_labels_add_up():
    assert discounted(110, 100, 1) == 110
    assert discounted(220, 100, 0.5) == 220  # half of the graph is labelled, which is no model's doing
    assert discounted(144, 30, 1) == pytest.approx(72)
    assert discounted(48_000, 10_000, 1) == pytest.approx(48_000, rel=0.01)


@pytest.mark.parametrize("share", [0, 0.5, 0.85, 1])
def test_the_size_for_a_margin_gives_that_margin(share):
    low, high = wilson(share, size_for(share, 0.03, 0.95), 0.95)
    assert (high - low) / 2 == pytest.approx(0.03)


def test_the_model_finds_the_logits_that_made_the_labels():
    random = np.random.default_rng(0)
    signal, scores, predicates = (
        random.integers(-256, 256, 30_000),
        random.random(30_000),
        np.arange(30_000) % 3,
    )
    intercepts = np.array([2.0, 0.0, 1.0])
    logits = intercepts[predicates] - signal / 200 + 1.5 * pull(scores)
    labels = random.random(30_000) < 1 / (1 + np.exp(-logits))
    engine = engine_of(list(range(30_000)), (), signal, predicates)
    model = Learner(engine.summary).fit(engine.rows(np.arange(30_000)), scores, labels.astype(float))
    assert model.intercepts == pytest.approx(intercepts, abs=0.1)
    assert model.coefficients[0] == pytest.approx(-1 / 200, rel=0.1)
    assert model.score_coefficient == pytest.approx(1.5, abs=0.15)


def test_an_all_true_sample_leaves_a_wide_interval():
    engine, _ = population()
    found = audited(
        Loop(engine, Settings(size=10, max_labels=20), {}), Observations(), np.ones(3000)
    ).estimate
    assert found.low < 0.88 < found.accuracy <= found.high


def test_unsure_and_skipped_beliefs_are_not_false_and_may_be_either():
    engine, truth = population()
    observed = Observations()
    whole = audited(Loop(engine, Settings(size=50, max_labels=200, margin=0), {}), observed, truth).estimate
    some = [draw.node for draw in observed.draws[::4]]
    unsure = estimate(Observations(observed.draws, observed.answers | dict.fromkeys(some)), 3000, 0.95)
    assert unsure.accuracy == pytest.approx(whole.accuracy, abs=0.05)
    assert (unsure.low < whole.low - 0.1, unsure.high > whole.high) == (True, True)
    skipped = estimate(
        Observations(observed.draws, {n: a for n, a in observed.answers.items() if n not in some}), 3000, 0.95
    )
    assert (skipped.accuracy, skipped.low, skipped.high) == (unsure.accuracy, unsure.low, unsure.high)
    assert skipped.interval.skipped_width == pytest.approx(unsure.interval.unsure_width)


@pytest.mark.parametrize("strategy", ["assisted", "greedy"])
@pytest.mark.parametrize(
    ("cost", "budget", "dearest"), [("entity", 1500, 70), ("flat", 33, 1), ("given", 50, 3)]
)
def test_a_budget_is_used_up_and_never_exceeded(strategy, cost, budget, dearest):
    engine, truth = population()
    observed, settings = (
        Observations(),
        Settings(strategy=strategy, cost=cost, budget=budget, margin=0, seed_labels=5),
    )
    assert audited(Loop(engine, settings, {}), observed, truth).done_reason == "budget"
    assert budget - dearest < spent(observed.asked, cost) <= budget


@pytest.mark.parametrize("cost", ["entity", "flat"])
def test_a_zero_margin_spends_every_label_in_full_batches(cost):
    engine, truth = population()
    observed, settings = Observations(), Settings(margin=0, max_labels=95, size=10, cost=cost)
    assert audited(Loop(engine, settings, {}), observed, truth).done_reason == "max_labels"
    assert np.bincount([draw.batch for draw in observed.draws]).tolist() == [0] + [10] * 9 + [5]
    assert len(observed.answers) == 95


@pytest.mark.parametrize("count", [1, 2, 25])
def test_a_small_graph_is_counted_exactly(count):
    truth = np.arange(count) % 3 > 0
    assessment = audited(
        Loop(engine_of([i // 2 for i in range(count)]), Settings(size=4), {}), Observations(), truth
    )
    assert assessment.done_reason == "census"
    assert [assessment.estimate.low, assessment.estimate.accuracy, assessment.estimate.high] == [
        truth.mean()
    ] * 3


def test_greedy_takes_the_largest_gain_for_its_cost():
    rules = stars({0: (1, 2, 3, 4, 5), 6: (7, 8, 9)})
    engine = engine_of(list(range(10)), rules, costs=[3, 9, 9, 9, 9, 9, 1, 9, 9, 9])
    for cost, first in (("flat", 0), ("given", 6)):
        loop = Loop(engine, Settings(strategy="greedy", seed_labels=0, cost=cost), {})
        assert [draw.node for draw in loop.batch(Observations())] == [first]


@pytest.mark.parametrize("strategy", ["assisted", "random", "twcs"])
def test_a_reused_unsure_answer_is_not_false(strategy):
    loop, observed = Loop(engine_of(list(range(600))), Settings(strategy=strategy), {}), Observations()
    observed.answers = dict.fromkeys(range(60))
    assert audited(loop, observed, np.ones(600)).estimate.accuracy > 0.98


def test_the_forecast_allows_for_skipped_rows():
    engine, truth = population()
    loop, observed = Loop(engine, Settings(), {}), Observations()
    observed.draws += loop.batch(observed)
    observed.answers = {draw.node: bool(truth[draw.node]) for draw in observed.draws[::2]}
    audited(loop, observed, truth)
    assert observed.batches <= 7
