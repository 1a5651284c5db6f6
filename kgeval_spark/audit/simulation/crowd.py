"""People for a simulation: checkers who err or replay real votes, and experts who give the gold labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from kgeval_spark.arrays import Ints, Mask
from kgeval_spark.estimation.costs import budget_left, vote_cost
from kgeval_spark.estimation.design.redundancy import next_voter
from kgeval_spark.estimation.observations import Draw, Observations, Tally
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.hashing import salt_of

Recorded = Mapping[int, Sequence[bool | None]]
"""By node, the real votes on a belief. None is an unsure one."""


class SimulatedCrowd:
    """All checkers are alike, so every aggregator is the majority."""

    def __init__(
        self, truth: Callable[[Ints], Mask], error: float, settings: Settings, replay: Recorded | None = None
    ) -> None:
        self._truth, self._error, self._settings, self._replay = truth, error, settings, replay
        self._random = np.random.default_rng(salt_of(settings.seed, "crowd") % 2**64)
        self._left: dict[int, list[bool | None]] = {}
        self.votes = self.expert_labels = self.wrong = 0

    def answer(self, observed: Observations, draws: Sequence[Draw]) -> None:
        """Close a batch, with the further votes that the real audit would ask for."""
        rounds = observed.expert_rounds
        observed.entered(draws)
        asked = [draw for draw in draws if draw.role != "reused"]
        truths = self._truth(np.array([draw.node for draw in asked], np.int64)).tolist()
        for draw, truth in zip(asked, truths, strict=True):
            if draw.role == "second_look":
                tally = self._by_expert(observed.tallies[draw.node], truth)
            else:
                tally = self._settled(observed, draw, truth)
                if any(tally):
                    observed.cohorts[draw.node] = rounds
                self.wrong += tally.answer == (not truth)
            if any(tally):
                observed.tallies[draw.node] = tally
                if not tally.tied:
                    observed.answers[draw.node] = tally.answer

    def _settled(self, observed: Observations, draw: Draw, truth: bool) -> Tally:
        settings, tally, tries = self._settings, Tally(0, 0), 0
        for _ in range(draw.votes):
            tally = self._by_checker(tally, draw.node, truth)
        while voter := next_voter(tally, tries, settings, draw.votes + tries < len(settings.checkers)):
            extra = replace(draw, votes=1, role="second_look" if voter == "expert" else "pick")
            if (
                vote_cost(extra, settings.cost, settings.expert_price)
                > budget_left(observed, settings) + 1e-9
            ):
                break
            more = (
                self._by_expert(tally, truth)
                if voter == "expert"
                else self._by_checker(tally, draw.node, truth)
            )
            if more == tally:  # the real votes have run out
                break
            observed.extra.append(extra)
            tally, tries = more, tries + 1
        return tally

    def _by_checker(self, tally: Tally, node: int, truth: bool) -> Tally:
        vote: bool | None = truth != (self._error > 0 and self._random.random() < self._error)
        if self._replay is not None:
            if not (left := self._left.setdefault(node, list(self._replay.get(node, ())))):
                return tally
            vote = left.pop(self._random.integers(len(left)))
        self.votes += 1
        true, false, unsure = tally.true + (vote is True), tally.false + (vote is False), vote is None
        return Tally(true, false, unsure=tally.unsure + unsure)

    def _by_expert(self, tally: Tally, truth: bool) -> Tally:
        self.expert_labels += tally.expert is None
        return tally._replace(expert=truth, experts=1)
