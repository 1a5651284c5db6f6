"""What the driver asks of a block, and what comes back."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, TypeVar

import numpy as np

from kgeval_spark.arrays import Floats, Ints, Mask, locate

_Columns = TypeVar("_Columns")
PRIOR = 0.05
STRAINED = 1e-12
"""A smaller distance to satisfaction is rounding."""
MAX_MOVED = 2_000_000
"""The driver holds the scores that labels have moved, up to this many."""
MAX_BOUNDARY = 2_000_000
"""It also holds the groundings of split components that labels may strain, up to this many."""
_UNMOVED = 1e-5
_BOUND_STEP = 0.25
TRIAL_LIMIT = 2_000
"""A trial moves at most this many beliefs, so that one dense cluster cannot make gains quadratic."""

Spread = Literal["soft", "fixed", "cascade"]
"""How labels reach other beliefs. `soft` is PSL. So is `fixed`, but what a step infers is evidence from
then on, as in the paper's loop. As that is never taken back, it infers only a grounding's head, or its body
if that is one belief. `cascade` copies a label to its neighbours that have none."""
Ceilings = tuple[tuple[int, float], ...]
"""The rules that labels contradict, by id, each with the most that a grounding of it may weigh."""


@dataclass(frozen=True)
class Evidence:
    """Labels, in the order of the steps that gave them. The labels of one step are solved together."""

    nodes: Ints
    values: Floats
    steps: Ints
    threshold: float
    spread: Spread
    ceilings: Ceilings = ()

    @property
    def sure(self) -> float:
        """How far from 0.5 a score must be to count as inferred."""
        return self.threshold - 0.5 - 1e-9

    def take(self, rows: Ints | slice) -> "Evidence":
        return replace(self, nodes=self.nodes[rows], values=self.values[rows], steps=self.steps[rows])

    def digest(self) -> str:
        terms = map(np.array, ([self.threshold], self.spread, self.ceilings))
        return _digest(self.nodes, self.values, self.steps, *terms)


@dataclass(frozen=True)
class BeliefScores:
    """The labelled beliefs and those that labels have moved. Every other score is 0.5.

    A labelled belief has the score that it had before its step, which is what a model may learn from.
    `fixed_at` is the step that fixed an inferred belief, or -1.
    """

    nodes: Ints
    scores: Floats
    fixed_at: Ints

    def digest(self) -> str:
        return _digest(self.nodes, self.scores, self.fixed_at)

    def take(self, which: Ints) -> "BeliefScores":
        return BeliefScores(self.nodes[which], self.scores[which], self.fixed_at[which])

    def at(self, nodes: Ints) -> Floats:
        return values_at(nodes, self.nodes, self.scores, 0.5)


NO_SCORES = BeliefScores(np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.int32))


@dataclass(frozen=True)
class Trace:
    """Where one belief's score comes from.

    `scores` are unrounded, with the labelled beliefs at their answers. If inference fixed the belief, they
    are those of that moment. `sources` are the fixed beliefs that reach it, nearest first.
    """

    scores: BeliefScores
    fixed: bool
    sources: Ints
    hops: Ints


NO_TRACE = Trace(NO_SCORES, False, NO_SCORES.nodes, NO_SCORES.nodes)


@dataclass(frozen=True)
class Moved:
    """Scores as shifts from 0.5, sorted by node, with the labelled beliefs at their answers."""

    nodes: Ints
    shifts: Floats
    fixed: Mask


@dataclass(frozen=True)
class Bounds:
    """How far scores may go below (column 0) and above (1) 0.5, sorted by node. Others stay at 0.5."""

    nodes: Ints
    extent: Floats

    def widened(self, reached: "Bounds") -> tuple["Bounds", Ints]:
        """Return bounds that hold those too, and the nodes that were outside these."""
        nodes = np.union1d(self.nodes, reached.nodes)
        old, new = np.zeros((2, len(nodes), 2))
        old[np.searchsorted(nodes, self.nodes)] = self.extent
        new[np.searchsorted(nodes, reached.nodes)] = rounded_out(reached.extent)
        extent = np.maximum(old, new)
        listed = extent.any(axis=1)
        return Bounds(nodes[listed], extent[listed]), nodes[(new > old).any(axis=1)]


def rounded_out(extent: Floats) -> Floats:
    """Coarse bounds seldom need to be widened again."""
    return np.ceil(np.maximum(extent - _UNMOVED, 0) / _BOUND_STEP) * _BOUND_STEP


@dataclass(frozen=True)
class Search:
    """A request for a block's best candidates."""

    count: int
    floor: float
    excluded: Ints
    given_costs: bool
    most_cost: float = np.inf
    shortlist: bool = False  # try only the `count` beliefs that reach the most at first hand


def values_at(wanted: Ints, nodes: Ints, values: Floats, otherwise: float) -> Floats:
    places, found = locate(nodes, wanted)
    result = np.full(len(wanted), otherwise)
    result[found] = values[places[found]]
    return result


def joined(parts: Sequence[_Columns]) -> _Columns:
    """Put dataclasses of arrays end to end."""
    kind: Any = type(parts[0])
    return kind(*(np.concatenate([getattr(part, one.name) for part in parts]) for one in fields(kind)))


def _digest(*parts: np.ndarray) -> str:
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()[:24]
