"""An explanation, the suspects and the slices, for a terminal."""

from collections.abc import Iterator

from kgeval_spark.results.explaining import (
    Belief,
    Explanation,
    FalseBelief,
    Prediction,
    Slice,
    Slices,
    Suspect,
    Suspects,
    where_arguments,
)
from kgeval_spark.results.wording import counted, percent

_INDENT = " " * 10


def _triple(belief: Belief | Suspect | FalseBelief, names: dict[str, str]) -> str:
    terms = (belief.subject, belief.predicate, belief.object)
    return f"({', '.join(names.get(term, term) for term in terms)})"


def _judged(belief: Belief) -> str:
    return f" [judged {belief.label}]" if belief.label else ""


def explanation_lines(found: Explanation) -> Iterator[str]:
    yield f"Belief    {_triple(found, found.names)}{_judged(found)}"
    scope = "" if found.in_scope else "; it is outside the scope"
    audit = f"audit {found.audit} ({found.strategy})"
    yield f"{_INDENT}{found.belief_id} in release {found.release}, {audit}{scope}"
    if found.uncounted_answer:
        when = "counts once its batch closes" if found.in_scope else "does not count in this audit"
        yield f"Answer    {found.uncounted_answer}, which {when}"
    yield from _score(found)
    yield from _sources(found)
    yield from _groundings(found)
    yield ""
    if found.model:
        yield from _model(found.model, found.basis == "label")
    else:
        yield "The model has no chance for it, as no belief of its predicate is in scope."


def _score(found: Explanation) -> Iterator[str]:
    if found.basis == "label":
        yield f"Score     {found.score:g}, fixed by its label"
    elif found.basis == "cascade":
        how = "as no label reached it" if found.fixed_as is None else "copied from a label"
        yield f"Score     {found.score:g}, {how}"
    else:
        fixed = "" if found.fixed_as is None else f", when it was inferred and fixed at {found.fixed_as:d}"
        yield f"Score     {found.score:.4f}{fixed}"
        yield f"{_INDENT}(prior * 0.5 + sum of stiffness * target) / (prior + sum of stiffness)"
        yield f"{_INDENT}{found.equation}"


def _sources(found: Explanation) -> Iterator[str]:
    lines = [
        f"{_triple(one, found.names)}{_judged(one) or f' [inferred as {one.score:g}]'}, "
        + ("in one of its groundings" if one.hops == 1 else f"{one.hops} groundings away")
        for one in found.sources
    ]
    if found.left_out.sources:
        lines.append(f"{found.left_out.sources:,} more")
    if found.basis != "label":
        for i, line in enumerate(lines or ["none moves its score"]):
            yield (_INDENT if i else "Labels    ") + line


def _groundings(found: Explanation) -> Iterator[str]:
    rest = found.left_out
    yield ""
    yield f"Groundings: {len(found.groundings) + rest.groundings:,}"
    for one in found.groundings:
        pull = "" if one.target is None else f", stiffness {one.stiffness:.6g}, target {one.target:.6f}"
        yield f"  Rule {one.rule_id}, {one.rule}"
        yield f"    weight {one.weight:.6g}, distance {one.distance:.6f}{pull}"
        for atom in one.atoms:
            said = "not " * atom.negated + _triple(atom, found.names) + _judged(atom)
            yield f"    {atom.role}  {atom.score:.6f}  {said}" + " [this]" * (
                atom.belief_id == found.belief_id
            )
    if rest.groundings:
        sums = (
            f", with stiffness {rest.stiffness:.6g} and stiffness * target {rest.stiffness_times_target:.6g}"
        )
        yield f"  Left out by --top: {rest.groundings:,}"
        yield f"    {rest.strained:,} strained{sums * bool(rest.strained)}"


def _model(model: Prediction, labelled: bool) -> Iterator[str]:
    chance = f"{model.chance_true:.1%} = 1 / (1 + exp({-model.logit:.3f}))"
    yield f"The model's chance that it is true{', which its label overrules' * labelled}: {chance}"
    yield f"  {'Logit':>7} = {'coefficient':>11} * ({'value':>7} - {'mean':>7})"
    yield f"  {model.baseline:+7.3f}{'':38}a typical belief of its predicate"
    for t in model.terms:
        if t.contribution:
            product = f"{t.coefficient:11.3f} * ({t.value:7.3f} - {t.mean:7.3f})"
            yield f"  {t.contribution:+7.3f} = {product}   {t.feature}"


def suspect_lines(found: Suspects) -> Iterator[str]:
    yield (
        f"Release {found.release}, audit {found.audit}: {len(found.suspects):,} of {found.judged_false:,} "
        f"beliefs that people judged false and {found.predicted:,} that the model doubts most"
    )
    if not found.batches:
        yield "No batch has closed, so the chances are mostly the model's priors."
    yield f"{'Rank':>5}  {'False':>6}  Belief, and why"
    for one in found.suspects:
        judged = one.label == "false"
        chance = "judged" if judged else percent(one.chance_false, 0)
        yield f"{one.rank:5}  {chance:>6}  {_triple(one, found.names)}  {one.belief_id}"
        if not judged:
            yield " " * 17 + one.reason


def slices_lines(found: Slices) -> Iterator[str]:
    about = f"Release {found.release}, audit {found.audit}"
    if not found.slices:
        yield f"{about}: in {counted(found.labels, 'label')}, no slice has more errors than chance explains."
        yield "More labels, or more columns in the graph, may show one."
        return
    yield f"{about}: {counted(len(found.slices), 'slice')} in {counted(found.labels, 'label')}"
    for one in found.slices:
        yield from slice_lines(one, found.names)
    yield f"The {100 * found.confidence:g}% intervals allow for the search. Slices may overlap."


def slice_lines(one: Slice, names: dict[str, str]) -> Iterator[str]:
    shares = f"{percent(one.graph_share, 0)} of the beliefs, {percent(one.error_share, 0)} of the errors"
    yield f"{one.rank}. {one.condition}: {shares}"
    yield (
        f"   Accuracy  {percent(one.accuracy)} ({percent(one.low)} to {percent(one.high)}), "
        f"from {counted(one.labels, 'label')} of {counted(one.beliefs, 'belief')}"
    )
    yield f"   Audit it  {where_arguments(one.where)}"
    for i, example in enumerate(one.examples):
        yield f"   {'' if i else 'False':10}{_triple(example, names)}  {example.belief_id}"
