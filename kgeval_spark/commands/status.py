"""The `status` command, which only reads stored results."""

from kgeval_spark.audit.state import read_status
from kgeval_spark.commands.options import AuditChoice
from kgeval_spark.files.location import Location
from kgeval_spark.results.auditing import Status
from kgeval_spark.runtime.workspace import Workspace


def status(store: Location, choice: AuditChoice) -> Status:
    with Workspace(store, choice.runs.request()) as workspace:
        return read_status(workspace.store, choice.release, choice.audit)
