"""The job that a scheduler runs."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from inspect import signature
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from kgeval_spark.api import releases
from kgeval_spark.api.auditing import next_batch, submit
from kgeval_spark.api.building import build
from kgeval_spark.errors import (
    ConcurrentWriteError,
    DiskFullError,
    InputError,
    KgevalError,
    OtherTriplesError,
    UnsubmittedError,
)
from kgeval_spark.files.location import Location
from kgeval_spark.progress import log
from kgeval_spark.results.auditing import Batch
from kgeval_spark.results.releases import Cycle, SetAside
from kgeval_spark.runtime.request import Request, Spark

if TYPE_CHECKING:
    from kgeval_spark.commands.cycle.inbox import Inbox
    from kgeval_spark.files.inputs import Input

_BATCH_FORMATS = ("html", "csv", "xlsx", "json")


def cycle(
    kg: "Input",
    store: Location,
    inbox: Location,
    outbox: Location,
    *,
    batch_format: str = "html",
    keep_releases: int | None = None,
    release: str | None = None,
    audit: str = "main",
    engine: str = "auto",
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
    **options: Any,
) -> Cycle:
    """Take in the inbox's answers, build any new release, and write the next batch and the report.

    `{release}` in the graph's path stands for each release's name. `options` are those of `build` and
    `next_batch`. If a release cannot be built, the rest is done and then its error is raised.
    """
    from kgeval_spark.audit.options import checked
    from kgeval_spark.commands.compact import check_keep
    from kgeval_spark.commands.cycle.inbox import Inbox, local_folder
    from kgeval_spark.crowd.formats.batches import file_safe

    spark = Request.of(spark, runtime, remote)
    shared: dict[str, Any] = {"engine": engine, "spark": spark}
    building = {name: options.pop(name) for name in signature(build).parameters if name in options}
    checked({name: value for name, value in options.items() if name not in signature(next_batch).parameters})
    check_keep(keep_releases)
    if batch_format not in _BATCH_FORMATS:
        raise KgevalError(f"--batch-format must be one of: {', '.join(_BATCH_FORMATS)}.")
    box, folder, faults = Inbox(inbox), local_folder(outbox), list[KgevalError]()
    if folder.samefile(box.path):
        raise KgevalError("The inbox and the outbox must differ, or a blank batch would pass for answers.")
    with box.held() as alone:
        if not alone:
            return Cycle(True, [], [], [], None, False, None, [], None)
        submitted, set_aside = _take_in(box, store, audit, shared) if _built(store, spark) else ([], [])
        built: list[str] = []
        with _kept_for_later(faults):
            built += _build_new(kg, store, box, release, building | shared)
        if not (names := _built(store, spark)):
            raise faults[0] if faults else KgevalError(f"No release matches {kg}, or none is whole yet.")
        batch = next_batch(
            store, release=release if release in names else None, audit=audit, **shared, **options
        )
        # An earlier release's batch cannot close unless its ties go out again too.
        batches = [batch] * (not batch.done) + [
            next_batch(store, release=name, audit=audit, **shared)
            for name in _waiting_before(store, batch.release, audit, spark)
        ]
        files: list[str] = []
        for one in batches:
            # The release's number keeps apart two names that differ only in unsafe characters.
            parts = names.index(one.release) + 1, one.release, audit, one.batch
            name = "-".join(file_safe(str(part)) for part in parts)
            with _kept_for_later(faults):
                files += _written(one, store, folder / f"{name}.{batch_format}", shared)
        report = releases.report(
            store, folder / "report.html", release=batch.release, audit=audit, spark=spark
        )
        verdict = _verdict(store, batch, shared)
        if keep_releases:
            releases.compact(store, keep_releases=keep_releases, spark=spark)
    if faults:
        raise faults[0]
    return Cycle(
        False,
        built,
        submitted,
        set_aside,
        batch.release,
        batch.done,
        batch.batch,
        files,
        report.file,
        verdict,
    )


def _verdict(store: Location, batch: Batch, shared: dict[str, Any]) -> str | None:
    from kgeval_spark.audit.state import settings_of
    from kgeval_spark.runtime.workspace import Workspace

    with Workspace(store, shared["spark"]) as workspace:
        if settings_of(workspace.store, batch.release, batch.audit).get("objective") != "gate":
            return None
    return releases.check(store, release=batch.release, audit=batch.audit, **shared).verdict


def _written(batch: Batch, store: Location, out: Location, shared: dict[str, Any]) -> list[str]:
    """Somebody who is filling a sheet in where it lies is no reason for the job to fail."""
    try:
        return next_batch(store, out, release=batch.release, audit=batch.audit, **shared).files
    except UnsubmittedError as error:
        log.warning("%s is being filled in. Its answers count once it is put in the inbox.", error.file)
        return [error.file]


def _waiting_before(store: Location, release: str, audit: str, spark: Request) -> list[str]:
    from kgeval_spark.audit.state import waiting_before
    from kgeval_spark.runtime.workspace import Workspace

    with Workspace(store, spark) as workspace:
        return waiting_before(workspace.store, release, audit)


def _built(store: Location, spark: Request) -> list[str]:
    from kgeval_spark.runtime.workspace import Workspace

    with Workspace(store, spark) as workspace:
        return list(workspace.store.builds())


def _take_in(
    box: "Inbox", store: Location, audit: str, shared: dict[str, Any]
) -> tuple[list[str], list[SetAside]]:
    """A file moves only once its answers are stored, and submitting it again changes nothing."""
    from kgeval_spark.audit.state import MAIN_AUDIT, audits_of
    from kgeval_spark.runtime.workspace import Workspace

    with Workspace(store, shared["spark"]) as workspace:
        started = audit in audits_of(workspace.store, workspace.store.build_of(None).release)
    submitted, set_aside = [], []
    for file, stamp in box.files().items():
        try:
            submit(file, store, audit=audit if started else MAIN_AUDIT, **shared)
        except InputError as error:
            set_aside.append(SetAside(str(box.put_away(file, stamp, str(error))), str(error)))
            log.warning("Set aside: %s", error)
        else:
            submitted.append(str(box.put_away(file, stamp)))
    return submitted, set_aside


def _build_new(
    kg: "Input", store: Location, box: "Inbox", release: str | None, options: dict[str, Any]
) -> Iterator[str]:
    from kgeval_spark.commands.cycle.arrivals import finished
    from kgeval_spark.commands.cycle.exports import PLACEHOLDER

    if isinstance(kg, str | os.PathLike):
        if PLACEHOLDER in os.fspath(kg):
            yield from _build_exports(os.fspath(kg), store, box, options)
            return
        if not finished([os.fspath(kg)]):
            return
    known = _built(store, options["spark"])
    if release or not known:
        name = build(kg, store, release=release or _now(), **options).release
    else:
        name = _build_changed(kg, store, None, _now(), options)
    if name not in known:
        yield name


def _build_exports(pattern: str, store: Location, box: "Inbox", options: dict[str, Any]) -> Iterator[str]:
    """A broken release holds up none after it. One that is being copied does, to keep their order."""
    from kgeval_spark.commands.cycle.arrivals import finished, stamp_of
    from kgeval_spark.commands.cycle.exports import exports_in, overtaken
    from kgeval_spark.runtime.workspace import Workspace

    now, exports, read = time.time(), exports_in(pattern), box.noted("built")
    with Workspace(store, options["spark"]) as workspace:
        known = {name: workspace.store.built_at(name).timestamp() for name in workspace.store.builds()}
    read = {name: note for name, note in read.items() if note["release"] in known}
    chosen_at = known | {name: note["chosen_at"] for name, note in read.items()}
    # These are noted, as a chmod or a restored backup would make them look new.
    old = {name: by for name, by in box.noted("overtaken").items() if by in known and name not in known}
    old = {name: list(known)[-1] for name in overtaken(exports, chosen_at)} | old
    box.note("overtaken", old)
    for name in filter(old.__contains__, exports):
        log.warning("Release %r is not built, as it is older than %r.", name, old[name])
    # A copy that stalled unseen leaves the newest release with half of its graph.
    newest = [name for name, note in read.items() if name in exports and note["release"] == list(known)[-1]]
    wanted = [name for name in newest if stamp_of(exports[name].graph) != read[name]["stamp"]]
    wanted += [name for name in exports if name not in known and name not in old]
    stamps = finished(exports[name].graph for name in wanted)
    faults: list[KgevalError] = []
    for name in takewhile(lambda name: exports[name].graph in stamps, wanted):
        graph = exports[name].graph
        with _kept_for_later(faults):
            last = read[name]["release"] if name in read else name
            release = _build_changed(graph, store, last, f"{name}-{_now()}", options)
            read[name] = {"release": release, "stamp": stamps[graph], "chosen_at": now}
            box.note("built", read)
            if release not in known:
                yield release
    if faults:
        raise faults[0]


def _build_changed(
    kg: "Input", store: Location, release: str | None, otherwise: str, options: dict[str, Any]
) -> str:
    """Build a release, or another if the graph no longer has its triples."""
    try:
        return build(kg, store, release=release, **options).release
    except OtherTriplesError:
        return build(kg, store, release=otherwise, **options).release


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H.%M.%SZ")


@contextmanager
def _kept_for_later(faults: list[KgevalError]) -> Iterator[None]:
    try:
        yield
    except (ConcurrentWriteError, DiskFullError):
        raise
    except KgevalError as error:
        faults.append(error)
