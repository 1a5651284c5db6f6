"""Read Mechanical Turk's batch results: a row an assignment, with one belief in its Input columns."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from email.utils import parsedate_to_datetime

from kgeval_spark.crowd.formats.answers import ANSWER_COLUMNS
from kgeval_spark.crowd.formats.cells import word_of
from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import TRIPLE, column_name, column_names, has_columns
from kgeval_spark.files.table import NAMES_A_BELIEF, Row, as_text
from kgeval_spark.progress import log

HEADER = ("workerid", "assignmentstatus")
_BLANK = "{}"  # how Turk saves a field that was left empty
_REMARKS = ("comment", "comments", "feedback", "note", "notes", "reason", "explanation", "submit")

Form = dict[str, str]
"""The value of each question of one assignment."""


def is_results(columns: Sequence[str]) -> bool:
    return has_columns(columns, [HEADER]) and any(name.startswith("input.") for name in columns)


def fewest_fields(columns: Sequence[str]) -> int | None:
    """A row may end before the header does: Approve and Reject are for the requester to fill in."""
    if not is_results(columns):
        return None
    return max(i for i, name in enumerate(columns, 1) if name.startswith("input.") or name in HEADER)


def answer_rows(source: str, rows: Sequence[Row]) -> list[Row]:
    kept = [(row, _belief(row), _form(row)) for row in rows if not _is_rejected(row)]
    if len(kept) < len(rows):
        log.warning("%s: %s rejected assignments are left out.", source, f"{len(rows) - len(kept):,}")
    if not kept:
        return []
    question = _question(source, sorted({name for _, _, form in kept for name in form}))
    if empty := sum(not form.get(question) for _, _, form in kept):
        log.warning("%s: %s assignments have no answer.", source, f"{empty:,}")
    return [
        replace(
            row,
            cells={
                **belief,
                "answer": form.get(question, ""),
                "worker": row.cell("workerid"),
                "answered_at": _iso(row.cells.get("submittime", "")),
                "seconds": row.cells.get("worktimeinseconds", ""),
            },
        )
        for row, belief, form in kept
    ]


def _is_rejected(row: Row) -> bool:
    """A reason under Reject is a rejection that is yet to be uploaded."""
    return row.cell("assignmentstatus").lower() == "rejected" or bool(row.cell("reject"))


def _under(row: Row, prefix: str) -> dict[str, str]:
    return {name.removeprefix(prefix): row.cells[name] for name in row.cells if name.startswith(prefix)}


def _belief(row: Row) -> dict[str, str]:
    inputs = _under(row, "input.")
    names = column_names(row.source, list(inputs), NAMES_A_BELIEF)
    if not has_columns(names, NAMES_A_BELIEF):
        raise row.error(
            "the assignment names no belief. Give each row one, under Input.belief_id, or under "
            "Input.subject, Input.predicate and Input.object."
        )
    if "belief_id" not in names:  # then a fault in a term matters
        inputs = {
            own: row.cell(f"input.{own}") if name in TRIPLE else inputs[own]
            for own, name in zip(inputs, names, strict=True)
        }
    cells = zip(names, inputs.values(), strict=True)
    return {name: cell for name, cell in cells if name in ("belief_id", *TRIPLE, "question")}


def _form(row: Row) -> Form:
    """Crowd elements save a classifier as `name.label`, and each radio button as true or false."""
    fields = {name: row.cell(f"answer.{name}") for name in _under(row, "answer.")}
    if packed := fields.pop("taskanswers", ""):
        try:
            (answers,) = json.loads(packed)
            fields |= _fields(answers)
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise row.error(
                "Answer.taskAnswers is not a list of one object. Download the file again."
            ) from None
    chosen: defaultdict[str, list[str]] = defaultdict(list)
    for name, value in fields.items():
        if "." not in name or name.endswith(".label"):
            chosen[name.removesuffix(".label")].append("" if value == _BLANK else value)
        else:
            group, _, button = name.removesuffix(".on").rpartition(".")
            # Answer.yes.on and Answer.yes.yes are buttons with no group.
            question = "choice" if group in ("", button) else group
            chosen[question].append(button if word_of(value) == "true" else "")
    # Two choices make a word that is refused.
    return {name: " and ".join(filter(None, values)) for name, values in chosen.items()}


def _fields(answers: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in answers.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{column_name(key)}.")
        else:
            yield prefix + column_name(key), as_text(value)


def _question(source: str, names: Sequence[str]) -> str:
    usual = [name for name in names if name in ANSWER_COLUMNS]
    found = ["answer"] if "answer" in names else usual or [name for name in names if name not in _REMARKS]
    if len(found) != 1:
        raise InputError(
            source,
            f"no one Answer column is plainly the answer (it has: {', '.join(names)[:200] or 'none'}). "
            "Name the right one Answer.answer.",
        )
    if not usual:
        log.warning("%s: Answer.%s is taken to say whether the belief is true.", source, found[0])
    return found[0]


def _iso(time: str) -> str:
    """Respell a time like Mon Mar 04 09:30:00 PST 2019."""
    try:
        return parsedate_to_datetime(time).isoformat()
    except (ValueError, OverflowError):
        return time
