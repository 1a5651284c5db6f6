"""GraphML, as NetworkX, Gephi, yEd, Cytoscape, TinkerPop and APOC write it."""

from collections.abc import Iterable, Sequence

from kgeval_spark.files.columns import Columns, Wanted, column_name
from kgeval_spark.files.formats.property_graphs.edges import Edge, EdgeReader, Edges, Notice, edge_reader
from kgeval_spark.files.formats.property_graphs.graphml_elements import Element, read_elements
from kgeval_spark.files.formats.property_graphs.nodes import GraphNode, name_in, node_table, types_of
from kgeval_spark.files.formats.xml_documents import root_of
from kgeval_spark.files.text import BadRow
from kgeval_spark.identity import UNTYPED

_EDGE_TYPES = (
    *("predicate", "relation", "relationship", "relation_type", "relationship_type", "rel_type", "rel"),
    *("labele", "edge_label", "edge_type", "label", "type", "interaction"),
)
_NODE_TYPES = ("entity_type", "node_type", "type", "labelv", "category")


def reader(source: str, lines: Iterable[str], wanted: Wanted, given: Columns) -> EdgeReader:
    return edge_reader(source, _edges, wanted, given)


def is_document(start: str) -> bool:
    return root_of(start) == "graphml"


def _edges(path: str) -> Edges:
    found = read_elements(path)
    # A label is the name where ids are numbered. Where ids are names, it is as often the type.
    numbered = all(_has_a_digit(node.attributes["id"]) for node in found.nodes)
    choices = ("name", "label", "title", "id") if numbered else ("name",)
    nodes = node_table(path, ((node.attributes["id"], _node(node, choices)) for node in found.nodes))
    # NetworkX writes the keys of a multigraph as ids, and those are often the types.
    keyed = not any(_has_a_digit(edge.attributes.get("id", "0")) for edge in found.edges)
    bare, others = 0, set[str]()
    for edge in found.edges:
        data = dict(edge.data)
        keys = {column_name(key): key for key, value in data.items() if value}
        key = next((keys[name] for name in _EDGE_TYPES if name in keys), None)
        type = data.pop(key) if key else edge.attributes.get("label") or (keyed and edge.attributes["id"])
        if not type and "description" not in keys:
            bare, others = bare + 1, others | keys.keys()
        subject, object = (nodes.get(id) or GraphNode(id) for id in edge.ends)
        yield Edge(edge.line, subject, type or None, object, data)
    for line in found.hyperedges:
        yield BadRow(line, "a hyperedge is no triple. Make it a node with edges.", "<hyperedge>")
    if bare:
        hint = f" If one of {', '.join(sorted(others)[:9])} is the type, give --columns predicate=NAME."
        yield Notice(f"{bare:,} edges have no type, and are read as '{UNTYPED}'.{hint * bool(others)}")


def _node(node: Element, choices: Sequence[str]) -> GraphNode:
    id, labels = node.attributes["id"], node.attributes.get("labels") or node.data.get("labels", "")
    types = types_of(labels.split(":")) or types_of([name_in(node.data, _NODE_TYPES)])
    name = name_in(node.data, choices)
    return GraphNode(name or id, types, "" if name in ("", id) else id)


def _has_a_digit(text: str) -> bool:
    return any(map(str.isdigit, text))
