"""Questions about several releases, and a store's upkeep."""

from kgeval_spark.files.location import Location
from kgeval_spark.results.releases import Check, Compaction, Comparison, Report
from kgeval_spark.runtime.request import Request, Spark


def compare(
    store: Location,
    earlier: str,
    later: str,
    *,
    audit: str = "main",
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
) -> Comparison:
    """Return the change in accuracy from one release to another, overall and by predicate."""
    from kgeval_spark.audit.outputs.comparison import compare_releases
    from kgeval_spark.runtime.workspace import Workspace

    with Workspace(store, Request.of(spark, runtime, remote)) as workspace:
        return compare_releases(workspace, earlier, later, audit)


def check(
    store: Location,
    *,
    min_accuracy: float | None = None,
    max_drop: float | None = None,
    against: str | None = None,
    release: str | None = None,
    audit: str = "main",
    engine: str = "auto",
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
) -> Check:
    """Judge a release, by the audit's stored limits if none is given. It may be asked after every batch.

    A drop is measured `against` the last audited release by default.
    """
    from kgeval_spark.commands.check import check_release
    from kgeval_spark.runtime.workspace import Workspace

    with Workspace(store, Request.of(spark, runtime, remote)) as workspace:
        limits = {"min_accuracy": min_accuracy, "max_drop": max_drop}
        return check_release(workspace, release, audit, engine, limits, against)


def report(
    store: Location,
    out: Location,
    *,
    release: str | None = None,
    audit: str = "main",
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
) -> Report:
    """Write one offline HTML file on a release and those before it."""
    from kgeval_spark.reporting.audit import write_report
    from kgeval_spark.reporting.audit_data import report_data
    from kgeval_spark.runtime.workspace import Workspace

    with Workspace(store, Request.of(spark, runtime, remote)) as workspace:
        data = report_data(workspace, release, audit)
    return Report(str(write_report(data, out)), data.now.release, audit)


def compact(
    store: Location,
    *,
    keep_releases: int | None = None,
    retain_hours: int = 1,
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
) -> Compaction:
    """Merge small files, and drop the graphs of all but the newest releases. Answers and results stay.

    Replaced files are deleted by the first call after `retain_hours`, as readers may still have them open.
    """
    from kgeval_spark.audit.outputs.dashboards import writing
    from kgeval_spark.commands.compact import compact_store

    with writing(store, Request.of(spark, runtime, remote)) as workspace:
        return compact_store(workspace.store, keep_releases, retain_hours)
