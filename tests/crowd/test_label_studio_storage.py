"""The files that Label Studio syncs to a storage."""

import json

import pytest
from sheets import said

from kgeval_spark.crowd.formats.reading import read_answer_file
from kgeval_spark.errors import InputError

TASK = {"id": 7, "data": {"belief_id": "b1"}}


def annotation(number, choice, **more):
    result = [{"from_name": "answer", "type": "choices", "value": {"choices": [choice]}}]
    return {
        "id": number,
        "completed_by": {"id": number, "email": f"{number}@x.org"},
        "result": result,
        **more,
    }


def saved(path, value, indent=None):
    path.write_text(json.dumps(value, indent=indent))
    return path


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("name", ["1", "1.json"])
def test_a_file_holds_one_annotation_or_one_task(tmp_path, name, indent):
    task = TASK | {"annotations": [annotation(1, "true")]}
    for value in (annotation(1, "true", task=TASK), task, [task]):
        assert said(read_answer_file(saved(tmp_path / name, value, indent))) == [("b1", "1@x.org", "true")]
    skipped = annotation(1, "true", task=TASK, was_cancelled=True)
    assert said(read_answer_file(saved(tmp_path / name, skipped, indent))) == []


def test_a_second_annotator_never_passes_for_the_tasks_worker(tmp_path):
    task = {"id": 7, "data": {"belief_id": "b1", "worker": "ann"}, "total_annotations": 2}
    saved(tmp_path / "9", annotation(9, "true", task=task))
    with pytest.raises(InputError, match="Submit the whole folder"):
        read_answer_file(saved(tmp_path / "10", annotation(10, "false", task=task)))
    assert sorted(said(read_answer_file(tmp_path))) == [("b1", "10@x.org", "false"), ("b1", "ann", "true")]


def test_what_is_not_of_a_storage_is_refused(tmp_path):
    with pytest.raises(InputError, match="lacks its task's data"):
        read_answer_file(saved(tmp_path / "1", annotation(1, "true", task=7)))
    row = saved(tmp_path / "0.json", {"belief_id": "b1", "answer": "y"})
    assert said(read_answer_file(row)) == [("b1", "anonymous", "true")]
    with pytest.raises(InputError, match=r"0\.json is not of that"):
        read_answer_file(tmp_path)
