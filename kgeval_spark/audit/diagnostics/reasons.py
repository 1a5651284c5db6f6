"""Why a belief is suspect, in words: the terms of the model that count most against it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from kgeval_spark.audit.diagnostics.accumulators import RuleEvidence
from kgeval_spark.audit.diagnostics.lookup import BeliefLookup
from kgeval_spark.estimation.predictions import Predictions, logistic
from kgeval_spark.estimation.rows import (
    COLUMN_PREFIX,
    FEATURE_UNIT,
    JUDGE_FEATURES,
    LOG_COST,
    MISSING_PREFIX,
    ONTOLOGY_SIGNAL,
    SIGNAL_PREFIX,
    SUBJECT_SIGNAL,
    ColumnFeature,
    Rows,
    Summary,
)
from kgeval_spark.estimation.strategies.base import Strategy
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.release.release import Release
from kgeval_spark.results.wording import counted

_MOST_CAUSES = 3
_LEAST_TERM = 0.05
_LEAST_SHARE = 0.25
"""A further cause is given if its term is at least this share of the first's."""
_JUDGE, _UNJUDGED = JUDGE_FEATURES[:2]
_LONGEST_TERM = 120
_COUNTS = {
    "fan_out": "Beliefs of {predicate} with its subject",
    "fan_in": "Beliefs of {predicate} with its object",
    "subject_size": "Beliefs about its subject",
}
_TIES = {
    "support": ("No rule supports it", "The rules that support it"),
    "implies": ("It implies no other belief", "The rules by which it implies others"),
    "conflicts": ("It is in no conflict", "The rules by which it conflicts"),
}


@dataclass(frozen=True)
class Reason:
    cause: str
    reason: str
    rule_id: int | None = None
    other_belief_id: str | None = None


JUDGED = Reason("label", "People judged it false.")


def causes_of(chances: Predictions, summary: Summary, rows: Rows) -> list[list[str]]:
    """Return for each belief what sets it below the scope's average belief, the weightiest first."""
    groups = [_cause(name) for name in chances.names]
    causes = list(dict.fromkeys(groups))
    weakness = chances.baselines - chances.baselines @ summary.beliefs / summary.size
    terms = chances.terms(rows) @ (np.array(groups)[:, None] == np.array(causes))
    terms, causes = np.column_stack([terms, weakness[rows.predicate_id]]), [*causes, "predicate"]
    bars = np.minimum(terms.min(axis=1, initial=0) * _LEAST_SHARE, -_LEAST_TERM)
    worst = np.argsort(terms, axis=1, kind="stable")[:, :_MOST_CAUSES]
    return [[causes[k] for k in worst[i] if terms[i, k] <= bars[i]] for i in range(len(rows))]


def _cause(feature: str) -> str:
    if feature in JUDGE_FEATURES:
        return _JUDGE
    if of_column := ColumnFeature.named(feature):
        return COLUMN_PREFIX + of_column.column
    if feature.startswith(MISSING_PREFIX):
        return SIGNAL_PREFIX + feature.removeprefix(MISSING_PREFIX)
    return feature.removeprefix("has_")


