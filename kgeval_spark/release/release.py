"""A built release: its beliefs, and the engines over them."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa

from kgeval_spark.arrays import Ints
from kgeval_spark.errors import ConcurrentWriteError, KgevalError
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.rows import COLUMNS, Rows
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.hashing import salt_of
from kgeval_spark.inference.block import Block
from kgeval_spark.release.local_engine import LocalEngine, rows_of
from kgeval_spark.runtime.workspace import Workspace
from kgeval_spark.store.store import Step

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Nodes: TypeAlias = "pa.Table | DataFrame"
"""A table with a `node` column: on the driver if the release is small, and otherwise on Spark."""

SMALL = {"beliefs": 1_000_000, "groundings": 2_000_000}
"""Up to here Spark's overhead is the whole cost of a round."""
LOCAL_LIMIT = {"beliefs": 5_000_000, "groundings": 20_000_000}
ENGINES = ("auto", "spark", "local")


class Release:
    def __init__(self, workspace: Workspace, name: str | None, engine: str = "auto") -> None:
        self.workspace, self.store = workspace, workspace.store
        self.build = self.store.build_of(name)
        self.name, self.salt = self.build.release, self.build.detail["salt"]
        if self.name in self.store.pruned():
            raise KgevalError(
                f"--keep-releases has dropped the graph of release {self.name!r}. Its answers and results "
                "are kept. Build it again to go on with it."
            )
        self.small, self._engine = self._within(SMALL), engine
        check_engine(engine)
        if engine == "local" and not self._within(LOCAL_LIMIT):
            limits = " and ".join(f"{most:,} {what}" for what, most in LOCAL_LIMIT.items())
            raise KgevalError(f"This release is too large to run in one process, which holds {limits}.")
        self.local = engine == "local" or (engine == "auto" and self.small)
        if not self.small:
            workspace.expect(self.build.detail["beliefs"])

    def other(self, name: str) -> "Release":
        """Open another release of the store in the same way."""
        return Release(self.workspace, name, self._engine)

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

    def read(self, table: str, columns: Sequence[str], **where: Sequence[Any]) -> pa.Table:
        """Read a graph table on the driver. The caller bounds its size."""
        return self.store.tables.read(table, {"attempt_id": [self.build.attempt_id], **where}, columns)

    def beliefs(self, nodes: Sequence[int]) -> pa.Table:
        """Return the ids and triples of a few nodes."""
        return self._look_up("beliefs", ["node", "belief_id", *TRIPLE], node=nodes)

    def row(self, node: int) -> Rows:
        """Return a belief's numbers, whether or not it is in an audit's scope."""
        return rows_of(self._look_up("features", COLUMNS, node=[node]), len(self.build.detail["features"]))

    def names(self, terms: Iterable[str]) -> dict[str, str]:
        """Return the readable names that a few terms have."""
        if "names" not in self.build.detail["tables"]:
            return {}
        rows = self._look_up("names", ["term", "name"], term=sorted(set(terms)))
        return {row["term"]: row["name"] for row in rows.to_pylist()}

    def extra_columns(self, nodes: Sequence[int], columns: Sequence[str]) -> dict[int, dict[str, list[str]]]:
        """Return the different values that each of a few beliefs has in some of its rows' columns."""
        found = {}
        for row in self._look_up("beliefs", ["node", "sources"], node=nodes if columns else []).to_pylist():
            cells = [dict(source["columns"]) for source in row["sources"]]
            found[row["node"]] = {c: sorted({one[c] for one in cells if one.get(c)}) for c in columns}
        return found

    def frame(self, table: str, step: Step | None = None) -> "DataFrame":
        return self.workspace.spark_tables.frame(table, (step or self.build).attempt_id)

    def as_frame(self, nodes: Nodes) -> "DataFrame":
        return self.workspace.runtime.upload(nodes) if isinstance(nodes, pa.Table) else nodes

    def stored_scope(self, step: Step) -> Nodes:
        if self.local or self.small:
            return self.store.tables.read("scopes", {"attempt_id": [step.attempt_id]}, ["node"])
        return self.frame("scopes", step).select("node")

    def engine(self, scope: "Nodes | None", memo: Memo | None = None) -> Engine:
        names, predicates, pieces = (self.build.detail[key] for key in ("features", "predicates", "pieces"))
        if self.local:
            nodes = None if scope is None else on_driver(scope)["node"].to_numpy()
            return LocalEngine(self._rows, names, predicates, self._blocks, nodes, pieces)

        from kgeval_spark.release.spark_engine import SparkEngine

        count = self.build.detail["blocks"]
        blocks = self.frame("blocks") if count else None
        scope = None if scope is None else self.as_frame(scope)
        features = self.frame("features")
        return SparkEngine(features, names, predicates, blocks, scope, count, pieces, memo or Memo())

    def seeded(self, settings: Settings) -> Settings:
        """Give each graph its own draws, or a release would be judged on the sample that mended the last."""
        return settings.model_copy(update={"seed": settings.seed + salt_of(self.build.detail["triples"])})

    def members(self, scope: "Nodes | None") -> Nodes:
        """Return the nodes of a scope, where None is the whole release."""
        if scope is not None:
            return scope
        return pa.table({"node": self._rows.node}) if self.local else self.frame("features").select("node")

    @cached_property
    def _rows(self) -> Rows:
        table = self.read("features", COLUMNS)
        if len(table) != self.build.detail["beliefs"]:
            raise ConcurrentWriteError
        return rows_of(table, len(self.build.detail["features"]))

    def _look_up(self, table: str, columns: Sequence[str], **where: Sequence[Any]) -> pa.Table:
        tables = self.store.tables if self.local else self.workspace.spark_tables
        return tables.read(table, {"attempt_id": [self.build.attempt_id], **where}, columns)

    def _blocks(self) -> dict[int, Block]:
        table = self.read("blocks", ["block_id", "arrays"])
        return {row["block_id"]: Block.from_bytes(row["arrays"]) for row in table.to_pylist()}

    def _within(self, limits: dict[str, int]) -> bool:
        return all(self.build.detail[what] <= most for what, most in limits.items())


def check_engine(engine: str) -> None:
    if engine not in ENGINES:
        raise KgevalError(f"There is no engine {engine!r}. Choose from: {', '.join(ENGINES)}.")


def on_driver(nodes: Nodes) -> pa.Table:
    """Only for a release within LOCAL_LIMIT."""
    return nodes if isinstance(nodes, pa.Table) else nodes.toArrow()


def joined(release: Release, first: Nodes, second: Nodes, how: str) -> Nodes:
    """Return the nodes of the first that are in the second (`semi`), or that are not (`anti`)."""
    if isinstance(first, pa.Table) and isinstance(second, pa.Table):
        return first.join(second, "node", join_type=f"left {how}")
    return release.as_frame(first).join(release.as_frame(second), "node", f"left_{how}")


def count_of(nodes: Nodes) -> int:
    return len(nodes) if isinstance(nodes, pa.Table) else nodes.count()
