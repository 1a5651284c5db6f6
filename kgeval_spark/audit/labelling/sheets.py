"""The `next` step: put the votes that an audit waits for on sheets."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from kgeval_spark.audit.labelling.assignments import Assignments, DrawRow, is_look
from kgeval_spark.audit.labelling.instructions import stored_instructions
from kgeval_spark.audit.labelling.wording import common_wordings, write_templates
from kgeval_spark.audit.state import read_status
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.crowd.assignment import assigned, preferences, without
from kgeval_spark.crowd.formats.batches import BatchWriter
from kgeval_spark.crowd.sentences import sentence
from kgeval_spark.crowd.sheets import ASK, TASK_COLUMNS, Sheet, Task
from kgeval_spark.errors import KgevalError
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.location import Location
from kgeval_spark.results.auditing import Batch

_WORDS = {True: "true", False: "false", None: "unsure"}


def emit_batch(audit: StoredAudit, out: Location | None, skipped: bool, unsure: bool) -> Batch:
    """`skipped` and `unsure` send those beliefs out again, in place of a batch."""
    assignments, workers, again = audit.assignments, audit.settings.workers, skipped or unsure
    named = {name.casefold() for name in workers}
    people = [*workers, *(name for name in assignments.experts if name.casefold() not in named)]
    writer = None if out is None else BatchWriter(out, people, assignments.vote_log.recorded)
    rows = _to_ask_again(audit, skipped, unsure) if again else _to_ask(audit)
    rows = _by_subject(assignments.draws, list({row["belief_id"]: row for row in rows}.values()))
    # One person's table is the same each time, with the answers so far. Nobody sees those of others.
    alone = not (workers or again) and all(
        row["votes"] == 1 and not _for_expert(assignments, row, again) for row in rows
    )
    whole = alone and (writer is None or writer.is_table)
    rows = [row for row in rows if whole or again or assignments.wanted(row)]
    tasks = _tasks(audit, rows, again)
    if whole:
        answers = assignments.aggregation.answers
        tasks = [
            replace(t, answer=_WORDS[answers[t.belief_id]]) if t.belief_id in answers else t for t in tasks
        ]
    number = max((row["batch"] for row in rows), default=None)
    told, store = stored_instructions(audit.release, audit.name), audit.release.store
    blank = Sheet(
        audit.release.name,
        audit.name,
        number or 0,
        [],
        None,
        told.instructions,
        store.steps[0].attempt_id,
    )
    received = _received(audit, rows)
    sheets = [
        _sheet_for(worker, replace(blank, tasks=own, received=received))
        for worker, own in _shared_out(audit, people, rows, tasks, again).items()
    ]
    files = (
        list(dict.fromkeys(str(path) for sheet in sheets for path in writer.write(sheet))) if writer else []
    )
    listed = [
        {name: getattr(task, name) for name in TASK_COLUMNS}
        | ({"worker": sheet.worker or ""} if people else {})
        for sheet in sheets
        for task in sheet.tasks
    ]
    now = read_status(store, audit.release.name, audit.name)
    batch = Batch(
        now.release,
        now.audit,
        number,
        len(tasks),
        not tasks,
        now.labels_needed,
        now.hours_needed,
        listed,
        files,
        tie_breaks=sum(task.is_tied for task in tasks),
        second_looks=sum(map(is_look, rows)),
        not_for=[name for sheet in sheets for name in sheet.not_for],
    )
    if files and not (assignments.vote_log.recorded or told.templates):
        wordings = common_wordings(audit.release, audit.engine)
        return replace(
            batch, wordings=wordings, templates_file=write_templates(wordings, Path(files[0]).parent)
        )
    return batch


def _received(audit: StoredAudit, rows: Sequence[DrawRow]) -> dict[str, dict[str, datetime]]:
    store, found = audit.release.store, dict[str, dict[str, datetime]]()
    asked = {
        row["belief_id"]
        for row in (*rows, *store.rows("draws", store.steps_of(audit.release.name, audit.name)))
    }
    for vote in sorted(store.rows("answers", store.steps), key=itemgetter("answered_at")):
        if vote["belief_id"] in asked:
            found.setdefault(vote["belief_id"], {})[vote["worker"]] = vote["answered_at"]
    return found


def _sheet_for(worker: str | None, sheet: Sheet) -> Sheet:
    """A named worker's sheet says nothing of other people."""
    if worker is None:
        return sheet
    received = {
        belief: {name: time}
        for belief, times in sheet.received.items()
        for name, time in times.items()
        if name.casefold() == worker.casefold()
    }
    return replace(
        sheet, worker=worker, tasks=[replace(task, judged_by=()) for task in sheet.tasks], received=received
    )


