"""Where an audit stands in the store, and its status. This reads stored results, and computes none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from kgeval_spark.errors import KgevalError
from kgeval_spark.estimation.estimators.intervals import Interval
from kgeval_spark.results.auditing import GroupStatus, PredicateStatus, Status, WorkerStatus
from kgeval_spark.store.format_2 import detail_of, estimate_of
from kgeval_spark.store.store import Step, Store

MAIN_AUDIT = "main"


@dataclass(frozen=True)
class Progress:
    """The detail of each of an audit's steps, so the last one is all that a reader needs."""

    settings: dict[str, Any] = field(default_factory=dict)
    scope: str | None = None
    scope_attempt: str | None = None
    where: str | None = None  # digests the conditions
    conditions: dict[str, list[str]] | None = None
    listed: bool = False  # whether a --scope file was given
    family: str | None = None  # shared by the scopes of other releases that agree with this one
    opened: int = 0
    closed: int = 0
    waiting: int = 0
    build: str | None = None
    scores: dict[str, list[str]] = field(default_factory=dict)  # by block: attempt, digest
    results_attempt: str | None = None
    own_basis: str | None = None  # digests what the results rest on, with the answers to its own draws
    whole_basis: str | None = None  # and with every answer in the release
    baseline: str | None = None  # the earlier release whose estimate this audit carries on
    cancelled: list[str] = field(default_factory=list)  # the attempts whose draws are void


def audits_of(store: Store, release: str) -> dict[str, Progress]:
    last = {step.audit: step for step in store.steps_of(release) if step.audit}
    details = {name: detail_of(step) for name, step in last.items()}
    return {
        name: Progress(**{f.name: detail[f.name] for f in fields(Progress) if f.name in detail})
        for name, detail in details.items()
    }


def previous_of(store: Store, release: str, audit: str) -> tuple[str, Progress] | None:
    """Return the last earlier release that has the audit, from which a new one takes its options."""
    having = ((name, audits_of(store, name).get(audit)) for name in reversed(store.before(release)))
    return next(((name, progress) for name, progress in having if progress), None)


def settings_of(store: Store, release: str, audit: str) -> dict[str, Any]:
    """Return an audit's stored options, or those that it would start with."""
    if progress := audits_of(store, release).get(audit):
        return progress.settings
    if not (previous := previous_of(store, release, audit)):
        return {}
    settings = dict(previous[1].settings)
    had, has = (store.build_of(name).detail["costs"] for name in (previous[0], release))
    # Costs that have come or gone change the default, and a budget in their units cannot outlast them.
    if settings["cost"] == "given" and not has:
        del settings["cost"], settings["budget"]
    elif settings["cost"] == "entity" and has and not (had or settings["budget"]):
        del settings["cost"]
    return settings


def estimates_of(store: Store, steps: Sequence[Step]) -> list[dict[str, Any]]:
    by_attempt = {step.attempt_id: step for step in steps}
    return [estimate_of(row, by_attempt[row["attempt_id"]]) for row in store.rows("estimates", steps)]


def results_of(store: Store, release: str, audit: str) -> dict[str, Any]:
    """Return an audit's current row of `estimates`, which is empty if it has not begun."""
    attempt = audits_of(store, release).get(audit, Progress()).results_attempt
    return estimates_of(store, [step_of(store, attempt)])[0] if attempt else {}


def interval_of(results: Mapping[str, Any]) -> Interval | None:
    names = ("accuracy", "fixed_low", "fixed_high", "open_below", "open_above", "unsure_width")
    return None if results.get("low") is None else Interval(*(results[name] for name in names))


def waiting_before(store: Store, release: str, audit: str) -> list[str]:
    """Return the earlier releases in which the audit has an open batch."""
    found = {name: audits_of(store, name).get(audit, Progress()) for name in store.before(release)}
    return [name for name, progress in found.items() if progress.opened > progress.closed]


def step_of(store: Store, attempt_id: str) -> Step:
    return next(step for step in reversed(store.steps) if step.attempt_id == attempt_id)


def read_status(store: Store, release: str | None, audit: str) -> Status:
    build = store.build_of(release)
    audits = audits_of(store, build.release)
    if audit not in audits:
        if audit != MAIN_AUDIT:
            raise KgevalError(f"There is no audit {audit!r}. The release has: {', '.join(audits) or 'none'}.")
        return _not_started(store, build)
    progress = audits[audit]
    step = step_of(store, progress.results_attempt or "")
    row = results_of(store, build.release, audit)
    names = [f.name for f in fields(PredicateStatus)]
    predicates = [PredicateStatus(*map(row.get, names)) for row in store.rows("predicate_estimates", [step])]  # type: ignore[arg-type]
    is_open = progress.opened > progress.closed
    return Status(
        **{name: progress.settings[name] for name in ("strategy", "margin", "confidence")},
        # An older store has nulls where a newer one has a figure.
        **{
            f.name: row[f.name]
            for f in fields(Status)
            if f.name in row and not (f.kw_only and row[f.name] is None)
        },
        open_batch=progress.opened if is_open else None,
        waiting=progress.waiting,
        done=row["done_reason"] is not None,
        predicates=sorted(predicates, key=lambda p: p.predicate),
        groups=_groups(store.rows("group_estimates", [step])),
        workers=sorted(
            (
                WorkerStatus(*(one[f.name] for f in fields(WorkerStatus)))
                for one in store.rows("workers", [step])
            ),
            key=lambda worker: worker.worker,
        ),
    )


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


def _not_started(store: Store, build: Step) -> Status:
    from kgeval_spark.estimation.costs import BELIEF_SECONDS, SUBJECT_SECONDS
    from kgeval_spark.estimation.design.sample_size import labels_needed
    from kgeval_spark.estimation.estimators.des_raj import Estimate
    from kgeval_spark.estimation.settings import Settings

    settings, beliefs = Settings(**settings_of(store, build.release, MAIN_AUDIT)), build.detail["beliefs"]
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
        beliefs=beliefs,
        done=False,
        labels_needed=needed,
        hours_needed=needed * (SUBJECT_SECONDS + BELIEF_SECONDS) / 3600,
        predicates=[
            PredicateStatus(row["predicate"], row["beliefs"], 0, None, None, None, 0.0) for row in rows
        ],
        groups=_groups(store.rows("groups", [build])),
    )
