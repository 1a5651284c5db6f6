"""The formats in which a graph or another table may come.

A format's module is imported only when it is needed, so that `--help` can list the names at no cost.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from pkgutil import resolve_name

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import USUAL, Columns, Wanted, check_columns
from kgeval_spark.files.formats.base import Reader
from kgeval_spark.files.text import ending_of, text_of
from kgeval_spark.progress import log


@dataclass(frozen=True)
class Format:
    """Functions are named as `module:function`, within this package."""

    name: str  # as --format has it
    endings: tuple[str, ...]  # a folder has none
    reader: str | None  # takes (source, lines, wanted, given); None if only a runtime reads the format
    recogniser: str | None = None  # takes a local Path, and says by its content whether it has the format
    rdf: bool = False


_REGISTRY = (
    Format("table", (".csv", ".tsv", ".tab", ".psv", ".txt"), "delimited:reader"),
    Format("jsonl", (".jsonl", ".ndjson", ".json"), "json_lines:reader"),
    Format("ntriples", (".nt", ".ntriples"), "ntriples:triples", rdf=True),
    Format("nquads", (".nq", ".nquads"), "ntriples:quads", rdf=True),
    Format("turtle", (".ttl", ".n3"), "rdf_documents:turtle", rdf=True),
    Format("trig", (".trig",), "rdf_documents:trig", rdf=True),
    Format("rdfxml", (".rdf", ".rdfs", ".owl", ".xml"), "rdf_documents:rdf_xml", rdf=True),
    Format("parquet", (".parquet", ".pq"), "parquet:reader"),
    Format("delta", (), None, recogniser="delta:is_table"),
    Format("catalog", (), None),
)
FORMATS = {format.name: format for format in _REGISTRY}
RDF_FORMATS = tuple(format.name for format in _REGISTRY if format.rdf)
_NOT_READ = (".zip", ".xz", ".zst", ".7z", ".tar", ".tgz", ".xls", ".xlsx", ".jsonld", ".hdt")


def reader_for(
    source: str, format: str, wanted: Wanted, given: Columns = USUAL, lines: Iterable[str] | None = None
) -> Reader:
    """`lines` are the first of a file that is not local. They are fetched only if the format looks."""
    make = resolve_name(f"{__package__}.{FORMATS[format].reader}")
    reader: Reader = make(source, lines or text_of(source), wanted, given)
    check_columns(source, reader.columns, wanted)
    return reader


def format_of(name: str) -> str | None:
    ending = ending_of(name)
    return next((format.name for format in FORMATS.values() if ending in format.endings), None)


def recognised(path: Path) -> str | None:
    for format in FORMATS.values():
        if format.recogniser and resolve_name(f"{__package__}.{format.recogniser}")(path):
            return format.name
    return None


def with_formats(source: str, files: Sequence[str], format: str | None) -> dict[str, str]:
    """Return the files to read, each with its format. One with no known ending is a table, if all are so."""
    if not files:
        raise InputError(source, "it holds no file to read.")
    formats = {file: format or format_of(file) for file in files}
    if not any(formats.values()):
        for file in files:
            if (ending := ending_of(file)) in _NOT_READ:
                cause = f"{ending} files are not read. Unpack it, or save it as CSV, Parquet or N-Triples."
                raise InputError(file, cause)
        return dict.fromkeys(files, "table")
    if others := [PurePath(file).name for file in files if not formats[file]]:
        shown = ", ".join(others[:5])
        log.warning(
            "%s: %s files have no known ending and are not read, such as %s.", source, len(others), shown
        )
    return {file: format for file, format in formats.items() if format}
