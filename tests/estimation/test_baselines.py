from collections import Counter

import numpy as np
import pytest
from oracles import audited, engine_of, stars
from scipy.stats import binomtest

from kgeval_spark.audit.loop import STRATEGIES, Loop
from kgeval_spark.estimation.design.allocation import allocate
from kgeval_spark.estimation.estimators.des_raj import mean_and_variance
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.settings import Settings

# Belief 0 implies 1 to 4, and 4 implies 5. Beliefs 6 and 7 are alone.
RULES = stars({0: (1, 2, 3, 4), 4: (5,)})


def run(engine, truth, **options):
    loop, observed = Loop(engine, Settings(**options), {}), Observations()
    return audited(loop, observed, truth), observed, loop


def test_random_is_the_sample_mean_with_wilsons_interval():
    truth = np.random.default_rng(0).random(2000) < 0.8
    assessment, observed, _ = run(engine_of(list(range(2000))), truth, strategy="random", size=30)
    test = binomtest(sum(observed.answers.values()), len(observed.answers))
    found = assessment.estimate
    assert found.accuracy == pytest.approx(test.statistic)
    assert (found.low, found.high) == pytest.approx(tuple(test.proportion_ci(method="wilson")))


def test_twcs_draws_subjects_by_size_and_is_unbiased():
    subjects = [0] * 8 + [1] * 3 + [2] * 2 + [3, 4, 5]
    truth = np.array([1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0], bool)
    engine, firsts, estimates = engine_of(subjects), Counter(), []
    for seed in range(1500):
        _, observed, _ = run(engine, truth, strategy="twcs", size=5, max_labels=10, seed=seed)
        assert len(observed.answers) == len(observed.draws) == 10
        firsts[observed.draws[0].subject_key] += 1 / 1500
        estimates.append(mean_and_variance(observed.draws, observed.answers, 16)[0])
        units = Counter((draw.batch, draw.unit, draw.subject_key) for draw in observed.draws)
        assert max(units.values()) <= 3
    assert firsts == pytest.approx({s: n / 16 for s, n in Counter(subjects).items()}, abs=0.04)
    assert np.mean(estimates) == pytest.approx(truth.mean(), abs=3 * np.std(estimates) / 1500**0.5)


@pytest.mark.parametrize(
    ("strategy", "asked", "inferred"),
    [("max-degree", [0, 4], 2), ("max-degree+inference", [0], 6), ("greedy", [0], 6)],
)
def test_degree_and_inference_decide_what_is_asked_and_counted(strategy, asked, inferred):
    options = {"strategy": strategy, "seed_labels": 0, "max_labels": len(asked)}
    _, observed, loop = run(engine_of(list(range(8)), RULES), np.ones(8), **options)
    assert [draw.node for draw in observed.draws] == asked
    assert loop.strategy.breakdown(observed).inferred.sum() == inferred


def test_a_cascade_copies_a_label_to_its_neighbours_and_no_further():
    engine = engine_of(list(range(8)), RULES)
    near = {0: {1, 2, 3, 4}, 1: {0}, 2: {0}, 3: {0}, 4: {0, 5}, 5: {4}, 6: set(), 7: set()}
    firsts = set()
    for seed in range(40):
        _, observed, loop = run(
            engine, np.zeros(8), strategy="cascade", seed_labels=0, max_labels=1, seed=seed
        )
        found = loop.strategy.inferred(observed)
        assert dict(zip(found.rows.node, found.values, strict=True)) == dict.fromkeys(
            near[observed.draws[0].node], 0
        )
        firsts.add(observed.draws[0].node)
    assert firsts == set(range(8))


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("objective", ["overall", "predicates"])
def test_every_strategy_ends_on_a_tiny_graph_without_asking_twice(strategy, objective):
    engine = engine_of([0, 0, 0, 0, 1, 1, 2, 3], RULES, predicates=[0, 0, 0, 1, 1, 1, 2, 2])
    options = {"strategy": strategy, "objective": objective, "seed_labels": 1, "size": 3, "margin": 0}
    assessment, observed, _ = run(engine, np.ones(8), **options)
    assert assessment.done_reason in ("census", "covered")
    assert assessment.estimate.accuracy == 1
    assert len(observed.draws) == len(observed.answers)


def test_labels_go_to_small_and_doubtful_predicates_first():
    beliefs, chance = np.array([3, 1000, 1000, 5]), np.array([0.8, 0.5, 0.999, 0.8])
    small, even, sure, finished = allocate(beliefs, beliefs - [0, 0, 0, 5], chance, np.ones(4), 12)
    assert (small, sure, finished) == (3, 0, 0)
    assert 9 <= even <= 12
