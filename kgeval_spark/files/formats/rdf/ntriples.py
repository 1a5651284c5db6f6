"""N-Triples and N-Quads, whose lines stand alone."""

from collections.abc import Iterable, Iterator

from pyoxigraph import Quad, RdfFormat, parse

from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.formats.base import TextReader, UnsplitReader
from kgeval_spark.files.formats.rdf.grammar import fault_of
from kgeval_spark.files.formats.rdf.negation import with_negations
from kgeval_spark.files.rdf import QUAD, reason_of, terms_of
from kgeval_spark.files.text import BadRow, Record, decoded, fault_in


class RdfLines(TextReader):
    def scan(self, source: str, lines: Iterable[bytes], at_start: bool = True) -> Iterator[Record | BadRow]:
        return with_negations(source, self._statements(source, lines))

    def _statements(self, source: str, lines: Iterable[bytes]) -> Iterator[Record | BadRow]:
        graphs = self.columns == QUAD
        form = RdfFormat.N_QUADS if graphs else RdfFormat.N_TRIPLES
        for number, line in enumerate(decoded(source, lines), 1):
            if fault := fault_in(line):
                yield BadRow(number, fault, line)
                continue
            try:
                for quad in parse_line(line, form):
                    yield Record(number, terms_of(quad, graphs))
            except SyntaxError as error:
                yield BadRow(number, f"this is not {form.name} ({reason_of(error)}).", line)


class UnsplitRdfLines(UnsplitReader, RdfLines):
    """For a file with negated statements, whose parts must meet."""


def triples(*_: object) -> RdfLines:
    return RdfLines(TRIPLE)


def quads(*_: object) -> RdfLines:
    return RdfLines(QUAD)


def parse_line(line: str, form: RdfFormat) -> list[Quad]:
    try:
        return list(parse(line, form))  # nearly every line passes these checks, which are the faster
    except SyntaxError:
        found = list(parse(line, form, lenient=True))
    if fault := next(filter(None, map(fault_of, found)), None):
        raise SyntaxError(fault)
    return found
