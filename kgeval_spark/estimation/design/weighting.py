"""A round's predictions and draw weights, as integers, whose sums do not depend on their order."""

from dataclasses import dataclass, replace

import numpy as np

from kgeval_spark.arrays import Floats, Ints, locate
from kgeval_spark.estimation.rows import Rows

LOGIT_UNIT = 2**20
LEVEL_SHIFT = 15
TOP_LEVEL = 256
"""A logit is rounded down to a level, from -TOP_LEVEL to TOP_LEVEL, which indexes the tables."""
RANKS_IN_A_LEVEL = 16
"""Beliefs of one level are ranked by their node's last bits, so that a cut can fall among equals."""
RANKS = (2 * TOP_LEVEL + 1) * RANKS_IN_A_LEVEL
CHANCE_UNIT = 2**20
WEIGHT_UNIT = 4096
MAX_COST_FACTOR = 1000.0
"""Bounds the weight of a very cheap belief, so that sums of weights fit a long."""

LEVEL_LOGITS = (np.arange(-TOP_LEVEL, TOP_LEVEL + 1) + 0.5) * 2**LEVEL_SHIFT / LOGIT_UNIT
LEVEL_CHANCES = np.rint(CHANCE_UNIT / (1 + np.exp(-LEVEL_LOGITS))).astype(np.int64)


@dataclass(frozen=True)
class Exceptions:
    """The few beliefs that labels have touched, sorted by node. A boost of 0 marks one as known."""

    nodes: Ints
    offsets: Ints
    boosts: Floats


@dataclass(frozen=True)
class Weighting:
    intercepts: Ints  # by predicate
    coefficients: Ints  # by feature
    by_level: Floats
    by_predicate: Floats
    typical_cost: float | None  # set where c(h) counts
    exceptions: Exceptions

    def even(self) -> "Weighting":
        """Keep the predictions, but draw without regard to them."""
        return replace(self, by_level=np.full(len(LEVEL_CHANCES), float(WEIGHT_UNIT)))

    def logits(self, rows: Rows) -> tuple[Ints, Floats]:
        """Return each belief's logit, in LOGIT_UNITs, and its boost."""
        places, found = locate(self.exceptions.nodes, rows.node)
        offset, boost = np.zeros(len(rows), np.int64), np.ones(len(rows))
        offset[found], boost[found] = (
            self.exceptions.offsets[places[found]],
            self.exceptions.boosts[places[found]],
        )
        return self.intercepts[rows.predicate_id] + rows.features @ self.coefficients + offset, boost

    def weigh(self, rows: Rows) -> tuple[Ints, Ints]:
        """Return each belief's chance of being true, in CHANCE_UNITs, and its weight."""
        logit, boost = self.logits(rows)
        level = _level(logit)
        weight = self.by_level[level] * self.by_predicate[rows.predicate_id] * boost
        if self.typical_cost:
            # One root would be best if dear beliefs were as often true as cheap ones. They may not be.
            weight = weight * np.minimum(np.sqrt(np.sqrt(self.typical_cost / rows.cost)), MAX_COST_FACTOR)
        return LEVEL_CHANCES[level], np.ceil(weight).astype(np.int64)

    def ranks(self, rows: Rows) -> Ints:
        """The likelier a belief is to be true, the higher."""
        return _level(self.logits(rows)[0]) * RANKS_IN_A_LEVEL + rows.node % RANKS_IN_A_LEVEL

    def by_rank(self, rows: Rows) -> tuple[Ints, Ints]:
        """Return, for each rank, how many of the beliefs are not known, and the XOR of their nodes."""
        open_ = rows.take(self.logits(rows)[1] > 0)
        ranks, digests = self.ranks(open_), np.zeros(RANKS, np.int64)
        np.bitwise_xor.at(digests, ranks, open_.node)
        return np.bincount(ranks, minlength=RANKS), digests

    def least_likely(self, rows: Rows, count: int) -> Rows:
        """Return the beliefs with the lowest logits, lowest first and then by node, without the known."""
        logits, boosts = self.logits(rows)
        open_ = np.flatnonzero(boosts)
        if 0 < count < len(open_):
            open_ = open_[logits[open_] <= np.partition(logits[open_], count - 1)[count - 1]]
        return rows.take(open_[np.lexsort([rows.node[open_], logits[open_]])[:count]])


def chances_of(logits: Ints) -> Ints:
    return LEVEL_CHANCES[_level(logits)]


def _level(logits: Ints) -> Ints:
    return np.clip(logits >> LEVEL_SHIFT, -TOP_LEVEL, TOP_LEVEL) + TOP_LEVEL


def fixed_point(logits: Floats) -> Ints:
    return np.rint(logits * LOGIT_UNIT).astype(np.int64)


def uniform(predicates: int, features: int, known: Ints) -> Weighting:
    nodes = np.unique(known)
    return Weighting(
        np.zeros(predicates, np.int64),
        np.zeros(features, np.int64),
        np.ones(len(LEVEL_CHANCES)),
        np.ones(predicates),
        None,
        Exceptions(nodes, np.zeros(len(nodes), np.int64), np.zeros(len(nodes))),
    )
