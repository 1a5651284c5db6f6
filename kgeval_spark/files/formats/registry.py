"""The formats in which a graph or another table may come.

A format's module is imported only when it is needed, so that `--help` can list the names at no cost.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from pkgutil import resolve_name
from typing import Any

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import USUAL, Columns, Wanted, check_columns
from kgeval_spark.files.formats.base import UNSAID, Dialect, Reader
from kgeval_spark.files.location import local_path
from kgeval_spark.files.text import ending_of, lines_of, opened, text_of
from kgeval_spark.progress import log

START_BYTES = 65_536


@dataclass(frozen=True)
class Format:
    """Functions are named as `module:function`, within this package."""

    name: str  # as --format has it
    endings: tuple[str, ...]
    reader: str | None  # takes (source, lines, wanted, given); None if only a runtime reads the format
    recogniser: str | None = None  # takes a local Path, and says whether it is one graph in the format
    signatures: Mapping[str, str] = field(default_factory=dict)
    """For each format whose endings this one shares, a function that tells them apart by a file's start."""
    within: tuple[str, ...] = ()  # patterns for where its tool puts the graph in a project's folder
    rdf: bool = False
    delimited: bool = False  # its reader takes the encoding and the quoting too


# Where two signatures fit a file, the earlier wins.
_REGISTRY = (
    Format("table", (".csv", ".tsv", ".tab", ".psv", ".txt"), "delimited:reader", delimited=True),
    Format("jsonl", (".jsonl", ".ndjson", ".json"), "json_lines:reader"),
    Format("ntriples", (".nt", ".ntriples"), "rdf.ntriples:triples", rdf=True),
    Format("nquads", (".nq", ".nquads"), "rdf.ntriples:quads", rdf=True),
    Format(
        "jsonld",
        (".jsonld",),
        "rdf.json_ld:reader",
        signatures=dict.fromkeys(("jsonl", "rdfxml"), "rdf.json_ld:is_document"),
        rdf=True,
    ),
    Format(
        "turtle",
        (".ttl", ".n3"),
        "rdf.documents:turtle",
        signatures={"rdfxml": "rdf.documents:is_not_xml"}
        | dict.fromkeys(("ntriples", "table"), "rdf.documents:declares_prefixes"),
        rdf=True,
    ),
    Format("trig", (".trig",), "rdf.documents:trig", rdf=True),
    Format(
        "rdfxml",
        (".rdf", ".rdfs", ".owl", ".xml"),
        "rdf.documents:rdf_xml",
        signatures=dict.fromkeys(("turtle", "ntriples", "table"), "rdf.documents:is_rdf_xml"),
        rdf=True,
    ),
    Format("sparqltsv", (), "rdf.sparql:tsv_reader", signatures={"table": "rdf.sparql:is_tsv"}),
    Format("sparqljson", (".srj",), "rdf.sparql:json_reader", signatures={"jsonl": "rdf.sparql:is_json"}),
    Format("sparqlxml", (".srx",), "rdf.sparql:xml_reader", signatures={"rdfxml": "rdf.sparql:is_xml"}),
    Format("parquet", (".parquet", ".pq"), "parquet:reader"),
    Format("delta", (), None, recogniser="delta:is_table"),
    Format("catalog", (), None),
    Format(
        "graphml",
        (".graphml",),
        "property_graphs.graphml:reader",
        signatures=dict.fromkeys(("rdfxml", "table"), "property_graphs.graphml:is_document"),
    ),
    Format(
        "graphrag",
        (),
        "property_graphs.graphrag:reader",
        "property_graphs.graphrag:is_output",
        within=("output", "artifacts", "*/artifacts", "output/*/artifacts"),
    ),
    Format(
        "lightrag",
        (),
        "property_graphs.lightrag:reader",
        "property_graphs.lightrag:is_output",
        signatures={"graphml": "property_graphs.lightrag:is_graph"},
        within=("output", "rag_storage", "rag_storage/*"),
    ),
    Format(
        "neo4j",
        (),
        "property_graphs.neo4j:reader",
        "property_graphs.neo4j:is_import_folder",
        signatures={"table": "property_graphs.neo4j_headers:starts_with_header"},
        delimited=True,
    ),
    Format(
        "apoccsv",
        (),
        "property_graphs.apoc_csv:reader",
        signatures={"table": "property_graphs.apoc_csv:is_export"},
        delimited=True,
    ),
    Format(
        "apocjson",
        (),
        "property_graphs.apoc_json:reader",
        signatures={"jsonl": "property_graphs.apoc_json:is_export"},
    ),
    Format(
        "llamaindex",
        (),
        "property_graphs.llamaindex:reader",
        "property_graphs.llamaindex:is_storage",
        signatures={"jsonl": "property_graphs.llamaindex:is_store"},
        within=("storage",),
    ),
    Format(
        "langchain",
        (),
        "property_graphs.langchain:reader",
        signatures={"jsonl": "property_graphs.langchain:is_document"},
    ),
    Format("jsonlist", (), "json_lists:reader", signatures={"jsonl": "json_lists:is_list"}),
)
FORMATS = {format.name: format for format in _REGISTRY}
RDF_FORMATS = tuple(format.name for format in _REGISTRY if format.rdf)
_NOT_READ = (".zip", ".xz", ".zst", ".7z", ".tar", ".tgz", ".xls", ".xlsx", ".hdt")


