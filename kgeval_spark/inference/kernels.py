"""The compiled solver: a local update that grows outward from the beliefs that changed.

Scores are held as `shift = score - 0.5`. With no evidence every shift is 0 and no grounding is
strained, so the work is in proportion to what the evidence moves, not to the block. The update solves
the moving beliefs by Newton's method, adds any neighbour that is then pulled harder than the tolerance,
and repeats. It needs no bounds: clipping scores to [0, 1] never raises the objective, so the free
optimum lies inside them.

A member's slack is how far it is from straining its grounding all that it can, and a grounding is strained
when its slacks sum to less than 1. Three members are mostly enough to rule that out, so they are stored
beside each incidence and a hub's groundings are scanned in one run of memory.
"""

from typing import NamedTuple

import numpy as np

from kgeval_spark.arrays import Floats, Ints, Mask
from kgeval_spark.inference.compiling import compiled
from kgeval_spark.inference.jobs import STRAINED

_FREE, _HELD = 1, 2


class Incidence(NamedTuple):
    starts: Ints
    members: Ints
    signs: Ints
    weights: Floats
    incident_starts: Ints
    incident: Ints
    witnesses: Ints  # for each incidence, the literals of the belief and of two other members
    prior: float


class State(NamedTuple):
    shift: Floats
    fixed: Mask
    kept: Floats  # the shifts at the last `keep`
    pull: Floats  # the gradient at the last `keep`, of the groundings and of `outside`
    outside: Floats  # the gradient of other blocks' groundings, taken as constant


class Work(NamedTuple):
    """What the update in progress has touched, and scratch space."""

    counts: Ints  # of touched beliefs and of listed groundings
    touched: Ints
    role: Ints
    scanned: Floats
    slack: Floats  # by literal, the less of now and the last `keep`; the last entry stands for no member
    listed: Ints
    is_listed: Mask
    kept_strain: Floats
    by_belief: Floats
    by_grounding: Floats


@compiled
def incidence(beliefs: int, starts: Ints, members: Ints, signs: Ints) -> tuple[Ints, Ints, Ints]:
    incident_starts = np.zeros(beliefs + 1, np.int64)
    for v in members:
        incident_starts[v + 1] += 1
    for v in range(beliefs):
        incident_starts[v + 1] += incident_starts[v]
    filled = incident_starts[:-1].copy()
    incident = np.empty(len(members), np.int32)
    witnesses = np.full((len(members), 3), 2 * beliefs, np.int32)
    for g in range(len(starts) - 1):
        size = starts[g + 1] - starts[g]
        for e in range(starts[g], starts[g + 1]):
            i = filled[members[e]]
            incident[i], filled[members[e]] = g, i + 1
            for k in range(min(size, 3)):
                other = e + k if e + k < starts[g + 1] else e + k - size
                witnesses[i, k] = 2 * members[other] + (signs[other] < 0)
    return incident_starts, incident, witnesses


@compiled
def touch(state: State, work: Work, beliefs: Ints) -> None:
    """Note beliefs whose shift or fixedness the caller has just changed."""
    for v in beliefs:
        if work.role[v] == 0:
            work.touched[work.counts[0]] = v
            work.counts[0] += 1
        work.role[v] = _HELD if state.fixed[v] else _FREE
        work.scanned[v] = np.inf


@compiled
def settle(graph: Incidence, state: State, work: Work, tolerance: float, limit: int) -> None:
    """Move scores to the optimum. It stops spreading once `limit` beliefs have moved."""
    least_pull = 2 * graph.prior * tolerance
    solved = False
    while True:
        listed = work.counts[1]
        _list_strained(graph, state, work)
        if not _free_pulled(graph, state, work, least_pull, limit) and solved and listed == work.counts[1]:
            return
        _newton(graph, state, work, least_pull / 2)
        solved = True


