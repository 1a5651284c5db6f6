"""Give each negated row of a table its own predicate, as `files.negation` does on the driver."""

from dataclasses import replace

from pyspark.sql import Column
from pyspark.sql import functions as F

from kgeval_spark.files.negation import IN_DOUBT, NOT_IN_PREDICATE, markers_in
from kgeval_spark.graph.beliefs import encoded
from kgeval_spark.graph.io.tables import Table
from kgeval_spark.identity import NEGATION


def with_negation(table: Table) -> Table:
    """A row whose marker is in doubt becomes a bad row."""
    if table.stated or "predicate" not in table.columns:
        return table
    predicate, faults = table.cell("predicate"), []
    negated = F.when(predicate.contains("|"), predicate.rlike(NOT_IN_PREDICATE)).otherwise(False)
    for name, marker in markers_in(table.columns).items():
        word = F.lower(table.cell(name))
        negated |= _has(word, marker.negated)
        if marker.asserted or marker.doubtful:
            doubt = ~word.rlike(marker.asserted) if marker.asserted else _has(word, marker.doubtful)
            cause = F.concat(F.lit(f"{name} is '"), F.substring(table.cell(name), 1, 60), F.lit(IN_DOUBT))
            faults.append(F.when(doubt & ~_has(word, marker.negated) & (predicate != ""), cause))
    if faults:
        table = table.without(F.coalesce(*faults))
    bare = F.regexp_replace(F.regexp_replace(predicate, NOT_IN_PREDICATE, ""), f"^{NEGATION}", "")
    stated = F.when(negated & (predicate != ""), F.concat(F.lit(NEGATION), encoded(bare))).otherwise(
        predicate
    )
    name = f"c{table.columns.index('predicate')}"
    return replace(table.changed(lambda frame: frame.withColumn(name, stated)), stated=True)


def _has(word: Column, pattern: str | None) -> Column:
    return word.rlike(pattern) if pattern else F.lit(False)
