"""An audit's status, for a terminal."""

from collections.abc import Iterator

from rich.table import Table

from kgeval_spark.cli.text import ROWS_SHOWN, table_of
from kgeval_spark.results.auditing import GroupStatus, PredicateStatus, Preview, RunResult, Status
from kgeval_spark.results.keeping import KeepStatus
from kgeval_spark.results.known_labels import certain_accuracy, known_caveats
from kgeval_spark.results.wording import JUDGES, caveats_of, counted, keep_advice, keep_summary, percent

_BAR = 30
_FIGURES = ("Beliefs", "Labels", "Accuracy", "Interval")
REASONS = {
    "margin": "the margin is reached",
    "budget": "the budget is spent",
    "max_labels": "the most labels allowed are spent",
    "keep": "more labels would add little to the part to keep",
    "gate": "the gate is decided",
    "unsure": "more labels cannot make up for unsure or conflicting answers",
    "census": "every belief has been asked",
    "covered": "every belief is labelled or inferred",
    "converged": "the estimates have converged",
}
_ESTIMATORS = {
    "sample": "from a probability sample of this release",
    "inferred": "the mean of the labelled and inferred beliefs, which are no sample",
    "certified": "by the audit of the release that it was kept from",
    "carried": "from the estimate and the sample of {}, and fresh draws",
    "difference": "the total of {} - removed + added, as its sample cannot speak for the kept beliefs",
}


def status_lines(now: Status) -> Iterator[str]:
    if isinstance(now, Preview):
        yield (
            f"{now.new_votes:,} answers would be recorded, of which {now.corrections:,} replace one; "
            f"{now.ignored_votes:,} would change nothing."
        )
    size = counted(now.beliefs, "belief")
    yield f"Release {now.release}, audit {now.audit} ({now.strategy}), {size} in scope"
    yield from _accuracy(now)
    if now.accuracy is not None and now.estimator:
        yield f"Estimator {now.estimator}: " + _ESTIMATORS[now.estimator].format(now.baseline)
    if now.keep:
        yield f"Keep      {keep_summary(now)}"
        yield from (f"{'':10}{text}" for text in filter(None, [keep_advice(now)]))
    yield from _work(now)
    yield from (f"{topic:10}{text}" for topic, text in (*known_caveats(now), *caveats_of(now)))


def status_tables(now: Status) -> Iterator[Table]:
    if now.keep and len(now.keep.curve) > 1:
        yield _curve(now.keep)
    if now.accuracy is not None:
        yield _predicates(now)
        if now.groups:
            yield _groups(now)
    if len(now.workers) > 1:
        yield _workers(now)


def _accuracy(now: Status) -> Iterator[str]:
    judges = JUDGES[now.judged_by or "checker"]
    if now.accuracy is None:
        yield "Accuracy  " + (certain_accuracy(now) or "no estimate until a batch has closed with answers")
    elif now.low is None:
        yield f"Accuracy  {percent(now.accuracy)} (no interval until the next answers), {judges}"
    else:
        interval = f"{100 * now.confidence:g}% interval {percent(now.low)} to {percent(now.high)}"
        yield f"Accuracy  {percent(now.accuracy)} ({interval}), {judges}"
    if isinstance(now, RunResult):
        yield f"Truth     {percent(now.truth)}"


def _work(now: Status) -> Iterator[str]:
    notes = [
        f"{now.labels:,}{' fresh' * bool(now.reused)} in {counted(now.batches, 'batch', 'batches')}, "
        f"about {now.hours:.2f} hours"
    ]
    if now.measured_hours is not None:
        notes.append(f"{now.measured_hours:.2f} hours measured")
    notes += [f"{counted(now.votes, 'vote')}"] * (now.votes > now.labels) + [f"{now.reused:,} reused"] * bool(
        now.reused
    )
    notes += [f"{now.expert_labels:,} by experts"] * (0 < now.expert_labels != now.votes)
    yield "Labels    " + "; ".join(notes)
    yield f"Inferred  {now.inferred:.1%} of the beliefs, with the labelled ones"
    if now.inferred_accuracy is not None:
        yield f"{'':10}{percent(now.inferred_accuracy)} of those count as true, which is the paper's mean"
    if now.done_reason:
        yield f"Done      {REASONS[now.done_reason]}" + f" ({now.spent:,g})" * (now.done_reason == "budget")
    elif now.labels_needed is not None:
        yield f"To go     about {counted(now.labels_needed, 'label')}, or {now.hours_needed:.1f} hours"


def _curve(found: KeepStatus) -> Table:
    """A row for each tenth of the scope, and for the part to keep."""
    tenths = {
        round(10 * one.share): one
        for one in sorted(found.curve, key=lambda one: -abs(10 * one.share - round(10 * one.share)))
    }
    shown = [one for one in found.curve if one in tenths.values() or one.beliefs == found.kept]
    rows = [
        (
            "#" * round(_BAR * one.low) + "-" * (round(_BAR * one.precision) - round(_BAR * one.low)),
            "* " * (one.beliefs == found.kept) + f"{one.share:.0%}",
            f"{one.beliefs:,}",
            percent(one.precision),
            percent(one.low),
        )
        for one in shown
    ]
    return table_of(
        ("Precision (# is certain)", "Kept", "Beliefs", "Precision", "At least"),
        rows,
        "* The part to keep." * bool(found.kept),
    )


def _workers(now: Status) -> Table:
    rows = [
        (
            one.worker + " (expert)" * one.expert + " (retracted)" * one.barred,
            f"{one.votes:,}",
            f"{one.unsure:,}",
            "-" if one.agreement is None else f"{one.agreement:.0%} of {one.compared:,}",
            "-" if one.expert_agreement is None else f"{one.expert_agreement:.0%} of {one.checked:,}",
            "-" if one.median_seconds is None else f"{one.median_seconds:.0f}",
        )
        for one in sorted(now.workers, key=lambda one: -one.votes)[:ROWS_SHOWN]
    ]
    headings = "Worker", "Votes", "Unsure", "Agrees with others", "With experts", "Seconds"
    return table_of(headings, rows, _cut_short("busiest", len(now.workers), "workers"))


def _predicates(now: Status) -> Table:
    largest = sorted(now.predicates, key=lambda p: -p.beliefs)[:ROWS_SHOWN]
    rows = [(p.predicate, *_figures(p, "*" * (not p.labels)), f"{p.inferred:.0%}") for p in largest]
    star = "* No label of its own. " * any(not p.labels and p.accuracy is not None for p in largest)
    caption = star + _cut_short("largest", len(now.predicates), "predicates")
    return table_of(("Predicate", *_FIGURES, "Inferred"), rows, caption.strip())


def _groups(now: Status) -> Table:
    largest = sorted(now.groups, key=lambda group: -group.beliefs)[:ROWS_SHOWN]
    rows = [(f"{group.column}={group.value}", *_figures(group)) for group in largest]
    return table_of(("Group", *_FIGURES), rows, _cut_short("largest", len(now.groups), "groups"))


def _figures(one: PredicateStatus | GroupStatus, mark: str = "") -> tuple[str, ...]:
    accuracy = "-" if one.accuracy is None else mark + percent(one.accuracy)
    interval = "-" if one.low is None else f"{percent(one.low, 0)} to {percent(one.high, 0)}"
    return f"{one.beliefs:,}", f"{one.labels:,}", accuracy, interval


def _cut_short(which: str, count: int, things: str) -> str:
    return f"These are the {which} of {count:,} {things}; --json has all." * (count > ROWS_SHOWN)
