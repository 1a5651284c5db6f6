"""How a delimited file writes a quote, which nothing in the file declares."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from kgeval_spark.files.table import MAX_DRIVER_CHARS
from kgeval_spark.files.text import as_text_file, opened

DOUBLED, BACKSLASH, RAW = "doubled", "backslash", "raw"
BACKSLASHED = (
    "the row has a backslash escape, as Spark writes by default. If the file is so, give --quoting "
    "backslash, or write it with Spark's option escape='\"'. If a backslash is text, give --quoting doubled."
)
MAY_BE_QUOTED = (
    "the row's quotes may be text, or may enclose a value, and the file does not show which. "
    "Give --quoting raw if they are text, and otherwise --quoting doubled, or backslash for Spark's files."
)
_INSIDE = {DOUBLED: r'(?:[^"]++|"")*+', BACKSLASH: r'(?:[^"\\]++|\\["\\])*+'}
_CHUNK, _SAMPLE = 1 << 16, 1 << 23


def text_with_quotes(source: str, encoding: str | None, above: int) -> str:
    """Return the parts of a local file's rows that have quotes, as the first may follow a million rows."""
    parts, size = list[str](), 0
    with opened(source) as file:
        text = as_text_file(file, encoding, newline="")
        for _ in range(above):
            text.readline(_SAMPLE)
        for _ in range(MAX_DRIVER_CHARS // _CHUNK):
            if size > _SAMPLE or not (chunk := text.read(_CHUNK) + text.readline(_SAMPLE)):
                break
            if '"' in chunk:
                parts.append(chunk)
                size += len(chunk)
    return "".join(parts).replace("\ufeff", "")


def quoting_in(text: str, separator: str, width: int) -> str | None:
    """Return the way of quoting that some rows of `width` columns show, or None if they leave it open."""
    if '"' not in text:
        return None
    strays = {way: _stray_lines(text, separator, way) for way in _INSIDE}
    way = min(strays, key=strays.__getitem__)
    cells = list(_cell(separator, way).finditer(text))
    if separator != "\t":
        differ = strays[DOUBLED] != strays[BACKSLASH]
        return way if differ else DOUBLED if text.endswith("\r\n") else None  # Spark ends a row with LF
    # Graph dumps have raw quotes between tabs. Other programs quote whole cells, and only for a reason.
    sure = sum(_has_a_quote(cell) for cell in cells)
    if strays[way]:
        return RAW if sure < strays[way] else None
    broken = [cell for cell in cells if re.search("[\t\r\n]", cell[1])]
    # Excel quotes a cell for its comma or semicolon, and DuckDB and Spark for a #.
    marked = not broken and all(re.search(r"[,;#]|\A\Z", cell[1]) for cell in cells)
    if not (sure or marked) and all(_joins_full_rows(cell, width) for cell in broken):
        return RAW
    return way if sure or strays[BACKSLASH] or not has_escapes(text, separator) else None


def has_escapes(row: str, separator: str) -> bool:
    """Whether a quoted value of the row has a backslash just as Spark would write it."""
    return "\\" in row and any("\\" in cell[1] for cell in _cell(separator, BACKSLASH).finditer(row))


def seems_quoted(row: str, separator: str) -> bool:
    return any(map(_has_a_quote, _cell(separator, DOUBLED).finditer(row))) or has_escapes(row, separator)


def with_doubled_quotes(lines: Iterable[str], separator: str) -> Iterator[str]:
    """Respell Spark's lines for Python's csv, which would take a backslash outside quotes for an escape."""
    value = re.compile(_opening(separator) + r'((?:[^"\\]++|\\.)*+)("?)', re.DOTALL)
    within = False

    def respelled(match: re.Match[str]) -> str:
        nonlocal within
        within = not match[2]
        return '"' + re.sub(r'\\(\\)|\\(")', r"\1\2\2", match[1]) + match[2]

    for line in lines:
        yield value.sub(respelled, f'"{line}')[1:] if within else value.sub(respelled, line)


def _opening(separator: str) -> str:
    mark = re.escape(separator)
    return rf'"(?:(?<![^{mark}\r\n]")|(?<={mark} "))'


@cache
def _cell(separator: str, way: str) -> re.Pattern[str]:
    return re.compile(rf'{_opening(separator)}({_INSIDE[way]})"(?![^{re.escape(separator)}\r\n])')


def _stray_lines(text: str, separator: str, way: str) -> int:
    """A sample may end within a value."""
    rest = _cell(separator, way).sub("", text)
    if len(text) > _SAMPLE:
        rest = re.sub(rf"{_opening(separator)}{_INSIDE[way]}\Z", "", rest)
    return len(re.findall(r'"[^\r\n]*', rest))


def _has_a_quote(cell: re.Match[str]) -> bool:
    return '"' in cell[1]


def _joins_full_rows(cell: re.Match[str], width: int) -> bool:
    """A raw quote may happen to be closed in a later cell or row."""
    text = cell.string
    lines = text[text.rfind("\n", 0, cell.start()) + 1 : text.find("\n", cell.end()) + 1 or None]
    first, *others = lines.rstrip("\r\n").split("\n")
    return all(line.count("\t") == width - 1 for line in (first, *others[-1:]))
