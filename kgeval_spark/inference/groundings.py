"""Groundings with their rules, as the store has them. A block's arrays keep only what the solver needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kgeval_spark.arrays import Floats, Ints, Mask, runs
from kgeval_spark.inference.jobs import BeliefScores


@dataclass(frozen=True)
class Groundings:
    """`nodes` and `negated` have the atoms end to end: each grounding's head, then its body by node."""

    ids: Ints
    rule_ids: Ints
    weights: Floats
    sizes: Ints
    nodes: Ints
    negated: Mask

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def owners(self) -> Ints:
        """The grounding of each atom."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def signs(self) -> Ints:
        """1 where raising an atom's score strains its grounding, and -1 otherwise."""
        signs = np.where(self.negated, -1, 1)
        signs[self.starts] *= -1
        return signs

    def sums(self, by_atom: Floats | Ints | Mask) -> Floats:
        return np.bincount(self.owners, by_atom, len(self)).astype(float)

    def strains(self, scores: BeliefScores) -> Floats:
        """The distance to satisfaction, which here goes below 0."""
        return self.sums(self.signs * (scores.at(self.nodes) - 0.5)) + 1 - self.sizes / 2

    def atoms(self, grounding: int) -> slice:
        return slice(self.starts[grounding], self.starts[grounding] + self.sizes[grounding])

    def take(self, which: Ints) -> "Groundings":
        atoms = runs(self.starts[which], self.sizes[which])
        own = self.ids[which], self.rule_ids[which], self.weights[which], self.sizes[which]
        return Groundings(*own, self.nodes[atoms], self.negated[atoms])


NO_GROUNDINGS = Groundings(*(np.zeros(0, kind) for kind in (int, int, float, int, int, bool)))
