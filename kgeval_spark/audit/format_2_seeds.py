"""Format 2 stored the seeds of the paper's strategies without their chances, which were even."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from kgeval_spark.arrays import locate
from kgeval_spark.estimation.design.frame import Frame, Unit, take_units
from kgeval_spark.estimation.design.sample_size import USUAL_ACCURACY
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.observations import Draw, Observations


def with_seed_weights(draws: Sequence[Draw], engine: Engine) -> list[Draw]:
    found = list[Draw]()
    for (_, bare), same in groupby(draws, lambda draw: (draw.batch, draw.role == "seed" and not draw.weight)):
        own = list(same)
        found += _weighted(own, found, engine) if bare else own
    return found


def _weighted(seeds: list[Draw], earlier: list[Draw], engine: Engine) -> list[Draw]:
    population, size = engine.summary.size, len(seeds)
    if size >= (unknown := population - len(earlier)):
        return seeds
    rows = engine.rows(nodes := np.array([draw.node for draw in seeds]))
    units = (
        Unit(rows.take(i), np.full(1, USUAL_ACCURACY), 1, 1) for i in locate(rows.node, nodes)[0][:, None]
    )
    start = Observations(earlier).drawn
    frame = Frame(seeds[0].batch, size, start, size, population, unknown, unknown * USUAL_ACCURACY, 1)
    pairs = zip(seeds, take_units(units, frame), strict=True)
    return [replace(new, role="seed", votes=old.votes) for old, new in pairs]
