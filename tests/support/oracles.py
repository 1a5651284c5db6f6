"""Slow, plain versions of what the product computes, and an engine that needs no Spark."""

from collections import Counter

import numpy as np
from scipy.optimize import lsq_linear

from kgeval_spark.audit.simulation.crowd import SimulatedCrowd
from kgeval_spark.audit.simulation.simulator import finish
from kgeval_spark.estimation.rows import LOG_COST, Rows
from kgeval_spark.inference.block import NO_RULE, make_block
from kgeval_spark.release.local_engine import LocalEngine


def brute_force_groundings(triples, rule):
    """Return each grounding as its triples, head first."""

    def value(term, binding):
        return binding.get(term.name) if term.variable else term.name

    def extend(atoms, binding, chosen):
        if not atoms:
            differ = all(value(a, binding) != value(b, binding) for a, b in rule.unequal)
            if differ and chosen[0] not in chosen[1:]:
                yield chosen
            return
        for triple in triples:
            if triple[1] == atoms[0].predicate:
                bound = dict(binding)
                ends = zip(atoms[0].terms, (triple[0], triple[2]), strict=True)
                if all((bound.setdefault(t.name, end) if t.variable else t.name) == end for t, end in ends):
                    yield from extend(atoms[1:], bound, (*chosen, triple))

    return list(extend(rule.atoms, {}, ()))


class Weight(float):
    """A weight that names its rule, so that labels can lower it."""

    def __new__(cls, value, rule):
        weight = super().__new__(cls, value)
        weight.rule = rule
        return weight


def block_of(groundings, owned=None):
    """Each grounding is (weight, [(node, negated), ...]) with its head first."""
    atoms = [atom for _, members in groundings for atom in members]
    return make_block(
        np.arange(len(groundings)),
        np.array([len(members) for _, members in groundings], int),
        np.array([node for node, _ in atoms], int),
        np.array([negated for _, negated in atoms]),
        np.array([weight for weight, _ in groundings], float),
        np.array([getattr(weight, "rule", NO_RULE) for weight, _ in groundings], int),
        np.unique([node for node, _ in atoms]) if owned is None else np.array(owned),
    )


def stars(heads_of):
    """Groundings in which one belief implies several."""
    return [(1, [(head, False), (body, False)]) for body, heads in heads_of.items() for head in heads]


def qp_scores(count, groundings, labels, prior=0.05):
    """Solve by bounded least squares, since max(0, d)^2 is the least (d + slack)^2 for slack >= 0."""
    rows, targets = np.zeros((len(groundings) + count, count + len(groundings))), []
    for g, (weight, (head, *body)) in enumerate(groundings):
        constant = 1.0 - len(body)
        for sign, (node, negated) in [(-1, head), *((1, atom) for atom in body)]:
            rows[g, node] += -sign if negated else sign
            constant += sign * negated
        rows[g, count + g] = 1
        rows[g] *= weight**0.5
        targets.append(-constant * weight**0.5)
    rows[len(groundings) :, :count] = np.eye(count) * prior**0.5
    targets = np.array(targets + [0.5 * prior**0.5] * count)
    scores = np.zeros(rows.shape[1])
    scores[list(labels)] = list(labels.values())
    free = [i for i in range(rows.shape[1]) if i not in labels]
    bounds = (0, [1 if i < count else np.inf for i in free])
    scores[free] = lsq_linear(rows[:, free], targets - rows @ scores, bounds, method="bvls", tol=1e-14).x
    return scores[:count]


def engine_of(
    subjects, groundings=(), features=None, predicates=None, costs=None, pieces=0, kind=LocalEngine
):
    """Belief i has node i, and is in piece i % pieces if the graph is split."""
    count, sizes = len(subjects), Counter(subjects)
    degree = Counter(node for _, members in groundings for node, _ in members)
    predicates = np.zeros(count, np.int32) if predicates is None else np.array(predicates)
    features = np.zeros((count, 1), np.int64) if features is None else np.array(features).reshape(count, -1)
    names = [f"signal:{i}" for i in range(features.shape[1])]
    if costs is not None:
        names, features = (
            [*names, LOG_COST],
            np.column_stack([features, np.rint(256 * np.log(costs)).astype(int)]),
        )
    seen, ranks = Counter(), []
    for subject in subjects:
        ranks.append(seen[subject])
        seen[subject] += 1
    rows = Rows(
        node=np.arange(count),
        predicate_id=predicates,
        subject_key=np.array(subjects),
        subject_rank=np.array(ranks),
        subject_size=np.array([sizes[subject] for subject in subjects]),
        block_id=np.array([i % max(pieces, 1) if degree[i] else -1 for i in range(count)]),
        degree=np.array([degree[i] for i in range(count)]),
        cost=np.ones(count) if costs is None else np.array(costs, float),
        features=features,
    )

    def blocks():
        found = {}
        for i in range(max(pieces, 1)):
            own = [grounding for grounding in groundings if rows.block_id[grounding[1][0][0]] == i]
            found[i] = block_of(own, np.flatnonzero(rows.block_id == i))
            found[i].costs[:] = rows.cost[found[i].nodes]
        return found

    return kind(rows, names, int(predicates.max()) + 1, blocks, pieces=pieces)


def audited(loop, observed, truth, worker_error=0):
    """Run a loop to its end in memory."""
    crowd = SimulatedCrowd(lambda nodes: np.asarray(truth, bool)[nodes], worker_error, loop.strategy.settings)
    return finish(loop, observed, crowd)
