"""How terms are encoded and beliefs are named. Stores depend on both, so neither may change.

`graph.beliefs` has the same definitions as Spark expressions.
"""

import hashlib
import json
import re

ID_DIGITS = 24
BELIEF_ID = f"b[0-9a-f]{{{ID_DIGITS}}}"
RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
LABELS = ("http://www.w3.org/2000/01/rdf-schema#label", "rdfs:label")
STATEMENT = "edge_statement"
"""The column for the words of an edge that has no type. They are part of the belief's identity."""
UNTYPED = "related to"  # the predicate of such an edge
NEGATION = "not "  # before the predicate of a negated statement
PADDING = " \t"
BRACKETED_IRI = r'^<([A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x20<>"]*)>$'
_IRI = re.compile(BRACKETED_IRI)


def encode_term(text: str) -> str:
    """Return a term without padding, and an IRI without its angle brackets."""
    term = text.strip(PADDING)
    iri = _IRI.fullmatch(term) if term.startswith("<") else None
    return iri[1] if iri else term


def belief_id(subject: str, predicate: str, object: str, edge_statement: str = "") -> str:
    """Return the id of a triple, which is the same in every release and store.

    An edge that has a description in place of a type is named by that `edge_statement` too.
    """
    s, p, o = (encode_term(term).encode() for term in (subject, predicate, object))
    text = b"%d:%b%d:%b%b" % (len(s), s, len(p), p, o)
    if words := edge_statement.strip(PADDING).encode():
        text = b"s%d:%b%b" % (len(words), words, text)  # a bare triple's text starts with a digit
    return "b" + hashlib.sha256(text).hexdigest()[:ID_DIGITS]


def digest_of(parts: object) -> str:
    """Return a fingerprint of JSON values, by which a store knows an input again."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]
