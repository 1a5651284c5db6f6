"""Merge a store's small files, and drop the graphs of old releases. Answers and results stay."""

from kgeval_spark.audit.outputs.dashboards import writing
from kgeval_spark.audit.outputs.turnover import rows_to_save
from kgeval_spark.audit.previous_release import last_audited
from kgeval_spark.errors import KgevalError
from kgeval_spark.files.location import Location
from kgeval_spark.progress import log
from kgeval_spark.results.releases import Compaction
from kgeval_spark.runtime.request import RuntimeOptions
from kgeval_spark.store.schemas import SCHEMAS
from kgeval_spark.store.store import Store


def compact(
    location: Location, keep_releases: int | None, retain_hours: int, runs: RuntimeOptions
) -> Compaction:
    check_keep(keep_releases)
    if retain_hours < 0:
        raise KgevalError("--retain-hours cannot be negative.")
    with writing(location, runs.request()) as workspace:
        store = workspace.store
        store.build_of(None)
        dropped = _unneeded(store, keep_releases) if keep_releases else []
        for release in dropped:
            attempt = store.begin(release)
            attempt.write("turnovers", rows_to_save(workspace, [release]))
            attempt.commit("prune", {})
            log.info("Dropping the graph of release %r", release)
        pruned = store.pruned()
        store.drop_old_builds()
        store.drop(
            "memos",
            [s.attempt_id for s in store.steps if "memos" in s.tables and s.release not in pruned],
        )
        for table in SCHEMAS:
            store.tables.compact(table, retain_hours)
        return Compaction(dropped, [release for release in store.builds() if release not in pruned])


def check_keep(keep_releases: int | None) -> None:
    if keep_releases is not None and keep_releases < 1:
        raise KgevalError("--keep-releases must be at least 1.")


def _unneeded(store: Store, keep: int) -> list[str]:
    """Spare the releases that wait for answers, and those that a kept or a coming one builds on."""
    audits = {release: store.audits(release) for release in store.builds()}
    waiting = [name for name, own in audits.items() if any(p.is_open for p in own.values())]
    active, names = {*list(audits)[-keep:], *waiting}, {audit for own in audits.values() for audit in own}
    needed = {
        audits[release][audit].baseline if audit in audits[release] else last_audited(store, release, audit)
        for release in active
        for audit in names
    }
    return [release for release in audits if release not in active | needed | store.pruned()]
