"""The job for a scheduler."""

import csv
from pathlib import Path

import pytest
from helpers import answer_file, steps
from series import FIRST, SECOND, TRUTH, graph_file

import kgeval_spark as kg
from kgeval_spark.commands.cycle.exports import exports_in
from kgeval_spark.commands.cycle.inbox import Inbox


@pytest.fixture
def job(tmp_path, spark):
    folders = [tmp_path / name for name in ("store", "in", "out")]
    return lambda graph, **options: kg.cycle(graph, *folders, batch_format="csv", spark=spark, **options)


def answered(result, path):
    with Path(result.files[0]).open(encoding="utf-8-sig") as file:
        return answer_file(path, list(csv.DictReader(file)), TRUTH)


def test_the_job_notices_releases_takes_answers_in_and_can_be_repeated(job, tmp_path, caplog):
    pattern, store, inbox = tmp_path / "kg-{release}.csv", tmp_path / "store", tmp_path / "in"
    with pytest.raises(kg.KgevalError, match="No release matches"):
        job(pattern)
    graph_file(tmp_path / "kg-v9.csv", FIRST)
    first = job(pattern, size=40)
    assert (first.built, first.batch, Path(first.files[0]).name) == (["v9"], 1, "1-v9-main-1.csv")
    count = len(steps(store))
    assert (job(pattern, size=40).files, len(steps(store))) == (first.files, count)

    (inbox / "a bad one.csv").write_text("belief_id,answer\nb0123456789abcdef01234567,perhaps\n")
    (inbox / "photo.jpg").write_bytes(bytes(range(256)))
    (inbox / "~$lock.xlsx").write_text("")
    answered(first, inbox / "answers.csv")
    graph_file(tmp_path / "kg-v10.csv", SECOND)
    (tmp_path / "kg-v9b.csv").write_text("subject,predicate,object\nonly,two\n")
    with pytest.raises(kg.InputError, match=r"kg-v9b\.csv, line 2"):
        job(pattern, size=40)
    assert "line 2" in (inbox / "set-aside" / "a bad one.csv.reason.txt").read_text()
    assert sorted(file.name for file in inbox.iterdir()) == [
        ".lock",
        ".notes.json",
        "done",
        "set-aside",
        "~$lock.xlsx",
    ]
    assert (kg.status(store, release="v9").labels, kg.status(store).baseline) == (40, "v9")
    assert "Accuracy of release v10" in (tmp_path / "out" / "report.html").read_text()

    assert "is not built" not in caplog.text
    answered(job(pattern), inbox / "answers.csv")
    assert "Release 'v9b' is not built, as it is older than 'v10'" in caplog.text
    last = job(pattern, keep_releases=1)
    assert (last.submitted, last.release, last.batch) == (
        [str(inbox / "done" / "2" / "answers.csv")],
        "v10",
        2,
    )


def test_a_graph_that_changes_in_place_becomes_a_new_release(job, stage, tmp_path):
    stage("audited")
    same = job(graph_file(tmp_path / "kg.csv", FIRST), group_by="source")
    assert (same.built, same.release, same.done, same.files) == ([], FIRST, True, [])
    changed = job(graph_file(tmp_path / "kg.csv", SECOND), group_by="source")
    assert changed.built == [changed.release] != [FIRST]
    assert job(tmp_path / "kg.csv", group_by="source").built == []


def test_a_second_job_leaves_the_inbox_to_the_first(job, stage, tmp_path):
    count = len(steps(stage("arrived")))
    with Inbox(tmp_path / "in").held():
        assert job(graph_file(tmp_path / "kg.csv", SECOND), group_by="source").busy
    assert len(steps(tmp_path / "store")) == count
    result = job(tmp_path / "kg.csv", group_by="source")
    assert [Path(file).parent for file in result.files] == [tmp_path / "out"]


def test_a_pattern_finds_folders_in_the_order_of_their_numbers(tmp_path):
    for name in ("r10", "r9", "r[2]", "r-empty", ".r1"):
        (tmp_path / name).mkdir()
        (tmp_path / name / ("notes" if "empty" in name else "kg.nt")).touch()
    for ending in ("kg.nt", "*.nt"):
        assert list(exports_in(f"{tmp_path}/{{release}}/{ending}")) == ["r9", "r10", "r[2]"]
