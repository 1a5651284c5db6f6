"""Put the votes that an audit waits for on sheets, one for each person."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from operator import itemgetter

from kgeval_spark.audit.labelling.assignments import Assignments, DrawRow, is_look
from kgeval_spark.audit.labelling.instructions import Instructions, stored_instructions
from kgeval_spark.audit.labelling.statements import statements_of
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.crowd.assignment import assigned, preferences, without
from kgeval_spark.crowd.sheets import ASK, Sheet, Task
from kgeval_spark.crowd.votes import word


def sheets_for(
    audit: StoredAudit, rows: Sequence[DrawRow], again: bool, as_table: bool
) -> tuple[list[DrawRow], list[Sheet]]:
    """Return the rows that go out, and their sheets. `again` is for beliefs whose batches have closed."""
    assignments, store = audit.assignments, audit.release.store
    rows = _by_subject(assignments.draws, list({row["belief_id"]: row for row in rows}.values()))
    # One person's table is the same each time, with the answers so far. Nobody sees those of others.
    alone = not (audit.settings.workers or again)
    whole = (
        as_table and alone and all(r["votes"] == 1 and not _for_expert(assignments, r, again) for r in rows)
    )
    rows = [row for row in rows if whole or again or assignments.wanted(row)]
    told = stored_instructions(audit.release, audit.name)
    tasks, answers = _tasks(audit, told, rows, again), assignments.aggregation.answers
    if whole:
        tasks = [replace(task, answer=word(answers, task.belief_id) or "") for task in tasks]
    number = max((row["batch"] for row in rows), default=0)
    blank = Sheet(
        audit.release.name, audit.name, number, [], None, told.instructions, store.steps[0].attempt_id
    )
    blank = replace(
        blank,
        received=_received(audit, rows),
        question=audit.settings.question,
        graph_has_evidence=any(one.build.detail.evidence_column for one in audit.releases),
    )
    return rows, [
        _sheet_for(worker, replace(blank, tasks=own))
        for worker, own in _shared_out(audit, rows, tasks, again).items()
    ]


def people_of(audit: StoredAudit) -> list[str]:
    named = {name.casefold() for name in audit.settings.workers}
    return [
        *audit.settings.workers,
        *(name for name in audit.assignments.experts if name.casefold() not in named),
    ]


def _received(audit: StoredAudit, rows: Sequence[DrawRow]) -> dict[str, dict[str, datetime]]:
    store, found = audit.release.store, dict[str, dict[str, datetime]]()
    asked = {
        row["belief_id"]
        for row in (*rows, *store.rows("draws", store.steps_of(audit.release.name, audit.name)))
    }
    steps = [step for step in store.steps if step.audit and step.detail.question == audit.settings.question]
    for vote in sorted(store.rows("answers", steps), key=itemgetter("answered_at")):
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


def _for_expert(assignments: Assignments, row: DrawRow, again: bool) -> bool:
    tally = assignments.tally(row)
    left_open = again and any(tally) and tally.answer is None and tally.experts < len(assignments.experts)
    return is_look(row) or assignments.requested(row) == "expert" or left_open


def _by_subject(draws: Sequence[DrawRow], rows: Sequence[DrawRow]) -> list[DrawRow]:
    first = {row["subject_key"]: i for i, row in reversed(list(enumerate([*draws, *rows])))}
    return sorted(rows, key=lambda row: first[row["subject_key"]])


def _tasks(audit: StoredAudit, told: Instructions, rows: Sequence[DrawRow], again: bool) -> list[Task]:
    assignments, tasks = audit.assignments, []
    # The evidence has a place of its own.
    shown = [column for column in told.shown if column != audit.release.build.detail.evidence_column]
    homes = audit.homes([row["node"] for row in rows])
    for row, said in zip(rows, statements_of(homes, rows, told.templates, shown), strict=True):
        belief, question = row["belief_id"], f"{ASK[audit.settings.question]} {said.sentence}"
        # Who was unsure may look again, if it is sent out again.
        voters = [
            v.worker
            for v in assignments.aggregation.votes_on.get(belief, ())
            if not again or v.answer != "unsure"
        ]
        is_tied = (
            assignments.tally(row).tied and not is_look(row) and (again or bool(assignments.requested(row)))
        )
        task = Task(
            belief,
            row["subject"],
            row["predicate"],
            row["object"],
            question,
            names=said.names,
            shown=said.columns,
        )
        tasks.append(
            replace(
                task,
                passages=said.passages,
                links=said.links * bool(said.passages),
                is_tied=is_tied,
                judged_by=voters,
            )
        )
    return tasks


def _shared_out(
    audit: StoredAudit, rows: Sequence[DrawRow], tasks: list[Task], again: bool
) -> dict[str | None, list[Task]]:
    assignments, workers, people = audit.assignments, audit.settings.workers, people_of(audit)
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
