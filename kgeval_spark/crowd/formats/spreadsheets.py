"""A sheet as a table to fill in: CSV, or an Excel workbook."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from kgeval_spark.crowd.formats import label_studio_exports, turk
from kgeval_spark.crowd.formats.answers import ANSWER_COLUMNS, TIME_COLUMNS, WORKER_COLUMNS
from kgeval_spark.crowd.formats.cells import guarded
from kgeval_spark.crowd.sheets import TASK_COLUMNS, Sheet
from kgeval_spark.files.columns import column_name

INSTRUCTIONS_TAB = "Instructions"
INSTRUCTIONS_COLUMN = "instructions"
MAX_CELL_CHARS = 32_767  # Excel's limits, in UTF-16 units
_MAX_PROMPT_CHARS = 255
_READ_BACK = {
    *(*TASK_COLUMNS, *ANSWER_COLUMNS, *WORKER_COLUMNS, *TIME_COLUMNS, INSTRUCTIONS_COLUMN),
    *(*label_studio_exports.HEADER, *turk.HEADER),
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Excel shows _x0041_ as A, unless its first underscore is itself written so.
_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")
_WIDTHS = {"belief_id": 10, "subject": 26, "predicate": 22, "object": 26, "question": 50, "answer": 10}


def csv_of(sheet: Sheet) -> bytes:
    table = _table(sheet)
    if sheet.instructions:
        column = [INSTRUCTIONS_COLUMN, sheet.instructions, *[""] * len(table)]
        for row, cell in zip(table, column, strict=False):
            row.append(cell)
    text = io.StringIO()
    for row in table:
        # A spreadsheet may split at these too, and so start a cell with the formula that follows.
        splits = any(";" in cell or "\t" in cell for cell in row)
        writer = csv.writer(text, quoting=csv.QUOTE_ALL if splits else csv.QUOTE_MINIMAL)
        writer.writerow(_cut(guarded(cell)) for cell in row)
    content = text.getvalue()
    # Excel garbles accents in a file with no BOM, and a script may trip on one.
    return content.encode("utf-8" if content.isascii() else "utf-8-sig", errors="replace")


def xlsx_of(sheet: Sheet) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Font, PatternFill
    from openpyxl.utils import get_column_letter

    book, table = Workbook(), _table(sheet)
    tab = book.worksheets[0]
    tab.title = "Beliefs"
    _fill(tab, table)
    for place, (name, *cells) in enumerate(zip(*table, strict=True), 1):
        longest = max(map(len, [name, *cells]))
        width = min(max(longest + 2, 10), _WIDTHS.get(name, 40))
        tab.column_dimensions[get_column_letter(place)].width = width
        tab.cell(1, place).font = Font(name="Calibri", size=11, bold=True)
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


def _table(sheet: Sheet) -> list[list[str]]:
    shown = list(sheet.tasks[0].shown) if sheet.tasks else []
    worker = [sheet.worker] if sheet.worker else []
    rows = [
        [
            *(getattr(task, name) for name in TASK_COLUMNS),
            *worker,
            *(" | ".join(task.shown[s]) for s in shown),
        ]
        for task in sheet.tasks
    ]
    return [[*TASK_COLUMNS, *["worker"] * len(worker), *_headings(shown)], *rows]


def _headings(shown: Iterable[str]) -> list[str]:
    """No heading may be read back as one of ours, or as another."""
    headings, taken = [], {"", *_READ_BACK}
    for name in shown:
        heading = " ".join(name.replace("\ufeff", "").split())[:200]
        while (read := column_name(guarded(heading)).lstrip("?")) in taken:
            heading = f"{heading} (shown)".strip()
        headings.append(heading)
        taken.add(read)
    return headings


def _cut(text: str, most: int = MAX_CELL_CHARS) -> str:
    """Answers are matched by belief_id, so a term that is cut short does no harm."""
    units = text.encode("utf-16-le", errors="replace")
    return text if len(units) <= 2 * most else units[: 2 * most - 2].decode("utf-16-le", "ignore") + "…"


def _held(text: str, most: int = MAX_CELL_CHARS) -> str:
    return _cut(_ESCAPE.sub("_x005F_", _NOT_XML.sub("\ufffd", text)), most)


def _fill(tab: Any, rows: Sequence[Sequence[str]]) -> None:
    from openpyxl.styles import Alignment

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
    from openpyxl.worksheet.datavalidation import DataValidation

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
