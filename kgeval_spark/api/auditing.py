"""The steps of an audit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from kgeval_spark.files.location import Location
from kgeval_spark.results.auditing import Batch, Preview, Simulation, Status
from kgeval_spark.runtime.request import Request, Spark

if TYPE_CHECKING:
    from kgeval_spark.audit.scope import Conditions
    from kgeval_spark.files.inputs import Input


def next_batch(
    store: Location,
    out: Location | None = None,
    *,
    skipped: bool = False,
    unsure: bool = False,
    templates: Location | None = None,
    show: str | Sequence[str] | None = None,
    instructions: Location | None = None,
    release: str | None = None,
    audit: str = "main",
    scope: "Input | None" = None,
    where: "Conditions | None" = None,
    engine: str = "auto",
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
    **options: Any,
) -> Batch:
    """Choose the next batch and write it to `out`. While a batch is open, that one is returned again.

    `skipped` returns instead the rows that were unanswered when their batches closed, and `unsure` those
    that are unsure or tied.
    """
    from kgeval_spark.audit.labelling.instructions import changed_instructions
    from kgeval_spark.audit.labelling.sheets import emit_batch
    from kgeval_spark.audit.outputs.dashboards import writing
    from kgeval_spark.audit.refresh import settle_audits
    from kgeval_spark.audit.scope import given_scope
    from kgeval_spark.audit.stored import StoredAudit
    from kgeval_spark.release.release import Release

    with writing(store, Request.of(spark, runtime, remote).using(scope)) as workspace:
        built = Release(workspace, release, engine)
        found = given_scope(built, scope, where or {})
        told = changed_instructions(built, audit, templates, show, instructions)
        batch = emit_batch(StoredAudit(built, audit, options, found, told), out, skipped, unsure)
        if built.name != workspace.store.build_of(None).release:
            settle_audits(built)  # new settings may move an estimate that later releases carry on
        return batch


def submit(
    files: "Input | Sequence[Input]",
    store: Location,
    *,
    close: bool = False,
    worker: str | None = None,
    expert: bool = False,
    dry_run: bool = False,
    release: str | None = None,
    audit: str = "main",
    engine: str = "auto",
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
) -> Status:
    """Record answers, infer and estimate. `close` ends the open batch even if rows are unanswered.

    `worker` gave the answers that name nobody. An `expert`'s override. A dry run stores nothing.
    Without `release`, each answer goes to the release that asked for it.
    """
    from kgeval_spark.audit.outputs.dashboards import writing
    from kgeval_spark.audit.state import read_status
    from kgeval_spark.audit.stored import open_audit
    from kgeval_spark.commands.submit import answer_file, last_with, submit_to_releases
    from kgeval_spark.runtime.workspace import checked_name

    name = checked_name("worker", worker.strip()) if worker is not None else None
    with writing(store, Request.of(spark, runtime, remote), dry_run) as workspace:
        opened = open_audit(workspace, release or last_with(workspace.store, audit), audit, engine)
        given = files if isinstance(files, Sequence) and not isinstance(files, str) else [files]
        read = [answer_file(file, name) for file in given]
        last, found = submit_to_releases(opened, read, close, expert, route=release is None)
        now = read_status(workspace.store, *last)
    if not dry_run:
        return now
    new, ignored = len(found.votes), sum(len(file.votes) for file in read) - len(found.votes)
    return Preview(**vars(now), new_votes=new, corrections=found.corrections, ignored_votes=ignored)


def cancel(
    store: Location,
    *,
    release: str | None = None,
    audit: str = "main",
    engine: str = "auto",
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
) -> Status:
    """Void the open batch. The answers that it has got are kept."""
    from kgeval_spark.audit.outputs.dashboards import writing
    from kgeval_spark.audit.state import read_status
    from kgeval_spark.audit.stored import open_audit
    from kgeval_spark.commands.undo import cancel_batch

    with writing(store, Request.of(spark, runtime, remote)) as workspace:
        cancel_batch(open_audit(workspace, release, audit, engine))
        return read_status(workspace.store, release, audit)


def retract(
    store: Location,
    file: Location | None = None,
    *,
    worker: str | None = None,
    batch: int | None = None,
    undo: bool = False,
    dry_run: bool = False,
    release: str | None = None,
    audit: str = "main",
    engine: str = "auto",
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
) -> Status:
    """Stop counting the answers that came in a file of this name, or from a worker. `undo` restores them."""
    from kgeval_spark.audit.outputs.dashboards import writing
    from kgeval_spark.audit.state import read_status
    from kgeval_spark.audit.stored import open_audit
    from kgeval_spark.commands.undo import retract_votes

    with writing(store, Request.of(spark, runtime, remote), dry_run) as workspace:
        retract_votes(open_audit(workspace, release, audit, engine), file, worker, batch, undo)
        return read_status(workspace.store, release, audit)


def status(
    store: Location,
    *,
    release: str | None = None,
    audit: str = "main",
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
) -> Status:
    """Return where an audit stands."""
    from kgeval_spark.audit.state import read_status
    from kgeval_spark.runtime.workspace import Workspace

    with Workspace(store, Request.of(spark, runtime, remote)) as workspace:
        return read_status(workspace.store, release, audit)


def simulate(
    store: Location,
    gold: "Input",
    repeats: int = 100,
    *,
    worker_error: float = 0,
    replay: "Input | None" = None,
    release: str | None = None,
    audit: str = "main",
    scope: "Input | None" = None,
    where: "Conditions | None" = None,
    engine: str = "auto",
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
    **options: Any,
) -> Simulation:
    """Repeat an audit from its start with seeds `seed`, `seed + 1`, ..., and write nothing.

    Checkers answer from `gold`, each vote wrong at `worker_error`, or give the real votes in `replay`.
    """
    from kgeval_spark.commands.simulate import rehearse
    from kgeval_spark.release.release import Release
    from kgeval_spark.runtime.workspace import Workspace

    with Workspace(store, Request.of(spark, runtime, remote).using(gold, scope)) as workspace:
        built = Release(workspace, release, "local" if engine == "auto" else engine)
        return rehearse(built, audit, gold, repeats, worker_error, replay, scope, where or {}, options)
