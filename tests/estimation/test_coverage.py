"""Intervals hold on hard populations. benchmarks/labels.py does the same at length, on built graphs."""

import numpy as np
import pytest
from oracles import engine_of, stars

from kgeval_spark.audit.simulation.simulator import Simulator, summarise
from kgeval_spark.audit.simulation.truth import EveryLabel
from kgeval_spark.estimation.settings import Settings

COUNT, REPEATS = 2400, 120
LEAST_COVERAGE = 0.88
"""Three standard errors below 94% at this many repeats."""
SUBJECTS = np.arange(COUNT) // 4


def simulated(truth, repeats=REPEATS, groundings=(), signal=None, predicates=None, costs=None, **options):
    predicates = np.arange(len(truth)) * 6 // len(truth) if predicates is None else predicates
    engine = engine_of(SUBJECTS[: len(truth)].tolist(), groundings, signal, predicates, costs)
    simulator = Simulator(engine, EveryLabel(np.arange(len(truth)), truth))
    return summarise(list(simulator.repeats(Settings(**options), repeats)))


def independent(accuracy):
    return np.random.default_rng(0).random(COUNT) < accuracy


def noisy(truth, noise=1):
    return np.rint(100 * (truth + np.random.default_rng(1).normal(0, noise, COUNT))).astype(int)


def both_ways(size):
    """Groundings that tie each run of `size` beliefs to its first."""
    outward = {hub: range(hub + 1, hub + size) for hub in range(0, COUNT, size)}
    return stars(outward) + stars({leaf: [hub] for hub, leaves in outward.items() for leaf in leaves})


def blind_signal():
    truth = independent(0.8)
    return {"truth": truth, "signal": np.where(truth | (np.arange(COUNT) % 3 == 0), 30, -220)}


POPULATIONS = {
    **{f"accuracy {a}": lambda a=a: {"truth": independent(a)} for a in (0.5, 0.8, 0.95, 0.99)},
    "clustered by subject": lambda: {"truth": independent(0.85)[SUBJECTS]},
    "wrong rules": lambda: {"truth": independent(0.8), "groundings": both_ways(60)},
    "inverted signal": lambda: {"truth": independent(0.8), "signal": -noisy(independent(0.8))},
    "signal blind to some errors": blind_signal,
}


SMALL_BATCHES = ("accuracy 0.95", "accuracy 0.99", "clustered by subject", "signal blind to some errors")
"""Where looking after every small batch is likeliest to stop an audit too soon."""


@pytest.mark.parametrize(
    ("name", "flat"), [*((name, False) for name in POPULATIONS), *((name, True) for name in SMALL_BATCHES)]
)
def test_the_interval_holds(name, flat):
    found = simulated(**POPULATIONS[name](), **({"size": 20, "cost": "flat"} if flat else {}))
    assert found["coverage"] >= LEAST_COVERAGE
    assert found["predicate_coverage"] >= 0.9
    assert found["half_width"] <= 0.05
    assert abs(found["bias"]) < 0.015


@pytest.mark.parametrize("answer", [True, False])
def test_a_useless_signal_does_not_hide_that_every_belief_is_alike(answer):
    truth = np.full(COUNT, answer)
    assert simulated(truth, 40, signal=noisy(truth), size=10, cost="flat")["coverage"] == 1


def test_the_interval_holds_where_dear_beliefs_are_the_wrong_ones():
    dear = np.arange(COUNT) % 10 < 3
    found = simulated(np.where(dear, independent(0.7), independent(0.97)), costs=1 + 9 * dear, cost="given")
    assert found["coverage"] >= LEAST_COVERAGE
    assert abs(found["bias"]) < 0.015


@pytest.mark.parametrize(("cost", "budget"), [("given", 90), ("entity", 3600)])
def test_a_budget_is_spent_in_about_the_rounds_asked_whatever_the_dearest_belief(cost, budget):
    costs = np.where(np.arange(COUNT), 1, 100)
    found = simulated(independent(0.8), costs=costs, cost=cost, budget=budget, margin=0, rounds=2)
    assert found["batches"] < 3
    assert 0.95 * budget < found["spent"] <= budget
    assert found["coverage"] >= LEAST_COVERAGE


@pytest.mark.parametrize(("rounds", "most"), [(1, 1.6), (2, 2.6), (5, 5.8)])
def test_default_batches_finish_in_about_the_rounds_asked(rounds, most):
    assert rounds * 0.8 <= simulated(independent(0.85), 40, rounds=rounds)["batches"] <= most


@pytest.mark.parametrize("help", ["rules", "signal"])
def test_rules_and_signals_that_reveal_errors_save_labels(help):
    truth = independent(0.8)[np.arange(COUNT) // 60] if help == "rules" else independent(0.8)
    given = {"groundings": both_ways(60)} if help == "rules" else {"signal": noisy(truth, 0.4)}
    options = {"repeats": 20, "cost": "flat", "size": 20, "predicates": np.arange(COUNT) % 6}
    assert simulated(truth, **given, **options)["labels"] < 0.8 * simulated(truth, **options)["labels"]


@pytest.mark.parametrize("size", [1, 10, None])
def test_the_predicates_objective_lowers_their_error(size):
    predicates = np.minimum(np.arange(COUNT) // 6, 8)
    options = {"predicates": predicates, "margin": 0, "max_labels": 100, "cost": "flat"}
    found = simulated(independent(0.8), 10, objective="predicates", size=size, **options)
    assert found["labels"] == 100
    assert found["predicate_mae"] < simulated(independent(0.8), 10, **options)["predicate_mae"] / 4
