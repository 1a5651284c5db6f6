"""The model's chance that a belief is true, under any strategy, as a sum of terms that can be shown."""

from dataclasses import replace

import numpy as np

from kgeval_spark.arrays import Floats
from kgeval_spark.estimation.design.weighting import LOGIT_UNIT, Exceptions, fixed_point, uniform
from kgeval_spark.estimation.model import Learner, pull
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.rows import Rows
from kgeval_spark.estimation.strategies.base import Strategy
from kgeval_spark.inference.jobs import NO_SCORES, BeliefScores


class Predictions:
    """logit = baselines[predicate] + the sum of `terms`"""

    def __init__(self, strategy: Strategy, observed: Observations) -> None:
        summary, evidence = strategy.engine.summary, strategy.evidence(observed)
        labels = observed.labels()
        self.labelled = strategy.engine.rows(np.array(list(labels), np.int64))
        self.labels = _scores(labels)
        found = strategy.inference.scores(evidence) if strategy.infers else NO_SCORES
        others = ~np.isin(found.nodes, self.labels.nodes)
        unlabelled = BeliefScores(found.nodes[others], found.scores[others], found.fixed_at[others])
        # Only soft inference keeps a belief's score from before its label, which the model must not see.
        self._taught = found if evidence.spread == "soft" else unlabelled
        nodes = np.union1d(found.nodes, self.labels.nodes)
        self.scores = BeliefScores(nodes, unlabelled.at(nodes) + (self.labels.at(nodes) - 0.5), nodes[:0])
        """With the labelled beliefs at their answers."""

        own = self._taught.at(self.labelled.node)
        model = Learner(summary).fit(self.labelled, own, self.labels.scores).averaged()
        intercepts, coefficients = fixed_point(model.intercepts), fixed_point(model.coefficients)
        offsets = fixed_point(model.score_coefficient * pull(self._taught.at(nodes)))
        self.weighting = replace(
            uniform(len(intercepts), len(coefficients), nodes[:0]),
            intercepts=intercepts,
            coefficients=coefficients,
            exceptions=Exceptions(nodes, offsets, 1.0 - np.isin(nodes, self.labels.nodes)),
        )
        self.names = [*summary.feature_names, "score"]
        self.coefficients = np.append(coefficients / LOGIT_UNIT, model.score_coefficient)
        means = summary.feature_sums / np.maximum(summary.beliefs, 1)[:, None]
        self.means = np.column_stack([means, np.zeros(len(means))])
        self.baselines = intercepts / LOGIT_UNIT + self.means @ self.coefficients

    def values(self, rows: Rows) -> Floats:
        """Return a column for each of `names`, with the features in their stored units."""
        return np.column_stack([rows.features, pull(self._taught.at(rows.node))])

    def terms(self, rows: Rows) -> Floats:
        return (self.values(rows) - self.means[rows.predicate_id]) * self.coefficients

    def of(self, rows: Rows) -> Floats:
        return logistic(self.weighting.logits(rows)[0] / LOGIT_UNIT)


def logistic(logits: Floats) -> Floats:
    return 0.5 + np.tanh(logits / 2) / 2


def _scores(labels: dict[int, bool]) -> BeliefScores:
    nodes = np.array(list(labels), np.int64)
    return BeliefScores(nodes, np.array(list(labels.values()), float), nodes[:0])
