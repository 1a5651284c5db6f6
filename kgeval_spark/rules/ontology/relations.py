"""The axioms of a table with a row for each predicate, such as NELL's."""

import re
from collections.abc import Iterator
from dataclasses import replace

from kgeval_spark.errors import InputError
from kgeval_spark.files.location import Location
from kgeval_spark.files.small import read_rows
from kgeval_spark.files.table import FALSE_WORDS, MISSING_WORDS, TRUE_WORDS, Row
from kgeval_spark.identity import encode_term
from kgeval_spark.progress import log
from kgeval_spark.rules.ontology.axioms import Axiom, Kind, both_ways

_PREDICATE = ("predicate", "property", "relation", "relationname")
_LINKS = {
    "domain": Kind.DOMAIN,
    "range": Kind.RANGE,
    "inverse": Kind.INVERSE,
    "inverseof": Kind.INVERSE,
    "subpropertyof": Kind.SUBPROPERTY,
    "generalizations": Kind.SUBPROPERTY,
}
_TRAITS = {
    "functional": Kind.FUNCTIONAL,
    "inversefunctional": Kind.INVERSE_FUNCTIONAL,
    "symmetric": Kind.INVERSE,
    "asymmetric": Kind.ASYMMETRIC,
    "transitive": Kind.TRANSITIVE,
}
_COLUMNS = (*_LINKS, *_TRAITS, "nrofvalues")
_MISSING = (*MISSING_WORDS, "-", "(empty set)", "no_theo_value")
_MEMBER = re.compile(r""""([^"]*)"|'([^']*)'|([^\s,][^,]*)""")


def read_relations(location: Location) -> Iterator[Axiom]:
    for i, written in enumerate(read_rows(location, [(name,) for name in _PREDICATE])):
        row = replace(written, cells={name.replace("_", ""): cell for name, cell in written.cells.items()})
        if not i:
            _check_columns(row)
        predicate = encode_term(next(row.cells[name] for name in _PREDICATE if name in row.cells))
        if not predicate:
            raise row.error("the row names no predicate. Fill it in, or remove the row.")
        for column, kind in _LINKS.items():
            for name in _names(row, column):
                axiom = Axiom(kind, predicate, name)
                yield from both_ways(*axiom) if kind is Kind.INVERSE else [axiom]
        yield from (Axiom(kind, predicate, predicate) for name, kind in _TRAITS.items() if _says(row, name))
        if row.cells.get("nrofvalues") in ("1", "1.0"):
            yield Axiom(Kind.FUNCTIONAL, predicate, predicate)


def _check_columns(row: Row) -> None:
    if not any(name in row.cells for name in _COLUMNS):
        raise InputError(row.source, f"an ontology's table needs one of the columns {', '.join(_COLUMNS)}.")
    if unused := [name for name in row.cells if name and name not in (*_PREDICATE, *_COLUMNS)]:
        log.warning("%s: these columns make no rules: %s.", row.source, ", ".join(unused)[:300])


def _names(row: Row, column: str) -> list[str]:
    """NELL writes a set as `{"a", "b"}`. A Parquet list arrives as `['a', 'b']`, and JSON's as `a|b`."""
    cell = row.cells.get(column, "")
    if cell.lower() in (*_MISSING, "false", "no"):
        return []
    if cell.lower() in ("true", "yes"):
        raise row.error(f"{column} must name a class or predicate, and is {cell!r}.")
    names = (
        map("".join, _MEMBER.findall(cell[1:-1])) if cell[0] + cell[-1] in ("{}", "[]") else cell.split("|")
    )
    return [encode_term(name) for name in names if name.strip()]


def _says(row: Row, column: str) -> bool:
    word = row.cells.get(column, "").lower()
    if word not in (*TRUE_WORDS, *FALSE_WORDS, *_MISSING):
        raise row.error(f"{column} must be true, false or empty, and is {word[:40]!r}.")
    return word in TRUE_WORDS
