"""Building a release."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from kgeval_spark.files.location import Location
from kgeval_spark.identity import LABELS, RDF_TYPE
from kgeval_spark.results.building import BuildResult, DryRun
from kgeval_spark.rules.learning import MiningSettings
from kgeval_spark.rules.limits import BLOCK_SIZE, MAX_RULES, Limits
from kgeval_spark.runtime.request import Request, Spark

if TYPE_CHECKING:
    from kgeval_spark.files.inputs import Input
    from kgeval_spark.rules.model import Rule


def build(
    kg: "Input",
    store: Location,
    *,
    format: str | None = None,
    columns: str | Sequence[str] | Mapping[str, str] | None = None,
    include_predicate: str | Sequence[str] = (),
    exclude_predicate: str | Sequence[str] = (),
    set_aside_bad_rows: bool = False,
    rules: Location | Sequence[Location] = (),
    mine: bool = False,
    min_rule_confidence: float = 0,
    min_rule_support: int = 0,
    top_rules: int | None = None,
    ontology: Location | Sequence[Location] = (),
    type_predicate: str = RDF_TYPE,
    signals: "Input | None" = None,
    signal_column: str | Sequence[str] = (),
    group_by: str | Sequence[str] = (),
    costs: "Input | None" = None,
    names: "Input | None" = None,
    name_predicate: str | Sequence[str] = (),
    name_language: str = "en",
    release: str | None = None,
    max_groundings_per_head: int = 32,
    max_groundings_per_rule: int | None = None,
    max_block_size: int = BLOCK_SIZE,
    engine: str = "auto",
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
) -> BuildResult:
    """Read a graph, ground the rules over it and partition it. The same inputs again change nothing."""
    from kgeval_spark.audit.outputs.dashboards import writing
    from kgeval_spark.audit.refresh import carry_on, settle_audits
    from kgeval_spark.building.spec import BuildSpec, Uses
    from kgeval_spark.building.steps import build_release
    from kgeval_spark.files.reading import Reading, column_list, terms
    from kgeval_spark.release.release import Release, check_engine

    check_engine(engine)
    limits = Limits(max_groundings_per_head, max_groundings_per_rule, max_block_size)
    reading = Reading.of(format, columns, include_predicate, exclude_predicate, set_aside_bad_rows)
    naming = terms(name_predicate) or LABELS, name_language.strip().lower()
    tables = {"kg": kg, "signals": signals, "costs": costs, "names": names}
    keep = min_rule_confidence, min_rule_support, top_rules
    spec = BuildSpec(
        {kind: table for kind, table in tables.items() if table is not None},
        _read_rules(rules, keep, ontology, type_predicate),
        limits,
        reading,
        Uses(column_list(signal_column), column_list(group_by), *naming, _mining(*keep) if mine else None),
    )

    def on(request: Request) -> BuildResult:
        with writing(store, request) as workspace:
            result = build_release(workspace, spec, release)
            built = Release(workspace, result.release, engine)
            settle_audits(built)
            carry_on(built)
        return result

    return Request.of(spark, runtime, remote).using(*spec.tables.values()).attempt(on)


def dry_run(
    kg: "Input",
    *,
    format: str | None = None,
    columns: str | Sequence[str] | Mapping[str, str] | None = None,
    include_predicate: str | Sequence[str] = (),
    exclude_predicate: str | Sequence[str] = (),
    set_aside_bad_rows: bool = False,
    rules: Location | Sequence[Location] = (),
    mine: bool = False,
    min_rule_confidence: float = 0,
    min_rule_support: int = 0,
    top_rules: int | None = None,
    ontology: Location | Sequence[Location] = (),
    type_predicate: str = RDF_TYPE,
    max_groundings_per_head: int = 32,
    max_groundings_per_rule: int | None = None,
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
) -> DryRun:
    """Estimate each rule's groundings and find its worst hub, without grounding or storing anything."""
    from kgeval_spark.building.preview import preview
    from kgeval_spark.building.spec import BuildSpec, Uses
    from kgeval_spark.files.reading import Reading

    limits = Limits(max_groundings_per_head, max_groundings_per_rule)
    reading = Reading.of(format, columns, include_predicate, exclude_predicate, set_aside_bad_rows)
    keep = min_rule_confidence, min_rule_support, top_rules
    read = _read_rules(rules, keep, ontology, type_predicate)
    spec = BuildSpec({"kg": kg}, read, limits, reading, Uses(mine=_mining(*keep) if mine else None))
    return Request.of(spark, runtime, remote).using(kg).attempt(lambda request: preview(spec, request))


def _read_rules(
    files: Location | Sequence[Location],
    keep: tuple[float, int, int | None],
    ontology: Location | Sequence[Location],
    type_predicate: str,
) -> list["Rule"]:
    from kgeval_spark.rules.formats.mined import RuleFilter
    from kgeval_spark.rules.formats.reading import read_rules
    from kgeval_spark.rules.ontology.reading import read_ontologies

    rules = read_rules(_listed(files), RuleFilter(*keep))
    return rules + read_ontologies(_listed(ontology), type_predicate, MAX_RULES - len(rules))


def _mining(confidence: float, support: int, top: int | None) -> MiningSettings:
    """The filters for a miner's file serve our own miner too."""
    usual = MiningSettings()
    return MiningSettings(
        min_confidence=confidence or usual.min_confidence,
        min_support=support or usual.min_support,
        top_rules=top or usual.top_rules,
    )


def _listed(files: Location | Sequence[Location]) -> Sequence[Location]:
    return [files] if isinstance(files, str | os.PathLike) else files
