"""The engine for graphs that fit in this process."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from kgeval_spark.arrays import Ints, locate
from kgeval_spark.estimation.design.weighting import RANKS, Survey, Weighting
from kgeval_spark.estimation.engine import Job, Limit, Order, T
from kgeval_spark.estimation.rows import COLUMNS, NO_BLOCK, SLICE, Rows, Summary
from kgeval_spark.hashing import exponentials, xxhash64
from kgeval_spark.inference.block import Block

if TYPE_CHECKING:
    from kgeval_spark.inference.runner import Runner


def rows_of(table: pa.Table, features: int) -> Rows:
    """Read rows of the `features` table, in their order."""
    plain = [table[name].fill_null(NO_BLOCK).to_numpy() for name in COLUMNS[:-1]]
    flat = table["features"].combine_chunks().flatten().to_numpy()
    return Rows(*plain, flat.astype(np.int64).reshape(len(table), features))  # type: ignore[call-arg]


def in_key_order(rows: Rows, weighting: Weighting, salt: int, count: int) -> Rows:
    weights = weighting.weigh(rows)[1]
    open_ = np.flatnonzero(weights)
    keys = exponentials(salt, rows.node[open_]) / weights[open_]
    first = np.argpartition(keys, count)[:count] if count < len(keys) else np.arange(len(keys))
    return rows.take(open_[first[np.argsort(keys[first])]])


class LocalEngine:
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
        places, found = locate(self._rows.node, nodes)
        return self._rows.take(np.unique(places[found]))

    def at_places(self, places: Ints) -> Rows:
        keys, order = self._by_place
        at, found = locate(keys, places)
        return self._rows.take(np.sort(order[at[found]]))

    def survey(self, weighting: Weighting) -> Survey:
        chances, weights = weighting.weigh(self._rows)
        unknown = weights > 0
        return Survey(
            *(self._sums(values) for values in (unknown.astype(np.int64), chances * unknown, weights))
        )

    def smallest(self, weighting: Weighting, salt: int, count: int) -> Rows:
        return in_key_order(self._rows, weighting, salt, count)

    def least_likely(self, weighting: Weighting, count: int) -> Rows:
        logits, boosts = weighting.logits(self._rows)
        open_ = np.flatnonzero(boosts)
        return self._rows.take(open_[np.argsort(logits[open_], kind="stable")[:count]])

    def by_rank(self, weighting: Weighting) -> tuple[Ints, Ints]:
        open_ = weighting.logits(self._rows)[1] > 0
        ranks, digests = weighting.ranks(self._rows)[open_], np.zeros(RANKS, np.int64)
        np.bitwise_xor.at(digests, ranks, self._rows.node[open_])
        return np.bincount(ranks, minlength=RANKS), digests

    def first(self, order: Order, salt: int, excluded: Ints, count: int) -> Rows:
        rows = self._rows
        open_ = np.flatnonzero(~np.isin(rows.node, excluded))
        leading = [] if order == "random" else [(rows.cost if order == "cheapest" else -rows.degree)[open_]]
        return rows.take(open_[np.lexsort([xxhash64(salt, rows.node[open_]), *leading])[:count]])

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
    def _by_place(self) -> tuple[Ints, Ints]:
        keys = self._rows.place
        order = np.argsort(keys)
        return keys[order], order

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
