"""A sheet as Label Studio tasks, and their labelling config.

A config reads `$name` as a field of the task and has no escape for it, so all users' text is in the tasks.
"""

import json
from xml.etree.ElementTree import Comment, Element, SubElement, indent, tostring

from kgeval_spark.crowd.formats.spreadsheets import EVIDENCE_COLUMNS, shortened
from kgeval_spark.crowd.sheets import Sheet, Task
from kgeval_spark.files.columns import TRIPLE

_CHOICES = ("True", "False", "Unsure")
_MOST_CHARS = 100_000
"""Of a task's evidence. An export repeats it for each answer, and must still be small enough to submit."""


def tasks_of(sheet: Sheet) -> bytes:
    tasks = (json.dumps({"data": _data(sheet, task)}, ensure_ascii=False) for task in sheet.tasks)
    return ("[\n" + ",\n".join(tasks) + "\n]\n").encode(errors="replace")


def config_of(sheet: Sheet) -> bytes:
    view = Element("View")
    view.append(Comment(" kgeval labelling config "))  # marks a file that the next batch may replace
    if sheet.instructions:
        _text(view, "instructions", "padding: 0.75em; margin-bottom: 1em; border-left: 4px solid #999")
    _text(view, "question", "font-size: 1.3em; font-weight: 600; margin-bottom: 0.5em")
    if sheet.has_evidence:
        _text(view, "evidence", "padding: 0.75em; margin-bottom: 0.5em; border-left: 4px solid #2451c6")
        _text(
            SubElement(SubElement(view, "Collapse"), "Panel", value="All of the evidence"),
            "whole_evidence",
            "",
        )
        _text(view, "evidence_link", "overflow-wrap: anywhere")
    choices = SubElement(
        view, "Choices", name="answer", toName="question", choice="single-radio", required="true"
    )
    choices.set("showInline", "true")
    for key, choice in enumerate(_CHOICES, 1):
        SubElement(choices, "Choice", value=choice, hotkey=str(key))
    for field in (*TRIPLE, *(_shown(sheet.tasks[0]) if sheet.tasks else ())):
        row = SubElement(view, "View", style="display: flex; gap: 0.5em; margin-top: 0.5em")
        if field in TRIPLE:
            SubElement(row, "Text", name=f"{field}_heading", value=f"{field}:", valueType="text")
        _text(row, field, "overflow-wrap: anywhere")
    indent(view)
    return (tostring(view, encoding="unicode") + "\n").encode()


def _data(sheet: Sheet, task: Task) -> dict[str, str | int]:
    optional = {"worker": sheet.worker, "instructions": sheet.instructions}
    evidence = (shortened(text, _MOST_CHARS) for text in task.evidence_texts())
    return {
        **{name: getattr(task, name) for name in ("belief_id", *TRIPLE, "question")},
        **dict(zip(EVIDENCE_COLUMNS * sheet.has_evidence, evidence, strict=False)),
        **_shown(task),
        **{name: value for name, value in optional.items() if value},
        "release": sheet.release,
        "audit": sheet.audit,
        "batch": sheet.batch,
    }


def _shown(task: Task) -> dict[str, str]:
    """Numbered fields cannot clash with ours, or with those that an export adds."""
    columns = enumerate(task.shown, 1)
    return {f"shown_{number}": f"{name}: {' | '.join(task.shown[name])}" for number, name in columns}


def _text(parent: Element, field: str, style: str) -> None:
    SubElement(
        SubElement(parent, "View", style=style), "Text", name=field, value=f"${field}", valueType="text"
    )
