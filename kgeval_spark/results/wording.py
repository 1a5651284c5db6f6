"""What both the terminal and the reports say of a result, so that neither leaves out a warning.

A command in a sentence stands between backticks.
"""

import shlex
from collections.abc import Callable, Iterator
from functools import partial

from kgeval_spark.results.auditing import Status
from kgeval_spark.results.judging import JudgeStatus
from kgeval_spark.results.releases import Comparison
from kgeval_spark.results.scoring import Scores

NO_VALUE = "\N{EN DASH}"
JUDGES = {
    "checker": "by one checker's judgement",
    "consensus": "by the checkers' consensus",
    "experts": "by the experts' judgement",
}
_LIMITS = {"budget": "budget", "max_labels": "labels"}
_LEAST_SAVING = 0.03
_ROUNDING = 1e-9

Caveat = tuple[str, str]
"""A topic in one word, and sentences."""


def percent(share: float | None, digits: int = 1) -> str:
    """Only all is 100%, and only none is 0%."""
    if share is None:
        return NO_VALUE
    step = 10.0 ** -(digits + 2)
    if _ROUNDING < share <= step / 2:
        return f"<{step:.{digits}%}"
    if _ROUNDING < 1 - share <= step / 2 + _ROUNDING:
        return f">{1 - step:.{digits}%}"
    return f"{share:z.{digits}%}"


