"""A release's working samples: each is drawn once, and stored where drawing it takes a runtime."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from kgeval_spark.arrays import Ints, from_bytes, to_bytes
from kgeval_spark.errors import ConcurrentWriteError
from kgeval_spark.estimation.design.working_sample import WorkingSample
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.rows import COLUMNS, Rows, Summary
from kgeval_spark.hashing import salt_of
from kgeval_spark.store.details import BuildDetail, SampleDetail
from kgeval_spark.store.store import Attempt, Step, Store


class Samples:
    """They hold the build's features alone, so a new judge leaves them as they are."""

    def __init__(self, store: Store, build: Step[BuildDetail]) -> None:
        self._store, self._build = store, build
        self._held: dict[str, WorkingSample] = {}
        self._unstored: dict[str, None] = {}

    def of(self, scope: str, size: int, whole: Callable[[], Engine]) -> WorkingSample:
        """Return a sample of at least this size, from the scope with that identity."""
        found = self.drawn(scope)
        if not (found and (found.size >= size or found.is_whole)):
            # A team may mend what it saw of one release's sample, so the next gets another.
            salt = salt_of("working sample", self._build.detail.triples, scope)
            found, self._unstored[scope] = (
                replace(self._unjudged(whole().sample(salt, size)), salt=salt),
                None,
            )
        self._held[scope] = found
        return found

    def drawn(self, scope: str) -> WorkingSample | None:
        """Return the sample that the scope has already, if it has one."""
        if found := self._held.get(scope) or self._read(scope):
            self._held[scope] = found
        return found

    def nodes(self) -> Ints:
        """Return the members of all that have been used."""
        return np.concatenate([np.zeros(0, np.int64), *(one.rows.node for one in self._held.values())])

    def store(self, copy: Callable[[Attempt, Ints], None]) -> None:
        """Commit a step for each new one, with the copies of its beliefs' rows."""
        for scope in list(self._unstored):
            sample, attempt = self._held[scope], self._store.begin(self._build.release)
            sums = {
                name: np.array(value)
                for name, value in vars(sample.summary).items()
                if name != "feature_names"
            }
            arrays = {**sums, **vars(sample.rows), "features": sample.rows.features.astype(np.int32)}
            attempt.write("samples", [{"arrays": to_bytes(arrays)}])
            copy(attempt, sample.rows.node)
            attempt.commit("sample", SampleDetail(self._build.attempt_id, scope, sample.salt, sample.size))
            del self._unstored[scope]
            self._store.drop_old_samples()

    def _read(self, scope: str) -> WorkingSample | None:
        if not (step := next((s for s in self._store.samples(self._build) if s.detail.scope == scope), None)):
            return None
        if not (stored := self._store.tables.read("samples", {"attempt_id": [step.attempt_id]}, ["arrays"])):
            raise ConcurrentWriteError
        arrays = from_bytes(stored["arrays"][0].as_py())
        rows = Rows(*(arrays.pop(column) for column in COLUMNS))
        sums: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in arrays.items()}
        summary = Summary(self._build.detail.features, **sums)
        rows = replace(rows, features=rows.features.astype(np.int64))
        return WorkingSample(rows, summary, step.detail.salt, step.detail.size)

    def _unjudged(self, sample: WorkingSample) -> WorkingSample:
        names, summary = self._build.detail.features, sample.summary
        sums, squares = (one[:, : len(names)] for one in (summary.feature_sums, summary.feature_squares))
        return replace(
            sample,
            rows=replace(sample.rows, features=sample.rows.features[:, : len(names)]),
            summary=replace(summary, feature_names=names, feature_sums=sums, feature_squares=squares),
        )
