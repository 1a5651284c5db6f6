"""The statements of an ontology's file, from which come rules, or classes to score."""

from collections.abc import Iterator, Sequence

from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.formats.registry import format_in, format_of, reader_for
from kgeval_spark.files.table import MAX_DRIVER_CHARS
from kgeval_spark.files.text import check_size, without_bad_rows


def ontology_statements(file: str) -> Iterator[Sequence[str]]:
    """Yield subject, predicate and object, spelled as a graph's are."""
    check_size(file, MAX_DRIVER_CHARS, f"an ontology may have {MAX_DRIVER_CHARS:,} bytes. Give a part of it.")
    for _, cells in without_bad_rows(file, reader_for(file, _syntax_of(file), [TRIPLE]).records(file)):
        yield cells[:3]


def _syntax_of(file: str) -> str:
    """A file with an ending of its own, such as .skos, is not taken for a table."""
    format = format_in(file)
    return "turtle" if format == "table" and not format_of(file) else format
