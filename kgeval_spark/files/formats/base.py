"""What the reader of a format must offer."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from kgeval_spark.files.table import Row
from kgeval_spark.files.text import BadRow, Record, lines_of, opened, without_bad_rows

_CHUNK = 1 << 20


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
