"""Turn rows into votes and gold labels."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import PurePath

from kgeval_spark.crowd.formats.cells import name_fault, seconds_of, time_of, word_of, worker_name
from kgeval_spark.crowd.votes import ANONYMOUS, Vote, Word
from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import TRIPLE, Wanted
from kgeval_spark.files.negation import markers_in, stated_predicate
from kgeval_spark.files.table import FALSE_WORDS, MAX_DRIVER_ROWS, NAMES_A_BELIEF, TRUE_WORDS, Row, SmallTable
from kgeval_spark.identity import STATEMENT, belief_id, digest_of
from kgeval_spark.progress import log

_OWN_ANSWER_COLUMNS = ("answer", "label")
ANSWER_COLUMNS = (
    *_OWN_ANSWER_COLUMNS,
    *("answers", "verdict", "judgement", "judgment", "response", "vote", "choice"),
    *("correct", "correct?", "is_correct", "is_true"),
)
WORKER_COLUMNS = (
    *("worker", "worker_id", "workerid", "worker_name", "annotator", "annotator_id", "annotator_name"),
    *("checker", "checked_by", "reviewer", "rater", "labeler", "labeller", "assessor"),
)
TIME_COLUMNS = ("answered_at", "seconds")
HAS_ANSWERS: Wanted = [(*names, column) for column in ANSWER_COLUMNS for names in NAMES_A_BELIEF]


@dataclass(frozen=True)
class AnswerFile:
    source: str
    votes: list[Vote]
    rows: dict[str, Row]  # the first row that names each belief, answered or not
    whole: "AnswerFile | None" = None  # the file that this is a share of

    def share(self, beliefs: Container[str]) -> "AnswerFile":
        rows = {belief: row for belief, row in self.rows.items() if belief in beliefs}
        return AnswerFile(self.source, [vote for vote in self.votes if vote.belief_id in rows], rows, self)

    @cached_property
    def digests(self) -> tuple[str, str]:
        """Of the whole file's votes, with their times and without. Stores hold these."""
        votes = (self.whole or self).votes
        rows = sorted((vote.belief_id, vote.worker, vote.answer, str(vote.answered_at)) for vote in votes)
        expert = " expert" * any(vote.expert for vote in votes)
        return digest_of(rows) + expert, digest_of([row[:3] for row in rows]) + expert


def read_answers(source: str, rows: Iterable[Row], worker: str | None = None) -> AnswerFile:
    """A row with an empty answer is not answered yet. `worker` answered the rows that name nobody."""
    default = given_worker(source, worker) or ANONYMOUS
    given: dict[tuple[str, str], list[tuple[Vote, Row]]] = {}
    named: dict[str, Row] = {}
    workers: set[str] = set()
    unanswered: list[Row] = []
    for row in limited(rows):
        belief, word, name = belief_in(row), answer_in(row), worker_in(row) or default
        named.setdefault(belief, row)
        workers.add(name)
        if word:
            at, seconds = time_of(row.cells.get("answered_at", "")), seconds_of(row.cells.get("seconds", ""))
            vote = Vote(belief, name, word, PurePath(source).name, at, seconds)
            given.setdefault((belief, name), []).append((vote, row))
        else:
            unanswered.append(row)
    _check_ids(named)
    votes = [_last_word(repeats) for repeats in given.values()]
    _report_lost_times(source, [pair for repeats in given.values() for pair in repeats])
    _report_misplaced(source, unanswered)
    _report_workers(source, workers - {ANONYMOUS}, votes)
    return AnswerFile(source, votes, named)


def limited(rows: Iterable[Row]) -> list[Row]:
    """Refuse a file that is too long before any work is done on its rows."""
    taken = list(islice(rows, MAX_DRIVER_ROWS + 1))
    if len(taken) > MAX_DRIVER_ROWS:
        raise taken[-1].error(f"an answer file may have {MAX_DRIVER_ROWS:,} rows. Split it.")
    return taken


def gold_labels(table: SmallTable) -> dict[str, bool]:
    """Take the words that Spark takes, so that a file's size does not decide whether it is read."""
    labels: dict[str, bool] = {}
    for row in table.rows:
        text = row.cells[next(column for column in ANSWER_COLUMNS if column in row.cells)]
        if (word := text.strip().lower()) not in TRUE_WORDS + FALSE_WORDS:
            raise row.error(f"a gold label must be true or false, not {text[:60]!r}. Mend or remove the row.")
        if labels.setdefault(row.belief(), word in TRUE_WORDS) != (word in TRUE_WORDS):
            raise row.error("an earlier row gives this belief the other label. Keep one.")
    return labels


