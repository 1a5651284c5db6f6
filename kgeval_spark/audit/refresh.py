"""Bring the audits that rest on a change up to date."""

from contextlib import suppress

from kgeval_spark.audit.previous_release import frozen, last_audited
from kgeval_spark.audit.scope import ScopeError
from kgeval_spark.audit.state import MAIN_AUDIT
from kgeval_spark.audit.steps import record_votes, refresh
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.release.release import Release
from kgeval_spark.store.format_2 import is_current


def refresh_audits(release: Release, whole: bool = False) -> None:
    """Bring a release's audits up to date, and then the later ones that rest on them.

    A retraction reaches back too, so `whole` starts from the first release.
    """
    store = release.store
    earlier, skipped = set(() if whole else store.before(release.name)), frozen(store)
    for name in [name for name in store.builds() if name not in skipped]:
        for audit, progress in store.audits(name).items():
            if name not in earlier or not is_current(progress.settings):
                refresh(StoredAudit(release if name == release.name else release.other(name), audit), whole)


def carry_on(release: Release) -> None:
    """Give a new release the estimate that it has before any label."""
    store = release.store
    if last_audited(store, release.name, MAIN_AUDIT) and not store.audits(release.name):
        with suppress(ScopeError):  # `next` will ask for another
            if (audit := StoredAudit(release, MAIN_AUDIT)).baseline or audit.certificate:
                record_votes(audit, [])
