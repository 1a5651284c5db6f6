"""The statements of an ontology's file, from which come rules, or classes to score."""

import re
from collections.abc import Iterator, Sequence

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.formats.registry import format_of, reader_for
from kgeval_spark.files.table import MAX_DRIVER_CHARS
from kgeval_spark.files.text import check_size, opened, without_bad_rows


def ontology_statements(file: str) -> Iterator[Sequence[str]]:
    """Yield subject, predicate and object, spelled as a graph's are."""
    check_size(file, MAX_DRIVER_CHARS, f"an ontology may have {MAX_DRIVER_CHARS:,} bytes. Give a part of it.")
    for _, cells in without_bad_rows(file, reader_for(file, _syntax_of(file), [TRIPLE]).records(file)):
        yield cells[:3]


def _syntax_of(file: str) -> str:
    """Editors save any syntax under .owl."""
    if (format := format_of(file)) and format != "rdfxml":
        return format
    with opened(file) as data:
        start = data.read(10_000).decode("utf-8-sig", "replace")
    if re.search(r"<Ontology\s[^>]*xmlns=\"http://www.w3.org/2002/07/owl#|^\s*Prefix[(:]", start):
        cause = "this syntax of OWL is not read (OWL/XML, functional or Manchester)."
        raise InputError(file, f"{cause} Save it as Turtle or RDF/XML.")
    return "rdfxml" if start.lstrip().startswith(("<?xml", "<!", "<rdf:", "<RDF")) else "turtle"
