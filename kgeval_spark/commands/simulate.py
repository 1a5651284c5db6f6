"""The `simulate` command: set a simulation up from a store."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from kgeval_spark.audit.options import merged
from kgeval_spark.audit.scope import gold_scope
from kgeval_spark.audit.simulation.gold import Gold, preread_gold
from kgeval_spark.audit.simulation.replay import read_replay
from kgeval_spark.audit.simulation.simulator import MAX_REPEATS, Earlier, Simulator, summarise
from kgeval_spark.audit.state import read_status, settings_of
from kgeval_spark.commands.options import ScopeOptions, Target
from kgeval_spark.errors import KgevalError
from kgeval_spark.estimation.leaks import warn_of_leaks
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.estimation.successive.occasions import EarlierResult, Occasions, Pool
from kgeval_spark.files.inputs import Input
from kgeval_spark.files.location import Location
from kgeval_spark.release.release import Release
from kgeval_spark.results.auditing import Simulation
from kgeval_spark.runtime.belief_set import BeliefSet
from kgeval_spark.runtime.workspace import Workspace


def simulate(
    store: Location,
    target: Target,
    gold: Input,
    repeats: int,
    worker_error: float,
    replay: "Input | None",
    scoping: ScopeOptions,
    options: Mapping[str, Any],
) -> Simulation:
    """An audit that exists lends its options and scope, as far as the call gives none."""
    if not 1 <= repeats <= MAX_REPEATS:
        raise KgevalError(f"--repeats must be from 1 to {MAX_REPEATS:,}.")
    if not 0 <= worker_error < 0.5:
        raise KgevalError("--worker-error must be at least 0, and below 0.5, which is guessing.")
    if worker_error and replay is not None:
        raise KgevalError("--replay has real errors. Leave out --worker-error.")
    if target.engine == "spark":
        raise KgevalError("Simulations run in this process. Leave out --engine spark.")
    with Workspace(store, target.runs.request(gold, scoping.scope)) as workspace:
        release, audit = Release(workspace, target.release, "local"), target.audit
        settings, releases = _settings_and_releases(release, audit, options)
        read = preread_gold(gold)
        golds = [Gold(one, read) for one in releases]
        scopes = [
            one.members(gold_scope(one, audit, scoping.scope, scoping.where or {}, own.labelled).nodes)
            for one, own in zip(releases, golds, strict=True)
        ]
        engine, nodes = release.engine(scopes[0]), np.concatenate([one.labelled.nodes() for one in golds])
        rows = engine.rows(nodes)
        warn_of_leaks(engine.summary.feature_names, rows.features, np.isin(rows.node, golds[0].true.nodes()))
        simulator = Simulator(
            engine,
            nodes,
            np.isin(nodes, np.concatenate([one.true.nodes() for one in golds])),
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


def _settings_and_releases(
    release: Release, audit: str, options: Mapping[str, Any]
) -> tuple[Settings, list[Release]]:
    """A gate on a drop needs the release before this one too."""
    store, before = release.store, release.store.before(release.name)
    read_status(store, release.name, audit)  # refuses an unknown audit
    settings = merged(settings_of(store, release.name, audit), options, False, release.build.detail.costs)
    if settings.objective == "gate" and settings.aims_at_change and before:
        return settings, [release, release.other(before[-1])]
    if settings.objective == "gate" and settings.min_accuracy is None:
        raise KgevalError("--max-loss or --max-drop needs an earlier release to simulate a drop from.")
    passed = dict.fromkeys(("max_drop", "max_loss"))  # as `check` passes a first release
    return settings.model_copy(update=passed), [release]


def _earlier(later: Release, earlier: Release, new: BeliefSet, old: BeliefSet) -> Earlier:
    if later.salt != earlier.salt:
        raise KgevalError(f"The graph of release {earlier.name!r} cannot be matched with this one.")
    removed, added = old - new, new - old
    occasions = Occasions(
        EarlierResult(np.zeros((3, 0)), 0, Pool()),
        cache(lambda: later.engine(new & old)),
        earlier.engine(removed) if removed.size else None,
        later.engine(added) if added.size else None,
        later.ids_of(earlier.predicates),
    )
    return Earlier(earlier.engine(old), occasions)
