"""Sort the answers of a carried audit into kept, removed and added, and judge the earlier sample."""

import math
from functools import cached_property

import numpy as np

from kgeval_spark.arrays import Floats, Ints, Mask, locate
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.response_error.response import Response
from kgeval_spark.estimation.successive.composite import (
    ADDED,
    KEPT,
    REMOVED,
    SILENT,
    Component,
    CompositeEstimator,
    Parts,
    spreads_of,
)
from kgeval_spark.estimation.successive.occasions import Occasions, Pool

SUSPICIOUS = 2.0
"""Standard errors. Low, because doubting a sound sample costs only labels."""
SUSPICIOUS_EXCESS = 1.3
"""Lower still for too many errors removed in one release, which is what a team that mends them does."""
_OUTLOOK_LABELS = 8


class MatchedSample:
    """Arrays have an entry for each belief that has been drawn or answered, sorted by node."""

    def __init__(
        self,
        engine: Engine,
        occasions: Occasions,
        observed: Observations,
        response: Response,
        second_look: bool = False,
    ) -> None:
        self._engine, self._occasions, self._second_look = engine, occasions, second_look
        nodes = self.nodes = observed.known()
        self.part, self._predicate, self.subject = np.full((3, len(nodes)), -1, np.int64)
        for part, source in ((KEPT, engine), (ADDED, occasions.added), (REMOVED, occasions.removed)):
            if source:
                rows = source.rows(nodes)
                places, ids = locate(nodes, rows.node)[0], rows.predicate_id
                self.part[places], self.subject[places] = part, rows.subject_key
                self._predicate[places] = occasions.predicate_ids[ids] if part == REMOVED else ids
        answers = [observed.answers.get(node, "skipped") for node in nodes.tolist()]
        values = np.array([response.values.get(node, np.nan) for node in nodes.tolist()])
        self._labelled, self._values = ~np.isnan(values), np.nan_to_num(values)
        self._false = np.array([answer is False for answer in answers], bool)
        self._unsure = np.array([answer is None for answer in answers], bool) & ~self._labelled
        self._drawn = np.isin(nodes, [draw.node for draw in observed.draws if draw.role == "sample"])
        pool = occasions.earlier_result.pool
        places, found = locate(nodes, pool.nodes)
        self._weights = np.zeros(len(nodes))
        self._weights[places[found]] = pool.weights[found]
        self._weights *= self._labelled & ~self._drawn & np.isin(self.part, (KEPT, REMOVED))

    @cached_property
    def parts(self) -> Parts:
        occasions, size = self._occasions, len(self._engine.summary.beliefs)
        beliefs = np.zeros((3, size + 1))
        if occasions.added:
            beliefs[ADDED, :size] = occasions.added.summary.beliefs
        if occasions.removed:
            beliefs[REMOVED] = np.bincount(
                occasions.predicate_ids, occasions.removed.summary.beliefs, size + 1
            )
        beliefs[KEPT, :size] = self._engine.summary.beliefs - beliefs[ADDED, :size]
        drawn, labelled, values = self._drawn, self._labelled, self._values
        known, sampled = (labelled & ~drawn, values * ~drawn), (labelled & drawn, values * drawn)
        kinds = *known, *sampled, ~labelled & drawn, self._unsure & drawn
        return Parts(_with_whole(beliefs), *map(self._sums, kinds))

    @property
    def room(self) -> Floats:
        """The beliefs of each part that may still be asked."""
        room = self.parts.beliefs[:, 0] - np.bincount(self.part + 1, minlength=4)[1:]
        room[REMOVED] *= self._occasions.ask_removed
        return room

    @cached_property
    def blind(self) -> bool:
        """Whether removal seems to have ignored the earlier sample's answers, now and in all since."""
        leans = self._lean, self._lean + self._occasions.earlier_result.pool.lean
        by_chance = all(abs(excess) <= SUSPICIOUS * math.sqrt(variance) for excess, variance in leans)
        return by_chance and self._lean[0] <= SUSPICIOUS_EXCESS * math.sqrt(self._lean[1])

    @cached_property
    def trusted(self) -> bool:
        """Whether the earlier sample speaks for what is kept. Experts have seen too little of it for that."""
        return self.blind and not self._second_look and bool(self._weights[self.part == KEPT].any())

    def outlook(self, earlier: float) -> Floats:
        """Guess each part's share of true beliefs, for planning alone, so even from a doubted sample."""
        parts = self.parts
        total, true = (self._sums(self._weights * values)[:, 0] for values in (1, self._values))
        guess = np.where(total > 0, true / np.where(total > 0, total, 1), earlier)
        return np.clip(
            (parts.true[:, 0] + _OUTLOOK_LABELS * guess) / (parts.sampled[:, 0] + _OUTLOOK_LABELS), 0, 1
        )

    def shares(self, composite: CompositeEstimator, change: bool) -> list[dict[int, float]]:
        """Return, for each of the estimator's domains, the beliefs' shares of its figure."""
        weights, parts, domains = composite.weights(change), composite.parts, len(composite.earlier.value)
        old = np.array([[1], [1], [0]]) * weights[0] / np.maximum(parts.rest[KEPT] + parts.rest[REMOVED], 1)
        pooled = self._sums(self._weights)[:, :domains]
        gap = np.array([[-1], [1], [0]]) * weights[1] * self.trusted / np.where(pooled > 0, pooled, 1)
        if_drawn, if_known = weights[2:] / np.maximum(parts.sampled, 1), composite.factors(change) - old
        found: list[dict[int, float]] = [{} for _ in range(domains)]
        for i in np.flatnonzero(self.part >= 0).tolist():
            for domain in (0, self._predicate[i] + 1):
                if domain < domains:
                    at = self.part[i], domain
                    share = if_drawn[at] if self._drawn[i] else if_known[at] + gap[at] * self._weights[i]
                    found[domain][int(self.nodes[i])] = float(share)
        return found

    def gap(self, earlier: Component) -> Component:
        """How much more often the earlier sample's removed beliefs were true than its kept ones."""
        weights, rest = self._weights * self.trusted, np.maximum(self.parts.rest[:2], 1)
        total, sizes = self._sums(weights)[:2], self._sizes(weights)[:2]
        share = self._sums(weights * self._values)[:2] / np.where(total > 0, total, 1)
        seen = (total > 0).all(axis=0)
        # A sample that has far less of the removed part than its due may have missed a whole source in it.
        due = rest[REMOVED] / rest.sum(axis=0) * np.where(seen, total.sum(axis=0), 1)
        sizes[REMOVED] *= np.minimum(2 * total[REMOVED] / due, 1)
        doubts = 1 / np.where(seen, sizes, 1) + 1 / rest
        doubt, nothing = doubts.sum(axis=0), np.zeros(total.shape[1])
        spread, wary = (
            (doubts * one).sum(axis=0) / doubt * seen for one in spreads_of(share * sizes, sizes, earlier)
        )
        value = (share[REMOVED] - share[KEPT]) * seen
        return Component(value, np.where(seen, doubt, SILENT), spread, wary, *[nothing] * 5)

    def pool(self) -> Pool:
        """Return the sample of this release: what is left of the earlier one, and the fresh draws."""
        old = self._weights * self.trusted * (self.part == KEPT)
        counts = self._drawn & self._labelled & (self.part != REMOVED)
        weights = counts + old * self._sizes(old)[KEPT, 0] / (old.sum() or 1)
        totals, rest = self._sums(weights)[:, 0], self.parts.rest[:, 0]
        if rest[KEPT] and not totals[KEPT]:
            return Pool()
        weights = weights * (rest / np.where(totals > 0, totals, 1))[self.part]
        lean = (self._lean + self._occasions.earlier_result.pool.lean) * self.trusted
        return Pool(self.nodes[weights > 0], weights[weights > 0], lean)

    @cached_property
    def _lean(self) -> Floats:
        """The excess of removed errors, and its variance if removal is blind (hypergeometric)."""
        pooled = self._weights > 0
        false, removed, count = self._false[pooled], self.part[pooled] == REMOVED, int(pooled.sum())
        if count < 2:
            return np.zeros(2)
        excess = (false & removed).sum() - false.sum() * removed.sum() / count
        return np.array([excess, false.var() * removed.var() * count**2 / (count - 1)])

    def _sizes(self, weights: Floats) -> Floats:
        """Kish's effective sizes. One subject's beliefs were drawn together, so they count as one."""
        subjects = np.unique(self.subject, return_inverse=True)[1] * 4 + self.part + 1
        in_predicate = np.unique(
            subjects * (len(self._engine.summary.beliefs) + 2) + self._predicate + 1, return_inverse=True
        )[1]
        whole, squares = (
            self._sums(weights * np.bincount(units, weights)[units]) for units in (subjects, in_predicate)
        )
        squares[:, 0] = whole[:, 0]
        return self._sums(weights) ** 2 / np.where(squares > 0, squares, 1)

    def _sums(self, values: Floats | Mask) -> Floats:
        width, placed = len(self._engine.summary.beliefs) + 1, self.part >= 0
        cells = (self.part * width + self._predicate)[placed]
        return _with_whole(np.bincount(cells, values[placed], 3 * width).reshape(3, width))


def _with_whole(by_predicate: Floats | Ints) -> Floats:
    """The last column has the predicates that are gone, which count only in the whole."""
    return np.column_stack([by_predicate.sum(axis=1), by_predicate[:, :-1]]).astype(float)
