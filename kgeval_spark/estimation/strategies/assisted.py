"""The default strategy: rules and signals guide a probability sample, and cannot bias it."""

import math
from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from kgeval_spark.arrays import Floats, Ints, locate
from kgeval_spark.estimation.design.frame import Frame, Unit, take_units
from kgeval_spark.estimation.design.weighting import (
    CHANCE_UNIT,
    LEVEL_CHANCES,
    WEIGHT_UNIT,
    Exceptions,
    Weighting,
    fixed_point,
)
from kgeval_spark.estimation.design.working_sample import WorkingSample, large_enough
from kgeval_spark.estimation.model import SCORE, Learner, Model, pull
from kgeval_spark.estimation.observations import Draw, Observations
from kgeval_spark.estimation.rows import COLUMN_PREFIX, SLICE, Rows, place_keys
from kgeval_spark.estimation.strategies.base import outright
from kgeval_spark.estimation.strategies.sampled import Sampled
from kgeval_spark.hashing import xxhash64
from kgeval_spark.inference.candidates import Candidate
from kgeval_spark.inference.jobs import TRIAL_LIMIT, BeliefScores, Search, values_at

UNIFORM_SHARE = 0.1
COLUMN_CAUTION = 1.1
"""Where the labels have chosen among the graph's columns, intervals without this fell short of 95%."""
_TELLING_COLUMNS = 0.5
"""It applies in full once the columns move the logits this much, and hardly at all to noise."""
PICK_SHARE = 0.2
"""At most this much of a batch is picked outright."""
PICK_BAR = 2
"""A pick helps only the draws after it, so it must infer this many times what a sampled label stands for."""


