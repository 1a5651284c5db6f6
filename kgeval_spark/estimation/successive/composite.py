"""Estimate a release, and its change, from the earlier estimate and samples of what differs.

The unknowns are the shares of true beliefs in the unlabelled rest of the kept, removed and added parts. Five
independent sources speak of them. Least squares weighs them by their sizes, and the kept part's fresh sample
also by the share that all sources agree on: weights that followed a source's own answers would bias the
result. Arrays have a column for each domain: the whole, then the predicates.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kgeval_spark.arrays import Floats
from kgeval_spark.estimation.estimators.intervals import Interval, size_for, wilson, z_of
from kgeval_spark.estimation.estimators.variance_floor import TRUST
from kgeval_spark.estimation.successive.occasions import EarlierResult

KEPT, REMOVED, ADDED = range(3)
SILENT = 1e18
"""The doubt of a source that says nothing."""
_GUESS = 4.0
"""The doubt of a part without labels, whose share may be anything from 0 to 1."""
_MOST_GUESSED = 0.05
"""If more than this was removed and has no label, the earlier estimate adds more doubt than it takes away."""
_USUAL = 20
"""A sample's spread is judged as if it had this many more labels like the earlier release's."""
_SHRINK = 4
"""A predicate's few labels are pulled toward what is expected of it by this many made-up ones."""


class Component(NamedTuple):
    value: Floats
    doubt: Floats  # its variance if a label's were 1
    spread: Floats  # a label's variance
    wary_spread: Floats  # the same for a change, which rests on a few labels alone
    below: Floats  # how much lower the truth may lie for reasons other than chance
    above: Floats
    open_below: Floats  # the part of those that comes of beliefs without a verdict
    open_above: Floats
    unsure: Floats  # and the part of both of these that comes of unsure ones

    def whole(self) -> "Component":
        return Component(*(column[:1] for column in self))


class Parts(NamedTuple):
    """Counts, with a row each for KEPT, REMOVED and ADDED."""

    beliefs: Floats
    known: Floats  # labelled, but not by this audit's sample
    known_true: Floats
    sampled: Floats  # with a verdict
    true: Floats
    open: Floats  # drawn, and skipped or unsure
    unsure: Floats

    @property
    def rest(self) -> Floats:
        return self.beliefs - self.known


class LinearEstimate(NamedTuple):
    """A linear estimate, and the pieces of its error."""

    value: Floats
    smoothed: Floats  # errs less where a predicate has few labels, but is not unbiased
    own: Floats  # the standard error that comes of this release's samples
    shared: Floats  # and, with its sign, of the earlier estimate
    below: Floats
    above: Floats
    open_below: Floats
    open_above: Floats
    unsure: Floats
    least: Floats  # as far as the labels themselves allow
    most: Floats


def spread_of(share: Floats) -> Floats:
    share = np.clip(share, 0, 1)
    return share * (1 - share) + TRUST


def spreads_of(true: Floats, count: Floats, earlier: Component) -> tuple[Floats, Floats]:
    """Return `spread` and `wary_spread`. Lucky labels may not look more alike than the earlier ones."""
    usual, wary = (true + _USUAL * earlier.value) / (count + _USUAL), (true + 1) / (count + 2)
    return np.maximum(spread_of(usual), earlier.spread), np.maximum(spread_of(wary), earlier.spread)


def earlier_estimate(earlier_result: EarlierResult) -> Component:
    """Take each interval as Wilson's, and keep apart what guards and skips have moved its ends by."""
    columns = []
    for domain, (accuracy, low, high) in enumerate(earlier_result.figures.T.tolist()):
        if np.isnan(accuracy + low + high):
            accuracy, low, high = earlier_result.figures[0, 0], 0.0, 1.0
        open_ = (0, 0, 0) if domain else earlier_result.open_widths
        half = max(high - low - open_[0] - open_[1], 0) / 2
        size = min(max(size_for(accuracy, min(half, 0.5), earlier_result.confidence), 1e-9), SILENT)
        plain = wilson(accuracy, size, earlier_result.confidence)
        columns.append((accuracy, 1 / size, plain[0] - low, high - plain[1], *open_))
    accuracy, doubt, *widths = np.array(columns).T
    return Component(accuracy, doubt, spread_of(accuracy), spread_of(accuracy), *widths)


