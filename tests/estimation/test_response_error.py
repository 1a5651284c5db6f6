"""Estimates from checkers who err or are unsure, in memory. benchmarks/matrix.py does the same at length."""

import math

import numpy as np
import pytest
from oracles import engine_of
from scipy.stats import beta, binom

from kgeval_spark.audit.simulation.simulator import Simulator, summarise
from kgeval_spark.audit.simulation.truth import EveryLabel
from kgeval_spark.estimation.estimators.des_raj import estimate, shares_of
from kgeval_spark.estimation.estimators.domains import Member, estimate_domain
from kgeval_spark.estimation.observations import Draw, Observations, Tally
from kgeval_spark.estimation.response_error.consensus import Consensus, shows_errors
from kgeval_spark.estimation.response_error.response import Response
from kgeval_spark.estimation.response_error.second_look import SecondLook
from kgeval_spark.estimation.settings import Settings

COUNT = 4000
TRUTH = np.random.default_rng(4).random(COUNT) < 0.88


def census(tallies, looked=()):
    draws = [Draw(1, node, node, 1, "pick") for node in tallies]
    looks = [Draw(2, node, node, 1, "second_look") for node in looked]
    answers = {node: tally.answer for node, tally in tallies.items() if not tally.tied}
    cohorts = {node: 0 for node, tally in tallies.items() if tally.expert is None or node in looked}
    return Observations(draws, answers, [], tallies, looks, cohorts)


def by_consensus(tallies):
    observed = census(tallies)
    response = Consensus(observed, shares_of(observed, len(tallies)), 0.95)
    return response, estimate(observed, len(tallies), 0.95, response)


def by_experts(tallies, looked):
    observed = census(tallies, looked)
    response = SecondLook(observed, shares_of(observed, len(tallies)), {}, 0.95)
    return response, estimate(observed, len(tallies), 0.95, response)


def three_votes(truth, misses, passes, seed=0):
    yes = np.random.default_rng(seed).binomial(3, np.where(truth, 1 - misses, passes))
    return {node: Tally(int(count), 3 - int(count)) for node, count in enumerate(yes)}


def simulated(repeats, worker_error=0, replay=None, truth=TRUTH, subjects=None, **options):
    engine = engine_of(list(range(len(truth))) if subjects is None else subjects)
    simulator = Simulator(engine, EveryLabel(np.arange(len(truth)), truth), worker_error, replay)
    return summarise(list(simulator.repeats(Settings(**options), repeats)))


def test_the_consensus_agrees_with_importance_sampling():
    counts = {(3, 0): 100, (2, 1): 34, (1, 2): 12, (0, 3): 14}
    _, found = by_consensus(dict(enumerate(Tally(*votes) for votes, n in counts.items() for _ in range(n))))

    random = np.random.default_rng(0)
    misses, passes = random.uniform(0, 0.5**0.5, (2, 400_000)) ** 2
    share, true, ratio = random.beta(0.5, 0.5, 400_000), 0, np.log(passes / misses)
    weights = np.ones(400_000)
    for (yes, _), count in counts.items():
        if_true, if_false = share * binom.pmf(yes, 3, 1 - misses), (1 - share) * binom.pmf(yes, 3, passes)
        weights *= (if_true + if_false) ** count
        weights /= weights.max()
        true += random.binomial(count, if_true / (if_true + if_false)) / 160
    assert found.accuracy == pytest.approx(
        np.average(true, weights=(weights / (1 + ratio**2)) ** 6), abs=0.006
    )
    weights *= np.exp(-(((ratio - 1.5) / 1.75) ** 2) / 2) * (misses * passes) ** -0.25
    below = math.sqrt(2 * np.average(np.minimum(true - found.accuracy, 0) ** 2, weights=weights))
    assert found.accuracy - found.low == pytest.approx(1.96 * below, rel=0.1)


@pytest.mark.parametrize(("misses", "passes"), [(0.1, 0.1), (0.03, 0.3)])
def test_a_poor_predicate_is_corrected_and_not_drawn_toward_the_whole(misses, passes):
    truth = np.where(np.arange(COUNT) < 500, np.arange(COUNT) % 10 < 3, TRUTH)
    response, whole = by_consensus(three_votes(truth, misses, passes))
    part = estimate_domain(response, range(500), {}, 500, 0.95)
    assert whole.low < truth.mean() < whole.high < whole.low + 0.06
    assert part.low < 0.3 < part.high < part.low + 0.2
    assert response.worker_error == pytest.approx(np.where(truth, misses, passes).mean(), abs=0.01)


def test_disputes_mend_no_error_twice():
    tallies = three_votes(TRUTH, 0.15, 0.15)
    wrong = [node for node, tally in tallies.items() if tally == Tally(1, 2) and TRUTH[node]][::2]
    disputed = tallies | {node: Tally(1, 2, True, experts=1) for node in wrong}
    assert len(wrong) > 0.02 * COUNT
    assert by_consensus(disputed)[1].accuracy == pytest.approx(by_consensus(tallies)[1].accuracy, abs=1e-9)


def test_a_few_repeats_that_nobody_asked_for_show_no_error_rate():
    tallies = dict.fromkeys(range(50), Tally(1, 0))
    assert not shows_errors(census(tallies | dict.fromkeys(range(19), Tally(2, 1))))
    assert shows_errors(census(tallies | dict.fromkeys(range(20), Tally(2, 1))))


