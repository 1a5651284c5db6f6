"""Repeat an audit in memory with many seeds, and score it against the gold labels."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from kgeval_spark.arrays import Ints
from kgeval_spark.audit.loop import Assessment, Loop
from kgeval_spark.audit.simulation.crowd import Recorded, SimulatedCrowd
from kgeval_spark.audit.simulation.truth import Truth
from kgeval_spark.estimation import goal
from kgeval_spark.estimation.costs import money_spent, spent_in_all
from kgeval_spark.estimation.design.redundancy import error_bound
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.response_error.consensus import shows_error_rate
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.estimation.strategies.base import Breakdown, Strategy
from kgeval_spark.estimation.strategies.keep import Keep
from kgeval_spark.estimation.successive.occasions import EarlierResult, Occasions, pool_of
from kgeval_spark.estimation.successive.strategy import Successive
from kgeval_spark.progress import log

MAX_REPEATS = 100_000
_PROGRESS_SECONDS = 5
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Repeat:
    done_reason: str | None
    verdict: str | None
    labels: int
    expert_labels: int
    hours: float
    spent: float
    batches: int
    inferred: float
    error: float
    half_width: float | None
    covered: bool | None
    corrected: bool
    predicate_error: float
    predicate_coverage: float | None
    votes: int
    wrong_labels: int
    error_bound: float | None
    kept: float | None = None
    recall: float | None = None
    held: bool | None = None
    inferred_accuracy: float | None = None
    inferred_mae: float | None = None
    inferred_predicate_mae: float | None = None


class Earlier(NamedTuple):
    """The release that a drop is measured from. Each repeat audits it first, and replaces its result."""

    engine: Engine
    occasions: Occasions


def finish(loop: Loop, observed: Observations, crowd: SimulatedCrowd) -> Assessment:
    """Run an audit to its end. The strategy sees an answer only after it has asked."""
    while not (assessment := loop.assess(observed)).done_reason:
        crowd.answer(observed, loop.batch(observed, assessment))
    return assessment


def result_of(strategy: Strategy, observed: Observations) -> EarlierResult:
    """Return what an audit in memory hands down, by its own predicate ids."""
    found, parts = strategy.estimate(observed), strategy.breakdown(observed)
    figures = np.array([[getattr(found, n), *getattr(parts, n)] for n in ("accuracy", "low", "high")], float)
    pool = strategy.matched(observed).pool() if isinstance(strategy, Successive) else pool_of(observed.draws)
    earlier_result, known = (
        EarlierResult(figures, strategy.settings.confidence, pool),
        strategy.knowledge(observed, found),
    )
    return earlier_result.with_whole(
        found.interval, strategy.response(observed).judged_by, known.looks if known else 0
    )


def observed_after(earlier: Observations, inside: Ints) -> Observations:
    """Return the observations that a later release starts with: the answers on the beliefs `inside`."""
    answers = {node: earlier.answers[node] for node in np.intersect1d(list(earlier.answers), inside).tolist()}
    cohorts = {node: 0 for node in earlier.cohorts if earlier.tallies[node].expert is None}
    return Observations(answers=answers, tallies=dict(earlier.tallies), cohorts=cohorts)


class Simulator:
    def __init__(
        self,
        engine: Engine,
        truth: Truth,
        worker_error: float = 0,
        replay: Recorded | None = None,
        earlier: Earlier | None = None,
    ) -> None:
        self._engine, self._worker_error, self._replay, self._earlier = engine, worker_error, replay, earlier
        self._gold, sizes, true = truth, engine.summary.beliefs, truth.by_predicate(engine)
        self.truth, self._present = float(true.sum() / sizes.sum()), sizes > 0
        self._predicate_truth = true[self._present] / sizes[self._present]

    def repeats(self, settings: Settings, count: int) -> Iterator[Repeat]:
        shown = time.monotonic()
        for i in range(count):
            yield self.repeat(settings.model_copy(update={"seed": settings.seed + i}))
            if time.monotonic() - shown > _PROGRESS_SECONDS:
                shown = time.monotonic()
                log.info("%s of %s repeats", f"{i + 1:,}", f"{count:,}")

    def repeat(self, settings: Settings) -> Repeat:
        observed, occasions = self._start(settings)
        loop, crowd = Loop(self._engine, settings, {}, occasions=occasions), self._crowd(settings)
        assessment, strategy = finish(loop, observed, crowd), loop.strategy
        found = assessment.estimate
        # With no sampled label, which a tiny budget can cause, the best guess is a half.
        accuracy = 0.5 if found.accuracy is None else found.accuracy
        breakdown, truths = strategy.breakdown(observed), self._predicate_truth
        by_predicate = np.nan_to_num(breakdown.accuracy[self._present], nan=accuracy)
        half_width = covered = predicate_coverage = verdict = None
        if interval := found.bounds or found.interval:
            half_width = (interval.high - interval.low) / 2
            covered = interval.low - _ROUNDING <= self.truth <= interval.high + _ROUNDING
            low, high = breakdown.low[self._present], breakdown.high[self._present]
            predicate_coverage = float(np.mean((low - _ROUNDING <= truths) & (truths <= high + _ROUNDING)))
        if {settings.min_accuracy, settings.max_drop, settings.max_loss} != {None}:
            known, verdict = strategy.knowledge(observed, found), "undecided"
            if known:
                verdict = goal.overall([goal.verdict_of(*one) for one in goal.gate(settings, known)])
        votes = [tally.true + tally.false for tally in observed.tallies.values()]
        return Repeat(
            done_reason=assessment.done_reason,
            verdict=verdict,
            labels=len(observed.asked),
            expert_labels=crowd.expert_labels,
            hours=spent_in_all(observed, "entity") / 3600,
            spent=money_spent(observed, settings),
            batches=observed.batches,
            inferred=float(breakdown.inferred.sum() / self._engine.summary.size),
            error=accuracy - self.truth,
            half_width=half_width,
            covered=covered,
            corrected=bool(interval) and (settings.has_second_look or shows_error_rate(observed)),
            predicate_error=float(np.abs(by_predicate - truths).mean()),
            predicate_coverage=predicate_coverage,
            votes=crowd.votes,
            wrong_labels=crowd.wrong,
            error_bound=error_bound(votes, self._worker_error) if self._worker_error else None,
            **self._kept(strategy, observed) if isinstance(strategy, Keep) else {},
            **self._inferred(breakdown),
        )

    def _inferred(self, breakdown: Breakdown) -> dict[str, Any]:
        if (mean := breakdown.inferred_mean) is None or breakdown.inferred_accuracy is None:
            return {}
        by_predicate = np.nan_to_num(breakdown.inferred_accuracy[self._present], nan=mean)
        return {
            "inferred_accuracy": mean,
            "inferred_mae": abs(mean - self.truth),
            "inferred_predicate_mae": float(np.abs(by_predicate - self._predicate_truth).mean()),
        }

    def _kept(self, strategy: Keep, observed: Observations) -> dict[str, Any]:
        found, (rows, counts) = strategy.selection(observed), self._gold.population(self._engine)
        kept, truths = np.zeros(len(rows), bool), self._gold.of(rows.node)
        if found.chosen:
            unasked = (found.ranking.ranks(rows) >= found.chosen.rank) & ~np.isin(rows.node, observed.known())
            kept = unasked | np.isin(rows.node, found.called_true)
        size, true = float(counts @ kept), float(counts @ (kept & truths))
        held = true >= (strategy.settings.precision or 1) * size - _ROUNDING
        return {"kept": size / counts.sum(), "recall": true / max(float(counts @ truths), 1), "held": held}

    def _crowd(self, settings: Settings) -> SimulatedCrowd:
        return SimulatedCrowd(self._gold.of, self._worker_error, settings, self._replay)

    def _start(self, settings: Settings) -> tuple[Observations, Occasions | None]:
        if self._earlier is None:
            return Observations(), None
        engine, occasions = self._earlier
        plain = {"objective": "overall", "max_labels": None, "budget": None, "seed": ~settings.seed}
        first = settings.model_copy(update=plain | {"margin": settings.margin or Settings().margin})
        loop, observed = Loop(engine, first, {}), Observations()
        finish(loop, observed, self._crowd(first))
        earlier_result = result_of(loop.strategy, observed)
        figures = np.full((3, len(self._present) + 2), np.nan)
        figures[:, np.append(0, occasions.predicate_ids + 1)] = earlier_result.figures
        return observed_after(observed, observed.known()), replace(
            occasions, earlier_result=replace(earlier_result, figures=figures[:, :-1])
        )


def summarise(repeats: Sequence[Repeat]) -> dict[str, Any]:
    """Return the figures of `results.Simulation`."""

    def mean(name: str, among: Sequence[Repeat] = repeats) -> float | None:
        values = [value for repeat in among if (value := getattr(repeat, name)) is not None]
        return float(np.mean(values)) if values else None

    def enough(name: str) -> float:
        return float(np.quantile([getattr(repeat, name) for repeat in repeats], 0.9, method="higher"))

    errors = np.array([repeat.error for repeat in repeats])
    reasons, verdicts = (
        Counter(getattr(one, name) for one in repeats) for name in ("done_reason", "verdict")
    )
    same = ("labels", "hours", "spent", "batches", "inferred", "half_width", "predicate_coverage")
    people = ("votes", "expert_labels", "wrong_labels", "error_bound")
    corrected = [repeat for repeat in repeats if repeat.corrected]
    return {
        **{name: mean(name) for name in (*same, *people, "kept", "recall", "held")},
        **{name: mean(name) for name in ("inferred_accuracy", "inferred_mae", "inferred_predicate_mae")},
        "corrected_share": len(corrected) / len(repeats),
        "corrected_bias": mean("error", corrected),
        "corrected_mae": float(np.mean([abs(one.error) for one in corrected])) if corrected else None,
        "corrected_half_width": mean("half_width", corrected),
        "corrected_coverage": mean("covered", corrected),
        "repeats": len(repeats),
        "done_reasons": {reason: count / len(repeats) for reason, count in reasons.most_common()},
        "verdicts": None
        if None in verdicts
        else {verdict: verdicts[verdict] / len(repeats) for verdict in ("pass", "fail", "undecided")},
        "labels_p90": int(enough("labels")),
        "hours_p90": enough("hours"),
        "bias": float(errors.mean()),
        "mae": float(np.abs(errors).mean()),
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "coverage": mean("covered"),
        "predicate_mae": mean("predicate_error"),
    }
