"""Find the header of a table, which may stand below a title and have any usual separator."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import Wanted, check_columns, has_columns
from kgeval_spark.files.formats.layout import Layout, header_names
from kgeval_spark.identity import BELIEF_ID

SEPARATORS = "\t,;|"
HEADER_WITHIN = 30
TOP_LINES = 1000
"""A file's layout is judged by so many lines."""
ABOVE_THE_HEADER = "a full row stands above the header. Move or remove it."
_QUOTED_COMMENT = re.compile(r'"#(?:[^"]|"")*+"[\t,;|\r\n]*')
_QUOTED_CELL = re.compile(r'(?<![^\t\n]) *+"(?:[^"\t]|"")*+"(?![^\t\r\n])')


def possible_headers(lines: Sequence[str], separators: Iterable[str] = SEPARATORS) -> Iterator[Layout]:
    """Yield the layout that each of the first lines would give as the header, under each separator."""
    for number, line in enumerate(lines[:HEADER_WITHIN], 1):
        for separator in separators:
            names = header_names(cells_of(line, separator))
            # Graph dumps put raw quotes in tab-separated files; a quoted header says otherwise.
            yield Layout(names, separator, separator != "\t" or '"' in line, number, names)


def headers_in(lines: Sequence[str]) -> Iterator[Layout]:
    """Look below the leading comments, and then among the last of them, as a header may start with #."""
    comments = next((i for i, line in enumerate(lines) if line.strip() and not is_comment(line)), len(lines))
    first = max(comments - HEADER_WITHIN, 0)
    for start, end in ((comments, None), (first, comments)):
        for layout in possible_headers(lines[start:end]):
            yield replace(layout, header_line=start + layout.header_line)


def is_comment(line: str) -> bool:
    """The Gene Ontology's start with an exclamation mark, and a spreadsheet may have put one in quotes."""
    return line.startswith(("#", "!")) or bool(_QUOTED_COMMENT.fullmatch(line))


def cells_of(line: str, separator: str) -> list[str]:
    """Split one line, before it is known how the file is quoted."""
    line = line[:100_000].rstrip("\r\n")
    if separator == "\t" and has_raw_quotes(line):
        return [cell.strip() for cell in line.split("\t")]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def has_raw_quotes(text: str) -> bool:
    """Between tabs, spreadsheets quote whole cells, and other programs write quotes as text."""
    return '"' in _QUOTED_CELL.sub("", text)


def check_header(source: str, columns: Sequence[str], above: Sequence[Sequence[str]], wanted: Wanted) -> None:
    """`above` has the cells of each line above it."""
    check_columns(source, columns, wanted, len(above) + 1)
    for number, cells in enumerate(above, 1):
        filled = {name: cell for name, cell in zip(columns, cells, strict=False) if cell}
        has_id = re.fullmatch(BELIEF_ID, filled.get("belief_id", "")) and has_columns(list(filled), wanted)
        if has_id or is_full(cells, columns):
            raise InputError(source, ABOVE_THE_HEADER, number)


def is_full(cells: Sequence[str], columns: Sequence[str]) -> bool:
    """Tell a title from a row that stands above the header, as when the header was sorted with the rows."""
    return sum(map(bool, cells)) >= max(2, sum(map(bool, columns)))
