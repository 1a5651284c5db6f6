"""Everything that the report says, from stored results alone."""

from dataclasses import dataclass
from datetime import datetime

from kgeval_spark.audit.diagnostics.slices.rows import slices_of
from kgeval_spark.audit.diagnostics.suspects import MAX_SUSPECTS
from kgeval_spark.audit.labelling.assignments import stored_draws
from kgeval_spark.audit.outputs.comparison import compare_releases
from kgeval_spark.audit.outputs.history import History, Row
from kgeval_spark.audit.previous_release import last_audited, outdated
from kgeval_spark.audit.scope import alike
from kgeval_spark.audit.state import read_status
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.release.release import Release
from kgeval_spark.results.auditing import Status
from kgeval_spark.results.explaining import Slice
from kgeval_spark.results.releases import Comparison
from kgeval_spark.runtime.workspace import Workspace
from kgeval_spark.store.details import Progress

_PREDICTED = 10


@dataclass(frozen=True)
class ReportData:
    now: Status
    as_of: datetime
    newest: bool
    progress: Progress
    release_size: int  # in beliefs, whatever the scope
    batch_size: int  # of the open batch
    outdated: list[str]  # the releases whose retracted answers the figure or its change still counts
    change: Comparison | None
    releases: list[Row]  # of `bi_releases`, up to this one, with its `progress` and if its scope is `alike`
    rounds: list[Row]
    judged_false: list[Row]
    more_judged_false: bool  # whether the store's list of them is full
    predicted_false: list[Row]
    slices: list[Slice]
    names: dict[str, str]


def report_data(workspace: Workspace, release: str | None, audit: str) -> ReportData:
    store = workspace.store
    now, history = read_status(store, release, audit), History(store)
    earlier = now.baseline or last_audited(store, now.release, audit)
    steps = store.steps_of(now.release, audit) or [s for s in store.steps if s.release == now.release]
    attempt = store.progress(now.release, audit).findings_attempt
    suspects = sorted(store.written_by("suspects", attempt), key=lambda row: row["rank"])
    judged = [row for row in suspects if row["label"] == "false"]
    predicted = [row for row in suspects if row["label"] != "false"][:_PREDICTED]
    terms = [row[part] for row in judged + predicted for part in TRIPLE]
    slices = slices_of(store.written_by("slices", attempt))
    terms += [getattr(example, part) for one in slices for example in one.examples for part in TRIPLE]
    terms += [one.predicate for one in now.predicates]
    audits = {name: store.progress(name, audit) for name in (*store.before(now.release), now.release)}
    progress = audits[now.release]
    draws = stored_draws(store, now.release, audit)
    stale = (outdated(store, name, audit) for name in (now.release, earlier) if name)
    return ReportData(
        now=now,
        as_of=steps[-1].completed_at,
        newest=now.release == store.build_of(None).release,
        progress=progress,
        release_size=store.build_of(now.release).detail.beliefs,
        batch_size=sum(row["batch"] > progress.closed and row["role"] != "reused" for row in draws),
        outdated=list(dict.fromkeys(filter(None, stale))),
        change=None if earlier is None else compare_releases(workspace, earlier, now.release, audit),
        releases=[
            row | {"progress": audits[row["release"]], "alike": alike(audits[row["release"]], progress)}
            for row in history.releases()
            if row["audit"] == audit and row["release"] in audits
        ],
        rounds=[row for row in history.rounds() if (row["release"], row["audit"]) == (now.release, audit)],
        judged_false=judged,
        more_judged_false=len(judged) >= MAX_SUSPECTS,
        predicted_false=predicted,
        slices=slices,
        names={} if now.release in store.pruned() else Release(workspace, now.release).names(terms),
    )
