"""Hold terms to the grammar of N-Triples and Turtle.

Oxigraph's own checks go further, to RFC 3987 and BCP 47, and refuse real data such as Wikidata's tag
`zh-classical`. So it parses leniently, and these checks take their place.
"""

import re
from typing import Any

from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, Triple, parse

from kgeval_spark.files.rdf import NO_BASE

SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_NOT_IN_AN_IRI = re.compile(r'[\x00-\x20<>"{}|^`\\]')
_LANGUAGE = re.compile(r"[A-Za-z]+(-[A-Za-z0-9]+)*|")  # XML has xml:lang="" for none


def fault_of(term: Any) -> str | None:
    """Say what is wrong with a term or a statement, if anything."""
    kind = type(term)
    if kind is NamedNode:
        if odd := _NOT_IN_AN_IRI.search(iri := term.value):
            return f"an IRI may not hold {odd[0]!r}"
        return None if SCHEME.match(iri) else f"the IRI <{iri[:60]}> has no scheme"
    if kind is Literal:
        if (language := term.language) is None:
            return fault_of(term.datatype)
        return None if _LANGUAGE.fullmatch(language) else f"{language[:60]!r} is no language tag"
    return next(filter(None, map(fault_of, term)), None) if kind in (Quad, Triple) else None


def parse_term(text: str) -> Any:
    """Read one term in Turtle's syntax, or raise a SyntaxError."""
    quads = list(parse(f"<a:> <a:> {text} .", RdfFormat.TURTLE, base_iri=NO_BASE, lenient=True))
    if len(quads) != 1 or text.startswith("["):
        raise SyntaxError("it is not one term")
    if fault := fault_of(quads[0].object):
        raise SyntaxError(fault)
    return quads[0].object
