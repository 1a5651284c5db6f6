import csv
import gzip
import math
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from oracles import audited, engine_of
from scipy.optimize import minimize
from scipy.special import expit

import kgeval_spark as kg
from kgeval_spark.audit.loop import Loop
from kgeval_spark.crowd import dawid_skene
from kgeval_spark.crowd.aggregation import Aggregation
from kgeval_spark.crowd.assignment import preferences
from kgeval_spark.crowd.quality import worker_rows
from kgeval_spark.crowd.votes import Vote
from kgeval_spark.estimation.design.redundancy import error_bound, with_votes
from kgeval_spark.estimation.observations import Draw, Observations
from kgeval_spark.estimation.settings import Settings

WORDS = {"t": "true", "f": "false", "u": "unsure"}


def votes_of(**votes_on):
    """Each letter is the next worker's vote, and a capital is an expert's."""
    return [
        Vote(belief, f"w{i}", WORDS[letter.lower()], "file", expert=letter.isupper())
        for belief, cast in votes_on.items()
        for i, letter in enumerate(cast)
    ]


def crowd(rates, count, seed, share=0.7):
    random = np.random.default_rng(seed)
    truth = random.random(count) < share
    right = random.random((count, len(rates))) < np.array(rates)[:, 1 - truth.astype(int)].T
    return truth, truth[:, None] == right


@pytest.mark.parametrize("aggregator", ["majority", "dawid-skene"])
def test_experts_override_unsure_abstains_and_a_tie_has_no_answer(aggregator):
    votes_on = {"a": "ttF", "b": "tuu", "c": "uu", "d": "tf", "e": "tfu", "f": "ttU", "g": "TF", "h": "ff"}
    aggregation = Aggregation(votes_of(**votes_on), aggregator)
    assert aggregation.answers == {"a": False, "b": True, "c": None, "f": True, "h": False}
    assert aggregation.tied == {"d", "e", "g"}
    assert Aggregation(votes_of(**votes_on), aggregator, experts=["W1"]).answers["d"] is False


def test_dawid_skene_finds_the_most_likely_rates():
    _, said = crowd([(0.9, 0.8), (0.75, 0.9), (0.85, 0.6), (0.7, 0.7)], 600, seed=0)

    def misfit(logits):
        share, on_true, on_false = expit(logits[0]), expit(logits[1:5]), expit(logits[5:])
        if_true = np.where(said, on_true, 1 - on_true).prod(axis=1)
        if_false = np.where(said, 1 - on_false, on_false).prod(axis=1)
        return -np.log(share * if_true + (1 - share) * if_false).sum()

    beliefs, workers = np.indices(said.shape).reshape(2, -1)
    fit = dawid_skene.fit(beliefs, workers, said.ravel(), np.full(len(said), np.nan), prior_votes=0)
    best = expit(minimize(misfit, np.ones(9)).x[1:])
    assert [*fit.right_on_true, *fit.right_on_false] == pytest.approx(best, abs=0.005)


def test_dawid_skene_sees_through_guessers_and_the_table_shows_them():
    truth, said = crowd([(0.95, 0.95)] * 2 + [(0.5, 0.5)] * 3, 400, seed=1)
    votes = votes_of(**{f"b{i}": "".join("ft"[int(v)] for v in row) for i, row in enumerate(said)})
    heads, weighed = (
        np.mean(list(Aggregation(votes, name).answers.values()) == truth)
        for name in ("majority", "dawid-skene")
    )
    assert weighed > heads + 0.05
    rows = worker_rows(Aggregation(votes), [], ())
    assert [row["right_on_true"] for row in rows] == pytest.approx([0.95, 0.95, 0.5, 0.5, 0.5], abs=0.07)


def test_a_worker_is_compared_with_the_others_alone():
    first, *_, last = worker_rows(
        Aggregation(votes_of(a="tt", b="tf", c="t", d="utt", e="ftT", f="ttf")), [], ()
    )
    assert [first[key] for key in ("votes", "unsure", "compared", "checked")] == [6, 1, 3, 1]
    assert (first["agreement"], first["expert_agreement"]) == (pytest.approx(1 / 3), 0)
    assert (first["expert"], last["expert"]) == (False, True)


