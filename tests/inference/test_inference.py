import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT
from oracles import block_of, engine_of, qp_scores, stars

from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.scores import Inference
from kgeval_spark.inference.block import Block
from kgeval_spark.inference.candidates import Candidate, merge
from kgeval_spark.inference.jobs import Evidence, Search
from kgeval_spark.inference.runner import Runner, compile_kernels
from kgeval_spark.inference.solver import Solver


def random_problem(seed, count=24):
    random = np.random.default_rng(seed)
    groundings = []
    for g in range(int(random.integers(count, 3 * count))):
        head = g % count
        body = random.choice(np.delete(np.arange(count), head), random.integers(1, 4))
        members = [(int(node), bool(random.random() < 0.2)) for node in (head, *body)]
        groundings.append((float(random.choice([0.3, 1, 2, 40])), members))
    labelled = random.choice(count, random.integers(1, 9), replace=False)
    return count, groundings, {int(node): float(random.random() < 0.7) for node in labelled}


def solved(groundings, labels):
    solver = Solver(block_of(groundings))
    solver.fix(np.array(list(labels)), np.array(list(labels.values())) - 0.5)
    return solver


def evidence(labels, steps=None, spread="soft"):
    steps = np.zeros(len(labels), np.int64) if steps is None else np.array(steps)
    return Evidence(np.array(list(labels), np.int64), np.array(list(labels.values())), steps, 0.8, spread)


@pytest.mark.parametrize("seed", range(30))
def test_scores_agree_with_a_qp_solver_at_once_and_label_by_label(seed):
    count, groundings, labels = random_problem(seed)
    expected = qp_scores(count, groundings, labels)
    assert solved(groundings, labels).shifts + 0.5 == pytest.approx(expected, abs=1e-3)
    stepwise = Solver(block_of(groundings))
    for node, label in labels.items():
        stepwise.fix(np.array([node]), np.array([label - 0.5]))
    assert stepwise.shifts + 0.5 == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_a_local_gain_equals_that_of_a_full_solve(seed):
    count, groundings, labels = random_problem(seed)
    solver, before = solved(groundings, labels), np.abs(qp_scores(count, groundings, labels) - 0.5)
    kept = solver.shifts.copy()
    free = np.array([node for node in range(count) if node not in labels])
    gains = solver.gains(free, np.ones(count, bool), 0.3, tolerance=1e-6)
    assert gains.any()
    assert (solver.shifts == kept).all()
    for node, found in zip(free, gains, strict=True):
        for answer in (0, 1):
            after = np.abs(qp_scores(count, groundings, labels | {node: answer}) - 0.5)
            growth = np.delete((after >= 0.3).astype(int) - (before >= 0.3), node).sum()
            close_calls = (np.abs(after - 0.3) < 1e-3).sum() + (np.abs(before - 0.3) < 1e-3).sum()
            assert abs(found[answer] - growth) <= close_calls


@pytest.mark.parametrize("seed", range(5))
def test_a_labelled_belief_has_the_score_that_it_had_before_its_step(seed):
    count, groundings, labels = random_problem(seed)
    found = Runner(block_of(groundings)).scores(evidence(labels, range(len(labels))))
    for step, node in enumerate(labels):
        expected = qp_scores(count, groundings, dict(list(labels.items())[:step]))[node]
        assert found.scores[found.nodes == node][0] == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize("spread", ["soft", "fixed", "cascade"])
def test_a_runner_gives_the_same_scores_whatever_it_solved_before(spread):
    _, groundings, labels = random_problem(3)
    whole, used = evidence(labels, range(len(labels)), spread), Runner(block_of(groundings))
    used.scores(evidence({0: 0.0, 5: 1.0}))
    used.scores(whole.take(slice(1)))
    used.candidates(whole.take(slice(1)), Search(3, 0, np.zeros(0, np.int64), False))
    fresh = Runner(Block.from_bytes(block_of(groundings).to_bytes())).scores(whole)
    assert used.scores(whole).scores.tolist() == fresh.scores.tolist()


def inferred(groundings, labels, spread="fixed"):
    inference = Inference(engine_of(range(20), groundings), {}, Memo())
    found = inference.inferred(evidence(labels, range(len(labels)), spread))
    return dict(zip(found.rows.node.tolist(), found.values.tolist(), strict=True))


def test_the_papers_loop_refutes_no_belief_for_its_part_in_a_longer_body():
    # The hub 0 implies 10 together with 1, and 11 together with 2. Belief 3 implies 11 by itself.
    rules = [(1, [(9 + i, False), (0, False), (i, False)]) for i in (1, 2)] + stars({3: [11]})
    assert inferred(rules, {2: 1.0, 11: 0.0}, "soft") == {0: 0, 3: 0}
    assert inferred(rules, {2: 1.0, 11: 0.0}) == {3: 0}
    assert inferred(rules, {0: 1.0, 1: 1.0}) == {10: 1}
    search = Search(1, 0, np.array([0, 1, 3, 10]), False)
    (best,) = Runner(block_of(rules)).candidates(evidence({2: 1.0}, spread="fixed"), search)
    assert (best.node, best.if_false) == (11, {3})


def test_merging_skips_a_candidate_whose_gain_is_taken():
    def candidate(node, infers):
        return Candidate(node, 1.0, 0.0, 1, frozenset(), frozenset(infers), ())

    ranked = [candidate(1, {10, 11, 12, 13}), candidate(2, {10, 11, 12}), candidate(3, {20, 21})]
    assert [taken.node for taken in merge(ranked, 2)] == [1, 3]
    assert [taken.node for taken in merge(ranked, 3, floor=1)] == [1, 3]


def test_gains_count_only_the_scope():
    block, search = block_of(stars({0: (1, 2, 3), 4: (5, 6)})), Search(1, 0, np.zeros(0, np.int64), False)
    assert Runner(block).candidates(evidence({}), search)[0].node == 0
    assert Runner(block, np.array([0, 4, 5, 6])).candidates(evidence({}), search)[0].node == 4


def test_cached_kernels_run_without_numbas_compiler():
    compile_kernels()
    program = (
        "import sys; from kgeval_spark.inference.runner import compile_kernels; compile_kernels(); "
        "sys.exit('numba.np.linalg' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)