def _to_ask(audit: StoredAudit) -> list[DrawRow]:
    audit.advance()
    assignments, closed = audit.assignments, audit.progress.closed
    return [
        row for row in assignments.draws if row["batch"] <= closed and assignments.requested(row)
    ] + assignments.after(closed)


def _to_ask_again(audit: StoredAudit, skipped: bool, unsure: bool) -> list[DrawRow]:
    rows = [
        *(audit.unsure_rows() if unsure else ()),
        *audit.assignments.unanswered(audit.progress.closed) * skipped,
    ]
    if not rows:
        kind, flag = ("is unsure or tied", "--unsure") if unsure else ("was skipped", "--skipped")
        raise KgevalError(f"No belief of this audit {kind}. Leave out {flag}.")
    audit.settle()
    return rows


def _for_expert(assignments: Assignments, row: DrawRow, again: bool) -> bool:
    tally = assignments.tally(row)
    left_open = again and any(tally) and tally.answer is None and tally.experts < len(assignments.experts)
    return is_look(row) or assignments.requested(row) == "expert" or left_open


def _by_subject(draws: Sequence[DrawRow], rows: Sequence[DrawRow]) -> list[DrawRow]:
    first = {row["subject_key"]: i for i, row in reversed(list(enumerate([*draws, *rows])))}
    return sorted(rows, key=lambda row: first[row["subject_key"]])


def _tasks(audit: StoredAudit, rows: Sequence[DrawRow], again: bool) -> list[Task]:
    told = stored_instructions(audit.release, audit.name)
    names: dict[str, str] = {}
    shown: dict[int, dict[str, list[str]]] = {}
    for release in reversed(audit.releases):
        names |= release.names(row[part] for row in rows for part in TRIPLE)
        shown |= release.extra_columns([row["node"] for row in rows], told.shown)
    assignments, tasks = audit.assignments, []
    for row in rows:
        belief, triple = row["belief_id"], (row["subject"], row["predicate"], row["object"])
        own = {term: names[term] for term in triple if term in names}
        question = ASK + sentence(triple, own, told.templates)
        # Who was unsure may look again, if it is sent out again.
        voters = [
            v.worker
            for v in assignments.aggregation.votes_on.get(belief, ())
            if not again or v.answer != "unsure"
        ]
        is_tied = (
            assignments.tally(row).tied and not is_look(row) and (again or bool(assignments.requested(row)))
        )
        task = Task(belief, *triple, question, "", own, shown.get(row["node"], {}))
        tasks.append(replace(task, is_tied=is_tied, judged_by=voters))
    return tasks


def _shared_out(
    audit: StoredAudit, people: Sequence[str], rows: Sequence[DrawRow], tasks: list[Task], again: bool
) -> dict[str | None, list[Task]]:
    assignments, workers = audit.assignments, audit.settings.workers
    spelled = {name.casefold(): name for name in people}
    experts = [spelled[name.casefold()] for name in assignments.experts]
    # What no batch has drawn is shared out last, so that it changes nobody's part of a batch.
    drawn = [list(batch) for _, batch in groupby(assignments.draws, lambda row: row["batch"])]
    order: dict[bool, dict[str, list[str]]] = {False: {}, True: {}}
    for batch in [*drawn, rows]:
        asked = [row | {"votes": row["votes"] * (row["role"] != "reused")} for row in batch]
        for expert, names in ((False, workers), (True, experts)):
            own = [
                row for row in asked if (_for_expert(assignments, row, again) if expert else not is_look(row))
            ]
            order[expert] = preferences(own, names) | order[expert]
    shares: dict[str | None, list[Task]] = {worker: [] for worker in (*people, None)}
    for row, task in zip(rows, tasks, strict=True):
        taken = assignments.aggregation.voters(task.belief_id)
        preferred = without(
            order[_for_expert(assignments, row, again)][task.belief_id], assignments.vote_log.barred
        )
        assignees = assigned(preferred, max(assignments.wanted(row), 1), taken)
        # Only an expert's answer settles a second look, so one who was unsure is asked again.
        for worker in preferred[:1] or assignees if is_look(row) and assignees == [None] else assignees:
            shares[worker].append(task)
    return {worker: own for worker, own in shares.items() if own}
