"""Mine each shape of rule in turn, and turn the counts into rules."""

from collections.abc import Iterator, Sequence

from kgeval_spark.graph.beliefs import Beliefs, distinct_triples
from kgeval_spark.graph.mining.candidates import Counted, supported
from kgeval_spark.graph.mining.direct import count_direct
from kgeval_spark.graph.mining.paths import plan_paths
from kgeval_spark.graph.mining.reach import count_paths
from kgeval_spark.graph.mining.steps import Steps, steps_in, steps_of
from kgeval_spark.progress import log
from kgeval_spark.rules.learning import Learned, LearnedRules, MiningSettings, best_of
from kgeval_spark.rules.model import Rule
from kgeval_spark.rules.shapes import PathStep, direct_rule, functional_rule, path_rule


def mine_rules(beliefs: Beliefs, settings: MiningSettings) -> list[Rule]:
    """Return the rules that `kgeval mine` would write, in its order."""
    return [one.rule for one in learn(beliefs, settings).rules]


def learn(beliefs: Beliefs, settings: MiningSettings) -> LearnedRules:
    log.info("Mining rules")
    beliefs = distinct_triples(beliefs)
    graph = steps_of(beliefs, settings)
    named = [PathStep(name, back) for name in beliefs.predicates for back in (False, True)]
    paths = plan_paths(graph)  # first, as it is the likeliest to refuse
    found = [*_functional(graph, beliefs, named), *_direct(graph, beliefs, named)]
    skipped = 0
    for atoms, matches, walks in paths:
        log.info("Counting the support of paths of %s steps", atoms)
        if (candidates := supported(graph, matches)) is None:
            continue
        log.info("Counting their bodies")
        counts, too_large = count_paths(graph, candidates, walks, atoms)
        skipped += too_large
        for one in counts:
            if _confident(one, settings):
                body = [named[step] for step in steps_in(one.body, atoms)]
                found.append(_learned(path_rule(body, named[one.head]), "path", one, beliefs))
    if skipped:
        log.warning("%s rules were skipped, as their bodies pass --max-paths.", f"{skipped:,}")
    return best_of(found, settings, skipped)


def _functional(graph: Steps, beliefs: Beliefs, named: Sequence[PathStep]) -> Iterator[Learned]:
    """If each start may keep one belief, the starts are the support and all beliefs the body."""
    settings = graph.settings
    for step, starts in graph.starts.items():
        size = beliefs.predicates[named[step].predicate]
        least = max(settings.min_functionality, settings.min_confidence, settings.min_head_coverage)
        if starts >= settings.min_support and starts / size >= least:
            yield Learned(functional_rule(named[step]), "functional", starts, size, size, size)


def _direct(graph: Steps, beliefs: Beliefs, named: Sequence[PathStep]) -> Iterator[Learned]:
    counts = {(one.head, *sorted(set(steps_in(one.body, 2)))): one for one in count_direct(graph)}
    for (head, *body), one in counts.items():
        # Each atom alone has at least the support of both, so it was counted too.
        alone = [counts[head, step] for step in body if len(body) > 1]
        gains = all(one.support * part.pca_body_size > part.support * one.pca_body_size for part in alone)
        if gains and _confident(one, graph.settings):
            yield _learned(direct_rule([named[step] for step in body], named[head]), "direct", one, beliefs)


def _confident(one: Counted, settings: MiningSettings) -> bool:
    return one.proper / one.pca_body_size >= settings.min_confidence


def _learned(rule: Rule, kind: str, one: Counted, beliefs: Beliefs) -> Learned:
    head_size = beliefs.predicates[rule.head.predicate]
    return Learned(rule, kind, one.support, one.body_size, one.pca_body_size, head_size)
