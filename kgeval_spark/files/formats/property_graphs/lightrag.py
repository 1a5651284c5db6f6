"""LightRAG's working folder, or the GraphML file in it. nano-graphrag writes the same."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import Columns, Wanted
from kgeval_spark.files.formats.json_documents import json_cell, read_documents
from kgeval_spark.files.formats.property_graphs.edges import Edge, EdgeReader, Edges, Notice, edge_reader
from kgeval_spark.files.formats.property_graphs.graphml_elements import read_elements
from kgeval_spark.files.formats.property_graphs.nodes import GraphNode, node_table
from kgeval_spark.files.formats.property_graphs.quoting import unquoter
from kgeval_spark.files.text import existing_path

_GRAPH, _CHUNKS = "graph_chunk_entity_relation.graphml", "kv_store_text_chunks.json"
_SEPARATOR = "<SEP>"
_NO_DOCUMENT = "unknown_source"


def reader(source: str, lines: Iterable[str], wanted: Wanted, given: Columns) -> EdgeReader:
    return edge_reader(source, _edges, wanted, given)


def is_output(path: Path) -> bool:
    return (path / _GRAPH).is_file()


def is_graph(start: str) -> bool:
    return all(f'attr.name="{key}"' in start for key in ("entity_type", "source_id", "keywords"))


def _edges(path: str) -> Edges:
    is_folder = existing_path(path).is_dir()
    found = read_elements(str(existing_path(path) / _GRAPH) if is_folder else path)
    chunks = _chunks(existing_path(path) / _CHUNKS) if is_folder else {}
    types = {node.attributes["id"]: node.data.get("entity_type", "") for node in found.nodes}
    clean = unquoter(types)

    def values(text: str) -> list[str]:
        return list(dict.fromkeys(filter(None, map(clean, text.split(_SEPARATOR)))))

    named = ((id, GraphNode(clean(id), tuple(values(type)), id)) for id, type in types.items())
    nodes = {id: node._replace(id="") for id, node in node_table(path, named).items()}
    lacking = 0
    for edge in found.edges:
        data = {key: values(text) for key, text in edge.data.items()}
        sources = [chunks[id] for id in data.get("source_id", ()) if id in chunks]
        passages = [json_cell(chunk.get("content")) for chunk in sources]
        files = [file for file in data.pop("file_path", ()) if file != _NO_DOCUMENT]
        properties = data | {"description": _as_one_statement(data.get("description", ()))}
        subject, object = (nodes.get(id) or GraphNode(clean(id)) for id in edge.ends)
        yield Edge(
            edge.line, subject, None, object, properties, passages, files or [*map(_document, sources)]
        )
        lacking += not passages
    if lacking:
        remedy = f"Their passages are not in {_CHUNKS}." if is_folder else "Give LightRAG's whole folder."
        yield Notice(f"{lacking:,} edges have no evidence. {remedy}")


def _chunks(file: Path) -> dict[str, dict[str, Any]]:
    stores = [store for _, store in read_documents(str(file))] if file.exists() else []
    if not all(isinstance(one, dict) and all(isinstance(v, dict) for v in one.values()) for one in stores):
        raise InputError(str(file), "this is not LightRAG's store, which has an object for each chunk's id.")
    return {id: chunk for store in stores for id, chunk in store.items()}


def _document(chunk: dict[str, Any]) -> str:
    file = json_cell(chunk.get("file_path"))
    return json_cell(chunk.get("full_doc_id")) if file in ("", _NO_DOCUMENT) else file


def _as_one_statement(descriptions: Sequence[str]) -> str:
    """An edge that was extracted several times has each description, until LightRAG summarises them."""
    ended = [one if one.endswith(tuple(".!?\u3002")) else f"{one};" for one in descriptions[:-1]]
    return " ".join([*ended, *descriptions[-1:]])
