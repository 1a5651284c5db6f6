"""The `compare` command."""

from kgeval_spark.audit.outputs.comparison import compare_releases
from kgeval_spark.files.location import Location
from kgeval_spark.results.releases import Comparison
from kgeval_spark.runtime.request import RuntimeOptions
from kgeval_spark.runtime.workspace import Workspace


def compare(store: Location, earlier: str, later: str, audit: str, runs: RuntimeOptions) -> Comparison:
    with Workspace(store, runs.request()) as workspace:
        return compare_releases(workspace, earlier, later, audit)
