"""What a simulation knows of the gold labels, in order to answer and to score itself."""

from typing import Protocol

import numpy as np

from kgeval_spark.arrays import Floats, Ints, Mask, locate
from kgeval_spark.estimation.design import working_sample
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.rows import Rows
from kgeval_spark.release.release import Release
from kgeval_spark.runtime.belief_set import ArrowBeliefSet, BeliefSet


class Truth(Protocol):
    def of(self, nodes: Ints) -> Mask: ...

    def by_predicate(self, engine: Engine) -> Floats:
        """Count the true beliefs of the simulated scope."""

    def population(self, engine: Engine) -> tuple[Rows, Floats]:
        """Return beliefs that stand for that scope, and for how many each does."""


class EveryLabel:
    def __init__(self, nodes: Ints, labels: Mask) -> None:
        """The labels must cover the scopes of the engines."""
        self._nodes, firsts = np.unique(nodes, return_index=True)
        self._labels = labels[firsts]

    def of(self, nodes: Ints) -> Mask:
        return self._labels[locate(self._nodes, nodes)[0]]

    def by_predicate(self, engine: Engine) -> Floats:
        rows = engine.rows(self._nodes)
        return np.bincount(rows.predicate_id, self.of(rows.node), len(engine.summary.beliefs)).astype(float)

    def population(self, engine: Engine) -> tuple[Rows, Floats]:
        rows = engine.rows(self._nodes)
        return rows, np.ones(len(rows))


class SampleLabels:
    """For a release too large for this process, which gets the labels of the working samples alone."""

    def __init__(self, releases: list[Release], true: list[BeliefSet], scope: BeliefSet) -> None:
        """The first of the releases is the simulated one."""
        self._releases, self._true, self._scope = releases, true, scope
        self._held = self._found = np.zeros(0, np.int64)

    def of(self, nodes: Ints) -> Mask:
        if not locate(self._held, nodes)[1].all():
            self._held = np.unique(np.concatenate([nodes, *(one.samples.nodes() for one in self._releases)]))
            parts = [(true & ArrowBeliefSet(self._held)).nodes() for true in self._true]
            self._found = np.unique(np.concatenate(parts))
        return locate(self._found, nodes)[1]

    def by_predicate(self, engine: Engine) -> Floats:
        if not (true := self._true[0] & self._scope).size:
            return np.zeros(len(engine.summary.beliefs))
        return self._releases[0].engine(true).summary.beliefs.astype(float)

    def population(self, engine: Engine) -> tuple[Rows, Floats]:
        sample = engine.sample(0, working_sample.SAMPLE_SIZE)
        return sample.rows, sample.expansions(sample.rows.take(slice(0)))[sample.rows.predicate_id]
