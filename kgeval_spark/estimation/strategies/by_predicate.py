"""`assisted` under `--objective predicates`: most labels go where a predicate's estimate gains most."""

import math
from dataclasses import replace

import numpy as np

from kgeval_spark.arrays import Floats, Ints
from kgeval_spark.estimation.design.allocation import allocate
from kgeval_spark.estimation.design.weighting import WEIGHT_UNIT, Weighting, uniform
from kgeval_spark.estimation.estimators.domains import Member
from kgeval_spark.estimation.model import Model
from kgeval_spark.estimation.observations import Draw, Observations
from kgeval_spark.estimation.strategies.assisted import Assisted

SAMPLE_SHARE = 0.2
SAMPLE_SHARE_FOR_MARGIN = 0.5
_OVERDRAW = 8


class AssistedByPredicate(Assisted):
    """Directed labels count as known, and an even sample of the rest gives the headline.

    One weighted sample for both would rarely reach the large predicates, and its interval would not hold.
    """

    @property
    def sample_share(self) -> float:
        return SAMPLE_SHARE_FOR_MARGIN if self.settings.margin else SAMPLE_SHARE

    def draw(self, observed: Observations, size: int) -> list[Draw]:
        model, scores = self.fit(observed)
        asked, share = len(observed.asked), 1 if self.seeding(observed) else self.sample_share
        sampled = math.ceil(share * (asked + size) - 1e-9) - math.ceil(share * asked - 1e-9)
        picks = self._directed(observed, model.averaged(), size - sampled) if sampled < size else []
        weighting = self.weighting(observed, model.averaged(), scores, picks, {}).even()
        return self.enter(observed, weighting, picks, size - len(picks), sampled)

    def own_sample(self, observed: Observations) -> dict[int, Member]:
        # Within a predicate, both kinds of label are drawn evenly.
        return {draw.node: Member(1, draw.subject_key) for draw in observed.asked}

    def _directed(self, observed: Observations, model: Model, count: int) -> list[int]:
        beliefs = self.engine.summary.beliefs
        unknown = beliefs - self.by_predicate(self.engine.rows(observed.known())).astype(np.int64)
        chance = 1 / (1 + np.exp(-np.clip(model.typical, -10, 10)))
        quotas = allocate(beliefs, unknown, chance, model.doubt, count)
        # Keys give each predicate its quota only on average, so take more and cut each down.
        sample, weighting = self.working_sample(observed, count), self._toward(quotas, unknown, observed)
        weighting = sample.expanded(weighting, self.known_in(weighting))
        found = sample.smallest(weighting, self.salt(observed, "directed"), _OVERDRAW * count)
        picks = []
        for node, predicate in zip(found.node.tolist(), found.predicate_id.tolist(), strict=True):
            quotas[predicate] -= 1
            if quotas[predicate] >= 0:
                picks.append(node)
        return picks[:count]

    def _toward(self, quotas: Floats, unknown: Ints, observed: Observations) -> Weighting:
        shares = quotas / np.maximum(unknown, 1)
        weighting = uniform(len(quotas), len(self.engine.summary.feature_names), observed.known())
        return replace(weighting, by_predicate=WEIGHT_UNIT**2 * shares)
