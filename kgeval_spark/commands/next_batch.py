"""The `next` command: choose what to ask, and write it out for people."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kgeval_spark.audit.labelling.assignments import DrawRow, is_look, rows_of
from kgeval_spark.audit.labelling.instructions import changed_instructions
from kgeval_spark.audit.labelling.sheets import people_of, sheets_for
from kgeval_spark.audit.labelling.wording import common_wordings, write_templates
from kgeval_spark.audit.outputs.dashboards import writing
from kgeval_spark.audit.outputs.reliability import unsure_nodes
from kgeval_spark.audit.refresh import refresh_audits
from kgeval_spark.audit.scope import given_scope
from kgeval_spark.audit.state import read_status
from kgeval_spark.audit.steps import open_batch, refresh
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.commands.options import BatchOptions, Target
from kgeval_spark.crowd.formats.batches import BatchWriter
from kgeval_spark.crowd.sheets import TASK_COLUMNS, Sheet
from kgeval_spark.errors import KgevalError
from kgeval_spark.estimation.strategies.base import outright
from kgeval_spark.files.location import Location
from kgeval_spark.release.release import Release
from kgeval_spark.results.auditing import Batch


def next_batch(
    store: Location,
    out: Location | None,
    target: Target,
    options: BatchOptions,
    settings: Mapping[str, Any],
    skipped: bool = False,
    unsure: bool = False,
) -> Batch:
    """`skipped` and `unsure` send those beliefs out again, in place of a batch."""
    scoping, again = options.scoping, skipped or unsure
    with writing(store, target.runs.request(scoping.scope)) as workspace:
        release = Release(workspace, target.release, target.engine)
        scope = given_scope(release, target.audit, scoping.scope, scoping.where or {})
        told = changed_instructions(release, target.audit, **vars(options.telling))
        audit = StoredAudit(release, target.audit, settings, scope, told)
        writer = (
            None if out is None else BatchWriter(out, people_of(audit), audit.assignments.vote_log.recorded)
        )
        rows = _to_ask_again(audit, skipped, unsure) if again else _to_ask(audit)
        rows, sheets = sheets_for(audit, rows, again, as_table=writer is None or writer.is_table)
        files = [str(path) for sheet in sheets for path in writer.write(sheet)] if writer else []
        batch = _described(audit, rows, sheets, list(dict.fromkeys(files)))
        if files and not (audit.assignments.vote_log.recorded or told.templates):
            wordings = common_wordings(release, audit.engine)
            batch = replace(
                batch, wordings=wordings, templates_file=write_templates(wordings, Path(files[0]).parent)
            )
        if release.name != workspace.store.build_of(None).release:
            refresh_audits(release)  # new settings may move an estimate that later releases carry on
        return batch


def _to_ask(audit: StoredAudit) -> list[DrawRow]:
    open_batch(audit)
    assignments, closed = audit.assignments, audit.progress.closed
    return [
        row for row in assignments.draws if row["batch"] <= closed and assignments.requested(row)
    ] + assignments.after(closed)


def _to_ask_again(audit: StoredAudit, skipped: bool, unsure: bool) -> list[DrawRow]:
    rows = [
        *(_unsure_rows(audit) if unsure else ()),
        *audit.assignments.unanswered(audit.progress.closed) * skipped,
    ]
    if not rows:
        kind, flag = ("is unsure or tied", "--unsure") if unsure else ("was skipped", "--skipped")
        raise KgevalError(f"No belief of this audit {kind}. Leave out {flag}.")
    refresh(audit)
    return rows


def _unsure_rows(audit: StoredAudit) -> list[DrawRow]:
    """Return rows for the beliefs that are unsure or tied, whoever asked about them."""
    closed = audit.progress.closed
    observed = audit.observed(closed)
    tied = [node for node, tally in observed.tallies.items() if tally.tied]
    rows = audit.loop.strategy.rows(np.array([*unsure_nodes(observed), *tied], np.int64))
    draws = [replace(draw, batch=closed) for draw in outright(observed, rows, "reused")]
    drawn = {row["node"]: row for row in audit.assignments.draws}
    return [drawn.get(row["node"], row) for row in rows_of(draws, audit.homes(rows.node.tolist()))]


def _described(audit: StoredAudit, rows: list[DrawRow], sheets: list[Sheet], files: list[str]) -> Batch:
    now, named = read_status(audit.release.store, audit.release.name, audit.name), bool(people_of(audit))
    listed = [
        {name: getattr(task, name) for name in TASK_COLUMNS}
        | ({"worker": sheet.worker or ""} if named else {})
        for sheet in sheets
        for task in sheet.tasks
    ]
    return Batch(
        now.release,
        now.audit,
        max((row["batch"] for row in rows), default=None),
        len(rows),
        not rows,
        now.labels_needed,
        now.hours_needed,
        listed,
        files,
        tie_breaks=len({task.belief_id for sheet in sheets for task in sheet.tasks if task.is_tied}),
        second_looks=sum(map(is_look, rows)),
        not_for=[name for sheet in sheets for name in sheet.not_for],
    )
