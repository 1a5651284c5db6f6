"""What an earlier release's audit hands down to a later one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kgeval_spark.arrays import Floats, Ints
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.estimators.des_raj import expansions
from kgeval_spark.estimation.estimators.intervals import Interval
from kgeval_spark.estimation.observations import Draw
from kgeval_spark.estimation.response_error.response import JudgedBy


@dataclass(frozen=True)
class Pool:
    """A probability sample of a release, sorted by node, with what each belief stands for."""

    nodes: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    weights: Floats = field(default_factory=lambda: np.zeros(0))
    lean: Floats = field(default_factory=lambda: np.zeros(2))
    """Over its releases so far: how many more of its errors were removed than by chance, and the variance."""


def pool_of(draws: Sequence[Draw]) -> Pool:
    samples = sorted((draw for draw in draws if draw.weight), key=lambda draw: draw.node)
    return Pool(np.array([draw.node for draw in samples], np.int64), expansions(samples))


@dataclass(frozen=True)
class EarlierResult:
    """The earlier audit's result."""

    figures: Floats
    """Rows of accuracy, low and high: for the whole, then by the later predicate_id. NaN where none."""
    confidence: float
    pool: Pool
    open_widths: tuple[float, float, float] = (0, 0, 0)  # the whole's, as in `Interval`: below, above, unsure
    judged_by: JudgedBy = "checker"
    looks: int = 0

    def with_whole(self, whole: Interval | None, judged_by: JudgedBy, looks: int) -> "EarlierResult":
        if whole is None:  # as when its answers have been retracted since
            return self.blank()
        figures = np.column_stack([(whole.value, whole.low, whole.high), self.figures[:, 1:]])
        widths = whole.open_below, whole.open_above, whole.unsure_width
        return replace(self, figures=figures, open_widths=widths, judged_by=judged_by, looks=looks)

    def blank(self) -> "EarlierResult":
        """Return it with figures that say nothing."""
        figures = np.array([[0.5], [0], [1]]).repeat(self.figures.shape[1], axis=1)
        return replace(self, figures=figures, open_widths=(0, 0, 0))


@dataclass(frozen=True)
class Occasions:
    """The two audits' scopes, cut in three. An empty part has no engine."""

    earlier_result: EarlierResult
    kept: Engine | None
    removed: Engine | None
    added: Engine | None
    predicate_ids: Ints
    """The later id of each earlier predicate_id, or the number of predicates if it is gone."""
    ask_removed: bool = True
    comparable: bool = True
    """False where the two scopes are unlike, so that a change would mean nothing."""
    drawn_since: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """The earlier audit's draws that came after the later release was built, and so had no say in it."""
