"""`assisted` on a release that follows an audited one: labels go only where the doubt has grown."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kgeval_spark.arrays import Ints
from kgeval_spark.estimation.design import sample_size
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.estimators.des_raj import Estimate, widened
from kgeval_spark.estimation.estimators.domains import Member
from kgeval_spark.estimation.estimators.intervals import Interval
from kgeval_spark.estimation.goal import Precision, reached
from kgeval_spark.estimation.observations import Draw, Observations
from kgeval_spark.estimation.response_error.consensus import shows_errors
from kgeval_spark.estimation.response_error.response import Doubt, Response, Shares
from kgeval_spark.estimation.rows import Rows, joined
from kgeval_spark.estimation.scores import Inference
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.estimation.strategies.assisted import Assisted
from kgeval_spark.estimation.strategies.base import Breakdown, outright
from kgeval_spark.estimation.successive.composite import (
    ADDED,
    KEPT,
    REMOVED,
    CompositeEstimator,
    earlier_estimate,
)
from kgeval_spark.estimation.successive.matched import MatchedSample
from kgeval_spark.estimation.successive.occasions import EarlierResult, Occasions
from kgeval_spark.estimation.successive.plan import SuccessivePlan
from kgeval_spark.estimation.successive.turnover import Part, Turnover, pooled, within
from kgeval_spark.hashing import xxhash64

LEAST_SHARED = 0.4
"""The kept beliefs' share of the one release times that of the other. Below it a fresh audit costs less."""
MOST_FILTERED = 0.15
"""A release that has lost more than this, and mostly errors, is unlike the last, and is audited afresh."""
_LAST_ROUND_SPARE = 1.2


def obstacle(engine: Engine, occasions: Occasions, observed: Observations, settings: Settings) -> str | None:
    """Say why a fresh audit would do better, if it would. It has the model, and draws by subject."""
    if settings.aims_at_change:
        return None
    if not _as_well_judged(occasions.earlier_result, observed, settings):
        return "it does not allow for the checkers' errors as this one will"
    found = MatchedSample(engine, occasions, observed, Response(observed))
    kept, removed, added = found.parts.beliefs[:, 0]
    if kept**2 < LEAST_SHARED * (kept + removed) * (kept + added) or not kept:
        return "too few beliefs are in both"
    if not found.blind and found.parts.rest[REMOVED, 0] > MOST_FILTERED * (kept + removed):
        return "this one has lost many beliefs, and not at random"
    return None


