"""Beliefs' numbers that took a scan to find, kept for later rounds."""

from collections.abc import Callable

import numpy as np

from kgeval_spark.arrays import Ints
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.rows import COLUMNS, Rows, joined
from kgeval_spark.release.local_engine import rows_of
from kgeval_spark.store.schemas import SCHEMAS


class HeldRows:
    def __init__(self, memo: Memo, features: int) -> None:
        self._memo, self._held = memo, rows_of(SCHEMAS["features"].empty_table(), features)
        self._looked_up: Ints = np.zeros(0, np.int64)
        for arrays in memo.of_kind("rows").values():
            self._hold(Rows(*(arrays[column] for column in COLUMNS)), arrays["looked_up"])

    def among(self, nodes: Ints, look_up: Callable[[Ints], Rows]) -> Rows:
        """Return those that there are, sorted by node. No node is looked up twice."""
        if len(new := np.setdiff1d(nodes, self._looked_up)):
            self._add(look_up(new), new)
        return self._held.take(np.isin(self._held.node, nodes))

    def add(self, rows: Rows) -> None:
        if len(new := rows.take(~np.isin(rows.node, self._looked_up))):
            self._add(new, new.node)

    def _add(self, rows: Rows, looked_up: Ints) -> None:
        self._memo.put("rows", {**vars(rows), "looked_up": looked_up}, len(self._memo.of_kind("rows")))
        self._hold(rows, looked_up)

    def _hold(self, rows: Rows, looked_up: Ints) -> None:
        held = joined([self._held, rows])
        self._held = held.take(np.unique(held.node, return_index=True)[1])
        self._looked_up = np.union1d(self._looked_up, looked_up)
