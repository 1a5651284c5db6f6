"""The axioms of a table with a row for each predicate, such as NELL's."""

import re
from collections.abc import Iterable, Iterator

from kgeval_spark.errors import InputError
from kgeval_spark.files.table import FALSE_WORDS, MISSING_WORDS, TRUE_WORDS, Row
from kgeval_spark.identity import encode_term
from kgeval_spark.progress import log
from kgeval_spark.rules.ontology.axioms import Axiom, Kind, both_ways

PREDICATE_COLUMNS = ("predicate", "property", "relation", "relationname", "relationship", "rel")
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


def predicate_of(row: Row) -> str:
    predicate = encode_term(next(row.cells[name] for name in PREDICATE_COLUMNS if name in row.cells))
    if not predicate:
        raise row.error("the row names no predicate. Fill it in, or remove the row.")
    return predicate


def read_relations(rows: Iterable[Row]) -> Iterator[Axiom]:
    """The names of the columns have no underscores."""
    for i, row in enumerate(rows):
        if not i:
            _check_columns(row)
        predicate = predicate_of(row)
        for column, kind in _LINKS.items():
            for name in _names(row, column):
                axiom = Axiom(kind, predicate, name)
                yield from both_ways(*axiom) if kind is Kind.INVERSE else [axiom]
        yield from (Axiom(kind, predicate, predicate) for name, kind in _TRAITS.items() if _says(row, name))
        if row.cells.get("nrofvalues") in ("1", "1.0"):
            yield Axiom(Kind.FUNCTIONAL, predicate, predicate)


def _check_columns(row: Row) -> None:
    if not any(name in row.cells for name in _COLUMNS):
        cause = f"an ontology's table needs one of the columns {', '.join(_COLUMNS)}"
        raise InputError(row.source, f"{cause}, or both subject_type and object_type.")
    if unused := [name for name in row.cells if name and name not in (*PREDICATE_COLUMNS, *_COLUMNS)]:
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
