"""The change in accuracy between two releases, from their stored results, and what was gained and lost."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kgeval_spark.audit.outputs.turnover import gained_and_lost
from kgeval_spark.audit.previous_release import lineage
from kgeval_spark.audit.scope import alike
from kgeval_spark.audit.state import interval_of, read_status, results_of, results_step
from kgeval_spark.building.changes import PARTS, kept_by_predicate
from kgeval_spark.estimation.estimators.intervals import Interval, z_of
from kgeval_spark.progress import log
from kgeval_spark.results.auditing import PredicateStatus, Status
from kgeval_spark.results.releases import Comparison, PredicateChange
from kgeval_spark.runtime.workspace import SMALL, Workspace
from kgeval_spark.store.details import Progress
from kgeval_spark.store.format_2 import change_holds
from kgeval_spark.store.store import Store

_Link = tuple[int, dict[str | None, dict[str, Any]]]
"""A direction, and a release's change since its baseline by predicate."""
_ROUNDING = 1e-9
_JUDGES = {"checker": "one checker", "consensus": "the checkers' consensus", "experts": "experts"}


class Pair:
    """The audits of one name of two releases. A domain is a predicate, or None for the whole."""

    def __init__(self, workspace: Workspace, earlier: str, later: str, audit: str) -> None:
        store = workspace.store
        self.before, self.after = read_status(store, earlier, audit), read_status(store, later, audit)
        audits = [store.progress(name, audit) for name in (earlier, later)]
        self.links = _links(store, earlier, later, audit)
        self.kept = None if any(one.scope for one in audits) else _kept(workspace, earlier, later)
        self.unlike = self._unlike(*audits)
        """Why a change would mean nothing, if it would."""
        self._wholes = [interval_of(results_of(store, name, audit)) for name in (earlier, later)]
        self.domains: list[dict[str | None, Status | PredicateStatus]] = [
            {None: one, **{p.predicate: p for p in one.predicates}} for one in (self.before, self.after)
        ]

    def interval(self, domain: str | None) -> Interval | None:
        old, new = (one.get(domain) for one in self.domains)
        if self.unlike or not (old and new) or new.accuracy is None:
            return None
        links, confidence = self.links, self.after.confidence
        if links is None or not all(domain in rows for _, rows in links):
            first, second = self._wholes if domain is None else map(_plain, (old, new))
            scale = z_of(confidence) / z_of(self.before.confidence)
            return self.limited(domain, _independent(first, second, scale)) if first and second else None
        if len(links) == 1 and links[0][0] > 0:
            row = links[0][1][domain]
            ends = (
                row[side] if row[f"open_{side}"] is None else row[f"open_{side}"]
                for side in ("below", "above")
            )
            return self.limited(domain, Interval(row["change"], row["low"], row["high"], *ends))
        return self.limited(domain, _chained([(sign, rows[domain]) for sign, rows in links], confidence))

    def figures(self, domain: str | None) -> tuple[float | None, float | None, float | None, str]:
        """Return the change, the ends of its interval, and the verdict."""
        old, new = (one.get(domain) for one in self.domains)
        if found := self.interval(domain):
            same = max(-found.low, found.high) <= _ROUNDING
            side = "drop" if found.high < -_ROUNDING else "rise" if found.low > _ROUNDING else "undecided"
            return found.value, found.low, found.high, "same" if same else side
        if self.unlike or not (old and new) or old.accuracy is None or new.accuracy is None:
            return None, None, None, "undecided"
        return new.accuracy - old.accuracy, None, None, "undecided"

    def limited(self, domain: str | None, found: Interval) -> Interval:
        """No change is greater than the share of the beliefs that differ."""
        most = 1.0
        if self.kept is not None and self.after.question == "truth":  # a kept belief's passage may change
            shared = sum(self.kept.values()) if domain is None else self.kept.get(domain, 0)
            most -= shared / max(one[domain].beliefs for one in self.domains)
        value, low, high = (min(max(one, -most), most) + 0.0 for one in (found.value, found.low, found.high))
        return replace(found, value=value, low=low, high=high)

    def _unlike(self, old: Progress, new: Progress) -> str | None:
        before, after = self.before, self.after
        if old.settings and new.settings and not alike(old, new):
            how = (
                "The two audits have different scopes"
                if old.scope and new.scope
                else "Only one of the two audits has a scope"
            )
            return (
                f"{how}, so their figures are of unlike parts. Audit both with the same --where or --scope."
            )
        if old.settings and new.settings and old.question != new.question:
            return "One audit asked what is true, and the other what passages say. Give both one --question."
        judges = [_JUDGES.get(one.judged_by or "") for one in (before, after)]
        if (
            self.links is None
            and all(judges)
            and judges[0] != judges[1]
            and (before.worker_error or after.worker_error)
        ):
            return (
                f"{before.release!r} was judged by {judges[0]} and {after.release!r} by {judges[1]}, so a "
                "difference may be the checkers' errors. Audit both in the same way."
            )
        return None