@dataclass(frozen=True)
class CompositeEstimator:
    earlier: Component  # the earlier release's accuracy
    gap: Component  # removed minus kept, by the earlier sample
    parts: Parts
    confidence: float

    @cached_property
    def whole(self) -> "CompositeEstimator":
        parts = Parts(*(counts[:, :1] for counts in self.parts))
        return CompositeEstimator(self.earlier.whole(), self.gap.whole(), parts, self.confidence)

    def after(self, more: Floats, shares: Floats) -> "CompositeEstimator":
        """Suppose more labels in each part, with those shares true. For the whole; columns are options."""
        parts = self.parts
        unsure = more * parts.unsure / np.maximum(parts.sampled + parts.open, 1)
        counts = {
            "sampled": more - unsure,
            "true": (more - unsure) * shares,
            "open": unsure,
            "unsure": unsure,
        }
        return replace(self, parts=parts._replace(**{n: getattr(parts, n) + c for n, c in counts.items()}))

    def intervals(self, change: bool) -> list[Interval]:
        """Return each domain's accuracy, or its change."""
        found = self.reading(change)
        if change:
            reach = z_of(self.confidence) * np.hypot(found.own, found.shared)
            low, high = found.value - reach, found.value + reach
        else:
            pairs = zip(found.value, self.effective(found), strict=True)
            low, high = np.array([wilson(share, size, self.confidence) for share, size in pairs]).T
        value = found.smoothed
        figures = value, np.minimum(low - found.below, value), np.maximum(high + found.above, value)
        value, low, high = np.clip(np.clip(figures, found.least, found.most), -float(change), 1)
        below, above = np.minimum(found.open_below, value - low), np.minimum(found.open_above, high - value)
        columns = value, low, high, below, above, np.minimum(found.unsure, below + above)
        return [Interval(*row) for row in np.array(columns).T.tolist()]

    @staticmethod
    def effective(found: LinearEstimate) -> Floats:
        return spread_of(found.value) / np.maximum(found.own**2 + found.shared**2, 1 / SILENT)

    def doubt(self, change: bool) -> Floats:
        """The variance that the sizes lead one to expect. No source is left out, so any label lessens it."""
        doubts = self._with_kept_spread(self._sources.doubt)
        return (self._solved(self.factors(change) * self.parts.rest, doubts) ** 2 * doubts).sum(axis=0)

    def reading(self, change: bool) -> LinearEstimate:
        parts, sources, factors, weights = (
            self.parts,
            self._sources,
            self.factors(change),
            self.weights(change),
        )
        spreads = (sources.wary_spread if change else sources.spread).copy()
        if not change:
            spreads[2 + KEPT] = self._kept_spread * (parts.sampled[KEPT] > 0)
        variances = weights**2 * sources.doubt * spreads
        below, above = sources.below, sources.above
        if change:  # the earlier interval's lean, which narrows one side, says nothing of a difference
            below, above = np.maximum(below, 0), np.maximum(above, 0)
        up, down = np.maximum(weights, 0), np.maximum(-weights, 0)
        constant = (factors * parts.known_true).sum(axis=0)
        ends = factors * np.array([parts.true, parts.rest - parts.sampled + parts.true])
        return LinearEstimate(
            value=constant + (weights * sources.value).sum(axis=0),
            smoothed=constant + (weights * self._smoothed).sum(axis=0),
            own=np.sqrt(variances[1:].sum(axis=0)),
            shared=np.copysign(np.sqrt(variances[0]), weights[0]),
            below=(up * below + down * above).sum(axis=0),
            above=(up * above + down * below).sum(axis=0),
            open_below=(up * sources.open_below + down * sources.open_above).sum(axis=0),
            open_above=(up * sources.open_above + down * sources.open_below).sum(axis=0),
            unsure=((up + down) * sources.unsure).sum(axis=0),
            least=constant + ends.min(axis=0).sum(axis=0),
            most=constant + ends.max(axis=0).sum(axis=0),
        )

    def factors(self, change: bool) -> Floats:
        """Return what one true belief of each part adds to the figure."""
        beliefs = self.parts.beliefs
        factors = np.array([[1], [0], [1]]) / np.maximum(beliefs[KEPT] + beliefs[ADDED], 1)
        if change:
            factors = factors - np.array([[1], [1], [0]]) / np.maximum(beliefs[KEPT] + beliefs[REMOVED], 1)
        return factors

    def weights(self, change: bool) -> Floats:
        """Return what each source is multiplied by."""
        doubts = self._with_kept_spread(self._sources.doubt if change else self._without_guess)
        return self._solved(self.factors(change) * self.parts.rest, doubts)

    def _with_kept_spread(self, doubts: Floats) -> Floats:
        doubts = doubts.copy()
        doubts[2 + KEPT] *= self._kept_spread / self.earlier.spread
        return doubts

    @cached_property
    def _without_guess(self) -> Floats:
        """Leave out a guess at what was removed, once the kept part's own sample says more."""
        doubts, sampled, removed = self._sources.doubt.copy(), self.parts.sampled, self._removed
        outweighed = (removed > _MOST_GUESSED) & (sampled[KEPT] * _GUESS * removed**2 > 1)
        doubts[2 + REMOVED] = np.where(outweighed & (sampled[REMOVED] == 0), SILENT, doubts[2 + REMOVED])
        return doubts

    @cached_property
    def _kept_spread(self) -> Floats:
        """A filter leaves beliefs that are far more alike than they were, so each label says more."""
        weights = self._solved(np.array([[1], [0], [0]]), self._without_guess)
        return spread_of((weights * self._smoothed).sum(axis=0))

    @cached_property
    def _removed(self) -> Floats:
        rest = self.parts.rest
        return rest[REMOVED] / np.maximum(rest[KEPT] + rest[REMOVED], 1)

    def _solved(self, target: Floats, doubts: Floats) -> Floats:
        """Solve by sums over pairs of sources (Cauchy-Binet), which stay exact when a source is silent."""
        precision = 1 / doubts[:-1]
        on_kept, on_removed = np.zeros((2, *precision.shape))
        on_kept[0], on_kept[1], on_kept[2] = 1 - self._removed, -1, 1
        on_removed[0], on_removed[1], on_removed[3] = self._removed, 1, 1
        pairs = on_kept[:, None] * on_removed - on_removed[:, None] * on_kept
        both = precision[:, None] * precision * pairs
        across = target[KEPT] * on_removed - target[REMOVED] * on_kept
        weights = (both * across).sum(axis=1) / ((both * pairs).sum(axis=(0, 1)) / 2)
        return np.vstack([weights, np.broadcast_to(target[ADDED], weights.shape[1:])])

    @cached_property
    def _expected(self) -> Floats:
        """Each part's share in a predicate, if it has moved as the whole part has."""
        parts, before = self.parts, self.earlier.value
        moved = (parts.true[:, :1] - parts.sampled[:, :1] * before[0]) / (parts.sampled[:, :1] + _SHRINK)
        return np.clip(before + moved, 0, 1)

    @cached_property
    def _smoothed(self) -> Floats:
        parts, values = self.parts, self._sources.value.copy()
        if len(self.earlier.value) > 1:
            values[1, 1:] /= 1 + _SHRINK * self.gap.doubt[1:]
            values[2:, 1:] = ((parts.true + _SHRINK * self._expected) / (parts.sampled + _SHRINK))[:, 1:]
        return values

    @cached_property
    def _sources(self) -> Component:
        """Rows: the earlier estimate of the unlabelled rest, the gap, and the three fresh samples."""
        parts, earlier = self.parts, self.earlier
        beliefs, true = (counts[KEPT] + counts[REMOVED] for counts in (parts.beliefs, parts.known_true))
        rest = np.maximum(parts.rest[KEPT] + parts.rest[REMOVED], 1)
        scale = np.maximum(beliefs, 1) / rest
        old = Component(
            (beliefs * earlier.value - true) / rest,
            scale**2 * earlier.doubt,
            earlier.spread,
            earlier.spread,
            *(scale * width for width in earlier[4:]),
        )
        seen, count = parts.sampled > 0, np.maximum(parts.sampled, 1)
        share = np.where(seen, parts.true / count, self._expected)
        unseen = np.full(share.shape, _GUESS)
        unseen[KEPT], unseen[REMOVED] = SILENT, np.where(self.gap.doubt < SILENT, SILENT, _GUESS)
        # A belief without a verdict may be either, and so may every belief of a part that has no label.
        open_ = np.where(seen, parts.open / (count + parts.open), 1)
        ends = open_ * np.clip(share, 0, 1), open_ * np.clip(1 - share, 0, 1)
        spread, wary_spread = spreads_of(parts.true, count, earlier)
        spread[REMOVED] = wary_spread[REMOVED]  # what was removed is often unlike the rest
        fresh = Component(
            share,
            np.where(seen, np.maximum(1 / count - 1 / np.maximum(parts.rest, 1), 1 / SILENT), unseen),
            spread * seen,
            wary_spread * seen,
            *ends,
            *ends,
            parts.unsure / np.maximum(parts.sampled + parts.open, 1),
        )
        stacked = np.empty((len(fresh), 5, share.shape[1]))
        for column, first, second, others in zip(stacked, old, self.gap, fresh, strict=True):
            column[0], column[1], column[2:] = first, second, others
        return Component(*stacked)
