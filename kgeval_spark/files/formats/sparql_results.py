"""A query's results in SPARQL's tab-separated format, whose cells are RDF terms in Turtle's syntax."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from pyoxigraph import RdfFormat, parse

from kgeval_spark.files.formats.layout import Layout
from kgeval_spark.files.rdf import term_of
from kgeval_spark.files.text import BadRow, Record


class SparqlResults(Layout):
    def scan(self, source: str, lines: Iterable[bytes], at_start: bool = True) -> Iterator[Record | BadRow]:
        for row in super().scan(source, lines, at_start):
            yield Record(row.line, list(map(_term, row.cells))) if isinstance(row, Record) else row


def holds_results(layout: Layout, lines: Sequence[str]) -> bool:
    """A table that was made from the results may keep their header, but not the brackets of their IRIs."""
    named = layout.separator == "\t" and all(name.startswith("?") for name in layout.header)
    below = (cell for line in lines[layout.header_line :] for cell in line.split("\t"))
    return named and not layout.quoted and any(cell.startswith("<") for cell in below)


def _term(cell: str) -> str:
    """Spell a literal as the readers of RDF do. What is not one stays as it is written."""
    if cell and not cell.startswith(("<", "_:", "[", "(")):
        with suppress(SyntaxError, ValueError):
            (quad,) = parse(f"<a:s> <a:p> {cell} .", RdfFormat.TURTLE, lenient=True)
            return term_of(quad.object)
    return cell
