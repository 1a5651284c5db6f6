"""The `check` command: whether a release is good enough, or what it would take to tell."""

import math
from dataclasses import replace
from typing import Any

from kgeval_spark.audit.outputs.comparison import Pair
from kgeval_spark.audit.outputs.turnover import looks_at_loss, saved_loss, turnover_of
from kgeval_spark.audit.previous_release import frozen, last_audited, outdated
from kgeval_spark.audit.state import interval_of, read_status, results_of, settings_of
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.commands.options import Target
from kgeval_spark.errors import KgevalError
from kgeval_spark.estimation.design.sample_size import labels_until
from kgeval_spark.estimation.estimators.intervals import Interval
from kgeval_spark.estimation.estimators.sequential import accuracy_bounds, change_bounds
from kgeval_spark.estimation.goal import loss_verdict, overall, verdict_of
from kgeval_spark.estimation.successive.turnover import Figure, Turnover
from kgeval_spark.files.location import Location
from kgeval_spark.flags import flag_name
from kgeval_spark.release.release import Release
from kgeval_spark.results.releases import Check, Condition
from kgeval_spark.results.wording import command_on, outdated_caveat
from kgeval_spark.runtime.workspace import Workspace

EXIT_CODES = {"pass": 0, "fail": 3, "undecided": 4}


def check(store: Location, target: Target, limits: dict[str, float | None], against: str | None) -> Check:
    """With no limit given, those that are stored with the audit hold."""
    for name, limit in limits.items():
        if limit is not None and not 0 <= limit <= 1:
            raise KgevalError(f"{flag_name(name)} is a share from 0 to 1: for 2 points, give 0.02.")
    with Workspace(store, target.runs.request()) as workspace:
        gate, conditions = _Gate(workspace, target, limits), []
        if (least := gate.limits["min_accuracy"]) is not None:
            conditions.append(gate.accuracy(least))
        if (drop := gate.limits["max_drop"]) is not None:
            conditions.append(gate.drop(drop, against))
        if (loss := gate.limits["max_loss"]) is not None:
            conditions.append(gate.loss(loss, against))
        stale = outdated(workspace.store, gate.now.release, target.audit)
    if stale:
        advice = outdated_caveat(stale)
        conditions = [
            replace(one, verdict="undecided", labels_needed=None, advice=advice) for one in conditions
        ]
    verdict = overall([condition.verdict for condition in conditions])  # type: ignore[misc]
    counts = [c.labels_needed for c in conditions if c.verdict == verdict]
    needed = None if None in counts else max(count or 0 for count in counts)
    return Check(gate.now.release, target.audit, verdict, EXIT_CODES[verdict], needed, conditions)


