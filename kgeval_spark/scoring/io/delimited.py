"""Plain lists and delimited files of terms or classes, which may have no header."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, takewhile

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import column_name
from kgeval_spark.files.formats.headers import (
    ABOVE_THE_HEADER,
    cells_of,
    has_raw_quotes,
    is_full,
    possible_headers,
)
from kgeval_spark.files.formats.layout import Layout, parse_rows
from kgeval_spark.files.formats.quoting import BACKSLASH, DOUBLED, quoting_in
from kgeval_spark.files.text import ending_of
from kgeval_spark.progress import log
from kgeval_spark.scoring.io.grid import HEADER_WORDS, SURELY_TERMS, TERMS, Grid, Naming, is_number

WHOLE_LINE = "\x00"  # as a separator
_SEPARATORS = "\t;,|"
_SAMPLE = 1000


def grid_of_lines(source: str, lines: Sequence[str], naming: Naming, ragged: bool) -> Grid:
    """Rows with no header may be `ragged`, as the labels of classes are."""
    if number := next((number for number, line in enumerate(lines, 1) if "\x00" in line), 0):
        raise InputError(source, "the line has a NUL character. Save the file as UTF-8 text.", number)
    lines = _without_fence(lines)
    top = list(takewhile(lambda line: _is_note(line) or not _is_filled(line), lines))
    if notes := max((number for number, line in enumerate(top, 1) if _is_note(line)), default=0):
        log.warning("%s: the notes above line %s are not read.", source, notes + 1)
    filled = list(
        islice(((i, one) for i, one in enumerate(lines[notes:], notes) if _is_filled(one)), _SAMPLE)
    )
    if not filled:
        return Grid(source, None, [])
    sample, plain = [line for _, line in filled], ending_of(source) not in (".csv", ".tsv", ".tab", ".psv")
    separator = _separator(sample, plain, naming)
    found = None if naming.every else _header(source, filled, separator, plain, naming)
    if found:
        above, separator, header = found.header_line, found.separator, found.header
        width, fewest = len(header), 1
    else:
        above, header = notes, None
        if not ragged and _starts_with_a_title(filled, separator):
            log.warning(
                "%s: line %s is taken as a title, and is not read.", source, above := filled[0][0] + 1
            )
        if ragged and len(naming.every) != 1:
            separator = next(
                (one for one in "\t|;," if any(one in line for line in lines[above:])), WHOLE_LINE
            )
            width, fewest = max(len(cells_of(line, separator)) for line in lines[above:]), 1
        else:
            width = fewest = Counter(len(cells_of(line, separator)) for line in sample).most_common(1)[0][0]
    text = "".join(lines[above:])
    quoting = quoting_in(text, separator, width)
    if separator == "\t":
        quoted = quoting in (DOUBLED, BACKSLASH) or not has_raw_quotes(text)
    else:
        quoted = separator != WHOLE_LINE or ending_of(source) == ".csv" or all(map(_is_quoted, sample))
    # In one column, the header's word further down is a term.
    layout = Layout(("?",) * width, separator, quoted, above, (width > 1 and header) or (), fewest)
    layout = replace(layout, escaped=quoted and quoting == BACKSLASH)
    return Grid(source, header, list(parse_rows(source, lines, layout)), separator)


def _without_fence(lines: Sequence[str]) -> Sequence[str]:
    """A language model's answer comes between Markdown's fences."""
    ends = [i for i, line in enumerate(lines) if line.startswith("```")]
    fenced = len(ends) == 2 and not any(map(_is_filled, (*lines[: ends[0]], *lines[ends[1] + 1 :])))
    return ["\n" if i in ends else line for i, line in enumerate(lines)] if fenced else lines


def _starts_with_a_title(filled: Sequence[tuple[int, str]], separator: str) -> bool:
    """It is one cell above an empty row, where every other row has more."""
    first, *others = (sum(map(bool, cells_of(line, separator))) for _, line in filled)
    return first == 1 and min(others, default=0) > 1 and filled[1][0] > filled[0][0] + 1


def _separator(sample: Sequence[str], plain: bool, naming: Naming) -> str:
    """Terms hold commas, so a mark separates only if most rows have it, and in a list only a tab does."""
    if len(naming.every) == 1:
        return WHOLE_LINE
    for separator in "\t" if plain and not naming.every else _SEPARATORS:
        if 2 * sum(len(cells_of(line, separator)) > 1 for line in sample) > len(sample):
            return separator
    return WHOLE_LINE


def _header(
    source: str, filled: Sequence[tuple[int, str]], usual: str, plain: bool, naming: Naming
) -> Layout | None:
    """No column is needed by name, so a header is known by its words and by the rows below it."""
    chosen, sample = {name for name, _ in naming.chosen}, [line for _, line in filled]
    rows = {one: [cells_of(line, one) for line in sample] for one in (usual, *_SEPARATORS)}
    for layout in possible_headers(sample, rows):
        names, separator, i = layout.header, layout.separator, layout.header_line - 1
        full = [j for j in range(i) if is_full(rows[separator][j], names)]
        words = set(names) - {""}
        sure = len(words) > 1 and words <= HEADER_WORDS and bool({"id", *SURELY_TERMS} & words)
        if chosen:
            is_header = chosen <= set(names)
        elif sure and full:
            raise InputError(source, ABOVE_THE_HEADER, filled[full[0]][0] + 1)
        elif separator == WHOLE_LINE:
            titled = i <= 3 and filled[i][0] > filled[i - 1][0] + 1
            is_header = names[0] in (SURELY_TERMS if plain or i else TERMS) and (not i or titled)
        else:
            is_header = sure or (separator == usual and not full and _names_columns(*rows[usual][i:]))
        if is_header:
            line = filled[i][0] + 1
            if i or not (sure or chosen):
                log.info("%s: line %s is taken as the header: %r", source, line, sample[i].strip()[:120])
            return replace(layout, header_line=line)
    return None


def _names_columns(cells: Sequence[str], *below: Sequence[str]) -> bool:
    """A header has a usual word, or a name above numbers. Unlike a term's kind, its words do not recur."""
    columns = [[row[i] for row in below if len(row) > i and row[i]] for i in range(len(cells))]
    if len(cells) < 2 or any(map(is_number, cells[:1])):
        return False
    numeric = [bool(column) and all(map(is_number, column)) for column in columns]
    if numeric[0] and not cells[0]:  # as pandas writes its index
        return True
    if sum(map(bool, cells)) < min(2, sum(map(bool, columns))) or any(map(is_number, cells)):
        return False
    if any(
        cell and one and len(column) > 1 for cell, one, column in zip(cells, numeric, columns, strict=True)
    ):
        return True
    known = sum(column_name(cell) in HEADER_WORDS for cell in cells)
    return known > 1 or (known == 1 and not any(map(list.__contains__, columns, cells)))


def _is_filled(line: str) -> bool:
    return bool(line.replace('""', "").strip(_SEPARATORS + " \r\n"))


def _is_note(line: str) -> bool:
    return line.startswith("# ") or (line.startswith("sep=") and len(line.rstrip("\r\n")) == len("sep=;"))


def _is_quoted(text: str) -> bool:
    return len(text := text.strip()) > 1 and text[0] == text[-1] == '"'
