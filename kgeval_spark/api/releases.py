"""Questions about several releases, the scheduled job, and a store's upkeep."""

from typing import TYPE_CHECKING, Annotated, Any

from kgeval_spark import commands
from kgeval_spark.building.options import BuildOptions
from kgeval_spark.commands.options import (
    AuditChoice,
    AuditOption,
    BatchOptions,
    KeepOption,
    StoreOption,
    Target,
)
from kgeval_spark.files.location import Location
from kgeval_spark.flags import Flag, with_keywords
from kgeval_spark.judging.options import JudgeOptions
from kgeval_spark.results.keeping import Kept
from kgeval_spark.results.releases import Check, Compaction, Comparison, Cycle, Report
from kgeval_spark.runtime.request import RuntimeOptions

if TYPE_CHECKING:
    from kgeval_spark.files.inputs import Input


@with_keywords
def compare(
    store: StoreOption,
    earlier: Annotated[str, Flag("The earlier release.", argument=True)],
    later: Annotated[str, Flag("The release to compare with it.", argument=True)],
    *,
    audit: AuditOption = "main",
    runs: RuntimeOptions,
) -> Comparison:
    """Show the change in accuracy between two releases, and the true beliefs gained and lost."""
    return commands.compare.compare(store, earlier, later, audit, runs)


@with_keywords
def check(
    store: StoreOption,
    *,
    min_accuracy: Annotated[float | None, Flag("The accuracy to reach.", "SHARE")] = None,
    max_drop: Annotated[
        float | None, Flag("The largest fall in accuracy to allow: 0.02 is 2 points.", "SHARE")
    ] = None,
    max_loss: Annotated[
        float | None, Flag("The largest share of the last release's true beliefs that may be lost.", "SHARE")
    ] = None,
    against: Annotated[
        str | None, Flag("The release it may fall from. Default: the last audited.", "NAME")
    ] = None,
    target: Target,
) -> Check:
    """Gate a release. Its exit code is 0 for pass, 3 for fail, and 4 if more labels are needed.

    With no limit given, the audit's stored limits hold. It may be asked after every batch.
    """
    limits = {"min_accuracy": min_accuracy, "max_drop": max_drop, "max_loss": max_loss}
    return commands.check.check(store, target, limits, against)


@with_keywords
def keep(
    store: StoreOption,
    out: Annotated[Location, Flag("Gets the kept beliefs: a .csv, .tsv, .parquet, .nt or .delta.", "FILE")],
    dropped: Annotated[Location | None, Flag("Gets the other beliefs.", "FILE")] = None,
    *,
    precision: Annotated[
        float | None, Flag("Another precision than the audit's, which replaces that.", "SHARE")
    ] = None,
    target: Target,
) -> Kept:
    """Write the largest part of the graph that the audit can certify as accurate enough."""
    return commands.keep.keep(store, out, dropped, precision, target)


@with_keywords
def report(
    store: StoreOption,
    out: Annotated[Location, Flag("The .html file to write.", "FILE")],
    *,
    choice: AuditChoice,
) -> Report:
    """Write one offline page on a release's accuracy, its trend, cost and suspects."""
    return commands.report.report(store, out, choice)


@with_keywords
def cycle(
    kg: Annotated[
        "Input", Flag("The graph. {release} in its path stands for each release's name.", argument=True)
    ],
    store: StoreOption,
    inbox: Annotated[Location, Flag("The folder where people put answer files.", "DIR")],
    outbox: Annotated[Location, Flag("The folder that gets the batches and report.html.", "DIR")],
    *,
    batch_format: Annotated[str, Flag("The format of batches: html, csv, xlsx or json.", "ENDING")] = "html",
    keep_releases: KeepOption = None,
    judge: Annotated[
        bool,
        Flag(
            "Let a model judge the newest release. --model and --endpoint imply it.", panel=JudgeOptions.TITLE
        ),
    ] = False,
    judging: JudgeOptions,
    target: Target,
    building: BuildOptions,
    batching: BatchOptions,
    **settings: Any,
) -> Cycle:
    """For a scheduler: take in answers, build any new release, and write the next batch and the report.

    If a release cannot be built, the rest is done and then its error is raised.
    """
    job = commands.cycle.Job(store, inbox, outbox, batch_format, keep_releases, target)
    return job.run(
        kg, building, judging if judge or judging.model or judging.endpoint else None, batching, settings
    )


@with_keywords
def compact(
    store: StoreOption,
    *,
    keep_releases: KeepOption = None,
    retain_hours: Annotated[
        int, Flag("Keep replaced files this long, as readers may have them open.", "N")
    ] = 1,
    runs: RuntimeOptions,
) -> Compaction:
    """Merge a store's small files, and free the space of old releases. Answers and results stay."""
    return commands.compact.compact(store, keep_releases, retain_hours, runs)
