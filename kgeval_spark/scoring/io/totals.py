"""The row of totals that a spreadsheet has below its terms, or above them."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from kgeval_spark.errors import InputError
from kgeval_spark.progress import log
from kgeval_spark.scoring.io.grid import Cell, Grid, is_number

_TOTAL = re.compile(
    r"(?i)((grand |overall )?totals?|sum|all|average|mean|gesamt(ergebnis|summe)?|summe|ergebnis"
    r"|total général|total general|totale|totaal|合计|合計|итого)( \w+(?=:))?:? ?(?P<count>\d+)?"
)


def without_total(grid: Grid) -> Grid:
    """`total` may be a term, so the row's other cells must show what it is."""
    for place in (len(grid.rows) - 1, 0) if len(grid.rows) > 2 else ():
        line, cells = grid.rows[place]
        others = [*grid.rows[:place], *grid.rows[place + 1 :]]
        texts = [cell for cell in cells if cell and not (isinstance(cell, str) and is_number(cell))]
        if not (len(texts) == 1 and isinstance(texts[0], str) and (label := _TOTAL.fullmatch(texts[0]))):
            continue
        columns = [[row[i] for _, row in others if row[i]] for i in range(grid.width)]
        figures = [(cell, column) for cell, column in zip(cells, columns, strict=True) if cell != label[0]]
        # Every other row has a kind or a score, say, where this one has none.
        lacking = any(not cell and len(column) == len(others) for cell, column in figures)
        summed = any(cell and _sums_up(str(cell), column, label[1].lower()) for cell, column in figures)
        counted = label["count"] == str(len(others))
        if summed or counted or (place and lacking and label[0][0].isupper()):
            log.warning("%s: line %s is taken as a row of totals, and is not read.", grid.source, line)
            return replace(grid, rows=others)
        if place and any(cell for cell, _ in figures) and re.match("Total|TOTAL|Grand |Sum", label[0]):
            cause = f"the row {label[0]!r} may hold totals. Remove it, or move it up if that is a term."
            raise InputError(grid.source, cause, line)
    return grid


def _sums_up(cell: str, column: Sequence[Cell], label: str) -> bool:
    """A figure may be rounded, and so may its parts. A comma may be a decimal one, or part thousands."""
    for comma in (".", ""):
        with suppress(ValueError):
            figure, *parts = (float(str(one).rstrip("%").replace(",", comma)) for one in (cell, *column))
            total = sum(parts) / (len(parts) if parts and label in ("average", "mean") else 1)
            if parts and math.isclose(figure, total, rel_tol=0.005):
                return True
    return cell == str(len(column)) and not any(is_number(str(one)) for one in column)  # it counts text
