"""Search a large release for its suspects and slices, which its rounds leave undone."""

from kgeval_spark.audit.outputs.dashboards import publish
from kgeval_spark.audit.previous_release import frozen
from kgeval_spark.audit.state import results_of
from kgeval_spark.audit.steps import record_findings
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.release.release import Release
from kgeval_spark.runtime.workspace import Workspace


def complete_findings(workspace: Workspace, release: str | None, audit: str, engine: str = "auto") -> None:
    """Store them if the audit is done and lacks them. That starts a runtime."""
    store = workspace.store
    name = store.build_of(release).release
    if name in frozen(store) or not results_of(store, name, audit).get("done_reason"):
        return
    if (built := Release(workspace, name, engine)).large and record_findings(StoredAudit(built, audit)):
        publish(store)
