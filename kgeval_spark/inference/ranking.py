"""A block's best candidates, under the scores that its solver holds."""

from functools import cache

import numpy as np

from kgeval_spark.arrays import Mask, locate
from kgeval_spark.inference.block import Block
from kgeval_spark.inference.candidates import Candidate, false_chance, merge
from kgeval_spark.inference.jobs import Search
from kgeval_spark.inference.solver import Solver

_KNOCK_ON = 2
"""A shortlist allows for a gain of this many times what a belief reaches at first hand."""


def best_candidates(
    block: Block, solver: Solver, counted: Mask, sure: float, search: Search
) -> list[Candidate]:
    """Return the best beliefs that would infer another, and then the best on the boundary.

    A boundary belief may be modest in each piece, and the best of all once their shares are added up.
    """

    def covers(belief: int, answer: bool, net_growth: int) -> frozenset[int]:
        inferred = solver.inferred_by(belief, answer, sure)
        # An answer may also unsettle inferred beliefs, and only the net growth is gain.
        return frozenset(block.nodes[inferred[counted[inferred]][:net_growth]].tolist())

    askable = counted & ~solver.fixed & (block.costs <= search.most_cost + 1e-9)
    places, found = locate(block.nodes, search.excluded)
    askable[places[found]] = False
    beliefs = np.flatnonzero(askable)
    if search.shortlist:
        reach = solver.reach(beliefs, counted, sure)
        widest = np.argsort(-reach, kind="stable")[: search.count]
        beliefs = beliefs[widest[reach[widest] * _KNOCK_ON >= search.floor]]
    if_false, if_true = np.maximum(solver.gains(beliefs, counted, sure), 0).T
    chance = false_chance(solver.shifts[beliefs] + 0.5, if_false)
    own = ~solver.are_inferred(beliefs, sure)
    gain = own + chance * if_false + (1 - chance) * if_true
    cost = block.costs[beliefs] if search.given_costs else np.ones(len(beliefs))
    # Ties go to the larger best case, then to finding errors, then to the belief in more bodies.
    ties = -np.stack([np.maximum(if_false, if_true), if_false, solver.implies[beliefs]])
    order = np.lexsort([beliefs, *ties[::-1], -np.round(gain / cost, 9)])
    order = order[(if_false + if_true > 0)[order]]

    @cache
    def candidate(i: int) -> Candidate:
        return Candidate(
            node=int(block.nodes[beliefs[i]]),
            cost=float(cost[i]),
            false_chance=float(chance[i]),
            own=int(own[i]),
            if_false=covers(beliefs[i], False, if_false[i]),
            if_true=covers(beliefs[i], True, if_true[i]),
            ties=tuple(ties[:, i].tolist()),
        )

    best = merge(map(candidate, order[gain[order] > search.floor]), search.count, search.floor)
    shared = map(candidate, order[~block.owned[beliefs[order]]][: search.count])
    return [*best, *(one for one in shared if one not in best)]
