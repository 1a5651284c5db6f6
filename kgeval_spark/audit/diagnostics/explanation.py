"""Why one belief has its score, and its chance of being true."""

import numpy as np

from kgeval_spark.audit.diagnostics.accumulators import ScoreTerms
from kgeval_spark.audit.diagnostics.lookup import BeliefLookup
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.crowd.votes import word
from kgeval_spark.errors import KgevalError
from kgeval_spark.estimation.predictions import Predictions
from kgeval_spark.estimation.rows import FEATURE_UNIT, ColumnFeature, Rows
from kgeval_spark.hashing import nodes_of
from kgeval_spark.identity import STATEMENT
from kgeval_spark.inference.jobs import PRIOR
from kgeval_spark.release.release import Release
from kgeval_spark.results.explaining import (
    Explanation,
    GroundAtom,
    Grounding,
    LeftOut,
    ModelTerm,
    Prediction,
    Source,
)


def explain_belief(audit: StoredAudit, id_: str, top: int) -> Explanation:
    release = audit.release
    node = int(nodes_of([id_], release.salt)[0])
    if not len(row := release.row(node)):
        raise KgevalError(
            f"Release {release.name!r} has no such belief. Give its terms as the graph has them, "
            "or another --release."
            + " Name an edge that has a statement by its belief_id, or add the statement as a fourth term."
            * (STATEMENT in release.build.detail.columns)
        )
    strategy = audit.loop.strategy
    observed = strategy.view(audit.observed(audit.progress.closed))
    evidence, label = strategy.evidence(observed), observed.answers.get(node)
    chances = Predictions(strategy, observed)
    trace = strategy.inference.trace(evidence, node, int(row.block_id[0]))
    score = float(trace.scores.at(row.node)[0] if label is None else label)
    basis = "label" if label is not None else "cascade" if evidence.spread == "cascade" else "rules"

    ceilings = strategy.inference.ceilings(evidence)
    pulls, sources = ScoreTerms(node, trace.scores, top, ceilings), trace.sources[:top]
    release.accumulate([pulls], [id_] if row.degree[0] else [])
    lookup = BeliefLookup(release, observed)
    lookup.load([node, *pulls.kept.nodes.tolist(), *sources.tolist()])
    groundings = _groundings(release, lookup, pulls)
    count, strained, stiffness, pulled = pulls.left_out.tolist()
    left_out = LeftOut(int(count), int(strained), stiffness, pulled, len(trace.sources) - len(sources))
    reached = zip(sources.tolist(), trace.scores.at(sources).tolist(), trace.hops[:top].tolist(), strict=True)
    return Explanation(
        **lookup.belief(node),
        score=score,
        release=release.name,
        audit=audit.name,
        strategy=audit.settings.strategy,
        in_scope=bool(len(strategy.engine.rows(row.node))),
        uncounted_answer=None
        if node in observed.answers
        else word(audit.assignments.aggregation.answers, id_),
        basis=basis,
        fixed_as=score > 0.5 if trace.fixed else None,
        prior=PRIOR,
        equation=_equation(groundings, left_out, score) if basis == "rules" else None,
        groundings=groundings,
        sources=[Source(**lookup.belief(n), score=value, hops=hops) for n, value, hops in reached],
        left_out=left_out,
        model=_prediction(chances, row) if strategy.engine.summary.beliefs[row.predicate_id[0]] else None,
        names=lookup.names(),
    )


def _groundings(release: Release, lookup: BeliefLookup, pulls: ScoreTerms) -> list[Grounding]:
    kept, found = pulls.kept, []
    heads = set(kept.starts.tolist())
    columns = zip(
        kept.nodes.tolist(), pulls.scores.at(kept.nodes).tolist(), kept.negated.tolist(), strict=True
    )
    atoms = [
        GroundAtom(**lookup.belief(node), score=score, role="head" if i in heads else "body", negated=negated)
        for i, (node, score, negated) in enumerate(columns)
    ]
    for i, (distance, stiffness, target) in enumerate(np.column_stack(pulls.terms(kept)).tolist()):
        rule = release.rules[kept.rule_ids[i]]
        about = rule["rule_id"], rule["rule"], float(kept.weights[i]), atoms[kept.atoms(i)]
        found.append(Grounding(*about, distance, stiffness, target if stiffness else None))
    return found


def _equation(groundings: list[Grounding], left_out: LeftOut, score: float) -> str:
    pulling = [one for one in groundings if one.stiffness]
    above = [f"{PRIOR} * 0.5", *(f"{one.stiffness:.6g} * {one.target:.6f}" for one in pulling)]
    below = [f"{PRIOR}", *(f"{one.stiffness:.6g}" for one in pulling)]
    if left_out.stiffness:
        above.append(f"{left_out.stiffness_times_target:.6g}")
        below.append(f"{left_out.stiffness:.6g}")
    return f"({' + '.join(above)}) / ({' + '.join(below)}) = {score:.4f}"


def _prediction(chances: Predictions, row: Rows) -> Prediction:
    p, units = row.predicate_id[0], np.append(np.full(len(chances.names) - 1, FEATURE_UNIT), 1)
    contributions = chances.terms(row)[0]
    columns = chances.values(row)[0] / units, chances.means[p] / units, chances.coefficients * units
    numbers = np.column_stack([*columns, contributions]).tolist()
    terms = [ModelTerm(_worded(name), *values) for name, values in zip(chances.names, numbers, strict=True)]
    baseline = float(chances.baselines[p])
    terms.sort(key=lambda term: -abs(term.contribution))
    return Prediction(float(chances.of(row)[0]), baseline + float(contributions.sum()), baseline, terms)


def _worded(name: str) -> str:
    if not (one := ColumnFeature.named(name)):
        return name
    if one.kind == "value":
        return f"column {one.column} " + (f"has {one.value}" if one.value else "is empty")
    return f"column {one.column}, " + ("as a rank" if one.kind == "number" else "its number of values")
