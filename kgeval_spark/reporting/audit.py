"""The report on a release's accuracy."""

from pathlib import Path

from kgeval_spark.crowd.formats.batches import check_free
from kgeval_spark.errors import KgevalError
from kgeval_spark.files.location import Location, local_path
from kgeval_spark.files.writing import write_file
from kgeval_spark.reporting import audit_charts as charts
from kgeval_spark.reporting.audit_data import ReportData
from kgeval_spark.reporting.page import render
from kgeval_spark.reporting.predicates import by_errors, movers
from kgeval_spark.reporting.prefixes import Prefixes
from kgeval_spark.results.auditing import GroupStatus
from kgeval_spark.results.explaining import where_arguments
from kgeval_spark.results.known_labels import certain_accuracy, known_caveats
from kgeval_spark.results.turnover import turnover_sentences
from kgeval_spark.results.wording import (
    JUDGES,
    caveats_of,
    change_caveats,
    command_on,
    keep_advice,
    keep_summary,
    outdated_caveat,
)

_THIN = 10
"""With fewer labels than this, a group's figure says little."""
_FIRST_ROWS, _MOST_ROWS = 15, 200


def write_report(data: ReportData, out: Location) -> Path:
    path = local_path(out)
    if path is None or path.suffix.lower() != ".html" or path.is_dir():
        raise KgevalError(f"A report cannot be written to {out}. Name a local file that ends in .html.")
    check_free(path, (), "report")
    return write_file(path, audit_page(data))


def audit_page(data: ReportData) -> str:
    now, change = data.now, data.change
    release = None if data.newest else now.release
    notes = [*known_caveats(now, release), *caveats_of(now, release)]
    predicates = by_errors(now.predicates)
    prefixes = Prefixes(one.predicate for one in predicates)

    def say(term: str) -> str:
        return data.names.get(term) or prefixes.shorten(term)

    return render(
        "audit.html",
        f"Accuracy of {'part of ' * bool(data.progress.scope)}release {now.release}",
        **vars(data),
        judges=JUDGES,
        caveats=[*map(outdated_caveat, data.outdated), *(text for _, text in notes)],
        certain=certain_accuracy(now),
        change_caveats=list(change_caveats(change)) if change else [],
        turnover=[text for _, text in turnover_sentences(change)] if change else [],
        explain=command_on(release, now.audit, "explain", "ID"),
        predicates=predicates,
        groups=sorted(now.groups, key=lambda one: (not _is_solid(one), one.accuracy or 0)),
        changes={one.predicate: one for one in change.predicates}
        if change and change.change is not None
        else {},
        movers=movers(change, predicates) if change else [],
        prefixes=prefixes,
        say=say,
        where_arguments=where_arguments,
        first_rows=_FIRST_ROWS,
        most_rows=_MOST_ROWS,
        trend_chart=charts.trend(charts.latest(row for row in data.releases if row["alike"])),
        predicate_chart=charts.predicates(predicates[:_FIRST_ROWS], now.accuracy, say),
        keep_chart=charts.kept(now.keep),
        keep_summary=now.keep and " ".join(filter(None, [keep_summary(now), keep_advice(now, release)])),
        convergence_chart=charts.convergence(data.rounds),
        cost_chart=charts.cost(charts.latest(data.releases)),
    )


def _is_solid(one: GroupStatus) -> bool:
    return one.accuracy is not None and one.labels >= min(_THIN, one.beliefs)
