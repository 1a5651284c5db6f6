"""Mechanical Turk's batch results, made up in the layout of the requester site's download."""

import csv
import json
from datetime import UTC, datetime

import pytest
from sheets import said

from kgeval_spark.crowd.formats.reading import read_answer_file
from kgeval_spark.errors import InputError
from kgeval_spark.identity import belief_id

ASSIGNMENT = {
    "HITId": "H1",
    "Title": "Is this true?",
    "Reward": "$0.02",
    "WorkerId": "A1",
    "AssignmentStatus": "Approved",
    "SubmitTime": "Mon Mar 04 09:30:00 PST 2019",
    "WorkTimeInSeconds": "14",
    "LifetimeApprovalRate": "100% (3/3)",
}
INPUTS = {"Input.belief_id": "b1", "Input.answer": "", "Input.worker": "Ann"}


def results(folder, *assignments, inputs=INPUTS):
    """As in the download, a row ends before Approve and Reject."""
    rows = [ASSIGNMENT | inputs | one for one in assignments]
    with (path := folder / "Batch_1_batch_results.csv").open("w", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow([*rows[0], "Approve", "Reject"])
        writer.writerows(row.values() for row in rows)
    return read_answer_file(path)


def test_each_assignment_that_was_not_rejected_is_a_vote(tmp_path, caplog):
    file = results(
        tmp_path,
        {"Answer.answer": "Yes"},
        {"Answer.answer": "No", "WorkerId": "A2", "AssignmentStatus": "Submitted"},
        {"Answer.answer": "spam", "WorkerId": "A3", "AssignmentStatus": "Rejected"},
        {"Answer.answer": "No", "WorkerId": "A4", "Approve": "", "Reject": "too fast"},
        {"Answer.answer": "{}", "WorkerId": "A5"},
    )
    assert said(file) == [("b1", "A1", "true"), ("b1", "A2", "false")]
    assert (file.votes[0].answered_at, file.votes[0].seconds) == (
        datetime(2019, 3, 4, 17, 30, tzinfo=UTC),
        14,
    )
    assert "2 rejected assignments" in caplog.text and "1 assignments have no answer" in caplog.text


@pytest.mark.parametrize(
    "form",
    [
        {"Answer.Q1Answer": "no", "Answer.comment": "fun"},
        {"Answer.verdict": "0", "Answer.confidence": "1"},
        {"Answer.category.label": "Incorrect"},
        {"Answer.correct.yes": "false", "Answer.correct.no": "true"},
        {"Answer.yes.on": "false", "Answer.no.on": "true"},
        {"Answer.yes.Yes": "false", "Answer.no.No": "true"},
        {"Answer.taskAnswers": json.dumps([{"answer": {"true": False, "false": True}, "feedback": "ok"}])},
    ],
)
def test_the_usual_forms(tmp_path, form):
    assert said(results(tmp_path, form)) == [("b1", "A1", "false")]


def test_the_inputs_may_be_a_triple(tmp_path):
    inputs = {"Input.Entity": "a", "Input.Relation": "p", "Input.Value": "007"}
    assert said(results(tmp_path, {"Answer.answer": "y"}, inputs=inputs)) == [
        (belief_id("a", "p", "007"), "A1", "true")
    ]


@pytest.mark.parametrize(
    ("form", "inputs", "message"),
    [
        ({"Answer.q1": "y", "Answer.q2": "n"}, INPUTS, r"it has: q1, q2.*Answer\.answer"),
        ({"Answer.yes.on": "true", "Answer.no.on": "true"}, INPUTS, "line 2: the answer is 'yes and no'"),
        ({"Answer.taskAnswers": "[1]"}, INPUTS, "line 2: Answer.taskAnswers is not a list of one object"),
        ({"Answer.answer": "y"}, {"Input.fact1": "x"}, "line 2: the assignment names no belief"),
    ],
)
def test_a_form_that_is_in_doubt_is_refused(tmp_path, form, inputs, message):
    with pytest.raises(InputError, match=message):
        results(tmp_path, form, inputs=inputs)
