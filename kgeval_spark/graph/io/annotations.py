"""Read what users know about beliefs: signals, costs, scopes and labels."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kgeval_spark.errors import InputError, KgevalError
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.table import FALSE_WORDS, MISSING_WORDS, TRUE_WORDS, report_strays
from kgeval_spark.graph.beliefs import Beliefs, encoded, named_node, names_no_belief, own_node
from kgeval_spark.graph.frames import materialise
from kgeval_spark.graph.io.tables import Table
from kgeval_spark.progress import log

MAX_SIGNALS = 32
MAX_COST = 1e9


@dataclass(frozen=True)
class Signals:
    names: list[str]
    frame: DataFrame  # node, signals


def read_signals(table: Table, beliefs: Beliefs) -> Signals:
    names = [name for name in table.columns if name and name not in (*TRIPLE, "belief_id")]
    if not 1 <= len(names) <= MAX_SIGNALS:
        raise InputError(
            table.source, f"it needs 1 to {MAX_SIGNALS} columns of numbers, and has {len(names)}."
        )
    values, fault = signal_values(table, names)
    table.refuse(F.coalesce(names_no_belief(table), fault))
    frame = one_for_each(table, named_node(table, beliefs.salt), F.array(*values), "signals")
    return Signals(names, in_graph(table.source, frame.toDF("node", "signals"), beliefs.facts))


def signal_values(table: Table, names: Sequence[str]) -> tuple[list[Column], Column]:
    """Return the numbers in some columns, and what is wrong with a row, if anything."""
    values, faults = [], []
    for name in names:
        word = F.lower(table.cell(name))
        value = (
            F.when(word.isin(*TRUE_WORDS), 1.0).when(word.isin(*FALSE_WORDS), 0.0).otherwise(_number(word))
        )
        values.append(value)
        faults.append(
            F.when(value.isNull() & ~word.isin(*MISSING_WORDS), _bad(table, name, "a number, like 0.75"))
        )
    return values, F.coalesce(*faults, F.lit(None).cast("string"))


def own_signals(table: Table, names: Sequence[str], beliefs: Beliefs, others: Signals | None) -> Signals:
    """Put a graph's own columns before the other signals. A belief of several rows takes their largest."""
    if shared := set(names) & set(others.names if others else ()):
        raise KgevalError(f"The graph and --signals both have a signal named {min(shared)}. Rename one.")
    if len(every := [*names, *(others.names if others else ())]) > MAX_SIGNALS:
        raise KgevalError(f"A build takes at most {MAX_SIGNALS} signals, and was given {len(every)}.")
    largest = F.array(*map(F.max, signal_values(table, names)[0])).alias("own")
    frame = table.frame.groupBy(own_node(table, beliefs.salt).alias("node")).agg(largest)
    signals = F.col("own")
    if others:
        frame = frame.join(others.frame, "node", "left")
        signals = F.concat(signals, F.array(*(F.get("signals", i) for i in range(len(others.names)))))
    return Signals(every, materialise(frame.select("node", signals.alias("signals"))))


def read_costs(table: Table, beliefs: Beliefs) -> DataFrame:
    """Return node and cost. A belief's own row wins over its predicate's, and with neither it costs 1."""
    cost = _number(table.cell("cost"))
    general = F.concat(*map(table.cell, ("belief_id", "subject", "object"))) == ""
    whole_predicate = general & (table.cell("predicate") != "")
    valid = F.coalesce((cost >= 1 / MAX_COST) & (cost <= MAX_COST), F.lit(False))
    bad_cost = F.when(~valid, _bad(table, "cost", f"a number above 0, up to {MAX_COST:,.0f}"))
    table.refuse(F.coalesce(F.when(~whole_predicate, names_no_belief(table)), bad_cost))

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
    table.refuse(names_no_belief(table))
    return in_graph(table.source, table.frame.select(named_node(table, salt).alias("node")).distinct(), graph)


def read_labels(table: Table, column: str, graph: DataFrame, salt: int) -> DataFrame:
    word = F.lower(table.cell(column))
    bad_label = F.when(~word.isin(*TRUE_WORDS, *FALSE_WORDS), _bad(table, column, "true or false"))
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


def _number(text: Column) -> Column:
    value = F.when(
        text.rlike(r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?\z"), text.try_cast("double")
    )
    return F.when(F.abs(value) < float("inf"), value + 0.0)  # the sum makes -0 equal to 0 on every runtime


def _bad(table: Table, column: str, wanted: str) -> Column:
    shown = F.substring(table.cell(column), 1, 60)
    return F.concat(F.lit(f"{column} is '"), shown, F.lit(f"'. It must be {wanted}."))
