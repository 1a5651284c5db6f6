"""What `apoc.export.csv.all` writes: one table whose rows are nodes or relationships."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import Columns, Wanted
from kgeval_spark.files.formats.base import Dialect
from kgeval_spark.files.formats.property_graphs.edges import Edge, EdgeReader, Edges, edge_reader
from kgeval_spark.files.formats.property_graphs.neo4j_headers import ImportHeader, first_line_as_headers
from kgeval_spark.files.formats.property_graphs.nodes import GraphNode, name_in, node_table, types_of
from kgeval_spark.files.text import BadRow, text_of

_OF_EDGES = ("_start", "_end", "_type")


def reader(
    source: str,
    lines: Iterable[str],
    wanted: Wanted,
    given: Columns,
    encoding: str | None,
    quoting: str | None,
) -> EdgeReader:
    return edge_reader(source, partial(_edges, Dialect(encoding, quoting)), wanted, given)


def is_export(start: str) -> bool:
    return _header_in(start.splitlines()) is not None


def _header_in(lines: Iterable[str]) -> ImportHeader | None:
    return next((one for one in first_line_as_headers(lines) if {"_id", *_OF_EDGES} <= {*_names(one)}), None)


def _names(header: ImportHeader) -> list[str]:
    """With `useTypes` the header's are such as `_id:id`."""
    return [field.name.lower() if field.name.startswith("_") else field.name for field in header.fields]


def _filled(names: Sequence[str], cells: Sequence[str]) -> dict[str, str]:
    """Nodes and relationships may each have a column of one name, and a row fills only its own."""
    return {name: cell for name, cell in zip(names, cells, strict=True) if cell}


def _edges(dialect: Dialect, path: str) -> Edges:
    if not (header := _header_in(text_of(path, encoding=dialect.encoding))):
        raise InputError(path, "APOC's export has the columns _id, _start, _end and _type.", 1)
    names, nodes = _names(header), node_table(path, _nodes(path, header, dialect))
    for row in header.layout(dialect).records(path):
        if isinstance(row, BadRow):
            yield row
        elif not _is_node(cells := _filled(names, row.cells)):
            start, end, type = (cells.pop(name, "") for name in _OF_EDGES)
            if start in nodes and end in nodes:
                yield Edge(row.line, nodes[start], type, nodes[end], cells)
            else:  # the database's own number for a node says nothing of it
                cause = "its _start or _end is no node of the file. Export the nodes too."
                yield BadRow(row.line, cause, "\t".join(row.cells))


def _is_node(cells: dict[str, str]) -> bool:
    return "_id" in cells and cells.keys().isdisjoint(_OF_EDGES)


def _nodes(path: str, header: ImportHeader, dialect: Dialect) -> Iterator[tuple[str, GraphNode]]:
    names = _names(header)
    for row in header.layout(dialect).records(path):
        if not isinstance(row, BadRow) and _is_node(cells := _filled(names, row.cells)):
            id, types = cells["_id"], types_of(cells.get("_labels", "").split(":"))
            yield id, GraphNode(name_in(cells) or id, types, id)
