"""The `judge` command: a model reads beliefs, and its verdicts become a signal of the release."""

import time
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from kgeval_spark.audit.labelling.instructions import Instructions, changed_instructions
from kgeval_spark.audit.labelling.statements import statements_of
from kgeval_spark.audit.outputs.dashboards import writing
from kgeval_spark.audit.refresh import refresh_audits
from kgeval_spark.audit.scope import Scope, ScopeError, given_scope
from kgeval_spark.audit.steps import record_votes
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.commands.options import ScopeOptions, Target
from kgeval_spark.errors import KgevalError
from kgeval_spark.estimation.design import working_sample
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.files.location import Location
from kgeval_spark.identity import digest_of
from kgeval_spark.judging.claims import Claim, Judge, Verdict
from kgeval_spark.judging.endpoint import EndpointJudge
from kgeval_spark.judging.entailment import EntailmentJudge
from kgeval_spark.judging.options import MAX_JUDGED, JudgeOptions
from kgeval_spark.judging.signals import features_of
from kgeval_spark.judging.verdicts import VerdictCache
from kgeval_spark.progress import log
from kgeval_spark.release.local_engine import first_of
from kgeval_spark.release.release import WHOLE, Release
from kgeval_spark.results.judging import Judging
from kgeval_spark.runtime.workspace import Workspace
from kgeval_spark.store.details import JudgeDetail

_READ_AT_ONCE = 10_000
_CHARS_OF_A_TOKEN = 4