def counted(count: int, one: str, several: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def command_on(release: str | None, audit: str, *words: str) -> str:
    """A release of None is the newest."""
    place = (["--release", release] if release else []) + ["--audit", audit] * (audit != "main")
    return f"`{shlex.join(['kgeval', *words, *place])}`"


def caveats_of(now: Status, release: str | None = None) -> Iterator[Caveat]:
    """Yield all that a reader of an audit's figure should know of it. Its commands name the `release`."""
    if now.low is not None:
        yield from _judgement(now)
    if now.question == "evidence":
        yield (
            "Question",
            "Checkers were asked whether a belief's passage says it, and not whether it is true.",
        )
    if now.judge:
        yield "Judge", " ".join(_model_judge(now.judge))
    yield from _doubts(now, partial(_again, release, now.audit))
    yield from _ending(now)
    if now.open_batch:
        yield "Open", f"Batch {now.open_batch} waits for answers on {counted(now.waiting, 'belief')}."
    if now.provisional_accuracy is not None:
        ends = f"{percent(now.provisional_low)} to {percent(now.provisional_high)}"
        found = f"{percent(now.provisional_accuracy)} ({ends})"
        yield "So far", f"The provisional accuracy {found} allows for any answers that are still to come."
    elif now.provisional:
        yield "So far", "The result is provisional: the batch's answers count once it closes."


def keep_summary(now: Status) -> str:
    found = now.keep
    assert found
    wanted = f"{100 * found.wanted:g}%"
    if not found.kept:
        return f"No part can be certified as {wanted} accurate yet."
    part = f"{counted(found.kept, 'belief')} ({percent(found.kept / now.beliefs, 0)})"
    if not found.unasked:
        return f"Only the {part} that people called true can be certified as {wanted} accurate."
    figures = f"about {percent(found.precision)} accurate, and at least {percent(found.low)}"
    return f"{part} can be kept. They are {figures}."


def keep_advice(now: Status, release: str | None = None) -> str | None:
    """Say what it would take to keep more, unless the audit has found what it can."""
    found = now.keep
    assert found
    if now.done_reason == "census" or (now.done_reason == "keep" and found.unasked):
        return None
    if now.done_reason in _LIMITS or not now.done:
        limit = ["--" + now.done_reason.replace("_", "-"), "none"] if now.done_reason else []
        reach = f"More labels could certify up to about {found.within_reach:,}. " * (
            found.within_reach > found.kept
        )
        return f"{reach}Go on with {command_on(release, now.audit, 'next', *limit)}."
    tenth = max((one.low for one in found.curve if one.share >= 0.1 and one.beliefs > found.kept), default=0)
    lower = f" A tenth of the scope or more can be kept with --precision {int(100 * tenth) / 100:g}." * (
        tenth >= 0.01
    )
    return f"More labels would add little, as nothing known tells the true beliefs apart well enough.{lower}"


def change_caveats(found: Comparison) -> Iterator[str]:
    if found.change is None or found.before is None or found.after is None:
        return
    if found.low is None:
        yield "The change has no interval, so it may be chance."
    elif found.method == "independent":
        yield "The two releases were audited apart, so the change's interval has the doubt of both."
    # A reader subtracts the figures as they are shown.
    gap = round(100 * found.after, 1) - round(100 * found.before, 1)
    change = f"{100 * found.change:+z.1f}"
    if f"{gap:+z.1f}" != change:
        cause = (
            "The rest is rounding."
            if abs(found.after - found.before - found.change) < _ROUNDING
            else "Each estimate has a sampling error of its own. The change is worked out from the beliefs "
            "that differ, with all that is known now, so it is the figure to go by."
        )
        figures = f"From {percent(found.before)} to {percent(found.after)} is {gap:+z.1f} points"
        yield f"{figures}, and the change is {change}. {cause}"


def outdated_caveat(release: str) -> str:
    return (
        f"It rests on answers to release {release!r} that were retracted after a graph was dropped. "
        "Build the dropped releases again, or audit this one afresh with --audit NAME --max-age 0."
    )


def winner_of(scores: Scores) -> str:
    """One of several outputs wins only if its lead over every other is clear."""
    level = [pair for pair in scores.comparisons if pair.first == scores.name and pair.low <= 0]
    if not level:
        return f"Of {len(scores.outputs)} outputs, {scores.name} has the best adapted F1, by a clear lead."
    others = " or ".join(f"{pair.second} (p = {pair.p_value:.2g})" for pair in level)
    return f"No output is clearly the best: adapted F1 does not tell {scores.name} from {others}."


def _judgement(now: Status) -> Iterator[Caveat]:
    if now.worker_error:
        wrong = f"{percent(now.worker_error)} of the checkers' votes"
        yield "Errors", f"Every figure allows for the {wrong} that seem to be wrong."
    if now.judged_by == "experts" and now.votes and not now.expert_labels and not now.done:
        yield "Experts", "The interval is wide until the experts have had their second look."
    if now.judged_by != "experts" and any(one.checked and one.expert_agreement != 1 for one in now.workers):
        yield "Experts", "Experts have overruled some answers. Name them with --experts to measure the rest."
    if now.second_look_cost is not None and now.second_look_cost > 1:
        times = f"{now.second_look_cost:.2f} times as much"
        yield "Cost", f"Experts alone would be cheaper: this way costs {times}."


def _model_judge(judge: JudgeStatus) -> Iterator[str]:
    yield f"{judge.model} has read {counted(judge.beliefs, 'belief')}, to guide the sample."
    if judge.auc is not None:
        yield (
            f"It agrees with people on {percent(judge.agreement, 0)}, and puts a true belief above a "
            f"false one {percent(judge.auc, 0)} of the time, by {counted(judge.compared, 'label')}."
        )
    if judge.saving is not None:
        spared = (
            f"about {judge.saving:.0%} of the labels" if judge.saving >= _LEAST_SAVING else "next to nothing"
        )
        yield f"That saves {spared}."
    if judge.unhelpful:
        named = ", ".join(judge.unhelpful[:5]) + " and more" * (len(judge.unhelpful) > 5)
        yield f"It predicts nothing for {named}. Check their wording, and its direction, with --templates."


def _doubts(now: Status, again: Callable[..., str]) -> Iterator[Caveat]:
    either = " The interval allows each to be true or false." * (now.low is not None)
    if now.unsure:
        some = f"{counted(now.unsure, 'belief')} ({percent(now.unsure_share)})"
        yield "Unsure", f"People were unsure of {some}.{either} {again('--unsure')}"
    if now.skipped:
        some = f"{counted(now.skipped, 'belief')} ({percent(now.skipped_share)})"
        wider = f" That widens it by {100 * now.skipped_width:.1f} points." if now.skipped_width else ""
        yield "Skipped", f"{some} got no answer.{either}{wider} {again('--skipped')}"
    if now.tied:
        yield (
            "Tied",
            f"The votes on {counted(now.tied, 'belief')} are tied. {again(*['--unsure'] * now.done)}",
        )
    if now.error_bound is not None:
        yield "Bound", f"The paper's theorem expects at most {now.error_bound:.1f} wrong labels."


def _ending(now: Status) -> Iterator[Caveat]:
    if now.done_reason in _LIMITS and now.margin and not now.keep:
        yield "Wide", f"The audit ran out of {_LIMITS[now.done_reason]} before it was as precise as asked."
    elif now.done_reason == "gate":
        yield "Gate", "The audit ended once the gate was decided, and its interval is the gate's wider one."
    elif now.done_reason == "unsure":
        if now.unsure or now.tied:
            remedy = "Checking more beliefs would not mend that."
        elif now.worker_error:
            remedy = "--overlap 0.3 or --experts would measure their errors more closely."
        else:
            remedy = f"That was in {now.baseline}. {_again(now.baseline, now.audit, '--unsure')}"
        yield "Wide", f"The interval is wide because people were unsure, or disagreed. {remedy}"


def _again(release: str | None, audit: str, *flags: str) -> str:
    return f"{command_on(release, audit, 'next', *flags)} sends them out again."
