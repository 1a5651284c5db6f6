"""What the driver loop asks of a strategy."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

from kgeval_spark.arrays import Floats, Ints
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.estimators.des_raj import Estimate, shares_of
from kgeval_spark.estimation.goal import Precision
from kgeval_spark.estimation.observations import Draw, Observations, Role
from kgeval_spark.estimation.response_error.consensus import Consensus, shows_error_rate, shows_errors
from kgeval_spark.estimation.response_error.response import Response, Shares
from kgeval_spark.estimation.response_error.second_look import SecondLook
from kgeval_spark.estimation.rows import Rows
from kgeval_spark.estimation.scores import Inference
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.hashing import salt_of
from kgeval_spark.inference.jobs import Evidence

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Breakdown:
    """By predicate_id, with NaN where there is no figure. `inferred` includes the labelled."""

    labels: Ints
    inferred: Ints
    accuracy: Floats
    low: Floats
    high: Floats
    inferred_accuracy: Floats | None = None  # the paper's mean, under its strategies

    @property
    def inferred_mean(self) -> float | None:
        if self.inferred_accuracy is None or not self.inferred.any():
            return None
        return float(np.nansum(self.inferred_accuracy * self.inferred) / self.inferred.sum())


class Strategy(ABC):
    infers: ClassVar[bool] = True
    """Whether its rounds compute scores."""

    def __init__(self, engine: Engine, inference: Inference, settings: Settings) -> None:
        self.engine, self.inference, self.settings = engine, inference, settings
        self._observed, self._worked_out = Observations(), dict[object, Any]()

    @abstractmethod
    def batch(self, observed: Observations, most: int, budget: float) -> list[Draw]:
        """Choose the next batch: at most `most` beliefs to ask, within the budget that is left."""

    @abstractmethod
    def evidence(self, observed: Observations) -> Evidence: ...

    @abstractmethod
    def estimate(self, observed: Observations) -> Estimate: ...

    @abstractmethod
    def knowledge(self, observed: Observations, found: Estimate) -> Precision | None: ...

    @abstractmethod
    def breakdown(self, observed: Observations) -> Breakdown: ...

    @abstractmethod
    def stop(self, observed: Observations, estimate: Estimate, budget: float) -> str | None:
        """Return why the audit is done, if it is."""

    @abstractmethod
    def labels_needed(self, observed: Observations, estimate: Estimate) -> int | None: ...

    def rows(self, nodes: Ints) -> Rows:
        """Return those of the beliefs whose answers belong among its observations."""
        return self.engine.rows(nodes)

    def shares(self, observed: Observations) -> Shares:
        """Return each known belief's share of the figure that the audit is after."""
        return shares_of(observed, self.engine.summary.size)

    def samples(self, observed: Observations) -> dict[int, int]:
        """Number the samples that the beliefs were drawn in. Other beliefs stand for themselves."""
        return {draw.node: 0 for draw in observed.draws if draw.role == "sample" or draw.weight}

    def response(self, observed: Observations) -> Response:
        """Judge the answers by the best evidence there is."""
        return self.once(observed, "response", lambda: self._judged(observed))

    def once(self, observed: Observations, key: object, work: Callable[[], _Result]) -> _Result:
        """Do some work only once while the observations stay the same."""
        if self._observed != observed:
            self._observed, self._worked_out = observed.copy(), {}
        if key not in (done := self._worked_out):
            done[key] = work()
        return done[key]

    def second_looks(self, observed: Observations, budget: float, more_to_draw: bool) -> list[Draw]:
        """Return the second looks that are due, within the budget that is left."""
        return []

    def view(self, observed: Observations) -> Observations:
        """Return the observations as a sample of the beliefs in scope alone."""
        return observed

    @abstractmethod
    def estimator(self, observed: Observations) -> str: ...

    def salt(self, observed: Observations, use: str) -> int:
        # What is known enters, so that keys which chose other audits' labels are never used again.
        return salt_of(self.settings.seed, observed.batches + 1, len(observed.known()), use)

    def by_predicate(self, rows: Rows, values: Floats | None = None) -> Floats:
        return np.bincount(rows.predicate_id, values, len(self.engine.summary.beliefs)).astype(float)

    def _judged(self, observed: Observations) -> Response:
        settings, confidence = self.settings, self.settings.confidence
        if settings.has_second_look:
            return SecondLook(observed, self.shares(observed), self.samples(observed), confidence)
        tallies = [observed.tallies.get(node) for node in observed.labels()]
        if tallies and all(tally and tally.expert is not None for tally in tallies):
            return Response(observed, "experts")
        if shows_errors(observed):
            # The paper's allocation gives each random label one vote.
            repeating = settings.allocation != "paper" and (settings.votes > 1 or settings.overlap_share > 0)
            return Consensus(observed, self.shares(observed), confidence, repeating)
        return Response(observed, "consensus" if shows_error_rate(observed) else "checker")


def outright(observed: Observations, rows: Rows, role: Role, predictions: Floats | None = None) -> list[Draw]:
    """Enter beliefs in the next batch that stand for themselves alone."""
    return [
        Draw(
            observed.batches + 1,
            int(rows.node[i]),
            int(rows.subject_key[i]),
            float(rows.cost[i]),
            role,
            None if predictions is None else float(predictions[i]),
        )
        for i in range(len(rows))
    ]
