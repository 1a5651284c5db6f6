"""The term that stands for a node.

It is the node's name, because a database's ids mean nothing to a checker and change between exports.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import column_name
from kgeval_spark.files.formats.json_documents import json_cell

MAX_NODES = 5_000_000
NAME_PROPERTIES = ("name", "title", "label", "id")
Key = TypeVar("Key", bound=Hashable)


class GraphNode(NamedTuple):
    term: str
    types: tuple[str, ...] = ()
    id: str = ""  # in its file, where that is not the term


def name_in(properties: Mapping[str, Any], choices: Sequence[str] = NAME_PROPERTIES) -> str:
    named = {column_name(key): value for key, value in properties.items()}
    return next(filter(None, (json_cell(named.get(key)) for key in choices)), "")


def types_of(labels: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, (label.strip() for label in labels)))


def node_table(source: str, found: Iterable[tuple[Key, GraphNode]]) -> dict[Key, GraphNode]:
    """Gather nodes by their keys. Those that share a name get their type after it, or else their id."""
    nodes: dict[Key, GraphNode] = {}
    for key, node in found:
        if (first := nodes.setdefault(key, node)).term != node.term:
            cause = f"two nodes have the id {node.id[:100]}: {first.term[:100]} and {node.term[:100]}."
            raise InputError(source, f"{cause} Give each its own.")
        if len(nodes) > MAX_NODES:
            cause = f"its nodes are held in one process, and it may have {MAX_NODES:,}."
            raise InputError(source, f"{cause} Save the edges as a table, and give the names with --names.")
    counts = Counter(node.term for node in nodes.values())
    sharing = {key: node for key, node in nodes.items() if counts[node.term] > 1}
    marks: tuple[Callable[[GraphNode], str], ...] = lambda node: ", ".join(node.types), lambda node: node.id
    for mark in marks:
        terms = {key: f"{node.term} ({mark(node)})" for key, node in sharing.items() if mark(node)}
        counts.update(terms.values())
        for key, term in terms.items():
            if counts[term] == 1:
                nodes[key] = sharing.pop(key)._replace(term=term)
    return nodes
