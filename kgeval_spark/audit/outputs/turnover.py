"""The true beliefs gained and lost between two stored audits. It reads both releases' graphs."""

from kgeval_spark.audit.previous_release import Baseline, frozen
from kgeval_spark.audit.scope import ScopeError, alike
from kgeval_spark.audit.state import interval_of, results_of
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.estimation.estimators.domains import Member, sample_of
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.response_error.response import Response
from kgeval_spark.estimation.successive.strategy import Successive
from kgeval_spark.estimation.successive.turnover import Part, Turnover, within
from kgeval_spark.release.release import Release
from kgeval_spark.runtime.workspace import Workspace


def turnover_of(
    workspace: Workspace, earlier: str, later: str, audit: str, engine: str = "auto"
) -> Turnover | None:
    """Return None where the two audits' beliefs cannot be matched."""
    store = workspace.store
    if frozen(store) & {earlier, later} or len({store.build_of(n).detail.salt for n in (earlier, later)}) > 1:
        return None
    try:
        old, new = (StoredAudit(Release(workspace, name, engine), audit) for name in (earlier, later))
    except ScopeError:
        return None
    if not alike(old.progress, new.progress):
        return None
    if new.progress.baseline == earlier and isinstance(strategy := new.loop.strategy, Successive):
        return strategy.turnover(new.observed(new.progress.closed))
    return _apart(old, new)


def _apart(old: StoredAudit, new: StoredAudit) -> Turnover:
    """The later audit has not drawn from the removed beliefs, so only the earlier one knows any of them."""
    link = Baseline(new.release, new.name, old.release.name, lambda: new.scope)
    (before, old_response), (after, new_response) = _answers(old), _answers(new)
    old_sample, new_sample = sample_of(before.draws), sample_of(after.draws)

    def part(name: str, observed: Observations, response: Response, sample: dict[int, Member]) -> Part:
        beliefs = link.parts[name]
        known = sorted(beliefs.among(observed.known().tolist()))
        return Part(beliefs.size, known, response, within(sample, known))

    removed = part("removed", before, old_response, within(old_sample, link.drawn_since().tolist()))
    # A carried sample may be the earlier one, and a kept belief's passage may have changed.
    independent = not new.baseline and new.settings.question == "truth"
    return Turnover(
        part("kept", after, new_response, new_sample if independent else {}),
        removed,
        part("added", after, new_response, new_sample),
        interval_of(results_of(old.release.store, old.release.name, old.name)),
        within(old_sample, removed.known),
        sum(one.weight for one in old_sample.values()),
        new.settings.confidence,
    )


def _answers(audit: StoredAudit) -> tuple[Observations, Response]:
    strategy, observed = audit.loop.strategy, audit.observed(audit.progress.closed)
    response = strategy.response(observed) if audit.settings.has_interval else Response(observed)
    return strategy.view(observed), response
