"""Split a delimited file into rows, once its separator and its header are known."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import column_name
from kgeval_spark.files.formats.base import TextReader
from kgeval_spark.files.text import MAX_LINE_BYTES, BadRow, Record, decoded, fault_in, without_bad_rows
from kgeval_spark.identity import PADDING


@dataclass(frozen=True)
class Layout(TextReader):
    separator: str
    quoted: bool
    header_line: int  # the last line above the rows, or 0
    header: tuple[str, ...] = ()  # the names that the file has for the columns, if any
    fewest: int | None = None  # the fields that a row needs, if it may end early

    def scan(self, source: str, lines: Iterable[bytes], at_start: bool = True) -> Iterator[Record | BadRow]:
        return _scan_rows(source, decoded(source, lines), self if at_start else replace(self, header_line=0))


def parse_rows(source: str, lines: Iterable[str], layout: Layout) -> list[tuple[int, Sequence[str]]]:
    """Return the line number and the cells of each row, and refuse the first bad one."""
    return [(line or 0, cells) for line, cells in without_bad_rows(source, _scan_rows(source, lines, layout))]


def header_names(cells: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(_name, cells))


def _scan_rows(source: str, lines: Iterable[str], layout: Layout) -> Iterator[Record | BadRow]:
    """Yield each row below the header. Empty rows hold nothing."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    lines, taken = iter(lines), list[str]()
    for _ in range(layout.header_line):
        next(lines, None)

    def kept() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE
    reader = csv.reader(
        kept(), delimiter=layout.separator, quoting=quoting, strict=True, skipinitialspace=True
    )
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
            if len(taken) > 1:  # the rows that it swallowed are lost with it
                raise InputError(source, cause, number) from None
            yield BadRow(number, cause, taken[0])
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
        if not fault and (len(cells) < (layout.fewest or needed) or any(cells[needed:])):
            fault = (
                f"the row has {len(cells)} fields and the {'header' if header else 'table'} has {needed}. "
                "Look for a missing value, or a separator inside one."
            )
        yield BadRow(number, fault, text) if fault else Record(number, (cells + [""] * width)[:width])


def _name(cell: str) -> str:
    return column_name(cell.removeprefix("\ufeff"))
