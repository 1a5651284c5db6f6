"""A built release: its beliefs, and the engines over them."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from kgeval_spark.arrays import Ints
from kgeval_spark.errors import KgevalError
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.rows import Rows
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.inputs import Input
from kgeval_spark.files.table import SmallTable
from kgeval_spark.hashing import salt_of
from kgeval_spark.release.arrow import ArrowReader
from kgeval_spark.release.reader import Accumulator, ReleaseReader
from kgeval_spark.runtime.belief_set import BeliefSet
from kgeval_spark.runtime.workspace import LOCAL_LIMIT, SMALL, Workspace


class Release:
    def __init__(self, workspace: Workspace, name: str | None, engine: str = "auto") -> None:
        self.workspace, self.store, self._engine = workspace, workspace.store, engine
        self.build = self.store.build_of(name)
        self.name, self.salt = self.build.release, self.build.detail.salt
        self.judging = self.store.judgings().get(self.name)
        if self.name in self.store.pruned():
            raise KgevalError(
                f"--keep-releases has dropped the graph of release {self.name!r}. Its answers and results "
                "are kept. Build it again to go on with it."
            )
        if engine == "local" and not self._within(LOCAL_LIMIT):
            limits = " and ".join(f"{most:,} {what}" for what, most in LOCAL_LIMIT.items())
            raise KgevalError(f"This release is too large to run in one process, which holds {limits}.")
        self.small = self._within(SMALL)
        if not self.small:
            workspace.expect(self.build.detail.beliefs)

    @property
    def judging_attempt(self) -> str | None:
        """The attempt that gave it a model judge's signal."""
        return self.judging.attempt_id if self.judging else None

    @property
    def version(self) -> str:
        """It changes whenever the beliefs' features do."""
        return " ".join(filter(None, (self.build.attempt_id, self.judging_attempt)))

    def other(self, name: str) -> "Release":
        """Open another release of the store in the same way."""
        return Release(self.workspace, name, self._engine)

    @cached_property
    def reader(self) -> ReleaseReader:
        if self._engine == "local" or (self._engine == "auto" and self.small):
            return ArrowReader(self.workspace, self.build, self.store.tables)
        return self._frame_reader

    def reader_for(self, table: "Input | SmallTable") -> ReleaseReader:
        """A user's table that is not in this process already needs a runtime, whatever the release's size."""
        return self.reader if isinstance(table, SmallTable) else self._frame_reader

    @cached_property
    def predicates(self) -> list[str]:
        rows = sorted(self.store.rows("predicates", [self.build]), key=lambda row: row["predicate_id"])
        return [row["predicate"] for row in rows]

    def ids_of(self, predicates: Sequence[str]) -> Ints:
        """A predicate that this release lacks gets the number of its predicates."""
        ids = {predicate: i for i, predicate in enumerate(self.predicates)}
        return np.array([ids.get(predicate, len(ids)) for predicate in predicates])

    @cached_property
    def rules(self) -> list[dict[str, Any]]:
        """The build's rows of the `rules` table, by rule_id."""
        return sorted(self.store.rows("rules", [self.build]), key=lambda row: row["rule_id"])

    def beliefs(self, nodes: Sequence[int]) -> pa.Table:
        """Return the ids and triples of a few nodes."""
        return self.reader.read("beliefs", ["node", "belief_id", *TRIPLE], node=nodes)

    def row(self, node: int) -> Rows:
        """Return a belief's numbers, whether or not it is in an audit's scope."""
        return self.reader.rows(node=[node])

    def names(self, terms: Iterable[str]) -> dict[str, str]:
        """Return the readable names that a few terms have."""
        if "names" not in self.build.tables:
            return {}
        rows = self.reader.read("names", ["term", "name"], term=sorted(set(terms)))
        return {row["term"]: row["name"] for row in rows.to_pylist()}

    def extra_columns(self, nodes: Sequence[int], columns: Sequence[str]) -> dict[int, dict[str, list[str]]]:
        """Return the different values that each of a few beliefs has in some of its rows' columns."""
        found = {}
        for row in self.reader.read(
            "beliefs", ["node", "sources"], node=nodes if columns else []
        ).to_pylist():
            cells = [dict(source["columns"]) for source in row["sources"]]
            found[row["node"]] = {c: sorted({one[c] for one in cells if one.get(c)}) for c in columns}
        return found

    def accumulate(
        self, into: Sequence[Accumulator], members: Sequence[str], heads: Sequence[str] = ()
    ) -> None:
        """Fill empty accumulators with the groundings that hold one of `members` or end in one of `heads`."""
        if self.build.detail.groundings and (members or heads):
            self.reader.accumulate(into, members, heads)

    def engine(self, scope: BeliefSet | None, memo: Memo | None = None) -> Engine:
        """A scope of None is the whole release, here and elsewhere."""
        return self.reader.engine(scope, memo or Memo())

    def members(self, scope: BeliefSet | None = None) -> BeliefSet:
        return scope or self.reader.members()

    def seeded(self, settings: Settings) -> Settings:
        """Give each graph its own draws, or a release would be judged on the sample that mended the last."""
        return settings.model_copy(update={"seed": settings.seed + salt_of(self.build.detail.triples)})

    @cached_property
    def _frame_reader(self) -> ReleaseReader:
        # A round in this process does not wait for PySpark to load.
        from kgeval_spark.release.frames import FrameReader  # noqa: PLC0415

        return FrameReader(self.workspace, self.build, self.workspace.spark_tables)

    def _within(self, limits: dict[str, int]) -> bool:
        return all(getattr(self.build.detail, what) <= most for what, most in limits.items())
