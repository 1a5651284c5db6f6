"""Intervals for a share, and how many labels they need."""

import math
from dataclasses import dataclass, replace
from functools import cache
from statistics import NormalDist

import scipy


@dataclass(frozen=True)
class Interval:
    """An accuracy or a change, and what the width of its interval is made of."""

    value: float
    low: float
    high: float
    open_below: float = 0.0  # how much lower it is if every belief without a verdict is false
    open_above: float = 0.0
    unsure_width: float = 0.0  # the part of those two that further samples will have as well
    floor: float = 0.0  # the chance, each way, that more of the same votes cannot lessen

    @property
    def skipped_width(self) -> float:
        return max(self.open_below + self.open_above - self.unsure_width, 0)

    @property
    def by_chance(self) -> tuple[float, float]:
        """How far the ends lie below and above, apart from what is open."""
        return self.value - self.open_below - self.low, self.high - self.open_above - self.value

    @property
    def reducible(self) -> float:
        """The part of the half-width that more labels can take away."""
        return math.sqrt(max(max(self.high - self.low - self.unsure_width, 0) ** 2 / 4 - self.floor**2, 0))

    def narrowed(self, factor: float) -> "Interval":
        """Suppose `factor` times as many labels, with answers like those so far and none skipped."""
        open_ = self.open_below + self.open_above
        stays = (self.unsure_width + self.skipped_width / factor) / open_ if open_ else 1
        down, up = (max(side, 0) for side in self.by_chance)
        # The floor lies to each side as the chance does.
        lasting = min(2 * self.floor / (down + up or 1), 1) ** 2
        scale = math.sqrt(lasting + (1 - lasting) / factor)
        below, above = stays * self.open_below, stays * self.open_above
        low, high = self.value - below - scale * down, self.value + above + scale * up
        return replace(self, low=low, high=high, open_below=below, open_above=above)


@cache
def z_of(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)


def wilson(share: float, size: float, confidence: float, surprise: float = 0.0) -> tuple[float, float]:
    """`size` is an effective sample size, so it need not be whole.

    Wilson's interval leans away from the common answer, as far as one rare answer would move a plain sample.
    A rare answer among beliefs that were seldom drawn moves the estimate by `surprise`, which may be more.
    """
    if size <= 0:
        return 0.0, 1.0
    share, k = min(max(share, 0.0), 1.0), z_of(confidence) ** 2 / size
    centre = (share + k / 2) / (1 + k)
    half = math.sqrt(k * share * (1 - share) + k * k / 4) / (1 + k)
    if (beyond := abs(surprise) - max(math.copysign(1, surprise) * (2 * share - 1), 0) / size) > 0:
        lean, spread = k * size * beyond / 2, share * (1 - share)
        centre -= math.copysign(lean, surprise) * spread / (spread + k)
        half = math.hypot(half, lean)
    return max(min(centre - half, share), 0.0), min(max(centre + half, share), 1.0)


def size_for(share: float, margin: float, confidence: float) -> float:
    """Return the effective sample size at which the interval's half-width equals the margin."""
    if margin <= 0:
        return math.inf
    spread, squared = share * (1 - share), margin * margin
    root = math.sqrt((spread - 2 * squared) ** 2 + squared * (1 - 4 * squared))
    return z_of(confidence) ** 2 * (spread - 2 * squared + root) / (2 * squared)


def jeffreys(share: float, size: float, confidence: float) -> tuple[float, float]:
    """Wilson's interval reaches much too far from a share near 0 or 1, where this one does not."""

    tail = (1 - confidence) / 2
    low, high = scipy.special.betaincinv(
        share * size + 0.5, (1 - share) * size + 0.5, (tail, 1 - tail)
    ).tolist()
    return min(low, share), max(high, share)
