"""Users' tables: files of any size, Spark's DataFrames, or tables in memory."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from kgeval_spark.errors import InputError, KgevalError
from kgeval_spark.files.columns import Wanted, column_name, typed_names
from kgeval_spark.files.dataframes import DATAFRAME, ArrowStream, arrow_table, text_table
from kgeval_spark.files.listing import list_local
from kgeval_spark.files.location import Location
from kgeval_spark.files.negation import markers_in, stated_predicate
from kgeval_spark.files.reading import PLAIN, Reading
from kgeval_spark.files.small import read_rows, read_small
from kgeval_spark.files.table import MAX_DRIVER_CHARS, MAX_DRIVER_ROWS, NO_ROWS, Row, SmallTable, as_text
from kgeval_spark.files.text import existing_path

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Input: TypeAlias = "Location | DataFrame | ArrowStream"
_BATCH_ROWS = 20_000


def source_of(given: Input) -> str:
    return os.fspath(given) if isinstance(given, str | os.PathLike) else DATAFRAME


def loaded(given: Any) -> "Location | DataFrame | pa.Table":
    """Return an input that can be read many times, as a stream cannot."""
    if isinstance(given, str | os.PathLike) or type(given).__module__.startswith("pyspark."):
        return given
    if not hasattr(given, "__arrow_c_stream__"):
        raise KgevalError(
            f"A {type(given).__name__} is no table. Give a file's name, or a Spark, pandas, Polars or Arrow "
            "table." + " Its collect() gives one." * (type(given).__name__ == "LazyFrame")
        )
    return arrow_table(given)


def preread(given: Input, wanted: Wanted, how: Reading = PLAIN) -> "Input | SmallTable":
    """Read a small local file or table now, so that a fault in it is found before a JVM starts.

    A large table in memory comes back as an Arrow table of text.
    """
    if isinstance(table := loaded(given), str | os.PathLike):
        return read_small(table, wanted, how) or table
    if not isinstance(table, pa.Table):
        return table
    columns = typed_names(DATAFRAME, table.column_names, wanted, how.columns)
    text = text_table(table, columns)
    if len(text) > MAX_DRIVER_ROWS or text.nbytes > MAX_DRIVER_CHARS:
        return text
    if not (rows := list(_filled_rows(text, columns, stated=True))):
        raise InputError(DATAFRAME, NO_ROWS)
    return SmallTable(DATAFRAME, tuple(filter(None, columns)), rows)


def driver_rows(given: Input, wanted: Wanted) -> Iterator[Row]:
    """Yield the rows of a table that must be small. The caller refuses one of more than MAX_DRIVER_ROWS."""
    if isinstance(table := loaded(given), str | os.PathLike):
        yield from read_rows(table, wanted)
    elif isinstance(table, pa.Table):
        columns = typed_names(DATAFRAME, table.column_names, wanted)
        yield from _filled_rows(text_table(_with_zones(table), columns), columns)
    else:
        columns = typed_names(DATAFRAME, table.columns, wanted)
        for number, values in enumerate(table.take(MAX_DRIVER_ROWS + 1), 1):
            yield Row(DATAFRAME, number, dict(zip(columns, map(as_text, values), strict=True)))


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


def _filled_rows(text: pa.Table, columns: Sequence[str], stated: bool = False) -> Iterator[Row]:
    """A row's line is its number. If `stated`, a negated row gets its own predicate, as in `read_small`."""
    markers = markers_in(columns)
    batches = text.to_batches(_BATCH_ROWS)
    rows = (row for batch in batches for row in zip(*(c.to_pylist() for c in batch.columns), strict=True))
    for number, values in enumerate(rows, 1):
        if any(texts := list(map(as_text, values))):
            cells = dict(zip(columns, texts, strict=True))
            try:
                if stated and "predicate" in cells:
                    cells["predicate"] = stated_predicate(cells, markers)
            except ValueError as error:
                raise InputError(DATAFRAME, str(error), number) from None
            yield Row(DATAFRAME, number, cells)


def _with_zones(table: pa.Table) -> pa.Table:
    """An answer's time keeps its zone, which Spark's spelling leaves out."""
    for i, field in enumerate(table.schema):
        if getattr(field.type, "tz", None) and column_name(field.name) == "answered_at":
            times = [time and time.isoformat() for time in table[i].to_pylist()]
            table = table.set_column(i, field.name, pa.array(times, pa.string()))
    return table
