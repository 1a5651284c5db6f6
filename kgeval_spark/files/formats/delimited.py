"""CSV and its kin: the layout of a file whose columns are known by name, or by their usual order."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import (
    NAMED,
    TRIPLE,
    Columns,
    Wanted,
    check_columns,
    column_names,
    has_columns,
    looks_like_a_header,
    needs,
    remedy,
)
from kgeval_spark.files.formats.headers import HEADER_WITHIN, cells_of, check_header, possible_headers
from kgeval_spark.files.formats.layout import Layout
from kgeval_spark.files.location import local_path
from kgeval_spark.files.table import MAX_DRIVER_ROWS
from kgeval_spark.files.text import BadRow, fault_in, refusal
from kgeval_spark.identity import PADDING
from kgeval_spark.progress import log


def reader(source: str, lines: Iterable[str], wanted: Wanted, given: Columns) -> Layout:
    top = list(islice(lines, HEADER_WITHIN))
    for layout in possible_headers(() if given.every else top):
        if has_columns(columns := column_names(source, layout.header, wanted, given), wanted):
            _check_text(source, top[layout.header_line - 1], layout.header_line)
            return _checked(source, top, replace(layout, columns=columns), wanted)
    first = next((line.strip() for line in top if line.strip()), None)
    if first is None:
        raise InputError(source, "the file is empty. It needs at least one row.")
    _check_text(source, first, 1)
    usual = next((names for names in (TRIPLE, NAMED) if list(wanted) == [names]), None)
    if usual and not given.triple and (found := _by_order(source, top, usual, given.every)):
        return found
    cause = f"no header names the columns {needs(wanted, given)}. The file starts: {first[:120]!r}."
    raise InputError(source, cause + (remedy(wanted) or " Add or mend it."), 1)


def _by_order(
    source: str, lines: Sequence[str], usual: tuple[str, ...], named: tuple[str, ...]
) -> Layout | None:
    """The columns are those that the user has `named`, or else the `usual` ones."""
    shapes = [(separator, *_usual_width(lines, separator)) for separator in "\t;|, "]
    fitting = [shape for shape in shapes if shape[1] >= len(usual)]
    if not fitting or (shapes[0][1] == 2 < len(usual) and shapes[0][2] > 0.5):
        return None  # two columns parted by tabs are not three parted by something else
    # Values hold commas and spaces far more often than the other separators, so those come last.
    separator, width, _ = next((s for s in fitting if s[2] > 0.5), max(fitting, key=lambda s: s[2]))
    # Only a comment is passed over: anything else up there may be a row that has lost a value.
    above = next((i for i, line in enumerate(lines) if not _is_comment(line, separator, width)), 0)
    quoted = separator != "\t" or all(cell.startswith('"') for cell in lines[above].split("\t"))
    if named:
        check_columns(source, named, [usual])
        for layout in possible_headers(lines, separator):
            if len(layout.header) >= width and looks_like_a_header(layout.header):
                layout = replace(layout, columns=named, quoted=quoted or layout.quoted)
                return _checked(source, lines, layout, [usual])
            if len(layout.header) >= width and all(layout.header[:width]):
                break
    elif looks_like_a_header(cells_of(lines[above], separator)):
        return None
    elif width != len(usual):
        raise _unnamed(source, usual, Layout(("",) * width, separator, quoted, above))
    log.warning(
        "%s has no header, so its columns are taken as %s, parted by %r, and its first row as data: %r",
        *(source, ", ".join(name or "-" for name in named or usual), separator, lines[above].strip()[:120]),
    )
    return Layout(named or usual, separator, quoted, above)


def _unnamed(source: str, usual: Sequence[str], layout: Layout) -> InputError:
    """Naming the columns may only lead to ragged rows, so say both at once."""
    advice = "Name them with --columns, as in id,subject,predicate,object, or give the file's --format."
    cause = f"no header names the columns {', '.join(usual)}, and the rows have {len(layout.columns)} fields."
    cause += f" {advice if usual == TRIPLE else 'Add a header.'}"
    records = islice(layout.records(source), MAX_DRIVER_ROWS) if local_path(source) else ()
    if bad := [(source, row) for row in records if isinstance(row, BadRow)]:
        return refusal(bad, len(bad), f"Also, {cause}")
    return InputError(source, cause, layout.header_line + 1)


def _usual_width(lines: Sequence[str], separator: str) -> tuple[int, float]:
    """Return the commonest number of fields, and the share of the rows that have it."""
    rows = (line.split("\t") if separator == "\t" else cells_of(line, separator) for line in lines)
    filled = ([i for i, cell in enumerate(cells, 1) if cell.strip()] for cells in rows)
    widths = Counter(places[-1] for places in filled if places)
    width = max(widths, key=lambda width: (width > 1, widths[width]), default=0)
    return width, widths[width] / max(widths.total(), 1)


def _is_comment(line: str, separator: str, width: int) -> bool:
    blank = not line.strip(separator + PADDING + "\r\n")
    prose = separator == " " and line.startswith("# ")
    return blank or prose or (line.startswith("#") and len(cells_of(line, separator)) != width)


def _check_text(source: str, line: str, number: int) -> None:
    if fault := fault_in(line):
        raise InputError(source, fault, number)


def _checked(source: str, lines: Sequence[str], layout: Layout, wanted: Wanted) -> Layout:
    above = lines[: layout.header_line - 1]
    cells = [[] if line.startswith("#") else cells_of(line, layout.separator) for line in above]
    check_header(source, layout.columns, cells, wanted)
    return layout
