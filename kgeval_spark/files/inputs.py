"""Users' tables: files of any size, or DataFrames."""

import hashlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias

from kgeval_spark.files.columns import Wanted, typed_names
from kgeval_spark.files.listing import list_local
from kgeval_spark.files.location import Location
from kgeval_spark.files.reading import PLAIN, Reading
from kgeval_spark.files.small import read_rows, read_small
from kgeval_spark.files.table import MAX_DRIVER_ROWS, Row, SmallTable, as_text
from kgeval_spark.files.text import existing_path

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Input: TypeAlias = "Location | DataFrame"


def source_of(given: Input) -> str:
    return os.fspath(given) if isinstance(given, str | os.PathLike) else "DataFrame"


def preread(given: Input, wanted: Wanted, how: Reading = PLAIN) -> "Input | SmallTable":
    """Read a small local file now, so that a fault in it is found before a JVM starts."""
    return (read_small(given, wanted, how) or given) if isinstance(given, str | os.PathLike) else given


def driver_rows(given: Input, wanted: Wanted) -> Iterator[Row]:
    """Yield the rows of a table that must be small. The caller refuses one of more than MAX_DRIVER_ROWS."""
    if isinstance(given, str | os.PathLike):
        yield from read_rows(given, wanted)
        return
    columns = typed_names(source_of(given), given.columns, wanted)
    for number, values in enumerate(given.take(MAX_DRIVER_ROWS + 1), 1):
        cells = map(as_text, values)
        yield Row(source_of(given), number, dict(zip(columns, cells, strict=True)))


def file_digest(given: Input, format: str | None = None) -> str | None:
    """Return a digest of local files, and None for what only Spark can read."""
    found = list_local(given, format) if isinstance(given, str | os.PathLike) else None
    if found is None or "delta" in found.formats.values():
        return None
    digest = hashlib.sha256()
    try:
        for path in map(existing_path, found.formats):
            for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                if file.is_file():
                    with file.open("rb") as data:
                        content = hashlib.file_digest(data, "sha256").digest()
                    digest.update(bytes(file.relative_to(path)) + content)
    except OSError:
        return None  # the reader says what is wrong
    return digest.hexdigest()
