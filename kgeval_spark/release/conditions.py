"""The conditions of `--where`: how they are written and stored, and which cells meet them.

Both readers of a release ask the same Python functions, so they cannot disagree.
"""

import operator
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cached_property
from typing import Any

import pyarrow as pa

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.cells.lists import cell_values
from kgeval_spark.files.cells.numbers import number_of
from kgeval_spark.files.columns import TRIPLE, column_name
from kgeval_spark.files.rdf import literal_of
from kgeval_spark.files.table import MISSING_WORDS, as_text
from kgeval_spark.identity import encode_term

GivenConditions = str | Sequence[str] | Mapping[str, Any]
"""Texts such as `support>=3`, or values by column. A key may end in an operator."""
CellTest = Callable[[str], bool]

_ORDERS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_OPERATOR = re.compile(r"[<>!=]=|[<>=]")
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


@dataclass(frozen=True)
class ColumnCondition:
    column: str
    operator: str
    values: tuple[str, ...]  # any of them for =, none for !=, and the one bound of an order

    @property
    def key(self) -> str:
        """What the store has its values under. No column's name has a space."""
        return self.column if self.operator == "=" else f"{self.column} {self.operator}"

    @property
    def orders(self) -> bool:
        return self.operator in _ORDERS

    @cached_property
    def spellings(self) -> frozenset[str]:
        """The values as the graph has them."""
        return frozenset(map(encode_term, self.values) if self.column in TRIPLE else self.values)

    def equals(self, cell: str) -> bool:
        """A list is also equal to its whole text."""
        return cell in self.spellings or not self.spellings.isdisjoint(self._values_in(cell) or [""])

    def is_in_order(self, cell: str) -> bool:
        found = map(self._comparable, self._values_in(cell))
        return any(_ORDERS[self.operator](one, self.bound) for one in found if one is not None)

    def is_incomparable(self, cell: str) -> bool:
        given = [value for value in self._values_in(cell) if value.lower() not in MISSING_WORDS]
        return any(self._comparable(value) is None for value in given)

    @cached_property
    def bound(self) -> Decimal | date:
        text = self.values[0]
        found = (
            number_of(text)
            if (time := _time(text)) is None
            else time.date()
            if _DAY.fullmatch(text)
            else time
        )
        if found is None:
            raise KgevalError(
                f"--where compares {self.column} with a number such as 0.5 or a date such as 2024-01-31, "
                f"and was given {text!r}."
            )
        return found

    def _values_in(self, cell: str) -> Sequence[str]:
        return [cell] if self.column in TRIPLE else cell_values(cell)

    def _comparable(self, value: str) -> Decimal | date | None:
        text = literal_of(value).text
        if isinstance(self.bound, Decimal):
            return number_of(text)
        time = _time(text)
        return time if time is None or isinstance(self.bound, datetime) else time.date()


def conditions_of(given: GivenConditions, columns: Collection[str]) -> list[ColumnCondition]:
    """`columns` are the graph's. The values of = or != on one column make one condition."""
    grouped: dict[tuple[str, str], list[str]] = {}
    for column, sign, values in _parsed(given, columns):
        grouped.setdefault((column, "=" if sign == "==" else sign), []).extend(values)
    return [
        ColumnCondition(column, sign, tuple(some))
        for (column, sign), values in grouped.items()
        for some in ([[value] for value in values] if sign in _ORDERS else [values])
    ]


def passing(test: CellTest, cells: pa.Array) -> pa.BooleanArray:
    """Each different cell is tested once."""
    coded = cells.cast(pa.large_string()).fill_null("").dictionary_encode()
    return pa.array(list(map(test, coded.dictionary.to_pylist())), pa.bool_()).take(coded.indices)


def _parsed(given: GivenConditions, columns: Collection[str]) -> Iterator[tuple[str, str, list[str]]]:
    if not isinstance(given, Mapping):
        for text in [given] if isinstance(given, str) else given:
            column, sign, value = _split(text, columns)
            yield column, sign, [value]
        return
    for key, value in given.items():
        column, sign, rest = (
            (column_name(key), "=", "") if column_name(key) in columns else _split(key, columns)
        )
        if rest:
            raise KgevalError(f"A key of `where` is a column and may end in an operator, unlike {key!r}.")
        several = isinstance(value, Iterable) and not isinstance(value, str)
        yield column, sign, [as_text(one) for one in (value if several else [value])]


def _split(text: str, columns: Collection[str]) -> tuple[str, str, str]:
    """A column's name may hold an operator, and so may a value."""
    for found in _OPERATOR.finditer(text):
        if (column := column_name(text[: found.start()])) in columns:
            return column, found[0], text[found.end() :].strip()
    name = _OPERATOR.split(text)[0].strip()
    raise KgevalError(f"The graph has no column {name!r}. It has: {', '.join(columns)}.")


def _time(text: str) -> datetime | None:
    """A time with no zone is in UTC."""
    try:
        found = datetime.fromisoformat(text) if _DAY.match(text) else None
    except ValueError:
        return None
    return found and found.replace(tzinfo=found.tzinfo or UTC)
