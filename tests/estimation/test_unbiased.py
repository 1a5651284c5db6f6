"""Run the real strategy through every draw that it could make, and average its estimates."""

import math
from collections import Counter
from itertools import permutations, product

import numpy as np
import pytest
from oracles import audited, engine_of, stars
from scipy.stats import chisquare

from kgeval_spark.audit.loop import Loop
from kgeval_spark.estimation.design.weighting import uniform
from kgeval_spark.estimation.design.working_sample import WorkingSample
from kgeval_spark.estimation.estimators.des_raj import mean_and_variance
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.estimation.strategies import assisted
from kgeval_spark.release.local_engine import LocalEngine

SUBJECTS = [7, 7, 7, 8, 8, 9]
TRUTH = [True, False, True, True, False, True]
SIGNAL = [200, 150, -100, 0, -250, 90]
RULES = [*stars({0: (1, 3, 5)}), (2, [(4, True), (2, False)])]


class Scripted(LocalEngine):
    """Gives the key order that the test has set, and notes the weights that the keys would have had."""

    order = None

    def sample(self, salt, size):
        engine = self

        class Ordered(WorkingSample):
            def smallest(self, weighting, salt, count):
                engine.weights = weighting.weigh(self.rows)[1]
                return self.rows.take(np.array(engine.order or np.flatnonzero(engine.weights))[:count])

        return Ordered(self.rows(np.arange(len(SUBJECTS))), self.summary, salt, size)


def chance_of(order, weights):
    return math.prod(weights[node] / weights[list(order[i:])].sum() for i, node in enumerate(order))


def possible_batches(engine, settings, observed, monkeypatch):
    strategy, by_subject = Loop(engine, settings, {}).strategy, settings.cost == "entity"
    engine.order = None
    strategy.draw(observed, settings.size)
    # Key orders that meet the units in the same order give the same batch, so one of each is run.
    orders, chances = {}, Counter()
    for order in permutations(np.flatnonzero(engine.weights).tolist()):
        units = tuple(dict.fromkeys(SUBJECTS[n] if by_subject else n for n in order))[: settings.size]
        orders[units] = order
        chances[units] += chance_of(order, engine.weights)
    shuffles = list(product(permutations(range(3)), permutations(range(2)))) if by_subject else [((), ())]
    batches = Counter()
    for (units, order), (first, second) in product(orders.items(), shuffles):
        engine.order, keys = order, np.array([*first, *second, 0])
        monkeypatch.setattr(assisted, "xxhash64", lambda _, nodes, keys=keys: keys[nodes])
        batches[tuple(strategy.draw(observed, settings.size))] += chances[units] / len(shuffles)
    return batches


def outcomes(engine, cost, sizes, observed, monkeypatch):
    if not sizes:
        yield 1.0, observed
        return
    for batch, chance in possible_batches(
        engine, Settings(cost=cost, size=sizes[0]), observed, monkeypatch
    ).items():
        answers = observed.answers | {draw.node: TRUTH[draw.node] for draw in batch}
        for later, end in outcomes(
            engine, cost, sizes[1:], Observations([*observed.draws, *batch], answers), monkeypatch
        ):
            yield chance * later, end


@pytest.mark.parametrize("cost", ["flat", "entity", "given"])
@pytest.mark.parametrize(("sizes", "reused"), [((2, 2), {}), ((3, 2), {}), ((5,), {}), ((2, 1), {1: False})])
def test_the_mean_over_every_draw_is_the_truth(cost, sizes, reused, monkeypatch):
    monkeypatch.setattr(assisted, "PICK_BAR", 1)  # or no pick would pay on so few beliefs
    engine = engine_of(SUBJECTS, RULES, SIGNAL, [0, 1, 0, 1, 0, 1], [1, 5, 2, 1, 0.5, 9], kind=Scripted)
    ends = list(outcomes(engine, cost, sizes, Observations([], dict(reused)), monkeypatch))
    chances = np.array([chance for chance, _ in ends])
    estimates = np.array([mean_and_variance(end.draws, end.answers, len(TRUTH))[0] for _, end in ends])
    assert chances.sum() == pytest.approx(1, abs=1e-12)
    assert estimates.std() > 0.01
    assert chances @ estimates == pytest.approx(np.mean(TRUTH), abs=1e-12)
    if sizes == (5,):
        assert all(end.draws[0].role == "pick" for _, end in ends)


def test_directed_labels_leave_the_estimate_unbiased():
    truth = np.arange(30) % 4 > 0
    truth[:6] = False
    engine, estimates = (
        engine_of([i // 2 for i in range(30)], predicates=np.minimum(np.arange(30) // 3, 3)),
        [],
    )
    for seed in range(400):
        observed, settings = (
            Observations(),
            Settings(objective="predicates", size=6, max_labels=12, seed=seed),
        )
        audited(Loop(engine, settings, {}), observed, truth)
        assert sum(draw.role == "pick" for draw in observed.draws) == 6
        estimates.append(mean_and_variance(observed.draws, observed.answers, 30)[0])
    assert np.mean(estimates) == pytest.approx(truth.mean(), abs=3 * np.std(estimates) / 20)


def test_hashed_keys_give_each_order_its_chance():
    engine = engine_of([1, 2, 3], predicates=[0, 1, 2])
    weighting, weights = uniform(3, 1, np.zeros(0, np.int64)), np.array([1.0, 3, 6])
    weighting.by_predicate[:] = weights
    seen = Counter(tuple(engine.sample(0, 3).smallest(weighting, salt, 3).node) for salt in range(4000))
    orders = list(permutations(range(3)))
    assert chisquare([seen[o] for o in orders], [4000 * chance_of(o, weights) for o in orders]).pvalue > 0.001
