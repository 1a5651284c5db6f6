"""A table of terms or classes, before it is known what its columns mean."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from kgeval_spark.errors import InputError, KgevalError
from kgeval_spark.files.columns import column_name
from kgeval_spark.files.reading import GivenColumns
from kgeval_spark.files.table import MAX_DRIVER_ROWS, as_text
from kgeval_spark.files.text import fault_in

Cell = str | tuple[str, ...]
TOO_MANY_ROWS = f"it has more than {MAX_DRIVER_ROWS:,} rows, the most that are scored. Score a part of it."

# Words that headers have, the likeliest first.
SURELY_TERMS = (
    *("term", "terms", "prediction", "predictions", "candidate", "candidates"),
    *("keyword", "keywords", "keyphrase", "keyphrases", "labels", "hyponym"),
)
LABELS = (
    *SURELY_TERMS,
    "label",
    "preflabel",
    "pref_label",
    "name",
    "names",
    "phrase",
    "word",
    "words",
    "child",
)
GROUPS = ("class", "concept", "cluster", "synset")
TERMS = (*LABELS, "entity", "mention", "text", *GROUPS)
SYNONYMS = ("synonym", "synonyms", "altlabel", "altlabels", "alt_label", "alt_labels", "alias", "aliases")
IDS = ("id", *(f"{word}_id" for word in (*GROUPS, "term")), "iri", "uri")
HYPERNYMS = ("hypernym", "hypernyms")
PARENTS = (*HYPERNYMS, "parent", "parents", "parent_id", "parent_ids", "broader", "superclass", "subclass_of")
HEADER_WORDS = {*TERMS, *SYNONYMS, *IDS, *PARENTS, "score", "frequency", "count", "rank", "kind", "type"}
_ROLES = {"term": TERMS, "labels": LABELS, "synonyms": SYNONYMS, "id": IDS, "parents": PARENTS}
_ROLES |= {"label": LABELS, "parent": PARENTS, "hypernym": PARENTS}
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d+)*|\.\d+)([eE][+-]?\d+)?%?")


@dataclass(frozen=True)
class Grid:
    source: str
    header: tuple[str, ...] | None
    rows: list[tuple[int, Sequence[Cell]]]  # each with its line, and as many cells as the others
    separator: str | None = None  # of a text file

    @property
    def width(self) -> int:
        return len(self.rows[0][1]) if self.rows else 0

    def values(self, place: int) -> list[str]:
        return [value for _, cells in self.rows for value in values_in(cells[place])]

    def filled(self) -> list[int]:
        return [place for place in range(self.width) if any(cells[place] for _, cells in self.rows)]

    def numeric(self, place: int) -> bool:
        return all(map(is_number, self.values(place)))

    def places(self, words: Sequence[str]) -> list[int]:
        """Return the columns with those names, in the order of the words. `synonym_2` is a `synonym`."""
        names = [re.sub(r"_?\d+$", "", name) for name in self.header or ()]
        return [place for word in words for place, name in enumerate(names) if name == word]


@dataclass(frozen=True)
class Naming:
    """The user's roles: for `every` column of a table with no header, or for `chosen` names."""

    flag: str = "--columns"
    every: tuple[str, ...] = ()
    chosen: tuple[tuple[str, str], ...] = ()  # the header's name, and its role

    @classmethod
    def of(cls, flag: str, given: GivenColumns) -> "Naming":
        if isinstance(given, Mapping):
            given = [f"{role}={name}" for role, name in given.items()]
        items = given.split(",") if isinstance(given, str) else given or ()
        pairs = [tuple(map(column_name, item.split("=", 1))) for item in items]
        if all(len(pair) == 2 and pair[0] in _ROLES for pair in pairs):
            return cls(flag, chosen=tuple((name, role) for role, name in pairs))
        if all(len(pair) == 1 and pair[0] in (*_ROLES, "-") for pair in pairs):
            return cls(flag, every=tuple(pair[0] for pair in pairs))
        raise KgevalError(
            f"{flag} takes the header's names, as in term=phrase, or for a table with no header a role for "
            "each column, as in -,term,hypernym. "
            "The roles are term, labels, synonyms, id, parents and hypernym."
        )

    def applied(self, grid: Grid) -> Grid:
        if not grid.rows or not (self.every or self.chosen):
            return grid
        if self.every:
            if len(self.every) != grid.width:
                cause = f"it has {grid.width} columns, and {self.flag} names {len(self.every)}."
                raise InputError(grid.source, cause)
            return Grid(grid.source, self.every, grid.rows, grid.separator)
        roles, header = dict(self.chosen), grid.header or ()
        if missing := [name for name in roles if name not in header]:
            has = ", ".join(header)[:200] or "no header"
            raise InputError(grid.source, f"{self.flag} names the column {missing[0]!r}, but it has: {has}.")
        taken = {word for role in roles.values() for word in _ROLES[role]}
        names = tuple(roles.get(name, "" if name in taken else name) for name in header)
        return Grid(grid.source, names, grid.rows, grid.separator)


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def values_in(cell: Cell) -> Sequence[str]:
    return cell if isinstance(cell, tuple) else [cell] * bool(cell)


def is_spark_frame(given: object) -> bool:
    return type(given).__module__.startswith("pyspark.")


def grid_of_objects(source: str, given: Any) -> Grid:
    """Take a DataFrame, an Arrow table, or rows that are strings, collections or dictionaries."""
    header, most = None, MAX_DRIVER_ROWS + 1
    if is_spark_frame(given):
        header, given = given.columns, given.take(most)
    elif hasattr(given, "itertuples"):
        named = any(isinstance(name, str) for name in given.columns)
        header, given = list(given.columns) if named else None, given.itertuples(index=False, name=None)
    elif hasattr(given, "to_pylist"):
        given = given[:most].to_pylist()
    if isinstance(given, Mapping | str | bytes) or not isinstance(given, Iterable):
        cause = f"a {type(given).__name__} cannot be scored. Give a file's name, a list or a DataFrame."
        raise InputError(source, cause)
    rows = list(islice(given, most))
    if len(rows) == most:
        raise InputError(source, TOO_MANY_ROWS)
    if rows and all(isinstance(row, Mapping) for row in rows):
        header = list(dict.fromkeys(key for row in rows for key in row))
        rows = [[row.get(key) for key in header] for row in rows]
    cells = [[_cell(source, number, one) for one in _several(row)] for number, row in enumerate(rows, 1)]
    width = max(map(len, cells), default=0)
    numbered = [(number, (*row, *[""] * (width - len(row)))) for number, row in enumerate(cells, 1)]
    return Grid(source, header and tuple(column_name(str(name)) for name in header), list(numbered))


def _several(value: Any) -> Iterable[Any]:
    return value if _is_collection(value) and not isinstance(value, Mapping) else [value]


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | bytearray)


def _cell(source: str, number: int, value: Any) -> Cell:
    if _is_collection(value):
        return tuple(filter(None, (_text(source, number, one) for one in _several(value))))
    return _text(source, number, value)


def _text(source: str, number: int, value: object) -> str:
    if _is_collection(value):
        raise InputError(source, f"a {type(value).__name__} stands where text should.", number)
    if isinstance(value, float) and value.is_integer():  # pandas turns whole numbers with gaps into floats
        value = int(value)
    missing = not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT")
    text = "" if missing else as_text(value)
    if fault := fault_in(text):
        raise InputError(source, fault, number)
    return text