def compare_releases(workspace: Workspace, earlier: str, later: str, audit: str) -> Comparison:
    pair = Pair(workspace, earlier, later, audit)
    before, after, (olds, news) = pair.before, pair.after, pair.domains
    if pair.unlike:
        log.warning("%s", pair.unlike)
    predicates = []
    for name in sorted(filter(None, olds | news)):
        old, new = (one[name].accuracy if name in one else None for one in (olds, news))
        predicates.append(PredicateChange(name, old, new, *pair.figures(name)))
    shared = None if pair.kept is None else sum(pair.kept.values())
    return Comparison(
        earlier,
        later,
        audit,
        after.confidence,
        "independent" if pair.links is None else "overlap",
        before.accuracy,
        after.accuracy,
        *pair.figures(None),
        shared,
        None if shared is None else after.beliefs - shared,
        None if shared is None else before.beliefs - shared,
        predicates,
        pair.unlike,
        **({} if pair.unlike else gained_and_lost(workspace, before.release, after.release, audit)),
    )


def _links(store: Store, earlier: str, later: str, audit: str) -> list[_Link] | None:
    """Return the steps from one release to the other by way of baselines, if there is such a way."""
    up, down = list(lineage(store, earlier, audit)), list(lineage(store, later, audit))
    if up[-1] != down[-1]:
        return None
    links = []
    for sign, name in [
        *((-1, name) for name in up if name not in down),
        *((1, name) for name in down if name not in up),
    ]:
        [step] = results_step(store, name, audit)
        if not change_holds(step.detail, results_of(store, name, audit)):
            return None
        links.append((sign, {row["predicate"]: row for row in store.rows("change_estimates", [step])}))
    return links


def _chained(steps: Sequence[tuple[int, dict[str, Any]]], confidence: float) -> Interval:
    """Each step's own samples are independent, but all steps inherit one error from the first audit."""
    change = sum(sign * row["change"] for sign, row in steps)
    shared = sum(sign * row["shared_error"] for sign, row in steps)
    reach = z_of(confidence) * math.hypot(shared, *(row["own_error"] for _, row in steps))
    below, above = (
        sum(row[this if sign > 0 else other] for sign, row in steps)
        for this, other in (("below", "above"), ("above", "below"))
    )
    return Interval(change, change - reach - below, change + reach + above, below, above)


def _plain(one: Status | PredicateStatus) -> Interval | None:
    if one.accuracy is None or one.low is None or one.high is None:
        return None
    return Interval(one.accuracy, one.low, one.high)


def _independent(old: Interval, new: Interval, scale: float) -> Interval:
    """Newcombe's interval, plus all that is open. `scale` brings the old to the new one's confidence."""
    (old_down, old_up), (new_down, new_up) = (
        (one.value - one.open_below - one.low, one.high - one.value - one.open_above) for one in (old, new)
    )
    change, below, above = (
        new.value - old.value,
        new.open_below + old.open_above,
        new.open_above + old.open_below,
    )
    low = change - below - math.hypot(new_down, scale * old_up)
    return Interval(change, low, change + above + math.hypot(new_up, scale * old_down), below, above)


def _kept(workspace: Workspace, earlier: str, later: str) -> dict[str, int] | None:
    """Count the beliefs that two whole releases share, by predicate."""
    store, pair = workspace.store, (earlier, later)
    builds = [store.build_of(name) for name in pair]
    for build, other in zip(builds, reversed(pair), strict=True):
        if build.detail.previous == other:
            return {row["predicate"]: row[PARTS[0]] for row in store.rows("changes", [build])}
    if store.pruned() & set(pair):
        return None
    small = all(build.detail.beliefs <= SMALL["beliefs"] for build in builds)
    return kept_by_predicate(workspace, builds[0].attempt_id, builds[1].attempt_id, small)
