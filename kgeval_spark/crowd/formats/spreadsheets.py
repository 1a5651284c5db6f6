"""A sheet as a table to fill in, and as CSV."""

import csv
import io
from collections.abc import Iterable

from kgeval_spark.crowd.formats import label_studio_exports, turk
from kgeval_spark.crowd.formats.answers import ANSWER_COLUMNS, TIME_COLUMNS, WORKER_COLUMNS
from kgeval_spark.crowd.formats.cells import guarded
from kgeval_spark.crowd.sheets import TASK_COLUMNS, Sheet
from kgeval_spark.files.columns import column_name

INSTRUCTIONS_TAB = "Instructions"
INSTRUCTIONS_COLUMN = "instructions"
EVIDENCE_COLUMNS = ("evidence", "whole_evidence", "evidence_link")
MAX_CELL_CHARS = 32_767  # Excel's limits, in UTF-16 units
_READ_BACK = {
    *(*TASK_COLUMNS, *ANSWER_COLUMNS, *WORKER_COLUMNS, *TIME_COLUMNS, INSTRUCTIONS_COLUMN),
    *(*label_studio_exports.HEADER, *turk.HEADER),
}


def csv_of(sheet: Sheet) -> bytes:
    table = table_of(sheet)
    if sheet.instructions:
        column = [INSTRUCTIONS_COLUMN, sheet.instructions, *[""] * len(table)]
        for row, cell in zip(table, column, strict=False):
            row.append(cell)
    text = io.StringIO()
    for row in table:
        # A spreadsheet may split at these too, and so start a cell with the formula that follows.
        splits = any(";" in cell or "\t" in cell for cell in row)
        writer = csv.writer(text, quoting=csv.QUOTE_ALL if splits else csv.QUOTE_MINIMAL)
        writer.writerow(shortened(guarded(cell)) for cell in row)
    content = text.getvalue()
    # Excel garbles accents in a file with no BOM, and a script may trip on one.
    return content.encode("utf-8" if content.isascii() else "utf-8-sig", errors="replace")


def table_of(sheet: Sheet) -> list[list[str]]:
    shown = list(sheet.tasks[0].shown) if sheet.tasks else []
    worker = [sheet.worker] if sheet.worker else []
    evidence = EVIDENCE_COLUMNS * sheet.has_evidence
    rows = [
        [
            *(getattr(task, name) for name in TASK_COLUMNS),
            *worker,
            *(task.evidence_texts() if evidence else ()),
            *(" | ".join(task.shown[s]) for s in shown),
        ]
        for task in sheet.tasks
    ]
    return [[*TASK_COLUMNS, *["worker"] * len(worker), *evidence, *_headings(shown, evidence)], *rows]


def _headings(shown: Iterable[str], used: Iterable[str]) -> list[str]:
    """No heading may be read back as one of ours, or as another."""
    headings, taken = [], {"", *_READ_BACK, *used}
    for name in shown:
        heading = " ".join(name.replace("\ufeff", "").split())[:200]
        while (read := column_name(guarded(heading)).lstrip("?")) in taken:
            heading = f"{heading} (shown)".strip()
        headings.append(heading)
        taken.add(read)
    return headings


def shortened(text: str, most: int = MAX_CELL_CHARS) -> str:
    """Answers are matched by belief_id, so a term that is cut short does no harm."""
    units = text.encode("utf-16-le", errors="replace")
    return text if len(units) <= 2 * most else units[: 2 * most - 2].decode("utf-16-le", "ignore") + "…"
