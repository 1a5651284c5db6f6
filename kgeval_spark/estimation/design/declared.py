"""Labels from outside the audit that the user declares a simple random sample. They are its batch 0."""

from dataclasses import replace

import numpy as np

from kgeval_spark.estimation.design.frame import Frame, Unit, take_units
from kgeval_spark.estimation.observations import Draw
from kgeval_spark.estimation.rows import Rows


def declared_sample(rows: Rows, population: int) -> list[Draw]:
    """Enter them as reused beliefs that stand for others, with the weights that give their plain mean.

    `rows` are sorted by node, which is a hash, so a file that is sorted by its answers does no harm.
    """
    size = len(rows)
    if size >= population:  # a census stands for nothing else
        columns = rows.node.tolist(), rows.subject_key.tolist(), rows.cost.tolist()
        return [
            Draw(0, node, subject, cost, "reused", 0.5) for node, subject, cost in zip(*columns, strict=True)
        ]
    units = (Unit(rows.take(slice(i, i + 1)), np.full(1, 0.5), 1, 1) for i in range(size))
    frame = Frame(
        batch=0,
        room=size,
        start=0,
        size=size,
        population=population,
        total_weight=population,
        predicted_rest=population / 2,
        typical_unit=1,
    )
    return [replace(draw, role="reused") for draw in take_units(units, frame)]


def undeclared(draw: Draw) -> Draw:
    """Let a belief of batch 0 count for itself alone. Later batches left it out, so it stays a draw."""
    return draw if draw.batch else Draw(0, draw.node, draw.subject_key, draw.cost, "reused")
