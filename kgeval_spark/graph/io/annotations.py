"""Read what users know about beliefs: signals, costs, scopes and labels."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kgeval_spark.errors import InputError, KgevalError
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.negation import unmarked
from kgeval_spark.files.table import FALSE_WORDS, TRUE_WORDS, report_strays
from kgeval_spark.graph.beliefs import Beliefs, encoded, named_node, names_no_belief, own_node
from kgeval_spark.graph.frames import materialise
from kgeval_spark.graph.io.negation import with_negation
from kgeval_spark.graph.io.numbers import bad_cell, number_columns, number_in, signal_fault, signal_value
from kgeval_spark.graph.io.tables import Table, refuse_rows
from kgeval_spark.identity import STATEMENT
from kgeval_spark.progress import log

MAX_SIGNALS = 32
MAX_COST = 1e9


@dataclass(frozen=True)
class Signals:
    names: list[str]
    frame: DataFrame  # node, signals


def read_signals(table: Table, beliefs: Beliefs) -> Signals:
    table = _stated(table)
    given = [
        name for name in unmarked(table.columns) if name and name not in (*TRIPLE, "belief_id", STATEMENT)
    ]
    found = number_columns(table, given[: 4 * MAX_SIGNALS])
    # With no other, the first cell of text says best what is wrong.
    columns = [one for one in found if not one.is_text] or found
    if not 1 <= (count := len(columns) + len(given) - len(found)) <= MAX_SIGNALS:
        raise InputError(table.source, f"it needs 1 to {MAX_SIGNALS} columns of numbers, and has {count}.")
    table.refuse(F.coalesce(names_no_belief(table), signal_fault(columns)))
    if texts := [one.name for one in found if one.is_text]:
        log.warning("%s: these columns hold text, and are no signals: %s.", table.source, ", ".join(texts))
    values = F.array(*(signal_value(one.cell) for one in columns))
    frame = one_for_each(table, named_node(table, beliefs.salt), values, "signals").toDF("node", "signals")
    return Signals([one.name for one in columns], in_graph(table.source, frame, beliefs.facts))


def own_signals(table: Table, names: Sequence[str], beliefs: Beliefs, others: Signals | None) -> Signals:
    """Put a graph's own columns before the other signals. A belief of several rows takes their largest."""
    if shared := set(names) & set(others.names if others else ()):
        raise KgevalError(f"The graph and --signals both have a signal named {min(shared)}. Rename one.")
    if len(every := [*names, *(others.names if others else ())]) > MAX_SIGNALS:
        raise KgevalError(f"A build takes at most {MAX_SIGNALS} signals, and was given {len(every)}.")
    largest = F.array(*(F.max(signal_value(table.cell(name))) for name in names)).alias("own")
    frame = table.frame.groupBy(own_node(table, beliefs.salt).alias("node")).agg(largest)
    signals = F.col("own")
    if others:
        frame = frame.join(others.frame, "node", "left")
        signals = F.concat(signals, F.array(*(F.get("signals", i) for i in range(len(others.names)))))
    return Signals(every, materialise(frame.select("node", signals.alias("signals"))))


def read_costs(table: Table, beliefs: Beliefs) -> DataFrame:
    """Return node and cost. A belief's own row wins over its predicate's, and with neither it costs 1."""
    table = _stated(table)
    [column] = number_columns(table, ["cost"])
    cost = number_in(column.cell)
    general = F.concat(*map(table.cell, ("belief_id", "subject", "object"))) == ""
    whole_predicate = general & (table.cell("predicate") != "")
    valid = F.coalesce((cost >= 1 / MAX_COST) & (cost <= MAX_COST), F.lit(False))
    bad_cost = F.when(~valid, bad_cell(column.cell, "cost", f"a number above 0, up to {MAX_COST:,.0f}"))
    table.refuse(F.coalesce(F.when(~whole_predicate, names_no_belief(table)), bad_cost, column.doubt()))

    own = one_for_each(table.only(~general), named_node(table, beliefs.salt), cost, "costs").toDF(
        "node", "own"
    )
    shared = one_for_each(table.only(general), encoded(table.cell("predicate")), cost, "costs")
    shared = shared.toDF("predicate", "shared")
    covered = beliefs.facts.join(own, "node", "left").join(shared, "predicate", "left")
    costs = materialise(covered.select("node", F.coalesce("own", "shared").alias("cost")))
    uncovered = costs.where(F.col("cost").isNull()).count()
    if uncovered == sum(beliefs.predicates.values()):
        raise InputError(table.source, "it names no belief or predicate of the graph. Compare the spellings.")
    if uncovered:
        log.warning("%s gives no cost for %s beliefs, so they cost 1.", table.source, f"{uncovered:,}")
    strays = own.join(costs, "node", "left_anti").count()
    strays += shared.join(beliefs.facts, "predicate", "left_anti").count()
    if strays:
        log.warning(
            "%s names %s beliefs or predicates that are not in the graph.", table.source, f"{strays:,}"
        )
    return costs


def read_listed(table: Table, graph: DataFrame, salt: int) -> DataFrame:
    table = _stated(table)
    table.refuse(names_no_belief(table))
    return in_graph(table.source, table.frame.select(named_node(table, salt).alias("node")).distinct(), graph)


def read_labels(table: Table, column: str, graph: DataFrame, salt: int) -> DataFrame:
    table = _stated(table)
    word = F.lower(table.cell(column))
    bad_label = F.when(
        ~word.isin(*TRUE_WORDS, *FALSE_WORDS), bad_cell(table.cell(column), column, "true or false")
    )
    table.refuse(F.coalesce(names_no_belief(table), bad_label))
    labels = one_for_each(table, named_node(table, salt), word.isin(*TRUE_WORDS), "labels")
    return in_graph(table.source, labels.toDF("node", "label"), graph)


def one_for_each(table: Table, key: Column, value: Column, what: str) -> DataFrame:
    """Return distinct keys and values, and refuse rows that disagree."""
    pairs = materialise(table.frame.select(key.alias("key"), value.alias("value")).distinct())
    twice = pairs.where(F.col("key").isNotNull()).groupBy("key").count().where(F.col("count") > 1)
    for row in twice.take(1):
        table.refuse(F.when(key == row["key"], f"a later row gives other {what} for the same. Keep one."))
    return pairs


def in_graph(source: str, named: DataFrame, graph: DataFrame) -> DataFrame:
    """Keep the rows whose node is in the graph, and say how many are not."""
    found = materialise(named.join(graph.select("node"), "node", "left_semi"))
    report_strays(source, named.count(), found.count())
    return found


def _stated(table: Table) -> Table:
    """A row names a negated belief as the graph does."""
    table = with_negation(table)
    refuse_rows(table.bad)
    return table
