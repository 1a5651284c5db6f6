"""The driver's view of inference: the scores that labels have moved, kept block by block."""

from dataclasses import dataclass, replace

import numpy as np

from kgeval_spark.arrays import Floats, Ints, Mask, locate
from kgeval_spark.estimation.engine import Engine, Limit
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.rows import NO_BLOCK, Rows
from kgeval_spark.estimation.shortlists import Shortlists
from kgeval_spark.inference.block import Block
from kgeval_spark.inference.boundary import TOO_STRAINED, Boundary
from kgeval_spark.inference.candidates import Candidate
from kgeval_spark.inference.jobs import (
    MAX_BOUNDARY,
    MAX_MOVED,
    NO_SCORES,
    NO_TRACE,
    BeliefScores,
    Bounds,
    Ceilings,
    Evidence,
    Moved,
    Search,
    Trace,
    joined,
)
from kgeval_spark.inference.weights import Tests, learned

Solved = dict[int, tuple[str, BeliefScores]]
"""By block: a digest that changes when its scores may, and the scores of the beliefs that it owns."""


@dataclass(frozen=True)
class Inferred:
    """The unlabelled beliefs in scope whose score has passed the threshold."""

    rows: Rows
    values: Floats
    steps: Ints

    def take(self, which: Mask) -> "Inferred":
        return Inferred(self.rows.take(which), self.values[which], self.steps[which])


class Inference:
    def __init__(self, engine: Engine, solved: Solved, memo: Memo) -> None:
        self._engine, self._memo = engine, memo
        self.solved = solved
        checked = memo.get("bounds") or {"nodes": np.zeros(0, np.int64), "extent": np.zeros((0, 2))}
        self._boundary = Boundary(
            Bounds(**checked), {b: Block.from_arrays(arrays) for b, arrays in memo.of_kind("seam").items()}
        )
        self._shortlists = Shortlists(engine, memo)
        self._learned: tuple[str, Ceilings] = ("", ())

    def ceilings(self, evidence: Evidence) -> Ceilings:
        """Return what the labels say of the rules' weights. All scores, past steps' too, are under these."""
        if evidence.spread == "cascade":
            return ()
        if (digest := evidence.digest()) != self._learned[0]:
            whole, split = self._by_block(evidence)
            tests = self._tests(whole)
            if len(split.nodes):
                # The weights that are known so far will mostly hold, so this solution is seldom wasted.
                self._settle(replace(split, ceilings=learned([*tests, self._boundary.tests(split)])))
                tests.append(self._boundary.tests(split))
            self._learned = digest, learned(tests)
        return self._learned[1]

    def scores(self, evidence: Evidence) -> BeliefScores:
        """Solve only the blocks that a change in the evidence reaches. The result is sorted by node."""
        whole, split = self._by_block(self._weighed(evidence))
        digests = {block: share.digest() for block, share in whole.items()}
        solved = {b: self.solved[b] for b in whole if b in self.solved and self.solved[b][0] == digests[b]}
        if stale := {block: share for block, share in whole.items() if block not in solved}:
            limit = _moved(sum(len(scores.nodes) for _, scores in solved.values()))
            found = self._engine.on_blocks(
                lambda block, runner: runner.scores(stale[block]), list(stale), limit=limit
            )
            solved |= {block: (digests[block], scores) for block, scores in found.items()}
        solved |= {piece: (scores.digest(), scores) for piece, scores in self._settle(split)[0].items()}
        self.solved = solved
        every = joined([NO_SCORES, *(scores for _, scores in solved.values())])
        _moved(0).check(len(every.nodes))
        return every.take(np.argsort(every.nodes))

    def inferred(self, evidence: Evidence) -> Inferred:
        found = self.scores(evidence)
        sure = (np.abs(found.scores - 0.5) >= evidence.sure) & ~np.isin(found.nodes, evidence.nodes)
        if evidence.spread != "soft":
            sure &= found.fixed_at >= 0
        rows = self._engine.rows(found.nodes[sure])
        places, _ = locate(found.nodes, rows.node)
        return Inferred(rows, np.rint(found.scores[places]), found.fixed_at[places])

    def candidates(self, evidence: Evidence, search: Search) -> list[Candidate]:
        whole, split = self._by_block(self._weighed(evidence))
        return self._shortlists.best(whole, split.take(slice(0)), self._settle(split)[1], search)

    def trace(self, evidence: Evidence, node: int, block: int) -> Trace:
        """Solve again the block that owns a belief, as the kept scores are too coarse to check by hand."""
        whole, split = self._by_block(self._weighed(evidence))
        if (share := whole.get(block)) is not None:
            return self._engine.on_blocks(lambda _, runner: runner.trace(share, node), [block])[block]
        if block == NO_BLOCK or block >= self._engine.pieces or not len(split.nodes):
            return NO_TRACE
        self._settle(split)
        return self._boundary.trace(split, node)

    def _weighed(self, evidence: Evidence) -> Evidence:
        return replace(evidence, ceilings=self.ceilings(evidence))

    def _tests(self, whole: dict[int, Evidence]) -> list[Tests]:
        """Visit only the blocks whose labels have changed, and that have enough to fill a grounding."""
        digests = {block: share.digest() for block, share in whole.items() if len(share.nodes) > 1}
        known = {block: arrays["digest"] for block, arrays in self._memo.of_kind("tests").items()}
        if stale := {block: whole[block] for block in digests if known.get(block) != digests[block]}:
            found = self._engine.on_blocks(lambda block, runner: runner.tests(stale[block]), list(stale))
            for block, tests in found.items():
                self._memo.put("tests", {"digest": np.array(digests[block]), **vars(tests)}, block)
        kept = self._memo.of_kind("tests")
        return [Tests(*(kept[block][name] for name in Tests.__annotations__)) for block in digests]

    def _by_block(self, evidence: Evidence) -> tuple[dict[int, Evidence], Evidence]:
        """Return the labels of each block of whole components, and those of all split components."""
        rows, pieces = self._engine.rows(evidence.nodes), self._engine.pieces
        blocks = rows.block_id[locate(rows.node, evidence.nodes)[0]]
        whole = {int(b): evidence.take(np.flatnonzero(blocks == b)) for b in np.unique(blocks) if b >= pieces}
        return whole, evidence.take(np.flatnonzero((blocks != NO_BLOCK) & (blocks < pieces)))

    def _settle(self, evidence: Evidence) -> tuple[dict[int, BeliefScores], Moved]:
        if not len(evidence.nodes):
            return {}, Moved(evidence.nodes, np.zeros(0), np.zeros(0, bool))
        boundary, checked, reports = self._boundary, self._boundary.checked, self._boundary.reports
        settled = boundary.settle(evidence, self._exchange)
        if boundary.checked is not checked:
            self._memo.put("bounds", vars(boundary.checked))
            for piece, report in boundary.reports.items():
                if report is not reports.get(piece):
                    self._memo.put("seam", vars(report), piece)
        return settled

    def _exchange(self, nodes: Ints, moved: Moved, bounds: Bounds) -> dict[int, Block]:
        limit = Limit(lambda report: len(report.weights), MAX_BOUNDARY, TOO_STRAINED)
        return self._engine.on_blocks(
            lambda _, runner: runner.report(moved, bounds), self._engine.holders(nodes), limit=limit
        )


def _moved(held: int) -> Limit:
    return Limit(
        lambda scores: len(scores.nodes),
        MAX_MOVED - held,
        f"The labels move more than {MAX_MOVED:,} scores, which is all that the driver holds. "
        "Build the release again with fewer or lighter rules; its answers are kept.",
    )