class _Gate:
    def __init__(self, workspace: Workspace, target: Target, limits: dict[str, float | None]) -> None:
        now = read_status(workspace.store, target.release, target.audit)
        stored = settings_of(workspace.store, now.release, now.audit)
        if all(limit is None for limit in limits.values()):
            limits = {name: stored.get(name) for name in limits}
        if all(limit is None for limit in limits.values()):
            raise KgevalError("Give --min-accuracy, --max-drop or --max-loss.")
        if now.accuracy is not None and now.low is None:
            raise KgevalError(
                "This estimate was stored with no interval. Run `kgeval next`, and submit its answers."
            )
        self._workspace, self.now, self._engine, self._stored = workspace, now, target.engine, stored
        self.limits = limits
        self._results = results_of(workspace.store, now.release, now.audit)
        # A stored limit that this check leaves out must not end the audit in its place.
        given = {name: "none" if limit is None else limit for name, limit in limits.items()}
        self._asking = {"objective": "gate"} | {
            name: limit for name, limit in given.items() if limit != "none" or stored.get(name) is not None
        }
        if now.strategy != "assisted":  # whose gate can be on the accuracy alone
            least = limits["min_accuracy"]
            self._asking = {} if least is None else {"objective": "gate", "min_accuracy": least}

    def accuracy(self, least: float) -> Condition:
        fixed = interval_of(self._results)
        bounds = fixed and accuracy_bounds(fixed, self._results["looks"], self.now.confidence)
        found = _judged("min_accuracy", least, None, bounds, least)
        if found.verdict != "undecided":
            return found
        if self._stored.get("objective") == "predicates":
            return self._advised(
                found, {"margin": _margin_for(bounds, fixed, least)} if bounds and fixed else {}
            )
        return self._advised(found, self._asking)

    def drop(self, most: float, against: str | None) -> Condition:
        now, store = self.now, self._workspace.store
        against = against or now.baseline or last_audited(store, now.release, now.audit)
        unknown = _judged("max_drop", most, against, None, -most)
        if against is None:
            return self._without_earlier(unknown)
        pair = Pair(self._workspace, against, now.release, now.audit)
        if pair.unlike:
            return replace(unknown, advice=pair.unlike)
        fixed = pair.interval(None)
        if fixed is None:
            if pair.before.low is None:
                return replace(unknown, advice=f"Release {against!r} has no interval. Audit it first.")
            return self._advised(unknown, self._asking)
        bounds = change_bounds(fixed, self._results["sampled"], self._results["looks"], now.confidence)
        bounds = pair.limited(None, bounds)
        found = _judged("max_drop", most, against, bounds, -most)
        if found.verdict != "undecided":
            return found
        if against == now.baseline:
            return self._advised(found, self._asking)
        # Only this release's part of the doubt can shrink.
        own, reach = ((now.high or 0) - (now.low or 0)) / 2, (fixed.high - fixed.low) / 2
        if pair.links is None and (room := _margin_for(bounds, fixed, -most) ** 2 - (reach**2 - own**2)) > 0:
            turn = {"objective": "overall"} if self._stored.get("objective") == "gate" else {}
            return self._advised(found, {**turn, "margin": _rounded_down(math.sqrt(room))})
        return replace(
            found, advice="Labels on this release alone cannot decide it. The earlier need more too."
        )

    def loss(self, most: float, against: str | None) -> Condition:
        now, store = self.now, self._workspace.store
        against = against or now.baseline or last_audited(store, now.release, now.audit)
        unknown = _judged("max_loss", most, against, None, -most)
        if against is None:
            return self._without_earlier(unknown)
        pair = Pair(self._workspace, against, now.release, now.audit)
        if pair.unlike:
            return replace(unknown, advice=pair.unlike)
        turnover = turnover_of(self._workspace, against, now.release, now.audit, self._engine)
        looks = looks_at_loss(store, against, now.release, now.audit)
        bounds = turnover.loss(looks) if turnover else saved_loss(store, against, now.release, now.audit)
        if pair.kept is not None and sum(pair.kept.values()) == pair.before.beliefs:
            bounds = Figure(0.0, 0.0, 0.0)
        if bounds is None:
            return replace(unknown, advice=_UNMATCHED)
        value, low, high = bounds
        found = replace(unknown, value=value, low=low, high=high, verdict=loss_verdict(low, high, most))
        if found.verdict != "undecided":
            return replace(found, labels_needed=0)
        if turnover is None:
            return replace(found, advice=_UNMATCHED)
        if pair.before.low is None:
            return replace(found, advice=f"Release {against!r} has no interval. Audit it first.")
        if turnover.can_narrow(looks) and self._would_carry(against):
            return self._advised(found, self._asking)
        return self._by_earlier(found, pair, turnover, looks)

    def _without_earlier(self, unknown: Condition) -> Condition:
        if earlier := self._workspace.store.before(self.now.release):
            advice = f"No earlier release has an interval. Audit one, as with --release {earlier[-1]!r}."
            return replace(unknown, advice=advice)
        return replace(unknown, verdict="pass", labels_needed=0, advice="This is the first release.")

    def _would_carry(self, against: str) -> bool:
        """Only an audit that carries the earlier estimate on can draw removed beliefs."""
        if self.now.strategy != "assisted" or self._stored.get("objective") not in (None, *_MAY_TURN):
            return False
        release = Release(self._workspace, self.now.release, self._engine)
        baseline = StoredAudit(release, self.now.audit, self._asking).baseline
        return baseline is not None and baseline.name == against

    def _by_earlier(self, found: Condition, pair: Pair, turnover: Turnover, looks: int) -> Condition:
        """New draws of the earlier audit narrow its count of true beliefs, and fall on removed ones too."""
        before, store = pair.before, self._workspace.store
        if before.done_reason == "census":
            return replace(found, advice=f"Every belief of {before.release!r} was asked. {_NO_VERDICT}")

        def decides(more: int) -> bool:
            return loss_verdict(*turnover.loss(looks + 1, more)[1:], found.limit) != "undecided"

        needed, labels, shrink = None, before.labels + before.reused, 0.5
        if not before.baseline and decides(turnover.unasked) and turnover.unasked:
            on_removed = labels_until(decides, turnover.unasked)
            needed = math.ceil(on_removed * max(before.beliefs - labels, 0) / turnover.unasked)
            shrink = math.sqrt(labels / max(labels + needed, 1))
        margin = _rounded_down(shrink * ((before.high or 0) - (before.low or 0)) / 2)
        is_gate = settings_of(store, before.release, before.audit).get("objective") == "gate"
        words = ["--objective", "overall"] * is_gate + ["--margin", str(margin)]
        command = command_on(before.release, before.audit, "next", *words)
        advice = f"Audit {before.release!r} further with {command}."
        if before.baseline and not self.now.baseline:
            advice += " A lower --margin for this release helps too."
        return replace(found, labels_needed=needed, advice=advice)

    def _advised(self, found: Condition, options: dict[str, Any]) -> Condition:
        """Advise `next` only where it would ask something."""
        now = self.now
        if now.release in frozen(self._workspace.store):
            return replace(found, advice="It takes no more labels, as a graph that it needs is dropped.")
        audit = StoredAudit(Release(self._workspace, now.release, self._engine), now.audit, options)
        observed = audit.observed(audit.progress.closed)
        assessment = audit.loop.assess(observed)
        reason = assessment.done_reason
        needed = audit.loop.strategy.labels_needed(observed, assessment.estimate)  # whatever the limits
        words = [word for name, value in options.items() for word in (flag_name(name), str(value))]
        limits = {"max_labels": audit.settings.max_labels, "budget": audit.settings.budget}
        if reason in limits:
            flag = flag_name(reason or "")
            advice = (
                f"The audit has spent its {flag}. Raise or drop it: {self._command(*words, flag, 'none')}."
            )
            return replace(found, labels_needed=needed, advice=advice)
        if reason == "gate":
            return replace(found, advice="The other condition decides the check.")
        if reason:
            kinds = {"--unsure": now.unsure + now.tied, "--skipped": now.skipped}
            again = " and ".join(self._command(flag) for flag, count in kinds.items() if count)
            advice = f"Send those without a verdict out again with {again}." if again else _LAST_RESORT
            return replace(found, advice=f"No new belief would decide it. {advice}")
        if now.done_reason == "unsure" and now.unsure + now.tied:
            advice = f"Send the beliefs without a verdict out again with {self._command('--unsure')}."
            return replace(
                found, labels_needed=needed, advice=f"{advice} Or go on with {self._command(*words)}."
            )
        first = f"Submit the answers to batch {now.open_batch}, then go" if now.open_batch else "Go"
        stops = "".join(
            f" {flag_name(name)} {limit:g} may stop it first." for name, limit in limits.items() if limit
        )
        return replace(found, labels_needed=needed, advice=f"{first} on with {self._command(*words)}.{stops}")

    def _command(self, *flags: str) -> str:
        now, newest = self.now, self._workspace.store.build_of(None).release
        return command_on(None if now.release == newest else now.release, now.audit, "next", *flags)


