"""Labels lower the weights of the rules that they contradict."""

from collections import Counter

import numpy as np
import pytest
from oracles import Weight, block_of, engine_of, qp_scores
from test_inference import evidence, inferred, random_problem
from test_pieces import dense, inference_of, saved, watched

from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.scores import Inference
from kgeval_spark.inference import weights
from kgeval_spark.inference.runner import Runner

# Under rule 0, belief 0 implies 1 to 9. Under rule 1, it implies 10.
RULES = [(Weight(1, head // 10), [(head, False), (0, False)]) for head in range(1, 11)]


def mostly_labelled(seed):
    count, groundings, _ = random_problem(seed, count=40)
    random = np.random.default_rng(seed)
    labels = {int(node): float(random.random() < 0.6) for node in random.choice(count, 30, replace=False)}
    return count, [(Weight(w, g % 3), atoms) for g, (w, atoms) in enumerate(groundings)], labels


@pytest.mark.parametrize("seed", range(5))
def test_a_rule_is_tested_once_by_each_head_whose_grounding_hangs_on_one_label(seed):
    _, groundings, labels = mostly_labelled(seed)
    outcomes = set()
    for weight, atoms in groundings:
        if all(node in labels for node, _ in atoms):
            head, *body = (bool(labels[node]) != negated for node, negated in atoms)
            if (reasons := head + body.count(False)) <= 1:
                outcomes.add((weight.rule, atoms[0][0], reasons == 0))
    found = Runner(block_of(groundings)).tests(evidence(labels))
    counts = Counter()
    for rule, confirmed, contradicted in zip(*vars(found).values(), strict=True):
        counts += {(rule, False): confirmed, (rule, True): contradicted}
    assert counts == Counter((rule, broken) for rule, _, broken in outcomes) != Counter()


@pytest.mark.parametrize("pieces", [0, 4])
@pytest.mark.parametrize("seed", range(3))
def test_scores_are_the_optimum_under_the_lowered_weights(seed, pieces):
    count, groundings, labels = mostly_labelled(seed)
    inference, given = inference_of(count, groundings, pieces), evidence(labels)
    most = dict(weights.learned([Runner(block_of(groundings)).tests(given)]))
    assert dict(inference.ceilings(given)) == most != {}
    found = dense(count, inference.scores(given))
    found[list(labels)] = list(labels.values())
    lowered = [(min(weight, most.get(weight.rule, weight)), atoms) for weight, atoms in groundings]
    assert found == pytest.approx(qp_scores(count, lowered, labels), abs=1e-3)


@pytest.mark.parametrize("spread", ["soft", "fixed"])
def test_a_contradicted_rule_stops_inferring_and_the_others_go_on(spread):
    assert inferred(RULES, {0: 1.0, 1: 1.0, 2: 1.0, 3: 0.0}, spread) == dict.fromkeys(range(4, 11), 1)
    assert inferred(RULES, {0: 1.0, 1: 0.0, 2: 0.0}, spread) == {10: 1}


def test_a_later_process_reads_the_tests_and_visits_no_block():
    engine, memo, given = engine_of(range(11), RULES), Memo(), evidence({0: 1.0, 1: 0.0, 2: 0.0})
    ceilings, visits = Inference(engine, {}, memo).ceilings(given), watched(engine)
    assert Inference(engine, {}, saved(memo, {})).ceilings(given) == ceilings != ()
    assert visits == []
