"""Numbers in a table's cells, with a decimal point or a decimal comma."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import Column
from pyspark.sql import functions as F

from kgeval_spark.files.table import FALSE_WORDS, MISSING_WORDS, TRUE_WORDS
from kgeval_spark.graph.io.tables import Table

_NUMBER = r"^[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?( ?%)?\z"
_THOUSANDS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}( ?%)?\z"
# Thousands are surely parted so where a decimal mark follows, where they recur, and by spaces.
_PARTED = (
    (r"^[+-]?[0-9]{1,3}(,[0-9]{3})+(,[0-9]{3}|\.[0-9]+)\z", ","),
    (r"^[+-]?[0-9]{1,3}(\.[0-9]{3})+(\.[0-9]{3}|,[0-9]+)\z", "."),
    ("^[+-]?[0-9]{1,3}([' \u00a0\u202f][0-9]{3})+([.,][0-9]+)?\\z", "' \u00a0\u202f"),
)


@dataclass(frozen=True)
class NumberColumn:
    """What the cells of one column show."""

    cell: Column
    name: str
    is_text: bool  # most of its cells are no kind of number
    commas: bool  # some number surely has a decimal comma
    points: bool

    def doubt(self) -> Column:
        """1,234 has a decimal comma only beside others that do, and there 1.234 may be in thousands."""
        marks = {",": self.points or not self.commas, ".": self.commas}
        doubtful = F.regexp_extract(self.cell, "[.,]", 0).isin([mark for mark in marks if marks[mark]])
        wanted = "written with a decimal point and no separator of thousands, as it may have either"
        return F.when(doubtful & self.cell.rlike(_THOUSANDS), bad_cell(self.cell, self.name, wanted))


def number_columns(table: Table, names: Sequence[str]) -> list[NumberColumn]:
    def counts(cell: Column) -> Column:
        sure = cell.rlike(_NUMBER) & ~cell.rlike(_THOUSANDS)
        filled = ~F.lower(cell).isin(*MISSING_WORDS)
        numeric = signal_value(cell).isNotNull()
        found = filled & ~numeric, numeric, sure & cell.contains(","), sure & cell.contains(".")
        return F.array(*(F.count(F.when(one, 1)) for one in found))

    if not names:
        return []
    with table.reading():
        [row] = table.frame.agg(
            *(counts(table.cell(n)).alias(f"n{i}") for i, n in enumerate(names))
        ).collect()
    return [
        NumberColumn(table.cell(name), name, texts > numbers, commas > 0, points > 0)
        for name, (texts, numbers, commas, points) in zip(names, row, strict=True)
    ]


def number_in(cell: Column) -> Column:
    """Return null for what is no finite number."""
    plain = F.when(cell.rlike(_NUMBER), cell)
    for pattern, marks in _PARTED:
        plain = plain.when(cell.rlike(pattern), F.translate(cell, marks, ""))
    value = F.translate(plain, ",% ", ".").try_cast("double") / F.when(cell.endswith("%"), 100).otherwise(1)
    return F.when(F.abs(value) < float("inf"), value + 0.0)  # the sum makes -0 equal to 0 on every runtime


def signal_value(cell: Column) -> Column:
    word = F.lower(cell)
    return F.when(word.isin(*TRUE_WORDS), 1.0).when(word.isin(*FALSE_WORDS), 0.0).otherwise(number_in(cell))


def signal_fault(columns: Sequence[NumberColumn]) -> Column:
    """Return what is wrong with a row's signals, if anything."""
    faults = []
    for one in columns:
        unread = signal_value(one.cell).isNull() & ~F.lower(one.cell).isin(*MISSING_WORDS)
        faults += [F.when(unread, bad_cell(one.cell, one.name, "a number, like 0.75")), one.doubt()]
    return F.coalesce(*faults, F.lit(None).cast("string"))


def bad_cell(cell: Column, name: str, wanted: str) -> Column:
    return F.concat(F.lit(f"{name} is '"), F.substring(cell, 1, 60), F.lit(f"'. It must be {wanted}."))