def test_a_second_look_is_the_stratified_mean_with_each_stratums_jeffreys_interval():
    # Experts reject 20 of 100 of the 800 that were called true, and accept 10 of 50 of the 200 called false.
    tallies = {node: Tally(int(node < 800), int(node >= 800)) for node in range(1000)}
    answers = {n: n >= 20 for n in range(100)} | {n: n < 810 for n in range(800, 850)}
    tallies |= {node: tallies[node]._replace(expert=answer, experts=1) for node, answer in answers.items()}
    response, found = by_experts(tallies, answers)
    assert found.accuracy == pytest.approx(0.8 * 0.8 + 0.2 * 0.2)
    sizes = 100 / (1 - 100 / 800), 50 / (1 - 50 / 200)
    lows = [beta.ppf(0.025, p * n + 0.5, (1 - p) * n + 0.5) for p, n in zip((0.8, 0.2), sizes, strict=True)]
    assert found.accuracy - found.low == pytest.approx(
        math.hypot(0.8 * (0.8 - lows[0]), 0.2 * (0.2 - lows[1]))
    )
    assert np.mean(list(response.values.values())) == pytest.approx(found.accuracy)


def test_nothing_bounds_the_experts_figure_until_they_answer():
    tallies = {node: Tally(int(node < 80), int(node >= 80)) for node in range(100)}
    found = by_experts(tallies, ())[1]
    assert (found.low, found.accuracy, found.high) == pytest.approx((0, 0.8, 1))
    unsure = by_experts(tallies | {0: Tally(1, 0, None, 0, 1), 1: Tally(1, 0, True, 0, 1)}, (0, 1))[1]
    assert unsure.interval.unsure_width == pytest.approx(0.4)


def test_a_predicates_unsure_beliefs_lie_inside_its_interval():
    observed = Observations(answers={node: node < 30 or None for node in range(40)})
    sample = {node: Member(1, node) for node in range(40)}
    found = estimate_domain(Response(observed), range(40), sample, 10_000, 0.95)
    assert (found.accuracy, found.high) == pytest.approx((1, 1))
    assert found.low == pytest.approx(0.598, abs=0.002)  # Wilson's, for 30 of 40


def test_checkers_who_are_unsure_of_the_false_beliefs_end_the_audit_with_an_interval_that_holds():
    unsure = np.random.default_rng(1).random((COUNT, 4)) < np.where(TRUTH, 0.02, 0.7)[:, None]
    replay = {node: [None if u else bool(TRUTH[node]) for u in row] for node, row in enumerate(unsure)}
    alone = simulated(40, replay=replay, min_accuracy=0.9)
    assert alone["done_reasons"]["unsure"] >= 0.9
    assert (alone["coverage"] >= 0.9, alone["labels"] < 250, alone["verdicts"]["pass"]) == (True, True, 0)
    helped = simulated(40, replay=replay, experts="Eve", second_look=False)
    assert (helped["done_reasons"], helped["coverage"] >= 0.85) == ({"margin": 1}, True)


def test_an_audit_in_which_everyone_is_unsure_of_everything_ends():
    found = simulated(1, replay=dict.fromkeys(range(COUNT), (None,)))
    assert (found["done_reasons"], found["labels"] < 100) == ({"unsure": 1}, True)


@pytest.mark.parametrize("options", [{"votes": 3}, {"votes": 2}, {"workers": "A,B,C"}], ids=str)
def test_the_headline_allows_for_slips(options):
    found = simulated(30, worker_error=0.1, **options)
    assert abs(found["bias"]) < 0.012  # three standard errors; a majority of three would be 0.021 off
    assert (found["coverage"] >= 0.85, found["corrected_share"]) == (True, 1)


def test_checkers_who_never_disagree_pay_only_for_the_overlap():
    alone, shared = simulated(10), simulated(10, workers="A,B")
    assert (shared["labels"], shared["bias"]) == (alone["labels"], alone["bias"])
    assert shared["votes"] == pytest.approx(1.3 * alone["votes"], rel=0.05)


def test_a_second_look_finds_the_errors_that_all_checkers_share():
    replay = {node: [bool(true or node % 3 == 0)] * 3 for node, true in enumerate(TRUTH)}
    assert simulated(10, replay=replay, votes=3)["bias"] > 0.025
    found = simulated(100, replay=replay, experts="Eve")
    assert (abs(found["bias"]) < 0.015, found["coverage"] >= 0.85) == (True, True)
    assert found["expert_labels"] < 0.8 * simulated(10)["labels"]


@pytest.mark.parametrize("budget", [40, 300])
def test_a_budget_pays_for_the_second_look_too(budget):
    found = simulated(3, worker_error=0.05, experts="Eve", cost="flat", budget=budget, margin=0)
    assert found["spent"] == pytest.approx(found["votes"] + 5 * found["expert_labels"])
    assert (0.85 * budget < found["spent"] <= budget, found["expert_labels"] > 2) == (True, True)


def test_a_few_large_subjects_that_are_wholly_false_are_not_missed():
    nodes = np.arange(COUNT)
    subjects, truth = np.where(nodes < 400, nodes // 80, nodes).tolist(), (nodes >= 400) & (nodes % 100 > 0)
    found = simulated(300, truth=truth, subjects=subjects)
    assert found["coverage"] >= 0.925  # drawing their slices less often gave 0.89
    assert abs(found["bias"]) < 0.007
