"""Turtle, TriG and RDF/XML, which are read whole."""

import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.parsers import expat

from pyoxigraph import BlankNode, RdfFormat, parse

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.formats.base import TextReader
from kgeval_spark.files.formats.rdf.blank_nodes import stable_labels
from kgeval_spark.files.formats.rdf.grammar import fault_of
from kgeval_spark.files.formats.rdf.negation import with_negations
from kgeval_spark.files.formats.xml_documents import root_of
from kgeval_spark.files.rdf import NO_BASE, QUAD, reason_of, terms_of
from kgeval_spark.files.text import MAX_ROW_CHARS, TOO_LONG, BadRow, Record

MAX_UNLABELLED = 5_000_000
"""Statements about blank nodes that have no label wait in memory for the end of their file."""
_COMMENTS = r"(?:\s|#[^\n\r]*+)*+"
_DIRECTIVE = re.compile(_COMMENTS + r"(?:@?prefix\s+[\w.-]*:|@?base)\s*<[^>\s]*>\s*[.\n\r]", re.IGNORECASE)
_OTHER_OWL = re.compile(rf"<Ontology\s[^>]*xmlns=\"http://www.w3.org/2002/07/owl#|\A{_COMMENTS}Prefix[(:]")
_TRIPLE_ON_A_LINE = re.compile(_COMMENTS + r"(?:<[^>\n]*>|_:\S+)[ \t]+<[^>\n]*>[^\n]*\.\s*\n")


@dataclass(frozen=True)
class RdfDocument(TextReader):
    syntax: str  # a name in RdfFormat, which cannot be pickled
    document = True

    def scan(self, source: str, lines: Iterable[bytes], at_start: bool = True) -> Iterator[Record | BadRow]:
        """A statement with a bad term is a bad row. Nothing is sure after any other error of syntax."""
        form = getattr(RdfFormat, self.syntax)
        with TemporaryDirectory() as folder:
            path = Path(folder, "document")
            with path.open("wb") as file:
                file.writelines(chunk if i else chunk.removeprefix(BOM_UTF8) for i, chunk in enumerate(lines))
            with path.open("rb") as file:
                start = file.read(10_000).decode(errors="replace")
            if _OTHER_OWL.search(start):
                cause = "this syntax of OWL is not read (OWL/XML, functional or Manchester)."
                raise InputError(source, f"{cause} Save it as Turtle or RDF/XML.")
            try:
                if form == RdfFormat.RDF_XML:
                    with path.open("rb") as file:
                        # Oxigraph takes a document that is cut short.
                        expat.ParserCreate("utf-8").ParseFile(file)
                for row in with_negations(source, _statements(source, path, form)):
                    if isinstance(row, Record) and sum(map(len, row.cells)) > MAX_ROW_CHARS:
                        row = BadRow(None, TOO_LONG, " ".join(row.cells))
                    yield row
            except (SyntaxError, expat.ExpatError) as error:
                cause = f"this is not {form.name} ({reason_of(error)}). {_remedy(form, start)}"
                raise InputError(source, cause, error.lineno) from None
            except MemoryError as error:  # how Oxigraph reports a token past its buffer
                raise InputError(source, f"a term is too long ({error}).") from None


def turtle(*_: object) -> RdfDocument:
    return RdfDocument(TRIPLE, "TURTLE")


def trig(*_: object) -> RdfDocument:
    return RdfDocument(QUAD, "TRIG")


def rdf_xml(*_: object) -> RdfDocument:
    return RdfDocument(TRIPLE, "RDF_XML")


def is_rdf_xml(start: str) -> bool:
    return root_of(start) == "RDF"


def is_not_xml(start: str) -> bool:
    """Editors save any syntax under .owl. Turtle too may start with a <, but then with an IRI."""
    return not re.match(r"\s*<(?:[?!]|[\w:.-]+\s|[\w.-]+>)", start) and "\0" not in start


def declares_prefixes(start: str) -> bool:
    return bool(_DIRECTIVE.match(start))


def _remedy(form: RdfFormat, start: str) -> str:
    if form == RdfFormat.TURTLE and _TRIPLE_ON_A_LINE.match(start):
        return "Mend it. If each line is one triple, give --format ntriples, which can set bad rows aside."
    return "Mend it, or give the file's --format."


def _statements(source: str, path: Path, form: RdfFormat) -> Iterator[Record | BadRow]:
    # A blank node without a label gets a random one, which shows as a difference between two readings.
    readings = [parse(path=path, format=form, base_iri=NO_BASE, lenient=True) for _ in range(2)]
    graphs, waiting, unlabelled = form.supports_datasets, [], set()
    with _StatementLines(path, form) as lines:
        for number, (quad, again) in enumerate(zip(*readings, strict=True)):
            if fault := fault_of(quad):
                yield _bad_row(source, form, quad, fault, lines.line_of(number))
                continue
            if quad == again:
                yield Record(None, terms_of(quad, graphs))
                continue
            for node, other in zip(quad, again, strict=True):
                if node != other:
                    if not isinstance(node, BlankNode):
                        cause = f"a blank node in a triple term needs a label, in: {quad}"
                        raise InputError(source, cause[:400])
                    unlabelled.add(str(node))
            waiting.append(terms_of(quad, graphs))
            if len(waiting) > MAX_UNLABELLED:
                cause = f"over {MAX_UNLABELLED:,} statements have a blank node with no label."
                raise InputError(source, f"{cause} Save it as N-Triples.")
    labels = stable_labels(waiting, unlabelled)
    yield from (Record(None, [labels.get(cell, cell) for cell in cells]) for cells in waiting)


def _bad_row(source: str, form: RdfFormat, quad: Any, fault: str, line: int | None) -> BadRow:
    if form in (RdfFormat.TURTLE, RdfFormat.TRIG) and "\n" in str(quad):  # a literal's would be escaped
        raise InputError(source, "an IRI is not closed, and has swallowed what follows. Add its >.", line)
    return BadRow(line, f"this is not {form.name} ({fault}).", str(quad))


class _StatementLines(io.BufferedReader):
    """Oxigraph gives no line with a statement. Fed one line at a time, it shows where each one ends."""

    def __init__(self, path: Path, form: RdfFormat) -> None:
        super().__init__(io.FileIO(path))
        self._form, self._line, self._ended = form, 0, True
        self._statements = enumerate(parse(self, form, base_iri=NO_BASE, lenient=True))

    def read(self, size: int | None = -1) -> bytes:
        piece = self.readline(size)
        self._line, self._ended = self._line + (self._ended and bool(piece)), piece.endswith(b"\n")
        return piece

    def line_of(self, number: int) -> int | None:
        """Numbers must rise. Nothing is read before the first is asked for."""
        if self._form == RdfFormat.JSON_LD:  # its statements wait for their context
            return None
        return next(self._line for reached, _ in self._statements if reached == number)
