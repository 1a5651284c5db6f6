"""Results in words, for a terminal."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

from rich.console import Console

from kgeval_spark.cli import release_lines
from kgeval_spark.cli.explanation_lines import explanation_lines, slices_lines, suspect_lines
from kgeval_spark.cli.mining_lines import mining_lines
from kgeval_spark.cli.score_lines import score_lines
from kgeval_spark.cli.status_lines import REASONS, status_lines, status_tables
from kgeval_spark.cli.text import printable
from kgeval_spark.results.auditing import Batch, Demo, Simulation, Status
from kgeval_spark.results.building import BuildResult, DryRun
from kgeval_spark.results.explaining import Explanation, Slices, Suspects
from kgeval_spark.results.judging import Judging
from kgeval_spark.results.keeping import Kept
from kgeval_spark.results.mining import MiningResult
from kgeval_spark.results.releases import Check, Compaction, Comparison, Cycle, Report
from kgeval_spark.results.scoring import Scores
from kgeval_spark.results.tools import Bundle, Diagnosis, Generated
from kgeval_spark.results.wording import counted

_PIPE_WIDTH = 160
_WORDINGS_SHOWN = 20
_HOW_TO_ANSWER = {
    **dict.fromkeys((".csv", ".xlsx"), "Fill in its answer column with true, false or unsure"),
    ".html": "Open it in a browser, answer, save the answer file",
    ".json": "Give a Label Studio project the .xml as its config, import the tasks, export the answers",
}


def show(result: object, given: Mapping[str, Any]) -> None:
    """`given` are the command's options."""
    lines: Iterable[str]
    match result:
        case BuildResult():
            lines = _build(result)
        case DryRun():
            lines = _dry_run(result)
        case Judging():
            lines = _judging(result, bool(given.get("dry_run")))
        case Kept():
            lines = _kept(result)
        case Batch():
            lines = _batch(result)
        case Status():
            lines = ["This is a dry run, so nothing is stored."] * bool(given.get("dry_run")) + list(
                status_lines(result)
            )
        case Simulation():
            lines = _simulation(result)
        case Comparison():
            lines = release_lines.comparison_lines(result)
        case Check():
            lines = release_lines.check_lines(result)
        case Compaction():
            lines = release_lines.compaction_lines(result)
        case Cycle():
            lines = release_lines.cycle_lines(result)
        case Report():
            lines = [f"The report on release {result.release} is {result.file}"]
        case Generated():
            made = f"{counted(result.beliefs, 'belief')}, {result.truth:.1%} of them true"
            lines = [f"{result.folder} has {made}, and {result.rules} rules."]
        case Diagnosis():
            lines = [f"{'ok' if c.ok else 'FAILED':7}{c.name:11}{c.detail}" for c in result.checks]
        case Bundle():
            lines = _bundle(result)
        case Explanation():
            lines = explanation_lines(result)
        case Suspects():
            lines = suspect_lines(result)
        case Slices():
            lines = slices_lines(result)
        case MiningResult():
            lines = mining_lines(result, given["out"])
        case Scores():
            lines = score_lines(result)
    print("\n".join(map(printable, lines)))
    # Users' terms are text, never markup.
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    if isinstance(result, Status):
        for table in status_tables(result):
            console.print(table)
    if isinstance(result, Comparison) and result.change is not None and result.verdict != "same":
        console.print(release_lines.comparison_table(result))
    if isinstance(result, Demo):
        print("\n".join(map(printable, [*slices_lines(result.slices), "", *_kept(result.kept)])))
        print(printable(f"Open the report in a browser: {result.report}"))


