"""Audit one release after another in memory. Each release is a set of the beliefs of one large graph."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from stores import FOLDER, Built, built

import kgeval_spark as kg
from kgeval_spark.arrays import Floats, Ints, Mask
from kgeval_spark.audit.loop import Loop
from kgeval_spark.audit.simulation.crowd import SimulatedCrowd
from kgeval_spark.audit.simulation.simulator import finish, observed_after, result_of
from kgeval_spark.estimation import goal
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.rows import Rows
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.estimation.successive.occasions import EarlierResult, Occasions
from kgeval_spark.estimation.successive.strategy import obstacle
from kgeval_spark.hashing import nodes_of
from kgeval_spark.release.local_engine import LocalEngine
from kgeval_spark.release.release import Release
from kgeval_spark.runtime.workspace import Workspace
from kgeval_spark.synthetic.files import write_inputs
from kgeval_spark.synthetic.sports import generate


@dataclass(frozen=True)
class Audited:
    """Figures are rows of estimate, low and high, with a column for the whole and for each predicate."""

    members: Mask
    answered: Mask  # by now, in any release
    observed: Observations
    truth: Floats
    earlier_result: EarlierResult
    estimator: str
    verdict: str | None
    change: Floats | None = None
    true_change: Floats | None = None

    @property
    def labels(self) -> int:
        return len(self.observed.asked)

    @property
    def figures(self) -> Floats:
        return self.earlier_result.figures


class Source(NamedTuple):
    """A built graph's rows by node, their features' names, and their truth."""

    rows: Rows
    names: list[str]
    true: Mask

    @classmethod
    def of(cls, graph: Built, truth: dict[tuple[str, ...], bool]) -> "Source":
        release = Release(Workspace(graph.store, None), None)
        nodes = nodes_of([kg.belief_id(*triple) for triple in truth], release.salt)
        true = np.array(list(truth.values()))[np.argsort(nodes)]
        return cls(release.engine(None).rows(nodes), release.build.detail.features, true)


def sports() -> Source:
    graph = generate(athletes=4000, accuracy=0.85, seed=13)
    files = write_inputs(graph, FOLDER / "inputs" / "releases")
    return Source.of(built("releases", files.beliefs, files.labels), graph.truth)


class World:
    def __init__(self, rows: Rows, names: list[str], true: Mask, seed: int) -> None:
        """The rows are sorted by node."""
        self.rows, self.true, self.random = rows, true, np.random.default_rng(seed)
        self._names, self._predicates = names, int(rows.predicate_id.max()) + 1

    def some(self, among: Mask, count: float) -> Mask:
        chosen = np.zeros(len(among), bool)
        chosen[self.random.choice(np.flatnonzero(among), round(count), replace=False)] = True
        return chosen

    def audit(
        self, members: Mask, earlier: Audited | None = None, worker_error: float = 0, **options: object
    ) -> Audited:
        """Carry the earlier audit on where the product would."""
        settings = Settings(**{"size": 10, "seed": int(self.random.integers(2**62)), **options})
        engine, observed, occasions = self._engine(members, by_subject=True), Observations(), None
        answered = earlier.answered if earlier else np.zeros(len(members), bool)
        if earlier:
            before = earlier.members
            observed = observed_after(earlier.observed, self.rows.node[members | before])
            parts = self._engine(before & ~members), self._engine(members & ~before)
            kept = self._engine(members & before)
            occasions = Occasions(earlier.earlier_result, kept, *parts, np.arange(self._predicates))
            if obstacle(engine, occasions, observed, settings):
                observed, occasions = observed_after(earlier.observed, self.rows.node[members]), None
        loop = Loop(engine, settings, {}, occasions=occasions)
        whole = finish(loop, observed, SimulatedCrowd(self._answers, worker_error, settings)).estimate
        strategy, truth, verdict, change = loop.strategy, self._truth(members), None, None
        if settings.objective == "gate":
            conditions = goal.gate(settings, strategy.knowledge(observed, whole))
            verdict = goal.overall([goal.verdict_of(*condition) for condition in conditions])
        if occasions:
            change = np.array(
                [(one.value, one.low, one.high) for one in strategy.intervals(observed, True)]
            ).T
        return Audited(
            members,
            answered | np.isin(self.rows.node, observed.known()),
            observed,
            truth,
            result_of(strategy, observed),
            strategy.estimator(observed),
            verdict,
            change,
            truth - earlier.truth if earlier else None,
        )

    def _answers(self, nodes: Ints) -> Mask:
        return self.true[np.searchsorted(self.rows.node, nodes)]

    def _truth(self, members: Mask) -> Floats:
        ids, true = self.rows.predicate_id[members], self.true[members]
        sizes, totals = (np.bincount(ids, weights, self._predicates) for weights in (None, true))
        return np.array([true.mean(), *totals / np.maximum(sizes, 1)])

    def _engine(self, members: Mask, by_subject: bool = False) -> LocalEngine | None:
        if not members.any():
            return None
        rows = self.rows.take(members)
        return LocalEngine(rows, self._names, self._predicates, dict, rows.node if by_subject else None)


def holds(figures: Floats, truth: Floats) -> Mask:
    return (figures[1] - 1e-9 <= truth) & (truth <= figures[2] + 1e-9)


def replaced(
    world: World, last: Audited, share: float, errors: float = 0, false: float | None = None
) -> Mask:
    """Replace a share of the beliefs, starting with a share of the `errors` that have been found.

    The new beliefs are like the old, unless `false` gives their share of false ones.
    """
    members, size = last.members, last.members.sum() * share
    found = members & last.answered & ~world.true
    gone = found & (world.random.random(len(found)) < errors)
    gone |= world.some(members & ~gone, max(size - gone.sum(), 0))
    unused = ~members & ~last.answered
    if false is None:
        return members & ~gone | world.some(unused, size)
    new = world.some(unused & ~world.true, size * false) | world.some(unused & world.true, size * (1 - false))
    return members & ~gone | new


def filtered(world: World, members: Mask, share: float, noise: float) -> Mask:
    """Keep the share of the beliefs that a signal likes best. The signal is their truth, plus noise."""
    signal = world.true + np.random.default_rng(0).normal(0, noise, len(members))
    return members & (signal >= np.quantile(signal[members], 1 - share))
