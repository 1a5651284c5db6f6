"""The groundings of split components that labels may strain, gathered from the pieces and solved together.

Pieces that only took one another's boundary scores as fixed would settle slowly, as hinges
are far stiffer than the prior. But a grounding that is not strained has no say in the optimum. So the
pieces are told how far their boundary scores have moved, each solves its share and reports what that may
strain, and those groundings are solved as one. Once no score passes the bounds that the pieces have
checked, nothing strained is missing, and the scores are those of the whole component.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from kgeval_spark.arrays import Ints, locate
from kgeval_spark.errors import KgevalError
from kgeval_spark.inference.block import Block, union
from kgeval_spark.inference.jobs import MAX_BOUNDARY, BeliefScores, Bounds, Evidence, Moved, Trace
from kgeval_spark.inference.weights import Tests

if TYPE_CHECKING:
    from kgeval_spark.inference.runner import Runner

Exchange = Callable[[Ints, Moved, Bounds], Mapping[int, Block]]
"""Send scores and bounds to the pieces that hold any of these nodes, and return what each reports."""
TOO_STRAINED = (
    f"The labels strain more than {MAX_BOUNDARY:,} groundings of split components, which is all that the "
    "driver holds. Build the release again with a larger --max-block-size or a lower "
    "--max-groundings-per-head; its answers are kept."
)


class Boundary:
    def __init__(self, checked: Bounds, reports: dict[int, Block]) -> None:
        """`reports` has, by piece, every grounding that scores within `checked` can strain."""
        self.checked, self.reports = checked, reports
        self._runner: Runner | None = None
        self._nodes: Ints = np.zeros(0, np.int64)

    def settle(self, evidence: Evidence, exchange: Exchange) -> tuple[dict[int, BeliefScores], Moved]:
        """Return the scores by the piece that owns them, and as the solver has them."""
        while True:
            runner = self._holding(evidence.nodes)
            scores = runner.scores(evidence)
            wider, passed = self.checked.widened(runner.reached())
            if not len(passed):
                return self._by_owner(scores), runner.moved()
            reports = {**self.reports, **exchange(passed, runner.moved(), wider)}
            if sum(len(report.weights) for report in reports.values()) > MAX_BOUNDARY:
                raise KgevalError(TOO_STRAINED)
            self.checked, self.reports, self._runner = wider, reports, None

    def tests(self, evidence: Evidence) -> Tests:
        """They are complete once the evidence is settled, with any weights: labels can strain each one."""
        return self._holding(evidence.nodes).tests(evidence)

    def trace(self, evidence: Evidence, node: int) -> Trace:
        """Call this once the evidence is settled."""
        return self._holding(evidence.nodes).trace(evidence, node)

    def _holding(self, labelled: Ints) -> "Runner":
        from kgeval_spark.inference.runner import Runner  # noqa: PLC0415 - numba is slow to load

        if self._runner is None or not locate(self._nodes, labelled)[1].all():
            block = union([self.reports[piece] for piece in sorted(self.reports)], labelled)
            self._runner, self._nodes = Runner(block), block.nodes
        return self._runner

    def _by_owner(self, scores: BeliefScores) -> dict[int, BeliefScores]:
        shares = {}
        for piece, report in self.reports.items():
            places, found = locate(scores.nodes, report.nodes[report.owned])
            if len(own := places[found]):
                shares[piece] = scores.take(own)
        return shares
