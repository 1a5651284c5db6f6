"""Learn from the labels how much a rule may weigh.

A grounding whose beliefs all have labels tests its rule, unless it holds for two reasons at once. It is
confirmed if one label alone keeps it from being broken, as the others would then have inferred that label.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kgeval_spark.arrays import Floats, Ints, locate, runs
from kgeval_spark.inference.block import NO_RULE, Block
from kgeval_spark.inference.jobs import PRIOR, Ceilings, Evidence

CREDIT = 4
"""A rule starts with this many confirmations, so that one slip of a checker does not silence it."""


@dataclass(frozen=True)
class Tests:
    """By rule, how many labelled heads confirm it and how many contradict it."""

    rules: Ints
    confirmed: Ints
    contradicted: Ints


class Tester:
    def __init__(self, block: Block) -> None:
        self._block = block
        heads = block.members[block.starts[:-1]]
        self._by_head = np.argsort(heads, kind="stable")
        self._firsts = np.append(0, np.cumsum(np.bincount(heads, minlength=len(block.nodes))))

    def tests(self, evidence: Evidence) -> Tests:
        """A head counts once for a rule, however many bodies lead to it."""
        block = self._block
        places, found = locate(block.nodes, evidence.nodes)
        heads, shifts = places[found], np.full(len(block.nodes), np.nan)
        shifts[heads] = evidence.values[found] - 0.5
        groundings = self._by_head[runs(self._firsts[heads], self._firsts[heads + 1] - self._firsts[heads])]
        starts = block.starts[groundings]
        sizes = block.starts[groundings + 1] - starts
        edges = runs(starts, sizes)
        slacks = 0.5 - block.signs[edges] * shifts[block.members[edges]]
        reasons = np.bincount(np.repeat(np.arange(len(sizes)), sizes), slacks, len(sizes))
        tested = (reasons <= 1) & (block.rules[groundings] != NO_RULE)  # never so with a NaN
        outcomes = np.column_stack([block.rules[groundings], block.members[starts], reasons == 0])[tested]
        rule, _, broken = np.unique(outcomes, axis=0).T
        rules, which = np.unique(rule, return_inverse=True)
        return Tests(rules, *(np.bincount(which[broken == one], minlength=len(rules)) for one in (0, 1)))


def learned(tests: Iterable[Tests]) -> Ceilings:
    """Let a contradicted rule pull a score only as far as the share of its tests that it has passed."""
    totals: dict[int, Ints] = {}
    for part in tests:
        for rule, *counts in zip(part.rules.tolist(), part.confirmed, part.contradicted, strict=True):
            totals[rule] = totals.get(rule, np.array([CREDIT, 0])) + counts
    return tuple(
        (rule, _rounded(PRIOR * (passed - failed) / (2 * failed)))
        for rule, (passed, failed) in sorted(totals.items())
        if failed
    )


def lowered(weights: Floats, rules: Ints, ceilings: Ceilings) -> Floats:
    """Return the weights of those rules' groundings."""
    if not ceilings:
        return weights
    named, most = map(np.array, zip(*ceilings, strict=True))
    places, found = locate(named, rules)
    return np.where(found, np.minimum(weights, most[places]), weights)


def _rounded(weight: float) -> float:
    """Down to a power of two, since every change has all scores solved again."""
    return float(2 ** np.floor(np.log2(weight))) if weight > 0 else 0.0
