"""Local files as bytes and lines, and the rows that a reader finds in them."""

import bz2
import gzip
import io
import zlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE, BOM_UTF32_BE, BOM_UTF32_LE
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from kgeval_spark.errors import InputError
from kgeval_spark.files.location import Location, input_path

MAX_ROW_CHARS = 1_000_000
MAX_LINE_BYTES = 4 * MAX_ROW_CHARS
"""No row within the limit needs more, so reading stops here."""
BAD_ROWS_SHOWN = 8
NOT_UTF8 = "the text is not UTF-8. Save the file as UTF-8."
TOO_LONG = f"the row is longer than {MAX_ROW_CHARS:,} characters."
_OPENERS: dict[str, Callable[..., IO[bytes]]] = {".gz": gzip.open, ".bz2": bz2.open}  # type: ignore[dict-item]
COMPRESSED = tuple(_OPENERS)
_MARKS = {
    "utf-32": (BOM_UTF32_LE, BOM_UTF32_BE),
    "utf-16": (BOM_UTF16_LE, BOM_UTF16_BE),
    "utf-8": (BOM_UTF8,),
}
EMPTY_BYTES = 1024
"""A compressed file with nothing in it, as Spark writes for an empty partition, is no longer."""


class Record(NamedTuple):
    line: int | None
    cells: Sequence[str]


class BadRow(NamedTuple):
    """A row that cannot be read, though the rows after it can."""

    line: int | None
    cause: str
    text: str


def ending_of(location: Location) -> str:
    """Return the suffix that names the format, under any that names the compression."""
    name = Path(str(location).lower())
    return (name.with_suffix("") if name.suffix in _OPENERS else name).suffix


def existing_path(location: Location) -> Path:
    path = input_path(location)
    if path is None:
        raise InputError(str(location), "this file is read by the driver, so it must be a local file.")
    if not path.exists():
        raise InputError(str(location), "there is no such file.")
    return path


@contextmanager
def opened(location: Location) -> Iterator[IO[bytes]]:
    """Open a file, compressed or not."""
    path = existing_path(location)
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            yield file
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise InputError(str(location), f"the file cannot be read ({error}).") from None


def check_size(location: Location, most: int, cause: str) -> None:
    with opened(location) as file:
        file.seek(most)  # counts a compressed file's bytes as unpacked
        if file.read(1):
            raise InputError(str(location), cause)


def marked_encoding(file: IO[bytes]) -> str | None:
    """Return the encoding that a file's byte-order mark declares."""
    start = file.read(4)
    file.seek(0)
    return next((name for name, marks in _MARKS.items() if start.startswith(marks)), None)


def as_text_file(file: IO[bytes], encoding: str | None, newline: str | None = None) -> IO[str]:
    """A bad byte is kept, so that it is reported on its own line."""
    return io.TextIOWrapper(file, marked_encoding(file) or encoding or "utf-8", "surrogateescape", newline)


def lines_of(
    file: IO[bytes], most: int = MAX_LINE_BYTES, encoding: str | None = None, newline: str | None = None
) -> Iterator[bytes]:
    """Lines come in UTF-8. One of more than `most` bytes may come in pieces, and the first shows that."""
    text = as_text_file(file, encoding, newline)
    return (line.encode(errors="surrogateescape") for line in iter(partial(text.readline, most + 1), ""))


def decoded(source: str, lines: Iterable[bytes], most: int = MAX_LINE_BYTES) -> Iterator[str]:
    """A bad byte is left for `fault_in` to find. Files that were joined end to end each bring their BOM."""
    for number, line in enumerate(lines, 1):
        if len(line) > most:
            cause = TOO_LONG if most == MAX_LINE_BYTES else f"the line is longer than {most:,} bytes."
            raise InputError(source, cause, number)
        yield line.removeprefix(BOM_UTF8).decode(errors="surrogateescape")


def fault_in(text: str) -> str | None:
    if not text.isascii() and storable(text) != text:
        return NOT_UTF8
    return TOO_LONG if len(text) > MAX_ROW_CHARS and len(text.rstrip("\r\n")) > MAX_ROW_CHARS else None


def storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def text_of(location: Location, most: int = MAX_LINE_BYTES, encoding: str | None = None) -> Iterator[str]:
    """Open the file only when its first line is asked for."""
    with opened(location) as file:
        yield from decoded(str(location), lines_of(file, most, encoding), most)


def text_lines(location: Location, most: int = MAX_LINE_BYTES, encoding: str | None = None) -> Iterator[str]:
    """Refuse a bad byte."""
    for number, line in enumerate(text_of(location, most, encoding), 1):
        if fault_in(line) == NOT_UTF8:
            raise InputError(str(location), NOT_UTF8, number)
        yield line


def without_bad_rows(source: str, records: Iterable[Record | BadRow]) -> Iterator[Record]:
    """Refuse the first."""
    for record in records:
        if isinstance(record, BadRow):
            raise InputError(source, record.cause, record.line)
        yield record


def refusal(bad: Sequence[tuple[str, BadRow]], count: int, advice: str = "") -> InputError:
    """Say what is wrong with the first of `count` bad rows, and where the next are. Each has its source."""
    (source, first), *others = bad[:BAD_ROWS_SHOWN]
    cause = first.cause if first.line else f"{first.cause} The row is {first.text[:200]}."
    if count > 1:
        places = [f"{f'{file}, ' * (file != source)}line {row.line}" for file, row in others if row.line]
        cause += f" In all, {count:,} rows are bad" + (f"; next are {', '.join(places)}." if places else ".")
    return InputError(source, f"{cause} {advice}".rstrip(), first.line)
