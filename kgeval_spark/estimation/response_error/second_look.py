"""What experts would find, from their second look at a random part of the checkers' answers.

This is two-phase sampling for stratification. A stratum has the beliefs that checkers called true, those that
they called false, or those that they left open.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kgeval_spark.estimation.estimators.intervals import jeffreys
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.response_error.response import Doubt, Response, Shares

_LEAST_SHARE = 1e-12


@dataclass
class Cell:
    """Beliefs of one stratum, sample and cohort, which all had the same chance of a second look."""

    called: bool | None
    sampled: bool
    new: bool  # no second look has been drawn since its votes came
    nodes: list[int] = field(default_factory=list)
    drawn: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Stratum:
    true: float  # the share that experts find true, where they say
    unanswered: float  # the share on which they have not
    unsure: float  # and the part of that on which they were unsure
    size: float  # the second looks, as so many of equal weight


class SecondLook(Response):
    corrected = True

    def __init__(
        self, observed: Observations, shares: Shares, kinds: Mapping[int, int], confidence: float
    ) -> None:
        """`kinds` numbers the samples that beliefs were drawn in."""
        super().__init__(observed, "experts")
        self._confidence, self._tallies = confidence, observed.tallies
        self.cells = _cells(observed, kinds)
        self._cell_of = {node: i for i, cell in enumerate(self.cells) for node in cell.nodes}
        self.strata = {cell.called: self._stratum(cell.called, shares) for cell in self.cells}
        self.values = dict(self.chances)
        for cell in self.cells:
            true = self.strata[cell.called].true
            self.chances |= dict.fromkeys(cell.nodes, true)
            self.values |= dict.fromkeys(cell.nodes, true)
            for node in cell.drawn:
                if (answer := observed.tallies[node].expert) is not None:
                    self.values[node] += (answer - true) * len(cell.nodes) / len(cell.drawn)
        self.corrected = bool(self.cells)
        self.worker_error = self._wrong_votes()

    def doubt_with(self, shares: Shares, counts: Sequence[int]) -> Doubt:
        """Suppose so many second looks in each cell, with answers like those so far."""
        sums = [[0.0, 0.0] for _ in self.cells]
        for node, share in shares.items():
            if (i := self._cell_of.get(node)) is not None:
                sums[i][0] += abs(share)
                sums[i][1] += share**2
        parts = []
        for called, stratum in self.strata.items():
            own = [
                (*sums[i], len(c.nodes), counts[i]) for i, c in enumerate(self.cells) if c.called == called
            ]
            total, unseen = sum(one[0] for one in own), sum(one[0] for one in own if not one[3])
            variance = sum(squares * (size / count - 1 if count else 1) for _, squares, size, count in own)
            # A cell without a second look is taken to be like the others.
            variance += unseen * (2 * total - unseen) / max(stratum.size, 1)
            answered, true = 1 - stratum.unanswered, stratum.true
            low = high = true
            if variance and answered:
                low, high = jeffreys(true, answered * total**2 / variance, self._confidence)
            chance = (true - low) * answered, (high - true) * answered
            open_ = stratum.unanswered * true, stratum.unanswered * (1 - true), stratum.unsure
            parts.append([total * one for one in (*chance, *open_)])
        below, above, *open_sums = zip(*parts, strict=True)
        return Doubt(math.hypot(*below), math.hypot(*above), *map(sum, open_sums))

    def _doubt(self, shares: Shares) -> Doubt:
        return self.doubt_with(shares, [len(cell.drawn) for cell in self.cells])

    def _called(self) -> Mapping[int, bool]:
        return {node: cell.called for cell in self.cells if cell.called is not None for node in cell.nodes}

    def _stratum(self, called: bool | None, shares: Shares) -> Stratum:
        weights = {
            node: (abs(shares.get(node, 0)) + _LEAST_SHARE) * len(cell.nodes) / len(cell.drawn)
            for cell in self.cells
            if cell.called == called
            for node in cell.drawn
        }
        by_answer: dict[object, float] = defaultdict(float)
        for node, weight in weights.items():
            tally = self._tallies[node]
            by_answer[("unsure" if tally.experts else None) if tally.expert is None else tally.expert] += (
                weight
            )
        total, answered = sum(weights.values()), by_answer[True] + by_answer[False]
        true = by_answer[True] / answered if answered else 0.5 if called is None else float(called)
        if not total:
            return Stratum(true, 1, 0, 0)
        size = total**2 / sum(weight**2 for weight in weights.values())
        return Stratum(
            true, (by_answer["unsure"] + by_answer[None]) / total, by_answer["unsure"] / total, size
        )

    def _wrong_votes(self) -> float | None:
        votes = [(self._tallies[node], self.chances[node]) for node in self._cell_of]
        count = sum(tally.true + tally.false for tally, _ in votes)
        if not count or not any(stratum.size for stratum in self.strata.values()):
            return None
        return sum(chance * tally.false + (1 - chance) * tally.true for tally, chance in votes) / count


def _cells(observed: Observations, kinds: Mapping[int, int]) -> list[Cell]:
    """A belief that an expert had settled before it could be drawn is in none, and stands for no others."""
    drawn, rounds = {draw.node for draw in observed.second_looks}, observed.expert_rounds
    cells: dict[object, Cell] = {}
    for node in observed.known().tolist():
        if (cohort := observed.cohorts.get(node)) is not None:
            tally = observed.tallies[node]
            cell = Cell(tally.majority, node in kinds, cohort >= rounds)
            cell = cells.setdefault((cell.called, kinds.get(node), cohort), cell)
            cell.nodes.append(node)
            cell.drawn += [node] * (node in drawn)
    for cell in cells.values():
        if all(observed.tallies[node].expert is not None for node in cell.nodes):
            cell.drawn = list(cell.nodes)
    return list(cells.values())
