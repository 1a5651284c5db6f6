"""What `apoc.export.csv.all` writes: one table whose rows are nodes or relationships."""

from collections.abc import Iterable, Iterator

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import Columns, Wanted
from kgeval_spark.files.formats.property_graphs.edges import Edge, EdgeReader, Edges, edge_reader
from kgeval_spark.files.formats.property_graphs.neo4j_headers import ImportHeader, first_line_as_headers
from kgeval_spark.files.formats.property_graphs.nodes import GraphNode, name_in, node_table, types_of
from kgeval_spark.files.text import BadRow, text_of

_OF_NODES, _OF_EDGES = ("_id", "_labels"), ("_start", "_end", "_type")


def reader(source: str, lines: Iterable[str], wanted: Wanted, given: Columns) -> EdgeReader:
    return edge_reader(source, _edges, wanted, given, _edge_properties(_header_of(source)).values())


def is_export(start: str) -> bool:
    return _header_in(start.splitlines()) is not None


def _header_in(lines: Iterable[str]) -> ImportHeader | None:
    return next((one for one in first_line_as_headers(lines) if {"_id", *_OF_EDGES} <= {*_names(one)}), None)


def _header_of(path: str) -> ImportHeader:
    if not (header := _header_in(text_of(path))):
        raise InputError(path, "APOC's export has the columns _id, _start, _end and _type.", 1)
    return header


def _names(header: ImportHeader) -> list[str]:
    """With `useTypes` the names are such as `_id:id`."""
    return [field.name for field in header.fields]


def _edge_properties(header: ImportHeader) -> dict[int, str]:
    """Nodes and relationships may have properties of one name, and only the place tells them apart."""
    names = _names(header)
    after = list(enumerate(names))[names.index("_start") :]
    return {i: name for i, name in after if name not in (*_OF_NODES, *_OF_EDGES)}


def _edges(path: str) -> Edges:
    header = _header_of(path)
    names, properties = _names(header), _edge_properties(header)
    nodes = node_table(path, _nodes(path, header))
    for row in header.layout().records(path):
        if isinstance(row, BadRow):
            yield row
            continue
        start, end, type = (row.cells[names.index(name)] for name in _OF_EDGES)
        if start or end or type or not row.cells[names.index("_id")]:
            subject, object = (nodes.get(id) or GraphNode(id) for id in (start, end))
            yield Edge(row.line, subject, type, object, {key: row.cells[i] for i, key in properties.items()})


def _nodes(path: str, header: ImportHeader) -> Iterator[tuple[str, GraphNode]]:
    names = _names(header)
    names = names[: names.index("_start")]
    for row in header.layout().records(path):
        cells = {} if isinstance(row, BadRow) else dict(zip(names, row.cells, strict=False))
        if id := cells.get("_id"):
            yield id, GraphNode(name_in(cells) or id, types_of(cells.get("_labels", "").split(":")), id)
