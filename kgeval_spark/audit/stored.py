"""An audit as the store has it, with what this call asks of it. `steps` changes it."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from kgeval_spark.arrays import Ints
from kgeval_spark.audit.format_2_seeds import with_seed_weights
from kgeval_spark.audit.inference_cache import read_memo, read_scores
from kgeval_spark.audit.labelling.assignments import Assignments, draw_of
from kgeval_spark.audit.labelling.instructions import Instructions, stored_instructions
from kgeval_spark.audit.loop import Loop
from kgeval_spark.audit.options import merged
from kgeval_spark.audit.outputs.kept import certificate_of
from kgeval_spark.audit.previous_release import Baseline, find_baseline
from kgeval_spark.audit.scope import Scope, inherited_scope, stored_nodes, with_scope
from kgeval_spark.audit.state import read_status, settings_of
from kgeval_spark.errors import KgevalError
from kgeval_spark.estimation.design.declared import undeclared
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.rows import Rows
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.estimation.strategies.keep import Certificate
from kgeval_spark.estimation.successive.occasions import Occasions
from kgeval_spark.estimation.successive.strategy import Successive, obstacle
from kgeval_spark.identity import digest_of
from kgeval_spark.release.release import WHOLE, Homes, Release
from kgeval_spark.runtime.belief_set import BeliefSet
from kgeval_spark.runtime.workspace import Workspace, checked_name


class StoredAudit:
    def __init__(
        self,
        release: Release,
        name: str,
        options: Mapping[str, Any] | None = None,
        scope: Scope | None = None,
        instructions: Instructions | None = None,
    ) -> None:
        """The last three are what this call asks for. They are stored by its first step."""
        self.release, self.name = release, checked_name("audit", name)
        stored = release.store.progress(release.name, name)
        started = stored.opened > 0
        inherited = settings_of(release.store, release.name, name)
        self.settings = merged(inherited, options or {}, started, release.build.detail.costs)
        if self.settings.question == "evidence" and not release.build.detail.evidence_column:
            raise KgevalError(
                "--question evidence needs passages. Build the graph with a column `evidence`, or name one "
                "with --evidence-column."
            )
        if self.settings.objective == "keep" and started and stored.baseline:
            raise KgevalError(
                f"This audit carries on from release {stored.baseline!r}, so it has no sample of its own to "
                "certify a part with. Start another with --audit NAME."
            )
        scope = scope or (None if stored.settings else inherited_scope(release, name))
        self.assignments = Assignments(release, name, self.settings)
        started = started or bool(self.assignments.draws)  # a declared sample fixes the scope alone
        if scope and started and not scope.continues(stored):
            raise KgevalError("This audit began with another scope. Start another audit with --audit NAME.")
        self.progress = with_scope(release, name, stored, scope) if scope and not started else stored
        self.new_scope = None if self.progress == stored else scope
        self.release = for_objective(release, self.settings, self.progress.scope)
        is_new = instructions and instructions != stored_instructions(release, name)
        self.new_instructions = instructions if is_new else None
        self.ask_removed = True
        """False where nobody could answer for a belief that the release no longer has."""

    @cached_property
    def scope(self) -> BeliefSet | None:
        return self.new_scope.nodes if self.new_scope else stored_nodes(self.release, self.progress)

    @cached_property
    def baseline(self) -> Baseline | None:
        """It is chosen anew until a batch has been drawn."""
        if self.progress.opened:
            name = self.progress.baseline
            return Baseline(self.release, self.name, name, lambda: self.scope) if name else None
        if self.assignments.declared:
            return None

        def obstacle_to(found: Baseline) -> str | None:
            return obstacle(self.engine, self._occasions(found), self.assignments.answered(0), self.settings)

        expired = self.assignments.vote_log.expired
        return find_baseline(self.release, self.name, self.settings, expired, lambda: self.scope, obstacle_to)

    @cached_property
    def certificate(self) -> Certificate | None:
        """An audit that has drawn a batch of its own goes by that."""
        return (
            None
            if self.progress.opened
            else certificate_of(self.release, self.name, self.settings, self.scope)
        )

    @property
    def releases(self) -> list[Release]:
        """Those that have the beliefs which it may ask about."""
        return [self.release, self.baseline.release] if self.baseline else [self.release]

    def homes(self, nodes: list[int]) -> Homes:
        """A release that was asked for a belief which it lacks would be scanned for it."""
        if not (self.baseline and isinstance(strategy := self.loop.strategy, Successive)):
            return [(self.release, nodes)]
        removed = strategy.occasions.removed
        gone = removed.rows(np.array(nodes, np.int64)).node.tolist() if removed else []
        return [(self.release, list(set(nodes) - set(gone))), (self.baseline.release, gone)]

    @cached_property
    def memo(self) -> Memo:
        release = self.release
        now, steps = (
            (release.build.attempt_id, self.progress.scope),
            release.store.steps_of(release.name, self.name),
        )
        return read_memo(release.store, [s for s in steps if (s.detail.build, s.detail.scope) == now])

    @cached_property
    def engine(self) -> Engine:
        if self.settings.strategy != "assisted":
            return self.release.engine(self.scope, self.memo)
        return self.release.sampled_engine(self.scope, self.progress.scope, self.memo, placed=self._placed)

    def with_inference(self) -> "StoredAudit":
        """Return the audit with the blocks in reach, which a large release's rounds do without."""
        if not self.release.large:
            return self
        engine, whole = self.release.engine(self.scope, self.memo), copy(self)
        vars(whole).pop("loop", None)
        whole.engine = engine
        return whole

    @cached_property
    def loop(self) -> Loop:
        release, progress = self.release, self.progress
        solved = read_scores(release.store, progress) if progress.build == release.build.attempt_id else {}
        occasions = self._occasions(self.baseline) if self.baseline else None
        return Loop(
            self.engine, release.seeded(self.settings), solved, self.memo, occasions, self.certificate
        )

    def store_samples(self) -> None:
        """Leave later rounds nothing to draw on a runtime."""
        strategy = self.loop.strategy
        if isinstance(strategy, Successive) and strategy.occasions.kept and not self.release.in_process:
            _ = strategy.occasions.kept.summary
        for release in self.releases:
            release.store_samples()

    def observed(self, closed: int) -> Observations:
        """Return the draws of the batches up to `closed`, and the answers in scope that count with them."""
        found = self.assignments.answered(closed)
        in_scope = np.sort(self.loop.strategy.rows(np.array(list(found.answers), np.int64)).node).tolist()
        found.answers = {node: found.answers[node] for node in in_scope}
        draws = [draw_of(row) for row in self.assignments.draws if row["batch"] <= closed]
        draws = with_seed_weights(draws, self.engine)
        return found.entered(draws if self.assignments.declared else map(undeclared, draws))

    def basis(self, closed: int, whole: bool) -> str:
        """Digest what the results rest on: with the votes on its own beliefs or, if `whole`, on any."""
        assignments, own = self.assignments, {row["belief_id"] for row in self.assignments.draws}
        vote_log, aggregation = assignments.vote_log, assignments.aggregation
        # Repeated votes show the error rate, whichever audit they came through.
        own |= {belief for belief, tally in aggregation.tallies.items() if tally.true + tally.false > 1}
        counted = (vote for vote in vote_log.votes if whole or vote.belief_id in own)
        votes = [(vote.belief_id, vote.worker, vote.answer, vote.expert) for vote in counted]
        answers = sorted(pair for pair in aggregation.answers.items() if pair[0] in own)
        about = [self.release.version, self.settings.model_dump(), self.progress.scope]
        others = [len(assignments.extra()), sorted(vote_log.barred), self.baseline and self.baseline.identity]
        others += [repr(self.certificate)] * bool(self.certificate)
        others += [len(assignments.declared)] if assignments.declared else []
        return digest_of([*about, closed, votes, answers, *others])

    def _placed(self, nodes: Ints) -> tuple[list[Rows], Ints]:
        baseline = self.baseline if self.progress.opened else None  # until then, choosing one asks the engine
        return baseline.placed(self.progress, ("kept", "added"), nodes) if baseline else ([], nodes)

    def _occasions(self, baseline: Baseline) -> Occasions:
        found = baseline.occasions(self.memo, self.progress)
        return replace(found, ask_removed=self.ask_removed)


def for_objective(release: Release, settings: Settings, scope: str | None) -> Release:
    """A judge that has read the working sample alone would rank it unlike the beliefs that it certifies."""
    partly = release.judging and (scope or WHOLE) in release.judging.detail.samples
    return release.unjudged() if partly and settings.objective == "keep" else release


def open_audit(workspace: Workspace, release: str | None, audit: str, engine: str) -> StoredAudit:
    """Refuse an audit that does not exist, which only `next` and `run` may start."""
    built = Release(workspace, release, engine)
    read_status(built.store, built.name, audit)
    return StoredAudit(built, audit)