def test_the_default_aggregator_is_as_good_as_a_majority_of_students(data):
    words = {"Correct": "true", "Incorrect": "false", "I Don't Know": "unsure"}
    with gzip.open(data / "dbpedia" / "votes.csv.gz", "rt", encoding="utf-8", newline="") as file:
        last = {(kg.belief_id(*row[:3]), row[3]): words.get(row[4]) for row in csv.reader(file)}
    leads = {True: Counter(), False: Counter()}
    for (belief, worker), word in last.items():
        leads[worker.startswith("expert")][belief] += (word == "true") - (word == "false")
    students = [Vote(*key, word, "") for key, word in last.items() if word and "expert" not in key[1]]
    answers = Aggregation(students, Settings().aggregator).answers
    scored = [belief for belief, lead in leads[True].items() if lead and leads[False][belief]]
    ours = sum(answers[belief] == (leads[True][belief] > 0) for belief in scored)
    heads = sum(leads[False][belief] * leads[True][belief] > 0 for belief in scored)
    assert heads / len(scored) == pytest.approx(0.884, abs=0.001)
    assert ours >= heads


def test_the_papers_allocation_follows_its_formula_until_the_budget_ends():
    draws = [Draw(1, i, i, 1, "pick", gain=gain) for i, gain in enumerate([40, 20, 11, 1])]
    settings = Settings(strategy="greedy", allocation="paper", gamma=0.9, budget=1, price=0.01, cost="flat")
    assert [draw.votes for draw in with_votes(draws, [], settings, 100)] == [10, 5, 2, 1]
    assert [draw.votes for draw in with_votes(draws, [], settings, 14)] == [10, 2, 1, 1]
    assert [draw.votes for draw in with_votes(draws[1:], draws[:1], settings, 90)] == [5, 2, 1]
    assert error_bound([10, 5, 1], 0.1) == pytest.approx(2 * math.exp(-3.2) + 2 * math.exp(-1.6) + 1)


@examples(max_examples=30)
@given(
    strategy=st.sampled_from(["assisted", "greedy", "twcs"]),
    cost=st.sampled_from(["flat", "entity", "given"]),
    votes=st.integers(1, 4),
    overlap=st.sampled_from([0, 0.3, 1]),
    paper=st.booleans(),
    labels=st.floats(6, 40),
)
def test_votes_and_tie_breaks_never_cost_more_than_the_budget(strategy, cost, votes, overlap, paper, labels):
    costs = [1 + i % 4 for i in range(200)]
    chain = [(1, [(i + 1, False), (i, False)]) for i in range(60) if i % 7]
    engine = engine_of([i // 4 for i in range(200)], chain, costs=costs)
    people = {"allocation": "paper"} if paper and strategy == "greedy" else {"overlap": overlap}
    dearest = {"flat": 1, "entity": 70, "given": 4}[cost]
    settings = Settings(
        strategy=strategy, cost=cost, votes=votes, budget=labels * dearest, margin=0, seed_labels=3, **people
    )
    assessment = audited(Loop(engine, settings, {}), observed := Observations(), np.arange(200) % 5 > 0, 0.3)
    paid, met = 0, set()
    for draw in [*observed.asked, *observed.extra]:
        new = draw.subject_key not in met or any(draw is extra for extra in observed.extra)
        paid += draw.votes * {"flat": 1, "entity": 25 + 45 * new, "given": costs[draw.node]}[cost]
        met.add(draw.subject_key)
    assert assessment.done_reason == "budget"
    assert settings.budget - (votes + 1) * dearest < paid <= settings.budget + 1e-6


def test_work_is_even_a_subject_stays_together_and_every_pair_meets():
    batch = [{"belief_id": f"b{i}", "subject_key": i // 2, "votes": 2} for i in range(80)]
    assignees = {belief: order[:2] for belief, order in preferences(batch, "abcd").items()}
    assert set(Counter(worker for pair in assignees.values() for worker in pair).values()) == {40}
    assert all(assignees[f"b{i}"] == assignees[f"b{i ^ 1}"] for i in range(80))
    assert {tuple(sorted(pair)) for pair in assignees.values()} == set(combinations("abcd", 2))
