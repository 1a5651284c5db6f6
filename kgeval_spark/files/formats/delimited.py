"""CSV and its kin: the layout of a file whose columns are known by name, or by their usual order."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import (
    NAMED,
    TRIPLE,
    Columns,
    Wanted,
    check_columns,
    column_names,
    has_columns,
    needs,
    remedy,
)
from kgeval_spark.files.formats import headerless
from kgeval_spark.files.formats.headers import (
    HEADER_WITHIN,
    TOP_LINES,
    cells_of,
    check_header,
    headers_in,
    is_comment,
    possible_headers,
)
from kgeval_spark.files.formats.layout import Layout, first_rows
from kgeval_spark.files.formats.quoting import BACKSLASH, DOUBLED, RAW, quoting_in, text_with_quotes
from kgeval_spark.files.location import local_path
from kgeval_spark.files.reading import ENCODING_ADVICE
from kgeval_spark.files.table import MAX_DRIVER_ROWS
from kgeval_spark.files.text import NOT_UTF8, BadRow, ending_of, fault_in, marked_encoding, opened, refusal
from kgeval_spark.identity import PADDING
from kgeval_spark.progress import log

_MAX_COMMENTS = 100_000
_DIRECTIONS = ("Directed", "Undirected", "Mixed")


class _Split(NamedTuple):
    separator: str
    width: int  # the commonest number of fields
    share: float  # of the rows that have it


def reader(
    source: str,
    lines: Iterable[str],
    wanted: Wanted,
    given: Columns,
    encoding: str | None = None,
    quoting: str | None = None,
) -> Layout:
    """`lines` are decoded already. The user may have given the `encoding` and the way of `quoting`."""
    top, is_graph = _top(iter(lines)), list(wanted) == [TRIPLE]
    if local_path(source):
        with opened(source) as file:
            encoding = marked_encoding(file) or encoding

    def settled(layout: Layout) -> Layout:
        return _with_quoting(source, top, replace(layout, encoding=encoding), quoting, is_graph)

    for layout in headers_in(() if given.every else top):
        if has_columns(columns := column_names(source, layout.header, wanted, given), wanted):
            _check_text(source, top[layout.header_line - 1], layout.header_line, is_graph)
            layout = _checked(source, top, replace(layout, columns=columns), wanted)
            if not given.triple:
                _check_directions(source, top, layout)
            return settled(layout)
    filled = [(number, line.strip()) for number, line in enumerate(top, 1) if line.strip()]
    if not filled:
        raise InputError(source, "the file is empty. It needs at least one row.")
    number, first = next((pair for pair in filled if not is_comment(pair[1])), filled[0])
    _check_text(source, first, number, is_graph)
    if all(re.match(r"[#!](\s|\Z)", line) for _, line in filled):
        raise InputError(source, f"its first {len(top):,} lines are all comments. Remove them, or add rows.")
    usual = next((names for names in (TRIPLE, NAMED) if list(wanted) == [names]), None)
    if usual and not given.triple and (found := _by_order(source, top, usual, given.every)):
        if not (found := settled(found)).header:
            _check_headerless(source, top, found, usual, bool(given.every))
        return found
    cause = f"no header names the columns {needs(wanted, given)}. The file starts: {first[:120]!r}."
    raise InputError(source, cause + (remedy(wanted) or " Add or mend it."), number)


def _top(lines: Iterator[str]) -> list[str]:
    """Return the comments that lead a file, however many they are, and the first lines below them."""
    top = []
    for line in islice(lines, _MAX_COMMENTS):
        top.append(line)
        if line.strip() and not is_comment(line):
            break
    return top + list(islice(lines, TOP_LINES))


def _with_quoting(source: str, top: Sequence[str], layout: Layout, given: str | None, ask: bool) -> Layout:
    """Only for a graph can the user be asked, so other tables are read in the usual way."""
    found = given
    if not found:
        above = layout.header_line
        rows = (
            text_with_quotes(source, layout.encoding, above) if local_path(source) else "".join(top[above:])
        )
        found = quoting_in(rows, layout.separator, len(layout.columns))
        if layout.quoted and layout.separator == "\t" and found != BACKSLASH:
            found = DOUBLED  # its first row is quoted
    quoted = found != RAW if found else layout.quoted
    return replace(layout, quoted=quoted, escaped=found == BACKSLASH, assumed=ask and not found)


def _by_order(
    source: str, lines: Sequence[str], usual: tuple[str, ...], named: tuple[str, ...]
) -> Layout | None:
    """The columns are those that the user has `named`, or else the `usual` ones."""
    if not (split := _likeliest_split(source, lines, usual, len(named or usual))):
        return None
    separator, width, _ = split
    # Only a comment is passed over: anything else up there may be a row that has lost a value.
    above = next((i for i, line in enumerate(lines) if not _is_passed_over(line, separator, width)), 0)
    quoted = separator != "\t" or all(re.fullmatch(r'"[^"]*"', c.strip()) for c in lines[above].split("\t"))
    if named:
        check_columns(source, named, [usual])
    for layout in possible_headers(lines[above:], separator):
        cells, line = cells_of(lines[above + layout.header_line - 1], separator), above + layout.header_line
        if headerless.is_a_header(cells) and not named:
            return None
        if headerless.is_a_header(cells) and len(cells) >= width:
            layout = replace(layout, columns=named, quoted=quoted or layout.quoted, header_line=line)
            return _checked(source, lines, layout, [usual])
        if len(cells) >= width and all(cells[:width]):
            break
    if not named and width != len(usual):
        raise _unnamed(source, usual, Layout(("",) * width, separator, quoted, above))
    return Layout(named or usual, separator, quoted, above)


def _likeliest_split(source: str, lines: Sequence[str], usual: Sequence[str], width: int) -> _Split | None:
    rows = [line for line in lines if not is_comment(line)] or lines
    tabs, *others, spaces = (_split(rows, separator, width) for separator in "\t;|, ")
    if tabs.width == 2 < len(usual) and tabs.share > 0.5:
        return None  # two columns parted by tabs are not three parted by something else
    fitting = [split for split in (tabs, *others) if split.width >= len(usual)]
    if not any(split.share > 0.5 for split in fitting) and spaces.width >= len(usual):
        # Values hold spaces so often that rows of other lengths put them all in doubt.
        fitting += [spaces] * (spaces.share > 0.9)
    if tabs in fitting and tabs.share > 0.5 and ending_of(source) != ".csv":
        return tabs
    best = max(fitting, key=lambda split: split.share, default=None)
    alike = [one for one in fitting if best and one.share == best.share]
    if best and len(usual) > 2 and any(one != best and one.width == width for one in alike):
        either = " or ".join(repr(split.separator) for split in alike)
        raise InputError(source, f"it has no header, and its separator may be {either}. Add a header.")
    return best


def _split(lines: Sequence[str], separator: str, width: int) -> _Split:
    found = quoting_in("".join(lines), separator, width)
    layout = Layout((), separator, separator != "\t" or found in (DOUBLED, BACKSLASH), 0)
    rows = first_rows(lines, replace(layout, escaped=found == BACKSLASH))
    filled = ([i for i, cell in enumerate(cells, 1) if cell] for cells in rows)
    widths = Counter(places[-1] for places in filled if places)
    usual = max(widths, key=lambda one: (one > 1, widths[one]), default=0)
    return _Split(separator, usual, widths[usual] / max(widths.total(), 1))


def _check_headerless(
    source: str, lines: Sequence[str], layout: Layout, usual: Sequence[str], named: bool
) -> None:
    """Stop where the first row or the order of the columns is in doubt."""
    places, line = [layout.columns.index(name) for name in usual], layout.header_line + 1
    full = (cells for cells in first_rows(lines, layout) if len(cells) > max(places))
    rows = [row for cells in full if all(row := [cells[place] for place in places])]
    in_order = f"--columns {','.join(TRIPLE)}"
    if rows and usual == TRIPLE:
        chosen = ",".join(f"{part}={cell[:40]}" for part, cell in zip(TRIPLE, rows[0], strict=True))
        header = f"the first row may be a header. If so, name its columns, as in --columns {chosen!r}."
        if headerless.is_unlike_the_rest(rows):
            raise InputError(
                source, f"{header} If it is data, put the header {', '.join(TRIPLE)} above.", line
            )
        if not named and headerless.shares_nothing(rows):
            raise InputError(source, f"{header} If it is data, give {in_order}.", line)
        if not named and (order := _other_order(source, lines[: line - 1], rows)):
            cause = f"it has no header, and its columns may be {', '.join(order)}."
            raise InputError(source, f"{cause} Give --columns {','.join(order)}, or else {in_order}.", line)
    log.warning(
        "%s has no header, so its columns are taken as %s, parted by %r, and its first row as data: %r",
        *(source, ", ".join(name or "-" for name in layout.columns), layout.separator),
        lines[line - 1].strip()[:120],
    )


def _other_order(source: str, comments: Sequence[str], rows: headerless.Rows) -> Sequence[str] | None:
    for comment in comments[-HEADER_WITHIN:]:
        if sorted(names := column_names(source, re.findall(r"\w+", comment)[-3:], [TRIPLE])) == sorted(
            TRIPLE
        ):
            return None if names == TRIPLE else names
    if (place := headerless.likelier_predicates(rows)) is None:
        return None
    return ("subject", "object", "predicate") if place else ("predicate", "subject", "object")


def _unnamed(source: str, usual: Sequence[str], layout: Layout) -> InputError:
    """Naming the columns may only lead to ragged rows, so say both at once."""
    advice = "Name them with --columns, as in id,subject,predicate,object, or give the file's --format."
    cause = f"no header names the columns {', '.join(usual)}, and the rows have {len(layout.columns)} fields."
    cause += f" {advice if usual == TRIPLE else 'Add a header.'}"
    records = islice(layout.records(source), MAX_DRIVER_ROWS) if local_path(source) else ()
    if bad := [(source, row) for row in records if isinstance(row, BadRow)]:
        return refusal(bad, len(bad), f"Also, {cause}")
    return InputError(source, cause, layout.header_line + 1)


def _is_passed_over(line: str, separator: str, width: int) -> bool:
    blank = not line.strip(separator + PADDING + "\r\n")
    prose = separator == " " and line.startswith("# ")
    cells = cells_of(line, separator)
    # A row may start with an exclamation mark, and have lost a value, but GO's comments have no separator.
    short = sum(map(bool, cells)) == 1 if line.startswith("!") else len(cells) != width or not any(cells[1:])
    hint = line.strip() == f"sep={separator}"  # for Excel
    return blank or prose or hint or (is_comment(line) and short)


def _check_text(source: str, line: str, number: int, is_graph: bool) -> None:
    if fault := fault_in(line):
        raise InputError(source, fault + f" {ENCODING_ADVICE}" * (is_graph and fault == NOT_UTF8), number)


def _check_directions(source: str, lines: Sequence[str], layout: Layout) -> None:
    """In Gephi's table of edges, `Type` is no predicate."""
    if "type" in layout.header and layout.columns[place := layout.header.index("type")] == "predicate":
        types = {cells[place].title() for cells in first_rows(lines, layout) if len(cells) > place}
        if types and types <= set(_DIRECTIONS):
            cause = "its column type gives each edge's direction, and not its predicate."
            raise InputError(source, cause + remedy([TRIPLE]), layout.header_line)


def _checked(source: str, lines: Sequence[str], layout: Layout, wanted: Wanted) -> Layout:
    above = lines[: layout.header_line - 1]
    cells = [[] if is_comment(line) else cells_of(line, layout.separator) for line in above]
    check_header(source, layout.columns, cells, wanted)
    return layout
