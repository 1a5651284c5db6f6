"""Write a graph's rows so that `build` reads the same beliefs back."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import write_deltalake

from kgeval_spark.files.rdf import OWL, RDF, is_node, literal_of
from kgeval_spark.files.writing import failures_refused, replacing
from kgeval_spark.identity import NEGATION, digest_of
from kgeval_spark.progress import log

MINTED = "urn:kgeval:"
_NOT_IN_IRI = re.compile(r'[\x00-\x20<>"{}|^`\\]')


def _rows(batches: pa.RecordBatchReader) -> Iterator[tuple[str | None, ...]]:
    for batch in batches:
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _table(separator: str, path: Path, batches: pa.RecordBatchReader) -> None:
    """Terms stay exactly as they are, as another spelling would be another belief."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL, lineterminator="\n")
        writer.writerow(batches.schema.names)
        writer.writerows(_rows(batches))


def _parquet(path: Path, batches: pa.RecordBatchReader) -> None:
    with replacing(path) as draft, pq.ParquetWriter(draft, batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def _delta(path: Path, batches: pa.RecordBatchReader) -> None:
    with failures_refused(path):
        write_deltalake(path, batches, mode="overwrite", schema_mode="overwrite")


def _ntriples(path: Path, batches: pa.RecordBatchReader) -> None:
    if extra := batches.schema.names[3:]:
        log.warning("N-Triples has no place for the columns %s.", ", ".join(extra))
    last, minted = None, False
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        for row in _rows(batches):
            if row[:3] != last:  # they are sorted
                file.write(text := _statements(*map(str, last := row[:3])))
                minted |= f"<{MINTED}" in text
    if minted:
        log.warning(
            "Terms that are no IRIs are written under %s, so they are other beliefs to `build`.", MINTED
        )


def _statements(subject: str, predicate: str, object: str) -> str:
    """In a graph whose subjects are plain names, a plain object is a name too."""
    is_literal = literal_of(object).text != object
    as_node = not is_literal and (is_node(object) or not is_node(subject))
    end = _node(object) if as_node else object if is_literal else json.dumps(object, ensure_ascii=False)
    start, link = _node(subject), _node(predicate.removeprefix(NEGATION))
    if not predicate.startswith(NEGATION):
        return f"{start} {link} {end} .\n"
    blank = f"_:not{digest_of([subject, predicate, object])}"
    parts = {
        f"{RDF}type": f"<{OWL}NegativePropertyAssertion>",
        f"{OWL}sourceIndividual": start,
        f"{OWL}assertionProperty": link,
        f"{OWL}target{'Individual' if as_node else 'Value'}": end,
    }
    return "".join(f"{blank} <{part}> {value} .\n" for part, value in parts.items())


def _node(term: str) -> str:
    if re.fullmatch(r"_:\w[\w.-]*(?<!\.)|<<\(.*\)>>", term):
        return term
    if is_node(term) and not term.startswith(("<", "_:")):
        return f"<{_NOT_IN_IRI.sub(lambda match: quote(match[0]), term)}>"
    return f"<{MINTED}{quote(term, safe='')}>"


WRITERS: dict[str, Callable[[Path, pa.RecordBatchReader], None]] = {
    ".csv": partial(_table, ","),
    ".tsv": partial(_table, "\t"),
    ".parquet": _parquet,
    ".nt": _ntriples,
    ".delta": _delta,
    "": _delta,
}
