"""The `run` and `demo` commands: whole audits, answered from a label file."""

import logging
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from kgeval_spark.audit.findings import complete_findings
from kgeval_spark.audit.options import checked
from kgeval_spark.audit.outputs.dashboards import writing
from kgeval_spark.audit.refresh import refresh_audits
from kgeval_spark.audit.scope import gold_scope
from kgeval_spark.audit.simulation.gold import Gold, preread_gold
from kgeval_spark.audit.state import read_status
from kgeval_spark.audit.steps import open_batch, record_votes
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.building.options import BuildOptions, RuleSources, SideTables
from kgeval_spark.commands.build import build
from kgeval_spark.commands.explain import slices
from kgeval_spark.commands.keep import keep
from kgeval_spark.commands.options import ScopeOptions, Target
from kgeval_spark.commands.report import report
from kgeval_spark.crowd.votes import Vote
from kgeval_spark.errors import KgevalError
from kgeval_spark.files.inputs import Input, source_of
from kgeval_spark.files.location import Location, local_path
from kgeval_spark.progress import log, silenced
from kgeval_spark.release.release import Release
from kgeval_spark.results.auditing import Demo, RunResult
from kgeval_spark.runtime.request import RuntimeOptions
from kgeval_spark.synthetic.files import write_inputs
from kgeval_spark.synthetic.sports import generate, regressed, with_provenance

GOLD_WORKER = "gold"
_DEMO_PRECISION = 0.9


def run(
    kg: Input,
    store: Location,
    gold: Input,
    target: Target,
    options: BuildOptions,
    scoping: ScopeOptions,
    settings: Mapping[str, Any],
) -> RunResult:
    checked(settings)
    read = preread_gold(gold)
    request = target.runs.request(gold, scoping.scope)
    name = build(kg, store, options, replace(target, runs=RuntimeOptions(request))).release
    with writing(store, request) as workspace:
        built = Release(workspace, name, target.engine)
        labels = Gold(built, read)
        scope = gold_scope(built, target.audit, scoping.scope, scoping.where or {}, labels.labelled)
        answer_from_gold(StoredAudit(built, target.audit, settings, scope), labels, source_of(gold))
        complete_findings(workspace, name, target.audit, target.engine)
        return RunResult(
            **vars(read_status(built.store, name, target.audit)), truth=labels.truth(scope.nodes)
        )


def demo(store: Location, target: Target) -> Demo:
    with tempfile.TemporaryDirectory() as scratch:
        folder, first = (local_path(store) or Path(scratch)) / "demo-inputs", with_provenance(generate())
        second = with_provenance(regressed(first))
        for name, files, objective in (
            ("demo", write_inputs(first, folder, second), "overall"),
            ("demo-2", write_inputs(second, folder / "demo-2", first), "change"),
        ):
            target = replace(target, release=name)
            options = BuildOptions(sources=RuleSources([files.rules]), tables=SideTables(files.signals))
            with silenced(logging.WARNING):  # the labels cover both releases
                found = run(
                    files.beliefs,
                    store,
                    files.labels,
                    target,
                    options,
                    ScopeOptions(),
                    {"objective": objective},
                )
        beside = local_path(store) or Path()
        page, worst = report(store, beside / "report.html", target).file, slices(store, target)
        keeping = replace(target, audit="keep")
        with silenced(logging.WARNING):
            run(
                files.beliefs,
                store,
                files.labels,
                keeping,
                options,
                ScopeOptions(),
                {"precision": _DEMO_PRECISION},
            )
    return Demo(
        **vars(found), report=page, slices=worst, kept=keep(store, beside / "kept.csv", None, None, keeping)
    )


def answer_from_gold(audit: StoredAudit, gold: Gold, source: str) -> None:
    """Gold labels are an expert's, so one is all that a belief needs."""
    if audit.baseline:
        audit.ask_removed = gold.extend(audit.baseline)
    while True:
        open_batch(audit)
        rows = [
            row for row in audit.assignments.after(audit.progress.closed) if audit.assignments.wanted(row)
        ]
        if not rows:
            return refresh_audits(audit.release)
        labels, name = gold.answers([row["node"] for row in rows]), PurePath(source).name
        if len(labels) < len(rows):
            raise KgevalError(
                f"{source} lacks beliefs of the open batch. Answer that, or use `kgeval cancel`."
            )
        record_votes(
            audit,
            [
                Vote(
                    row["belief_id"],
                    GOLD_WORKER,
                    "true" if labels[row["node"]] else "false",
                    name,
                    expert=True,
                )
                for row in rows
            ],
        )
        if audit.assignments.after(audit.progress.closed):
            raise KgevalError(
                "The votes on a belief of the open batch are tied. Submit one more answer for it."
            )
        now = read_status(audit.release.store, audit.release.name, audit.name)
        interval = "" if now.low is None else f" ({now.low:.1%} to {now.high:.1%})"
        log.info(
            "Batch %d: %d labels, accuracy %.1f%%%s",
            now.batches,
            now.labels,
            100 * (now.accuracy or 0),
            interval,
        )
