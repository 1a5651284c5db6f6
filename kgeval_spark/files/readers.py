"""The reader of one file, as the user's options have it."""

from collections.abc import Iterable

from kgeval_spark.files.columns import Wanted
from kgeval_spark.files.formats.base import Dialect, Reader
from kgeval_spark.files.formats.registry import reader_for
from kgeval_spark.files.reading import Reading


def reader_of(
    source: str, format: str, wanted: Wanted, how: Reading, lines: Iterable[str] | None = None
) -> Reader:
    """Only a delimited file leaves its encoding and its quoting open. `lines` are as for `reader_for`."""
    return reader_for(source, format, wanted, how.columns, lines, Dialect(how.encoding, how.quoting))
