"""What the terminal and the report say of the true beliefs that a release gained and lost."""

from collections.abc import Iterator

from kgeval_spark.results.releases import Comparison
from kgeval_spark.results.wording import Caveat, counted


def turnover_sentences(found: Comparison) -> Iterator[Caveat]:
    """Nothing is said of a side on which no belief differs."""
    for topic, verb, beliefs, value, low, high in (
        ("Gained", "added", found.added, found.true_gained, found.true_gained_low, found.true_gained_high),
        ("Lost", "removed", found.removed, found.true_lost, found.true_lost_low, found.true_lost_high),
    ):
        if low is None or high is None or not (beliefs or high):
            continue
        if low == high:
            yield topic, f"The release {verb} {counted(low, 'true belief')}."
        elif value is None:
            yield topic, f"The release {verb} {low:,} to {high:,} true beliefs. No sample says more yet."
        else:
            interval = f"{100 * found.confidence:g}% interval {low:,} to {high:,}"
            yield topic, f"The release {verb} about {counted(value, 'true belief')} ({interval})."
