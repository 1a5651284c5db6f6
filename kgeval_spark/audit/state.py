"""Where an audit stands in the store, and its status. This reads stored results, and computes none."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from kgeval_spark.errors import KgevalError
from kgeval_spark.estimation.costs import BELIEF_SECONDS, SUBJECT_SECONDS
from kgeval_spark.estimation.design.sample_size import labels_needed
from kgeval_spark.estimation.estimators.des_raj import Estimate
from kgeval_spark.estimation.estimators.intervals import Interval
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.results.auditing import GroupStatus, PredicateStatus, Status, WorkerStatus
from kgeval_spark.results.judging import JudgeStatus
from kgeval_spark.results.keeping import CurvePoint, KeepStatus
from kgeval_spark.store.details import BuildDetail, Progress
from kgeval_spark.store.format_2 import estimate_of
from kgeval_spark.store.store import Step, Store

MAIN_AUDIT = "main"


def previous_of(store: Store, release: str, audit: str) -> tuple[str, Progress] | None:
    """Return the last earlier release that has the audit, from which a new one takes its options."""
    having = ((name, store.audits(name).get(audit)) for name in reversed(store.before(release)))
    return next(((name, progress) for name, progress in having if progress), None)


def settings_of(store: Store, release: str, audit: str) -> dict[str, Any]:
    """Return an audit's stored options, or those that it would start with."""
    if progress := store.audits(release).get(audit):
        return progress.settings
    if not (previous := previous_of(store, release, audit)):
        return {}
    settings = dict(previous[1].settings)
    had, has = (store.build_of(name).detail.costs for name in (previous[0], release))
    # Costs that have come or gone change the default, and a budget in their units cannot outlast them.
    if settings["cost"] == "given" and not has:
        del settings["cost"], settings["budget"]
    elif settings["cost"] == "entity" and has and not (had or settings["budget"]):
        del settings["cost"]
    return settings


def estimates_of(store: Store, steps: Sequence[Step[Progress]]) -> list[dict[str, Any]]:
    by_attempt = {step.attempt_id: step for step in steps}
    return [estimate_of(row, by_attempt[row["attempt_id"]].detail) for row in store.rows("estimates", steps)]


def results_of(store: Store, release: str, audit: str) -> dict[str, Any]:
    """Return an audit's current row of `estimates`, which is empty if it has not begun."""
    rows = estimates_of(store, results_step(store, release, audit))
    return rows[0] if rows else {}


def results_step(store: Store, release: str, audit: str) -> list[Step[Progress]]:
    """Return the step that wrote an audit's current results, if it has any."""
    attempt = store.progress(release, audit).results_attempt
    return [step for step in store.steps_of(release, audit) if step.attempt_id == attempt]


def interval_of(results: Mapping[str, Any]) -> Interval | None:
    names = ("accuracy", "fixed_low", "fixed_high", "open_below", "open_above", "unsure_width")
    return None if results.get("low") is None else Interval(*(results[name] for name in names))


def waiting_before(store: Store, release: str, audit: str) -> list[str]:
    """Return the earlier releases in which the audit has an open batch."""
    found = {name: store.progress(name, audit) for name in store.before(release)}
    return [name for name, progress in found.items() if progress.is_open]


def read_status(store: Store, release: str | None, audit: str) -> Status:
    build = store.build_of(release)
    audits = store.audits(build.release)
    if audit not in audits:
        if audit != MAIN_AUDIT:
            raise KgevalError(f"There is no audit {audit!r}. The release has: {', '.join(audits) or 'none'}.")
        return _not_started(store, build)
    progress = audits[audit]
    results = results_step(store, build.release, audit)
    row = results_of(store, build.release, audit)
    names = [f.name for f in fields(PredicateStatus)]
    predicates = [PredicateStatus(*map(row.get, names)) for row in store.rows("predicate_estimates", results)]  # type: ignore[arg-type]
    return Status(
        **{name: progress.settings[name] for name in ("strategy", "margin", "confidence")},
        # Format 2 has nulls in the columns that came later.
        **{
            f.name: row[f.name]
            for f in fields(Status)
            if f.name in row and not (f.kw_only and row[f.name] is None)
        },
        open_batch=progress.opened if progress.is_open else None,
        keep=_keep(progress, row["beliefs"], store.rows("keep_estimates", results)),
        question=progress.question,
        judge=_judge(store, build.release, store.rows("judge_estimates", results)),
        waiting=progress.waiting,
        done=row["done_reason"] is not None,
        predicates=sorted(predicates, key=lambda p: p.predicate),
        groups=_groups(store.rows("group_estimates", results)),
        workers=sorted(
            (
                WorkerStatus(*(one[f.name] for f in fields(WorkerStatus)))
                for one in store.rows("workers", results)
            ),
            key=lambda worker: worker.worker,
        ),
    )


def _keep(progress: Progress, beliefs: int, rows: list[dict[str, Any]]) -> KeepStatus | None:
    if progress.settings["objective"] != "keep":
        return None
    chosen, best = (next((row for row in rows if row[flag]), {}) for flag in ("chosen", "within_reach"))
    return KeepStatus(
        progress.settings["precision"],
        chosen.get("beliefs", 0),
        chosen.get("unasked", 0),
        chosen.get("precision"),
        chosen.get("low"),
        best.get("beliefs", 0),
        [
            CurvePoint(row["beliefs"], row["beliefs"] / beliefs, row["precision"], row["low"], row["high"])
            for row in sorted(rows, key=lambda row: row["beliefs"])
        ],
    )


def _judge(store: Store, release: str, rows: list[dict[str, Any]]) -> JudgeStatus | None:
    if rows:
        return JudgeStatus(*(rows[0][f.name] for f in fields(JudgeStatus)))
    step = store.judgings().get(release)
    return JudgeStatus(step.detail.model, step.detail.beliefs) if step else None


def _groups(rows: list[dict[str, Any]]) -> list[GroupStatus]:
    groups = [
        GroupStatus(
            row["group_column"],
            row["group_value"],
            row["beliefs"],
            row.get("labels", 0),
            row.get("accuracy"),
            row.get("low"),
            row.get("high"),
        )
        for row in rows
    ]
    return sorted(groups, key=lambda group: (group.column, group.value))


def _not_started(store: Store, build: Step[BuildDetail]) -> Status:

    settings, beliefs = Settings(**settings_of(store, build.release, MAIN_AUDIT)), build.detail.beliefs
    needed = labels_needed(Estimate(), beliefs, settings.margin, settings.confidence)
    rows = sorted(store.rows("predicates", [build]), key=lambda row: row["predicate"])
    nothing: dict[str, Any] = {
        **dict.fromkeys(("accuracy", "low", "high", "open_batch", "done_reason")),
        **dict.fromkeys(("labels", "reused", "unsure", "skipped", "batches", "waiting"), 0),
        **dict.fromkeys(("inferred", "hours", "spent"), 0.0),
    }
    return Status(
        release=build.release,
        audit=MAIN_AUDIT,
        **settings.model_dump(include={"strategy", "margin", "confidence"}),
        **nothing,
        question=settings.question,
        judge=_judge(store, build.release, []),
        beliefs=beliefs,
        done=False,
        labels_needed=needed,
        hours_needed=needed * (SUBJECT_SECONDS + BELIEF_SECONDS) / 3600,
        predicates=[
            PredicateStatus(row["predicate"], row["beliefs"], 0, None, None, None, 0.0) for row in rows
        ],
        groups=_groups(store.rows("groups", [build])),
    )
