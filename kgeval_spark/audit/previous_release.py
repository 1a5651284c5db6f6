"""The earlier release whose audit a later one carries on."""

from collections.abc import Callable, Collection, Iterator
from functools import cache, cached_property

import numpy as np
import pyarrow as pa

from kgeval_spark.audit.labelling.assignments import draw_of
from kgeval_spark.audit.scope import stored_nodes
from kgeval_spark.audit.state import Progress, audits_of, interval_of, results_of, step_of
from kgeval_spark.estimation.design.sample_size import MIN_SAMPLED
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.estimators.intervals import z_of
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.response_error.response import Doubt
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.estimation.successive.occasions import EarlierResult, Occasions, Pool, pool_of
from kgeval_spark.estimation.successive.strategy import Successive
from kgeval_spark.progress import log
from kgeval_spark.release.release import Nodes, Release, count_of, joined
from kgeval_spark.store.store import Attempt, Store

_FIGURES = ("accuracy", "low", "high")


class Baseline:
    def __init__(self, later: Release, audit: str, name: str, scope: Callable[[], "Nodes | None"]) -> None:
        self._later, self._audit, self.name, self._scope = later, audit, name, scope
        self.progress = audits_of(later.store, name)[audit]
        self.identity = name, self.progress.results_attempt
        self._parts: dict[str, Nodes] = {}

    @cached_property
    def release(self) -> Release:
        return self._later.other(self.name)

    def occasions(self, memo: Memo, comparable: bool) -> Occasions:
        later, earlier, progress = self._later, self.release, self.progress
        memo = memo.section(f"{earlier.build.attempt_id} {progress.scope}")
        if not (sizes := memo.get("parts")):
            memo.put("parts", sizes := {part: np.array(self.size(part)) for part in ("removed", "added")})

        def engine(part: str) -> Engine:
            return (earlier if part == "removed" else later).engine(self.part(part), memo.section(part))

        return Occasions(
            self._earlier_result(),
            cache(lambda: engine("kept")),
            engine("removed") if sizes["removed"] else None,
            engine("added") if sizes["added"] else None,
            later.ids_of(earlier.predicates),
            comparable=comparable,
        )

    def part(self, name: str) -> Nodes:
        """Return the `kept`, `added` or `removed` beliefs of the two audits' scopes."""
        if name not in self._parts:
            scope = stored_nodes(self.release, self.progress)
            new, old = self._later.members(self._scope()), self.release.members(scope)
            first, second = (old, new) if name == "removed" else (new, old)
            self._parts[name] = joined(self._later, first, second, "semi" if name == "kept" else "anti")
        return self._parts[name]

    def size(self, part: str) -> int:
        return count_of(self.part(part))

    def _earlier_result(self) -> EarlierResult:
        store, progress = self._later.store, self.progress
        results = [step_of(store, progress.results_attempt or "")]
        whole = results_of(store, self.name, self._audit)
        by_predicate = {row["predicate"]: row for row in store.rows("predicate_estimates", results)}
        rows = [whole, *(by_predicate.get(predicate, {}) for predicate in self._later.predicates)]
        figures = np.array([[row.get(name) for row in rows] for name in _FIGURES], float)
        if progress.baseline:
            row = store.rows("pools", results)[0]
            pool = Pool(np.array(row["nodes"], np.int64), np.array(row["weights"]), np.array(row["lean"]))
        else:
            steps = [
                s for s in store.steps_of(self.name, self._audit) if s.attempt_id not in progress.cancelled
            ]
            pool = pool_of(
                [draw_of(row) for row in store.rows("draws", steps) if row["batch"] <= progress.closed]
            )
        earlier_result = EarlierResult(figures, progress.settings["confidence"], pool)
        return earlier_result.with_whole(interval_of(whole), whole["judged_by"], whole["looks"])


def find_baseline(
    release: Release,
    audit: str,
    settings: Settings,
    expired: Collection[str],
    scope: Callable[[], "Nodes | None"],
    obstacle: Callable[[Baseline], str | None],
) -> Baseline | None:
    """Return the last audited release, if this one can carry its estimate on, and gains by that."""
    store = release.store
    name = last_audited(store, release.name, audit)
    if name is None or settings.strategy != "assisted" or settings.objective == "predicates":
        return None
    found, reason = Baseline(release, audit, name, scope), None
    if name in store.pruned() or found.release.salt != release.salt:
        reason = "its graph cannot be matched with this one"
    elif any(earlier in expired for earlier in lineage(store, name, audit)):
        reason = "it rests on answers older than --max-age"
    elif not (reason := obstacle(found)):
        return found
    log.info("The estimate of release %r is not carried on, as %s.", name, reason)
    return None


def last_audited(store: Store, release: str, audit: str) -> str | None:
    """Return the last release before this one whose audit has an interval to build on."""
    for name in reversed(store.before(release)):
        progress = audits_of(store, name).get(audit, Progress())
        if row := results_of(store, name, audit):
            enough = progress.closed and (progress.baseline or row["labels"] >= MIN_SAMPLED)
            if row["low"] is not None and (enough or row["done_reason"]):
                return name
    return None


def lineage(store: Store, release: str | None, audit: str) -> Iterator[str]:
    """Yield a release, its baseline, that one's baseline, and so on."""
    while release is not None:
        yield release
        release = audits_of(store, release).get(audit, Progress()).baseline


def frozen(store: Store) -> set[str]:
    """Return the releases whose results can no longer be worked out, as a graph that they need is dropped."""
    pruned = store.pruned()
    return pruned | {
        name for name in store.builds() if any(p.baseline in pruned for p in audits_of(store, name).values())
    }


def outdated(store: Store, release: str, audit: str) -> str | None:
    """Return a frozen release that this result rests on, if answers to it have been retracted or restored."""
    for name in filter(frozen(store).__contains__, lineage(store, release, audit)):
        steps = store.steps_of(name, audit)
        asked = {row["belief_id"] for row in store.rows("draws", steps)}
        since = store.steps[steps[-1].step :] if steps else []
        if any(row["belief_id"] in asked for row in store.rows("retractions", since)):
            return name
    return None


def write_change(
    attempt: Attempt, strategy: Successive, observed: Observations, baseline: str, predicates: list[str]
) -> None:
    """Store the change since the baseline, and the sample that the next release starts from."""
    pool, composite = strategy.matched(observed).pool(), strategy.composite(observed)
    attempt.write("pools", [{name: values.tolist() for name, values in vars(pool).items()}])
    if not strategy.occasions.comparable:
        return
    found, (kept, removed, added) = composite.reading(change=True), composite.parts.beliefs.astype(np.int64)
    changes, doubts = (
        strategy.intervals(observed, change=True),
        Doubt(*np.transpose(strategy.doubts(observed, composite, True))),
    )
    columns = {
        "predicate": pa.array([None, *predicates], pa.string()),
        "baseline": [baseline] * len(kept),
        **{"kept": kept, "added": added, "removed": removed},
        "change": [one.value for one in changes],
        **{
            name: [getattr(one, name) for one in changes]
            for name in ("low", "high", "open_below", "open_above")
        },
        "own_error": np.hypot(found.own, np.maximum(doubts.below, doubts.above) / z_of(composite.confidence)),
        "shared_error": found.shared,
        **{"below": found.below + doubts.open_below, "above": found.above + doubts.open_above},
    }
    attempt.write("change_estimates", pa.table(columns).filter((kept + added > 0) & (kept + removed > 0)))