_MAY_TURN = ("overall", "change", "gate")
_NO_VERDICT = "Send those without a verdict out again, with --unsure or --skipped."
_UNMATCHED = (
    "The beliefs that were removed cannot be told, as a graph was dropped or the scopes differ. "
    "Build a dropped release again, and audit both with the same --where or --scope."
)
_LAST_RESORT = "What is left in doubt is whether the answers are right, which only --experts can settle."


def _judged(name: str, limit: float, against: str | None, bounds: Interval | None, bar: float) -> Condition:
    verdict = verdict_of(bounds, bar)
    value, low, high = (bounds.value, bounds.low, bounds.high) if bounds else (None, None, None)
    return Condition(
        name, limit, against, value, low, high, verdict, None if verdict == "undecided" else 0, None
    )


def _margin_for(bounds: Interval, fixed: Interval, bar: float) -> float:
    """Return the half-width of `fixed` at which the bounds would clear the bar, if the estimate stays."""
    side = bounds.value - bounds.low if bounds.value >= bar else bounds.high - bounds.value
    return _rounded_down(abs(bounds.value - bar) * min((fixed.high - fixed.low) / 2 / (side or 1), 1))


def _rounded_down(margin: float) -> float:
    return min(max(math.floor(margin * 10_000), 1), 4999) / 10_000
