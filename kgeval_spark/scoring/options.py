"""The checked settings of a scoring."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from kgeval_spark.errors import KgevalError

MAX_OUTPUTS = 20
MAX_TAUS = 21
TERM_TAU, CLASS_TAU = 0.4, 1.0
TERM_SWEEP = ("0", "0.1", "0.2", "0.3", "0.4", "0.5")
CLASS_SWEEP = ("0", "0.2", "0.4", "0.6", "0.8", "1")

Share = float | str | Fraction


@dataclass(frozen=True)
class ScoringOptions:
    tau: Fraction
    taus: list[Fraction]  # of the sweep, with tau
    confidence: float
    seed: int

    @classmethod
    def of(cls, tau: Share, sweep: str | Iterable[Share], confidence: float, seed: int) -> "ScoringOptions":
        own = _threshold("--tau", tau)
        listed = sweep.replace(",", " ").split() if isinstance(sweep, str) else sweep
        taus = sorted({own, *(_threshold("--sweep", one) for one in listed)})
        if len(taus) > MAX_TAUS:
            raise KgevalError(f"--sweep takes at most {MAX_TAUS} thresholds, counting --tau.")
        if not 0.5 <= confidence <= 0.99:
            raise KgevalError(f"--confidence must be from 0.5 to 0.99, and is {confidence}.")
        if seed < 0:
            raise KgevalError(f"--seed must be 0 or more, and is {seed}.")
        return cls(own, taus, confidence, seed)


def _threshold(flag: str, given: Share) -> Fraction:
    """0.4 means 2/5, and not the nearest float, which is above it."""
    try:
        value = given if isinstance(given, Fraction) else Fraction(repr(float(given)))
    except (TypeError, ValueError):
        value = None
    if value is None or not 0 <= value <= 1:
        raise KgevalError(f"{flag} takes numbers from 0 to 1, such as 0.4, and was given {given!r}.")
    return value
