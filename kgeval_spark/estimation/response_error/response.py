"""What people's answers say of the truth. Every figure is made from this, so all are corrected alike."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

from kgeval_spark.estimation.observations import Observations

JudgedBy = Literal["checker", "consensus", "experts"]
Shares = Mapping[int, float]
"""By node, how far a figure moves when that belief turns from false to true."""


class Doubt(NamedTuple):
    """How far the truth may lie from a figure, because its answers may be wrong."""

    below: float = 0.0  # by chance, at the audit's confidence
    above: float = 0.0
    open_below: float = 0.0  # for want of an expert's answer
    open_above: float = 0.0
    unsure_width: float = 0.0  # the part of those two for which an expert was unsure
    floor: float = 0.0  # the part of the chance that more of the same votes cannot lessen


class Response:
    """The answers as they were given. Subclasses allow for errors."""

    corrected = False
    worker_error: float | None = None  # the share of the checkers' true or false votes that are wrong

    def __init__(self, observed: Observations, judged_by: JudgedBy = "checker") -> None:
        self.judged_by, self._labels = judged_by, observed.labels()
        self.chances: dict[int, float] = {node: float(label) for node, label in self._labels.items()}
        """Of being true. A known belief that has none may be either."""
        self.values = self.chances
        """Each has its belief's truth as its mean, so they suit any part of the graph, as chances do not."""

    def doubt(self, shares: Shares) -> Doubt:
        """Shares may be negative, as in a change."""
        if not self.corrected:
            return Doubt()
        up, down = (
            self._doubt({n: sign * a for n, a in shares.items() if sign * a > 0 and n in self.values})
            for sign in (1, -1)
        )
        return Doubt(
            math.hypot(up.below, down.above),
            math.hypot(up.above, down.below),
            up.open_below + down.open_above,
            up.open_above + down.open_below,
            up.unsure_width + down.unsure_width,
            abs(up.floor - down.floor),
        )

    def calibrated(self) -> tuple[float, float]:
        """Return the mean values of the beliefs that were called false, and of those called true."""
        means = []
        for called in (False, True):
            values = [self.values[node] for node, label in self._called().items() if label == called]
            means.append(sum(values) / len(values) if values else float(called))
        return means[0], means[1]

    def _called(self) -> Mapping[int, bool]:
        return self._labels

    def _doubt(self, shares: Shares) -> Doubt:
        return Doubt()
