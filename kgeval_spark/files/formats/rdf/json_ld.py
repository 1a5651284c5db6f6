"""JSON-LD as one document, a list or JSON Lines. No context is ever fetched."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from pyoxigraph import RdfFormat, parse

from kgeval_spark.errors import InputError
from kgeval_spark.files.formats.base import TextReader, joined
from kgeval_spark.files.formats.json_documents import document_keys, documents_in, without_repeats
from kgeval_spark.files.formats.rdf.documents import RdfDocument
from kgeval_spark.files.formats.rdf.grammar import SCHEME
from kgeval_spark.files.rdf import NO_BASE, QUAD, reason_of
from kgeval_spark.files.text import BadRow, Record
from kgeval_spark.progress import log

MAX_DEPTH = 100


class JsonLd(TextReader):
    document = True

    def scan(self, source: str, lines: Iterable[bytes], at_start: bool = True) -> Iterator[Record | BadRow]:
        return RdfDocument(QUAD, "JSON_LD").scan(source, _as_one_document(source, lines))


def reader(*_: object) -> JsonLd:
    return JsonLd(QUAD)


def is_document(start: str) -> bool:
    """An expanded document has no context, and only keywords and IRIs as keys."""
    keys = document_keys(start)
    expanded = keys and all(key.startswith("@") or "://" in key for key in keys)
    return bool(expanded or keys & {"@context", "@graph"})


def _as_one_document(source: str, lines: Iterable[bytes]) -> Iterator[bytes]:
    decoder, ignored = json.JSONDecoder(object_pairs_hook=without_repeats), set()
    documents = []
    for line, document in documents_in(source, joined(source, lines), decoder):
        if not isinstance(document, dict):
            raise InputError(source, "this is not JSON-LD, whose documents are objects.", line)
        _check(source, line, document)
        if keys := _undefined_keys(source, line, document):
            # JSON-LD ignores these and all that they hold, but a lenient parser has to be told.
            own = document.get("@context", [])
            document["@context"] = [dict.fromkeys(keys), *(own if isinstance(own, list) else [own or {}])]
            ignored |= keys
        documents.append(document)
    # Within a list, a document's default graph would become a named one.
    yield json.dumps(documents[0] if len(documents) == 1 else documents).encode()
    if ignored:
        shown = ", ".join(sorted(ignored)[:5])[:300]
        log.warning("%s: keys that no @context defines give no beliefs, such as %s.", source, shown)


def _check(source: str, line: int | None, value: Any, key: str = "", depth: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise InputError(source, f"it is nested more than {MAX_DEPTH} deep. Save it flattened.", line)
    if isinstance(value, str) and key in ("@context", "@import"):
        cause = f"its context is at {value[:200]}, and no context is fetched."
        raise InputError(source, f"{cause} Put that context's content in place of its address.", line)
    if isinstance(value, list):
        for item in value:
            _check(source, line, item, key, depth + 1)
    elif isinstance(value, dict) and key != "@value":
        for name, inner in value.items():
            _check(source, line, inner, name, depth + 1)


def _undefined_keys(source: str, line: int | None, document: dict[str, Any]) -> set[str]:
    """The parser is lenient because a strict one drops a statement with a bad IRI, and says nothing."""
    try:
        quads = parse(json.dumps(document), RdfFormat.JSON_LD, base_iri=NO_BASE, lenient=True)
        return {key for key in {quad.predicate.value for quad in quads} if not SCHEME.match(key)}
    except SyntaxError as error:
        raise InputError(source, f"this is not JSON-LD ({reason_of(error)}). Mend it.", line) from None
