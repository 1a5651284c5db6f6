"""What asking costs."""

import math
from bisect import bisect
from collections.abc import Sequence

from kgeval_spark.estimation.observations import Draw, Observations
from kgeval_spark.estimation.rows import Summary
from kgeval_spark.estimation.settings import Cost, Settings

SUBJECT_SECONDS = 45
BELIEF_SECONDS = 25


def seconds(draws: Sequence[Draw]) -> int:
    """Each person who is first asked about a subject reads up on it."""
    firsts = {draw.subject_key: draw.votes for draw in reversed(draws)}
    return SUBJECT_SECONDS * sum(firsts.values()) + BELIEF_SECONDS * sum(draw.votes for draw in draws)


def spent(draws: Sequence[Draw], cost: Cost) -> float:
    """In the cost's units: seconds, votes, or those of the cost file."""
    if cost == "entity":
        return seconds(draws)
    return sum(draw.votes * (draw.cost if cost == "given" else 1) for draw in draws)


def spent_in_all(observed: Observations, cost: Cost, expert_price: float = 1) -> float:
    """An extra vote is by someone who is new to the subject."""
    extra = (vote_cost(draw, cost, expert_price) for draw in (*observed.extra, *observed.second_looks))
    return spent(observed.asked, cost) + sum(extra)


def vote_cost(extra: Draw, cost: Cost, expert_price: float) -> float:
    return spent([extra], cost) * (expert_price if extra.role == "second_look" else 1)


def money_spent(observed: Observations, settings: Settings) -> float:
    """In the budget's units."""
    return round(spent_in_all(observed, settings.cost, settings.expert_price) * (settings.price or 1.0), 9)


def budget_left(observed: Observations, settings: Settings) -> float:
    """In the cost's units."""
    if settings.budget is None:
        return math.inf
    return settings.budget / (settings.price or 1) - spent_in_all(
        observed, settings.cost, settings.expert_price
    )


def marginal_costs(asked: Sequence[Draw], new: Sequence[Draw], cost: Cost) -> list[float]:
    """Return what one vote on each new draw adds."""
    if cost != "entity":
        return [draw.cost if cost == "given" else 1 for draw in new]
    seen, costs = {draw.subject_key for draw in asked}, list[float]()
    for draw in new:
        costs.append(BELIEF_SECONDS + SUBJECT_SECONDS * (draw.subject_key not in seen))
        seen.add(draw.subject_key)
    return costs


def affordable(asked: Sequence[Draw], new: Sequence[Draw], cost: Cost, budget: float) -> int:
    """Return how many of the new draws, in their order, the budget that is left pays for."""
    limit = spent(asked, cost) + budget + 1e-9
    return bisect(range(1, len(new) + 1), limit, key=lambda count: spent([*asked, *new[:count]], cost))


def usual(summary: Summary, cost: Cost, asked: Sequence[Draw]) -> float:
    """What a vote has cost so far, or else a guess."""
    if asked:
        return spent(asked, cost) / sum(draw.votes for draw in asked)
    by_slice = BELIEF_SECONDS + SUBJECT_SECONDS * summary.slices / summary.size
    return {"entity": by_slice, "flat": 1, "given": (summary.least_cost * summary.most_cost) ** 0.5}[cost]


def cheapest(summary: Summary, cost: Cost) -> float:
    return {"entity": BELIEF_SECONDS, "flat": 1, "given": summary.least_cost}[cost]


def dearest(summary: Summary, cost: Cost) -> float:
    """The most that one more vote can cost."""
    return {"entity": SUBJECT_SECONDS + BELIEF_SECONDS, "flat": 1, "given": summary.most_cost}[cost]
