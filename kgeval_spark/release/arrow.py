"""Read a release that fits in this process, with no runtime."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgeval_spark.crowd.formats.answers import gold_labels
from kgeval_spark.errors import ConcurrentWriteError
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.rows import Rows
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.inputs import Input
from kgeval_spark.files.table import SmallTable, report_strays
from kgeval_spark.hashing import nodes_by_id
from kgeval_spark.inference.block import Block
from kgeval_spark.release.conditions import CellTest, passing
from kgeval_spark.release.local_engine import LocalEngine
from kgeval_spark.release.reader import EDGE, GROUNDING, Accumulator, Labels, ReleaseReader, groundings_of
from kgeval_spark.runtime.belief_set import ArrowBeliefSet, BeliefSet


class ArrowReader(ReleaseReader):
    def own(self, beliefs: BeliefSet) -> BeliefSet:
        return ArrowBeliefSet(beliefs.nodes())

    def members(self) -> BeliefSet:
        return ArrowBeliefSet(self._rows.node)

    def stored_scope(self, attempt_id: str) -> BeliefSet:
        rows = self._workspace.store.tables.read("scopes", {"attempt_id": [attempt_id]}, ["node"])
        return ArrowBeliefSet(rows["node"])

    def with_terms(self, part: str, terms: Sequence[str]) -> BeliefSet:
        return ArrowBeliefSet(self._lookups.read("beliefs", ["node"], **{part: terms})["node"])

    def with_cell(self, column: str, test: CellTest) -> BeliefSet:
        found = []
        for beliefs in (
            self._lookups.read("beliefs", ["node", column]) if column in TRIPLE else self._sources
        ).to_batches():
            nodes, cells = beliefs.columns
            if column not in TRIPLE:
                nodes = nodes.take(pc.list_parent_indices(cells))
                cells = pc.map_lookup(cells.flatten().field("columns"), column, "first")
            found.append(nodes.filter(passing(test, cells)))
        return ArrowBeliefSet(pa.chunked_array(found, pa.int64()))

    def listed(self, table: "Input | SmallTable") -> BeliefSet:
        assert isinstance(table, SmallTable)
        return self._named(table.source, {row.belief() for row in table.rows})

    def labels(self, table: "Input | SmallTable") -> Labels:
        assert isinstance(table, SmallTable)
        labels = gold_labels(table)
        labelled = self._named(table.source, set(labels))
        return Labels(labelled, labelled & self._set(belief for belief, label in labels.items() if label))

    def group_sizes(self, scope: BeliefSet) -> dict[int, int]:
        members = self._lookups.read("group_members", ["group_id", "node"])
        return Counter(members["group_id"].to_numpy()[np.isin(members["node"], scope.nodes())].tolist())

    def engine(self, scope: BeliefSet | None, memo: Memo) -> Engine:
        built, nodes = self._build.detail, None if scope is None else scope.nodes()
        return LocalEngine(
            self._rows, self._lookups.features, built.predicates, self._blocks, nodes, built.pieces
        )

    def accumulate(self, into: Sequence[Accumulator], members: Sequence[str], heads: Sequence[str]) -> None:
        near = self._lookups.read("ecg_edges", EDGE[:3], belief_id=[*members, *heads])
        wanted = (pc.field("role") == "head") | pc.field("belief_id").isin(pa.array(members, pa.string()))
        if ids := pc.unique(near.filter(wanted)["grounding_id"]).to_pylist():
            edges, about = (
                self._lookups.read("ecg_edges", EDGE, grounding_id=ids),
                self._lookups.read("groundings", GROUNDING),
            )
            if not len(edges) or not len(about):
                raise ConcurrentWriteError
            about = about.filter(pc.field("grounding_id").isin(ids))
            found = groundings_of(about, edges, self._build.detail.salt)
            for one in into:
                one.add(found)

    def _named(self, source: str, belief_ids: set[str]) -> BeliefSet:
        found = self._set(belief_ids) & self.members()
        report_strays(source, len(belief_ids), found.size)
        return found

    def _set(self, belief_ids: Iterable[str]) -> BeliefSet:
        return ArrowBeliefSet(list(nodes_by_id(belief_ids, self._build.detail.salt).values()))

    @cached_property
    def _rows(self) -> Rows:
        if len(rows := self._lookups.rows()) != self._build.detail.beliefs:
            raise ConcurrentWriteError
        return self._lookups.with_signal(rows)

    @cached_property
    def _sources(self) -> pa.Table:
        return self._lookups.read("beliefs", ["node", "sources"])

    def _blocks(self) -> dict[int, Block]:
        table = self._lookups.read("blocks", ["block_id", "arrays"])
        return {row["block_id"]: Block.from_bytes(row["arrays"]) for row in table.to_pylist()}
