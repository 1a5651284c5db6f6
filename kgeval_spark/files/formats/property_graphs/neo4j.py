"""A folder for `neo4j-admin database import`, or one file of relationships from it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path, PurePath

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import TRIPLE, USUAL, Columns, Wanted
from kgeval_spark.files.formats import delimited
from kgeval_spark.files.formats.base import Dialect, Reader, UnsplitReader
from kgeval_spark.files.formats.json_documents import json_cell
from kgeval_spark.files.formats.property_graphs.edges import Edge, Edges, edge_reader, property_column
from kgeval_spark.files.formats.property_graphs.neo4j_files import (
    ImportFile,
    files_in,
    import_files,
    tables_in,
    type_by_name,
)
from kgeval_spark.files.formats.property_graphs.neo4j_headers import ImportHeader, header_in
from kgeval_spark.files.formats.property_graphs.nodes import GraphNode, name_in, node_table, types_of
from kgeval_spark.files.location import local_path
from kgeval_spark.files.text import BadRow, Record, existing_path, marked_encoding, opened
from kgeval_spark.progress import log

_NodeKey = tuple[str, str]  # the ID space and the id
_OUR_NAMES = {"START_ID": "subject", "TYPE": "predicate", "END_ID": "object"}


@dataclass(frozen=True)
class RelationshipsFile(UnsplitReader):
    """Without its nodes, so a term is an id."""

    header: ImportHeader
    type: str
    dialect: Dialect

    def records(self, path: str) -> Iterator[Record | BadRow]:
        return self._with_terms(self.header.layout(self.dialect).records(path))

    def scan(self, source: str, lines: Iterable[bytes], at_start: bool = True) -> Iterator[Record | BadRow]:
        return self._with_terms(self.header.layout(self.dialect).scan(source, lines))

    def _with_terms(self, rows: Iterable[Record | BadRow]) -> Iterator[Record | BadRow]:
        edge_in = _edge_maker(self.header, self.type, {})
        for row in rows:
            if isinstance(row, Record):
                _, subject, type, object, properties, *_ = edge_in(row)
                cells = [subject.term, type or "", object.term, *map(json_cell, properties.values())]
                row = Record(row.line, [*cells, "".join(subject.types), "".join(object.types)])
            yield row


def reader(
    source: str,
    lines: Iterable[str],
    wanted: Wanted,
    given: Columns,
    encoding: str | None,
    quoting: str | None,
) -> Reader:
    dialect = Dialect(encoding, quoting)
    if (path := local_path(source)) and path.is_dir():
        return _folder_reader(source, path, wanted, given, dialect)
    if path:
        with opened(source) as file:
            dialect = dialect._replace(encoding=marked_encoding(file) or dialect.encoding)
    top = list(islice(lines, 30))
    header = header_in(top)
    if given != USUAL:
        if header and any(field.space for field in header.fields):
            raise InputError(
                source, "its header has Neo4j's ID spaces, which --columns would lose. Leave it out."
            )
        return delimited.reader(source, chain(top, lines), wanted, given, *dialect)
    if not (header and header.of_relationships):
        cause = "it has no header for Neo4j's relationships, with :START_ID and :END_ID."
        raise InputError(
            source, f"{cause} If it holds nodes or has its header elsewhere, give its folder.", 1
        )
    if not any(field.space or field.array for field in header.fields):
        names = [
            _OUR_NAMES.get(field.kind) or (property_column(field.name) if field.is_property else "")
            for field in header.fields
        ]
        if all(names.count(part) == 1 for part in TRIPLE):  # a plain table, which Spark can split
            return replace(header.layout(dialect), columns=tuple(names))
    columns = (*TRIPLE, *map(property_column, _properties(header)), "subject_type", "object_type")
    _warn_of_types_by_name(source, [(PurePath(source), header)])
    return RelationshipsFile(columns, header, _fixed_type(PurePath(source), header), dialect)


def is_import_folder(path: Path) -> bool:
    """A folder of relationships alone, each file with its header, is read file by file."""
    if not path.is_dir():
        return False
    found = [(header.of_relationships, has_rows) for _, (header, has_rows) in tables_in(path) if header]
    return any(of_relationships for of_relationships, _ in found) and not all(map(all, found))


def _folder_reader(source: str, folder: Path, wanted: Wanted, given: Columns, dialect: Dialect) -> Reader:
    files = import_files(folder, dialect.encoding)
    used = {path for file in files for path in (file.path, file.header_path)}
    if others := [file.name for file in files_in(folder) if file not in used]:
        shown = ", ".join(others[:5])
        log.warning("%s: %s files have no rows for Neo4j's import, such as %s.", source, len(others), shown)
    headers = {file.header_path: file.header for file in files if file.header.of_relationships}
    _warn_of_types_by_name(source, headers.items())
    properties = [name for header in headers.values() for name in _properties(header)]
    return edge_reader(source, partial(_edges, dialect), wanted, given, properties)


def _warn_of_types_by_name(source: str, headers: Iterable[tuple[PurePath, ImportHeader]]) -> None:
    if types := [type for file, header in headers if (type := _fixed_type(file, header))]:
        shown = ", ".join(types[:5])
        log.warning("%s: a file with no :TYPE takes its name as the predicate: %s.", source, shown)


def _fixed_type(file: PurePath, header: ImportHeader) -> str:
    return "" if header.places("TYPE") else type_by_name(file)


def _properties(header: ImportHeader) -> list[str]:
    return [field.name for field in header.fields if field.is_property]


def _edges(dialect: Dialect, path: str) -> Edges:
    files = import_files(existing_path(path), dialect.encoding)
    of_nodes = [file for file in files if not file.header.of_relationships]
    nodes = node_table(path, chain.from_iterable(_nodes(file, dialect) for file in of_nodes))
    for file in (file for file in files if file.header.of_relationships):
        edge_in = _edge_maker(file.header, _fixed_type(file.header_path, file.header), nodes)
        for row in _rows(file, dialect):
            if isinstance(row, BadRow):
                yield row._replace(cause=f"in {file.path.name}, {row.cause}")
            else:
                yield edge_in(row)


def _rows(file: ImportFile, dialect: Dialect) -> Iterator[Record | BadRow]:
    return file.header.layout(dialect, file.path == file.header_path).records(str(file.path))


def _nodes(file: ImportFile, dialect: Dialect) -> Iterator[tuple[_NodeKey, GraphNode]]:
    """A bad row here is never set aside, since that would change the terms of good edges."""
    header = file.header
    ids, labels, space = header.places("ID"), header.places("LABEL"), header.space("ID")
    named = [(i, one.name) for i, one in enumerate(header.fields) if one.is_property or one.name == "name"]
    usual = types_of([header.fields[ids[0]].label or space])
    for row in _rows(file, dialect):
        if isinstance(row, BadRow):
            raise InputError(str(file.path), row.cause, row.line)
        bare = _bare_node(key := (space, _id_in(row.cells, ids)))
        types = types_of(label for i in labels for label in header.values(row.cells[i]))
        name = name_in({name: row.cells[i] for i, name in named})
        yield key, GraphNode(name or bare.term, types or usual, bare.term)


def _edge_maker(
    header: ImportHeader, type: str, nodes: dict[_NodeKey, GraphNode]
) -> Callable[[Record], Edge]:
    ends = [(header.space(kind), header.places(kind)) for kind in ("START_ID", "END_ID")]
    types = header.places("TYPE")
    fields = [(i, field) for i, field in enumerate(header.fields) if field.is_property]

    def edge_in(row: Record) -> Edge:
        line, cells = row
        keys = ((space, _id_in(cells, places)) for space, places in ends)
        subject, object = (nodes.get(key) or _bare_node(key) for key in keys)
        properties = {one.name: header.values(cells[i]) if one.array else cells[i] for i, one in fields}
        return Edge(line, subject, type or cells[types[0]], object, properties)

    return edge_in


def _id_in(cells: Sequence[str], places: Sequence[int]) -> str:
    """Neo4j joins the parts of a composite id with nothing between them."""
    return "".join([cells[i] for i in places])


def _bare_node(key: _NodeKey) -> GraphNode:
    space, id = key
    return GraphNode(f"{space} {id}", (space,)) if space and id else GraphNode(id)
