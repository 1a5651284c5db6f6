"""A table of any size as a DataFrame of text, which can say where a bad row is."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, StructType

from kgeval_spark.files.columns import TRIPLE, Columns, Wanted, typed_names
from kgeval_spark.files.negation import has_a_flag
from kgeval_spark.files.reading import SET_ASIDE_ADVICE, advice_for, mostly_bad
from kgeval_spark.files.table import SmallTable
from kgeval_spark.files.text import BAD_ROWS_SHOWN, BadRow, refusal
from kgeval_spark.graph.frames import materialise
from kgeval_spark.runtime.cells import BAD_ROWS, cell_names, shown, trimmed
from kgeval_spark.runtime.failures import unreadable_refused
from kgeval_spark.runtime.sessions import runtime_of


@dataclass(frozen=True)
class Table:
    """`frame` has each row's `file`, and its cells as c0, c1, ..., so that users' names stay out of plans.

    Cells are trimmed and never null.
    """

    source: str
    columns: tuple[str, ...]
    frame: DataFrame
    numbered: Callable[[], DataFrame]  # the same rows with their `line`, which may be slow to find
    bad: DataFrame | None = None  # source, line, cause and row of those that are not in `frame`, if any
    stated: bool = False  # whether its negated rows have their own predicates yet

    def cell(self, name: str) -> Column:
        return F.col(f"c{self.columns.index(name)}") if name in self.columns else F.lit("")

    def only(self, rows: Column) -> "Table":
        return self.changed(lambda frame: frame.where(rows))

    def changed(self, change: Callable[[DataFrame], DataFrame]) -> "Table":
        return replace(self, frame=change(self.frame), numbered=lambda: change(self.numbered()))

    def reading(self) -> AbstractContextManager[None]:
        """A damaged file shows only once its rows are read."""
        return unreadable_refused(self.source, "FAILED_READ_FILE")

    def without(self, cause: Column) -> "Table":
        """Move the rows whose `cause` is not null to `bad`."""
        with self.reading():
            if self.frame.where(cause.isNotNull()).isEmpty():
                return self
        row = F.concat_ws("\t", *cell_names(self.columns)).alias("row")
        found = self.numbered().where(cause.isNotNull())
        found = found.select(F.col("file").alias("source"), "line", cause.alias("cause"), row)
        return replace(self.only(cause.isNull()), bad=found.union(self.bad) if self.bad else found)

    def refuse(self, cause: Column, advice: str = "") -> None:
        """Raise if any row's `cause` is not null."""
        table = replace(self, bad=None).without(cause)
        refuse_rows(table.bad, advice, advice == SET_ASIDE_ADVICE and table.is_mostly_bad())

    def is_mostly_bad(self) -> bool:
        if not self.bad:
            return False
        counts = self.bad.groupBy("source").count(), self.frame.groupBy("file").count()
        return mostly_bad(*(dict(one.collect()) for one in counts))


def refuse_rows(bad: DataFrame | None, advice: str = "", most: bool = False) -> None:
    """The advice to set rows aside is not given where `most` are bad, or where there is better."""
    if bad:
        first = bad.orderBy("source", "line", "row").take(BAD_ROWS_SHOWN)
        rows = [(row["source"], BadRow(row["line"], row["cause"], row["row"])) for row in first]
        advice = advice_for(first[0]["cause"], most) if advice == SET_ASIDE_ADVICE else advice
        raise refusal(rows, len(rows) if len(rows) < BAD_ROWS_SHOWN else bad.count(), advice)


def from_driver(spark: SparkSession, given: SmallTable) -> Table:
    rows = given.rows
    columns = [pa.array([row.cells.get(name, "") for row in rows], pa.string()) for name in given.columns]
    columns += [pa.array([row.source for row in rows]), pa.array([row.line for row in rows], pa.int64())]
    upload = runtime_of(spark).upload
    frame = upload(pa.table(columns, [*cell_names(given.columns), "file", "line"]))
    bad = [(file, row.line, row.cause, shown(row.text)) for file, row in given.set_aside]
    aside = upload(pa.table(list(zip(*bad, strict=True)), schema=BAD_ROWS)) if bad else None
    return Table(given.source, given.columns, frame, lambda: frame, aside, stated=True)


def from_frame(source: str, frame: DataFrame, wanted: Wanted, given: Columns, fixed: bool = True) -> Table:
    """A frame that is not `fixed` may be slow, or give other rows each time, so it is read once."""
    columns = typed_names(source, frame.columns, wanted, given)
    names = cell_names(columns)
    cells = [
        trimmed(_as_text(F.col(name), field.dataType, column in TRIPLE)).alias(name)
        for name, field, column in zip(names, frame.schema, columns, strict=True)
    ]
    place = F.lit(source).alias("file"), F.lit(None).cast("long").alias("line")
    rows = frame.toDF(*names).select(*cells, *place).where(reduce(or_, (F.col(name) != "" for name in names)))
    rows = rows if fixed else materialise(rows)
    return Table(source, columns, rows, lambda: rows)


def _as_text(cell: Column, kind: DataType, is_term: bool) -> Column:
    """As `files.cells.spelling` spells it."""
    if is_term or not (isinstance(kind, StructType) and has_a_flag(kind.names)):
        return cell.cast("string")
    pairs = (F.concat(F.lit(f"{name} -> "), cell.getField(name).cast("string")) for name in kind.names)
    return F.when(cell.isNotNull(), F.concat(F.lit("{"), F.concat_ws(", ", *pairs), F.lit("}")))


def together(source: str, tables: Sequence[Table]) -> Table:
    """Match columns by name. Rows are empty in those that their table lacks."""
    if len(tables) == 1:
        return replace(tables[0], source=source)
    columns = tuple(dict.fromkeys(name for table in tables for name in table.columns if name))

    def union(frame_of: Callable[[Table], DataFrame], *places: str) -> DataFrame:
        frames = (frame_of(table).select(*map(table.cell, columns), *places) for table in tables)
        return reduce(DataFrame.union, frames).toDF(*cell_names(columns), *places)

    bad = [table.bad for table in tables if table.bad]
    return Table(
        source,
        columns,
        union(lambda table: table.frame, "file"),
        lambda: union(lambda table: table.numbered(), "file", "line"),
        reduce(DataFrame.union, bad) if bad else None,
    )
