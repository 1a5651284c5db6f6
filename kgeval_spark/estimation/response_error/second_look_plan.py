"""Which of the checkers' answers go to the experts next."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from kgeval_spark.arrays import Ints
from kgeval_spark.estimation.response_error.response import Doubt, Shares
from kgeval_spark.estimation.response_error.second_look import SecondLook, Stratum
from kgeval_spark.hashing import xxhash64

_PRIOR_LOOKS, _PRIOR_ERROR = 10, 0.15
"""Checkers are taken to be this often wrong, as if so many second looks had shown it."""
_LEAST_LOOKS = 2
"""In each stratum."""
_FIRST_ROUND = 40
"""Where the second look is the only sample, a round has this many, or as many as all before it."""
_MIN_COMPARED = 30


class SecondLookPlan:
    """Neyman's allocation: a cell's rate is in proportion to its beliefs' shares and its stratum's spread."""

    def __init__(self, look: SecondLook, shares: Shares, expert_price: float) -> None:
        self._look, self._shares, self._price = look, shares, expert_price
        cells = look.cells
        self._sizes, self._drawn = (
            np.array([len(getattr(cell, name)) for cell in cells], np.int64) for name in ("nodes", "drawn")
        )
        squares = np.array([sum(shares.get(node, 0) ** 2 for node in cell.nodes) for cell in cells])
        self._totals = np.array([sum(abs(shares.get(node, 0)) for node in cell.nodes) for cell in cells])
        self._chances = np.array([_expected(cell.called, look.strata[cell.called]) for cell in cells])
        self._worth = np.sqrt(squares / self._sizes * self._chances * (1 - self._chances))
        sampled = np.array([cell.sampled for cell in cells], bool)
        self._sampled_share = math.sqrt(squares[sampled].sum() / max(self._sizes[sampled].sum(), 1))

    def counts(self, more_to_draw: bool, enough: Callable[[Doubt], bool]) -> Ints:
        """Return how many more of each cell to look at. `enough` says whether a doubt would end the audit."""
        if not self._worth.any():
            return 0 * self._sizes
        most = 1 / self._worth[self._worth > 0].min()
        if more_to_draw:
            # Past this rate, checking more beliefs narrows the interval for less.
            most = min(most, 1 / (self._sampled_share * math.sqrt(self._between() * self._price)))
        else:
            limit = max(_FIRST_ROUND, 2 * self._drawn.sum())
            most = _least(lambda scale: self._counts(scale).sum() >= limit, most)
        doubt_with = partial(self._look.doubt_with, self._shares)
        scale = _least(lambda scale: enough(doubt_with(self._counts(scale).tolist())), most)
        return self._counts(scale) - self._drawn

    def choose(self, counts: Ints, salt: int) -> list[int]:
        """Return the beliefs in an order that tells nothing of their strata."""
        chosen: list[int] = []
        for cell, count in zip(self._look.cells, counts.tolist(), strict=True):
            free = np.setdiff1d(cell.nodes, cell.drawn) if count else np.zeros(0, np.int64)
            chosen += free[np.argsort(xxhash64(salt, free))[:count]].tolist()
        return [chosen[i] for i in np.argsort(xxhash64(salt, 1, np.array(chosen, np.int64)))]

    def cost_ratio(self) -> float | None:
        """What checkers and a second look cost at best, over what experts alone would."""
        if self._drawn.sum() < _MIN_COMPARED or not self._totals.any():
            return None
        shares = self._totals / self._totals.sum()
        true = np.array([self._look.strata[cell.called].true for cell in self._look.cells])
        mean, within = shares @ true, true * (1 - true)
        if (spread := mean * (1 - mean)) <= 0:
            return None
        between = max(spread - shares @ within, 0)
        return float((math.sqrt(between / self._price) + shares @ np.sqrt(within)) ** 2 / spread)

    def _between(self) -> float:
        """The variance of a label that the strata explain."""
        shares = self._totals / self._totals.sum()
        return max(float(shares @ (self._chances - shares @ self._chances) ** 2), 0.05)

    def _counts(self, scale: float) -> Ints:
        cells = self._look.cells
        wanted = np.minimum(scale * self._worth, 1) * self._sizes
        # What checkers were asked and left open, an expert settles.
        whole = np.array([cell.called is None and cell.sampled for cell in cells])
        counts = np.maximum(np.where(whole, self._sizes, np.rint(wanted).astype(np.int64)), self._drawn)
        for called in self._look.strata:
            own = [i for i, cell in enumerate(cells) if cell.called == called and self._worth[i]]
            if own and (short := _LEAST_LOOKS - counts[own].sum()) > 0:
                largest = max(own, key=self._totals.__getitem__)
                counts[largest] = min(counts[largest] + short, self._sizes[largest])
        return counts


def _expected(called: bool | None, stratum: Stratum) -> float:
    prior = 0.5 if called is None else abs(called - _PRIOR_ERROR)
    return (stratum.size * stratum.true + _PRIOR_LOOKS * prior) / (stratum.size + _PRIOR_LOOKS)


def _least(holds: Callable[[float], bool], most: float) -> float:
    """Return about the least scale up to `most` at which it holds, or else `most`."""
    if not holds(most):
        return most
    low, high = most / 2**24, most
    for _ in range(9):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
