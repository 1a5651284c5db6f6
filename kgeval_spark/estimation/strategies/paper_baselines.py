"""The baselines of Ojha and Talukdar (2017). They share `greedy`'s seeds, estimate and stopping rule."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from kgeval_spark.estimation.engine import Order
from kgeval_spark.estimation.observations import Draw, Observations
from kgeval_spark.estimation.scores import Inferred
from kgeval_spark.estimation.strategies.base import outright
from kgeval_spark.estimation.strategies.greedy import Greedy
from kgeval_spark.inference.jobs import Evidence


class RandomWithInference(Greedy):
    order: ClassVar[Order] = "random"

    def choose(self, observed: Observations, size: int, budget: float) -> list[Draw]:
        rows = self.engine.first(self.order, self.salt(observed, "plain"), self.covered(observed), size)
        return outright(observed, rows, "pick")


class MaxDegreeWithInference(RandomWithInference):
    order = "highest degree"


class MaxDegree(MaxDegreeWithInference):
    infers = False

    def inferred(self, observed: Observations) -> Inferred:
        nothing = np.zeros(0, np.int64)
        return Inferred(self.engine.rows(nothing), np.zeros(0), nothing)


class Cascade(RandomWithInference):
    def evidence(self, observed: Observations) -> Evidence:
        return replace(super().evidence(observed), spread="cascade")
