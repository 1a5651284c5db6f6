"""Split a delimited file into rows, once its separator and its header are known."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import column_name
from kgeval_spark.files.formats.base import TextReader
from kgeval_spark.files.formats.quoting import (
    BACKSLASHED,
    MAY_BE_QUOTED,
    has_escapes,
    seems_quoted,
    with_doubled_quotes,
)
from kgeval_spark.files.text import (
    MAX_LINE_BYTES,
    NOT_UTF8,
    BadRow,
    Record,
    decoded,
    fault_in,
    lines_of,
    opened,
    without_bad_rows,
)
from kgeval_spark.identity import PADDING


@dataclass(frozen=True)
class Layout(TextReader):
    separator: str
    quoted: bool
    header_line: int  # the last line above the rows, or 0
    header: tuple[str, ...] = ()  # the names that the file has for the columns, if any
    fewest: int | None = None  # the fields that a row needs, if it may end early
    escaped: bool = False  # within quotes, a backslash stands before a quote or a backslash
    assumed: bool = False  # the file has not shown its quoting, so a row that shows another is refused
    encoding: str | None = None
    keeps_bad_bytes: bool = False  # for a caller that reads only some of the cells

    def records(self, path: str) -> Iterator[Record | BadRow]:
        with opened(path) as data:  # a carriage return within quotes is part of the value
            yield from self.scan(path, lines_of(data, encoding=self.encoding, newline=""))

    def scan(self, source: str, lines: Iterable[bytes], at_start: bool = True) -> Iterator[Record | BadRow]:
        return _scan_rows(source, decoded(source, lines), self if at_start else replace(self, header_line=0))


def parse_rows(source: str, lines: Iterable[str], layout: Layout) -> list[tuple[int, Sequence[str]]]:
    """Return the line number and the cells of each row, and refuse the first bad one."""
    return [(line or 0, cells) for line, cells in without_bad_rows(source, _scan_rows(source, lines, layout))]


def first_rows(lines: Iterable[str], layout: Layout) -> list[list[str]]:
    """Split the start of a file without judging it."""
    rows = list[list[str]]()
    with suppress(csv.Error):
        for cells in _splitter(islice(lines, layout.header_line, None), layout, strict=False):
            rows.append([cell.strip(PADDING) for cell in cells])
    return rows


def header_names(cells: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(_name, cells))


def _scan_rows(source: str, lines: Iterable[str], layout: Layout) -> Iterator[Record | BadRow]:
    """Yield each row below the header. Empty rows hold nothing."""
    lines, taken = iter(lines), list[str]()
    for _ in range(layout.header_line):
        next(lines, None)

    def kept() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    reader = _splitter(kept(), layout, strict=True)
    width, header = len(layout.columns), layout.header
    # A column that --columns drops is still in the header.
    named = [i for names in (layout.columns, header[:width]) for i, name in enumerate(names, 1) if name]
    needed = max(named) if header else width
    while True:
        number = layout.header_line + reader.line_num + 1
        taken.clear()
        try:
            cells = [cell.strip(PADDING) for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            cause = f"the row cannot be split ({error}). Close its quotes, and double a quote in a value."
            _check_quoting(source, "".join(taken), number, layout, bad=True)
            if len(taken) > 1:  # the rows that it swallowed are lost with it
                raise InputError(source, cause, number) from None
            yield BadRow(number, cause, taken[0].rstrip("\r\n"))
            continue
        # Files that were joined end to end repeat their header.
        if not any(cells):
            continue
        if header and _name(cells[0]) in header and sorted(header_names(cells)) == sorted(header):
            if header_names(cells) == header:
                continue
            cause = "the header is repeated in another order. Give the parts as files of one folder."
            raise InputError(source, cause, number)
        text = "".join(taken)
        fault = fault_in(text)
        if fault == NOT_UTF8 and layout.keeps_bad_bytes:
            fault = None
        if layout.separator == " " and cells[0] == "#":
            fault = "the row may be a comment. Move it above the first row, or remove it."
        if not fault and (len(cells) < (layout.fewest or needed) or any(cells[needed:])):
            fault = (
                f"the row has {len(cells)} fields and the {'header' if header else 'table'} has {needed}. "
                "Look for a missing value, or a separator inside one."
            )
        if '"' in text:
            _check_quoting(source, text, number, layout, bad=bool(fault))
        if fault:
            yield BadRow(number, fault, text.rstrip("\r\n"))
        else:
            yield Record(number, (cells + [""] * width)[:width])


def _splitter(lines: Iterable[str], layout: Layout, strict: bool) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    return csv.reader(
        with_doubled_quotes(lines, layout.separator) if layout.escaped else lines,
        delimiter=layout.separator,
        quoting=csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE,
        strict=strict,
        skipinitialspace=True,
    )


def _check_quoting(source: str, row: str, number: int, layout: Layout, bad: bool) -> None:
    """A row that shows another way of quoting puts the others in doubt, so it cannot be set aside."""
    if not layout.quoted:
        if layout.assumed and (bad or seems_quoted(row, layout.separator)):
            raise InputError(source, MAY_BE_QUOTED, number)
    elif (bad or layout.assumed) and not layout.escaped and has_escapes(row, layout.separator):
        raise InputError(source, BACKSLASHED, number)


def _name(cell: str) -> str:
    return column_name(cell.removeprefix("\ufeff"))
