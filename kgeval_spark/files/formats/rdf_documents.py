"""Turtle, TriG and RDF/XML, which are read whole."""

from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.parsers import expat

from pyoxigraph import BlankNode, RdfFormat, parse

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.formats.base import TextReader
from kgeval_spark.files.rdf import NO_BASE, QUAD, reason_of, terms_of
from kgeval_spark.files.text import MAX_ROW_CHARS, TOO_LONG, BadRow, Record
from kgeval_spark.identity import digest_of

MAX_UNLABELLED = 5_000_000
"""Statements about blank nodes that have no label wait in memory for the end of their file."""


@dataclass(frozen=True)
class RdfDocument(TextReader):
    syntax: str  # a name in RdfFormat, which cannot be pickled
    document = True

    def scan(self, source: str, lines: Iterable[bytes], at_start: bool = True) -> Iterator[Record | BadRow]:
        """Nothing is sure after a syntax error, so that is never set aside."""
        form = getattr(RdfFormat, self.syntax)
        with TemporaryDirectory() as folder:
            path = Path(folder, "document")
            with path.open("wb") as file:
                file.writelines(chunk if i else chunk.removeprefix(BOM_UTF8) for i, chunk in enumerate(lines))
            try:
                if form == RdfFormat.RDF_XML:
                    with path.open("rb") as file:
                        # Oxigraph takes a document that is cut short.
                        expat.ParserCreate("utf-8").ParseFile(file)
                for cells in _statements(source, path, form):
                    long = sum(map(len, cells)) > MAX_ROW_CHARS
                    yield BadRow(None, TOO_LONG, " ".join(cells)) if long else Record(None, cells)
            except (SyntaxError, expat.ExpatError) as error:
                cause = f"this is not {form.name} ({reason_of(error)}). Mend it, or give the file's --format."
                raise InputError(source, cause, error.lineno) from None
            except MemoryError as error:  # how Oxigraph reports a token past its buffer
                raise InputError(source, f"a term is too long ({error}).") from None


def turtle(*_: object) -> RdfDocument:
    return RdfDocument(TRIPLE, "TURTLE")


def trig(*_: object) -> RdfDocument:
    return RdfDocument(QUAD, "TRIG")


def rdf_xml(*_: object) -> RdfDocument:
    return RdfDocument(TRIPLE, "RDF_XML")


def _statements(source: str, path: Path, form: RdfFormat) -> Iterator[Sequence[str]]:
    # A blank node without a label gets a random one, which shows as a difference between two readings.
    readings = [parse(path=path, format=form, base_iri=NO_BASE) for _ in range(2)]
    graphs, waiting, unlabelled = form.supports_datasets, [], set()
    for quad, again in zip(*readings, strict=True):
        if quad == again:
            yield terms_of(quad, graphs)
            continue
        for node, other in zip(quad, again, strict=True):
            if node != other:
                if not isinstance(node, BlankNode):
                    raise InputError(source, f"a blank node in a triple term needs a label, in: {quad}"[:400])
                unlabelled.add(str(node))
        waiting.append(terms_of(quad, graphs))
        if len(waiting) > MAX_UNLABELLED:
            cause = (
                f"over {MAX_UNLABELLED:,} statements have a blank node with no label. Save it as N-Triples."
            )
            raise InputError(source, cause)
    labels = _labels(waiting, unlabelled)
    yield from ([labels.get(cell, cell) for cell in cells] for cells in waiting)


def _labels(statements: Sequence[Sequence[str]], unlabelled: set[str]) -> dict[str, str]:
    """Label each node by what is said of it and where it hangs, so that it is the same in every release.

    Without a label a node can be an object only once, so these nodes form trees.
    """
    said, parents = defaultdict(list), {}
    for subject, predicate, object, *_ in statements:
        said[subject].append((predicate, object))
        if object in unlabelled:
            parents[object] = subject, predicate
    downward = [node for node in unlabelled if parents.get(node, [None])[0] not in unlabelled]
    for node in downward:
        downward += [object for _, object in said[node] if object in unlabelled]
    content: dict[str, str] = {}
    for node in reversed(downward):
        content[node] = digest_of(sorted((p, content.get(o, o)) for p, o in said[node]))
    labels: dict[str, str] = {}
    for node in downward:
        parent, predicate = parents.get(node, ("", ""))
        labels[node] = "_:" + digest_of([labels.get(parent, parent), predicate, content[node]])
    return labels
