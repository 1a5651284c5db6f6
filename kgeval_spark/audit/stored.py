"""An audit that lives in a store: each change of it is one step."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from kgeval_spark.audit.diagnostics.suspects import Diagnostics, diagnose_beliefs
from kgeval_spark.audit.labelling.assignments import Assignments, DrawRow, draw_of, rows_of
from kgeval_spark.audit.labelling.instructions import Instructions, stored_instructions
from kgeval_spark.audit.loop import Assessment, Loop
from kgeval_spark.audit.options import merged
from kgeval_spark.audit.outputs.estimates import (
    read_memo,
    read_scores,
    write_estimates,
    write_memo,
    write_scores,
)
from kgeval_spark.audit.outputs.groups import group_rows
from kgeval_spark.audit.outputs.reliability import effort, provisional, reliability, unsure_nodes
from kgeval_spark.audit.previous_release import Baseline, find_baseline, write_change
from kgeval_spark.audit.scope import Scope, alike, family_of, inherited_scope, stored_nodes
from kgeval_spark.audit.state import Progress, audits_of, read_status, settings_of, step_of
from kgeval_spark.crowd.quality import worker_rows
from kgeval_spark.crowd.votes import Vote
from kgeval_spark.errors import KgevalError
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.strategies.base import Strategy, outright
from kgeval_spark.estimation.successive.occasions import Occasions
from kgeval_spark.estimation.successive.strategy import Successive, obstacle
from kgeval_spark.hashing import nodes_of
from kgeval_spark.identity import digest_of
from kgeval_spark.release.release import Nodes, Release
from kgeval_spark.runtime.workspace import Workspace, checked_name
from kgeval_spark.store.store import Attempt

_Value = TypeVar("_Value")


class StoredAudit:
    def __init__(
        self,
        release: Release,
        name: str,
        options: Mapping[str, Any] | None = None,
        scope: Scope | None = None,
        told: Instructions | None = None,
    ) -> None:
        """The last three are what this call asks for. They are stored by its first step."""
        self.release, self.name = release, checked_name("audit", name)
        self.progress = audits_of(release.store, release.name).get(name, Progress())
        started = self.progress.opened > 0
        stored = settings_of(release.store, release.name, name)
        self.settings = merged(stored, options or {}, started, release.build.detail["costs"])
        scope = scope or (None if self.progress.settings else inherited_scope(release, name))
        if scope and started and scope.identity != self.progress.scope:
            raise KgevalError("This audit began with another scope. Start another audit with --audit NAME.")
        self._new_scope = None if started or not scope or self.progress == self._with(scope) else scope
        self._new_instructions = told if told and told != stored_instructions(release, name) else None
        self.assignments = Assignments(release, name, self.progress, self.settings)
        self.ask_removed = True
        """False where nobody could answer for a belief that the release no longer has."""

    @cached_property
    def baseline(self) -> Baseline | None:
        """It is chosen anew until a batch has been drawn."""
        if self.progress.opened:
            name = self.progress.baseline
            return Baseline(self.release, self.name, name, lambda: self._scope) if name else None

        def obstacle_to(found: Baseline) -> str | None:
            return obstacle(self.engine, self._occasions(found), self._votes(0), self.settings)

        expired = self.assignments.vote_log.expired
        return find_baseline(
            self.release, self.name, self.settings, expired, lambda: self._scope, obstacle_to
        )

    @property
    def releases(self) -> list[Release]:
        """Those that have the beliefs which it may ask about."""
        return [self.release, self.baseline.release] if self.baseline else [self.release]

    def advance(self) -> None:
        """Leave a batch open, unless the audit is done."""
        self.settle()
        closed = self.progress.closed
        if self.assignments.after(closed):
            return
        observed = self._observed(closed)
        assessment = self._loop.assess(observed)
        draws = [] if assessment.done_reason else self._loop.batch(observed, assessment)
        changed = self._new_instructions or self._new_scope
        if draws or changed or self.progress.whole_basis != self._basis(closed, whole=True):
            attempt = self._begin()
            self.assignments.add(attempt, draws, self.releases)
            self.assignments.request_votes(attempt, closed)
            progress = replace(self.progress, opened=closed + bool(draws))
            self._commit(attempt, "next", progress, assessment)
        if draws and not self.assignments.waiting(closed):  # experts had judged all of a second look already
            self.record([])
            self.advance()

    def record(self, votes: Sequence[Vote], close: bool = False, **detail: Any) -> None:
        """Add votes, close the open batch if it is complete or `close` is set, and estimate."""
        attempt = self._begin()
        self.assignments.vote_log.add(attempt, votes)
        self._recount(attempt, "submit" if votes or close else "refresh", close, **detail)

    def retract(self, votes: Sequence[Vote], retracted: bool, bars: dict[str, bool]) -> None:
        """Take votes out of the count or put them back, and bar workers or let them in."""
        attempt = self._begin()
        self.assignments.vote_log.retract(attempt, votes, retracted, bars)
        self._recount(attempt, "retract", False, bars=bars)

    def cancel(self) -> None:
        """Void the open batch. Its answers are then known beforehand, as another audit's are."""
        attempt, closed = self._begin(), self.progress.closed
        cancelled = [*self.progress.cancelled, self.assignments.cancel(attempt, closed)]
        self._commit(attempt, "cancel", replace(self.progress, opened=closed, cancelled=cancelled))

    def settle(self, whole: bool = False) -> None:
        """Catch up with a new build, new settings, or votes on its own beliefs or, if `whole`, on any."""
        progress = self.progress
        basis = progress.whole_basis if whole else progress.own_basis
        started = progress.opened or progress.baseline
        if started and (self._new_instructions or basis != self._basis(progress.closed, whole)):
            self.record([])

    def state(self) -> tuple[Strategy, Observations]:
        """Return what the closed batches have taught, for a reader."""
        strategy = self._loop.strategy
        return strategy, strategy.view(self._observed(self.progress.closed))

    def outlook(self) -> tuple[str | None, int | None]:
        """Under this call's settings, say why it is done, and forecast as if there were no limits."""
        observed = self._observed(self.progress.closed)
        assessment = self._loop.assess(observed)
        return assessment.done_reason, self._loop.strategy.labels_needed(observed, assessment.estimate)

    def unsure_rows(self) -> list[DrawRow]:
        """Return rows for the beliefs that are unsure or tied, whoever asked about them."""
        closed = self.progress.closed
        observed = self._observed(closed)
        tied = [node for node, tally in observed.tallies.items() if tally.tied]
        rows = self._loop.strategy.rows(np.array([*unsure_nodes(observed), *tied], np.int64))
        draws = [replace(draw, batch=closed) for draw in outright(observed, rows, "reused")]
        drawn = {row["node"]: row for row in self.assignments.draws}
        return [drawn.get(row["node"], row) for row in rows_of(draws, self.releases)]

    def suspects(self) -> list[dict[str, Any]]:
        """Return the stored rows by rank, or work them out if none are current."""
        store, kept = self.release.store, self._kept_findings()
        if kept["findings_basis"] != self._findings_basis(self.progress.closed):
            return self._findings(self.progress.closed).suspects
        return sorted(
            store.rows("suspects", [step_of(store, kept["findings_attempt"])]), key=itemgetter("rank")
        )

    @cached_property
    def _scope(self) -> "Nodes | None":
        if self._new_scope:
            return self._new_scope.nodes
        return stored_nodes(self.release, self.progress)

    def _with(self, scope: Scope) -> Progress:
        same = scope.identity == self.progress.scope
        return replace(
            self.progress,
            scope=scope.identity,
            **{name: getattr(scope, name) for name in ("where", "conditions", "listed")},
            family=self.progress.family if same else family_of(self.release, self.name, scope),
        )

    @cached_property
    def engine(self) -> Engine:
        return self.release.engine(self._scope, self._memo)

    def _occasions(self, baseline: Baseline) -> Occasions:
        own = self._with(self._new_scope) if self._new_scope else self.progress
        found = baseline.occasions(self._memo, alike(baseline.progress, own))
        return replace(found, ask_removed=self.ask_removed)

    @cached_property
    def _loop(self) -> Loop:
        release, progress = self.release, self.progress
        solved = read_scores(release.store, progress) if progress.build == release.build.attempt_id else {}
        occasions = self._occasions(self.baseline) if self.baseline else None
        return Loop(self.engine, release.seeded(self.settings), solved, self._memo, occasions)

    @cached_property
    def _memo(self) -> Memo:
        store, now = self.release.store, (self.release.build.attempt_id, self._scope_identity())
        steps = store.steps_of(self.release.name, self.name)
        return read_memo(store, [s for s in steps if (s.detail["build"], s.detail["scope"]) == now])

    def _scope_identity(self) -> str | None:
        return self._new_scope.identity if self._new_scope else self.progress.scope

    def _by_node(self, by_id: Mapping[str, _Value]) -> dict[int, _Value]:
        return dict(zip(nodes_of(by_id, self.release.salt).tolist(), by_id.values(), strict=True))

    def _votes(self, closed: int) -> Observations:
        """Return a ledger of the answers that count, in scope or not, and no draws."""
        answers, tallies = self.assignments.counted(closed)
        cohorts = self.assignments.cohorts(closed, tallies) if self.settings.has_second_look else {}
        by_node, strangers = (
            self._by_node,
            set(nodes_of(self.assignments.by_strangers(), self.release.salt).tolist()),
        )
        return Observations(
            [], by_node(answers), self.assignments.extra(), by_node(tallies), [], by_node(cohorts), strangers
        )

    def _observed(self, closed: int) -> Observations:
        observed = self._votes(closed)
        in_scope = np.sort(self._loop.strategy.rows(np.array(list(observed.answers), np.int64)).node).tolist()
        observed.answers = {node: observed.answers[node] for node in in_scope}
        return observed.entered(draw_of(row) for row in self.assignments.draws if row["batch"] <= closed)

    def _basis(self, closed: int, whole: bool) -> str:
        assignments, own = self.assignments, {row["belief_id"] for row in self.assignments.draws}
        # Repeated votes show the error rate, whichever audit they came through.
        own |= {
            belief
            for belief, tally in assignments.aggregation.tallies.items()
            if tally.true + tally.false > 1
        }
        votes = [
            (v.belief_id, v.worker, v.answer, v.expert)
            for v in assignments.vote_log.votes
            if whole or v.belief_id in own
        ]
        answers = sorted(pair for pair in assignments.aggregation.answers.items() if pair[0] in own)
        about = [self.release.build.attempt_id, self.settings.model_dump(), self._scope_identity()]
        others = [
            len(assignments.extra()),
            sorted(assignments.vote_log.barred),
            self.baseline and self.baseline.identity,
        ]
        return digest_of([*about, closed, votes, answers, *others])

    def _findings(self, closed: int) -> Diagnostics:
        strategy = self._loop.strategy
        return diagnose_beliefs(self.release, strategy, strategy.view(self._observed(closed)))

    def _findings_basis(self, closed: int) -> str:
        return digest_of(
            [self.release.build.attempt_id, closed, sorted(self.assignments.counted(closed)[0].items())]
        )

    def _kept_findings(self) -> dict[str, Any]:
        steps = self.release.store.steps_of(self.release.name, self.name)
        last = steps[-1].detail if steps else {}
        return {key: last.get(key) for key in ("findings_attempt", "findings_basis")}

    def _write_findings(self, attempt: Attempt, closed: int) -> dict[str, Any]:
        """Return the part of the step's detail that names the current suspects and rules."""
        kept, basis = self._kept_findings(), self._findings_basis(closed)
        if not (closed or self.baseline) or kept["findings_basis"] == basis:
            return kept
        found = self._findings(closed)
        attempt.write("suspects", found.suspects)
        attempt.write("rules", found.rules)
        return {"findings_attempt": attempt.id, "findings_basis": basis}

    def _begin(self) -> Attempt:
        return self.release.store.begin(self.release.name, self.name)

    def _recount(self, attempt: Attempt, kind: str, close: bool, **detail: Any) -> None:
        progress = self.progress
        self.assignments.recount()
        self.assignments.request_votes(attempt, progress.opened if close else progress.closed)
        closed = (
            progress.opened if close or not self.assignments.waiting(progress.closed) else progress.closed
        )
        self._commit(attempt, kind, replace(progress, closed=closed), **detail)

    def _write_results(self, attempt: Attempt, closed: int, assessment: Assessment | None) -> Assessment:
        loop, assignments, observed = self._loop, self.assignments, self._observed(closed)
        assessment = assessment or loop.assess(observed)
        answered = [draw for row in assignments.after(0) if (draw := assignments.given(row)).votes]
        figures = effort(assignments) | {"provisional": any(draw.batch > closed for draw in answered)}
        figures |= reliability(loop.strategy, observed, assessment.estimate)
        if figures["provisional"]:
            figures |= provisional(loop.strategy, self._observed(closed + 1))
        if self.baseline and isinstance(loop.strategy, Successive):
            figures["baseline"] = self.baseline.name
            write_change(attempt, loop.strategy, observed, self.baseline.name, self.release.predicates)
        write_estimates(attempt, loop, observed, assessment, answered, self.release.predicates, **figures)
        groups = group_rows(self.release, self._scope, loop.strategy, observed)
        attempt.write("group_estimates", groups)
        attempt.write(
            "workers",
            worker_rows(assignments.aggregation, assignments.vote_log.retracted, assignments.vote_log.barred),
        )
        return assessment

    def _commit(
        self,
        attempt: Attempt,
        kind: str,
        progress: Progress,
        assessment: Assessment | None = None,
        **detail: Any,
    ) -> None:
        loop, closed, build = self._loop, progress.closed, self.release.build.attempt_id
        if self._new_scope:
            scoped = self._with(self._new_scope)
            changes = {
                name: getattr(scoped, name) for name in ("scope", "where", "conditions", "listed", "family")
            }
            progress = replace(progress, **changes, scope_attempt=self._write_scope(attempt))
        if self._new_instructions:
            attempt.write("briefings", [self._new_instructions.row()])
        if kind == "cancel" or progress.whole_basis != self._basis(closed, whole=True):
            assessment = self._write_results(attempt, closed, assessment)
            progress = replace(progress, results_attempt=attempt.id)
        # On a large release the suspects would double a round's time, so they wait for the last one.
        due = self.release.small or (assessment and assessment.done_reason)
        detail |= self._write_findings(attempt, closed) if due else self._kept_findings()
        stored = progress.scores if progress.build == build else {}
        progress = replace(
            progress,
            settings=self.settings.model_dump(),
            waiting=self.assignments.waiting(closed),
            build=build,
            baseline=self.baseline.name if self.baseline else None,
            scores=write_scores(attempt, loop.strategy.inference.solved, stored),
            own_basis=self._basis(closed, whole=False),
            whole_basis=self._basis(closed, whole=True),
        )
        write_memo(attempt, self._memo)
        attempt.commit(kind, {**asdict(progress), **detail})
        self.progress, self._new_scope, self._new_instructions = progress, None, None

    def _write_scope(self, attempt: Attempt) -> str | None:
        nodes = self._new_scope.nodes if self._new_scope else None
        if nodes is None:
            return None
        if isinstance(nodes, pa.Table):
            attempt.write("scopes", nodes)
        else:
            self.release.workspace.spark_tables.write_for(attempt, "scopes", nodes)
        return attempt.id


def open_audit(workspace: Workspace, release: str | None, audit: str, engine: str) -> StoredAudit:
    """Refuse an audit that does not exist, which only `next` and `run` may start."""
    built = Release(workspace, release, engine)
    read_status(built.store, built.name, audit)
    return StoredAudit(built, audit)
