"""What is kept of the groundings around a few beliefs. A hub has millions, so they are taken in parts.

Each tally is bounded by the labels or by what is shown, and does not depend on how the parts were cut.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from kgeval_spark.arrays import Floats, Ints, Mask
from kgeval_spark.inference.groundings import NO_GROUNDINGS, Groundings
from kgeval_spark.inference.jobs import STRAINED, BeliefScores, Ceilings, joined
from kgeval_spark.inference.weights import lowered

_SLACK = 1e-3
"""Kept scores leave out smaller moves, so a grounding this near to strain may be strained."""


@dataclass
class Agreement:
    """How each rule fares against the labels. It needs the groundings whose head is labelled."""

    labels: BeliefScores
    rules: int
    counts: Ints = field(init=False)  # by rule: groundings whose atoms are all labelled, and those satisfied
    heads: Ints = field(init=False)  # distinct rows of rule, head, and whether its label agrees

    def __post_init__(self) -> None:
        self.counts, self.heads = np.zeros((2, self.rules), np.int64), np.zeros((0, 3), np.int64)

    def add(self, part: Groundings) -> None:
        values = self.labels.at(part.nodes)
        labelled, holds = values != 0.5, (values > 0) != part.negated  # no label counts as true
        head_holds = holds[part.starts]
        body_holds = part.sums(holds) - head_holds == part.sizes - 1
        whole = part.sums(labelled) == part.sizes
        for count, which in zip(self.counts, (whole, whole & (head_holds | ~body_holds)), strict=True):
            count += np.bincount(part.rule_ids[which], minlength=self.rules)
        heads = np.column_stack([part.rule_ids, part.nodes[part.starts], head_holds])
        self._note(heads[labelled[part.starts] & body_holds])

    def merge(self, other: Self) -> None:
        self.counts += other.counts
        self._note(other.heads)

    def head_counts(self) -> Ints:
        """Return, by rule, the labelled heads and those that agree."""
        rules, _, agrees = self.heads.T
        return np.array([np.bincount(some, minlength=self.rules) for some in (rules, rules[agrees > 0])])

    def _note(self, heads: Ints) -> None:
        self.heads = np.unique(np.concatenate([self.heads, heads]), axis=0)


@dataclass
class RuleEvidence:
    """For each suspect, the grounding that best shows why its score is low, and its worst conflict."""

    suspects: Ints
    scores: BeliefScores  # with the labelled beliefs at their answers
    labels: BeliefScores
    kept: Groundings = NO_GROUNDINGS

    def add(self, part: Groundings) -> None:
        self.kept = joined([self.kept, part])
        best = {*self.pressing().values(), *self.clashing().values()}
        self.kept = self.kept.take(np.array(sorted(best), np.int64))

    def merge(self, other: Self) -> None:
        self.add(other.kept)

    def pressing(self) -> dict[int, int]:
        """Return, by node, a place in `kept`."""
        kept = self.kept
        return self._best(kept.strains(self.scores) > -_SLACK, self.scores.at(kept.nodes) < 0.5)

    def clashing(self) -> dict[int, int]:
        kept = self.kept
        return self._best(kept.sums(kept.signs > 0) == kept.sizes, np.ones(len(kept.nodes), bool))

    def pushes(self) -> Floats:
        """How far each atom's score is from 0.5, toward straining its grounding."""
        return self.kept.signs * (self.scores.at(self.kept.nodes) - 0.5)

    def _best(self, groundings: Mask, atoms: Mask) -> dict[int, int]:
        """Prefer a grounding that a label strains, then the one that pulls hardest."""
        kept = self.kept
        wanted = groundings[kept.owners] & atoms & (kept.signs > 0) & np.isin(kept.nodes, self.suspects)
        nodes, places = kept.nodes[wanted], kept.owners[wanted]
        strains = kept.strains(self.scores)
        by_label = kept.sums(kept.signs * (self.labels.at(kept.nodes) - 0.5) > 0) > 0
        keys = (kept.ids, kept.weights, strains, kept.weights * np.maximum(strains, 0), by_label)
        order = np.lexsort([key[places] for key in keys])
        return dict(zip(nodes[order].tolist(), places[order].tolist(), strict=True))


@dataclass
class ScoreTerms:
    """The groundings of one belief: those that pull hardest, and sums over the rest."""

    node: int
    scores: BeliefScores
    most: int
    ceilings: Ceilings = ()
    kept: Groundings = NO_GROUNDINGS
    left_out: Floats = field(default_factory=lambda: np.zeros(4))
    """Groundings, strained groundings, stiffness, and stiffness times target."""

    def add(self, part: Groundings) -> None:
        found = joined(
            [self.kept, replace(part, weights=lowered(part.weights, part.rule_ids, self.ceilings))]
        )
        distances, stiffness, targets = self.terms(found)
        near = found.sums(np.abs(self.scores.at(found.nodes) - 0.5))
        order = np.lexsort([found.ids, -found.weights, -near, -found.weights * distances])
        self.kept, rest = found.take(order[: self.most]), order[self.most :]
        strained = np.count_nonzero(distances[rest])
        self.left_out += np.array(
            [len(rest), strained, stiffness[rest].sum(), stiffness[rest] @ targets[rest]]
        )

    def merge(self, other: Self) -> None:
        self.add(other.kept)
        self.left_out += other.left_out

    def terms(self, found: Groundings) -> tuple[Floats, Floats, Floats]:
        """Return distances, and each grounding as `stiffness * (score - target)^2` near the optimum."""
        strains = found.strains(self.scores)
        distances = np.where(strains > STRAINED, strains, 0)
        slopes = found.sums(found.signs * (found.nodes == self.node))  # a body may hold a belief twice
        gaps = np.divide(distances, slopes, out=np.zeros(len(found)), where=slopes != 0)
        return (
            distances,
            found.weights * slopes**2 * (distances > 0),
            self.scores.at(np.array([self.node])) - gaps,
        )
