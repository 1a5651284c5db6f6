"""The accuracy of a predicate or a group, from its part of the sample that was drawn for the whole."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kgeval_spark.estimation.estimators.des_raj import expansions
from kgeval_spark.estimation.estimators.intervals import wilson
from kgeval_spark.estimation.observations import Draw
from kgeval_spark.estimation.response_error.response import Response


class Member(NamedTuple):
    """A belief that stands for others of its domain."""

    weight: float
    subject: int


@dataclass(frozen=True)
class DomainEstimate:
    accuracy: float | None = None
    low: float | None = None
    high: float | None = None


def sample_of(draws: Sequence[Draw]) -> dict[int, Member]:
    samples = [draw for draw in draws if draw.weight]
    return {
        d.node: Member(w, d.subject_key) for d, w in zip(samples, expansions(samples).tolist(), strict=True)
    }


def estimate_domain(
    response: Response,
    known: Collection[int],
    sample: Mapping[int, Member],
    size: int,
    confidence: float,
    predicted: float | None = None,
) -> DomainEstimate:
    """`known` are those of its `size` beliefs that were asked. The interval trusts no model.

    `predicted` is a model's share of true ones among the others, for the estimate alone.
    """
    values = {node: response.values[node] for node in known if node in response.values}
    true, open_, rest = sum(values.values()), len(known) - len(values), size - len(known)
    total = sum(sample[node].weight for node in known if node in sample)
    weights = {node: sample[node].weight / total for node in known if node in sample}
    answered = sum(weight for node, weight in weights.items() if node in values)
    least = sum(weight * values.get(node, 0) for node, weight in weights.items())
    if predicted is None and not (answered or (values and not rest)):
        return DomainEstimate()
    share = predicted if predicted is not None else least / answered if answered else true / len(values)

    ends, low, high = (0.0, 1.0), 0.0, float(rest)
    if weights and rest:
        # A domain has too few labels to show how alike one subject's are, so they count as one.
        subjects: dict[int, float] = defaultdict(float)
        for node, weight in weights.items():
            subjects[sample[node].subject] += weight
        # The rest is a sample too, and a small one may differ from its source.
        count = 1 / (sum(part**2 for part in subjects.values()) + 1 / rest)
        ends = _share(least), _share(least + 1 - answered)
        low = min(math.floor(wilson(ends[0], count, confidence)[0] * rest + 0.5), ends[0] * rest)
        high = max(math.ceil(wilson(ends[1], count, confidence)[1] * rest - 0.5), ends[1] * rest)
    doubt = response.doubt({node: 1 + rest * weights.get(node, 0) for node in values})
    low = true + ends[0] * rest - math.hypot(ends[0] * rest - low, doubt.below) - doubt.open_below
    high = true + open_ + ends[1] * rest + math.hypot(high - ends[1] * rest, doubt.above) + doubt.open_above
    accuracy = _share((true + (rest + open_) * _share(share)) / size)
    return DomainEstimate(accuracy, min(_share(low / size), accuracy), max(_share(high / size), accuracy))


def _share(value: float) -> float:
    return min(max(value, 0.0), 1.0)