def belief_in(row: Row) -> str:
    """A row with no id names a negated belief as the graph does."""
    if row.cells.get("belief_id"):
        return row.belief()
    try:
        predicate = stated_predicate(row.cells, markers_in(row.cells))
    except ValueError as error:
        raise row.error(str(error)) from None
    return replace(row, cells={**row.cells, "predicate": predicate}).belief()


def answer_in(row: Row) -> Word | None:
    column, *others = (column for column in ANSWER_COLUMNS if column in row.cells)
    if others and column not in _OWN_ANSWER_COLUMNS:
        raise row.error(f"the answer may be under {column} or {others[0]}. Name the right column answer.")
    text = row.cell(column)
    word = word_of(text)
    if text.strip() and not word:
        raise row.error(f"the answer is {text[:60]!r}. Write true, false or unsure.")
    return word


def worker_in(row: Row) -> str:
    names = (worker_name(row.cell(column)) for column in WORKER_COLUMNS if column in row.cells)
    name = next(filter(None, names), "")
    if fault := name_fault(name):
        raise row.error(fault)
    return name


def given_worker(source: str, worker: str | None) -> str:
    name = worker_name(worker or "")
    if fault := name_fault(name):
        raise InputError(source, fault)
    return name


def _check_ids(named: Mapping[str, Row]) -> None:
    """Spreadsheets alter terms, even 007 into another row's 7. Only a sort moves that row's triple too."""
    parts = (*TRIPLE, STATEMENT)
    spelled = {id_: belief_id(*(row.cells.get(part, "") for part in parts)) for id_, row in named.items()}
    for belief, other in spelled.items():
        if spelled.get(other, other) != other:
            cause = "its belief_id is of another row's triple. Undo the sort that left the ids out."
            raise named[belief].error(cause)


def _last_word(repeats: Sequence[tuple[Vote, Row]]) -> Vote:
    """One worker's rows for one belief may disagree only if their times say which is the correction."""
    timed = [(vote.answered_at, i) for i, (vote, _) in enumerate(repeats) if vote.answered_at]
    last = max(timed)[1] if timed else 0
    vote = repeats[last][0]
    for i, (other, _) in enumerate(repeats):
        if other.answer != vote.answer and other.answered_at in (None, vote.answered_at):
            earlier, later = repeats[min(i, last)][1], repeats[max(i, last)][1]
            raise later.error(
                f"{_place(earlier)} gives this belief another answer. Keep one, or add a worker column."
            )
    return vote


def _report_lost_times(source: str, answered: Sequence[tuple[Vote, Row]]) -> None:
    for column, like in zip(TIME_COLUMNS, ("2026-03-01T09:30:00Z, with its zone", "12.5"), strict=True):
        if lost := [row for vote, row in answered if row.cells.get(column) and getattr(vote, column) is None]:
            log.warning(
                "%s: %s answers are kept without their %s, which is not like %s. The first is %r, at %s.",
                *(source, f"{len(lost):,}", column, like, lost[0].cells[column][:60], _place(lost[0])),
            )


def _report_misplaced(source: str, unanswered: Sequence[Row]) -> None:
    for column in ANSWER_COLUMNS:
        if found := [row for row in unanswered if column in row.cells and word_of(row.cells[column])]:
            log.warning(
                "%s: %s rows with no answer have one under %s, which is not read. The first is at %s.",
                *(source, f"{len(found):,}", column, _place(found[0])),
            )


def _report_workers(source: str, workers: set[str], votes: Sequence[Vote]) -> None:
    if workers and not votes:
        names = ", ".join(sorted(workers)[:5])
        log.warning("%s is for %s, and none of its answers is filled in. Was it saved?", source, names)
    if workers and (unnamed := sum(vote.worker == ANONYMOUS for vote in votes)):
        log.warning("%s: %s answers name no worker, though other rows do.", source, f"{unnamed:,}")


def _place(row: Row) -> str:
    return " of ".join(filter(None, [f"line {row.line}" if row.line else "", row.part]))
