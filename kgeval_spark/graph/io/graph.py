"""From what the user names as the graph to its beliefs, with every row accounted for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.reading import SET_ASIDE_ADVICE, Reading
from kgeval_spark.graph.beliefs import (
    MAX_PREDICATES,
    TOO_MANY_PREDICATES,
    Beliefs,
    encoded,
    lacks_a_term,
    read_beliefs,
)
from kgeval_spark.graph.frames import materialise, small_frame
from kgeval_spark.graph.io.negation import with_negation
from kgeval_spark.graph.io.numbers import number_columns, signal_fault
from kgeval_spark.graph.io.sources import Source, scan_table
from kgeval_spark.graph.io.tables import Table, refuse_rows
from kgeval_spark.progress import log


@dataclass(frozen=True)
class Graph:
    beliefs: Beliefs
    table: Table  # the rows of the beliefs
    whole: Table  # with the rows of excluded predicates too; its bad rows are those set aside
    predicates: frozenset[str]  # of `whole`
    rejected: int
    excluded: int


def open_graph(spark: SparkSession, given: Source, how: Reading) -> Table:
    log.info("Reading beliefs")
    return with_negation(scan_table(spark, given, [TRIPLE], how))


def read_graph(
    table: Table,
    how: Reading,
    for_joins: bool,
    signals: Sequence[str] = (),
    stage: Callable[[DataFrame], DataFrame] = materialise,
) -> Graph:
    """`signals` are the columns that must hold numbers."""
    filtered = bool(how.include_predicate or how.exclude_predicate)
    # Otherwise `read_beliefs` finds an empty term without a pass of its own.
    if how.set_aside_bad_rows or table.bad or signals or filtered:
        table = table.without(F.coalesce(lacks_a_term(table), signal_fault(number_columns(table, signals))))
    if table.bad and ((most := table.is_mostly_bad()) or not how.set_aside_bad_rows):
        refuse_rows(table.bad, SET_ASIDE_ADVICE, most)
    rejected = table.bad.count() if table.bad else 0
    if rejected:
        log.warning("%s: %s bad rows are set aside.", table.source, f"{rejected:,}")
    kept, sizes = table, dict[str, int]()
    if filtered:
        predicate = encoded(table.cell("predicate"))
        sizes = dict(table.frame.groupBy(predicate).count().take(MAX_PREDICATES + 1))
        if len(sizes) > MAX_PREDICATES:
            raise InputError(table.source, TOO_MANY_PREDICATES)
        rows = [{"chosen": name} for name in how.chosen(sizes)]
        chosen = small_frame(table.frame.sparkSession, rows, chosen=pa.string())
        kept = table.changed(lambda frame: frame.join(chosen, predicate == F.col("chosen"), "left_semi"))
    beliefs = read_beliefs(kept, for_joins, stage)
    excluded = sum(sizes.values()) - beliefs.rows if filtered else 0
    return Graph(beliefs, kept, table, frozenset(sizes or beliefs.predicates), rejected, excluded)
