"""Bring a few rows of a release to this process. In a local store, that takes no runtime."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgeval_spark.arrays import Ints, locate
from kgeval_spark.estimation.rows import COLUMNS, FEATURE_UNIT, MISSING_PREFIX, Rows
from kgeval_spark.release.local_engine import rows_of
from kgeval_spark.store.details import BuildDetail
from kgeval_spark.store.schemas import SAMPLE_COPIES
from kgeval_spark.store.store import Step, Store


class Lookups:
    def __init__(self, store: Store, build: Step[BuildDetail], judged: bool = True) -> None:
        self._store, self._build = store, build
        self.judging = store.judgings().get(build.release) if judged else None
        added = self.judging.detail.features if self.judging else []
        self.features = [*build.detail.features, *added]
        self.unjudged = [FEATURE_UNIT * name.startswith(MISSING_PREFIX) for name in added]

    def read(self, table: str, columns: Sequence[str], **where: Sequence[Any]) -> pa.Table:
        """The caller bounds the number of rows. Those that a working sample has copied take no scan."""
        found, tables = [], self._store.tables
        copy, key, value = SAMPLE_COPIES.get(table, ("", "", ""))
        for step in self._store.samples(self._build) if list(where) == [key] else ():
            if copy in step.tables and len(where[key]):
                wanted = {"attempt_id": [step.attempt_id], **where}
                rows = tables.read(copy, wanted, list(dict.fromkeys([key, value, *columns])))
                where = {key: list(set(where[key]) - set(rows[key].to_pylist()))}
                found.append(rows.filter(pc.is_valid(rows[value])).select(list(columns)))
        rest = tables.read(table, {"attempt_id": [self._build.attempt_id], **where}, columns)
        return pa.concat_tables([*found, rest])

    def judged(self, columns: Sequence[str], **where: Sequence[Any]) -> pa.Table:
        """Bring rows of `judge_signals`, which are at most MAX_JUDGED, sorted by node."""
        attempts = [self.judging.attempt_id] if self.judging else []
        return self._store.tables.read(
            "judge_signals", {"attempt_id": attempts, **where}, ["node", *columns]
        ).sort_by("node")

    def rows(self, **where: Sequence[Any]) -> Rows:
        """Bring beliefs' numbers, with the build's features alone."""
        return rows_of(self.read("features", COLUMNS, **where), len(self._build.detail.features))

    def with_signal(self, rows: Rows) -> Rows:
        """Put the judge's signal after the build's features."""
        if not self.judging:
            return rows
        added, (places, found) = np.tile(self.unjudged, (len(rows), 1)), locate(self._signal.node, rows.node)
        added[found] = self._signal.features[places[found]]
        return replace(rows, features=np.hstack([rows.features, added]))

    @cached_property
    def _signal(self) -> "_Signal":
        table = self.judged(["features"])
        features = pc.list_flatten(table["features"]).to_numpy().reshape(-1, len(self.unjudged))
        return _Signal(table["node"].to_numpy(), features)


class _Signal(NamedTuple):
    node: Ints
    features: Ints
