"""The `simulate` command: set a simulation up from a store."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kgeval_spark.audit.options import merged
from kgeval_spark.audit.scope import gold_scope
from kgeval_spark.audit.simulation.gold import Gold, preread_gold
from kgeval_spark.audit.simulation.replay import read_replay
from kgeval_spark.audit.simulation.simulator import MAX_REPEATS, Earlier, Simulator, summarise
from kgeval_spark.audit.simulation.truth import EveryLabel, SampleLabels, Truth
from kgeval_spark.audit.state import read_status, settings_of
from kgeval_spark.audit.stored import for_objective
from kgeval_spark.commands.options import ScopeOptions, Target
from kgeval_spark.errors import KgevalError
from kgeval_spark.estimation.engine import Engine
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
        release, audit = Release(workspace, target.release, "auto"), target.audit
        settings, releases = _settings_and_releases(release, audit, options)
        # Other strategies use the whole release in every round.
        if whole := settings.strategy != "assisted" or all(one.fits_in_process for one in releases):
            releases = [Release(workspace, one.name, "local") for one in releases]
        read = preread_gold(gold)
        golds = [Gold(one, read) for one in releases]
        scopes = [
            gold_scope(one, audit, scoping.scope, scoping.where or {}, own.labelled)
            for one, own in zip(releases, golds, strict=True)
        ]
        release = releases[0] = for_objective(releases[0], settings, scopes[0].identity)
        members = [one.members(scope.nodes) for one, scope in zip(releases, scopes, strict=True)]
        truth = (
            _every_label(golds) if whole else SampleLabels(releases, [one.true for one in golds], members[0])
        )
        engine = _engine(release, members[0], scopes[0].identity, settings)
        rows = truth.population(engine)[0]
        warn_of_leaks(engine.summary.feature_names, rows.features, truth.of(rows.node))
        simulator = Simulator(
            engine,
            truth,
            worker_error,
            None if replay is None else read_replay(release, replay, *releases[1:]),
            _earlier(release, releases[1], members[0], members[1], settings) if releases[1:] else None,
        )
        found = summarise(list(simulator.repeats(release.seeded(settings), repeats)))
    return Simulation(
        release=release.name,
        **settings.model_dump(include={"strategy", "margin", "confidence"}),
        beliefs=engine.summary.size,
        truth=simulator.truth,
        worker_error=worker_error,
        **found,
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


def _every_label(golds: list[Gold]) -> Truth:
    nodes = np.concatenate([one.labelled.nodes() for one in golds])
    return EveryLabel(nodes, np.isin(nodes, np.concatenate([one.true.nodes() for one in golds])))


def _engine(release: Release, scope: BeliefSet, identity: str | None, settings: Settings) -> Engine:
    """Each repeat draws a working sample of its own, unless that takes a runtime or a judge."""
    if settings.strategy != "assisted":
        return release.engine(scope)
    return release.sampled_engine(scope if identity else None, identity, redrawn=release.in_process)


def _earlier(later: Release, earlier: Release, new: BeliefSet, old: BeliefSet, settings: Settings) -> Earlier:
    if later.salt != earlier.salt:
        raise KgevalError(f"The graph of release {earlier.name!r} cannot be matched with this one.")

    def engine(release: Release, part: BeliefSet, name: str) -> Engine | None:
        return _engine(release, part, f"simulated {name}", settings) if part.size else None

    parts = (later, new & old, "kept"), (earlier, old - new, "removed"), (later, new - old, "added")
    kept, removed, added = (engine(*part) for part in parts)
    nothing = EarlierResult(np.zeros((3, 0)), 0, Pool())
    occasions = Occasions(nothing, kept, removed, added, later.ids_of(earlier.predicates))
    return Earlier(_engine(earlier, old, "simulated earlier", settings), occasions)
