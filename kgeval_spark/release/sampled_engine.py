"""The engine of `assisted`, which answers from the working sample and seldom needs the whole scope."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from kgeval_spark.arrays import Ints
from kgeval_spark.estimation.design import working_sample
from kgeval_spark.estimation.design.weighting import WEIGHT_UNIT, Exceptions, Weighting, uniform
from kgeval_spark.estimation.design.working_sample import WorkingSample, large_enough
from kgeval_spark.estimation.engine import Engine, Job, Limit, Order, T
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.rows import NO_BLOCK, Rows, Summary, joined
from kgeval_spark.identity import digest_of
from kgeval_spark.release.held_rows import HeldRows
from kgeval_spark.release.local_engine import first_of
from kgeval_spark.runtime.belief_set import BeliefSet

if TYPE_CHECKING:
    from kgeval_spark.release.release import Release

Placed = Callable[[Ints], tuple[list[Rows], Ints]]
"""Asks other samples about some nodes. Gives rows that are in scope, and the nodes that none can place."""


class SampledEngine:
    """On a large release it shows no blocks, since labels there reach too few beliefs to repay inference."""

    def __init__(
        self,
        release: "Release",
        scope: BeliefSet | None,
        identity: str,
        memo: Memo,
        redrawn: bool,
        placed: Placed | None,
    ) -> None:
        self._release, self._scope, self._identity, self._memo = release, scope, identity, memo
        self.pieces = release.build.detail.pieces
        self.judged = release.judging.detail.samples.get(identity, 0) if release.judging else 0
        self._redrawn, self._salt, self._placed = redrawn and not self.judged, 0, placed
        self._samples: dict[int, WorkingSample] = {}

    @property
    def block_count(self) -> int:
        return self._whole.block_count

    @cached_property
    def summary(self) -> Summary:
        """A judge's features are summed over the sample that it has read."""
        lookups, read = self._release.lookups, self._drawn(self._least).smaller(self._least)
        summary = replace(read.summary, coupled=0) if self._release.large else read.summary
        if not lookups.judging:
            return summary
        added = lookups.with_signal(read.rows).features[:, len(summary.feature_names) :]
        expansions = read.expansions(read.rows.take(slice(0)))[:, None]
        sums = np.zeros((2, len(summary.beliefs), added.shape[1]), np.int64)
        for total, values in zip(sums, (added, added**2), strict=True):
            np.add.at(total, read.rows.predicate_id, values)
            total[:] = np.rint(total * expansions)
        return replace(
            summary,
            feature_names=lookups.features,
            feature_sums=np.hstack([summary.feature_sums, sums[0]]),
            feature_squares=np.hstack([summary.feature_squares, sums[1]]),
        )

    def sample(self, salt: int, size: int) -> WorkingSample:
        """The release has one for all its audits and its judge. Only a simulation's follows the salt."""
        drawn = self._drawn(size)
        if redrawn := self._redrawn and size < drawn.summary.size:
            self._samples, self._salt = self._samples if salt == self._salt else {}, salt
        if size not in self._samples:
            rows = (self._whole.sample(salt, size) if redrawn else drawn.smaller(size)).rows
            rows = replace(rows, features=rows.features[:, : len(drawn.summary.feature_names)])
            own = salt if redrawn else drawn.salt
            self._samples[size] = WorkingSample(self._shown(rows), self.summary, own, size)
        return self._samples[size]

    def rows(self, nodes: Ints) -> Rows:
        drawn = self._drawn(self._least)
        found = drawn.among(nodes)
        if not drawn.is_whole and len(others := np.setdiff1d(nodes, found.node)):
            found = joined([found, self._others(others)])
            found = found.take(np.argsort(found.node))
        return self._shown(found)

    def first(self, order: Order, salt: int, excluded: Ints, count: int) -> Rows:
        sample = large_enough(partial(self.sample, salt), 0, excluded, count)
        if sample.is_whole or order != "random":
            return first_of(sample.rows, order, salt, excluded, count)
        even = uniform(len(self.summary.beliefs), len(self.summary.feature_names), excluded)
        even = replace(even, by_predicate=WEIGHT_UNIT * even.by_predicate)
        # The few known beliefs outside the sample would take a scan, and hardly change the weights.
        return sample.smallest(sample.expanded(even, sample.among(excluded)), salt, count)

    def by_rank(self, weighting: Weighting) -> tuple[Ints, Ints]:
        """A scan serves for as long as the ranking stays, as the newly known are taken off here."""
        if self._drawn(self._least).is_whole:
            return weighting.by_rank(self.sample(0, self.summary.size).rows)
        touched = weighting.exceptions
        moved = touched.offsets != 0
        plain = Exceptions(touched.nodes[moved], touched.offsets[moved], np.ones(moved.sum()))
        ranking = replace(weighting, exceptions=plain)
        terms = ranking.intercepts, ranking.coefficients, plain.nodes, plain.offsets
        key = np.array(digest_of([self._release.version, *(one.tolist() for one in terms)]))
        if not (held := self._memo.get("ranks")) or held["key"] != key:
            counts, digests = self._whole.by_rank(ranking)
            self._memo.put("ranks", held := {"key": key, "counts": counts, "digests": digests})
        counts, digests = ranking.by_rank(self.rows(touched.nodes[touched.boosts == 0]))
        return held["counts"] - counts, held["digests"] ^ digests

    def at_places(self, places: Ints) -> Rows:
        return self._whole.at_places(places)

    def least_likely(self, weighting: Weighting, count: int) -> Rows:
        return self._whole.least_likely(weighting, count)

    def holders(self, nodes: Ints) -> list[int]:
        return self._whole.holders(nodes)

    def on_blocks(
        self, job: Job[T], only: Sequence[int] | None = None, scoped: bool = False, limit: Limit | None = None
    ) -> dict[int, T]:
        return self._whole.on_blocks(job, only, scoped, limit)

    @cached_property
    def _whole(self) -> Engine:
        return self._release.engine(self._scope, self._memo)

    @property
    def _least(self) -> int:
        return self.judged or working_sample.SAMPLE_SIZE

    def _drawn(self, size: int) -> WorkingSample:
        size = max(size, working_sample.SAMPLE_SIZE)
        return self._release.samples.of(self._identity, size, lambda: self._whole)

    def _shown(self, rows: Rows) -> Rows:
        rows = self._release.lookups.with_signal(rows)
        return replace(rows, block_id=np.full(len(rows), NO_BLOCK)) if self._release.large else rows

    def _others(self, nodes: Ints) -> Rows:
        """Return beliefs outside the sample, such as those that were labelled elsewhere."""
        built = len(self._release.build.detail.features)
        if self._release.in_process:
            rows = self._whole.rows(nodes)
            return replace(rows, features=rows.features[:, :built])

        def look_up(new: Ints) -> Rows:
            found, new = self._placed(new) if self._placed else ([], new)
            inside = new.tolist() if self._scope is None else list(self._scope.among(new.tolist()))
            return joined([*found, self._release.lookups.rows(node=inside)])

        return self._held.among(nodes, look_up)

    @cached_property
    def _held(self) -> HeldRows:
        return HeldRows(self._memo.section("outside"), len(self._release.build.detail.features))
