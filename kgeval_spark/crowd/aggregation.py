"""The answers that people's votes add up to."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from kgeval_spark.crowd import dawid_skene
from kgeval_spark.crowd.votes import Vote, latest_votes
from kgeval_spark.estimation.observations import Tally


class Aggregation:
    def __init__(
        self, votes: Iterable[Vote], aggregator: str = "majority", experts: Collection[str] = ()
    ) -> None:
        self._weighs = aggregator == "dawid-skene"
        named = {name.casefold() for name in experts}
        self.votes_on: dict[str, list[Vote]] = {}
        """By belief, each worker's last vote."""
        for vote in latest_votes(votes).values():
            if vote.answer == "withdrawn":
                continue
            marked = replace(vote, expert=True) if vote.worker.casefold() in named else vote
            self.votes_on.setdefault(vote.belief_id, []).append(marked)
        self.tallies = {belief: tally_of(cast) for belief, cast in self.votes_on.items()}
        self.tied = {b for b, t in self.tallies.items() if t.tied}

    @cached_property
    def answers(self) -> dict[str, bool | None]:
        """True, false, or None where all are unsure. A tie has no answer yet."""
        answers = {b: tally.answer for b, tally in self.tallies.items() if b not in self.tied}
        if self._weighs:
            for belief, chance in self._model[0].items():
                # The model only chooses between answers that somebody gave.
                if belief in answers and self.tallies[belief].true and self.tallies[belief].false:
                    answers[belief] = chance > 0.5
        return answers

    @property
    def rates(self) -> dict[str, tuple[float, float]]:
        """By worker, the modelled share of right votes on true beliefs and on false ones."""
        return self._model[1]

    def voters(self, belief: str) -> set[str]:
        return {vote.worker for vote in self.votes_on.get(belief, ())}

    @cached_property
    def _model(self) -> tuple[dict[str, float], dict[str, tuple[float, float]]]:
        # A lone vote shows nothing about its worker.
        checked = [belief for belief, tally in self.tallies.items() if tally.checked]
        votes = [
            (i, vote)
            for i, belief in enumerate(checked)
            for vote in self.votes_on[belief]
            if vote.answer != "unsure" and (not vote.expert or self.tallies[belief].expert is None)
        ]
        if not votes:
            return {}, {}
        names, workers = np.unique([vote.worker for _, vote in votes], return_inverse=True)
        fit = dawid_skene.fit(
            np.array([i for i, _ in votes]),
            workers,
            np.array([vote.answer == "true" for _, vote in votes]),
            np.array([self.tallies[belief].expert for belief in checked], float),
        )
        rates = zip(fit.right_on_true.tolist(), fit.right_on_false.tolist(), strict=True)
        return dict(zip(checked, fit.chances.tolist(), strict=True)), dict(
            zip(names.tolist(), rates, strict=True)
        )


def tally_of(cast: Collection[Vote]) -> Tally:
    """Experts who disagree evenly count as anyone else."""
    experts = [vote.answer for vote in cast if vote.expert]
    lead = experts.count("true") - experts.count("false")
    others = [vote.answer for vote in cast if not (vote.expert and lead)]
    unsure = sum(vote.answer == "unsure" and not vote.expert for vote in cast)
    return Tally(
        others.count("true"), others.count("false"), lead > 0 if lead else None, unsure, len(experts)
    )
