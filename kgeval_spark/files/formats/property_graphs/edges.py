"""Edges as the rows of a table."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import TRIPLE, Columns, Wanted, column_name, typed_names
from kgeval_spark.files.formats.base import Reader
from kgeval_spark.files.formats.json_documents import json_cell
from kgeval_spark.files.formats.json_lines import MAX_KEYS
from kgeval_spark.files.formats.property_graphs.nodes import GraphNode
from kgeval_spark.files.table import as_cell
from kgeval_spark.files.text import BadRow, Record, fault_in
from kgeval_spark.identity import PADDING, STATEMENT, UNTYPED
from kgeval_spark.progress import log

MAX_EVIDENCE_CHARS = 400_000
"""An edge between two much-mentioned entities may have more passages than a row can hold."""
NODE_COLUMNS = ("subject_type", "object_type", "subject_id", "object_id")
_OURS = frozenset((*TRIPLE, *NODE_COLUMNS))


class Edge(NamedTuple):
    line: int | None
    subject: GraphNode
    type: str | None  # None if its format allows it none
    object: GraphNode
    properties: Mapping[str, Any]
    passages: Sequence[str] = ()
    documents: Sequence[str] = ()


class Notice(NamedTuple):
    """A warning for the user. It is given once, on the driver, however often the file is read."""

    text: str


Edges = Iterator[Edge | BadRow | Notice]


@dataclass(frozen=True)
class EdgeReader(Reader):
    edges: Callable[[str], Edges]
    keys: tuple[str, ...]  # the columns, before --columns has renamed any

    def records(self, path: str) -> Iterator[Record | BadRow]:
        for edge in self.edges(path):
            if isinstance(edge, Edge):
                row = _row(edge)
                cells = [row.get(key, "") for key in self.keys]
                fault = fault_in(text := "\t".join(cells))
                yield BadRow(edge.line, fault, text) if fault else Record(edge.line, cells)
            elif isinstance(edge, BadRow):
                yield edge


def edge_reader(
    source: str,
    edges: Callable[[str], Edges],
    wanted: Wanted,
    given: Columns,
    properties: Iterable[str] | None = None,
) -> EdgeReader:
    """Unless a header lists the `properties`, all the edges are read to find their columns."""
    found = dict.fromkeys(TRIPLE)
    if properties is not None:
        found |= dict.fromkeys((*NODE_COLUMNS, *map(property_column, properties)))
    for edge in edges(source) if properties is None else ():
        if isinstance(edge, Notice):
            log.warning("%s: %s", source, edge.text)
        elif isinstance(edge, Edge):
            found |= dict.fromkeys(_row(edge))
        if len(found) > MAX_KEYS:
            raise InputError(source, f"its edges have more than {MAX_KEYS} different properties.")
    columns = typed_names(source, keys := tuple(found), wanted, given)
    if columns[1] != "predicate" and "description" not in columns:  # the user has found the edges a type
        columns = tuple("description" if name == STATEMENT else name for name in columns)
    return EdgeReader(columns, edges, keys)


def property_column(key: str) -> str:
    """A property must not pass for a column that is made from the edge itself."""
    name = column_name(key)
    return f"{name}_column" if name in _OURS or not name else name


def _row(edge: Edge) -> dict[str, str]:
    row = {"subject": edge.subject.term, "predicate": edge.type or "", "object": edge.object.term}
    row = {part: term.strip(PADDING) for part, term in row.items()}
    extras = {
        "subject_type": as_cell(edge.subject.types),
        "object_type": as_cell(edge.object.types),
        "subject_id": edge.subject.id,
        "object_id": edge.object.id,
        "evidence": as_cell(_evidence(edge.passages)),
        "source_document": as_cell(dict.fromkeys(edge.documents)),
    }
    row |= {name: cell for name, cell in extras.items() if cell}
    for key, value in edge.properties.items():
        if cell := json_cell(value):
            name = property_column(key)
            while name in row:
                name += "_column"
            row[name] = cell
    if edge.type is None:
        row["predicate"] = UNTYPED
        if "description" in row and STATEMENT not in row:
            row[STATEMENT] = row.pop("description").strip()
    return row


def _evidence(passages: Sequence[str]) -> Iterator[str]:
    room = MAX_EVIDENCE_CHARS
    for passage in dict.fromkeys(passages):
        if room > 0:
            yield passage[:room].strip()
        room -= len(passage)
