"""What `apoc.export.json` writes, in any `jsonFormat`, for a whole graph or for a query."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from kgeval_spark.files.columns import Columns, Wanted
from kgeval_spark.files.formats.json_documents import document_keys, json_cell, read_documents
from kgeval_spark.files.formats.property_graphs.edges import Edge, EdgeReader, Edges, edge_reader
from kgeval_spark.files.formats.property_graphs.json_parts import as_list, as_object
from kgeval_spark.files.formats.property_graphs.nodes import GraphNode, name_in, node_table, types_of
from kgeval_spark.files.text import BadRow

_NODE = r'"type"\s*:\s*"node"', r'"labels"\s*:\s*\[|"type":"node","id"'
_RELATIONSHIP = r'"type"\s*:\s*"relationship"', r'"start"\s*:\s*\{'


def reader(source: str, lines: Iterable[str], wanted: Wanted, given: Columns) -> EdgeReader:
    return edge_reader(source, _edges, wanted, given)


def is_export(start: str) -> bool:
    fits = any(all(re.search(mark, start) for mark in marks) for marks in (_NODE, _RELATIONSHIP))
    return fits and bool(document_keys(start))


def _edges(path: str) -> Edges:
    listed, ends, relationships = list[tuple[str, GraphNode]](), dict[str, GraphNode](), []
    for line, document in read_documents(path):
        if not (found := list(_elements(document))) and document != {"nodes": [], "rels": []}:
            yield BadRow(line, "it holds no node and no relationship.", json.dumps(document))
        for one in found:
            if one["type"] == "node":
                listed.append(_node(one))
            else:
                pair = [_node(as_object(one.get(end))) for end in ("start", "end")]
                ends.update(pair)
                properties = as_object(one.get("properties"))
                relationships.append((line, [id for id, _ in pair], json_cell(one.get("label")), properties))
    # A relationship repeats its ends, but without their properties unless those were asked for.
    known = {id for id, _ in listed}
    nodes = node_table(path, [*listed, *(pair for pair in ends.items() if pair[0] not in known)])
    for line, (start, end), type, properties in relationships:
        yield Edge(line, nodes[start], type, nodes[end], properties)


def _elements(document: Any) -> Iterator[dict[str, Any]]:
    """A query's results hold them at any depth, in lists, maps and paths."""
    waiting = [document]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict) and value.get("type") in ("node", "relationship"):
            yield value
        else:
            waiting += reversed(list(value.values()) if isinstance(value, dict) else as_list(value))


def _node(node: dict[str, Any]) -> tuple[str, GraphNode]:
    id, types = json_cell(node.get("id")), types_of(map(json_cell, as_list(node.get("labels"))))
    return id, GraphNode(name_in(as_object(node.get("properties"))) or id, types, id)