class Successive(Assisted):
    """Its observations also have the answers on removed beliefs, which are outside its engine."""

    def __init__(
        self, engine: Engine, inference: Inference, settings: Settings, occasions: Occasions
    ) -> None:
        super().__init__(engine, inference, settings)
        self.occasions, self._earlier = occasions, earlier_estimate(occasions.earlier_result)

    def matched(self, observed: Observations) -> MatchedSample:
        return self._matched_with(observed, self.response(observed))[0]

    def composite(self, observed: Observations) -> CompositeEstimator:
        return self._matched_with(observed, self.response(observed))[1]

    def rows(self, nodes: Ints) -> Rows:
        removed = self.occasions.removed
        parts = [self.engine.rows(nodes), *([removed.rows(nodes)] if removed else [])]
        return joined([replace(part, features=part.features[:, :0]) for part in parts])

    def shares(self, observed: Observations) -> Shares:
        found, composite = self._matched_with(observed, Response(observed))
        own = found.shares(composite.whole, change=False)[0]
        if not self.settings.aims_at_change:
            return own
        return {
            node: max(abs(own[node]), abs(a))
            for node, a in found.shares(composite.whole, change=True)[0].items()
        }

    def samples(self, observed: Observations) -> dict[int, int]:
        found = self._matched_with(observed, Response(observed))[0]
        parts = dict(zip(found.nodes.tolist(), found.part.tolist(), strict=True))
        return {node: parts[node] for node in super().samples(observed)}

    def view(self, observed: Observations) -> Observations:
        found = self.matched(observed)
        pool, inside = found.pool(), np.isin(found.part, (KEPT, ADDED))
        subjects = dict(zip(found.nodes[inside].tolist(), found.subject[inside].tolist(), strict=True))
        weights = dict(zip(pool.nodes.tolist(), pool.weights.tolist(), strict=True))
        own = [replace(d, weight=weights.pop(d.node, None)) for d in observed.draws if d.node in subjects]
        earlier = [Draw(0, node, subjects[node], 0, "reused", weight=w) for node, w in weights.items()]
        answers = {node: answer for node, answer in observed.answers.items() if node in subjects}
        return replace(observed, draws=earlier + own, answers=answers)

    def estimator(self, observed: Observations) -> str:
        return "carried" if self.matched(observed).trusted else "difference"

    def doubts(self, observed: Observations, composite: CompositeEstimator, change: bool) -> list[Doubt]:
        """Return what the checkers' errors add, for each of the estimator's domains."""
        response = self.response(observed)
        if not response.corrected:
            return [Doubt()] * len(composite.earlier.value)
        return [response.doubt(shares) for shares in self.matched(observed).shares(composite, change)]

    def intervals(self, observed: Observations, change: bool, whole: bool = False) -> list[Interval]:
        """Return the accuracy or its change: of the whole, and then of each predicate."""
        composite = self.composite(observed).whole if whole else self.composite(observed)
        pairs = zip(composite.intervals(change), self.doubts(observed, composite, change), strict=True)
        return [widened(plain, doubt, least=-change) for plain, doubt in pairs]

    def turnover(self, observed: Observations) -> Turnover:
        found, response = self.matched(observed), self.response(observed)
        subjects = dict(zip(found.nodes.tolist(), found.subject.tolist(), strict=True))
        known = [found.nodes[found.part == part].tolist() for part in (KEPT, REMOVED, ADDED)]
        # Each was drawn on its own, so none counts as one with its subject's others.
        own = {draw.node: Member(1, draw.node) for draw in observed.draws if draw.role == "sample"}
        result = self.occasions.earlier_result
        weights = dict(zip(result.pool.nodes.tolist(), result.pool.weights.tolist(), strict=True))
        earlier = {node: Member(weights[node], subjects[node]) for node in known[REMOVED] if node in weights}
        samples = [within(own, nodes) for nodes in known]
        samples[REMOVED] = pooled(within(earlier, self.occasions.drawn_since.tolist()), samples[REMOVED])
        sizes = found.parts.beliefs[:, 0].astype(int).tolist()
        kept, removed, added = (Part(sizes[i], known[i], response, samples[i]) for i in range(3))
        accuracy, total = Interval(*result.figures[:, 0].tolist()), sum(weights.values())
        return Turnover(kept, removed, added, accuracy, earlier, total, self.settings.confidence)

    def _estimate(self, observed: Observations) -> Estimate:
        if self._blank(observed):
            return Estimate()
        composite, [found] = (
            self.composite(observed).whole,
            self.intervals(observed, change=False, whole=True),
        )
        effective = float(composite.effective(composite.reading(change=False))[0])
        return Estimate(found.value, found, effective, int(composite.parts.sampled.sum()))

    def knowledge(self, observed: Observations, found: Estimate) -> Precision | None:
        return self._plan(observed).now if found.interval else None

    def ends_audit(self, observed: Observations) -> Callable[[Doubt], bool]:
        plan = self._plan(observed)
        return lambda doubt: bool(reached(self.settings, plan.with_doubts((doubt, doubt))))

    def breakdown(self, observed: Observations) -> Breakdown:
        view = self.view(observed)
        labels = self.by_predicate(self.engine.rows(np.array(list(view.labels()), np.int64))).astype(np.int64)
        found = np.array(
            [(one.value, one.low, one.high) for one in self.intervals(observed, change=False)[1:]]
        )
        figures = np.where(self._blank(observed), np.nan, found.T)
        return Breakdown(labels, labels + self.inferred_counts(view), *figures)

    def labels_needed(self, observed: Observations, estimate: Estimate) -> int:
        return self._plan(observed).labels_needed()

    def unknown(self, observed: Observations) -> int:
        room = self.matched(observed).room
        return int(room.sum() - room[REMOVED] * (not self.settings.aims_at_change))

    def planned_size(self, observed: Observations, most: int, budget: float) -> int:
        needed, rounds = self.labels_needed(observed, Estimate()), self.settings.rounds - observed.rounds
        if self.settings.objective == "gate":
            return sample_size.gate_batch_size(needed, len(observed.asked))
        size = min(needed, most) / rounds if rounds > 1 else needed * _LAST_ROUND_SPARE
        return max(math.ceil(size), sample_size.LEAST_BATCH)

    def reused(self, observed: Observations) -> list[Draw]:
        return []

    def batch_of(self, observed: Observations, size: int) -> list[Draw]:
        """Draw a simple random sample of each part."""
        counts = self._plan(observed).allocation(size)
        occasions, salt, draws = self.occasions, self.salt(observed, "parts"), []
        for engine, count in zip((occasions.kept, occasions.removed, occasions.added), counts, strict=True):
            if engine and count:
                draws += outright(
                    observed, engine.first("random", salt, observed.known(), int(count)), "sample"
                )
        # A checker who could tell new beliefs from old might judge them differently.
        order = np.argsort(xxhash64(self.salt(observed, "order"), np.array([draw.node for draw in draws])))
        return [draws[i] for i in order]

    def _plan(self, observed: Observations) -> SuccessivePlan:
        def work() -> SuccessivePlan:
            matched, composite = self.matched(observed), self.composite(observed).whole
            [accuracy], [change] = (self.doubts(observed, composite, change) for change in (False, True))
            looks = observed.batches + self.occasions.earlier_result.looks
            comparable = self.occasions.comparable
            gated = comparable and self.settings.max_loss is not None
            turnover, doubts = self.turnover(observed) if gated else None, (accuracy, change)
            return SuccessivePlan(self.settings, composite, matched, doubts, looks, comparable, turnover)

        return self.once(observed, "plan", work)

    def _blank(self, observed: Observations) -> bool:
        """Whether there is nothing to go by, as when every answer has been retracted."""
        _, low, high = self.occasions.earlier_result.figures[:, 0]
        return bool(high - low >= 1) and not observed.labels()

    def _matched_with(
        self, observed: Observations, response: Response
    ) -> tuple[MatchedSample, CompositeEstimator]:
        def work() -> tuple[MatchedSample, CompositeEstimator]:
            earlier_result, earlier, settings = self.occasions.earlier_result, self._earlier, self.settings
            # That may be found only after this audit has begun.
            if not _as_well_judged(earlier_result, observed, settings):
                earlier = earlier_estimate(earlier_result.blank())
            found = MatchedSample(self.engine, self.occasions, observed, response, settings.has_second_look)
            return found, CompositeEstimator(earlier, found.gap(earlier), found.parts, settings.confidence)

        return self.once(observed, ("matched", response.corrected), work)


def _as_well_judged(earlier_result: EarlierResult, observed: Observations, settings: Settings) -> bool:
    """An estimate that took the answers as true is no start for one that is corrected."""
    if settings.has_second_look:
        return earlier_result.judged_by == "experts"
    return earlier_result.judged_by != "checker" or not shows_errors(observed)
