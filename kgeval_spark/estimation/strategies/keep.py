"""`assisted` under `--objective keep`: find the largest part of the graph that is accurate enough.

The first labels teach the model, which ranks the beliefs. Later ones are drawn mostly from the top of that
ranking, and certify it. No label does both.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kgeval_spark.arrays import Ints
from kgeval_spark.estimation.costs import budget_left, usual
from kgeval_spark.estimation.design import sample_size
from kgeval_spark.estimation.design.redundancy import usual_votes
from kgeval_spark.estimation.design.weighting import (
    CHANCE_UNIT,
    LEVEL_CHANCES,
    RANKS,
    RANKS_IN_A_LEVEL,
    WEIGHT_UNIT,
    Weighting,
)
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.estimators.des_raj import Estimate, estimate
from kgeval_spark.estimation.estimators.precision import Cut, cuts_of, largest
from kgeval_spark.estimation.goal import Precision
from kgeval_spark.estimation.model import Model
from kgeval_spark.estimation.observations import Draw, Observations
from kgeval_spark.estimation.response_error.response import JudgedBy, Response
from kgeval_spark.estimation.scores import Inference
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.estimation.strategies.assisted import Assisted
from kgeval_spark.inference.jobs import BeliefScores

TEACHING_LABELS = 200
"""Or a third of all that the audit may ask, or a tenth of the scope, if that is less."""
_LEAST_WEIGHT = 0.15
"""Of a belief far below the cut, which the accuracy of the whole still needs."""
_TAPER = 0.2
"""The share of the scope below the likely cut, over which the weight falls to that."""


@dataclass(frozen=True)
class Selection:
    ranking: Weighting
    called_true: list[int]
    unasked: Ints  # by rank
    digests: Ints  # of the same beliefs
    cuts: list[Cut]
    chosen: Cut | None
    certifying: int  # labels
    looks: int

    def digest(self) -> int:
        """Return `BeliefSet.digest` of the chosen part."""
        parts = (
            [self.digests[self.chosen.rank :], np.array(self.called_true, np.int64)] if self.chosen else [[0]]
        )
        return int(np.bitwise_xor.reduce(np.concatenate(parts)))


class Keep(Assisted):
    def draw(self, observed: Observations, size: int) -> list[Draw]:
        if self._still_to_teach(observed):
            return super().draw(observed, size)
        found = self.selection(observed)
        by_level = found.unasked.reshape(-1, RANKS_IN_A_LEVEL).sum(1)
        higher = np.cumsum(by_level[::-1])[::-1] - by_level
        below_cut = (higher - self._likely_cut(found, by_level)) / (_TAPER * self.engine.summary.size)
        weights = WEIGHT_UNIT * np.clip(1 - below_cut, _LEAST_WEIGHT, 1)
        return self.enter(observed, replace(found.ranking, by_level=weights), [], size, size)

    def selection(self, observed: Observations) -> Selection:
        return self.once(observed, "selection", lambda: self._selected(observed))

    def stop(self, observed: Observations, estimate: Estimate, budget: float) -> str | None:
        if self.unknown(observed) and not self.labels_needed(observed, estimate):
            return "keep"
        # The margin of the whole's accuracy is not what this audit is after.
        return super().stop(observed, replace(estimate, interval=None), budget)

    def labels_needed(self, observed: Observations, estimate: Estimate) -> int | None:
        """It is done once more labels could add no more than the margin's share of the scope to the part."""
        unknown, settings = self.unknown(observed), self.settings
        if teaching := self._still_to_teach(observed):
            return min(teaching + 2 * self._teaching_labels, unknown)
        found, wanted = self.selection(observed), self._precision
        if found.certifying < sample_size.MIN_SAMPLED:
            return min(max(2 * self._teaching_labels, sample_size.MIN_SAMPLED) - found.certifying, unknown)
        best = largest(found.cuts, wanted, math.inf)
        enough = (best.beliefs if best else 0) - settings.margin * self.engine.summary.size

        def reached(more: int) -> bool:
            cut = largest(found.cuts, wanted, (1 + more / found.certifying) * unknown / (unknown - more))
            return bool(settings.margin) and (cut.beliefs if cut else 0) >= enough

        return 0 if not unknown or reached(0) else sample_size.labels_until(reached, unknown)

    def planned_size(self, observed: Observations, most: int, budget: float) -> int:
        if teaching := self._still_to_teach(observed):
            # The second half of these labels already gains from the first.
            return max(min(teaching, math.ceil(self._teaching_labels / 2)), sample_size.LEAST_BATCH)
        needed = min(
            self.labels_needed(observed, Estimate()) or 0,
            most,
            max(len(observed.asked), self._teaching_labels),
        )
        rounds = max(self.settings.rounds - observed.rounds, 1)
        return max(math.ceil(needed / rounds), min(len(observed.asked) // 5, most), sample_size.MIN_SAMPLED)

    def _estimate(self, observed: Observations) -> Estimate:
        return estimate(
            observed,
            self.engine.summary.size,
            self.settings.confidence,
            self.response(observed),
            caution=self.caution(observed),
        )

    @property
    def _precision(self) -> float:
        return self.settings.precision or 1

    @cached_property
    def _teaching_labels(self) -> int:
        settings, summary = self.settings, self.engine.summary
        if settings.seed_labels is not None:
            return settings.seed_labels
        affordable = (
            budget_left(Observations(), settings) / usual_votes(settings) / usual(summary, settings.cost, [])
        )
        return int(
            min(TEACHING_LABELS, min(settings.max_labels or math.inf, affordable) / 3, summary.size / 10)
        )

    def seeding(self, observed: Observations) -> bool:
        return False

    def _still_to_teach(self, observed: Observations) -> int:
        return max(self._teaching_labels - len(observed.known()), 0)

    def _certifying(self, observed: Observations) -> list[Draw]:
        """Return the draws of the batches that came once the model had its labels, from here or elsewhere."""
        asked = observed.asked
        lacking = self._teaching_labels - (len(observed.known()) - len(asked))
        last = 0 if lacking <= 0 else asked[lacking - 1].batch if lacking <= len(asked) else math.inf
        return [draw for draw in asked if draw.batch > last]

    def _selected(self, observed: Observations) -> Selection:
        later = self._certifying(observed)
        ranking = self.weighting(observed, *self._taught(observed, {draw.node for draw in later}), [], {})
        sample = sorted((draw for draw in later if draw.weight), key=lambda draw: draw.node)
        unasked, digests = self.engine.by_rank(ranking) if sample else self._roughly(observed, ranking)
        ranks = ranking.ranks(self.engine.rows(np.array([draw.node for draw in sample], np.int64)))
        response = self.response(observed)
        called_true = [node for node, chance in sorted(response.chances.items()) if chance > 0.5]
        cuts = cuts_of(unasked, called_true, sample, ranks, response, self.settings.confidence)
        looks = len({draw.batch for draw in sample})
        chosen = largest(cuts, self._precision)
        return Selection(ranking, called_true, unasked, digests, cuts, chosen, len(sample), looks)

    def _roughly(self, observed: Observations, ranking: Weighting) -> tuple[Ints, Ints]:
        """While no unasked belief can be kept, the working sample's counts by rank will do."""
        sample, known = self.working_sample(observed), self.known_in(ranking)
        rows = sample.rows.take(~np.isin(sample.rows.node, known.node))
        counts = np.bincount(ranking.ranks(rows), sample.expansions(known)[rows.predicate_id], RANKS)
        return np.rint(counts).astype(np.int64), np.zeros(RANKS, np.int64)

    def _taught(self, observed: Observations, held_out: set[int]) -> tuple[Model, BeliefScores]:
        model, scores = self.fit(
            Observations(
                [draw for draw in observed.draws if draw.node not in held_out],
                {node: answer for node, answer in observed.answers.items() if node not in held_out},
            )
        )
        return model.averaged(), scores

    def _likely_cut(self, found: Selection, by_level: Ints) -> int:
        """Return how many unasked beliefs may be kept in the end, by the model or by the sample."""
        surplus = np.cumsum((by_level * (LEVEL_CHANCES / CHANCE_UNIT - self._precision))[::-1])
        enough = surplus + len(found.called_true) * (1 - self._precision) >= 0
        by_model = int(np.cumsum(by_level[::-1])[enough].max(initial=0))
        if found.certifying < sample_size.MIN_SAMPLED:
            return by_model
        best = largest(found.cuts, self._precision, math.inf)
        return best.beliefs - len(found.called_true) if best else 0


@dataclass(frozen=True)
class Certificate:
    """What an earlier release's audit says of the part that it kept."""

    cut: Cut
    looks: int
    judged_by: JudgedBy


class Certified(Keep):
    """A release that is exactly that part needs no label."""

    def __init__(
        self, engine: Engine, inference: Inference, settings: Settings, certificate: Certificate
    ) -> None:
        super().__init__(engine, inference, settings)
        self.certificate = certificate

    def response(self, observed: Observations) -> Response:
        """The answers that it has were chosen for being true, so they show no errors."""
        return Response(observed, self.certificate.judged_by)

    def estimate(self, observed: Observations) -> Estimate:
        cut = self.certificate.cut
        bounds = replace(cut.fixed, low=cut.low, high=cut.high)
        return Estimate(cut.precision, cut.fixed, cut.sampled, cut.sampled, bounds=bounds)

    def estimator(self, observed: Observations) -> str:
        return "certified"

    def knowledge(self, observed: Observations, found: Estimate) -> Precision | None:
        return Precision(self.certificate.cut.fixed, found.sampled, self.certificate.looks, True)

    def stop(self, observed: Observations, estimate: Estimate, budget: float) -> str | None:
        return "keep"

    def labels_needed(self, observed: Observations, estimate: Estimate) -> int | None:
        return 0

    def second_looks(self, observed: Observations, budget: float, more_to_draw: bool) -> list[Draw]:
        return []

    def _selected(self, observed: Observations) -> Selection:
        ranking = self.weighting(Observations(), *self._taught(observed, set()), [], {})
        whole = replace(self.certificate.cut, rank=0)
        return Selection(
            ranking, [], *self.engine.by_rank(ranking), [whole], whole, whole.sampled, self.certificate.looks
        )
