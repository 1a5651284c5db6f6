"""The steps of an audit, and questions about it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from kgeval_spark import commands
from kgeval_spark.commands.options import (
    AuditChoice,
    BatchOptions,
    DryRunOption,
    GoldOption,
    KnownOptions,
    ScopeOptions,
    StoreOption,
    Target,
)
from kgeval_spark.files.location import Location
from kgeval_spark.files.reading import Encoding
from kgeval_spark.flags import Flag, with_keywords
from kgeval_spark.results.auditing import Batch, Simulation, Status
from kgeval_spark.results.explaining import Explanation, Slices, Suspects

if TYPE_CHECKING:
    from kgeval_spark.files.inputs import Input


@with_keywords
def next_batch(
    store: StoreOption,
    out: Annotated[
        Location | None, Flag("A .html page, .csv, .xlsx, or .json for Label Studio.", "FILE", required=True)
    ] = None,
    *,
    skipped: Annotated[bool, Flag("Write the rows that --close left unanswered.")] = False,
    unsure: Annotated[bool, Flag("Write the beliefs that are unsure or tied.")] = False,
    target: Target,
    options: BatchOptions,
    **settings: Any,
) -> Batch:
    """Write the next batch for people to judge, or the open one again."""
    return commands.next_batch.next_batch(store, out, target, options, settings, skipped, unsure)


@with_keywords
def submit(
    files: Annotated[
        "Input | Sequence[Input]", Flag("Answer files and exports.", argument=True, repeatable=True)
    ],
    store: StoreOption,
    *,
    close: Annotated[bool, Flag("End the batch though rows are unanswered.")] = False,
    worker: Annotated[str | None, Flag("Who gave the answers that name nobody.", "NAME")] = None,
    expert: Annotated[bool, Flag("These answers override all others.")] = False,
    encoding: Encoding = None,
    dry_run: DryRunOption = False,
    outside: KnownOptions,
    target: Target,
) -> Status:
    """Record answers, infer and estimate.

    Without `release`, each answer goes to the release that asked for it.
    """
    return commands.submit.submit(files, store, target, close, worker, expert, dry_run, encoding, outside)


@with_keywords
def cancel(store: StoreOption, *, target: Target) -> Status:
    """Void the open batch. The answers that it has got are kept."""
    return commands.undo.cancel(store, target)


@with_keywords
def retract(
    store: StoreOption,
    file: Annotated[
        Location | None, Flag("The name of an answer file that was submitted.", argument=True)
    ] = None,
    *,
    worker: Annotated[
        str | None, Flag("Only this worker's answers. With no file, their future ones too.", "NAME")
    ] = None,
    batch: Annotated[int | None, Flag("Only the answers to this batch.", "N")] = None,
    undo: Annotated[bool, Flag("Count the retracted answers again.")] = False,
    dry_run: DryRunOption = False,
    target: Target,
) -> Status:
    """Stop counting a file's or a worker's answers. The history is kept."""
    return commands.undo.retract(store, target, file, worker, batch, undo, dry_run)


@with_keywords
def status(store: StoreOption, *, choice: AuditChoice) -> Status:
    """Show where an audit stands."""
    return commands.status.status(store, choice)


@with_keywords
def simulate(
    store: StoreOption,
    gold: GoldOption,
    repeats: Annotated[int, Flag("The number of audits to simulate.", "N")] = 100,
    *,
    worker_error: Annotated[float, Flag("The chance that a vote is wrong.", "SHARE")] = 0,
    replay: Annotated[
        "Input | None", Flag("Real votes, a row each, to give in place of gold labels.", "FILE")
    ] = None,
    target: Target,
    scoping: ScopeOptions,
    **settings: Any,
) -> Simulation:
    """Repeat an audit with many seeds, to choose a strategy and a budget. Writes nothing."""
    return commands.simulate.simulate(store, target, gold, repeats, worker_error, replay, scoping, settings)


@with_keywords
def explain(
    store: StoreOption,
    belief: Annotated[
        str | Sequence[str],
        Flag("A belief_id, or subject, predicate and object.", "BELIEF", argument=True, repeatable=True),
    ],
    *,
    top: Annotated[int, Flag("The most groundings and labels to list.", "N")] = 10,
    target: Target,
) -> Explanation:
    """Show why a belief has its score and its chance of being true. Writes nothing."""
    return commands.explain.explain(store, target, belief, top)


@with_keywords
def suspects(
    store: StoreOption,
    *,
    top: Annotated[int, Flag("The number of suspects to list.", "N")] = 20,
    unlabelled: Annotated[bool, Flag("Leave out those that people judged false.")] = False,
    target: Target,
) -> Suspects:
    """List the beliefs most likely to be wrong, each with its reason."""
    return commands.explain.suspects(store, target, top, unlabelled)


@with_keywords
def slices(store: StoreOption, *, target: Target) -> Slices:
    """Find the predicates and the values of columns in which the errors gather. Writes nothing."""
    return commands.explain.slices(store, target)
