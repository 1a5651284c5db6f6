"""A built release: its beliefs, and the engines over them."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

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
from kgeval_spark.release.lookups import Lookups
from kgeval_spark.release.reader import Accumulator, ReleaseReader
from kgeval_spark.release.sampled_engine import Placed, SampledEngine
from kgeval_spark.release.samples import Samples
from kgeval_spark.runtime.belief_set import BeliefSet, DeferredBeliefSet
from kgeval_spark.runtime.workspace import LOCAL_LIMIT, SMALL, Workspace

if TYPE_CHECKING:
    from kgeval_spark.release.frames import FrameReader

WHOLE = "whole"
"""The identity of a scope that is the whole release."""


class Release:
    def __init__(
        self, workspace: Workspace, name: str | None, engine: str = "auto", judged: bool = True
    ) -> None:
        self.workspace, self.store, self._engine = workspace, workspace.store, engine
        self.build = self.store.build_of(name)
        self.name, self.salt = self.build.release, self.build.detail.salt
        self.lookups, self.samples = Lookups(self.store, self.build, judged), Samples(self.store, self.build)
        self.judging = self.lookups.judging
        if self.name in self.store.pruned():
            raise KgevalError(
                f"--keep-releases has dropped the graph of release {self.name!r}. Its answers and results "
                "are kept. Build it again to go on with it."
            )
        self.fits_in_process = self._within(LOCAL_LIMIT)
        if engine == "local" and not self.fits_in_process:
            limits = " and ".join(f"{most:,} {what}" for what, most in LOCAL_LIMIT.items())
            raise KgevalError(f"This release is too large to run in one process, which holds {limits}.")
        self.small, self.large = self._within(SMALL), self.build.detail.beliefs > SMALL["beliefs"]
        self.in_process = engine == "local" or (engine == "auto" and self.small)
        """Whether all of it is read in this process."""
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

    def unjudged(self) -> "Release":
        return Release(self.workspace, self.name, self._engine, judged=False)

    @cached_property
    def reader(self) -> ReleaseReader:
        return ArrowReader(self.workspace, self.build, self.lookups) if self.in_process else self.frame_reader

    def reader_for(self, table: "Input | SmallTable") -> ReleaseReader:
        """A user's table that is not in this process already needs a runtime, whatever the release's size."""
        return self.reader if isinstance(table, SmallTable) else self.frame_reader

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
        return self.lookups.read("beliefs", ["node", "belief_id", *TRIPLE], node=nodes)

    def row(self, node: int) -> Rows:
        """Return a belief's numbers, whether or not it is in an audit's scope."""
        return self.lookups.with_signal(self.lookups.rows(node=[node]))

    def names(self, terms: Iterable[str]) -> dict[str, str]:
        """Return the readable names that a few terms have."""
        if "names" not in self.build.tables:
            return {}
        rows = self.lookups.read("names", ["term", "name"], term=sorted(set(terms)))
        return {row["term"]: row["name"] for row in rows.to_pylist()}

    def extra_columns(self, nodes: Sequence[int], columns: Sequence[str]) -> dict[int, dict[str, list[str]]]:
        """Return the different values that each of a few beliefs has in some of its rows' columns."""
        found = {}
        for row in self.lookups.read(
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
        memo = memo or Memo()
        return self.reader.engine(scope, memo.section(self.version) if self.judging else memo)

    def sampled_engine(
        self,
        scope: BeliefSet | None,
        identity: str | None,
        memo: Memo | None = None,
        redrawn: bool = False,
        placed: Placed | None = None,
    ) -> Engine:
        """Scopes with one identity share a working sample, unless it is `redrawn` for each salt."""
        return SampledEngine(self, scope, identity or WHOLE, memo or Memo(), redrawn, placed)

    def store_samples(self) -> None:
        """Call this between steps. A release that is read in this process draws its samples again."""
        if not (self.in_process or self.workspace.dry_run):
            self.samples.store(lambda attempt, nodes: self.frame_reader.copy_rows(attempt, nodes))

    def members(self, scope: BeliefSet | None = None) -> BeliefSet:
        return scope or self._stored("features", self.build.attempt_id, lambda: self.reader.members())

    def stored_scope(self, attempt_id: str) -> BeliefSet:
        return self._stored("scopes", attempt_id, lambda: self.reader.stored_scope(attempt_id))

    def seeded(self, settings: Settings) -> Settings:
        """Give each graph its own draws, or a release would be judged on the sample that mended the last."""
        return settings.model_copy(update={"seed": settings.seed + salt_of(self.build.detail.triples)})

    @cached_property
    def frame_reader(self) -> "FrameReader":
        # A round in this process does not wait for PySpark to load.
        from kgeval_spark.release.frames import FrameReader  # noqa: PLC0415

        return FrameReader(self.workspace, self.build, self.lookups)

    def _stored(self, table: str, attempt_id: str, whole: Callable[[], BeliefSet]) -> BeliefSet:
        def among(nodes: Sequence[int]) -> set[int]:
            rows = self.store.tables.read(table, {"attempt_id": [attempt_id], "node": nodes}, ["node"])
            return set(rows["node"].to_pylist())

        return whole() if self.in_process else DeferredBeliefSet(whole, among)

    def _within(self, limits: dict[str, int]) -> bool:
        return all(getattr(self.build.detail, what) <= most for what, most in limits.items())


Homes = Sequence[tuple[Release, list[int]]]
"""Releases, the latest first, each with the nodes that it speaks for."""
