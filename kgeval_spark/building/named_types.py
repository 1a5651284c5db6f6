"""Types that a graph holds in its terms' names, as in `concept:athlete:ann` or `Athlete_17`."""

from collections.abc import Collection

import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F

from kgeval_spark.graph.beliefs import encoded
from kgeval_spark.graph.frames import small_frame
from kgeval_spark.graph.io.tables import Table
from kgeval_spark.rules.names import letters_of

_NUMBERED = r"(?:^|[:/#])([A-Za-z]+)_[0-9]+\z"
_NESTED = r"(?:^|[:/#])([^:/#]+)[:/#][^:/#]+\z"
_MAX_SPELLINGS = 10_000


def classes_in_names(table: Table, classes: Collection[str]) -> list[str]:
    """Return the ontology's classes as the names spell them, or none if the names hold no types.

    A part of a name may equal a class by chance. So most subjects must have one, and not all the same.
    """
    rows = [{"letters": letters} for letters in {letters_of(name) for name in classes}]
    wanted = small_frame(table.frame.sparkSession, rows, letters=pa.string())
    parts = [
        F.struct(F.lit(int(end == "subject")).alias("subject"), part.alias("part"))
        for end in ("subject", "object")
        for part in _parts(table, end)
    ]
    found = table.frame.select(F.inline(F.array(*parts)))
    found = found.withColumn("letters", F.lower(F.regexp_replace("part", r"[\s_-]", "")))
    counted = found.join(wanted, "letters", "left_semi").groupBy("part").agg(F.sum("subject"))
    subjects: dict[str, int] = dict(counted.orderBy("part").take(_MAX_SPELLINGS))
    return list(subjects) if len(subjects) > 1 and 2 * sum(subjects.values()) >= table.frame.count() else []


def type_in_name(table: Table, end: str, classes: list[str]) -> Column:
    """Any other category may be a subclass that the ontology leaves out, so it counts as no type."""
    return F.coalesce(*(F.when(part.isin(classes), part) for part in _parts(table, end)), F.lit(""))


def _parts(table: Table, end: str) -> list[Column]:
    return [F.regexp_extract(encoded(table.cell(end)), pattern, 1) for pattern in (_NESTED, _NUMBERED)]
