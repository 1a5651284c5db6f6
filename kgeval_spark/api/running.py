"""Whole audits, answered from a label file."""

import logging
from inspect import signature
from typing import TYPE_CHECKING, Any

from kgeval_spark.api.building import build
from kgeval_spark.api.releases import report
from kgeval_spark.files.location import Location
from kgeval_spark.progress import silenced
from kgeval_spark.results.auditing import Demo, RunResult
from kgeval_spark.runtime.request import Request, Spark

if TYPE_CHECKING:
    from kgeval_spark.audit.scope import Conditions
    from kgeval_spark.files.inputs import Input


def run(
    kg: "Input",
    store: Location,
    gold: "Input",
    *,
    release: str | None = None,
    audit: str = "main",
    scope: "Input | None" = None,
    where: "Conditions | None" = None,
    engine: str = "auto",
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
    **options: Any,
) -> RunResult:
    """Build, then audit the beliefs that `gold` labels, with its labels as the answers.

    `options` are those of `build` and of an audit.
    """
    from kgeval_spark.audit.options import checked
    from kgeval_spark.audit.outputs.dashboards import writing
    from kgeval_spark.audit.refresh import answer_from_gold
    from kgeval_spark.audit.scope import gold_scope
    from kgeval_spark.audit.simulation.gold import Gold, preread_gold
    from kgeval_spark.audit.state import read_status
    from kgeval_spark.audit.stored import StoredAudit
    from kgeval_spark.files.inputs import source_of
    from kgeval_spark.release.release import Release

    building = {name: options.pop(name) for name in signature(build).parameters if name in options}
    checked(options)
    read = preread_gold(gold)
    request = Request.of(spark, runtime, remote).using(gold, scope)
    name = build(kg, store, release=release, engine=engine, spark=request, **building).release
    with writing(store, request) as workspace:
        built = Release(workspace, name, engine)
        labels = Gold(built, read)
        found = gold_scope(built, audit, scope, where or {}, labels.labelled)
        answer_from_gold(StoredAudit(built, audit, options, found), labels, source_of(gold))
        return RunResult(**vars(read_status(built.store, name, audit)), truth=labels.truth(found))


def demo(
    store: Location = "kgeval-demo",
    *,
    engine: str = "auto",
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
) -> Demo:
    """Generate two releases of a graph whose truth is known, audit them, and write the report."""
    import tempfile
    from pathlib import Path

    from kgeval_spark.files.location import local_path
    from kgeval_spark.synthetic.files import write_inputs
    from kgeval_spark.synthetic.sports import generate, regressed

    request = Request.of(spark, runtime, remote)
    with tempfile.TemporaryDirectory() as scratch:
        folder, first = (local_path(store) or Path(scratch)) / "demo-inputs", generate()
        second = regressed(first)
        for name, files, objective in (
            ("demo", write_inputs(first, folder, second), "overall"),
            ("demo-2", write_inputs(second, folder / "demo-2", first), "change"),
        ):
            given: dict[str, Any] = {"rules": files.rules, "signals": files.signals, "objective": objective}
            with silenced(logging.WARNING):  # the labels cover both releases
                found = run(
                    files.beliefs, store, files.labels, release=name, engine=engine, spark=request, **given
                )
    page = report(store, (local_path(store) or Path()) / "report.html", release=name, spark=request)
    return Demo(**vars(found), report=page.file)
