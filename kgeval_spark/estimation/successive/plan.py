"""How many labels a carried audit needs, and in which of the kept, removed and added parts."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from kgeval_spark.arrays import Floats
from kgeval_spark.estimation import goal
from kgeval_spark.estimation.design.sample_size import MIN_SAMPLED
from kgeval_spark.estimation.estimators.des_raj import widened
from kgeval_spark.estimation.estimators.intervals import Interval
from kgeval_spark.estimation.goal import Precision
from kgeval_spark.estimation.response_error.response import Doubt
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.estimation.successive.composite import ADDED, REMOVED, CompositeEstimator
from kgeval_spark.estimation.successive.matched import MatchedSample
from kgeval_spark.estimation.successive.turnover import Turnover

_ROUNDING = 1e-9
_STEP = 0.15
"""A plan grows by this share at a time, so that a large one takes few steps."""
_STRIDE = 6
_REMOVED_MUST_SAVE = 1.2
"""A label on a removed belief finds no error to mend, so such labels must save this much."""


class SuccessivePlan:
    def __init__(
        self,
        settings: Settings,
        composite: CompositeEstimator,
        matched: MatchedSample,
        doubts: tuple[Doubt, Doubt],
        looks: int,
        comparable: bool,
        turnover: Turnover | None = None,
    ) -> None:
        """`composite` is of the whole. `doubts` are about the answers, for the accuracy and the change."""
        self._settings, self._composite, self._matched = settings, composite, matched
        self._doubts, self._looks, self._comparable = doubts, looks, comparable
        self._turnover = turnover
        self._outlook = matched.outlook(float(composite.earlier.value[0]))[:, None]

    @cached_property
    def now(self) -> Precision:
        return self.with_doubts(self._doubts)

    def with_doubts(self, doubts: tuple[Doubt, Doubt]) -> Precision:
        return self._precision(self._composite, doubts, np.zeros(3))

    def labels_needed(self) -> int:
        return self._best[0]

    def allocation(self, size: int) -> Floats:
        """Share a batch among the parts."""
        *_, counts = self._plans(self._matched.room, size)
        if counts[REMOVED] and self._may_spare_removed and (room := self._best[1]).sum() >= size:
            *_, counts = self._plans(room, size)
        return counts

    @property
    def _may_spare_removed(self) -> bool:
        return not (self._matched.trusted or self._settings.aims_at_change)

    @cached_property
    def _best(self) -> tuple[int, Floats]:
        """The labels that are needed, and the room that they are taken from."""
        room = self._matched.room
        plan = self._first_enough(room, math.inf)
        if plan[REMOVED] and self._may_spare_removed:
            spared, most = room * (np.arange(3) != REMOVED), _REMOVED_MUST_SAVE * plan.sum()
            if (without := self._first_enough(spared, int(most) + 1).sum()) <= most:
                return int(without), spared
        return int(plan.sum()), room

    def _first_enough(self, room: Floats, most: float) -> Floats:
        """Return the first plan that reaches the goal, or else the largest."""
        plans: list[Floats] = [np.zeros(3)]

        def enough(more: Floats) -> bool:
            return bool(goal.reached(self._settings, self._after(more)))

        if enough(plans[0]):
            return plans[0]
        for more in self._plans(room, most):
            plans.append(more)
            if len(plans) > _STRIDE:
                if enough(more):
                    break
                plans = [more]
        return plans[min(bisect_left(plans, True, 1, key=enough), len(plans) - 1)]

    def _plans(self, room: Floats, most: float) -> Iterator[Floats]:
        """Yield ever more labels by part, each step to the part where it does most."""
        more, on_change = np.zeros(3), self._settings.aims_at_change
        while (steps := np.minimum(room - more, min(1 + more.sum() * _STEP // 1, most - more.sum()))).any():
            options = more[:, None] + np.column_stack([np.zeros(3), np.diag(steps)])
            composite = self._composite.after(options, self._outlook)
            doubts = composite.doubt(change=False)
            if on_change := on_change and goal.change_wanted(self._settings, self._after(more)):
                doubts = composite.doubt(change=True) + _ROUNDING * doubts
            part = np.argmax(np.where(steps > 0, (doubts[0] - doubts[1:]) / np.maximum(steps, 1), -np.inf))
            if self._turnover and steps[REMOVED] and goal.loss_wanted(self._settings, self._loss(more)):
                part = np.intp(REMOVED)
            more = more + steps * (np.arange(3) == part)
            yield more

    def _after(self, more: Floats) -> Precision:
        if not more.any():
            return self.now
        # More answers lessen the doubt about them, though not its floor.
        sampled = float(self._composite.parts.sampled.sum())
        kept = math.sqrt(max(sampled, 1) / (max(sampled, 1) + more.sum()))

        def lessened(doubt: Doubt) -> Doubt:
            floor = math.sqrt(1 - kept**2) * doubt.floor
            below, above = (math.hypot(kept * side, floor) for side in (doubt.below, doubt.above))
            # The second looks that are still due will have come by then.
            unsure = doubt.unsure_width / (doubt.open_below + doubt.open_above or 1)
            return Doubt(
                below,
                above,
                unsure * doubt.open_below,
                unsure * doubt.open_above,
                doubt.unsure_width,
                doubt.floor,
            )

        doubts = lessened(self._doubts[0]), lessened(self._doubts[1])
        return self._precision(self._composite.after(more[:, None], self._outlook), doubts, more)

    def _precision(
        self, composite: CompositeEstimator, doubts: tuple[Doubt, Doubt], more: Floats
    ) -> Precision:
        labels, room = int(composite.parts.sampled.sum()), self._matched.room - more
        accuracy, change = widened(composite.intervals(change=False)[0], doubts[0]), None
        if self._comparable and (self._settings.aims_at_change or not more.any()):
            change = widened(composite.intervals(change=True)[0], doubts[1], least=-1)
        enough = labels >= MIN_SAMPLED or not room[[REMOVED, ADDED]].any()
        return Precision(
            accuracy, labels, self._looks + bool(more.any()), True, change, enough, self._loss(more)
        )

    def _loss(self, more: Floats) -> Interval | None:
        """Return `Precision.loss`."""
        if not (turnover := self._turnover):
            return None
        count = int(more[REMOVED])
        looks = self._looks + bool(count)
        value, low, high = turnover.loss(looks, count)
        bounds = Interval(low if value is None else value, low, high)
        if not goal.loss_wanted(self._settings, bounds):
            return bounds
        return bounds if count < self._matched.room[REMOVED] and turnover.can_narrow(looks, count) else None
