"""The true beliefs that a release has gained and lost.

A team that has seen the earlier sample may remove the errors in it and spare its true beliefs, which looks
just like a perfect filter. So that sample can show that much was lost, but never that little was. Only
the labels themselves, and draws made after the later release was built, bound the loss from above.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from kgeval_spark.estimation.estimators.domains import Member, estimate_domain
from kgeval_spark.estimation.estimators.intervals import Interval, wilson
from kgeval_spark.estimation.estimators.sequential import accuracy_bounds
from kgeval_spark.estimation.response_error.response import Response

Sample = Mapping[int, Member]
_EARLIER_RISK = 0.2
"""The earlier sample gives a second lower bound, so it gets only this part of the usual chance to miss."""
_LEAST_CHANCE = 1 / 3
"""Once chance makes less than this share of the bounds' width, more labels are not worth asking for."""


class Figure(NamedTuple):
    """A count or a share. It has no value while no sample speaks for it, and its ends are then certain."""

    value: float | None
    low: float
    high: float


@dataclass(frozen=True)
class Part:
    """The kept, the removed or the added beliefs."""

    size: int
    known: Sequence[int]
    response: Response
    sample: Sample  # which had no say in what is in the part

    def true(self, confidence: float, looks: int | None = None) -> Figure:
        """Count the true beliefs. With `looks`, the ends hold however often they are looked at."""
        if not self.size:
            return Figure(0, 0, 0)
        certain = estimate_domain(self.response, self.known, {}, self.size, confidence, 0.5)
        found = estimate_domain(self.response, self.known, self.sample, self.size, confidence)
        least, most = certain.low or 0, certain.high or 0
        if found.accuracy is None:
            return Figure(None, least * self.size, most * self.size)
        share = Interval(found.accuracy, found.low or 0, found.high or 0)
        if looks is not None:
            wide = accuracy_bounds(share, looks, confidence)
            share = replace(
                share, low=max(wide.low, min(least, share.low)), high=min(wide.high, max(most, share.high))
            )
        return Figure(share.value * self.size, share.low * self.size, share.high * self.size)


@dataclass(frozen=True)
class Turnover:
    kept: Part
    removed: Part
    added: Part
    earlier: Interval | None  # the earlier release's accuracy
    earlier_sample: Sample  # its members that were removed
    earlier_weight: float  # of the whole of that sample
    confidence: float

    def gained(self) -> Figure:
        return self.added.true(self.confidence)

    def lost(self, looks: int | None = None) -> Figure:
        direct = self.removed.true(self.confidence, looks)
        found = min(direct, self._difference(looks) or direct, key=lambda one: one.high - one.low)
        value, low = self._by_earlier_sample
        low = min(max(found.low, low), found.high)
        # The earlier sample's estimate may be steered, so it serves only while the others say little.
        if found.value is not None and (value is None or found.high - found.low <= self.unasked / 2):
            value = found.value
        return Figure(None if value is None else min(max(value, low), found.high), low, found.high)

    def loss(self, looks: int, more: int = 0) -> Figure:
        """Bound the share of the earlier true beliefs that was lost, or what `more` labels would show."""
        value, low, high = self._foreseen(looks, more) if more else self.lost(looks)
        if not high:
            return Figure(0, 0, 0)
        before = self._true_before
        share = None if value is None or not before.value else min(value / before.value, 1)
        return Figure(share, low / max(before.high, high), high / max(before.low, high))

    def can_narrow(self, looks: int, more: int = 0) -> bool:
        """Whether labels on removed beliefs would still do much for the bounds, after `more` of them."""
        (_, low, high), found = self._foreseen(looks, more), self.loss(looks, more)
        return high - low > _LEAST_CHANCE * (found.high - found.low) * (self._true_before.value or 0)

    @property
    def unasked(self) -> int:
        """The removed beliefs that may still be drawn."""
        return self.removed.size - len(self.removed.known)

    @cached_property
    def _true_before(self) -> Figure:
        size, found = self.kept.size + self.removed.size, self.earlier
        if found is None:
            return Figure(None, 0, size)
        return Figure(found.value * size, found.low * size, found.high * size)

    @cached_property
    def _known_lost(self) -> float:
        return sum(self.removed.response.values.get(node, 0) for node in self.removed.known)

    @cached_property
    def _share_unasked(self) -> float:
        """The share of true beliefs among the removed that have no label, for planning alone."""
        if (value := self.lost().value) is None:
            return 0.5 if self.earlier is None else self.earlier.value
        return min(max((value - self._known_lost) / max(self.unasked, 1), 0), 1)

    def _foreseen(self, looks: int, more: int) -> Figure:
        """Suppose more labels on removed beliefs, with nothing but chance to widen the bounds."""
        share, rest = self._share_unasked, self.unasked - more
        value, labels = self._known_lost + share * self.unasked, len(self.removed.sample) + more
        if rest <= 0:
            return Figure(value, value, value)
        ends = wilson(share, labels * rest / (labels + rest), self.confidence)
        wide = accuracy_bounds(Interval(share, *ends), looks, self.confidence)
        return Figure(value, value - (share - wide.low) * rest, value + (wide.high - share) * rest)

    def _difference(self, looks: int | None) -> Figure | None:
        """What the earlier release had, less what was kept."""
        before, kept = self._true_before, self.kept.true(self.confidence, looks)
        if before.value is None or kept.value is None:
            return None
        value, (_, least, most) = (
            before.value - kept.value,
            replace(self.removed, sample={}).true(self.confidence),
        )
        low = value - math.hypot(before.value - before.low, kept.high - kept.value)
        high = value + math.hypot(before.high - before.value, kept.value - kept.low)
        # Cut to what is certain, an interval that is far off would pass for a narrow one.
        if not least <= value <= most:
            return None
        return Figure(value, max(low, least), min(high, most))

    @cached_property
    def _by_earlier_sample(self) -> tuple[float | None, float]:
        """Return an estimate and a lower bound. Labels that steered the removal can only lower them."""
        removed, sample = self.removed, self.earlier_sample
        true = sum(one.weight * removed.response.values.get(node, 0) for node, one in sample.items())
        if true <= 0:
            return None, 0.0
        value, low, _ = replace(removed, sample=sample).true(1 - _EARLIER_RISK * (1 - self.confidence))
        # Errors that were removed because they were found swell the sample's part, but not its true ones.
        weight = sum(one.weight for one in sample.values())
        due = removed.size / (self.kept.size + removed.size) * self.earlier_weight
        if weight > due * (1 + 1 / math.sqrt(len(sample))):
            value = true / due * removed.size
        return value, low


def within(sample: Sample, nodes: Sequence[int]) -> dict[int, Member]:
    return {node: sample[node] for node in nodes if node in sample}


def pooled(*samples: Sample) -> dict[int, Member]:
    """Join samples of one part, so that each counts for its effective size (Kish)."""
    joined: dict[int, Member] = {}
    for sample in filter(None, samples):
        weights = [one.weight for one in sample.values()]
        scale = sum(weights) / sum(weight**2 for weight in weights)
        joined |= {node: one._replace(weight=one.weight * scale) for node, one in sample.items()}
    return joined
