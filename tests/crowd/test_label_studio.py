"""Label Studio's tasks, config and exports. The exports have the shapes that version 1.23 writes."""

import csv
import json
from xml.etree import ElementTree

import pytest
from sheets import OBJECTS, said, sheet_of

from kgeval_spark.crowd.formats.batches import BatchWriter
from kgeval_spark.crowd.formats.label_studio import config_of, tasks_of
from kgeval_spark.crowd.formats.reading import read_answer_file
from kgeval_spark.errors import InputError

IDS = [task.belief_id for task in sheet_of(7).tasks]
TIMES = ("created_at", "updated_at", "lead_time")


def annotation(number, *choices, user=1, name="answer", **more):
    result = {"from_name": name, "to_name": "question", "type": "choices", "value": {"choices": choices}}
    time = f"2026-03-01T09:30:{number:02}.721649Z"
    return {
        "id": number,
        "completed_by": user,
        "result": [result] if choices else [],
        "was_cancelled": False,
        **dict(zip(TIMES, (time, time, 2.5), strict=True)),
        **more,
    }


def project(annotations, worker=None):
    tasks = json.loads(tasks_of(sheet_of(len(annotations), worker=worker, instructions="Two\nlines")))
    return [
        {"id": number, "annotations": made, "drafts": [], "predictions": [], **task}
        for number, (task, made) in enumerate(zip(tasks, annotations, strict=True), 11)
    ]


def flat(tasks):
    """A skipped task has no row, an untouched one has nulls, and no choice means no key."""
    for task in tasks:
        for one in task["annotations"] or [{}]:
            if not one.get("was_cancelled"):
                chosen = {result["from_name"]: result["value"]["choices"] for result in one.get("result", [])}
                yield {
                    **task["data"],
                    "id": task["id"],
                    **{name: of[0] if len(of) == 1 else {"choices": of} for name, of in chosen.items()},
                    "annotator": one.get("completed_by"),
                    "annotation_id": one.get("id"),
                    **{name: one.get(name) for name in TIMES},
                }


def written(path, items):
    path.write_text(json.dumps(items))
    return path


@pytest.fixture(params=["JSON", "JSON_MIN", "CSV"])
def read(request, tmp_path):
    def read_export(tasks, worker=None):
        items = tasks if request.param == "JSON" else list(flat(tasks))
        if request.param != "CSV":
            return read_answer_file(written(tmp_path / "export.json", items), worker)
        with (tmp_path / "export.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, sorted(set().union(*items)), quoting=csv.QUOTE_NONNUMERIC)
            writer.writeheader()
            writer.writerows(items)
        return read_answer_file(tmp_path / "export.csv", worker)

    return read_export


def test_users_text_is_in_the_tasks_and_every_field_of_the_config_is_there():
    sheet = sheet_of(7, instructions="Pay $5 <b>only</b>")
    tasks, config = json.loads(tasks_of(sheet)), ElementTree.fromstring(config_of(sheet))
    assert all(list(task) == ["data"] for task in tasks)  # a prediction would sway the checker
    assert [task["data"]["object"] for task in tasks] == list(OBJECTS)
    assert {element.tag for element in config.iter()} == {"View", "Text", "Choices", "Choice"}
    fields = [text.get("value")[1:] for text in config.iter("Text") if "$" in text.get("value")]
    assert fields == ["instructions", "question", "subject", "predicate", "object", "shown_1"]
    assert [tasks[0]["data"][field] for field in fields[::5]] == [
        sheet.instructions,
        "Source $page: https://example.org/a?b=1&c=2 | <i>wiki</i>",
    ]
    assert b"Pay" not in config_of(sheet) and b"Source" not in config_of(sheet)


def test_the_next_batch_may_replace_the_tasks_and_the_config(tmp_path):
    for size in (2, 3):
        paths = BatchWriter(tmp_path / "batch.json", [], []).write(sheet_of(size))
    assert [path.name for path in paths] == ["batch.json", "batch.xml"]
    assert list(read_answer_file(paths[0]).rows) == IDS[:3]


def test_only_submitted_choices_are_votes(read, caplog):
    made = [
        [],
        [annotation(1, "True")],
        [annotation(2, "Unsure")],
        [annotation(4, "False"), annotation(3, "True")],
        [annotation(6, "False", user=3), annotation(5, "True")],
        [annotation(7, "True", was_cancelled=True)],
        [annotation(8)],
    ]
    file = read(project(made))
    assert said(file) == [
        (IDS[1], "label-studio-1", "true"),
        (IDS[2], "label-studio-1", "unsure"),
        (IDS[3], "label-studio-1", "false"),
        (IDS[4], "label-studio-3", "false"),
        (IDS[4], "label-studio-1", "true"),
    ]
    assert (file.votes[0].answered_at.isoformat(), file.votes[0].seconds) == (
        "2026-03-01T09:30:01.721649+00:00",
        2.5,
    )
    assert "1 annotations have no choice" in caplog.text


def test_a_user_keeps_their_name_in_an_export_that_went_through_pandas(read):
    assert said(read(project([[annotation(1, "True", user=3.0)]]))) == [(IDS[0], "label-studio-3", "true")]


def test_an_untouched_project_holds_no_votes(read):
    file = read(project([[], []]))
    assert (file.votes, list(file.rows)) == ([], IDS[:2])


@pytest.mark.parametrize(
    ("own", "given", "name"), [("=Zoë", None, "=Zoë"), (None, "Bo", "Bo"), ("Al", "Bo", "Al")]
)
def test_a_second_annotator_does_not_rename_the_first(read, caplog, own, given, name):
    first, second = annotation(9, "True", user=2), annotation(10, "False")
    assert said(read(project([[first]], own), given)) == [(IDS[0], name, "true")]
    assert said(read(project([[second, first]], own), given)) == [
        (IDS[0], "label-studio-1", "false"),
        (IDS[0], name, "true"),
    ]
    assert "1 answers are not by their task's first annotator" in caplog.text


@pytest.mark.parametrize("choices", [["Perhaps not"], ["True", "False"]])
def test_an_unknown_choice_is_refused_with_its_place(read, choices):
    with pytest.raises(InputError, match=r"(line 2:|in task 11,) the answer is"):
        read(project([[annotation(1, *choices)]]))


def test_choices_under_another_name_are_reported(read, caplog):
    assert read(project([[annotation(1, "True", name="sentiment")]])).votes == []
    assert "no choice in a Choices tag named answer" in caplog.text


def test_drafts_and_predictions_are_no_votes_and_a_user_may_be_an_object(tmp_path, caplog):
    tasks = project([[], [annotation(1, "False", user={"id": 4, "email": "ann@example.org"})]])
    tasks[0] |= {"drafts": [annotation(2, "True")], "predictions": [annotation(3, "True")]}
    assert said(read_answer_file(written(tmp_path / "a.json", tasks))) == [
        (IDS[1], "ann@example.org", "false")
    ]
    assert "1 tasks have a draft" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"annotations": [7]}, "'annotations' is not a list of objects"),
        ({"annotations": [{"result": "True"}]}, "'result' is not a list of objects"),
        ({"data": {"text": "another project"}}, "the row names no belief"),
        ({"data": None}, "this is not a Label Studio task"),
    ],
)
def test_a_damaged_task_is_refused_by_its_id(tmp_path, change, message):
    tasks = project([[], []])
    tasks[1] |= change
    with pytest.raises(InputError, match=f"in task 12, {message}"):
        read_answer_file(written(tmp_path / "a.json", tasks))
