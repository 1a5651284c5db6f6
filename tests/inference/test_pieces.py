"""Split components give the scores of whole ones, and a round visits only what its labels reach."""

import numpy as np
import pytest
from oracles import audited, engine_of, qp_scores, stars
from test_inference import evidence, random_problem

from kgeval_spark import KgevalError
from kgeval_spark.arrays import from_bytes, to_bytes
from kgeval_spark.audit.loop import Loop
from kgeval_spark.estimation import shortlists
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.scores import Inference
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.inference import boundary
from kgeval_spark.inference.jobs import Search

NOTHING = np.zeros(0, np.int64)


def inference_of(count, groundings, pieces=0):
    return Inference(engine_of(range(count), groundings, pieces=pieces), {}, Memo())


def dense(count, scores):
    found = np.full(count, 0.5)
    found[scores.nodes] = scores.scores
    return found


def saved(memo, entries):
    """Return the memo that a later process would read."""
    entries |= {key: to_bytes(arrays) for key, arrays in memo.take_changes().items()}
    return Memo({key: from_bytes(data) for key, data in entries.items()})


def watched(engine):
    visits, run = [], engine.on_blocks

    def on_blocks(job, only=None, scoped=False, limit=None):
        found = run(job, only, scoped, limit)
        visits.extend(found)
        return found

    engine.on_blocks = on_blocks
    return visits


@pytest.mark.parametrize("seed", range(20))
def test_scores_of_pieces_agree_with_a_qp_solver(seed):
    count, groundings, labels = random_problem(seed)
    found = dense(count, inference_of(count, groundings, 2 + seed).scores(evidence(labels)))
    found[list(labels)] = list(labels.values())
    assert found == pytest.approx(qp_scores(count, groundings, labels), abs=1e-3)


@pytest.mark.parametrize("spread", ["soft", "fixed", "cascade"])
@pytest.mark.parametrize("seed", range(10))
def test_pieces_agree_with_the_whole_step_by_step(seed, spread):
    count, groundings, labels = random_problem(seed, count=80)
    given = evidence(labels, range(len(labels)), spread)
    whole, split = inference_of(count, groundings), inference_of(count, groundings, 7)
    for steps in range(1, len(labels) + 1):
        expected, found = (one.scores(given.take(slice(steps))) for one in (whole, split))
        assert dense(count, found) == pytest.approx(dense(count, expected), abs=1.1e-3)
    corrected = evidence({node: 1 - label for node, label in labels.items()}, spread=spread)
    assert dense(count, split.scores(corrected)) == pytest.approx(
        dense(count, whole.scores(corrected)), abs=1.1e-3
    )


def test_a_gain_that_spans_pieces_is_added_up():
    groundings = stars({0: range(1, 7), 10: (20, 30, 40, 50)})  # the second star lies in one piece
    search = Search(2, 0, NOTHING, False)
    found = inference_of(51, groundings, 10).candidates(evidence({}), search)
    expected = inference_of(51, groundings).candidates(evidence({}), search)
    assert [(c.node, c.if_true) for c in found] == [(c.node, c.if_true) for c in expected]
    assert found[0].if_true == set(range(1, 7))


def test_a_piece_tries_answers_from_the_scores_of_the_whole():
    groundings = [*stars({0: [1]}), (1, [(2, False), (1, False), (4, False)])]
    (best,) = inference_of(5, groundings, 2).candidates(
        evidence({0: 1.0}), Search(1, 0, np.array([2]), False)
    )
    assert (best.node, best.if_true) == (4, {2})


def test_a_later_round_visits_only_the_pieces_that_new_labels_reach():
    groundings = stars({node: [node + 1] for node in range(0, 40, 2)})
    engine, entries, memo = engine_of(range(40), groundings, pieces=20), {}, Memo()
    search, visits = Search(30, 0, NOTHING, False), watched(engine)
    first = Inference(engine, {}, memo)
    first.candidates(evidence({0: 1.0}), search)
    first.scores(evidence({0: 1.0}))
    assert set(visits) == set(range(20))

    visits.clear()
    later, more = (
        Inference(engine, dict(first.solved), saved(memo, entries)),
        evidence({0: 1.0, 6: 1.0}, [0, 1]),
    )
    scores, found = later.scores(more), later.candidates(more, search)
    assert set(visits) == {6, 7}
    assert {
        piece for piece, (digest, _) in later.solved.items() if first.solved.get(piece, [0])[0] != digest
    } == {6, 7}
    fresh = Inference(engine, {}, Memo())
    assert scores.scores.tolist() == fresh.scores(more).scores.tolist()
    assert found == fresh.candidates(more, search)


def test_a_higher_floor_searches_only_the_blocks_that_had_candidates():
    engine, evidence_ = engine_of(range(51), stars({0: (10, 20, 30), 1: [11]}), pieces=10), evidence({})
    inference, visits = Inference(engine, {}, Memo()), watched(engine)
    for floor, visited in ((1.8, set(range(10))), (2.2, {0}), (0, set(range(10)))):
        search = Search(5, floor, NOTHING, False, shortlist=True)
        expected = Inference(engine, {}, Memo()).candidates(evidence_, search)
        visits.clear()
        assert inference.candidates(evidence_, search) == expected
        assert set(visits) == visited


def test_blocks_share_the_limit_on_candidates(monkeypatch):
    monkeypatch.setattr(shortlists, "MAX_CANDIDATES", 2)
    groundings = stars({0: (2, 4), 6: [8], 1: (3, 5, 7), 9: [11]})
    found = inference_of(12, groundings, 2).candidates(evidence({}), Search(4, 0, NOTHING, False))
    assert [candidate.node for candidate in found] == [1, 0]


def test_greedy_asks_the_same_with_its_memo_as_without():
    count, groundings, _ = random_problem(1, count=200)
    engine, truth = engine_of(range(count), groundings, pieces=9), np.arange(count) % 5 > 0
    settings, observed = Settings(strategy="greedy", seed_labels=3, margin=0, max_labels=25), Observations()
    audited(Loop(engine, settings, {}), observed, truth)
    for asked in range(3, 25):
        before = Observations(
            observed.draws[:asked], {draw.node: truth[draw.node] for draw in observed.draws[:asked]}
        )
        assert Loop(engine, settings, {}).batch(before) == [observed.draws[asked]]


def test_a_seam_past_its_limit_is_refused(monkeypatch):
    monkeypatch.setattr(boundary, "MAX_BOUNDARY", 5)
    with pytest.raises(KgevalError, match="--max-block-size"):
        inference_of(10, stars({0: range(1, 10)}), 3).scores(evidence({0: 1.0}))
