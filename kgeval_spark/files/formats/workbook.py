"""The tables in an Excel workbook. A row's line is its number in its worksheet."""

import io
import warnings
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

from openpyxl import load_workbook

from kgeval_spark.errors import InputError, KgevalError
from kgeval_spark.files.columns import Wanted, column_name, column_names, has_columns, needs
from kgeval_spark.files.formats.headers import HEADER_WITHIN, check_header
from kgeval_spark.files.location import Location
from kgeval_spark.files.table import MAX_DRIVER_CHARS, MAX_DRIVER_ROWS, Row, as_text
from kgeval_spark.files.text import opened
from kgeval_spark.progress import log

MAX_BYTES = MAX_DRIVER_CHARS
MAX_COLUMNS = 1000
MAX_CELLS = 30_000_000
_SHEET_ROWS = 1_048_576


def read_workbook(location: Location, wanted: Wanted, notes: Collection[str] = ()) -> list[Row]:
    """Read every visible worksheet that has the wanted columns. Warn of the others, but for `notes`."""
    source = str(location)
    with opened(location) as file:
        data = file.read(MAX_BYTES + 1)
    try:
        _check_size(source, data)
        # openpyxl gives a formula or its value, never both, and warns of each feature that it passes over.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(load_workbook(io.BytesIO(data), True, data_only=True, keep_links=False)) as values,
            closing(load_workbook(io.BytesIO(data), True, keep_links=False)) as formulas,
        ):
            return _tables(source, values.worksheets, formulas.worksheets, wanted, notes)
    except KgevalError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part makes its parsers raise
        cause = f"it cannot be read as a workbook ({str(error)[:100]}). Save it as .xlsx, with no password."
        raise InputError(source, cause) from None


def _check_size(source: str, data: bytes) -> None:
    """openpyxl would take a minute to reach these limits."""
    if len(data) > MAX_BYTES:
        raise _too_large(source, MAX_BYTES, "bytes")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        # zipfile unpacks no more of a part than its stated size.
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
            raise _too_large(source, MAX_BYTES, "bytes when unpacked")
        if sum(archive.read(part).count(b"</row>") for part in archive.infolist()) > MAX_DRIVER_ROWS:
            raise _too_large(source, MAX_DRIVER_ROWS, "rows that are filled or formatted")


def _too_large(source: str, most: int, unit: str) -> InputError:
    cause = f"a workbook may have {most:,} {unit}. Copy the filled rows to a new one, or save it as CSV."
    return InputError(source, cause)


def _tables(
    source: str, values: Sequence[Any], formulas: Sequence[Any], wanted: Wanted, notes: Collection[str]
) -> list[Row]:
    rows, found, passed, cells = list[Row](), False, list[str](), 0
    for sheet, twin in zip(values, formulas, strict=True):
        # Some programs state too small a range, and the rows outside it would be lost.
        sheet.reset_dimensions()
        twin.reset_dimensions()
        part = f"worksheet {sheet.title!r}" if len(values) > 1 else ""
        top = [
            [as_text(cell).strip() for cell in row[:MAX_COLUMNS]]
            for row in islice(sheet.values, HEADER_WITHIN)
        ]
        header = _header(source, part, top, wanted) if sheet.sheet_state == "visible" else None
        if header is None:
            if any(map(any, top)) and sheet.title not in notes:
                passed.append(repr(sheet.title))
            continue
        found = True
        for row in _rows(source, part, sheet, twin, *header):
            cells += len(header[1])
            if row:
                rows.append(row)
            if cells > MAX_CELLS:
                raise _too_large(source, MAX_CELLS, "cells under its headers")
    if not found:
        cause = f"no visible worksheet has a header with the columns {needs(wanted)}. Add or mend it."
        raise InputError(source, cause)
    if passed:
        log.warning(
            "%s: worksheets that are hidden or lack the header are not read: %s.", source, ", ".join(passed)
        )
    return rows


def _header(
    source: str, part: str, top: Sequence[Sequence[str]], wanted: Wanted
) -> tuple[int, Sequence[str]] | None:
    for line, cells in enumerate(top, 1):
        if has_columns(columns := column_names(source, cells, wanted), wanted):
            try:
                check_header(source, columns, top[: line - 1], wanted)
            except InputError as error:
                raise Row(source, error.line, {}, part).error(error.cause) from None
            return line, columns[: max(i for i, name in enumerate(columns, 1) if name)]
    return None


def _rows(
    source: str, part: str, sheet: Any, twin: Any, header_line: int, columns: Sequence[str]
) -> Iterator[Row | None]:
    """Yield None for an empty row or a repeated header, since these take time too."""
    both = zip(*(one.iter_rows(header_line, max_col=len(columns)) for one in (sheet, twin)), strict=True)
    header = [column_name(as_text(cell.value)) for cell in next(both)[0]]
    for line, (cells, written) in enumerate(both, header_line + 1):
        if line > _SHEET_ROWS:
            raise _too_large(source, _SHEET_ROWS, "rows in a worksheet")
        texts = {name: as_text(cell.value) for name, cell in zip(columns, cells, strict=True) if name}
        faults = {
            name: fault
            for name, cell, formula in zip(columns, cells, written, strict=True)
            if name and (fault := _fault(cell, formula))
        }
        repeated = all(column_name(as_text(c.value)) == name for c, name in zip(cells, header, strict=True))
        filled = faults or any(text.strip() for text in texts.values())
        yield Row(source, line, texts, part, faults) if filled and not repeated else None


def _fault(cell: Any, written: Any) -> str | None:
    if cell.data_type == "e":
        return f"cell {cell.coordinate} shows the error {cell.value}. Type its value."
    # A formula that gave empty text has the type "str".
    if written.data_type == "f" and cell.value is None and cell.data_type != "str":
        return (
            f"cell {written.coordinate} is a formula that was never calculated. "
            "Open the workbook in a spreadsheet, and save it."
        )
    return None
