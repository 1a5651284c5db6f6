"""Read Label Studio's exports. JSON is first put in the shape of JSON-MIN and CSV: a row an annotation."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from kgeval_spark.crowd.formats.answers import ANSWER_COLUMNS, HAS_ANSWERS, TIME_COLUMNS
from kgeval_spark.crowd.formats.cells import worker_name
from kgeval_spark.files.columns import TRIPLE, column_name, column_names
from kgeval_spark.files.table import Row, as_text
from kgeval_spark.files.text import storable
from kgeval_spark.progress import log

HEADER = ("annotation_id", "annotator", "lead_time")
_OF_A_TASK = ("belief_id", *TRIPLE, "question", "worker")


def is_export(row: Row) -> bool:
    return all(column in row.cells for column in HEADER)


def flattened(source: str, items: Sequence[Mapping[str, Any]]) -> Iterator[Row]:
    """Every row has an answer column. A list of plain rows passes through."""
    rows: list[Row] = []
    drafts = 0
    for number, item in enumerate(items, 1):
        row = Row(source, None, {}, f"task {_text(item['id'])[:20]}" if "id" in item else f"item {number}")
        if not isinstance(item.get("data"), dict):
            rows.append(_flat(row, item))
            continue
        task = {name: _text(item["data"].get(name)) for name in _OF_A_TASK} | dict.fromkeys(HEADER, "")
        done = [
            annotation
            for annotation in _objects(row, item, "annotations" if "annotations" in item else "completions")
            if not (annotation.get("was_cancelled") or annotation.get("skipped"))
        ]
        drafts += bool(item.get("drafts"))
        rows += [
            replace(row, cells=task | cells) for cells in [_annotation(row, one) for one in done] or [{}]
        ]
    if drafts:
        log.warning("%s: %s tasks have a draft, which counts only once it is submitted.", source, drafts)
    # JSON leaves out the key of an answer that was not given.
    empty = {column: "" for column in ANSWER_COLUMNS if any(column in row.cells for row in rows)}
    return (replace(row, cells={**empty, **row.cells}) for row in rows)


def answer_rows(source: str, exported: Sequence[Row], worker: str) -> list[Row]:
    """A task's worker, or else `worker`, is its first annotator. Other people keep their own names.

    So an answer has the same worker in a later export, and is not counted twice.
    """
    rows = [_answer_row(row, worker) for row in exported]
    first: dict[tuple[str, str], str] = {}
    others = set()
    for place, row in sorted(enumerate(rows), key=lambda pair: pair[1].cells["annotation_id"].zfill(20)):
        user, name = row.cells["annotator"], row.cells["worker"]
        if row.cells["answer"] and name and first.setdefault((row.belief(), name), user) != user:
            others.add(place)
    if others:
        log.warning(
            "%s: %s answers are not by their task's first annotator, so they go under Label Studio's users.",
            *(source, len(others)),
        )
    if empty := sum(bool(row.cells["annotation_id"]) and not row.cells["answer"] for row in rows):
        log.warning("%s: %s annotations have no choice in a Choices tag named answer.", source, empty)
    return [
        replace(row, cells={**row.cells, "worker": ""}) if place in others else row
        for place, row in enumerate(rows)
    ]


def _flat(row: Row, item: Mapping[str, Any]) -> Row:
    names = column_names(row.source, list(item), HAS_ANSWERS)
    if len(set(names)) < len(names):
        raise row.error("two keys differ only in case or spaces. Rename or remove one.")
    return replace(row, cells=dict(zip(names, map(_text, item.values()), strict=True)))


def _answer_row(row: Row, worker: str) -> Row:
    """A task that nobody has annotated has no answer, whatever its data holds."""
    cells, user = row.cells, row.cell("annotator").removesuffix(".0")  # pandas saves user 3 as 3.0
    if not is_export(row):
        raise row.error("this is not a Label Studio task, as the first is. Submit the two kinds apart.")
    column = next((name for name in ANSWER_COLUMNS if name in cells), "")
    times = (cells.get("updated_at") or cells.get("created_at", ""), cells["lead_time"])
    return replace(
        row,
        cells={
            **{name: cells.get(name, "") for name in (*_OF_A_TASK, "annotation_id")},
            **dict(zip(TIME_COLUMNS, times, strict=True)),
            "answer": row.cell(column) if cells["annotation_id"] else "",
            "worker": worker_name(row.cell("worker")) or worker,
            "annotator": f"label-studio-{user}" if user.isdecimal() else "" if user == "None" else user,
        },
    )


def _annotation(row: Row, annotation: Mapping[str, Any]) -> dict[str, str]:
    user = annotation.get("completed_by")
    if isinstance(user, dict):  # the flat exports of such a server have the email
        user = user.get("email") or user.get("id")
    cells = {name: _text(annotation.get(name)) for name in ("created_at", "updated_at", "lead_time")}
    for result in _objects(row, annotation, "result"):
        name, value = column_name(_text(result.get("from_name"))), result.get("value")
        if name in ANSWER_COLUMNS and isinstance(value, dict):
            choices = value.get("choices")
            chosen = map(_text, choices if isinstance(choices, list) else [choices])
            # Two choices make a word that is refused.
            cells[name] = " and ".join(filter(None, [cells.get(name), *chosen]))
    return cells | {"annotator": _text(user), "annotation_id": _text(annotation.get("id")) or "unnumbered"}


def _objects(row: Row, holder: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    found = holder.get(key) or []
    if not (isinstance(found, list) and all(isinstance(one, dict) for one in found)):
        raise row.error(f"'{key}' is not a list of objects. Export the project again as JSON.")
    return found


def _text(value: object) -> str:
    return storable(json.dumps(value) if isinstance(value, list | dict) else as_text(value))
