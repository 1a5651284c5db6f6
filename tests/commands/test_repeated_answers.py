"""An answer file that comes again, under any name, undoes no correction and no retraction."""

import re
import shutil

import pytest
from helpers import steps, stored, write_table
from released.make_format_2 import GRAPHS

import kgeval_spark as kg
from kgeval_spark.audit.labelling.vote_log import VoteLog
from kgeval_spark.crowd.votes import latest_votes
from kgeval_spark.runtime.workspace import Workspace


class Checker:
    """Answers the rest of the released store's open batch: T is true, F false, and a dot is left empty."""

    def __init__(self, folder):
        self.folder, self.store = folder, folder / "store"
        self.beliefs = [row["belief_id"] for row in kg.next_batch(self.store).rows if not row["answer"]][:4]

    def file(self, name, answers, at=""):
        rows = [(belief, word.strip("."), at) for belief, word in zip(self.beliefs, answers, strict=True)]
        return write_table(self.folder / name, ("belief_id", "answer", "answered_at"), rows)

    def submit(self, name, answers, at="", **options):
        kg.submit(self.file(name, answers, at), self.store, **options)
        return self.counted()

    def counted(self, worker="anonymous"):
        votes = latest_votes(VoteLog(Workspace(self.store, None).store, "v2").votes)
        return "".join(v.answer[0].upper() if (v := votes.get((b, worker))) else "." for b in self.beliefs)


@pytest.fixture
def checker(released):
    return Checker(released)


def test_a_copy_of_a_retracted_file_stays_out_and_a_mended_one_counts(checker):
    checker.submit("a1.csv", "TTF.")
    kg.retract(checker.store, "a1.csv")
    assert checker.submit("a1 (1).csv", "TTF.") == "...."
    assert checker.submit("longer.csv", "TTFT") == "...T"
    assert checker.submit("a1.csv", "TFF.") == "TFFT"


@pytest.mark.parametrize(
    ("name", "answers", "counted"),
    [
        ("a1 (1).csv", "TTT.", "FTT."),
        ("a1.csv", "TTT.", "FTT."),
        ("a1.csv", "TT..", "FTT."),
        ("b.csv", "TTTF", "FTTF"),
    ],
)
@pytest.mark.parametrize("correction", [("fix.csv", "F..."), ("a1.csv", "FTT.")])
def test_no_version_of_a_file_undoes_a_correction(checker, correction, name, answers, counted):
    checker.submit("a1.csv", "TTT.")
    assert checker.submit(*correction) == "FTT."
    assert checker.submit(name, answers) == counted


def test_a_copy_from_a_clock_that_runs_ahead_is_no_later_answer(checker):
    checker.submit("a1.csv", "TTT.", at="2999-01-01T00:00:00Z")
    checker.submit("fix.csv", "F...")
    assert checker.submit("copy.csv", "TTT.", at="2999-01-01T00:00:00Z") == "FTT."


def test_an_answer_can_be_changed_back_as_the_message_says(checker, caplog):
    checker.submit("a1.csv", "TTT.")
    checker.submit("fix.csv", "F...")
    assert checker.submit("back.csv", "T...") == "TTT."
    assert checker.submit("again.csv", "F...") == "TTT."
    [time] = re.findall(r"again\.csv: 1 answers are left out.*answered_at column: (\S+)\.", caplog.text)
    assert checker.submit("again.csv", "F...", at=time) == "FTT."


def test_the_same_answers_from_another_person_or_an_expert_are_new(checker):
    checker.submit("a1.csv", "TTF.", worker="ann")
    kg.retract(checker.store, "a1.csv")
    assert checker.submit("unnamed.csv", "TTF.") == "...."
    checker.submit("a1 (1).csv", "TTF.", worker="Ann")
    checker.submit("a1.csv", "TTF.", worker="bob")
    assert (checker.counted("ann"), checker.counted("bob")) == ("....", "TTF.")
    checker.submit("a1.csv", "TTF.", worker="ann", expert=True)
    assert checker.counted("ann") == "TTF."


def test_copies_of_the_files_that_a_released_commit_took_in_change_nothing(released):
    store = released / "store"
    first = next(row for row in stored(store, "answers") if row["source"] == "v2-main-1.csv")
    fix = [(first["belief_id"], first["answer"] != "true")]
    kg.submit(write_table(released / "fix.csv", ("belief_id", "answer"), fix), store)
    graph = write_table(released / "v2.csv", ("subject", "predicate", "object"), GRAPHS["v2"])
    (inbox := released / "in").mkdir()
    for file in (released / "answers").iterdir():
        shutil.copy(file, inbox / f"{file.stem} (1).csv")
    copies, count = len(list(inbox.iterdir())), len(steps(store))
    assert len(kg.cycle(graph, store, inbox, released / "out").submitted) == copies
    assert "submit" not in [step.kind for step in steps(store)[count:]]
