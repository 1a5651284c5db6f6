"""The steps of a build: read, ground, partition, and commit."""

import os
from contextlib import nullcontext
from dataclasses import fields
from functools import partial
from typing import Any

from pyspark.sql import DataFrame

from kgeval_spark.building.changes import PARTS, changes_of
from kgeval_spark.building.inputs import features_of_columns, graph_of, read_extras, rules_for
from kgeval_spark.building.spec import LOGIC_VERSION, BuildSpec
from kgeval_spark.errors import KgevalError, OtherTriplesError
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.inputs import Input
from kgeval_spark.files.table import SmallTable
from kgeval_spark.graph.stages import build_graph
from kgeval_spark.inference.runner import compile_kernels
from kgeval_spark.progress import log
from kgeval_spark.results.building import BuildResult, DeadRule, PredicateChanges
from kgeval_spark.runtime.workspace import Workspace, checked_name
from kgeval_spark.store.details import BuildDetail
from kgeval_spark.store.store import Step

FIRST_RELEASE = "default"


def build_release(workspace: Workspace, spec: BuildSpec, release: str | None) -> BuildResult:
    builds = workspace.store.builds()
    name = [FIRST_RELEASE, *builds][-1] if release is None else checked_name("release", release)
    step, files = builds.get(name), spec.files_fingerprint()
    if not (step and files and step.detail.files == files) or name in workspace.store.pruned():
        read = spec.preread()
        _check_writable(workspace)
        _ = workspace.spark_tables  # a session without Delta is refused before the long job
        with nullcontext() if isinstance(read["kg"], SmallTable) else workspace.runtime.large_frames():
            step = _build(workspace, spec, read, name, files)
    rows = sorted(workspace.store.rows("rules", [step]), key=lambda row: row["rule_id"])
    changes = sorted(workspace.store.rows("changes", [step]), key=lambda row: row["predicate"])
    return BuildResult(
        changes=[PredicateChanges(row["predicate"], *(row[part] for part in PARTS)) for row in changes],
        release=name,
        runtime=workspace.runtime_name,
        changed=step != builds.get(name),
        never_fire=[DeadRule(row["rule"], row["never_fires"]) for row in rows if row["never_fires"]],
        **{
            f.name: value
            for f in fields(BuildResult)
            if (value := getattr(step.detail, f.name, None)) is not None
        },
    )


def _build(
    workspace: Workspace,
    spec: BuildSpec,
    given: dict[str, "Input | SmallTable"],
    release: str,
    files: str | None,
) -> Step[BuildDetail]:

    store, limits = workspace.store, spec.limits
    stage = partial(workspace.spark_tables.stage, release)
    graph = graph_of(workspace.spark, spec, given["kg"], partial(stage, "beliefs"))
    beliefs, earlier = graph.beliefs, store.builds().get(release)
    if earlier and earlier.detail.triples != beliefs.digest:
        raise OtherTriplesError(
            graph.table.source,
            f"release {release!r} is built already, from other triples. Give a new name with --release.",
        )
    extras = read_extras(graph, spec, given)
    content = extras.fingerprint(graph, spec)
    if earlier and earlier.detail.content == content and release not in store.pruned():
        return earlier

    rules, attempt = rules_for(graph, spec, extras.rules), store.begin(release)

    def write(table: str, rows: DataFrame | None) -> None:
        if rows is not None:
            log.info("Writing %s", table)
            workspace.spark_tables.write_for(attempt, table, rows)

    columns = features_of_columns(graph, spec.uses)
    compared = changes_of(workspace, release, beliefs)
    built = build_graph(
        beliefs, rules, limits, extras.signals, extras.costs, write, stage, columns, compared.earlier
    )
    write("rejected", graph.whole.bad)
    write("names", extras.names)
    if extras.groups:
        write("group_members", extras.groups.members)
        attempt.write("groups", extras.groups.rows)
    sizes = enumerate(beliefs.predicates.items())
    attempt.write("predicates", [{"predicate_id": i, "predicate": p, "beliefs": n} for i, (p, n) in sizes])
    attempt.write("rules", built.rules)
    changes, count = compared.rows, beliefs.count
    attempt.write("changes", changes)
    totals: dict[str, Any] = {part: sum(row[part] for row in changes) for part in PARTS if changes}
    detail = BuildDetail(
        **{name: value for name, value in vars(built).items() if name != "rules"},
        rules=len(rules),
        rows=beliefs.rows + graph.rejected + graph.excluded,
        beliefs=count,
        duplicates=beliefs.rows - count,
        rejected=graph.rejected,
        excluded=graph.excluded,
        names=extras.names.count() if extras.names else 0,
        predicates=len(beliefs.predicates),
        groundings=sum(row["groundings"] for row in built.rules),
        uncapped_groundings=sum(row["uncapped_groundings"] for row in built.rules),
        cap=limits.cap,
        max_block_size=limits.max_block_size,
        columns=[name for name in graph.table.columns if name and name not in TRIPLE],
        signals=extras.signals.names if extras.signals else [],
        costs=extras.costs is not None,
        breaking=extras.breaking,
        salt=beliefs.salt,
        triples=beliefs.digest,
        content=content,
        files=files,
        previous=changes[0]["previous"] if changes else None,
        evidence=spec.uses.evidence_column,
        logic=LOGIC_VERSION,
        **totals,
    )
    step = attempt.commit("build", detail)
    log.info("Built %s beliefs", f"{count:,}")
    store.drop_old_builds()
    if built.blocks:
        compile_kernels()
    return step


def _check_writable(workspace: Workspace) -> None:
    """Find out before the long job, and without making the folder."""
    if workspace.path:
        nearest = next(path for path in (workspace.path, *workspace.path.parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise KgevalError(f"The store cannot be made: {nearest} is not a writable folder.")
