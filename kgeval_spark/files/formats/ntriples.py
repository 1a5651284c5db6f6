"""N-Triples and N-Quads, whose lines stand alone."""

from collections.abc import Iterable, Iterator

from pyoxigraph import RdfFormat, parse

from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.formats.base import TextReader
from kgeval_spark.files.rdf import QUAD, reason_of, terms_of
from kgeval_spark.files.text import BadRow, Record, decoded, fault_in


class RdfLines(TextReader):
    def scan(self, source: str, lines: Iterable[bytes], at_start: bool = True) -> Iterator[Record | BadRow]:
        graphs = self.columns == QUAD
        form = RdfFormat.N_QUADS if graphs else RdfFormat.N_TRIPLES
        for number, line in enumerate(decoded(source, lines), 1):
            if fault := fault_in(line):
                yield BadRow(number, fault, line)
                continue
            try:
                for quad in list(parse(line, form)):
                    yield Record(number, terms_of(quad, graphs))
            except SyntaxError as error:
                yield BadRow(number, f"this is not {form.name} ({reason_of(error)}).", line)


def triples(*_: object) -> RdfLines:
    return RdfLines(TRIPLE)


def quads(*_: object) -> RdfLines:
    return RdfLines(QUAD)
