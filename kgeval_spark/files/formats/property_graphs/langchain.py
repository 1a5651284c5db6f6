"""LangChain's `GraphDocument`s, saved from `model_dump()` as one document, a list or JSON Lines."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import Columns, Wanted
from kgeval_spark.files.formats.json_documents import document_keys, read_documents
from kgeval_spark.files.formats.property_graphs.edges import Edge, EdgeReader, Edges, edge_reader
from kgeval_spark.files.formats.property_graphs.json_parts import as_list, as_object, as_term
from kgeval_spark.files.formats.property_graphs.nodes import GraphNode, name_in, types_of
from kgeval_spark.files.text import BadRow

_DOCUMENT_NAMES = ("source", "file_path", "file_name", "url", "title")


def reader(source: str, lines: Iterable[str], wanted: Wanted, given: Columns) -> EdgeReader:
    return edge_reader(source, _edges, wanted, given)


def is_document(start: str) -> bool:
    """Its relationships may come after more nodes or more text than a file's start has."""
    keys = document_keys(start)
    cut_short = keys == {"nodes"} or (keys <= {"source", "nodes"} and '"page_content"' in start)
    return (
        "relationships" in keys or (bool(keys) and cut_short) or ("lc" in keys and "GraphDocument" in start)
    )


def _edges(path: str) -> Edges:
    for line, value in read_documents(path):
        document = _fields(value)
        if document.get("type") == "not_implemented":
            cause = "LangChain's dumps() keeps no graph. Save each document's model_dump() as JSON."
            raise InputError(path, cause, line)
        if not isinstance(document.get("relationships"), list):
            yield BadRow(line, "a graph document needs a list of relationships.", json.dumps(value))
            continue
        nodes = {node.term: node for node in (_node(one, {}) for one in as_list(document.get("nodes")))}
        source = _fields(document.get("source"))
        passage = as_term(source.get("page_content", document.get("source")))
        name = name_in(as_object(source.get("metadata")), _DOCUMENT_NAMES) or as_term(source.get("id"))
        for one in map(_fields, document["relationships"]):
            subject, object = (_node(one.get(end), nodes) for end in ("source", "target"))
            properties, type = as_object(one.get("properties")), as_term(one.get("type"))
            described = not type and properties.get("description")
            yield Edge(line, subject, None if described else type, object, properties, [passage], [name])


def _fields(value: Any) -> dict[str, Any]:
    """LangChain's own serialiser puts an object's fields under `kwargs`."""
    fields = as_object(value)
    return as_object(fields.get("kwargs")) if fields.get("type") == "constructor" else fields


def _node(value: Any, listed: Mapping[str, GraphNode]) -> GraphNode:
    """A node's id is its name. People who save documents by hand often give the id alone."""
    fields = _fields(value)
    term, types = as_term(fields.get("id", value)), types_of([as_term(fields.get("type"))])
    return GraphNode(term, types) if types else listed.get(term, GraphNode(term))
