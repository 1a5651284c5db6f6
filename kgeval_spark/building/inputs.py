"""Read a build's graph and its other tables as DataFrames."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession

from kgeval_spark.building.ontology import apply_ontology, with_signal
from kgeval_spark.building.options import ColumnUses
from kgeval_spark.building.spec import BuildSpec
from kgeval_spark.errors import KgevalError
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.graph.column_features import ColumnFeatures, column_features
from kgeval_spark.graph.confidence import with_confidence
from kgeval_spark.graph.frames import content_digest, materialise
from kgeval_spark.graph.groups import Groups, find_groups
from kgeval_spark.graph.io.annotations import Signals, own_signals, read_costs, read_signals
from kgeval_spark.graph.io.graph import Graph, open_graph, read_graph
from kgeval_spark.graph.io.names import choose_names, in_use
from kgeval_spark.graph.io.sources import Source, read_table
from kgeval_spark.graph.io.tables import Table
from kgeval_spark.graph.mining.search import mine_rules
from kgeval_spark.identity import LABELS, STATEMENT
from kgeval_spark.progress import log
from kgeval_spark.rules.limits import MAX_RULES
from kgeval_spark.rules.model import Rule
from kgeval_spark.rules.names import fit_names


@dataclass(frozen=True)
class Extras:
    signals: Signals | None
    costs: DataFrame | None
    names: DataFrame | None
    groups: Groups | None
    rules: list[Rule]  # of the ontology
    breaking: int  # the beliefs that break it

    def fingerprint(self, graph: Graph, spec: BuildSpec) -> str:
        """Return the same for the same content, whichever files it came in."""
        frames = [self.signals and self.signals.frame, self.costs, self.names, graph.whole.bad]
        about = [
            self.signals and self.signals.names,
            graph.rejected,
            graph.excluded,
            spec.uses.group_by,
            spec.uses.evidence_column,
            list(map(str, self.rules)),
        ]
        return spec.fingerprint(
            graph.beliefs.sources_digest, [one and content_digest(one) for one in frames], about
        )


def graph_of(
    spark: SparkSession, spec: BuildSpec, given: Source, stage: Callable[[DataFrame], DataFrame] = materialise
) -> Graph:
    table, uses = open_graph(spark, given, spec.reading), spec.uses
    uses.check(table.columns)
    return read_graph(table, spec.reading, spec.has_rules, uses.signal_column, stage)


def rules_for(graph: Graph, spec: BuildSpec, of_ontology: Sequence[Rule]) -> list[Rule]:
    given = with_confidence(fit_names([*spec.rules, *of_ontology], graph.beliefs.predicates), graph.beliefs)
    try:
        mined = mine_rules(graph.beliefs, spec.mining) if spec.mining else []
    except KgevalError as error:
        raise KgevalError(
            f"{error} For those flags, run `kgeval mine` and give its file to --rules."
        ) from None
    if len(given) + len(mined) > MAX_RULES:
        raise KgevalError(f"With the mined ones there are more than {MAX_RULES:,} rules. Give --top-rules.")
    return given + mined


def read_extras(graph: Graph, spec: BuildSpec, given: Mapping[str, Source]) -> Extras:
    spark, beliefs, uses = graph.table.frame.sparkSession, graph.beliefs, spec.uses
    tables = {kind: read_table(spark, one, spec.wanted(kind)) for kind, one in given.items() if kind != "kg"}
    signals = read_signals(tables["signals"], beliefs) if "signals" in tables else None
    if uses.signal_column:
        signals = own_signals(graph.table, uses.signal_column, beliefs, signals)
    applied = apply_ontology(graph, spec.ontology, spec.room)
    return Extras(
        with_signal(signals, graph, applied.breaking),
        read_costs(tables["costs"], beliefs) if "costs" in tables else None,
        _names(graph, tables.get("names"), uses),
        find_groups(graph.table, uses.group_by, beliefs.salt) if uses.group_by else None,
        applied.rules,
        applied.breaking.count() if applied.breaking else 0,
    )


def features_of_columns(graph: Graph, uses: ColumnUses) -> ColumnFeatures | None:
    """The columns that have another use are left out."""
    used = {"", *TRIPLE, STATEMENT, "belief_id", uses.evidence_column or "evidence", *uses.signal_column}
    return column_features(
        graph.table, [name for name in graph.table.columns if name not in used], graph.beliefs
    )


def _names(graph: Graph, listed: Table | None, uses: ColumnUses) -> DataFrame | None:
    labelled = bool(graph.predicates & set(uses.name_predicate))
    if not (listed or labelled):
        if uses.name_predicate != LABELS:
            raise KgevalError(f"--name-predicate {uses.name_predicate[0]} is no predicate of the graph.")
        return None
    tables = ([listed] if listed else []) + [graph.whole] * labelled
    names = choose_names(tables, uses.name_predicate, uses.name_language)
    names = in_use(names, graph.beliefs) if listed else names
    if names.isEmpty():
        log.warning(
            "No term of the graph has a name. Compare the spellings, and if statements give the names, "
            "say which with --name-predicate."
        )
        return None
    return names
