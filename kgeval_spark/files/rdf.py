"""RDF terms as text, and back. Belief ids depend on how a term is spelled, so that may not change."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, Triple

from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.identity import PADDING

RDF, RDFS = "http://www.w3.org/1999/02/22-rdf-syntax-ns#", "http://www.w3.org/2000/01/rdf-schema#"
OWL, XSD = "http://www.w3.org/2002/07/owl#", "http://www.w3.org/2001/XMLSchema#"
QUAD = (*TRIPLE, "graph")
NO_BASE = "x-relative:/"  # the file's own address would make ids depend on where it lies
HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")  # between the words of a camelCase name
_STRING = NamedNode(f"{XSD}string")
_IRI = r'[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x20<>"]*'
_LIKE_ANOTHER_TERM = re.compile(rf'["<]|_:|{_IRI}\Z')
_NODE = re.compile(rf"<.*>|_:.*|{_IRI}")
_LITERAL = re.compile(r'"(.*)"(?:@([A-Za-z0-9-]+)|\^\^(\S+))?', re.DOTALL)


class LiteralParts(NamedTuple):
    text: str
    language: str = ""
    datatype: str = ""


def term_of(node: Any) -> str:
    """A plain string is spelled as a table would have it, unless it could then pass for something else."""
    kind = type(node)
    if kind is NamedNode:
        iri: str = node.value
        return f"<{iri.removeprefix(NO_BASE)}>" if iri.startswith(NO_BASE) else iri
    if kind is Literal and node.datatype == _STRING:
        text: str = node.value
        if text and text == text.strip(PADDING) and not _LIKE_ANOTHER_TERM.match(text):
            return text
    if kind is Literal and node.language is not None:  # a lenient parser may keep capitals, or an empty tag
        quoted, _, tag = str(node).rpartition("@")
        return f"{quoted}@{tag.lower()}" if tag else term_of(Literal(node.value))
    return f"<<( {node} )>>" if kind is Triple else str(node)


def terms_of(quad: Quad, graphs: bool) -> list[str]:
    cells = [term_of(quad.subject), term_of(quad.predicate), term_of(quad.object)]
    if graphs:
        graph = quad.graph_name
        cells.append(term_of(graph) if isinstance(graph, NamedNode | BlankNode) else "")
    return cells


def is_node(term: str) -> bool:
    return bool(_NODE.fullmatch(term))


def literal_of(term: str) -> LiteralParts:
    """A term that is not in quotes is its own text."""
    if not (match := _LITERAL.fullmatch(term)):
        return LiteralParts(term)
    text, language, datatype = match.groups("")
    with suppress(ValueError):  # N-Triples' escapes are JSON's too
        text = json.loads(f'"{text}"', strict=False).encode().decode()
    return LiteralParts(text, language, datatype.strip("<>"))


def local_name(iri: str) -> str:
    """Return the words after the namespace. A colon ends one only where no slash or # does."""
    bare = iri.strip("<>").rstrip("/#")
    name = re.split("[/#]" if re.search("[/#]", bare) else ":", bare)[-1]
    return HUMP.sub(" ", unquote(name)).replace("_", " ").strip() or iri


def reason_of(error: Exception) -> str:
    """Return a parser's complaint without its place."""
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    return re.sub(r"^Parser error (at|between) line [^:]*: ", "", text)[:300]
