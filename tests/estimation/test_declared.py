"""A declared sample and the batches after it make one unbiased estimate."""

from itertools import combinations

import numpy as np
import pytest
from oracles import engine_of

from kgeval_spark.audit.loop import Loop
from kgeval_spark.audit.simulation.crowd import SimulatedCrowd
from kgeval_spark.audit.simulation.simulator import finish
from kgeval_spark.estimation.design.declared import declared_sample
from kgeval_spark.estimation.estimators.des_raj import mean_and_variance
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.settings import Settings


def test_every_declared_sample_gives_its_own_mean():
    truth, engine = np.array([1, 0, 0, 1, 1, 1, 0]), engine_of(list(range(7)))
    for nodes in map(np.array, combinations(range(7), 3)):
        draws = declared_sample(engine.rows(nodes), 7)
        assert mean_and_variance(draws, dict(enumerate(truth)), 7)[0] == pytest.approx(truth[nodes].mean())


def test_a_guided_batch_after_a_declared_sample_adds_no_bias():
    random, errors, held = np.random.default_rng(0), [], []
    truth = random.random(400) < 0.7
    signal = np.rint(256 * (truth + random.normal(0, 0.7, 400))).astype(int)
    engine = engine_of([i // 2 for i in range(400)], features=signal)
    for seed in range(100):
        nodes = np.sort(random.choice(400, 60, replace=False))
        answers = dict(zip(nodes.tolist(), truth[nodes].tolist(), strict=True))
        observed = Observations(declared_sample(engine.rows(nodes), 400), answers)
        settings = Settings(seed=seed, size=40, max_labels=40, margin=0)
        crowd = SimulatedCrowd(truth.__getitem__, 0, settings)
        found = finish(Loop(engine, settings, {}), observed, crowd).estimate
        errors.append(found.accuracy - truth.mean())
        held.append(found.low <= truth.mean() <= found.high)
    assert found.sampled > 90
    assert abs(np.mean(errors)) < 3 * np.std(errors) / 10
    assert np.mean(held) >= 0.9
