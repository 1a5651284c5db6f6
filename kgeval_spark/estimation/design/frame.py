"""Turn units in key order into a batch's draws, each with its chance and its weight in the estimate."""

from collections.abc import Iterable
from dataclasses import dataclass

from kgeval_spark.arrays import Floats
from kgeval_spark.estimation.observations import Draw
from kgeval_spark.estimation.rows import Rows


@dataclass(frozen=True)
class Unit:
    rows: Rows  # the members that may be asked, in a random order
    predictions: Floats
    members: int  # all that are not known yet
    weight: int
    expansions: Floats | None = None  # how many beliefs each member stands for in the working sample


@dataclass(frozen=True)
class Frame:
    """What is fixed about a batch before any of it is drawn."""

    batch: int
    room: int
    start: int  # the labels drawn before this batch
    size: int  # the labels that its sample counts for, whatever the answers so far
    population: int  # the beliefs in scope
    total_weight: int
    predicted_rest: float
    typical_unit: float
    variance: float = 0.0  # of the working sample's accuracy


def take_units(units: Iterable[Unit], frame: Frame) -> list[Draw]:
    """Fill the room exactly.

    How many units that takes is random, so each unit's weight is a share of what the earlier ones left,
    set before it is seen. The shares sum to the batch's fixed weight, which keeps the estimate unbiased.
    """
    draws: list[Draw] = []
    room, undrawn = frame.room, frame.total_weight
    end = frame.start + frame.size
    left = _mass(frame.start, end, frame.population)
    for number, unit in enumerate(units):
        if room <= frame.typical_unit or unit.weight == undrawn:
            weight, taken = left, min(len(unit.rows), room)
        else:
            here = end - room
            # The last units are cut short, so the room left holds more of them than its size suggests.
            step = frame.typical_unit * room / (room + (frame.typical_unit - 1) / 2)
            ahead = _mass(here, here + step, frame.population)
            weight = left * ahead / _mass(here, end, frame.population)
            # A unit that does not take all the weight leaves room for one that will.
            taken = min(len(unit.rows), room - 1)
        draws += [
            Draw(
                frame.batch,
                int(unit.rows.node[i]),
                int(unit.rows.subject_key[i]),
                float(unit.rows.cost[i]),
                "sample",
                float(unit.predictions[i]),
                number,
                unit.weight / undrawn,
                taken / unit.members / (1 if unit.expansions is None else float(unit.expansions[i])),
                frame.predicted_rest,
                weight,
                frame_variance=frame.variance or None,
            )
            for i in range(taken)
        ]
        room, undrawn, left = room - taken, undrawn - unit.weight, left - weight
        if not room:
            break
    return draws


def _mass(start: float, end: float, population: int) -> float:
    """The weight of the draws from `start` to `end`. Later ones count for more, as less is left unknown.

    Under equal chances these weights make the estimate the plain sample mean.
    """
    return (end - start) * population**2 / ((population - start) * (population - end))
