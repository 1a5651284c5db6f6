"""A sheet as an Excel workbook."""

import io
import re
from collections.abc import Sequence
from typing import Any

from openpyxl import Workbook
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from kgeval_spark.crowd.formats.cells import guarded
from kgeval_spark.crowd.formats.spreadsheets import (
    EVIDENCE_COLUMNS,
    INSTRUCTIONS_TAB,
    MAX_CELL_CHARS,
    shortened,
    table_of,
)
from kgeval_spark.crowd.sheets import TASK_COLUMNS, Sheet

_MAX_PROMPT_CHARS = 255
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Excel shows _x0041_ as A, unless its first underscore is itself written so.
_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")
_WIDTHS = {
    "evidence": 70,
    "belief_id": 10,
    "subject": 26,
    "predicate": 22,
    "object": 26,
    "question": 50,
    "answer": 10,
}


def xlsx_of(sheet: Sheet) -> bytes:
    book, table = Workbook(), table_of(sheet)
    tab = book.worksheets[0]
    tab.title = "Beliefs"
    _fill(tab, table)
    for place, (name, *cells) in enumerate(zip(*table, strict=True), 1):
        longest = max(map(len, [name, *cells]))
        width = min(max(longest + 2, 10), _WIDTHS.get(name, 40))
        tab.column_dimensions[get_column_letter(place)].width = width
        tab.cell(1, place).font = Font(name="Calibri", size=11, bold=True)
        if name == EVIDENCE_COLUMNS[1]:  # it would make its row a page high, so it shows once it is selected
            for cell in tab[get_column_letter(place)]:
                cell.alignment = Alignment(horizontal="fill", vertical="top")
    answers = get_column_letter(TASK_COLUMNS.index("answer") + 1)
    for cell in tab[answers]:
        cell.fill = PatternFill("solid", fgColor="FFF8DC")
    tab.freeze_panes = "A2"
    _offer_answers(tab, answers, len(table), sheet.instructions)
    if sheet.instructions:
        notes = book.create_sheet(INSTRUCTIONS_TAB)
        _fill(notes, [[line] for line in sheet.instructions.splitlines()])
        notes.column_dimensions["A"].width = 110
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def _held(text: str, most: int = MAX_CELL_CHARS) -> str:
    return shortened(_ESCAPE.sub("_x005F_", _NOT_XML.sub("\ufffd", text)), most)


def _fill(tab: Any, rows: Sequence[Sequence[str]]) -> None:
    wrapped, unwrapped = Alignment(vertical="top", wrap_text=True), Alignment(vertical="top")
    for line, row in enumerate(rows, 1):
        for place, text in enumerate(row, 1):
            cell = tab.cell(line, place)
            if text:
                cell.value = _held(text)
                cell.data_type = "s"  # openpyxl takes =A1 for a formula, and #N/A for an error
                cell.quotePrefix = guarded(text) != text  # so that it stays text when it is edited
            cell.number_format = "@"
            cell.alignment = unwrapped if place == 1 and len(row) > 1 else wrapped


def _offer_answers(tab: Any, column: str, last: int, instructions: str) -> None:
    """The workbook opens at the first answer, which shows the instructions. Other spellings may be typed."""
    for first, end, prompt in ((2, min(2, last), instructions), (3, last, "")):
        if first <= end:
            # Excel would turn true and false into booleans, and show them in its own language.
            choices = DataValidation(type="list", formula1='"yes,no,unsure"', allow_blank=True)
            if prompt:
                choices.promptTitle = f"From the {INSTRUCTIONS_TAB} tab"
                choices.prompt, choices.showInputMessage = _held(prompt, _MAX_PROMPT_CHARS), True
            choices.add(f"{column}{first}:{column}{end}")
            tab.add_data_validation(choices)
    selection = tab.sheet_view.selection[0]
    selection.activeCell = selection.sqref = f"{column}2"
