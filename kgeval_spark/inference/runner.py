"""Answer the driver's requests for one block. This runs on an executor, or in process."""

from functools import cached_property

import numpy as np

from kgeval_spark.arrays import Floats, Ints, Mask, locate
from kgeval_spark.inference.block import Block, make_block
from kgeval_spark.inference.candidates import Candidate
from kgeval_spark.inference.jobs import (
    MAX_BOUNDARY,
    BeliefScores,
    Bounds,
    Evidence,
    Moved,
    Search,
    Trace,
    rounded_out,
)
from kgeval_spark.inference.ranking import best_candidates
from kgeval_spark.inference.solver import Solver
from kgeval_spark.inference.tracing import sources_of
from kgeval_spark.inference.weights import Tester, Tests, lowered
from kgeval_spark.rules.model import MAX_BODY_ATOMS

_MOVED = 1e-3
_SENT_DIGITS = 4


class Runner:
    """Results depend on the request alone. State is kept only to skip the steps already solved."""

    def __init__(self, block: Block, scope: Ints | None = None) -> None:
        self._block = block
        self._solver = Solver(block)
        self._counted: Mask = (
            np.ones(len(block.nodes), bool) if scope is None else np.isin(block.nodes, scope)
        )
        self._fixed_at = np.full(len(block.nodes), -1, np.int32)
        self._inferred = np.zeros(len(block.nodes))
        self._before = np.zeros(len(block.nodes))
        self._solved = (0, "")

    def scores(self, evidence: Evidence) -> BeliefScores:
        self._solve(evidence)
        labelled = self._places(evidence.nodes)
        shifts = self._solver.shifts.copy()
        if evidence.spread == "soft":
            shifts[labelled] = self._before[labelled]
        else:
            shifts = np.where(self._fixed_at >= 0, self._inferred, shifts)
        listed = np.abs(shifts) >= _MOVED
        listed[labelled] = True
        return BeliefScores(
            self._block.nodes[listed], np.clip(shifts[listed] + 0.5, 0, 1), self._fixed_at[listed]
        )

    def tests(self, evidence: Evidence) -> Tests:
        return self._tester.tests(evidence)

    def candidates(self, evidence: Evidence, search: Search) -> list[Candidate]:
        self._solve(evidence)
        return best_candidates(self._block, self._solver, self._counted, evidence.sure, search)

    def trace(self, evidence: Evidence, node: int) -> Trace:
        self._solve(evidence)
        block, solver, place = self._block, self._solver, self._places(np.array([node]))
        start = place[~np.isin(block.nodes[place], evidence.nodes)]
        step = int(self._fixed_at[start].max(initial=-1))
        if evidence.spread == "cascade":
            shifts = np.where(self._fixed_at >= 0, self._inferred, 0)
            givers = self._places(evidence.nodes[evidence.steps == step])
            sources: Ints = np.array([v for v in givers if start[0] in solver.neighbours(v)][:1], np.int64)
            hops: Ints = np.ones(len(sources), np.int64)
        else:
            if step >= 0:
                # Once fixed, it strains nothing, so go back to the moment before.
                self._solve(evidence.take(np.flatnonzero(evidence.steps < step)))
                now = evidence.steps == step
                solver.fix(self._places(evidence.nodes[now]), evidence.values[now] - 0.5)
            shifts = solver.shifts
            sources, hops = sources_of(block, solver.weights, shifts, solver.fixed, start)
        listed = np.flatnonzero(shifts)
        scores = BeliefScores(block.nodes[listed], shifts[listed] + 0.5, self._fixed_at[listed])
        self._reset()
        return Trace(scores, step >= 0, block.nodes[sources], hops)

    def moved(self) -> Moved:
        """The scores after the last step that was solved."""
        shifts = np.round(self._solver.shifts, _SENT_DIGITS)
        listed = np.flatnonzero(shifts)
        return Moved(self._block.nodes[listed], shifts[listed], self._solver.fixed[listed])

    def reached(self) -> Bounds:
        """How far the scores went over all steps."""
        listed = self._solver.extent.any(axis=1)
        return Bounds(self._block.nodes[listed], self._solver.extent[listed])

    def report(self, moved: Moved, bounds: Bounds) -> Block:
        """For a piece: the groundings that scores within the bounds, or what they move here, can strain."""
        block, solver = self._block, self._solver
        self._reset()
        places, found = locate(block.nodes, moved.nodes)
        solver.fix(places[found], moved.shifts[found])
        places, found = locate(block.nodes, bounds.nodes)
        extent = rounded_out(solver.extent)
        extent[places[found]] = np.maximum(extent[places[found]], bounds.extent[found])
        worst = np.add.reduceat(extent[block.members, (block.signs > 0).astype(np.int8)], block.starts[:-1])
        strained = np.flatnonzero(worst + 1 - np.diff(block.starts) / 2 > 0)
        return block.part(strained[: MAX_BOUNDARY + 1], places[found])  # one too many is enough to refuse

    def candidates_at(self, moved: Moved, terms: Evidence, search: Search) -> list[Candidate]:
        """For a piece: the gains that its own groundings give, from the scores of the whole component."""
        self._reset(terms)
        places, found = locate(self._block.nodes, moved.nodes)
        places, shifts = places[found], moved.shifts[found]
        # What inferred a boundary belief is mostly in its owner, and would not give way to a trial.
        held = ~self._block.owned[places] & (np.abs(shifts) >= terms.sure)
        self._solver.load(places, shifts, moved.fixed[found] | held)
        return best_candidates(self._block, self._solver, self._counted, terms.sure, search)

    @cached_property
    def _tester(self) -> Tester:
        return Tester(self._block)

    def _reset(self, terms: Evidence | None = None) -> None:
        weights = lowered(self._block.weights, self._block.rules, terms.ceilings if terms else ())
        self._solver.reset(weights, directed=terms is not None and terms.spread == "fixed")
        self._fixed_at.fill(-1)
        self._solved = (0, "")

    def _solve(self, evidence: Evidence) -> None:
        done, digest = self._solved
        whole_steps = done >= len(evidence.steps) or evidence.steps[done] != evidence.steps[done - 1]
        if not (done and whole_steps and evidence.take(slice(done)).digest() == digest):
            done = 0
            self._reset(evidence)
        for step in np.unique(evidence.steps[done:]):
            now = evidence.steps == step
            labelled, answers = self._places(evidence.nodes[now]), evidence.values[now] - 0.5
            if evidence.spread == "cascade":
                self._cascade(labelled, answers, step)
                continue
            self._before[labelled] = self._solver.shifts[labelled]
            self._solver.fix(labelled, answers)
            if evidence.spread == "fixed":
                shifts = self._solver.shifts
                inferred = np.flatnonzero((np.abs(shifts) >= evidence.sure) & ~self._solver.fixed)
                inferred = inferred[self._solver.are_inferred(inferred, evidence.sure)]
                self._fixed_at[inferred] = step
                self._inferred[inferred] = np.sign(shifts[inferred]) / 2
                self._solver.fix(inferred, self._inferred[inferred])
        self._solved = (len(evidence.nodes), evidence.digest())

    def _cascade(self, labelled: Ints, shifts: Floats, step: int) -> None:
        self._fixed_at[labelled], self._inferred[labelled] = step, shifts
        for belief, shift in zip(labelled, shifts, strict=True):
            near = self._solver.neighbours(belief)
            near = near[self._fixed_at[near] < 0]
            self._fixed_at[near], self._inferred[near] = step, shift
            self._solver.extent[near, 0] = _MOVED
        # A label crosses every grounding that it is in, as if it could strain the longest alone.
        self._solver.extent[labelled] = MAX_BODY_ATOMS / 2

    def _places(self, nodes: Ints) -> Ints:
        places, found = locate(self._block.nodes, nodes)
        return places[found]


def compile_kernels() -> None:
    """Run every kernel once, which fills numba's cache on disk for later commands."""
    one, both = np.zeros(1, np.int64), np.arange(2)
    runner = Runner(make_block(one, one + 2, both, np.zeros(2, bool), np.ones(1), one, both))
    runner.scores(evidence := Evidence(one, np.ones(1), one, 0.8, "soft"))
    nothing = Moved(one[:0], np.zeros(0), np.zeros(0, bool))
    runner.candidates_at(nothing, evidence, Search(1, 0.0, one[:0], False, shortlist=True))
