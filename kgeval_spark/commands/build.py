"""The `build` command: make the release, and bring the audits that rest on it up to date."""

from kgeval_spark.audit.outputs.dashboards import writing
from kgeval_spark.audit.refresh import carry_on, refresh_audits
from kgeval_spark.building.options import BuildOptions
from kgeval_spark.building.preview import preview
from kgeval_spark.building.spec import BuildSpec
from kgeval_spark.building.steps import build_release
from kgeval_spark.commands.options import Target
from kgeval_spark.files.inputs import Input
from kgeval_spark.files.location import Location
from kgeval_spark.release.release import Release
from kgeval_spark.results.building import BuildResult, DryRun
from kgeval_spark.runtime.request import Request, RuntimeOptions


def build(kg: Input, store: Location, options: BuildOptions, target: Target) -> BuildResult:
    spec = BuildSpec(kg, options)

    def on(request: Request) -> BuildResult:
        with writing(store, request) as workspace:
            result = build_release(workspace, spec, target.release)
            built = Release(workspace, result.release, target.engine)
            refresh_audits(built)
            carry_on(built)
        return result

    return target.runs.request(*spec.tables.values()).attempt(on)


def dry_run(kg: Input, options: BuildOptions, runs: RuntimeOptions) -> DryRun:
    spec = BuildSpec(kg, options)
    return runs.request(kg).attempt(lambda request: preview(spec, request))