class Reasons:
    def __init__(
        self,
        release: Release,
        lookup: BeliefLookup,
        chances: Predictions,
        strategy: Strategy,
        witnesses: RuleEvidence,
    ) -> None:
        self._release, self._lookup, self._chances, self._names = (
            release,
            lookup,
            chances,
            lookup.names(),
        )
        self._kept, self._pushes = witnesses.kept, witnesses.pushes()
        self._witnesses = {"score": witnesses.pressing(), "conflicts": witnesses.clashing()}
        self._labels = strategy.by_predicate(chances.labelled)
        self._false = strategy.by_predicate(chances.labelled, 1 - chances.labels.scores)

    def of(self, rows: Rows, causes: list[list[str]], rivals: Mapping[int, int]) -> Iterator[Reason]:
        chances = self._chances
        values, means = (
            (chances.values(rows) / FEATURE_UNIT).tolist(),
            (chances.means / FEATURE_UNIT).tolist(),
        )
        for node, p, value, own in zip(
            rows.node.tolist(), rows.predicate_id.tolist(), values, causes, strict=True
        ):
            features = dict(zip(chances.names, zip(value, means[p], strict=True), strict=True))
            # Two causes may rest on one grounding, which is told once.
            found = [self._witnesses.get(cause, {}).get(node) for cause in own]
            parts = [
                self._by_rule(cause, node, place)
                if place is not None
                else self._plain(cause, node, p, features)
                for i, (cause, place) in enumerate(zip(own, found, strict=True))
                if place is None or place not in found[:i]
            ]
            if all(part.rule_id is None for part in parts):
                parts = [*self._rivalry(node, p, rivals.get(node)), *parts]
            parts = parts or [Reason("none", f"Nothing sets it apart. {self._predicate(p)}")]
            cited = next((part for part in parts if part.rule_id is not None), parts[0])
            text = " ".join(part.reason for part in parts)
            yield Reason(own[0] if own else "none", text, cited.rule_id, cited.other_belief_id)

    def _rivalry(self, node: int, p: int, rival: int | None) -> Iterator[Reason]:
        """A belief that it cannot well stand beside is the most useful fact, whatever the model weighs."""
        kept, place = self._kept, self._witnesses["conflicts"].get(node)
        # A conflict with a belief that was judged false says nothing against it.
        if place is not None and self._chances.labels.at(kept.nodes[kept.atoms(place)]).all():
            yield self._by_rule("conflicts", node, place)
        elif rival is not None:
            usual = f"one value is usual for {self._term(self._release.predicates[p])}"
            yield Reason("fan_out", f"Its subject also has {self._belief(rival)}, where {usual}.")

    def _by_rule(self, cause: str, node: int, place: int) -> Reason:
        kept, atoms = self._kept, self._kept.atoms(place)
        head, *body = nodes = kept.nodes[atoms].tolist()
        rule_id, others = int(kept.rule_ids[place]), [n for n in dict.fromkeys(body) if n != node]
        if kept.signs[atoms][0] < 0:
            text = f"It implies {self._belief(head)}" + ", given " * bool(others)
        else:
            text, others = "It conflicts with ", [head] * (head != node) + others
        rule = self._release.rules[rule_id]["rule"].partition(": ")[2].removesuffix(" ^2")
        denied = {n for n, negated in zip(body, kept.negated[atoms][1:], strict=True) if negated}
        said = " and ".join("not " * (n in denied) + self._belief(n) for n in others)
        text += f"{said}, by the rule {rule}."
        pushes = {n: push for n, push in zip(nodes, self._pushes[atoms], strict=True) if n != node}
        return Reason(cause, text, rule_id, *self._lookup.ids([max(pushes, key=pushes.__getitem__)]))

    def _plain(self, cause: str, node: int, p: int, features: dict[str, tuple[float, float]]) -> Reason:
        """`features` has the belief's value of each, and the mean for its predicate."""
        if cause == "predicate":
            return Reason(cause, self._predicate(p))
        if cause.startswith(COLUMN_PREFIX):
            return Reason(cause, self._column(cause, p, features))
        predicate, (value, mean) = self._term(self._release.predicates[p]), features[cause]
        usual = f"is usual for {predicate}"
        ranks = f"at percentile {_percentile(value)}, where {_percentile(mean)}"
        if cause == "score":
            text = f"The labels move its score to {self._score(node):.2f}."
        elif cause in _COUNTS:
            what = _COUNTS[cause].format(predicate=predicate)
            text = f"{what}: {_count(value)}, where {math.exp(mean):,.1f} {usual}."
        elif cause in _TIES and not features[f"has_{cause}"][0]:
            text = (
                f"{_TIES[cause][0]}, unlike {features[f'has_{cause}'][1]:.0%} of the beliefs of {predicate}."
            )
        elif cause in _TIES:
            text = f"{_TIES[cause][1]} weigh {math.expm1(value):,.1f}, where {math.expm1(mean):,.1f} {usual}."
        elif cause == LOG_COST:
            text = f"It costs about {math.exp(value):.2g} to check, where {math.exp(mean):.2g} {usual}."
        elif cause == _JUDGE and features[_UNJUDGED][0]:
            text = "The model judge has not read it."
        elif cause == _JUDGE:
            text = f"The model judge doubts it {'more' if value < mean else 'less'} than {usual}."
        elif cause == SIGNAL_PREFIX + ONTOLOGY_SIGNAL and value < 0:
            text = "It breaks a constraint of the ontology."
        elif cause == SUBJECT_SIGNAL:
            text = f"Its subject's signals are {ranks} {usual}."
        elif not cause.startswith(SIGNAL_PREFIX):
            text = f"Its {cause} is {value:.2f}, where {mean:.2f} {usual}."
        elif features[MISSING_PREFIX + (signal := cause.removeprefix(SIGNAL_PREFIX))][0]:
            text = f"It lacks the signal {signal}."
        else:
            text = f"Its signal {signal} is {ranks} {usual}."
        return Reason(cause, text)

    def _column(self, cause: str, p: int, features: dict[str, tuple[float, float]]) -> str:
        """Word the column's feature that counts most against the belief."""
        weights = dict(zip(self._chances.names, self._chances.coefficients, strict=True))
        terms = {
            n: (value - mean) * weights[n] for n, (value, mean) in features.items() if _cause(n) == cause
        }
        name = min(terms, key=terms.__getitem__)
        feature, (value, mean) = ColumnFeature.named(name), features[name]
        assert feature
        its, predicate = f"Its column {feature.column}", self._term(self._release.predicates[p])
        usual = f"is usual for {predicate}"
        if feature.kind == "count":
            values = counted(round(math.expm1(value)), "value")
            return f"{its} has {values}, where {math.expm1(mean):,.1f} {usual}."
        if feature.kind == "number":
            return f"{its} is at percentile {_percentile(value)}, where {_percentile(mean)} {usual}."
        has, lacks = (
            (f"has {feature.value}", f"lacks {feature.value}") if feature.value else ("is empty", "is filled")
        )
        return (
            f"{its} {has if value else lacks}, unlike {abs(value - mean):.0%} of the beliefs of {predicate}."
        )

    def _predicate(self, p: int) -> str:
        name, labels = self._term(self._release.predicates[p]), self._labels[p]
        guess = f"a typical one is {1 - logistic(self._chances.baselines[p]):.0%} likely to be false"
        if not labels:
            return f"No belief of {name} is labelled; {guess}."
        return (
            f"Labelled beliefs of {name} are false in {self._false[p]:,.0f} of {labels:,.0f} cases; {guess}."
        )

    def _belief(self, node: int) -> str:
        belief, score = self._lookup.belief(node), self._score(node)
        said = f"({', '.join(self._term(belief[part]) for part in TRIPLE)})"
        if belief["label"] in ("true", "false"):
            return f"{said} [judged {belief['label']}]"
        return said if score == 0.5 else f"{said} [score {score:.2f}]"

    def _score(self, node: int) -> float:
        return float(self._chances.scores.at(np.array([node]))[0])

    def _term(self, term: str) -> str:
        name = self._names.get(term, term)
        half = _LONGEST_TERM // 2  # an IRI is told from others by its end
        return name if len(name) <= _LONGEST_TERM else f"{name[: half - 3]}...{name[-half:]}"


def _count(logged: float) -> str:
    """The stored logarithm is exact only for small counts."""
    count = round(math.exp(logged))
    return f"about {count:,}" if count > FEATURE_UNIT else str(count)


def _percentile(rank: float) -> int:
    return round(50 * (rank + 1))
