"""Run simulations on every core."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from multiprocessing import get_context
from unittest.mock import patch

from stores import Built

import kgeval_spark as kg
from kgeval_spark.estimation import model
from kgeval_spark.estimation.design import working_sample
from kgeval_spark.estimation.scores import Inference
from kgeval_spark.estimation.strategies import assisted, greedy
from kgeval_spark.inference.solver import Solver

_reset = Solver.reset
_SWITCHES = {
    "picks": (assisted, "PICK_BAR", math.inf),
    "scores": (model, "SCORE", (0, 1e-6)),  # with no weight on the scores, nothing is picked either
    "checks": (greedy, "CHECKS_FOR_A_PICK", 0),
    "direction": (Solver, "reset", lambda solver, weights, directed: _reset(solver, weights, False)),
    "working sample": (working_sample, "SAMPLE_SIZE", 10**7),
    "learning": (Inference, "ceilings", lambda *_: ()),
}


@dataclass(frozen=True)
class Job:
    built: Built
    repeats: int
    options: dict
    without: str | None = None


def on_every_core(work: Callable, items: Iterable, chunksize: int = 1) -> Iterator:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        yield from pool.map(work, items, chunksize=chunksize)


def simulate_all(jobs: Sequence[Job]) -> Iterator[kg.Simulation]:
    return on_every_core(_simulate, jobs)


def flags_of(options: dict) -> str:
    words = [
        "--" + name.replace("_", "-") + ("" if value is True else f" {value}")
        for name, value in options.items()
        if value is not None
    ]
    return f"`{' '.join(words)}`" if words else ""


def share(value: float | None) -> str:
    return "none" if value is None else f"{value:.1%}"


def _simulate(job: Job) -> kg.Simulation:
    with patch.object(*_SWITCHES[job.without]) if job.without else nullcontext():
        return kg.simulate(job.built.store, job.built.gold, job.repeats, **job.options)
