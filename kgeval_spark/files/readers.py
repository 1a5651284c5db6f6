"""The reader of one file, as the user's options have it."""

from collections.abc import Iterable

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import Wanted
from kgeval_spark.files.formats import delimited
from kgeval_spark.files.formats.base import Reader
from kgeval_spark.files.formats.registry import reader_for
from kgeval_spark.files.location import local_path
from kgeval_spark.files.reading import Reading
from kgeval_spark.files.text import text_of


def reader_of(
    source: str, format: str, wanted: Wanted, how: Reading, lines: Iterable[str] | None = None
) -> Reader:
    """Only a delimited file leaves its encoding and its quoting open. `lines` are as for `reader_for`."""
    if format != "table":
        return reader_for(source, format, wanted, how.columns, lines)
    if how.encoding and not local_path(source):
        raise InputError(source, "--encoding is for local files. Save this one as UTF-8.")
    lines = lines or text_of(source, encoding=how.encoding)
    return delimited.reader(source, lines, wanted, how.columns, how.encoding, how.quoting)
