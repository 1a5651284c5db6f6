"""Share labels among predicates, so that their estimates' mean error falls fastest."""

import numpy as np

from kgeval_spark.arrays import Floats, Ints

_CHOICES = 24


def allocate(beliefs: Ints, unknown: Ints, chance: Floats, doubt: Floats, labels: int) -> Floats:
    """Return how many of `labels` each predicate should get. `doubt` is the variance of its logit.

    An error falls fastest at a predicate's last beliefs, so each is offered whole runs of labels at a
    price, and the price is set so that all are taken.
    """
    counts = np.unique(np.rint(np.geomspace(1, labels + 1, _CHOICES)) - 1)
    more = np.minimum(counts, unknown[:, None])
    rest, spread = unknown[:, None] - more, (chance * (1 - chance))[:, None]
    rate_variance = spread / (1 / (spread * doubt[:, None]) + more)
    error = np.sqrt(rest**2 * rate_variance + rest * spread) / np.maximum(beliefs, 1)[:, None]

    def taken(price: float) -> Floats:
        return more[np.arange(len(more)), (error + price * more).argmin(1)]

    low, high = 1e-15, 1.0
    for _ in range(24):
        price = (low * high) ** 0.5
        low, high = (price, high) if taken(price).sum() >= labels else (low, price)
    return taken(low)
