"""The probability sample that gives the paper's strategies an estimate without bias."""

from dataclasses import dataclass, replace

import numpy as np

from kgeval_spark.arrays import Floats, Ints
from kgeval_spark.estimation.design.frame import Frame, Unit, take_units
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.observations import Draw, Observations
from kgeval_spark.estimation.rows import Rows, joined
from kgeval_spark.estimation.scores import Inferred
from kgeval_spark.hashing import xxhash64

EVEN_SHARE, INFERRED_SHARE, PREDICATE_SHARE = 0.3, 0.2, 0.5
"""How a steered check's chance is spread: over all beliefs, the inferred, and predicates with few labels."""
_PLAIN_WEIGHT = 1024
_MOST_FAVOUR = 1000
"""A belief is at most this many times as likely as another, which bounds the beliefs that are looked at."""
_MOST_LOOKED_AT = 20_000


@dataclass(frozen=True)
class RandomCheck:
    """Draws from the beliefs that nobody has been asked about, whether they are inferred or not."""

    engine: Engine
    observed: Observations
    inferred: Inferred  # of those beliefs
    chances: Floats
    """That a belief is true if it is inferred false, inferred true, or not inferred."""

    def draws(self, size: int, salt: int, steered: bool) -> list[Draw]:
        summary, inferred, known = self.engine.summary, self.inferred, self.observed.known()
        asked, reached = (
            np.bincount(rows.predicate_id, minlength=len(summary.beliefs))
            for rows in (self.engine.rows(known), inferred.rows)
        )
        others = summary.beliefs - asked - reached
        favour, bonus = self._favour(asked, size) if steered else (np.zeros(len(asked)), 0.0)
        of_others, of_inferred = (
            np.rint(_PLAIN_WEIGHT * (1 + favour + more)).astype(np.int64) for more in (0, bonus)
        )
        rest = self._first_others(of_others, others, size, salt)
        rows = joined([inferred.rows, rest])
        weights = np.append(of_inferred[inferred.rows.predicate_id], of_others[rest.predicate_id])
        kinds = np.append(inferred.values, np.full(len(rest), 2)).astype(np.int64)
        first = np.argsort(_exponentials(salt, rows) / weights, kind="stable")[:size]
        frame = Frame(
            batch=self.observed.batches + 1,
            room=size,
            start=self.observed.drawn,
            size=size,
            population=summary.size,
            total_weight=int(of_others @ others + of_inferred @ reached),
            predicted_rest=float(
                self.chances[kinds[: len(inferred.rows)]].sum() + self.chances[2] * others.sum()
            ),
            typical_unit=1,
        )
        units = (Unit(rows.take(i), self.chances[kinds[i]], 1, int(weights[i[0]])) for i in first[:, None])
        # Uneven chances make a draw's estimate vary more, so it counts for less.
        worth = EVEN_SHARE if steered else 1
        return [replace(draw, weight=(draw.weight or 0) * worth) for draw in take_units(units, frame)]

    def _favour(self, asked: Ints, size: int) -> tuple[Floats, float]:
        """Return what a belief's predicate adds to its weight of 1, and what being inferred adds."""
        beliefs = self.engine.summary.beliefs
        left = beliefs - asked

        def error(labels: Ints) -> Floats:
            return np.sqrt(np.maximum(beliefs - labels, 0) / np.maximum(beliefs, 1) / (labels + 1))

        need, whole = error(asked) - error(asked + 1), left.sum() / EVEN_SHARE
        favour = whole * PREDICATE_SHARE * need / need.sum() / np.maximum(left, 1)
        most = min(_MOST_FAVOUR, _MOST_LOOKED_AT / size)
        # A few inferred beliefs are worth no larger part of the check than their labels would be.
        bonus = whole * INFERRED_SHARE / max(len(self.inferred.rows), asked.sum(), 1)
        return np.minimum(favour, most), float(bonus)

    def _first_others(self, weights: Ints, counts: Ints, size: int, salt: int) -> Rows:
        """Return beliefs that are not inferred, among them those with the smallest keys for their weight."""
        if not (total := int(counts.sum())):
            return self.engine.rows(np.zeros(0, np.int64))
        excluded = np.union1d(self.observed.known(), self.inferred.rows.node)
        heaviest, mean = weights[counts > 0].max(), weights @ counts / total
        count = size if heaviest == mean else int(2 * size * heaviest / mean)
        while True:
            rows = self.engine.first("random", salt, excluded, count)
            numbers = _exponentials(salt, rows)
            least_later_key = numbers[-1] / heaviest
            if count >= total or (numbers / weights[rows.predicate_id] <= least_later_key).sum() >= size:
                return rows
            count *= 2


def _exponentials(salt: int, rows: Rows) -> Floats:
    """Return standard exponential numbers that rise with the engine's random order."""
    return -np.log1p(-((xxhash64(salt, rows.node) >> 12) + 2**51 + 0.5) / 2**52)