@compiled
def undo(state: State, work: Work) -> None:
    for v in work.touched[: work.counts[0]]:
        state.shift[v] = state.kept[v]
        work.role[v] = 0
        work.slack[2 * v], work.slack[2 * v + 1] = 0.5 - state.kept[v], 0.5 + state.kept[v]
    for g in work.listed[: work.counts[1]]:
        work.is_listed[g] = False
    work.counts[:] = 0


@compiled
def keep(graph: Incidence, state: State, work: Work) -> None:
    _list_strained(graph, state, work)
    _add_change_of_pull(graph, state, work, state.pull)
    for v in work.touched[: work.counts[0]]:
        state.kept[v] = state.shift[v]
    undo(state, work)


@compiled
def _list_strained(graph: Incidence, state: State, work: Work) -> None:
    """List the groundings of moved beliefs that are strained now, or were at the last `keep`."""
    starts, members, signs, shift, kept = graph.starts, graph.members, graph.signs, state.shift, state.kept
    incident, is_listed, count = graph.incident, work.is_listed, work.counts[1]
    witnesses, slack = graph.witnesses, work.slack
    for v in work.touched[: work.counts[0]]:
        slack[2 * v], slack[2 * v + 1] = 0.5 - max(shift[v], kept[v]), 0.5 + min(shift[v], kept[v])
    for v in work.touched[: work.counts[0]]:
        if work.scanned[v] == shift[v]:
            continue
        work.scanned[v] = shift[v]
        for i in range(graph.incident_starts[v], graph.incident_starts[v + 1]):
            if slack[witnesses[i, 0]] + slack[witnesses[i, 1]] + slack[witnesses[i, 2]] >= 1:
                continue
            g = incident[i]
            if is_listed[g]:
                continue
            now = before = 1 - (starts[g + 1] - starts[g]) / 2
            for e in range(starts[g], starts[g + 1]):
                now += signs[e] * shift[members[e]]
                before += signs[e] * kept[members[e]]
            if now > STRAINED or before > STRAINED:
                is_listed[g] = True
                work.listed[count] = g
                work.kept_strain[count] = max(before, 0.0)
                count += 1
    work.counts[1] = count


@compiled
def _gather(graph: Incidence, listed: Ints, values: Floats, slack: float, out: Floats) -> None:
    """Sum each listed grounding's signed member values. With `slack` 1 and shifts, that is its strain."""
    starts, members, signs = graph.starts, graph.members, graph.signs
    for k, g in enumerate(listed):
        total = slack * (1 - (starts[g + 1] - starts[g]) / 2)
        for e in range(starts[g], starts[g + 1]):
            total += signs[e] * values[members[e]]
        out[k] = total


@compiled
def _scatter(graph: Incidence, listed: Ints, amounts: Floats, out: Floats) -> None:
    starts, members, signs, weights = graph.starts, graph.members, graph.signs, graph.weights
    for k, g in enumerate(listed):
        if amounts[k] != 0:
            for e in range(starts[g], starts[g + 1]):
                out[members[e]] += 2 * weights[g] * signs[e] * amounts[k]


@compiled
def _add_change_of_pull(graph: Incidence, state: State, work: Work, out: Floats) -> None:
    listed, change = work.listed[: work.counts[1]], work.by_grounding[0]
    _gather(graph, listed, state.shift, 1.0, change)
    for k in range(len(listed)):
        change[k] = max(change[k], 0.0) - work.kept_strain[k]
    _scatter(graph, listed, change, out)


@compiled
def _free_pulled(graph: Incidence, state: State, work: Work, least_pull: float, limit: int) -> bool:
    starts, members, gradient = graph.starts, graph.members, work.by_belief[0]
    listed, count = work.listed[: work.counts[1]], work.counts[0]
    for g in listed:
        for e in range(starts[g], starts[g + 1]):
            gradient[members[e]] = state.pull[members[e]] + 2 * graph.prior * state.shift[members[e]]
    _add_change_of_pull(graph, state, work, gradient)
    for g in listed:
        for e in range(starts[g], starts[g + 1]):
            v = members[e]
            if work.role[v] == 0 and not state.fixed[v] and abs(gradient[v]) > least_pull and count < limit:
                work.role[v], work.scanned[v], work.touched[count] = _FREE, np.inf, v
                count += 1
    grew = count > work.counts[0]
    work.counts[0] = count
    if grew:
        _list_strained(graph, state, work)
    return bool(grew)


