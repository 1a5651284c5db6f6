"""The results of the commands over several releases, for a terminal."""

from collections.abc import Iterator

from rich.table import Table

from kgeval_spark.cli.text import ROWS_SHOWN, table_of
from kgeval_spark.results.releases import Check, Compaction, Comparison, Condition, Cycle
from kgeval_spark.results.turnover import turnover_sentences
from kgeval_spark.results.wording import change_caveats, counted

_VERDICTS = {"drop": "it is worse", "rise": "it is better", "same": "no change", "undecided": "undecided"}


def comparison_lines(found: Comparison) -> Iterator[str]:
    yield f"From {found.earlier} to {found.later}, audit {found.audit}"
    if found.kept is not None:
        yield f"Beliefs   {found.kept:,} kept, {found.added:,} added, {found.removed:,} removed"
    yield from (f"{topic:10}{text}" for topic, text in turnover_sentences(found))
    yield f"Accuracy  {_share(found.before)} to {_share(found.after)}"
    if found.change is None:
        yield "Change    " + (
            f"none is given. {found.unlike}"
            if found.unlike
            else "unknown until both releases have an estimate"
        )
        return
    interval = (
        "no interval"
        if found.low is None
        else f"{100 * found.confidence:g}% interval {_span(found.low, found.high)}"
    )
    yield f"Change    {_points(found.change)} points ({interval}): {_VERDICTS[found.verdict]}"
    yield from (f"{'':10}{text}" for text in change_caveats(found))


def comparison_table(found: Comparison) -> Table:
    moved = [one for one in found.predicates if one.verdict != "same"]
    moved.sort(key=lambda one: (one.verdict != "drop", one.change is None, one.change))
    rows = [
        (p.predicate, _share(p.before), _share(p.after), _points(p.change), _span(p.low, p.high), p.verdict)
        for p in moved[:ROWS_SHOWN]
    ]
    left_out = len(found.predicates) - len(rows)
    note = f"Predicates left out: {left_out:,}; --json has all." * bool(left_out)
    return table_of(("Predicate", "Before", "After", "Change", "Interval", "Verdict"), rows, note)


def check_lines(found: Check) -> Iterator[str]:
    needed = (
        f", and about {found.labels_needed:,} more labels are needed if the estimate stays"
        if found.labels_needed
        else ""
    )
    yield f"Release {found.release}: {found.verdict.capitalize()}{needed}"
    for one in found.conditions:
        yield f"  {one.verdict:10}{_condition(one)}"
        if one.advice:
            yield f"  {'':10}{one.advice}"


def compaction_lines(found: Compaction) -> Iterator[str]:
    yield f"The store is compacted, and has the graphs of {counted(len(found.kept), 'release')}."
    if found.dropped:
        yield f"Dropped the graphs of: {', '.join(found.dropped)}. Their answers and results are kept."


def cycle_lines(found: Cycle) -> Iterator[str]:
    if found.busy:
        yield "Another job is at work on this inbox, so this one did nothing."
        return
    yield f"Took in {counted(len(found.submitted), 'answer file')}."
    yield from (f"Set aside {one.file}: {one.reason}" for one in found.set_aside)
    yield from (f"Built release {name}." for name in found.built)
    state = "is done" if found.done else f"waits for batch {found.batch}"
    yield f"Release {found.release} {state}" + f". The gate: {found.verdict}" * bool(found.verdict)
    yield from (f"To be answered: {file}" for file in found.files)
    yield f"The report is {found.report}"


def _condition(one: Condition) -> str:
    if one.name == "min_accuracy":
        found = "" if one.low is None else f"; it is {one.value:.1%} ({one.low:.1%} to {one.high:.1%})"
        return f"accuracy of at least {one.limit:.1%}{found}"
    since = "" if one.against is None else f" since {one.against}"
    if one.name == "max_loss":
        ends = f"{_share(one.low)} to {_share(one.high)}"
        figure = ends if one.value is None else f"{_share(one.value)} ({ends})"
        found = "" if one.low is None else f"; it is {figure}"
        return f"a loss of at most {100 * one.limit:g}% of the true beliefs{since}{found}"
    found = "" if one.low is None else f"; the change is {_points(one.value)} ({_span(one.low, one.high)})"
    return f"a drop of at most {100 * one.limit:g} points{since}{found}"


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def _points(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:+z.2f}"


def _span(low: float | None, high: float | None) -> str:
    return "-" if low is None else f"{_points(low)} to {_points(high)}"
