"""A local Parquet file or folder."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.dataset as ds

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import TRIPLE, Columns, Wanted, typed_names
from kgeval_spark.files.formats.base import Reader
from kgeval_spark.files.table import MAX_DRIVER_ROWS, as_text
from kgeval_spark.files.text import Record, existing_path

_FORMAT = ds.ParquetFileFormat(coerce_int96_timestamp_unit="us")
"""Spark writes times as INT96, which as nanoseconds would overflow outside the years 1677 to 2262."""


class ParquetReader(Reader):
    def records(self, path: str) -> Iterator[Record]:
        """A row's line is its number."""
        for number, row in enumerate(parquet_rows(path), 1):
            if any(cells := [as_text(value) for value in row.values()]):
                yield Record(number, cells)

    def suits_the_driver(self, path: str) -> bool:
        """It must be short, and a belief's id must not depend on who turns a float or a time into text."""
        kinds = (pa.types.is_floating, pa.types.is_temporal, pa.types.is_decimal, pa.types.is_nested)
        with opened_parquet(path) as data:
            terms = [field for name, field in zip(self.columns, data.schema, strict=True) if name in TRIPLE]
            return data.count_rows() <= MAX_DRIVER_ROWS and not any(k(f.type) for f in terms for k in kinds)


def reader(source: str, lines: Iterable[str], wanted: Wanted, given: Columns) -> ParquetReader:
    return ParquetReader(typed_names(source, [name for name, _ in schema_of(source)], wanted, given))


def parquet_rows(source: str) -> Iterator[dict[str, object]]:
    with opened_parquet(source) as dataset:
        for batch in dataset.to_batches():
            yield from batch.to_pylist()


def schema_of(source: str) -> tuple[tuple[str, str], ...]:
    with opened_parquet(source) as dataset:
        return tuple((field.name, str(field.type)) for field in dataset.schema)


def partition_keys(folder: str, file: str) -> list[str]:
    """Return the columns that the names of a Parquet folder's subfolders hold."""
    below = file.removeprefix(folder).split("/")[:-1]
    return [unquote(name.partition("=")[0]) for name in below if "=" in name]


@contextmanager
def opened_parquet(source: str) -> Iterator[ds.Dataset]:
    try:
        path = existing_path(source)
        found = ds.dataset(path, format=_FORMAT)
        # Left to itself, Arrow reads the 007 of a folder named code=007 as 7, and only one file's columns.
        keys = pa.schema([(key, pa.string()) for key in partition_keys(path.as_posix(), found.files[0])])
        schema = pa.unify_schemas([*(part.physical_schema for part in found.get_fragments()), keys])
        yield ds.dataset(path, schema, _FORMAT, partitioning=ds.partitioning(keys, flavor="hive"))
    except (pa.ArrowException, OSError, IndexError) as error:
        raise InputError(source, f"the file cannot be read as Parquet ({error}).") from None