@compiled
def _newton(graph: Incidence, state: State, work: Work, least_pull: float) -> None:
    """Minimise over the free touched beliefs and the listed groundings."""
    touched, listed = work.touched[: work.counts[0]], work.listed[: work.counts[1]]
    free = np.array([v for v in touched if work.role[v] == _FREE])
    shift, gradient, step = state.shift, work.by_belief[0], work.by_belief[1]
    strain, slope = work.by_grounding[0], work.by_grounding[1]
    for _ in range(200):
        _gather(graph, listed, shift, 1.0, strain)
        for k in range(len(listed)):
            slope[k] = max(strain[k], 0.0)
        for v in free:
            gradient[v] = 2 * graph.prior * shift[v] + state.outside[v]
        _scatter(graph, listed, slope, gradient)
        largest = 0.0
        for v in free:
            largest = max(largest, abs(gradient[v]))
        if largest <= least_pull:
            return
        _conjugate_gradients(graph, work, free, max(least_pull / 2, largest * 1e-3))
        _gather(graph, listed, step, 0.0, slope)
        length = _line_search(graph, state, work, free)
        for v in free:
            shift[v] += length * step[v]
            step[v] = 0.0


@compiled
def _conjugate_gradients(graph: Incidence, work: Work, free: Ints, least_pull: float) -> None:
    """Find the Newton step for the groundings that are strained. It uses up the gradient."""
    gradient, step, direction = work.by_belief[0], work.by_belief[1], work.by_belief[2]
    product, diagonal = work.by_belief[3], work.by_belief[4]
    strain, slope = work.by_grounding[0], work.by_grounding[1]
    active = np.array([work.listed[k] for k in range(work.counts[1]) if strain[k] > 0])
    for v in free:
        diagonal[v] = 2 * graph.prior
    for g in active:
        for e in range(graph.starts[g], graph.starts[g + 1]):
            diagonal[graph.members[e]] += 2 * graph.weights[g]
    last_size = np.inf
    for _ in range(min(2 * len(free) + 5, 500)):
        size = largest = curvature = 0.0
        for v in free:
            size += gradient[v] ** 2 / diagonal[v]
            largest = max(largest, abs(gradient[v]))
        if largest <= least_pull:
            break
        for v in free:
            direction[v] = size / last_size * direction[v] - gradient[v] / diagonal[v]
            product[v] = 2 * graph.prior * direction[v]
        _gather(graph, active, direction, 0.0, slope)
        _scatter(graph, active, slope, product)
        for v in free:
            curvature += direction[v] * product[v]
        for v in free:
            step[v] += size / curvature * direction[v]
            gradient[v] += size / curvature * product[v]
        last_size = size
    for v in free:
        direction[v] = 0.0


@compiled
def _line_search(graph: Incidence, state: State, work: Work, free: Ints) -> float:
    """Find where the objective's derivative along the step, which is piecewise linear, is zero."""
    step, strain, slope = work.by_belief[1], work.by_grounding[0], work.by_grounding[1]
    prior_first = prior_second = 0.0
    for v in free:
        prior_first += (graph.prior * state.shift[v] + state.outside[v] / 2) * step[v]
        prior_second += graph.prior * step[v] ** 2
    low, high, length = 0.0, np.inf, 1.0
    for _ in range(60):
        first, second = prior_first + length * prior_second, prior_second
        for k in range(work.counts[1]):
            if strain[k] + length * slope[k] > 0:
                first += graph.weights[work.listed[k]] * (strain[k] + length * slope[k]) * slope[k]
                second += graph.weights[work.listed[k]] * slope[k] ** 2
        if abs(first) <= 1e-9 * length * second:
            break
        low, high = (low, length) if first > 0 else (length, high)
        length -= first / second
        if not low < length < high:
            length = (low + high) / 2
    return length


