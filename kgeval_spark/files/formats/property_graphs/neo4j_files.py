"""The files of a Neo4j import folder, each with its header, which may be in a file of its own."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple

from kgeval_spark.errors import InputError
from kgeval_spark.files.formats.property_graphs.neo4j_headers import ImportHeader, header_in
from kgeval_spark.files.formats.registry import format_of
from kgeval_spark.files.text import COMPRESSED, ending_of, text_of

_LINES_SEEN = 30
_NUMBER_OF_A_PART = re.compile(r"(e?s)?(_?(data|part.*|\d+))*")
_AROUND_A_TYPE = re.compile(
    r"^(.*\.)?(header[._-])?(relationships?|rels?|edges?)([._-]|$)|([._-](header|part.*|\d+|relationships|rels|edges))+$",
    re.IGNORECASE,
)


class ImportFile(NamedTuple):
    path: Path
    header: ImportHeader
    header_path: Path


class FirstLines(NamedTuple):
    header: ImportHeader | None
    has_rows: bool


def tables_in(folder: Path, encoding: str | None = None) -> Iterator[tuple[Path, FirstLines]]:
    for file in files_in(folder):
        if format_of(file.name) == "table":
            lines = list(islice(text_of(file, encoding=encoding), _LINES_SEEN))
            header = header_in(lines)
            below = lines[header.line if header else 0 :]
            yield file, FirstLines(header, any(line.strip(",;| \t\r\n") for line in below))


def files_in(folder: Path) -> list[Path]:
    found = (file for file in folder.rglob("*") if file.is_file())
    return sorted(
        file for file in found if not any(part[0] in "_." for part in file.relative_to(folder).parts)
    )


def import_files(folder: Path, encoding: str | None) -> list[ImportFile]:
    """`roles.csv` and `roles-part1.csv` take the header in `roles_header.csv`."""
    tables = dict(tables_in(folder, encoding))
    alone = {file: first.header for file, first in tables.items() if first.header and not first.has_rows}
    stems = {_words(file.relative_to(folder)): file for file in alone}
    files = []
    for file, (header, has_rows) in tables.items():
        own = _words(file.relative_to(folder))
        fitting = [s for s in stems if own.startswith(s) and _NUMBER_OF_A_PART.fullmatch(own[len(s) :])]
        if header:
            files += [ImportFile(file, header, file)] * has_rows
        elif fitting:
            files.append(ImportFile(file, alone[other := stems[max(fitting, key=len)]], other))
        elif has_rows and ending_of(file) != ".txt":
            cause = f"it has no Neo4j header, and no file such as {_stem(file)}_header.csv holds one for it."
            raise InputError(str(file), f"{cause} Add one, or move the file out of the folder.")
    return files


def type_by_name(file: PurePath) -> str:
    """The import's command may give a file's type, and then only the file's name tells of it."""
    if not (type := _AROUND_A_TYPE.sub("", _stem(file))) or type.lower() == "header":
        cause = "its relationships have no type. Add a :TYPE column, or name the file for the type."
        raise InputError(str(file), cause)
    return type


def _stem(file: PurePath) -> str:
    return (file.with_suffix("") if file.suffix.lower() in COMPRESSED else file).stem


def _words(file: PurePath) -> str:
    words = re.findall(r"[^\W_]+", str(file.parent / _stem(file)).lower())
    return "_".join(filter(None, (re.sub(r"headers?$", "", word) for word in words)))
