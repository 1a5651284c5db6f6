"""What checkers are told besides the beliefs. It is stored with the audit."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from kgeval_spark.crowd.sentences import read_templates
from kgeval_spark.errors import InputError
from kgeval_spark.files.location import Location
from kgeval_spark.files.reading import check_extra, column_list
from kgeval_spark.files.text import text_lines
from kgeval_spark.progress import log
from kgeval_spark.release.release import Release

MAX_INSTRUCTIONS = 20_000


@dataclass(frozen=True)
class Instructions:
    templates: Mapping[str, str] = field(default_factory=dict)
    shown: Sequence[str] = ()
    instructions: str = ""

    def row(self) -> dict[str, Any]:
        templates = json.dumps(self.templates, sort_keys=True, ensure_ascii=False)
        return {"templates": templates, "shown": list(self.shown), "instructions": self.instructions}


def stored_instructions(release: Release, audit: str) -> Instructions:
    """An audit keeps that of the earlier releases until it is given its own."""
    store = release.store
    steps = [
        step
        for name in (*store.before(release.name), release.name)
        for step in store.steps_of(name, audit)
        if "briefings" in step.tables
    ]
    rows = release.store.rows("briefings", steps[-1:])
    return (
        Instructions(json.loads(rows[0]["templates"]), tuple(rows[0]["shown"]), rows[0]["instructions"])
        if rows
        else Instructions()
    )


def changed_instructions(
    release: Release,
    audit: str,
    templates: Location | None,
    show: str | Sequence[str] | None,
    instructions: Location | None,
) -> Instructions:
    """What is not given stays as stored, and an empty text clears it."""
    told = stored_instructions(release, audit)
    if templates is not None:
        told = replace(told, templates=read_templates(templates) if templates else {})
        if unused := sorted(set(told.templates) - set(release.predicates)):
            log.warning("%s templates fit no predicate of the release, such as %r.", len(unused), unused[0])
    if show is not None:
        told = replace(told, shown=tuple(filter(None, column_list(show))))
        check_extra("--show", told.shown, release.build.detail.columns)
    if instructions is not None:
        told = replace(told, instructions=_text_of(instructions) if instructions else "")
    return told


def _text_of(location: Location) -> str:
    text = ""
    for line in text_lines(location):
        if len(text := text + line) > MAX_INSTRUCTIONS:
            raise InputError(str(location), f"instructions may have {MAX_INSTRUCTIONS:,} characters.")
    return text.strip()
