"""The `simulate` step: set a simulation up from a store."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from kgeval_spark.audit.options import merged
from kgeval_spark.audit.scope import Conditions, gold_scope
from kgeval_spark.audit.simulation.gold import Gold, preread_gold
from kgeval_spark.audit.simulation.replay import read_replay
from kgeval_spark.audit.simulation.simulator import MAX_REPEATS, Earlier, Simulator, summarise
from kgeval_spark.audit.state import read_status, settings_of
from kgeval_spark.errors import KgevalError
from kgeval_spark.estimation.successive.occasions import EarlierResult, Occasions, Pool
from kgeval_spark.files.inputs import Input
from kgeval_spark.release.release import Nodes, Release, count_of, joined, on_driver
from kgeval_spark.results.auditing import Simulation


def rehearse(
    release: Release,
    audit: str,
    gold: Input,
    repeats: int,
    worker_error: float,
    replay: "Input | None",
    listed: "Input | None",
    where: Conditions,
    options: Mapping[str, Any],
) -> Simulation:
    """An audit that exists lends its options and scope, as far as the call gives none."""
    if not 1 <= repeats <= MAX_REPEATS:
        raise KgevalError(f"--repeats must be from 1 to {MAX_REPEATS:,}.")
    if not 0 <= worker_error < 0.5:
        raise KgevalError("--worker-error must be at least 0, and below 0.5, which is guessing.")
    if worker_error and replay is not None:
        raise KgevalError("--replay has real errors. Leave out --worker-error.")
    if not release.local:
        raise KgevalError("Simulations run in this process. Leave out --engine spark.")
    store = release.store
    read_status(store, release.name, audit)  # refuses an unknown audit
    settings = merged(settings_of(store, release.name, audit), options, False, release.build.detail["costs"])
    releases = [release]
    if settings.objective == "gate" and settings.max_drop is not None and store.before(release.name):
        releases.append(release.other(store.before(release.name)[-1]))
    else:  # as `check` passes a first release
        settings = settings.model_copy(update={"max_drop": None})
        if settings.objective == "gate" and settings.min_accuracy is None:
            raise KgevalError("--max-drop needs an earlier release to simulate a drop from.")
    read = preread_gold(gold)
    labelled = [Gold(one, read).labelled for one in releases]
    scopes = [
        one.members(gold_scope(one, audit, listed, where, own).nodes)
        for one, own in zip(releases, labelled, strict=True)
    ]
    engine, labels = release.engine(scopes[0]), pa.concat_tables(map(on_driver, labelled))
    simulator = Simulator(
        engine,
        labels["node"].to_numpy(),
        labels["label"].to_numpy(),
        worker_error,
        None if replay is None else read_replay(release, replay, *releases[1:]),
        _earlier(release, releases[1], scopes[0], scopes[1]) if releases[1:] else None,
    )
    return Simulation(
        release=release.name,
        **settings.model_dump(include={"strategy", "margin", "confidence"}),
        beliefs=engine.summary.size,
        truth=simulator.truth,
        worker_error=worker_error,
        **summarise(list(simulator.repeats(release.seeded(settings), repeats))),
    )


def _earlier(later: Release, earlier: Release, new: Nodes, old: Nodes) -> Earlier:
    if later.salt != earlier.salt:
        raise KgevalError(f"The graph of release {earlier.name!r} cannot be matched with this one.")
    removed, added = joined(later, old, new, "anti"), joined(later, new, old, "anti")
    occasions = Occasions(
        EarlierResult(np.zeros((3, 0)), 0, Pool()),
        cache(lambda: later.engine(joined(later, new, old, "semi"))),
        earlier.engine(removed) if count_of(removed) else None,
        later.engine(added) if count_of(added) else None,
        later.ids_of(earlier.predicates),
    )
    return Earlier(earlier.engine(old), occasions)