def judge(
    store: Location,
    target: Target,
    options: JudgeOptions,
    scoping: ScopeOptions,
    templates: Location | None = None,
    dry_run: bool = False,
) -> Judging:
    started, request = time.monotonic(), target.runs.request(scoping.scope)
    with Workspace(store, request) as workspace:
        release = Release(workspace, target.release, target.engine)
        scope = given_scope(release, target.audit, scoping.scope, scoping.where or {})
        told = changed_instructions(release, target.audit, templates, None, None)
        model: Judge
        if options.endpoint is not None:
            model = EndpointJudge(options.endpoint, options.model, options.concurrency)
        elif release.build.detail.evidence_column:
            model = EntailmentJudge(options.model)
        else:
            raise KgevalError(
                "The graph has no column `evidence` for a local model to read. Name its source text "
                "with `build --evidence-column`, or give --endpoint, whose model judges from what it knows."
            )
        if not scope:
            audit = StoredAudit(release, target.audit)
            scope = Scope(audit.scope, audit.progress.scope)
        engine = release.sampled_engine(scope.nodes, scope.identity)
        nodes, read = _chosen(engine, options.max_beliefs)
        if not dry_run:
            release.store_samples()
        cache, counts = VerdictCache(workspace.store, release.name, model), Counter[str]()
        verdicts: dict[int, Verdict] = {}
        for beliefs, claims in _claims(release, nodes, told.templates):
            readable = {
                b["belief_id"]: c
                for b, c in zip(beliefs, claims, strict=True)
                if c.passages or not model.needs_evidence
            }
            found = cache.stored(readable)
            left = {belief: claim for belief, claim in readable.items() if belief not in found}
            inputs = [text for claim in left.values() for text in model.inputs(claim)]
            new = {} if dry_run else cache.judge(left)
            counts.update(
                cached=len(found), without_evidence=len(claims) - len(readable), requests=len(inputs)
            )
            counts.update(judged=len(left if dry_run else new), failed=0 if dry_run else len(left) - len(new))
            counts.update(tokens=sum(map(len, inputs)) // _CHARS_OF_A_TOKEN)
            verdicts |= _by_node(beliefs, found | new)
        size = engine.summary.size
        if verdicts and not dry_run:
            for beliefs, claims in _claims(release, _judged_besides(release, model, nodes), told.templates):
                found = cache.stored({b["belief_id"]: c for b, c in zip(beliefs, claims, strict=True)})
                verdicts |= _by_node(beliefs, found)
    if not dry_run:
        if not verdicts:
            cause = model.last_failure if counts["failed"] else "None of them has evidence."
            raise KgevalError(f"{model.name} gave no verdict on any belief. {cause}")
        if counts["failed"]:
            log.warning(
                "%s beliefs have no verdict, and the next run tries them again. %s",
                f"{counts['failed']:,}",
                model.last_failure,
            )
        # The store is opened anew, as the audit may have gone on meanwhile.
        with writing(store, request) as workspace:
            _store_signal(Release(workspace, release.name, target.engine), model.name, verdicts, scope, read)
            judged = Release(workspace, release.name, target.engine)
            if templates is not None:
                _store_templates(judged, target.audit, scoping, told)
            for name, progress in judged.store.audits(judged.name).items():
                # One that has drawn nothing is not refreshed, and would go on naming the last judge.
                if not progress.opened and progress.judging not in (None, judged.judging_attempt):
                    record_votes(StoredAudit(judged, name), [])
            refresh_audits(judged)
    return Judging(release.name, model.name, size, **counts, seconds=time.monotonic() - started)


def _chosen(engine: Engine, most: int) -> tuple[list[int], int]:
    """Return the beliefs to judge, and the size of the working sample that they are, or else 0."""
    sample = engine.sample(0, max(most, working_sample.SAMPLE_SIZE))
    if sample.is_whole:
        # The order is the same in every release, so that a new one has few beliefs left to judge.
        return first_of(sample.rows, "random", 0, np.zeros(0, np.int64), most).node.tolist(), 0
    size = max(bisect(range(1, most + 1), most, key=lambda size: len(sample.smaller(size).rows)), 1)
    # A sample of a few beliefs is empty at times, as a subject's beliefs enter together.
    return (sample.smaller(size).rows or sample.rows).node[:most].tolist(), size


def _claims(
    release: Release, nodes: list[int], templates: Mapping[str, str]
) -> Iterator[tuple[list[dict[str, Any]], list[Claim]]]:
    for start in range(0, len(nodes), _READ_AT_ONCE):
        beliefs = release.beliefs(nodes[start : start + _READ_AT_ONCE]).sort_by("belief_id").to_pylist()
        said = statements_of([(release, [one["node"] for one in beliefs])], beliefs, templates)
        yield beliefs, [Claim(one.prose, tuple(dict.fromkeys(p.short for p in one.passages))) for one in said]


def _by_node(beliefs: list[dict[str, Any]], verdicts: Mapping[str, Verdict]) -> dict[int, Verdict]:
    return {one["node"]: verdicts[one["belief_id"]] for one in beliefs if one["belief_id"] in verdicts}


def _judged_besides(release: Release, model: Judge, nodes: list[int]) -> list[int]:
    """Judging one part of a release must not cost another part the verdicts of the same model."""
    if not (release.judging and release.judging.detail.model == model.name):
        return []
    others = np.setdiff1d(release.lookups.judged([])["node"].to_numpy(), nodes)
    return others[: MAX_JUDGED - len(nodes)].tolist()


def _store_templates(release: Release, name: str, scoping: ScopeOptions, told: Instructions) -> None:
    try:
        audit = StoredAudit(release, name, instructions=told)
    except ScopeError:  # the last release's scope does not fit, so the audit takes the one that was judged
        audit = StoredAudit(
            release, name, None, given_scope(release, name, scoping.scope, scoping.where or {}), told
        )
    if audit.new_instructions:
        record_votes(audit, [])


def _store_signal(
    release: Release, model: str, verdicts: dict[int, Verdict], scope: Scope, read: int
) -> None:
    """It replaces that of the release's last judge. The same verdicts again change nothing."""
    nodes, own = zip(*sorted(verdicts.items()), strict=True)
    names, features = features_of(own)
    same = release.judging and release.judging.detail.model == model
    samples, key = (
        dict(release.judging.detail.samples if release.judging and same else {}),
        scope.identity or WHOLE,
    )
    before = samples.pop(key, 0)
    samples |= {key: max(read, before)} if read else {}
    detail = JudgeDetail(model, len(nodes), names, digest_of([nodes, own, features.tolist()]), samples)
    if not (release.judging and release.judging.detail == detail):
        attempt = release.store.begin(release.name)
        columns = {"node": nodes, "log_odds": [one.log_odds for one in own], "features": features.tolist()}
        attempt.write("judge_signals", pa.table(columns))
        attempt.commit("judge", detail)
        release.store.drop_old_builds()