@compiled
def try_answer(
    graph: Incidence, state: State, work: Work, v: int, shift: float, tol: float, limit: int
) -> None:
    """Settle as if the free belief v were labelled. The caller reads the shifts, then calls `undo`."""
    state.shift[v], state.fixed[v] = shift, True
    touch(state, work, np.full(1, v, np.int64))
    settle(graph, state, work, tol, limit)
    state.fixed[v] = False


@compiled
def is_inferred(graph: Incidence, shift: Floats, v: int, sure: float, directed: bool) -> bool:
    """If `directed`, a grounding must pull it there as its head, or as the whole of its body."""
    if abs(shift[v]) < sure or not directed:
        return bool(abs(shift[v]) >= sure)
    starts, members, signs = graph.starts, graph.members, graph.signs
    for g in graph.incident[graph.incident_starts[v] : graph.incident_starts[v + 1]]:
        size = starts[g + 1] - starts[g]
        if (size == 2 or members[starts[g]] == v) and graph.weights[g] > 0:
            strain, slope = 1 - size / 2, 0
            for e in range(starts[g], starts[g + 1]):
                strain += signs[e] * shift[members[e]]
                slope += signs[e] * (members[e] == v)
            if strain > STRAINED and slope * shift[v] < 0:
                return True
    return False


@compiled
def are_inferred(graph: Incidence, shift: Floats, beliefs: Ints, sure: float, directed: bool) -> Mask:
    found = np.zeros(len(beliefs), np.bool_)
    for i, v in enumerate(beliefs):
        found[i] = is_inferred(graph, shift, v, sure, directed)
    return found


@compiled
def gains(
    graph: Incidence,
    state: State,
    work: Work,
    trials: Ints,
    counted: Mask,
    sure: float,
    directed: bool,
    tol: float,
    limit: int,
) -> Ints:
    """Return, for a false and a true answer, the growth in other counted beliefs that are inferred."""
    growth = np.zeros((len(trials), 2), np.int64)
    for i, v in enumerate(trials):
        for answer in range(2):
            try_answer(graph, state, work, v, answer - 0.5, tol, limit)
            for u in work.touched[1 : work.counts[0]]:
                if counted[u]:
                    growth[i, answer] += is_inferred(graph, state.shift, u, sure, directed)
                    growth[i, answer] -= is_inferred(graph, state.kept, u, sure, directed)
            undo(state, work)
    return growth


@compiled
def reach(graph: Incidence, state: State, work: Work, trials: Ints, open_: Mask, sure: float) -> Ints:
    """Count the open beliefs that a true answer would pull far enough at first hand, to guess its gain."""
    starts, members, signs, shift = graph.starts, graph.members, graph.signs, state.shift
    witnesses, slack = graph.witnesses, work.slack
    counts, counted_for = np.zeros(len(trials), np.int64), np.full(len(shift), -1)
    for k, v in enumerate(trials):
        counted_for[v] = v
        for i in range(graph.incident_starts[v], graph.incident_starts[v + 1]):
            if witnesses[i, 0] % 2 + slack[witnesses[i, 1]] + slack[witnesses[i, 2]] > 1 - sure:
                continue
            g = graph.incident[i]
            strain = 1 - (starts[g + 1] - starts[g]) / 2
            for e in range(starts[g], starts[g + 1]):
                strain += signs[e] * (0.5 if members[e] == v else shift[members[e]])
            for e in range(starts[g], starts[g + 1]):
                if strain >= sure and open_[members[e]] and counted_for[members[e]] != v:
                    counted_for[members[e]] = v
                    counts[k] += 1
    return counts
