"""The driver loop: one round of an audit, with no regard to where its state is kept."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from kgeval_spark.errors import KgevalError
from kgeval_spark.estimation.costs import budget_left, dearest, usual
from kgeval_spark.estimation.design.redundancy import for_these_checkers, least_votes, usual_votes, with_votes
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.estimators.des_raj import Estimate
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.observations import Draw, Observations
from kgeval_spark.estimation.scores import Inference, Solved
from kgeval_spark.estimation.settings import MAX_BATCH, Settings
from kgeval_spark.estimation.strategies.assisted import Assisted
from kgeval_spark.estimation.strategies.base import Strategy
from kgeval_spark.estimation.strategies.by_predicate import AssistedByPredicate
from kgeval_spark.estimation.strategies.greedy import Greedy
from kgeval_spark.estimation.strategies.keep import Certificate, Certified, Keep
from kgeval_spark.estimation.strategies.paper_baselines import (
    Cascade,
    MaxDegree,
    MaxDegreeWithInference,
    RandomWithInference,
)
from kgeval_spark.estimation.strategies.sampling_baselines import SimpleRandom, TwoStageClusters
from kgeval_spark.estimation.successive.occasions import Occasions
from kgeval_spark.estimation.successive.strategy import Successive

STRATEGIES: dict[str, type[Strategy]] = {
    "assisted": Assisted,
    "greedy": Greedy,
    "random": SimpleRandom,
    "twcs": TwoStageClusters,
    "max-degree": MaxDegree,
    "cascade": Cascade,
    "random+inference": RandomWithInference,
    "max-degree+inference": MaxDegreeWithInference,
}
_LEAST_REMAINDER = 0.1
_UNITS = {"entity": "seconds", "flat": "labels", "given": "the cost file's units"}


@dataclass(frozen=True)
class Assessment:
    estimate: Estimate
    done_reason: str | None
    second_looks: Sequence[Draw] = ()  # that are due


class Loop:
    def __init__(
        self,
        engine: Engine,
        settings: Settings,
        solved: Solved,
        memo: Memo | None = None,
        occasions: Occasions | None = None,
        certificate: Certificate | None = None,
    ) -> None:
        self._settings = settings
        kind = STRATEGIES[settings.strategy]
        if kind is Assisted:
            kind = {"predicates": AssistedByPredicate, "keep": Keep}.get(settings.objective, kind)
        given = engine, Inference(engine, solved, memo or Memo()), settings
        self.strategy: Strategy
        if certificate:
            self.strategy = Certified(*given, certificate)
        else:
            self.strategy = Successive(*given, occasions) if occasions else kind(*given)

    def assess(self, observed: Observations) -> Assessment:
        settings, strategy, left = self._settings, self.strategy, budget_left(observed, self._settings)
        estimate = strategy.estimate(observed)
        # What a second look leaves of its reserve would pay for a trickle of tiny batches.
        too_little = settings.has_second_look and left < _LEAST_REMAINDER * (settings.budget or 0) / (
            settings.price or 1
        )
        reason = strategy.stop(observed, estimate, 0 if too_little else left / least_votes(settings))
        if reason == "budget" and not (observed.batches or observed.extra):
            unit = "the units of --price" if settings.price else _UNITS[settings.cost]
            raise KgevalError(f"--budget {settings.budget:g} pays for no label. It is in {unit}.")
        reason = reason or (None if self._labels_left(observed) > 0 else "max_labels")
        if looks := strategy.second_looks(observed, left, more_to_draw=not reason):
            return Assessment(estimate, None, looks)
        return Assessment(estimate, reason)

    def batch(self, observed: Observations, assessment: Assessment | None = None) -> list[Draw]:
        """Choose the next batch of an audit that is not done."""
        if looks := (assessment or self.assess(observed)).second_looks:
            return list(looks)
        most = int(min(self._labels_left(observed), MAX_BATCH))
        settings, left = for_these_checkers(self._settings, observed), budget_left(observed, self._settings)
        # A strategy plans for one vote on each belief, so it is told of that part of the budget.
        last = min(left / least_votes(settings), dearest(self.strategy.engine.summary, settings.cost))
        draws = self.strategy.batch(observed, most, max(left / usual_votes(settings), last))
        return with_votes(draws, observed.asked, settings, left)

    def forecast(self, observed: Observations, assessment: Assessment) -> tuple[int | None, float | None]:
        """Return the labels and hours still needed, within the limits that were set."""
        needed = 0 if assessment.done_reason else self.strategy.labels_needed(observed, assessment.estimate)
        if needed is None:
            return None, None
        asked, summary, cost = observed.asked, self.strategy.engine.summary, self._settings.cost
        votes = self._settings.votes + for_these_checkers(self._settings, observed).overlap_share
        affordable = budget_left(observed, self._settings) / (votes * usual(summary, cost, asked))
        needed = int(max(min(needed, self._labels_left(observed), affordable), 0))
        pace = usual(summary, "entity", asked) if asked or cost == "entity" else dearest(summary, "entity")
        looks = sum(draw.votes for draw in assessment.second_looks)
        return needed + looks, (needed * votes * pace + looks * dearest(summary, "entity")) / 3600

    def _labels_left(self, observed: Observations) -> float:
        return (self._settings.max_labels or math.inf) - len(observed.asked)
