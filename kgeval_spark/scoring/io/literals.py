"""The text in RDF terms, as `files.rdf` spells them."""

import json
import re
from contextlib import suppress
from urllib.parse import unquote

_LITERAL = re.compile(r'"(.*)"(?:@([A-Za-z0-9-]+)|\^\^\S+)?', re.DOTALL)
_NODE = re.compile(r'<.*>|_:.*|[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x20<>"]*')
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def is_node(term: str) -> bool:
    return bool(_NODE.fullmatch(term))


def literal_of(term: str) -> tuple[str, str]:
    """Return the text, and the language if it has one."""
    if not (match := _LITERAL.fullmatch(term)):
        return term, ""
    text = match[1]
    with suppress(ValueError):  # N-Triples' escapes are JSON's too
        text = json.loads(f'"{text}"', strict=False).encode().decode()
    return text, (match[2] or "").lower()


def local_name(iri: str) -> str:
    """Return the words after the namespace. A colon ends one only where no slash or # does."""
    bare = iri.strip("<>").rstrip("/#")
    name = re.split("[/#]" if re.search("[/#]", bare) else ":", bare)[-1]
    return _HUMP.sub(" ", unquote(name)).replace("_", " ").strip() or iri
