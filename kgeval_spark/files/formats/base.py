"""What the reader of a format must offer."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

from kgeval_spark.errors import InputError
from kgeval_spark.files.table import Row
from kgeval_spark.files.text import (
    COMPRESSED,
    BadRow,
    Record,
    existing_path,
    lines_of,
    opened,
    without_bad_rows,
)

MAX_WHOLE_BYTES = 500_000_000
"""For a format whose parts refer to one another, so that one process holds all of a file."""
_CHUNK = 1 << 20


class Dialect(NamedTuple):
    """What the user says of a delimited file, which does not declare it."""

    encoding: str | None = None
    quoting: str | None = None


UNSAID = Dialect()


@dataclass(frozen=True)
class Reader(ABC):
    """It is sent to Spark's tasks, and files whose readers are equal are read together."""

    columns: tuple[str, ...]

    @abstractmethod
    def records(self, path: str) -> Iterator[Record | BadRow]:
        """Read a local file or folder."""

    def suits_the_driver(self, path: str) -> bool:
        """Whether `records` may stand in for a runtime's own reader of the format."""
        return True

    def rows(self, path: str) -> Iterator[Row]:
        """Refuse the first bad row."""
        for line, cells in without_bad_rows(path, self.records(path)):
            yield Row(path, line, dict(zip(self.columns, cells, strict=True)))


class TextReader(Reader):
    """Spark can bring it the bytes of a file at any URI."""

    document: ClassVar = False
    """A document is read whole, from pieces of any size. Otherwise Spark may share out the lines."""

    @abstractmethod
    def scan(self, source: str, lines: Iterable[bytes], at_start: bool = True) -> Iterator[Record | BadRow]:
        """Lines are counted from the first that is given."""

    def records(self, path: str) -> Iterator[Record | BadRow]:
        with opened(path) as data:
            pieces = iter(partial(data.read, _CHUNK), b"") if self.document else lines_of(data)
            yield from self.scan(path, pieces)


class UnsplitReader(TextReader):
    """It takes lines, but all of a file's go to one task."""

    document = True

    def records(self, path: str) -> Iterator[Record | BadRow]:
        with opened(path) as data:
            yield from self.scan(path, lines_of(data))


def whole_file(path: str) -> bytes:
    file = existing_path(path)
    if file.suffix.lower() not in COMPRESSED:
        check_whole(path, file.stat().st_size)
    with opened(path) as data:
        return joined(path, iter(partial(data.read, _CHUNK), b""))


def joined(source: str, pieces: Iterable[bytes]) -> bytes:
    kept, size = [], 0
    for piece in pieces:
        kept.append(piece)
        check_whole(source, size := size + len(piece))
    return b"".join(kept)


def check_whole(source: str, size: int) -> None:
    if size > MAX_WHOLE_BYTES:
        cause = f"this format is read in one process, and may have {MAX_WHOLE_BYTES:,} bytes."
        raise InputError(source, f"{cause} Save the graph as CSV, Parquet or N-Triples, which have no limit.")
