"""Audits that draw from a working sample, made so small that its own error matters."""

import numpy as np
import pytest
from oracles import audited, engine_of

from kgeval_spark.audit.loop import Loop
from kgeval_spark.estimation.design import working_sample
from kgeval_spark.estimation.design.weighting import LOGIT_UNIT, uniform
from kgeval_spark.estimation.estimators.des_raj import mean_and_variance
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.settings import Settings

COUNT = 12_000
RARE = 3


@pytest.fixture(scope="module")
def population():
    """Subjects of three beliefs that are mostly true or false together, which a signal shows."""
    random = np.random.default_rng(0)
    predicates = random.choice(3, COUNT, p=[0.7, 0.25, 0.05])
    predicates[random.choice(COUNT, 40, replace=False)] = RARE
    quality = np.repeat(random.normal(size=COUNT // 3), 3) - 2 * (predicates == RARE)
    truth = random.random(COUNT) < 1 / (1 + np.exp(-2 - 6 * quality))
    signal = np.rint(np.clip(quality, -2, 2) * 128).astype(int)
    return engine_of((np.arange(COUNT) // 3).tolist(), features=signal, predicates=predicates), truth


def test_a_larger_sample_holds_the_smaller_and_has_whole_slices_and_rare_predicates(population):
    engine, _ = population
    small, large = (engine.sample(5, size).rows for size in (2000, 4000))
    assert set(small.node) < set(large.node)
    assert len(small) == pytest.approx(2000, rel=0.1)
    assert set(np.unique(small.subject_key[small.predicate_id != RARE])) == {
        subject
        for subject, n in zip(*np.unique(small.subject_key, return_counts=True), strict=True)
        if n == 3
    }
    shares = [np.mean(engine.sample(salt, 2000).rows.predicate_id == RARE) for salt in range(100)]
    assert np.mean(shares) == pytest.approx(1 / 200, rel=0.1)  # where the graph has 1 in 300
    assert engine.sample(5, COUNT).is_whole


def test_the_predicted_total_has_no_bias_and_the_stated_variance(population):
    engine, _ = population
    weighting, nobody = uniform(4, 1, np.zeros(0, np.int64)), engine.rows(np.zeros(0, np.int64))
    weighting.coefficients[:] = LOGIT_UNIT // 4  # so that nearly every prediction is 0 or 1
    surveys = [engine.sample(salt, 600).survey(weighting, nobody) for salt in range(600)]
    found = np.array([one.predicted.sum() for one in surveys]) / COUNT
    exact = engine.sample(0, COUNT).survey(weighting, nobody)
    assert exact.variance == 0
    assert found.mean() == pytest.approx(exact.predicted.sum() / COUNT, abs=3 * found.std() / 600**0.5)
    assert np.mean([one.variance for one in surveys]) == pytest.approx(found.var(), rel=0.15)


@pytest.mark.parametrize("cost", ["flat", "entity"])
def test_the_interval_allows_for_the_first_phase(population, monkeypatch, cost):
    monkeypatch.setattr(working_sample, "SAMPLE_SIZE", 600)
    monkeypatch.setattr(working_sample, "TOP_UPS", ())
    (engine, truth), estimates, variances, held = population, [], [], []
    for seed in range(800):
        settings, observed = Settings(cost=cost, size=60, margin=0, max_labels=120, seed=seed), Observations()
        found = audited(Loop(engine, settings, {}), observed, truth).estimate
        held.append(found.low <= truth.mean() <= found.high)
        estimate, variance = mean_and_variance(observed.draws, observed.answers, COUNT)
        estimates.append(estimate)
        variances.append(variance)
    assert np.mean(estimates) == pytest.approx(truth.mean(), abs=3 * np.std(estimates) / 800**0.5)
    assert 0.75 < np.mean(variances) / np.var(estimates) < 1.3  # about half is the first phase's
    assert np.mean(held) >= 0.92


def test_a_long_audit_tops_the_sample_up(population, monkeypatch):
    monkeypatch.setattr(working_sample, "SAMPLE_SIZE", 1000)
    (engine, truth), observed = population, Observations()
    audited(Loop(engine, Settings(cost="flat", size=20, margin=0, max_labels=140), {}), observed, truth)
    variances = [next(d.frame_variance for d in observed.draws if d.batch == batch) for batch in (1, 2, 7)]
    assert variances[0] > 1.5 * variances[1] > 0
    assert variances[2] is None  # the whole graph


def test_a_predicate_that_runs_short_tops_it_up(population):
    engine, _ = population
    sample = engine.sample(1, 6000)
    rare, common = (sample.rows.node[sample.rows.predicate_id == p] for p in (RARE, 0))
    assert len(rare) < 40
    assert sample.serves(common[:20], 10, 40)
    assert not sample.serves(rare[:20], 10, 40)
