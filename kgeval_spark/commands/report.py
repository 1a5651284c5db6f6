"""The `report` command."""

from kgeval_spark.audit.findings import complete_findings
from kgeval_spark.audit.state import read_status
from kgeval_spark.commands.options import AuditChoice
from kgeval_spark.errors import KgevalError
from kgeval_spark.files.location import Location
from kgeval_spark.progress import log
from kgeval_spark.reporting.audit import write_report
from kgeval_spark.reporting.audit_data import report_data
from kgeval_spark.results.releases import Report
from kgeval_spark.runtime.workspace import Workspace


def report(store: Location, out: Location, choice: AuditChoice) -> Report:
    with Workspace(store, choice.runs.request()) as workspace:
        try:
            complete_findings(workspace, choice.release, choice.audit)
        except KgevalError as error:  # as in a store that may only be read
            read_status(workspace.store, choice.release, choice.audit)
            log.warning("The report lacks the suspects and slices. %s", error)
        data = report_data(workspace, choice.release, choice.audit)
    return Report(str(write_report(data, out)), data.now.release, choice.audit)