def reader_for(
    source: str,
    format: str,
    wanted: Wanted,
    given: Columns = USUAL,
    lines: Iterable[str] | None = None,
    dialect: Dialect = UNSAID,
) -> Reader:
    """`lines` are the first of a file that is not local. They are fetched only if the format looks."""
    make = _function(FORMATS[format].reader)
    if FORMATS[format].delimited:
        if dialect.encoding and not local_path(source):
            raise InputError(source, "--encoding is for local files. Save this one as UTF-8.")
        lines = lines or text_of(source, encoding=dialect.encoding)
        reader: Reader = make(source, lines, wanted, given, *dialect)
    else:
        reader = make(source, lines or text_of(source), wanted, given)
    check_columns(source, reader.columns, wanted)
    return reader


def format_of(name: str) -> str | None:
    """Go by the ending alone."""
    ending = ending_of(name)
    return next((format.name for format in FORMATS.values() if ending in format.endings), None)


def format_in(file: str) -> str:
    """Go by the ending, and by the start of a local file."""
    format = format_of(file) or "table"
    if not (has_look_alikes(format) and (path := local_path(file)) and path.is_file()):
        return format
    start = bytearray()
    with opened(file) as data:
        for line in lines_of(data, START_BYTES):
            start += line
            if len(start) > START_BYTES:
                break
    return by_start(format, start.decode("utf-8-sig", "replace"))


def has_look_alikes(format: str) -> bool:
    return any(format in other.signatures for other in FORMATS.values())


def by_start(format: str, start: str) -> str:
    """Return the format of a file whose ending says `format`."""
    for other in FORMATS.values():
        if format in other.signatures and _function(other.signatures[format])(start):
            return other.name
    return format


def recognised(path: Path, format: str | None = None) -> tuple[Path, str] | None:
    """Return where the one graph at a path is, and its format. Look only for `format`, if that is given."""
    known = [one for one in FORMATS.values() if one.recogniser and format in (None, one.name)]
    for one in known:
        if _function(one.recogniser)(path):
            return path, one.name
    found = sorted(
        (folder, one.name)
        for one in known
        for folder in {folder for pattern in one.within for folder in path.glob(pattern)}
        if folder.is_dir() and _function(one.recogniser)(folder)
    )
    if found[1:]:
        shown = ", ".join(str(folder.relative_to(path)) for folder, _ in found[-5:])
        raise InputError(str(path), f"it holds {len(found)} graphs, such as {shown}. Name the folder of one.")
    return found[0] if found else None


def with_formats(source: str, files: Sequence[str], format: str | None) -> dict[str, str]:
    """Return the files to read, each with its format. One with no known ending is a table, if all are so."""
    if not files:
        raise InputError(source, "it holds no file to read.")
    if format:
        return dict.fromkeys(files, format)
    if not any(map(format_of, files)):
        for file in files:
            if (ending := ending_of(file)) in _NOT_READ:
                cause = f"{ending} files are not read. Unpack it, or save it as CSV, Parquet or N-Triples."
                raise InputError(file, cause)
        return {file: format_in(file) for file in files}
    if others := [PurePath(file).name for file in files if not format_of(file)]:
        shown = ", ".join(others[:5])
        log.warning(
            "%s: %s files have no known ending and are not read, such as %s.", source, len(others), shown
        )
    return {file: format_in(file) for file in files if format_of(file)}


def _function(name: str | None) -> Any:
    return resolve_name(f"{__package__}.{name}")
