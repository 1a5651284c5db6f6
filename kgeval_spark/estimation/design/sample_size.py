"""How many more labels an interval needs, and how to spread them over rounds."""

import math
from collections.abc import Callable

from kgeval_spark.estimation.estimators.des_raj import Estimate
from kgeval_spark.estimation.estimators.intervals import size_for
from kgeval_spark.estimation.goal import allowed_chance

MIN_SAMPLED = 30
"""Fewer labels say too little about their own spread to stop on."""
USUAL_ACCURACY = 0.85
LEAST_BATCH = 10


def labels_needed(
    now: Estimate, unknown: int, margin: float, confidence: float, accuracy: float | None = None
) -> int:
    """Assume that the accuracy, and what a label is worth, stay as they look now."""
    share = next(a for a in (accuracy, now.accuracy, USUAL_ACCURACY) if a is not None)
    population = unknown + now.sampled
    worth = now.effective * unknown / population / now.sampled if now.sampled >= LEAST_BATCH else 1.0

    def total_for(reach: float) -> float:
        # With n of N labelled, the effective size is worth * n / (1 - n / N).
        return 1 / (worth / size_for(share, reach, confidence) + 1 / population)

    skipped = 0.0
    if found := now.interval:
        margin, skipped = margin and allowed_chance(found, margin), found.skipped_width
    total = total_for(margin)
    # Skipped beliefs use up part of the margin, and less of it as answered ones outnumber them.
    while skipped > 1e-9 and total < total_for(margin - skipped / 2 * now.sampled / total) - 1:
        total *= 1.02
    return min(unknown, max(math.ceil(max(total, MIN_SAMPLED) - 1e-9) - now.sampled, 1))


def batch_size(
    now: Estimate, unknown: int, margin: float, confidence: float, rounds_left: int, most: int
) -> int:
    if rounds_left > 1:
        needed = min(labels_needed(now, unknown, margin, confidence), most)
        return math.ceil(needed / rounds_left)
    # The last round has to be enough even if the graph is somewhat worse than it looks.
    worse = 0.5
    if now.accuracy is not None and now.low is not None and now.high is not None:
        worse = (now.accuracy + min(max(0.5, now.low), now.high)) / 2
    return labels_needed(now, unknown, margin, confidence, worse)


def labels_until(reached: Callable[[int], bool], unknown: int) -> int:
    """Return about the fewest more labels that reach a goal, or all that there are."""
    more = 1
    while more < unknown and not reached(more):
        more += 1 + more // 10
    return min(more, unknown)


def gate_batch_size(needed: int, asked: int) -> int:
    """An early estimate says little of how near the bar is, so the sample grows by half at the most."""
    return max(min(needed, max(asked // 2, MIN_SAMPLED)), LEAST_BATCH, asked // 10)
