"""Read an answer file of any format."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from kgeval_spark.crowd.formats import label_studio_exports, label_studio_storage, turk
from kgeval_spark.crowd.formats.answers import (
    ANSWER_COLUMNS,
    HAS_ANSWERS,
    AnswerFile,
    given_worker,
    limited,
    read_answers,
)
from kgeval_spark.crowd.formats.spreadsheets import INSTRUCTIONS_COLUMN, INSTRUCTIONS_TAB
from kgeval_spark.errors import InputError, KgevalError
from kgeval_spark.files.columns import TRIPLE, USUAL, Wanted, check_columns, has_columns
from kgeval_spark.files.formats import delimited
from kgeval_spark.files.formats.json_documents import read_objects
from kgeval_spark.files.formats.layout import Layout
from kgeval_spark.files.formats.registry import format_of, with_formats
from kgeval_spark.files.location import Location
from kgeval_spark.files.small import read_rows
from kgeval_spark.files.table import MAX_DRIVER_CHARS, Row
from kgeval_spark.files.text import (
    NOT_UTF8,
    check_size,
    ending_of,
    existing_path,
    fault_in,
    storable,
    text_of,
)

_ANY_HEADER: Wanted = [*HAS_ANSWERS, label_studio_exports.HEADER, turk.HEADER]
_IN_A_CODE_PAGE = f"{NOT_UTF8} Or name its encoding, as in --encoding cp1252."
_REMEDIES = {
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".fods", ".numbers"), "Save it as .xlsx, or as CSV in UTF-8."),
    **dict.fromkeys((".html", ".htm"), "Submit the CSV that the labelling page saves."),
    ".xml": "Submit Label Studio's export, as JSON, JSON-MIN or CSV.",
    ".zip": "Unpack it, and submit the files in it.",
}


def read_answer_file(
    location: Location, worker: str | None = None, encoding: str | None = None
) -> AnswerFile:
    """`worker` answered the rows that name nobody. `encoding` is that of a table which does not say."""
    source = str(location)
    worker = given_worker(source, worker)
    found: Iterable[Row]
    if existing_path(source).is_dir():
        found = label_studio_exports.flattened(source, label_studio_storage.tasks_in_folder(source))
    else:
        found = _rows(source, encoding)
    if rows := limited(found):
        if label_studio_exports.is_export(rows[0]):
            rows = label_studio_exports.answer_rows(source, rows, worker)
        elif turk.is_results(list(rows[0].cells)):
            rows = turk.answer_rows(source, rows)
        else:
            check_columns(source, list(rows[0].cells), HAS_ANSWERS)
    return read_answers(source, rows, worker)


def check_no_answers(path: Path) -> None:
    """Guard a file that is to be replaced. One settings file gives every command the same `out`."""
    if not path.exists():
        return
    try:
        first = next(iter(_rows(str(path))), None)
    except InputError:
        return
    if first and has_columns(list(first.cells), _ANY_HEADER):
        raise KgevalError(f"{path} is a batch or holds answers. Name another file.")


def _rows(source: str, encoding: str | None = None) -> Iterable[Row]:
    check_size(source, MAX_DRIVER_CHARS, f"an answer file may have {MAX_DRIVER_CHARS:,} bytes. Split it.")
    ending = ending_of(source)
    if ending in _REMEDIES:
        raise InputError(source, f"{ending} files are not read. {_REMEDIES[ending]}")
    if ending in (".xlsx", ".xlsm"):
        from kgeval_spark.files.formats import workbook  # noqa: PLC0415 (openpyxl is slow to load)

        return workbook.read_workbook(source, _ANY_HEADER, notes=[INSTRUCTIONS_TAB])
    format = with_formats(source, [source], None)[source]
    if format_of(source) in ("jsonl", None):
        start = "".join(line[:100] for line in islice(text_of(source, MAX_DRIVER_CHARS), 100))
        if re.match(r"\s*\[\s*[{\]]", start):  # the lists of JSON Lines hold only values
            return label_studio_exports.flattened(source, read_objects(source))
        if start.lstrip().startswith("{") and (tasks := label_studio_storage.tasks_in_file(source)):
            return label_studio_exports.flattened(source, tasks)
    if format != "table":
        return read_rows(source, HAS_ANSWERS)
    return list(map(_without_bad_bytes, _delimited(source, encoding)))


def _without_bad_bytes(row: Row) -> Row:
    """Ids and answers are ASCII, so a Windows code page matters only in a cell that is read."""
    if all(map(str.isascii, row.cells.values())):
        return row
    bad = {name: storable(cell) for name, cell in row.cells.items() if fault_in(cell) == NOT_UTF8}
    row = replace(row, cells={**row.cells, **bad}, faults=dict.fromkeys(bad, _IN_A_CODE_PAGE))
    if not row.cells.get("belief_id") and bad.keys() & set(TRIPLE):
        raise row.error(_IN_A_CODE_PAGE)
    return row


def _delimited(source: str, encoding: str | None) -> list[Row]:
    lines = map(storable, text_of(source, encoding=encoding))
    layout = delimited.reader(source, lines, _ANY_HEADER, USUAL, encoding)
    _check_one_separator(source, layout)
    layout = replace(layout, fewest=_fewest_fields(layout.columns), keeps_bad_bytes=True)
    if layout.quoted or "belief_id" not in layout.columns:
        return limited(layout.rows(source))
    # Between tabs, Excel quotes cells and scripts do not. With ids, either reading names the same beliefs.
    readings, faults = [], []
    for quoted in (True, False):
        try:
            readings.append(limited(replace(layout, quoted=quoted).rows(source)))
        except InputError as error:
            faults.append(error)
    if not readings:
        raise max(faults, key=lambda error: error.line or 0)
    return max(readings, key=len)  # a raw quote must not swallow rows


def _fewest_fields(columns: Sequence[str]) -> int | None:
    """A last column that is empty but for its first cell may be left off the other rows."""
    return len(columns) - 1 if columns[-1] == INSTRUCTIONS_COLUMN else turk.fewest_fields(columns)


def _check_one_separator(source: str, layout: Layout) -> None:
    """Answers that were typed beside unsplit rows would pass for the end of the last column."""
    _, semicolon, added = layout.columns[-1].partition(";")
    if semicolon and added.strip(";") in ("", *ANSWER_COLUMNS):
        cause = (
            "the header has both commas and semicolons, as when a spreadsheet puts each row in one cell. "
            "Split that column at the commas, and move the answers under answer."
        )
        raise InputError(source, cause, layout.header_line)
