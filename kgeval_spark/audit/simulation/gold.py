"""A label file that stands in for people. It answers only what it is asked."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from kgeval_spark.audit.previous_release import Baseline
from kgeval_spark.audit.scope import Scope, nodes_in_graph
from kgeval_spark.crowd.formats.answers import ANSWER_COLUMNS, HAS_ANSWERS, gold_labels
from kgeval_spark.errors import InputError
from kgeval_spark.files.inputs import Input, preread
from kgeval_spark.files.table import SmallTable
from kgeval_spark.progress import silenced
from kgeval_spark.release.release import Nodes, Release, count_of, joined, on_driver


class Gold:
    def __init__(self, release: Release, given: "Input | SmallTable") -> None:
        self._given = given
        self.labelled: Nodes = _read(release, given)
        self._tables = [self.labelled]

    def extend(self, baseline: Baseline) -> bool:
        """Take up the labels of removed beliefs. Return whether all have one, as a sample of them needs."""
        if not baseline.size("removed"):
            return True
        try:
            with silenced():
                self._tables.append(_read(baseline.release, self._given))
        except InputError:  # it labels nothing of the earlier release
            return False
        return not count_of(joined(baseline.release, baseline.part("removed"), self._tables[-1], "anti"))

    def answers(self, nodes: Sequence[int]) -> dict[int, bool]:
        found: dict[int, bool] = {}
        for table in self._tables:
            if isinstance(table, pa.Table):
                rows = table.filter(pc.is_in(table["node"], pa.array(nodes, pa.int64())))
            else:
                rows = table.where(table["node"].isin(*nodes)).toArrow()
            found |= zip(rows["node"].to_pylist(), rows["label"].to_pylist(), strict=True)
        return found

    def truth(self, scope: Scope) -> float:
        rows = self.labelled
        if isinstance(rows, pa.Table):
            rows = rows if scope.nodes is None else rows.join(scope.nodes, "node", join_type="left semi")
            return float(pc.mean(rows["label"]).as_py())
        rows = rows if scope.nodes is None else rows.join(scope.nodes, "node", "left_semi")
        return float(rows.selectExpr("avg(int(label))").collect()[0][0])


def preread_gold(given: Input) -> "Input | SmallTable":
    """Find a small file's faults before the build."""
    read = preread(given, HAS_ANSWERS)
    if isinstance(read, SmallTable):
        gold_labels(read)
    return read


def _read(release: Release, given: "Input | SmallTable") -> Nodes:
    if isinstance(given, SmallTable) and release.small:
        labels = gold_labels(given)
        nodes = nodes_in_graph(release, given.source, list(labels))
        return pa.table({"node": list(nodes.values()), "label": [labels[id_] for id_ in nodes]})

    from kgeval_spark.graph.io.annotations import read_labels
    from kgeval_spark.graph.io.sources import read_table

    table = read_table(release.workspace.spark, given, HAS_ANSWERS)
    column = next(name for name in ANSWER_COLUMNS if name in table.columns)
    labelled = read_labels(table, column, release.frame("features"), release.salt)
    return on_driver(labelled) if release.small else labelled
