"""How many people are asked about each belief of a batch."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from kgeval_spark.estimation.costs import marginal_costs
from kgeval_spark.estimation.observations import Draw, Observations, Tally
from kgeval_spark.estimation.response_error.consensus import MIN_REPEATED
from kgeval_spark.estimation.settings import MAX_VOTES, Settings
from kgeval_spark.hashing import salt_of

Voter = Literal["checker", "expert"]
MAX_TIE_BREAKS = 3
"""After so many more people have left a belief open, others are unlikely to know."""
_OFTEN_SPLIT = 0.08
_LOOK_RESERVE = 0.4
"""The share of the answers for whose second look the budget is held back."""
_TIE_RESERVE = 0.5
"""Held back for each belief with an even number of votes. Even guessers tie only half the time."""


def for_these_checkers(settings: Settings, observed: Observations) -> Settings:
    """Where checkers often disagree, a second vote narrows the interval more than another belief does."""
    if not settings.overlaps_unasked:
        return settings
    split = [bool(t.true and t.false) for t in observed.own_tallies.values() if t.true + t.false > 1]
    often = sum(split) >= _OFTEN_SPLIT * max(len(split), MIN_REPEATED)
    return settings.model_copy(update={"overlap": 1.0}) if often else settings


def least_votes(settings: Settings) -> float:
    """What the budget must hold for one more belief."""
    return 1 if settings.allocation == "paper" else _with_ties(settings.votes) + _looks(settings)


def usual_votes(settings: Settings) -> float:
    overlap = settings.overlap_share
    return (1 - overlap) * least_votes(settings) + overlap * _with_ties(settings.votes + 1) + _looks(settings)


def next_voter(tally: Tally, tries: int, settings: Settings, checker_free: bool) -> Voter | None:
    """Say who is asked about a belief that its votes have left tied or unsure, if anyone is.

    `checker_free` is whether one of the named checkers has not judged it.
    """
    if tally.answer is not None or not tally.true + tally.unsure or tries >= MAX_TIE_BREAKS:
        return None
    if tally.tied and (checker_free or not settings.workers):
        return "checker"
    if settings.has_second_look:  # which takes in all such beliefs
        return None
    if tally.experts < len(settings.experts):
        return "expert"
    # Those who ask for repeated votes know that a tie needs somebody else.
    repeats = settings.votes > 1 or settings.overlap
    return "checker" if checker_free or (tally.tied and repeats) else None


def with_votes(draws: Sequence[Draw], asked: Sequence[Draw], settings: Settings, budget: float) -> list[Draw]:
    """Give each new belief its votes. The budget must pay for the least; more come while it lasts."""
    paper = settings.allocation == "paper"
    if not (paper or settings.overlap_share or settings.votes > 1):
        return list(draws)
    new, least = [draw for draw in draws if draw.role != "reused"], 1 if paper else settings.votes
    costs = marginal_costs(asked, new, settings.cost)
    wanted = _by_gain(asked, new, costs, settings) if paper else _with_overlap(asked, new, settings)
    left, votes = budget - least * sum(costs), {}
    for draw, cost, count in zip(new, costs, wanted, strict=True):
        more = int(max(min(count - least, (left + 1e-9) / cost), 0))
        votes[draw.node], left = least + more, left - more * cost
    return [replace(draw, votes=votes.get(draw.node, 1)) for draw in draws]


def error_bound(votes: Iterable[int], worker_error: float) -> float:
    """Theorem 3 of Ojha and Talukdar: at most so many of the majorities are expected to be wrong."""
    margin = max(0.5 - worker_error, 0)
    return sum(min(2 * math.exp(-2 * count * margin**2), 1) for count in votes)


def _looks(settings: Settings) -> float:
    return _LOOK_RESERVE * settings.expert_price * settings.has_second_look


def _with_ties(votes: int) -> float:
    return votes + _TIE_RESERVE * (votes % 2 == 0)


def _with_overlap(asked: Sequence[Draw], new: Sequence[Draw], settings: Settings) -> list[int]:
    """Whole subjects are chosen, as a second person must read up on each."""
    shared = sum(draw.votes > settings.votes for draw in asked)
    least = MIN_REPEATED * settings.overlaps_unasked  # or an early result could not show the errors
    room, chosen = max(settings.overlap_share * (len(asked) + len(new)), least) - shared, set()
    subjects = sorted((draw.subject_key for draw in new), key=lambda key: salt_of(settings.seed, key))
    if room >= 0.5:
        chosen = set(subjects[: int(room + 0.5)])
    return [settings.votes + (draw.subject_key in chosen) for draw in new]


def _by_gain(
    asked: Sequence[Draw], new: Sequence[Draw], costs: Sequence[float], settings: Settings
) -> list[int]:
    """Their appendix A.1: floor(B i (1 - gamma) / (c i_max)). `votes` may stand for B (1 - gamma) / c."""
    largest = max(draw.gain or 0 for draw in (*asked, *new)) or 1
    most, wanted = len(settings.workers) or MAX_VOTES, []
    for draw, cost in zip(new, costs, strict=True):
        top: float = settings.votes
        if settings.gamma is not None and settings.budget:
            top = settings.budget / (settings.price or 1) * (1 - settings.gamma) / cost
        wanted.append(min(int(top * (draw.gain or 0) / largest + 1e-9), most))
    return wanted
