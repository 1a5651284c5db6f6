"""What the strategies share: batch sizes, the estimate, and when to stop."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

import numpy as np

from kgeval_spark.arrays import Floats, Ints, locate
from kgeval_spark.estimation import goal
from kgeval_spark.estimation.costs import affordable, cheapest, dearest, usual, vote_cost
from kgeval_spark.estimation.design import sample_size
from kgeval_spark.estimation.estimators.des_raj import Estimate, after_stopping, by_design, estimate, widened
from kgeval_spark.estimation.estimators.domains import Member, estimate_domain, sample_of
from kgeval_spark.estimation.estimators.sequential import accuracy_bounds
from kgeval_spark.estimation.goal import Precision
from kgeval_spark.estimation.observations import Draw, Observations
from kgeval_spark.estimation.response_error.response import Doubt, Response
from kgeval_spark.estimation.response_error.second_look import SecondLook
from kgeval_spark.estimation.response_error.second_look_plan import SecondLookPlan
from kgeval_spark.estimation.rows import Rows
from kgeval_spark.estimation.settings import MAX_BATCH
from kgeval_spark.estimation.strategies.base import Breakdown, Strategy, outright
from kgeval_spark.inference.jobs import Evidence

_LEAST_REMAINDER = 0.05
"""Less of a budget than this, if it cannot pay for every belief, is not worth another batch."""


class Sampled(Strategy):
    textbook: ClassVar[bool] = False
    """Whether its interval is the textbook's, with no guards."""

    @abstractmethod
    def draw(self, observed: Observations, size: int) -> list[Draw]:
        """Choose `size` beliefs, which is fewer than are left, and enter the reused ones."""

    @abstractmethod
    def predicted(self, observed: Observations) -> Floats:
        """Return, by predicate, the expected share of true beliefs among those without a label."""

    @property
    def sample_share(self) -> float:
        """The share of labels that are planned to count toward the headline."""
        return 1

    def batch(self, observed: Observations, most: int, budget: float) -> list[Draw]:
        settings, asked = self.settings, observed.asked
        most = int(min(most, budget / cheapest(self.engine.summary, settings.cost) + 1e-9))
        size = min(settings.size or self.planned_size(observed, most, budget), most)
        while size:
            draws = self.batch_of(observed, size)
            new = [draw for draw in draws if draw.role != "reused"]
            if (fits := affordable(asked, new, settings.cost, budget)) == len(new):
                return draws
            # The same keys give the same first draws, with weights that suit the shorter batch.
            size = fits if size < self.unknown(observed) else self.unknown(observed) - 1
        return self.reused(observed) + outright(observed, self._cheapest(observed), "pick")

    def reused(self, observed: Observations) -> list[Draw]:
        rows = self.engine.rows(np.array(observed.undrawn(), np.int64))
        return outright(observed, rows, "reused")

    def batch_of(self, observed: Observations, size: int) -> list[Draw]:
        if size < (unknown := self.unknown(observed)):
            return self.draw(observed, size)
        rest = self.engine.first("random", self.salt(observed, "rest"), observed.known(), unknown)
        rest = rest.take(np.argsort(rest.subject_key, kind="stable"))
        return self.reused(observed) + outright(observed, rest, "pick")

    def estimate(self, observed: Observations) -> Estimate:
        def work() -> Estimate:
            found, settings = self._estimate(observed), self.settings
            if settings.objective != "gate" or not (known := self.knowledge(observed, found)):
                return found
            return replace(found, bounds=accuracy_bounds(known.accuracy, known.looks, settings.confidence))

        return self.once(observed, "estimate", work)

    def _estimate(self, observed: Observations) -> Estimate:
        settings, population = self.settings, self.engine.summary.size
        found = estimate(
            observed,
            population,
            settings.confidence,
            self.response(observed),
            self.textbook,
            self.caution(observed),
        )
        known = self.knowledge(observed, found)
        if (
            known
            and observed.rounds > 1
            and not self.textbook
            and goal.reached(settings, known) in ("margin", "unsure")
        ):
            return after_stopping(found)
        return found

    def caution(self, observed: Observations) -> float:
        """Return how many times the sample's own variance the interval allows for."""
        return 1

    def estimator(self, observed: Observations) -> str:
        return "sample"

    def knowledge(self, observed: Observations, found: Estimate) -> Precision | None:
        enough = found.sampled >= sample_size.MIN_SAMPLED
        return Precision(found.interval, found.sampled, observed.batches, enough) if found.interval else None

    def second_looks(self, observed: Observations, budget: float, more_to_draw: bool) -> list[Draw]:
        look, settings = self.response(observed), self.settings
        if not (isinstance(look, SecondLook) and look.cells):
            return []
        unknown = self.unknown(observed)
        if unknown and not self.samples(observed):  # the sample comes first, as it sets what a look is worth
            return []
        plan = SecondLookPlan(look, self.shares(observed), settings.expert_price)
        counts = plan.counts(bool(unknown), self.ends_audit(observed))
        if not any(count and cell.new for count, cell in zip(counts, look.cells, strict=True)):
            # More of the older answers can wait for the next round, unless there will be none.
            known = self.knowledge(observed, self.estimate(observed))
            if more_to_draw or (known and goal.reached(settings, known)):
                return []
        nodes = np.array(plan.choose(counts, self.salt(observed, "second look")), np.int64)
        rows = self.rows(nodes)
        rows = rows.take(np.argsort(rows.node))
        draws: list[Draw] = []
        most = min(MAX_BATCH, (settings.max_labels or math.inf) - len(observed.second_looks))
        for draw in outright(observed, rows.take(locate(rows.node, nodes)[0]), "second_look"):
            draw = replace(draw, votes=int(observed.tallies[draw.node].expert is None))
            budget -= vote_cost(draw, settings.cost, settings.expert_price)
            if budget < -1e-9 or len(draws) >= most:
                break
            draws.append(draw)
        return draws

    def ends_audit(self, observed: Observations) -> Callable[[Doubt], bool]:
        """Return a test of whether the audit would be done, with that doubt about its answers."""
        settings = self.settings
        plain = by_design(observed, self.engine.summary.size, settings.confidence, self.response(observed))

        def ends(doubt: Doubt) -> bool:
            if not plain.interval:
                return False
            found = replace(plain, interval=widened(plain.interval, doubt))
            known = self.knowledge(observed, found)
            return bool(known and goal.reached(settings, known))

        return ends

    def stop(self, observed: Observations, estimate: Estimate, budget: float) -> str | None:
        known = self.knowledge(observed, estimate)
        reason = known and goal.reached(self.settings, known)
        if not self.unknown(observed):
            return reason if reason in ("gate", "unsure") else "census"
        if reason:
            return reason
        if (
            not known
            and sum(observed.answers.get(d.node, 0) is None for d in observed.asked)
            >= sample_size.MIN_SAMPLED
        ):
            return "unsure"
        least = dearest(self.engine.summary, self.settings.cost)
        if self.settings.cost == "given" and budget < least:
            too_little = min(least, _LEAST_REMAINDER * (self.settings.budget or 0))
            least = max(float(self._cheapest(observed).cost[0]), too_little)
        return "budget" if budget + 1e-9 < least else None

    def labels_needed(self, observed: Observations, estimate: Estimate) -> int | None:
        settings = self.settings
        if not (unknown := self.unknown(observed)):
            return 0
        if settings.has_second_look and not observed.second_looks:  # whose lack is all of the width so far
            estimate = by_design(observed, self.engine.summary.size, settings.confidence, Response(observed))
        known = self.knowledge(observed, estimate)
        if settings.objective != "gate" or known is None or not known.labels:
            sampled = sample_size.labels_needed(estimate, unknown, settings.margin, settings.confidence)
            return min(math.ceil(sampled / self.sample_share), unknown)

        def decides(more: int) -> bool:
            labels = known.labels + more
            accuracy = known.accuracy.narrowed(labels / known.labels * unknown / (unknown - more))
            then = Precision(accuracy, labels, known.looks + 1, labels >= sample_size.MIN_SAMPLED)
            return bool(goal.reached(settings, then))

        return sample_size.labels_until(decides, unknown)

    def evidence(self, observed: Observations) -> Evidence:
        labels = observed.labels()
        nodes, values = np.array(list(labels), np.int64), np.array(list(labels.values()), float)
        batch_of = {draw.node: draw.batch for draw in observed.draws}
        steps = np.array([batch_of.get(node, observed.batches + 1) for node in labels], np.int64)
        order = np.argsort(steps, kind="stable")
        return Evidence(nodes[order], values[order], steps[order], self.settings.threshold, "soft")

    def breakdown(self, observed: Observations) -> Breakdown:
        labels, response, sample = observed.labels(), self.response(observed), self.own_sample(observed)
        rows, beliefs = self.engine.rows(observed.known()), self.engine.summary.beliefs
        count = self.by_predicate(rows, np.isin(rows.node, list(labels)).astype(float)).astype(np.int64)
        figures = np.full((3, len(beliefs)), np.nan)
        if labels:
            # The model has learnt the answers as they were given.
            if_false, if_true = response.calibrated()
            predicted = np.clip(if_false + (if_true - if_false) * self.predicted(observed), 0, 1)
            figures[:] = predicted, np.zeros(len(beliefs)), np.ones(len(beliefs))
            for p in np.unique(rows.predicate_id).tolist():
                known, size = rows.node[rows.predicate_id == p].tolist(), int(beliefs[p])
                guess = None if np.isnan(predicted[p]) else float(predicted[p])
                found = estimate_domain(response, known, sample, size, self.settings.confidence, guess)
                figures[:, p] = np.array([found.accuracy, found.low, found.high], float)
        return Breakdown(count, count + self.inferred_counts(observed), *figures)

    def inferred_counts(self, observed: Observations) -> Ints:
        return self.by_predicate(self.inference.inferred(self.evidence(observed)).rows).astype(np.int64)

    def own_sample(self, observed: Observations) -> dict[int, Member]:
        """Return the beliefs that stand for others of their predicate."""
        return sample_of(observed.draws)

    def _cheapest(self, observed: Observations) -> Rows:
        return self.engine.first("cheapest", self.salt(observed, "rest"), observed.known(), 1)

    def planned_size(self, observed: Observations, most: int, budget: float) -> int:
        settings, share = self.settings, self.sample_share
        if settings.objective == "gate":
            needed = self.labels_needed(observed, self.estimate(observed)) or 0
            return sample_size.gate_batch_size(needed, len(observed.asked))
        if self.rounds_left(observed) > 1:
            most = math.ceil(min(most, budget / usual(self.engine.summary, settings.cost, observed.asked)))
        aim = (settings.margin, settings.confidence, self.rounds_left(observed))
        sampled = sample_size.batch_size(
            self.estimate(observed), self.unknown(observed), *aim, math.ceil(most * share)
        )
        return max(math.ceil(sampled / share), sample_size.LEAST_BATCH)

    def rounds_left(self, observed: Observations) -> int:
        return self.settings.rounds - observed.rounds

    def unknown(self, observed: Observations) -> int:
        """How many beliefs are left to ask."""
        return self.engine.summary.size - len(observed.known())