class Assisted(Sampled):
    def draw(self, observed: Observations, size: int) -> list[Draw]:
        model, scores = self.fit(observed)
        seeding = self.seeding(observed)
        picks, boosts = ([], {}) if seeding else self._picks(observed, size, model)
        weighting = self.weighting(observed, model.averaged(), scores, picks, boosts)
        return self.enter(
            observed, weighting.even() if seeding else weighting, picks, size - len(picks), size
        )

    def caution(self, observed: Observations) -> float:
        columns = [name.startswith(COLUMN_PREFIX) for name in self.engine.summary.feature_names]
        if not (any(columns) and (labelled := list(observed.labels()))):
            return 1
        rows = self.engine.rows(np.array(labelled, np.int64))
        moved = float(np.std(rows.features[:, columns] @ self.fit(observed)[0].coefficients[columns]))
        return 1 + (COLUMN_CAUTION - 1) * min(moved / _TELLING_COLUMNS, 1) ** 2

    def seeding(self, observed: Observations) -> bool:
        return len(observed.asked) < (self.settings.seed_labels or 0)

    def enter(
        self, observed: Observations, weighting: Weighting, picks: list[int], room: int, counts_for: int
    ) -> list[Draw]:
        """Return the reused beliefs, the picks, and a sample that fills the room."""
        draws = []
        for nodes, role in ((observed.undrawn(), "reused"), (picks, "pick")):
            if nodes:
                rows = self.engine.rows(np.array(nodes, np.int64))
                draws += outright(observed, rows, role, weighting.weigh(rows)[0] / CHANCE_UNIT)  # type: ignore[arg-type]
        if not room:
            return draws
        sample, known = self.working_sample(observed, room), self.known_in(weighting)
        weighting = sample.expanded(weighting, known)
        survey = sample.survey(weighting, known)
        frame = Frame(
            batch=observed.batches + 1,
            room=room,
            start=observed.drawn,
            size=counts_for,
            population=self.engine.summary.size,
            total_weight=survey.total_weight,
            predicted_rest=float(survey.predicted.sum()),
            typical_unit=self._typical_unit(),
            variance=survey.variance,
        )
        units = self._units(observed, sample, weighting, sample.expansions(known), room)
        return draws + take_units(units, frame)

    def working_sample(self, observed: Observations, more: int = 0) -> WorkingSample:
        """Return one that has enough for that many more labels."""
        draw = partial(self.engine.sample, self.settings.seed)
        return large_enough(draw, self.engine.judged, observed.known(), more)

    def known_in(self, weighting: Weighting) -> Rows:
        return self.engine.rows(weighting.exceptions.nodes[weighting.exceptions.boosts == 0])

    def predicted(self, observed: Observations) -> Floats:
        """The model's median, which errs less than its mean where nearly everything is true."""
        labelled = Observations(answers=dict(observed.labels()))
        weighting = self.weighting(labelled, *self.fit(observed), [], {})
        survey = self.working_sample(observed).survey(weighting, self.known_in(weighting))
        return survey.predicted / np.maximum(survey.beliefs, 1)

    @cached_property
    def _learner(self) -> Learner:
        return Learner(self.engine.summary)

    def fit(self, observed: Observations) -> tuple[Model, BeliefScores]:
        labels = observed.labels()
        scores = self.inference.scores(self.evidence(observed))
        rows = self.engine.rows(np.array(list(labels), np.int64))
        own = scores.at(rows.node)
        return self._learner.fit(rows, own, np.array(list(labels.values()), float)), scores

    def _picks(self, observed: Observations, size: int, model: Model) -> tuple[list[int], dict[int, float]]:
        """Pick beliefs that would infer far more than a sampled label stands for. Favour the next best."""
        if not self.engine.summary.coupled or model.score_coefficient < SCORE[0] / 4:
            return [], {}
        if self.settings.objective == "gate":  # which may end at any batch, before a pick has paid
            return [], {}
        needed = self.labels_needed(observed, self.estimate(observed)) or 0
        left = min(needed, (self.settings.max_labels or math.inf) - len(observed.asked))
        pays = PICK_BAR * self.engine.summary.size / max(left, size)
        floor = max(pays / 2, 1)
        if floor >= TRIAL_LIMIT or left < len(observed.asked):
            return [], {}
        search = Search(size, floor, observed.known(), self.settings.cost == "given", shortlist=True)
        found: list[Candidate] = self.inference.candidates(self.evidence(observed), search)
        picks = [candidate.node for candidate in found if candidate.gain() - 1 >= pays]
        boosts = {candidate.node: min(1 + (candidate.gain() - 1) / pays, 2) for candidate in found}
        return picks[: int(size * PICK_SHARE)], boosts

    def weighting(
        self,
        observed: Observations,
        model: Model,
        scores: BeliefScores,
        picks: list[int],
        boosts: dict[int, float],
    ) -> Weighting:
        known = np.union1d(observed.known(), np.array(picks, np.int64))
        summary, cost = self.engine.summary, self.settings.cost
        boosted = np.array(sorted(boosts), np.int64)
        nodes = np.unique(np.concatenate([scores.nodes, known, boosted]))
        pulls = pull(scores.at(nodes))
        boost = values_at(nodes, boosted, np.array([boosts[node] for node in boosted]), 1.0)
        boost[locate(nodes, known)[0]] = 0

        chances = LEVEL_CHANCES / CHANCE_UNIT
        usual = summary.beliefs @ (0.5 / np.cosh(model.typical / 2)) / summary.size
        spread = np.sqrt(chances * (1 - chances)) / usual
        return Weighting(
            intercepts=fixed_point(model.intercepts),
            coefficients=fixed_point(model.coefficients),
            by_level=WEIGHT_UNIT * (UNIFORM_SHARE + (1 - UNIFORM_SHARE) * spread),
            by_predicate=np.ones(len(summary.beliefs)),
            typical_cost=(summary.least_cost * summary.most_cost) ** 0.5 if cost == "given" else None,
            exceptions=Exceptions(nodes, fixed_point(model.score_coefficient * pulls), boost),
        )

    def _typical_unit(self) -> float:
        summary = self.engine.summary
        return summary.size / summary.slices if self.settings.cost == "entity" else 1

    def _units(
        self,
        observed: Observations,
        sample: WorkingSample,
        weighting: Weighting,
        expansions: Floats,
        room: int,
    ) -> Iterator[Unit]:
        """Yield units in key order. A slice's key is its members' smallest, so no sum by slice is needed."""
        sliced = self.settings.cost == "entity"
        first = sample.smallest(weighting, self.salt(observed, "keys"), room * (SLICE if sliced else 1))
        if sliced:
            names = list(dict.fromkeys(first.slice_name.tolist()))[:room]
            rows = sample.at_places(_slice_places(first.take(np.isin(first.slice_name, names))))
            rows = rows.take(np.argsort(xxhash64(self.salt(observed, "within"), rows.node)))
            units = rows.slice_name
        else:
            rows, names, units = first, first.node.tolist(), first.node
        chances, weights = weighting.weigh(rows)
        for name in names:
            members = np.flatnonzero((units == name) & (weights > 0))
            own, weight = rows.take(members), int(weights[members].sum())
            yield Unit(own, chances[members] / CHANCE_UNIT, len(own), weight, expansions[own.predicate_id])


def _slice_places(rows: Rows) -> Ints:
    """Return the places of all the members of these beliefs' slices."""
    ranks = (rows.subject_rank % rows.slices)[:, None] + rows.slices[:, None] * np.arange(SLICE)
    there = ranks < rows.subject_size[:, None]
    subjects = np.broadcast_to(rows.subject_key[:, None], ranks.shape)
    return np.unique(place_keys(subjects[there], ranks[there]))
