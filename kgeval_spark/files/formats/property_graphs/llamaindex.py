"""LlamaIndex's graph stores as `persist` writes them, and its folder of storage."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from kgeval_spark.files.columns import Columns, Wanted
from kgeval_spark.files.formats.json_documents import document_keys, read_documents
from kgeval_spark.files.formats.property_graphs.edges import Edge, EdgeReader, Edges, Notice, edge_reader
from kgeval_spark.files.formats.property_graphs.json_parts import as_list, as_object, as_term
from kgeval_spark.files.formats.property_graphs.nodes import GraphNode, name_in, types_of
from kgeval_spark.files.text import BadRow, existing_path

_STORES = ("property_graph_store.json", "graph_store.json")
_DOCUMENT_NAMES = ("file_name", "file_path", "url", "ref_doc_id")
_PARTS = ("source_id", "label", "target_id")


def reader(source: str, lines: Iterable[str], wanted: Wanted, given: Columns) -> EdgeReader:
    return edge_reader(source, _edges, wanted, given)


def is_storage(path: Path) -> bool:
    return any((path / name).is_file() for name in _STORES)


def is_store(start: str) -> bool:
    """Its relations may come after more nodes than a file's start has."""
    keys = document_keys(start)
    cut_short = keys == {"nodes"} and re.search(r'"nodes"\s*:\s*\{|"embedding"\s*:', start)
    return bool("graph_dict" in keys or {"nodes", "relations"} <= keys or cut_short)


def _edges(path: str) -> Edges:
    folder = existing_path(path)
    files = (
        [str(folder / name) for name in _STORES if (folder / name).exists()] if folder.is_dir() else [path]
    )
    links = 0
    for line, store in (pair for file in files for pair in read_documents(file)):
        if not as_object(store).keys() & {"graph_dict", "relations"}:
            yield BadRow(line, "a graph store needs its relations or its graph_dict.", json.dumps(store))
            continue
        for name, pairs in as_object(store.get("graph_dict")).items():
            for type, other in (_terms(pair, 2) for pair in as_list(pairs) or [pairs] * bool(pairs)):
                yield Edge(line, GraphNode(name), type, GraphNode(other), {})
        nodes = _nodes(store.get("nodes"))
        for (start, type, end), properties in _relations(store):
            if any("text" in nodes.get(id, {}) for id in (start, end)):
                links += 1
                continue
            chunk = nodes.get(as_term(properties.get("triplet_source_id")), {})
            document = name_in(as_object(chunk.get("properties")) | properties, _DOCUMENT_NAMES)
            subject, object = (_entity(id, nodes.get(id, {})) for id in (start, end))
            yield Edge(line, subject, type, object, properties, [as_term(chunk.get("text"))], [document])
    if links:
        yield Notice(f"{links:,} relations link chunks of text rather than entities, and are left out.")


def _nodes(value: Any) -> dict[str, dict[str, Any]]:
    """A store has them by id, and an extractor's output has them in a list."""
    if isinstance(value, dict):
        return {as_term(id): as_object(node) for id, node in value.items()}
    listed = map(as_object, as_list(value))
    return {as_term(node.get("id_") or node.get("name")).replace('"', " ").strip(): node for node in listed}


def _relations(store: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
    """Two relations can share a key, such as `a_b_c_d`. The store then keeps only the triplet of one."""
    value, seen = store.get("relations"), set()
    for relation in map(as_object, value.values() if isinstance(value, dict) else as_list(value)):
        seen.add(triple := tuple(as_term(relation.get(part)) for part in _PARTS))
        yield triple, as_object(relation.get("properties"))
    for triple in (_terms(triplet, 3) for triplet in as_list(store.get("triplets"))):
        if triple not in seen:
            yield triple, {}


def _terms(value: Any, count: int) -> tuple[str, ...]:
    return tuple(map(as_term, value if len(as_list(value)) == count else [None] * count))


def _entity(id: str, node: dict[str, Any]) -> GraphNode:
    """An id is the name with spaces for its quotes."""
    return GraphNode(as_term(node.get("name")) or id, types_of([as_term(node.get("label"))]))
