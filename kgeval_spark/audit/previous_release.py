"""The earlier release whose audit a later one carries on."""

from collections.abc import Callable, Collection, Iterator
from functools import cached_property, partial

import numpy as np

from kgeval_spark.arrays import Ints
from kgeval_spark.audit.labelling.assignments import draw_of, stored_draws
from kgeval_spark.audit.scope import alike, stored_nodes
from kgeval_spark.audit.state import interval_of, results_of, results_step
from kgeval_spark.estimation.design.sample_size import MIN_SAMPLED
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.rows import Rows
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.estimation.successive.occasions import EarlierResult, Occasions, Pool, pool_of
from kgeval_spark.identity import digest_of
from kgeval_spark.progress import log
from kgeval_spark.release.release import Release
from kgeval_spark.runtime.belief_set import BeliefSet
from kgeval_spark.store.details import Progress
from kgeval_spark.store.store import Store

_FIGURES = ("accuracy", "low", "high")


class Baseline:
    def __init__(self, later: Release, audit: str, name: str, scope: Callable[[], BeliefSet | None]) -> None:
        self._later, self._audit, self.name, self._scope = later, audit, name, scope
        self.progress = later.store.progress(name, audit)
        self.identity = name, self.progress.results_attempt

    @cached_property
    def release(self) -> Release:
        return self._later.other(self.name)

    def occasions(self, memo: Memo, own: Progress) -> Occasions:
        later, earlier, progress = self._later, self.release, self.progress
        memo = memo.section(f"{earlier.build.attempt_id} {progress.scope}")
        if "kept" not in (sizes := memo.get("parts") or {}):
            memo.put("parts", sizes := {name: np.array(part.size) for name, part in self.parts.items()})

        def engine(part: str) -> Engine | None:
            (release, identity), placed = self._sampled(own)[part], partial(self.placed, own, [part])
            found = release.sampled_engine(self.parts[part], identity, memo.section(part), placed=placed)
            return found if sizes[part] else None

        return Occasions(
            self._earlier_result(),
            engine("kept"),
            engine("removed"),
            engine("added"),
            later.ids_of(earlier.predicates),
            comparable=alike(progress, own),
            drawn_since=self.drawn_since(),
        )

    def placed(self, own: Progress, wanted: Collection[str], nodes: Ints) -> tuple[list[Rows], Ints]:
        """Return `Placed` for those parts. Every draw is in one part's sample, which spares a scan for it."""
        found = []
        for part, (release, identity) in self._sampled(own).items():
            if sample := release.samples.drawn(identity):
                rows = sample.among(nodes)
                found += [rows] * (part in wanted)
                nodes = np.setdiff1d(nodes, rows.node)
        return found, nodes

    def _sampled(self, own: Progress) -> dict[str, tuple[Release, str]]:
        """Return the release that has each part's working sample, and the part's identity there."""
        earlier, later = self.release, self._later
        pair = digest_of(
            [earlier.build.detail.triples, self.progress.scope, later.build.detail.triples, own.scope]
        )
        homes = {"kept": later, "added": later, "removed": earlier}
        return {part: (release, f"{part} {pair}") for part, release in homes.items()}

    def drawn_since(self) -> Ints:
        """Return `Occasions.drawn_since`. A carried audit's own draws are no sample of its whole release."""
        rows = [] if self.progress.baseline else stored_draws(self._later.store, self.name, self._audit)
        built = self._later.build.attempt_id  # attempts sort by step
        return np.array(
            [r["node"] for r in rows if r["role"] in ("sample", "seed") and r["attempt_id"] > built], np.int64
        )

    @cached_property
    def parts(self) -> dict[str, BeliefSet]:
        """Of the two audits' scopes."""
        old = self.release.members(stored_nodes(self.release, self.progress))
        new = self._later.members(self._scope())
        return {"kept": new & old, "added": new - old, "removed": old - new}

    def _earlier_result(self) -> EarlierResult:
        store, progress = self._later.store, self.progress
        results = results_step(store, self.name, self._audit)
        whole = results_of(store, self.name, self._audit)
        by_predicate = {row["predicate"]: row for row in store.rows("predicate_estimates", results)}
        rows = [whole, *(by_predicate.get(predicate, {}) for predicate in self._later.predicates)]
        figures = np.array([[row.get(name) for row in rows] for name in _FIGURES], float)
        if progress.baseline:
            row = store.rows("pools", results)[0]
            pool = Pool(np.array(row["nodes"], np.int64), np.array(row["weights"]), np.array(row["lean"]))
        else:
            draws = stored_draws(store, self.name, self._audit)
            pool = pool_of([draw_of(row) for row in draws if row["batch"] <= progress.closed])
        earlier_result = EarlierResult(figures, progress.settings["confidence"], pool)
        return earlier_result.with_whole(interval_of(whole), whole["judged_by"], whole["looks"])


def find_baseline(
    release: Release,
    audit: str,
    settings: Settings,
    expired: Collection[str],
    scope: Callable[[], BeliefSet | None],
    obstacle: Callable[[Baseline], str | None],
) -> Baseline | None:
    """Return the last audited release, if this one can carry its estimate on, and gains by that."""
    store = release.store
    name = last_audited(store, release.name, audit)
    if name is None or settings.strategy != "assisted" or settings.objective in ("predicates", "keep"):
        return None
    found, reason = Baseline(release, audit, name, scope), None
    if name in store.pruned() or found.release.salt != release.salt:
        reason = "its graph cannot be matched with this one"
    elif results_of(store, name, audit)["estimator"] in ("certified", "inferred"):
        reason = "it has no sample of its own"
    elif "evidence" in (settings.question, found.progress.question):
        reason = "answers about passages hold for their own release alone"
    elif any(earlier in expired for earlier in lineage(store, name, audit)):
        reason = "it rests on answers older than --max-age"
    elif not (reason := obstacle(found)):
        return found
    log.info("The estimate of release %r is not carried on, as %s.", name, reason)
    return None


def last_audited(store: Store, release: str, audit: str) -> str | None:
    """Return the last release before this one whose audit has an interval to build on."""
    for name in reversed(store.before(release)):
        progress = store.progress(name, audit)
        if row := results_of(store, name, audit):
            enough = progress.closed and (progress.baseline or row["labels"] >= MIN_SAMPLED)
            enough = enough or (row["declared"] and (row["sampled"] or 0) >= MIN_SAMPLED)
            if row["low"] is not None and (enough or row["done_reason"]):
                return name
    return None


def lineage(store: Store, release: str | None, audit: str) -> Iterator[str]:
    """Yield a release, its baseline, that one's baseline, and so on."""
    while release is not None:
        yield release
        release = store.progress(release, audit).baseline


def frozen(store: Store) -> set[str]:
    """Return the releases whose results can no longer be worked out, as a graph that they need is dropped."""
    pruned = store.pruned()
    return pruned | {
        name for name in store.builds() if any(p.baseline in pruned for p in store.audits(name).values())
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