def _build(built: BuildResult) -> list[str]:
    state = "is built" if built.changed else "was built from these inputs already"
    lines = [
        f"Release {built.release} {state}.",
        f"  {counted(built.rows, 'row')} read = {built.beliefs:,} kept"
        f" + {counted(built.duplicates, 'duplicate')}"
        f" + {built.rejected:,} rejected" + (f" + {built.excluded:,} excluded" if built.excluded else ""),
        f"  {counted(built.beliefs, 'belief')} of {counted(built.predicates, 'predicate')}"
        + (f", and names for {counted(built.names, 'term')}" if built.names else ""),
    ]
    if built.previous is not None:
        lines.append(
            f"  Since {built.previous}: {built.kept:,} kept, {built.added:,} added, {built.removed:,} removed"
        )
        moved = sorted(
            (one for one in built.changes if one.added or one.removed),
            key=lambda one: -one.added - one.removed,
        )
        lines += [
            f"    {one.predicate}: {one.kept:,} kept, {one.added:,} added, {one.removed:,} removed"
            for one in moved[:10]
        ]
        lines += [f"    The changes table and --json have all {len(moved):,} predicates that changed."] * (
            len(moved) > 10
        )
    if built.rejected:
        lines.append("  The store's rejected table has each bad row, with its file, line and cause.")
    if built.breaking:
        marked = counted(built.breaking, "belief")
        lines.append(f"  The signal fits_ontology marks {marked} that the ontology does not allow.")
    if built.rules:
        capped = built.uncapped_groundings > built.groundings
        lines += [
            f"  {counted(built.rules, 'rule')}, {counted(built.groundings, 'grounding')}"
            + (f" (capped, from about {built.uncapped_groundings:,})" if capped else ""),
            f"  {counted(built.coupled_beliefs, 'coupled belief')}, {counted(built.components, 'component')} "
            f"(the largest has {built.largest_component:,}), {counted(built.blocks, 'block')}"
            + (f", of which {built.pieces:,} are pieces of split components" if built.pieces else ""),
        ]
    if built.never_fire:
        lines.append(
            f"Rules that never fire: {len(built.never_fire):,}. The rules table and --json list all."
        )
        lines += [f"  {dead.rule}: {dead.reason}" for dead in built.never_fire[:5]]
    return lines


def _dry_run(found: DryRun) -> list[str]:
    lines = [
        f"{counted(found.beliefs, 'belief')}, {counted(found.rules, 'rule')}, "
        f"about {counted(found.groundings, 'grounding')}"
    ]
    if found.estimates:
        lines.append(f"{'Groundings':>14}{'Uncapped':>18}  Rule, and its worst hub")
    for one in sorted(found.estimates, key=lambda one: (not one.over_limit, -one.groundings)):
        lines.append(f"{one.groundings:14,}{one.uncapped_groundings:18,}  {one.rule}")
        notes = [f"OVER THE LIMIT of {found.limit:,}, so a build would be refused."] * one.over_limit
        if one.hub is not None and one.hub_beliefs != 1:
            notes.append(f"{one.hub_beliefs:,} beliefs of {one.hub_predicate} share {one.hub[:100]}")
        lines += [" " * 36 + note for note in notes]
    return lines


def _judging(found: Judging, dry_run: bool) -> list[str]:
    if dry_run:
        work = f"{counted(found.requests, 'request')} and about {counted(found.tokens, 'token')}"
        lines = [f"{found.model} would judge {counted(found.judged, 'belief')}, with {work}."]
    else:
        lines = [f"{found.model} judged {counted(found.judged, 'belief')} in {found.seconds:,.0f} s."]
    others = {
        "Judged before": found.cached,
        "Failed": found.failed,
        "Without evidence": found.without_evidence,
        "Past --max-beliefs": found.beliefs
        - found.judged
        - found.cached
        - found.failed
        - found.without_evidence,
    }
    lines += [f"  {kind}: {count:,}" for kind, count in others.items() if count]
    return lines + ["The verdicts guide the audit from its next batch, and never count as labels."] * (
        not dry_run
    )


def _kept(found: Kept) -> list[str]:
    if not found.file:
        lines = [f"No part can be certified as {100 * found.wanted:g}% accurate, so nothing is written."]
    else:
        lines = [
            f"{found.file} has {counted(found.kept, 'belief')}, and {found.dropped:,} are dropped"
            + f" to {found.dropped_file}" * bool(found.dropped_file)
            + ".",
            f"They are about {found.precision:.1%} accurate, and at least {found.low:.1%} with "
            f"{100 * found.confidence:g}% confidence.",
        ]
    return lines + [found.advice or ""] * bool(found.advice)


def _bundle(bundle: Bundle) -> list[str]:
    return [
        f"{bundle.folder} has {len(bundle.packages)} packages ({bundle.archive_bytes / 1e6:,.0f} MB packed) "
        f"and {len(bundle.jars)} jars.",
        f"Every machine needs {bundle.python}, and this one's system and processor type. Check with:",
        f"  {bundle.command.replace(' ', ' --master URL ', 1)} doctor --store URI",
    ]


