"""The paper's strategies estimate from their seeds and a random check, whatever they infer."""

from collections import Counter

import numpy as np
import pytest
from oracles import audited, engine_of, stars
from scipy.stats import chisquare
from test_baselines import run

from kgeval_spark.audit.loop import Loop
from kgeval_spark.estimation.design.declared import declared_sample, undeclared
from kgeval_spark.estimation.estimators.des_raj import estimate, mean_and_variance
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.scores import Inferred
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.estimation.strategies import greedy
from kgeval_spark.estimation.strategies.random_check import RandomCheck


def misleading(count):
    """The true belief 0 implies a third of the graph, which is false."""
    truth = (np.arange(count) == 0) | (np.arange(count) > count // 3)
    rules = stars({0: range(1, count // 3 + 1)})
    return engine_of(list(range(count)), rules, predicates=np.arange(count) % 10 // 8), truth


def test_a_steered_check_draws_each_belief_with_the_chance_that_it_states():
    engine = engine_of(list(range(30)), predicates=[0] * 25 + [1] * 4 + [2])
    inferred = Inferred(engine.rows(np.array([1, 25])), np.array([0.0, 1.0]), np.zeros(2, int))
    check = RandomCheck(engine, Observations(answers={0: True}), inferred, np.array([0.2, 0.9, 0.7]))
    draws = [check.draws(1, salt, steered=True)[0] for salt in range(2000)]
    seen, stated = Counter(draw.node for draw in draws), {draw.node: draw.chance for draw in draws}
    assert sorted(stated) == list(range(1, 30))
    assert min(stated[1], stated[29]) > 2 * stated[2]
    assert chisquare([seen[node] for node in stated], 2000 * np.array([*stated.values()])).pvalue > 0.001
    assert draws[0].predicted_rest == pytest.approx(0.2 + 0.9 + 27 * 0.7)


def test_the_estimate_has_no_bias_where_the_papers_mean_has(monkeypatch):
    monkeypatch.setattr(greedy, "WINDOW", 1)
    (engine, truth), estimates, means = misleading(60), [], []
    options = {"strategy": "greedy", "seed_labels": 2, "size": 5, "margin": 0, "max_labels": 12}
    for seed in range(150):
        _, observed, loop = run(engine, truth, **options, seed=seed)
        assert [draw.role for draw in observed.draws] == ["seed"] * 2 + ["pick"] * 5 + ["sample"] * 5
        estimates.append(mean_and_variance(observed.draws, observed.answers, 60)[0])
        means.append(loop.strategy.breakdown(observed).inferred_mean)
    reach = 3 * np.std(estimates) / 150**0.5
    assert np.mean(estimates) == pytest.approx(truth.mean(), abs=reach)
    assert abs(np.mean(means) - truth.mean()) > reach


def test_ten_steady_means_end_the_picks_and_the_check_goes_on_to_the_margin():
    truth = np.random.default_rng(0).random(3000) < 0.8
    assessment, observed, loop = run(engine_of(list(range(3000))), truth, strategy="greedy")
    roles, found = [draw.role for draw in observed.draws], assessment.estimate
    assert roles == ["seed"] * 50 + ["pick"] * 10 + ["sample"] * (len(roles) - 60)
    assert (assessment.done_reason, loop.strategy.estimator(observed)) == ("margin", "sample")
    assert 0.08 < found.high - found.low <= 0.1
    assert observed.batches <= 10 + loop.strategy.settings.rounds + 2
    labels = list(observed.answers.values())
    assert loop.strategy.breakdown(observed).inferred_mean == pytest.approx(np.mean(labels))


def test_steered_checks_widen_the_interval():
    truth = np.random.default_rng(0).random(600) < 0.8
    options = {"strategy": "greedy", "size": 10, "margin": 0}
    for labels, caution in ((70, 1), (80, 1.15)):  # the first check comes after 20 picks
        assessment, observed, _ = run(engine_of(list(range(600))), truth, **options, max_labels=labels)
        assert estimate(observed, 600, 0.95).effective == pytest.approx(
            caution * assessment.estimate.effective
        )


def test_with_no_random_label_the_interval_is_all_that_the_labels_allow():
    engine, truth = misleading(60)
    assessment, observed, loop = run(engine, truth, strategy="greedy", seed_labels=0, max_labels=1)
    found = assessment.estimate
    assert (found.accuracy, found.low, found.high) == (1, 1 / 60, 1)
    assert loop.strategy.estimator(observed) == "inferred"


def test_a_gate_may_start_with_no_seeds():
    options = {"strategy": "greedy", "seed_labels": 0, "objective": "gate", "min_accuracy": 0.5}
    assert run(engine_of(list(range(300))), np.ones(300, bool), **options)[0].done_reason == "gate"


def test_unsure_picks_and_reused_beliefs_count_like_the_others():
    settings = Settings(strategy="greedy", seed_labels=20, size=20, margin=0)
    loop = Loop(engine_of(list(range(100))), settings, {})
    retracted = map(undeclared, declared_sample(loop.strategy.rows(np.arange(10, 15)), 100))
    observed = Observations(answers=dict.fromkeys(range(10))).entered(retracted)
    for _ in range(3):
        observed.entered(draws := loop.batch(observed))
        observed.answers |= {d.node: True if d.weight else None for d in draws}
    assert {draw.role for draw in observed.draws} == {"reused", "seed", "pick", "sample"}
    found = loop.assess(observed).estimate
    assert found.accuracy == pytest.approx(1)
    assert found.low < 0.8


def test_the_papers_allocation_does_not_wait_for_repeats_that_never_come():
    truth = np.random.default_rng(0).random(600) < 0.85
    loop = Loop(engine_of(list(range(600))), Settings(strategy="greedy", allocation="paper", votes=3), {})
    assert audited(loop, observed := Observations(), truth, worker_error=0.15).done_reason == "unsure"
    assert len(observed.asked) < 400
