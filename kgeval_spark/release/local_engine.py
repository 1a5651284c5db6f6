"""The engine for graphs that fit in this process."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgeval_spark.arrays import Ints, locate
from kgeval_spark.estimation.design.weighting import Weighting
from kgeval_spark.estimation.design.working_sample import WorkingSample
from kgeval_spark.estimation.engine import Job, Limit, Order, T
from kgeval_spark.estimation.rows import COLUMNS, NO_BLOCK, SLICE, Rows, Summary
from kgeval_spark.hashing import xxhash64
from kgeval_spark.inference.block import Block

if TYPE_CHECKING:
    from kgeval_spark.inference.runner import Runner


def rows_of(table: pa.Table | pa.RecordBatch, features: int) -> Rows:
    """Read rows of the `features` table, in their order."""
    plain = [table[name].fill_null(NO_BLOCK).to_numpy() for name in COLUMNS[:-1]]
    flat = pc.list_flatten(table["features"]).to_numpy()
    return Rows(*plain, flat.astype(np.int64).reshape(len(table), features))  # type: ignore[call-arg]


def first_of(rows: Rows, order: Order, salt: int, excluded: Ints, count: int) -> Rows:
    if order == "random" and (enough := count + len(excluded)) < len(rows):  # so that few are sorted
        rows = rows.take(np.argpartition(xxhash64(salt, rows.node), enough)[:enough])
    open_ = np.flatnonzero(~np.isin(rows.node, excluded))
    leading = [] if order == "random" else [(rows.cost if order == "cheapest" else -rows.degree)[open_]]
    return rows.take(open_[np.lexsort([xxhash64(salt, rows.node[open_]), *leading])[:count]])


class LocalEngine:
    judged = 0

    def __init__(
        self,
        rows: Rows,
        feature_names: Sequence[str],
        predicates: int,
        blocks: Callable[[], Mapping[int, Block]],
        scope: Ints | None = None,
        pieces: int = 0,
    ) -> None:
        rows = rows.take(np.argsort(rows.node))
        self._rows = rows if scope is None else _renumbered(rows.take(np.isin(rows.node, scope)))
        self._feature_names, self._predicates = feature_names, predicates
        self._read_blocks, self._scope, self.pieces = blocks, scope, pieces
        self._runners: dict[int, Runner] = {}
        self._last_sample: WorkingSample | None = None

    @cached_property
    def summary(self) -> Summary:
        rows = self._rows
        firsts = rows.subject_size[rows.subject_rank == 0]
        return Summary(
            feature_names=self._feature_names,
            beliefs=np.bincount(rows.predicate_id, minlength=self._predicates),
            feature_sums=self._sums(rows.features),
            feature_squares=self._sums(rows.features**2),
            slices=int(((firsts + SLICE - 1) // SLICE).sum()),
            subjects=len(firsts),
            coupled=int((rows.block_id != NO_BLOCK).sum()),
            least_cost=float(rows.cost.min()),
            most_cost=float(rows.cost.max()),
        )

    @property
    def block_count(self) -> int:
        return len(self._blocks)

    def rows(self, nodes: Ints) -> Rows:
        return self._whole.among(nodes)

    def at_places(self, places: Ints) -> Rows:
        return self._whole.at_places(places)

    def sample(self, salt: int, size: int) -> WorkingSample:
        if not (last := self._last_sample) or (last.salt, last.size) != (salt, size):
            last = self._last_sample = self._whole.smaller(size, salt)
        return last

    def least_likely(self, weighting: Weighting, count: int) -> Rows:
        return weighting.least_likely(self._rows, count)

    def by_rank(self, weighting: Weighting) -> tuple[Ints, Ints]:
        return weighting.by_rank(self._rows)

    def first(self, order: Order, salt: int, excluded: Ints, count: int) -> Rows:
        return first_of(self._rows, order, salt, excluded, count)

    def holders(self, nodes: Ints) -> list[int]:
        return [block_id for block_id, block in self._blocks.items() if locate(block.nodes, nodes)[1].any()]

    def on_blocks(
        self, job: Job[T], only: Sequence[int] | None = None, scoped: bool = False, limit: Limit | None = None
    ) -> dict[int, T]:
        results, total = {}, 0
        for block in self._blocks if only is None else only:
            results[block] = job(block, self._runner(block))
            if limit:
                limit.check(total := total + limit.size(results[block]))
        return results

    @cached_property
    def _blocks(self) -> Mapping[int, Block]:
        return self._read_blocks() if self.summary.coupled else {}

    def _runner(self, block_id: int) -> "Runner":
        # numba is slow to load, and a graph without rules needs none.
        from kgeval_spark.inference.runner import Runner  # noqa: PLC0415

        if block_id not in self._runners:
            self._runners[block_id] = Runner(self._blocks[block_id], self._scope)
        return self._runners[block_id]

    @cached_property
    def _whole(self) -> WorkingSample:
        return WorkingSample(self._rows, self.summary, 0, len(self._rows))

    def _sums(self, values: Ints) -> Ints:
        totals = np.zeros((self._predicates, *values.shape[1:]), np.int64)
        np.add.at(totals, self._rows.predicate_id, values)
        return totals


def _renumbered(rows: Rows) -> Rows:
    """Count ranks and sizes within the scope. The rows are sorted by node."""
    _, subjects, sizes = np.unique(rows.subject_key, return_inverse=True, return_counts=True)
    order = np.argsort(subjects, kind="stable")
    ranks = np.empty(len(rows), np.int32)
    ranks[order] = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return replace(rows, subject_rank=ranks, subject_size=sizes[subjects].astype(np.int32))
