"""MAP scores of one block under evidence, and trials of further evidence."""

import numpy as np

from kgeval_spark.arrays import Floats, Ints, Mask, runs
from kgeval_spark.inference import kernels
from kgeval_spark.inference.block import Block
from kgeval_spark.inference.jobs import PRIOR, TRIAL_LIMIT

SCORE_TOLERANCE = 1e-5
TRIAL_TOLERANCE = 0.005


class Solver:
    """Beliefs are named by their place in the block. A shift is a score less 0.5."""

    def __init__(self, block: Block) -> None:
        beliefs, groundings = len(block.nodes), len(block.weights)
        incidence = kernels.incidence(beliefs, block.starts, block.members, block.signs)
        self._graph = kernels.Incidence._make(
            (block.starts, block.members, block.signs, block.weights.copy(), *incidence, PRIOR)
        )
        self._state = kernels.State(np.zeros(beliefs), np.zeros(beliefs, bool), *np.zeros((3, beliefs)))
        self.implies = np.bincount(block.members[block.signs > 0], minlength=beliefs)
        self._directed = False
        self.extent = np.zeros((beliefs, 2))
        """How far each shift has been below and above 0 since the last reset."""
        self._work = kernels.Work(
            counts=np.zeros(2, np.int64),
            touched=np.zeros(beliefs, np.int64),
            role=np.zeros(beliefs, np.int8),
            scanned=np.zeros(beliefs),
            slack=np.append(np.full(2 * beliefs, 0.5), 0),
            listed=np.zeros(groundings, np.int32),
            is_listed=np.zeros(groundings, bool),
            kept_strain=np.zeros(groundings),
            by_belief=np.zeros((5, beliefs)),
            by_grounding=np.zeros((2, groundings)),
        )
        self._all = (self._graph, self._state, self._work)

    @property
    def shifts(self) -> Floats:
        return self._state.shift

    @property
    def fixed(self) -> Mask:
        return self._state.fixed

    @property
    def weights(self) -> Floats:
        return self._graph.weights

    def reset(self, weights: Floats, directed: bool) -> None:
        """If `directed`, no belief is inferred from its part in a body of several."""
        self.weights[:], self._directed = weights, directed
        for array in (*self._state, self.extent):
            array.fill(0)
        self._work.slack[:-1] = 0.5

    def fix(self, beliefs: Ints, shifts: Floats) -> None:
        """Add evidence and solve."""
        self._state.shift[beliefs] = shifts
        self._state.fixed[beliefs] = True
        kernels.touch(self._state, self._work, beliefs.astype(np.int64))
        kernels.settle(*self._all, SCORE_TOLERANCE, len(self.shifts))
        moved = self._work.touched[: self._work.counts[0]]
        self.extent[moved] = np.maximum(self.extent[moved], self.shifts[moved, None] * [-1, 1])
        kernels.keep(*self._all)

    def load(self, beliefs: Ints, shifts: Floats, fixed: Mask) -> None:
        """Take on the optimum of a larger problem. What holds it there stays as a pull from outside."""
        state = self._state
        state.shift[beliefs], state.fixed[beliefs] = shifts, fixed
        kernels.touch(state, self._work, beliefs.astype(np.int64))
        kernels.keep(*self._all)
        state.outside[:] = -state.pull - 2 * PRIOR * state.shift
        state.pull[:] += state.outside

    def neighbours(self, belief: int) -> Ints:
        """Return the members of a belief's groundings, with repeats."""
        graph = self._graph
        groundings = graph.incident[graph.incident_starts[belief] : graph.incident_starts[belief + 1]]
        starts = graph.starts[groundings]
        return graph.members[runs(starts, graph.starts[groundings + 1] - starts)]

    def are_inferred(self, beliefs: Ints, sure: float) -> Mask:
        return kernels.are_inferred(self._graph, self.shifts, beliefs.astype(np.int64), sure, self._directed)

    def reach(self, beliefs: Ints, counted: Mask, sure: float) -> Ints:
        open_ = counted & ~self.fixed & (np.abs(self.shifts) < sure)
        return kernels.reach(*self._all, beliefs.astype(np.int64), open_, sure)

    def gains(self, beliefs: Ints, counted: Mask, sure: float, tolerance: float = TRIAL_TOLERANCE) -> Ints:
        """Return how many other counted beliefs a false (column 0) or true (1) answer would infer."""
        return kernels.gains(
            *self._all, beliefs.astype(np.int64), counted, sure, self._directed, tolerance, TRIAL_LIMIT
        )

    def inferred_by(self, belief: int, answer: bool, sure: float) -> Ints:
        """Return the other beliefs that this answer would newly infer."""
        kernels.try_answer(*self._all, int(belief), answer - 0.5, TRIAL_TOLERANCE, TRIAL_LIMIT)
        moved = self._work.touched[1 : self._work.counts[0]]
        inferred = moved[self.are_inferred(moved, sure)]
        inferred = inferred[
            ~kernels.are_inferred(self._graph, self._state.kept, inferred, sure, self._directed)
        ]
        kernels.undo(self._state, self._work)
        return inferred
