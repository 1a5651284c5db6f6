"""`build --dry-run`: what grounding would make."""

from pyspark.sql import SparkSession

from kgeval_spark.building.inputs import graph_of, rules_for
from kgeval_spark.building.ontology import apply_ontology
from kgeval_spark.building.spec import BuildSpec
from kgeval_spark.graph.groundings.grounding import plan_rules
from kgeval_spark.graph.groundings.sizing import Size, estimate_sizes, worst_hubs
from kgeval_spark.graph.io.sources import Source
from kgeval_spark.graph.stages import live_rules
from kgeval_spark.progress import log
from kgeval_spark.results.building import DryRun, RuleEstimate
from kgeval_spark.runtime.request import Request


def preview(spec: BuildSpec, request: Request) -> DryRun:
    read = spec.preread()["kg"]
    with request.opened() as runtime:
        return _estimated(runtime.spark, spec, read)


def _estimated(spark: SparkSession, spec: BuildSpec, read: "Source") -> DryRun:

    graph = graph_of(spark, spec, read)
    beliefs, limits = graph.beliefs, spec.limits
    rules = rules_for(graph, spec, apply_ontology(graph, spec.ontology, spec.room).rules)
    count = sum(beliefs.predicates.values())
    sizes, hubs, limit = {}, {}, limits.of_a_rule(count)
    if live := live_rules(rules, beliefs):
        log.info("Sampling the heads of %s rules", f"{len(live):,}")
        planned = plan_rules(beliefs, live)
        sizes, hubs = estimate_sizes(beliefs, planned.plans, limits.cap), worst_hubs(beliefs, planned)
    estimates = []
    for i, rule in enumerate(rules):
        size, hub = sizes.get(i, Size()), hubs.get(i)
        about = (hub.term, hub.predicate, hub.beliefs) if hub else (None, None, None)
        estimates.append(RuleEstimate(str(rule), size.groundings, size.uncapped, size.joined > limit, *about))
    return DryRun(count, len(rules), sum(one.groundings for one in estimates), limit, estimates)