def _batch(batch: Batch) -> list[str]:
    if batch.done:
        return ["The audit is done, so no batch was written. `kgeval status` has the result."]
    lines = [f"Batch {batch.batch} is in {', '.join(batch.files)}, with {counted(batch.size, 'belief')}."]
    shares = Counter(row["worker"] or "anyone else" for row in batch.rows if "worker" in row)
    if set(shares) - {"anyone else"}:
        lines.append("  " + ", ".join(f"{count:,} for {worker}" for worker, count in shares.items()))
    if batch.tie_breaks:
        lines.append(
            f"  {batch.tie_breaks:,} are tied, and need the vote of someone who has not judged them."
        )
    if batch.not_for:
        lines.append(f"  These have judged them, and must not answer them again: {', '.join(batch.not_for)}")
    if batch.second_looks:
        lines.append(f"  {batch.second_looks:,} are the experts' second look at what checkers have answered.")
    if batch.labels_needed is not None and batch.labels_needed <= batch.size:
        lines.append("It may be the last.")
    elif batch.labels_needed is not None:
        lines.append(
            f"With it, about {batch.labels_needed:,} labels or {batch.hours_needed:.1f} hours are to go."
        )
    if batch.wordings:
        lines.append("Checkers judge what they read. Check that these say what the graph means:")
        lines += [f"  {one.predicate}: {one.example}" for one in batch.wordings[:_WORDINGS_SHOWN]]
        file = batch.templates_file or "a table of predicate and template"
        lines.append(f"To reword any, edit {file}, and run this again with it as --templates.")
    return [*lines, _HOW_TO_ANSWER[PurePath(batch.files[0]).suffix.lower()] + ", then run `kgeval submit`."]


def _simulation(found: Simulation) -> list[str]:
    lines = [
        f"Release {found.release}, {found.strategy}, {counted(found.beliefs, 'belief')} in scope: "
        f"means of {found.repeats:,} repeats",
        f"Truth       {found.truth:.1%}",
        "Done        "
        + "; ".join(f"{share:.0%} as {REASONS[why]}" for why, share in found.done_reasons.items()),
        f"Labels      {found.labels:,.1f} in {found.batches:.1f} batches; "
        f"nine repeats in ten needed at most {found.labels_p90:,}",
        f"Hours       {found.hours:.2f}; nine in ten at most {found.hours_p90:.2f}",
        f"Error       {100 * found.mae:.2f} points; "
        f"bias {100 * found.bias:+.2f}, RMSE {100 * found.rmse:.2f}",
    ]
    if found.inferred_mae is not None and found.inferred_predicate_mae is not None:
        lines.append(
            f"Inferred    the paper's mean is {found.inferred_accuracy:.1%}, with an error of "
            f"{100 * found.inferred_mae:.2f} points, "
            f"and {100 * found.inferred_predicate_mae:.2f} by predicate"
        )
    if found.worker_error or found.votes > found.labels:
        bound = "" if found.error_bound is None else f" (the paper's bound: {found.error_bound:.1f})"
        lines.append(
            f"Votes       {found.votes:,.1f}, which left {found.wrong_labels:.1f} labels wrong{bound}"
        )
    if found.expert_labels:
        lines.append(f"Experts     {found.expert_labels:,.1f} labels")
    if found.recall is not None:
        lines.append(
            f"Keep        {found.kept:.1%} of the beliefs, and {found.recall:.1%} of the true ones; "
            f"the precision held in {found.held:.1%}"
        )
    if found.verdicts:
        lines.append(
            "Gate        " + ", ".join(f"{share:.1%} {name}" for name, share in found.verdicts.items())
        )
    predicates = f"Predicates  error {100 * found.predicate_mae:.2f} points"
    if found.coverage is None or found.half_width is None:
        return [*lines, "Coverage    none, as there is no interval", predicates]
    return [
        *lines,
        f"Coverage    {found.coverage:.1%} of the {100 * found.confidence:g}% intervals held the truth, "
        f"at {100 * found.half_width:.1f} points each way",
        f"{predicates}; {found.predicate_coverage:.1%} of their intervals held the truth",
    ]
