"""Building a release, learning its rules, and whole audits that a label file answers."""

from typing import TYPE_CHECKING, Annotated, Any

from kgeval_spark import commands
from kgeval_spark.building.options import BuildOptions
from kgeval_spark.commands.options import (
    KG,
    EngineOption,
    GoldOption,
    ReleaseOption,
    ScopeOptions,
    StoreOption,
    Target,
)
from kgeval_spark.files.location import Location
from kgeval_spark.files.reading import Reading
from kgeval_spark.flags import Flag, with_keywords
from kgeval_spark.judging.options import JudgeOptions
from kgeval_spark.results.auditing import Demo, RunResult
from kgeval_spark.results.building import BuildResult, DryRun
from kgeval_spark.results.judging import Judging
from kgeval_spark.results.mining import MiningResult
from kgeval_spark.rules.learning import MiningSettings
from kgeval_spark.runtime.request import RuntimeOptions

if TYPE_CHECKING:
    from kgeval_spark.files.inputs import Input


@with_keywords
def build(
    kg: Annotated["Input", KG],
    store: StoreOption,
    *,
    options: BuildOptions,
    release: ReleaseOption = None,
    engine: EngineOption = "auto",
    runs: RuntimeOptions,
) -> BuildResult:
    """Read a graph, ground the rules over it and partition it. The same inputs again change nothing."""
    return commands.build.build(kg, store, options, Target(release, runs=runs, engine=engine))


@with_keywords
def dry_run(kg: Annotated["Input", KG], *, options: BuildOptions, runs: RuntimeOptions) -> DryRun:
    """Estimate each rule's groundings and find its worst hub, without grounding or storing anything."""
    return commands.build.dry_run(kg, options, runs)


@with_keywords
def judge(
    store: StoreOption,
    *,
    options: JudgeOptions,
    templates: Annotated[
        Location | None, Flag("A table with a sentence for each predicate. Checkers see the same.", "FILE")
    ] = None,
    dry_run: Annotated[bool, Flag("Only count the requests and tokens that it would take.")] = False,
    target: Target,
    scoping: ScopeOptions,
) -> Judging:
    """Let a model read each belief and its evidence, so that people need to check fewer.

    The verdicts become a signal, never labels. It judges the audit's scope, unless it is given another.
    """
    return commands.judge.judge(store, target, options, scoping, templates, dry_run)


@with_keywords
def mine(
    kg: Annotated["Input", KG],
    out: Annotated[
        Location | None, Flag("The rule file to write, for --rules.", "FILE", required=True)
    ] = None,
    *,
    reading: Reading,
    mining: MiningSettings,
    runs: RuntimeOptions,
) -> MiningResult:
    """Learn rules from a graph."""
    return commands.mine.mine(kg, out, reading, mining, runs)


@with_keywords
def run(
    kg: Annotated["Input", KG],
    store: StoreOption,
    gold: GoldOption,
    *,
    target: Target,
    options: BuildOptions,
    scoping: ScopeOptions,
    **settings: Any,
) -> RunResult:
    """Build, then audit the beliefs that a label file has, with its labels as the answers."""
    return commands.run.run(kg, store, gold, target, options, scoping, settings)


@with_keywords
def demo(store: StoreOption = "kgeval-demo", *, engine: EngineOption = "auto", runs: RuntimeOptions) -> Demo:
    """Generate two releases of a graph whose truth is known, audit them, and write the report."""
    return commands.run.demo(store, Target(runs=runs, engine=engine))
