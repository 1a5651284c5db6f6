"""OWL spreads a negated statement over several. Join them into one, whose predicate starts with `not `."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from kgeval_spark.errors import InputError
from kgeval_spark.files.rdf import OWL
from kgeval_spark.files.text import BadRow, Record
from kgeval_spark.identity import NEGATION, RDF_TYPE

MAX_WAITING = 5_000_000
ASSERTION, _CLASS, _COMPLEMENT = f"{OWL}NegativePropertyAssertion", f"{OWL}Class", f"{OWL}complementOf"
_PLACES = {
    f"{OWL}sourceIndividual": 0,
    f"{OWL}assertionProperty": 1,
    f"{OWL}targetIndividual": 2,
    f"{OWL}targetValue": 2,
}
PREDICATES = (*_PLACES, _COMPLEMENT)
"""With ASSERTION, these show that a file's statements may have to be joined."""


def with_negations(source: str, records: Iterable[Record | BadRow]) -> Iterator[Record | BadRow]:
    """The statements that may be parts wait for the end. Those that make no whole stay as they are."""
    waiting, count = defaultdict[tuple[str, ...], list[Record]](list), 0
    for record in records:
        if isinstance(record, BadRow) or not (node := _node_described(record.cells)):
            yield record
            continue
        waiting[node, *record.cells[3:]].append(record)
        if (count := count + 1) > MAX_WAITING:
            cause = f"over {MAX_WAITING:,} statements are about unnamed classes or negative assertions."
            raise InputError(source, f"{cause} Split the file.")
    for (node, *graph), parts in waiting.items():
        negated = _property_assertion(parts) or _class_assertions(node, parts)
        yield from [Record(line, [*cells, *graph]) for line, cells in negated] or parts


def _node_described(cells: Sequence[str]) -> str | None:
    """Return the assertion or the unnamed class that a statement is a part of."""
    subject, predicate, object = cells[:3]
    if predicate == RDF_TYPE:
        if object == ASSERTION or (object == _CLASS and subject.startswith("_:")):
            return subject
        return object if object.startswith("_:") else None
    if predicate in _PLACES or (predicate == _COMPLEMENT and subject.startswith("_:")):
        return subject
    return None


def _property_assertion(parts: Sequence[Record]) -> list[Record]:
    terms = sorted({(_PLACES[cells[1]], cells[2]) for _, cells in parts if cells[1] in _PLACES})
    others = {cells[2] for _, cells in parts if cells[1] not in _PLACES} - {ASSERTION}
    if others or [place for place, _ in terms] != [0, 1, 2] or terms[1][1].startswith("_:"):
        return []
    subject, predicate, object = (term for _, term in terms)
    return [Record(parts[0].line, [subject, NEGATION + predicate, object])]


def _class_assertions(node: str, parts: Sequence[Record]) -> list[Record]:
    """A member of a class's complement is no member of the class."""
    classes = {cells[2] for _, cells in parts if cells[1] == _COMPLEMENT}
    if len(classes) != 1 or min(classes).startswith("_:") or any(cells[1] in _PLACES for _, cells in parts):
        return []
    members = [(line, cells[0]) for line, cells in parts if cells[2] == node]
    return [Record(line, [member, NEGATION + RDF_TYPE, *classes]) for line, member in members]
