"""What an audit sets out to learn, and whether it has."""

import math
from dataclasses import dataclass
from typing import Literal

from kgeval_spark.estimation.estimators.intervals import Interval
from kgeval_spark.estimation.estimators.sequential import accuracy_bounds, change_bounds
from kgeval_spark.estimation.settings import Settings

Verdict = Literal["pass", "fail", "undecided"]
Reason = Literal["margin", "gate", "unsure"]
_ROUNDING = 1e-9
_GATE_WIDENING = 1.6
"""About the most by which a gate's bounds are wider than a fixed interval."""


@dataclass(frozen=True)
class Precision:
    """What the closed batches show, or what more of them would."""

    accuracy: Interval
    labels: int  # that stand for others
    looks: int  # the times that it could be looked at
    enough: bool  # labels to trust a narrow interval
    change: Interval | None = None  # since the baseline
    enough_changed: bool = True
    loss: Interval | None = None  # the gate's bounds on it, unless labels can no longer decide that


def verdict_of(bounds: Interval | None, bar: float) -> Verdict:
    if bounds is None:
        return "undecided"
    return "pass" if bounds.low >= bar - _ROUNDING else "fail" if bounds.high < bar else "undecided"


def overall(verdicts: list[Verdict]) -> Verdict:
    return "fail" if "fail" in verdicts else "undecided" if "undecided" in verdicts else "pass"


def gate(settings: Settings, known: Precision) -> list[tuple[Interval | None, float]]:
    """Return the bounds and the bar of each of the gate's conditions."""
    conditions: list[tuple[Interval | None, float]] = []
    if settings.min_accuracy is not None:
        bounds = accuracy_bounds(known.accuracy, known.looks, settings.confidence)
        conditions.append((bounds, settings.min_accuracy))
    if settings.max_drop is not None:
        change = known.change and change_bounds(known.change, known.labels, known.looks, settings.confidence)
        conditions.append((change, -settings.max_drop))
    if settings.max_loss is not None:
        conditions.append((known.loss and _negated(known.loss), -settings.max_loss))
    return conditions


def loss_verdict(low: float, high: float, most: float) -> Verdict:
    return verdict_of(_negated(Interval(low, low, high)), -most)


def loss_wanted(settings: Settings, loss: Interval | None) -> bool:
    """Whether labels should go to the removed beliefs, before all others."""
    if settings.objective != "gate" or settings.max_loss is None or loss is None:
        return False
    return loss_verdict(loss.low, loss.high, settings.max_loss) == "undecided"


def _negated(loss: Interval) -> Interval:
    return Interval(-loss.value, -loss.high, -loss.low)


def reached(settings: Settings, known: Precision) -> Reason | None:
    """Return why no more labels are needed, if none are."""
    narrow = _narrow(known.accuracy, settings.margin) if known.enough else None
    reasons: list[Reason | None] = [narrow]
    if settings.objective == "change":
        reasons.append(_change_reached(settings, known))
    if settings.objective == "gate":
        conditions = gate(settings, known)
        verdicts = [verdict_of(*condition) for condition in conditions]
        if overall(verdicts) != "undecided":
            return "gate"
        # With no release to fall from, this one is measured for the next to fall from.
        fixed = [
            *[known.accuracy] * (settings.min_accuracy is not None),
            *[known.change] * (settings.max_drop is not None),
            None,
        ]
        reasons = [
            narrow if now is None else _out_of_reach(now, bar, settings.margin)
            for now, (_, bar), verdict in zip(fixed, conditions, verdicts, strict=False)
            if verdict == "undecided"
        ]
        if loss_wanted(settings, known.loss):
            return None
    return None if None in reasons else "unsure" if "unsure" in reasons else "margin"


def change_wanted(settings: Settings, known: Precision) -> bool:
    """Whether labels should still go to the change, before the accuracy."""
    if settings.objective != "gate":
        return settings.objective == "change" and not _change_reached(settings, known)
    return (
        settings.max_drop is not None
        and bool(known.change)
        and verdict_of(*gate(settings, known)[settings.min_accuracy is not None]) != "pass"
    )


def _change_reached(settings: Settings, known: Precision) -> Reason | None:
    if known.change is None:
        return "margin"
    return (
        _narrow(known.change, min(settings.change_margin, settings.margin)) if known.enough_changed else None
    )


def allowed_chance(now: Interval, margin: float) -> float:
    """Return how far `Interval.reducible` has to fall. Four times the labels is the most that is asked."""
    left = math.sqrt(max(max(margin - now.unsure_width / 2, 0) ** 2 - now.floor**2, 0))
    return left if left >= margin / 2 else max(margin, now.unsure_width / 4, now.floor / 3)


def _narrow(now: Interval, margin: float) -> Reason | None:
    if not margin:
        return None
    if (now.high - now.low) / 2 <= margin + _ROUNDING:
        return "margin"
    allowed = allowed_chance(now, margin)
    stuck = allowed >= margin and now.unsure_width + now.floor > 0
    return "unsure" if stuck and now.reducible <= allowed else None


def _out_of_reach(now: Interval, bar: float, margin: float) -> Reason | None:
    """A bar inside what would be left of the bounds, after any number of labels, is never cleared."""
    left = now.narrowed(math.inf)
    down, up = left.by_chance
    below, above = left.open_below + _GATE_WIDENING * down, left.open_above + _GATE_WIDENING * up
    within = now.value - below < bar < now.value + above
    return "unsure" if within and now.reducible <= max(margin, (below + above) / 4) else None
