"""Users' files as streams of Arrow batches of text.

Sail's own readers know no line numbers, fail on a bad byte, and find no rows at some paths without saying so.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder
from deltalake.exceptions import DeltaError

from kgeval_spark.errors import InputError, NeedsSparkError
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.formats import delta
from kgeval_spark.files.formats.base import Reader
from kgeval_spark.files.formats.parquet import opened_parquet
from kgeval_spark.files.text import Record, existing_path
from kgeval_spark.runtime.base import Naming
from kgeval_spark.runtime.cells import BAD_ROWS, cell_names, shown
from kgeval_spark.runtime.embedded.spelling import spelled

_BATCH_ROWS = 20_000
_BATCH_CHARS = 16_000_000
_Write = Callable[[pa.RecordBatch], None]


def text_schema(reader: Reader) -> pa.Schema:
    return pa.schema(dict.fromkeys([*cell_names(reader.columns), "file"], pa.string()) | {"line": pa.int64()})


def copy_text(files: Sequence[str], reader: Reader, write_rows: _Write, write_bad: _Write) -> None:
    rows, bad = _Batches(text_schema(reader), write_rows), _Batches(BAD_ROWS, write_bad)
    for file in files:
        name = str(existing_path(file)) if files[1:] else file  # as Spark names them
        for record in reader.records(file):
            if isinstance(record, Record):
                rows.add((*record.cells, name, record.line), sum(map(len, record.cells)))
            else:
                bad.add((name, record.line, shown(record.cause), shown(record.text)), len(record.text))
    rows.flush()
    bad.flush()


def parquet_as_text(source: str, naming: Naming) -> Iterator[pa.RecordBatch]:
    with opened_parquet(source) as dataset:
        int96 = any(column.physical_type == "INT96" for column in pq.read_metadata(dataset.files[0]).schema)
        batches = dataset.to_batches(batch_size=_BATCH_ROWS, batch_readahead=1, fragment_readahead=1)
        yield from _as_text(source, dataset.schema, batches, naming, int96)


def delta_as_text(source: str, naming: Naming) -> Iterator[pa.RecordBatch]:
    with _delta_refused(source):
        query = QueryBuilder().register("graph", DeltaTable(existing_path(source)))
        batches = pa.RecordBatchReader.from_stream(query.execute("SELECT * FROM graph"))
        yield from _as_text(source, batches.schema, batches, naming, False)


def _as_text(
    source: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch], naming: Naming, int96: bool
) -> Iterator[pa.RecordBatch]:
    """The first batch is empty, and gives the columns of a table that has no rows."""
    terms = [name if name in TRIPLE else None for name in naming(schema.names)]
    yield pa.RecordBatch.from_pylist([], pa.schema([(name, pa.string()) for name in schema.names]))
    for batch in batches:
        cells = []
        for name, column, term in zip(schema.names, batch.columns, terms, strict=True):
            try:
                cells.append(spelled(column, term, int96))
            except ValueError as error:
                raise InputError(source, f"its column {name} cannot be read as text ({error}).") from None
        yield pa.record_batch(cells, schema.names)


@contextmanager
def _delta_refused(source: str) -> Iterator[None]:
    """Spark knows more of Delta's features, and opens more paths."""
    try:
        yield
    except (DeltaError, pa.ArrowException, OSError) as error:
        if not delta.is_table(existing_path(source)):
            raise InputError(source, "it is not a Delta table.") from None
        raise NeedsSparkError(f"{source} cannot be read without Spark ({str(error)[:300]}).") from None


class _Batches:
    def __init__(self, schema: pa.Schema, write: _Write) -> None:
        self._schema, self._write = schema, write
        self._rows: list[tuple[object, ...]] = []
        self._size = 0

    def add(self, row: tuple[object, ...], size: int) -> None:
        self._rows.append(row)
        self._size += size
        if len(self._rows) == _BATCH_ROWS or self._size > _BATCH_CHARS:
            self.flush()

    def flush(self) -> None:
        if self._rows:
            self._write(pa.record_batch(list(zip(*self._rows, strict=True)), self._schema))
        self._rows, self._size = [], 0
