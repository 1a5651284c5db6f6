"""The job reads a file only once it is whole, and builds each new release whatever its name."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import TRIPLE, answer_file, write_table
from released.make_format_2 import GRAPHS, TRUTH

import kgeval_spark as kg
from kgeval_spark.commands.cycle import arrivals as copying
from kgeval_spark.commands.cycle.exports import exports_in


@pytest.fixture
def job(released):
    (released / "in").mkdir()
    write_table(released / "kg-v2.csv", TRIPLE, GRAPHS["v2"])
    places = [released / name for name in ("store", "in", "out")]
    return lambda graph="kg-{release}.csv", **options: kg.cycle(released / graph, *places, **options)


@pytest.fixture
def halves(released):
    """The rest of the open batch's answers, cut after a row."""
    rows = [row for row in kg.next_batch(released / "store").rows if not row["answer"]]
    lines = answer_file(released / "whole.csv", rows, TRUTH).read_bytes().splitlines(keepends=True)
    return b"".join(lines[:3]), b"".join(lines[3:])


def append(path, content):
    with path.open("ab") as file:
        file.write(content)


def test_a_file_that_grows_waits_and_a_finished_one_does_not(job, halves, released, monkeypatch):
    growing, inbox = released / "in" / "a.csv", released / "in"
    growing.write_bytes(halves[0])
    (inbox / "b.csv").write_bytes(halves[0])
    with monkeypatch.context() as patch:
        patch.setattr(copying, "time", SimpleNamespace(sleep=lambda _: append(growing, halves[1])))
        assert job().submitted == [str(inbox / "done" / "b.csv")]
    assert job().submitted == [str(inbox / "done" / "a.csv")]
    assert kg.status(released / "store").batches == 2


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="open files are seen on Linux alone")
def test_a_copy_that_stalls_waits_while_it_is_open(job, halves, released):
    with (
        (released / "in" / "a.csv").open("wb", 0) as answers,
        (released / "kg-v3.csv").open("wb", 0) as graph,
    ):
        answers.write(halves[0])
        graph.write(b"subject,predicate,object\na,b,c\n")
        for result in (job(), job("kg-v3.csv")):
            assert (result.submitted, result.set_aside, result.built) == ([], [], [])
        answers.write(halves[1])
    with (released / "in" / "a.csv").open("rb"):
        assert len(job("kg-v2.csv").submitted) == 1
    assert kg.status(released / "store").batches == 2


@pytest.mark.parametrize(("cut", "folder"), [(0, "done"), (10, "set-aside")])
def test_a_copy_that_stalls_unseen_is_taken_whole_later(job, halves, released, cut, folder):
    whole, inbox, size = b"".join(halves), released / "in", len(halves[0]) + cut
    (inbox / "a.csv").write_bytes(whole[:size])
    job()
    append(inbox / folder / "a.csv", whole[size:])
    assert job().submitted == [str(inbox / "done" / "a.csv")]
    assert (kg.status(released / "store").batches, list(inbox.glob("set-aside/*"))) == (2, [])
    assert job().submitted == []


def test_a_folder_with_a_part_under_way_is_not_finished(tmp_path):
    for name in ("a.csv", "b.csv.part"):
        (tmp_path / name).write_text("x")
    assert copying.finished([str(tmp_path)]) == {}
    (tmp_path / "b.csv.part").rename(tmp_path / "b.csv")
    assert list(copying.finished([str(tmp_path)])) == [str(tmp_path)]


def test_numbers_order_releases_and_otherwise_their_files_times_do(tmp_path):
    for time, name in enumerate(("2026-jan", "2026-feb", "2025-dec", "v10", "v9")):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (time, time))
    assert list(exports_in(f"{tmp_path}/{{release}}")) == ["2025-dec", "2026-jan", "2026-feb", "v9", "v10"]


def test_a_new_release_is_built_whatever_its_name_and_an_old_export_is_not(spark, tmp_path, caplog):
    def export(name, beliefs, time):
        file = write_table(tmp_path / f"kg-{name}.csv", TRIPLE, list(GRAPHS["v1"])[:beliefs])
        os.utime(file, (time, time))
        return file

    def job():
        places = (tmp_path / name for name in ("kg-{release}.csv", "store", "in", "out"))
        return kg.cycle(*places, spark=spark)

    old = export("sep", 10, time=1000)
    kg.build(export("jan", 20, time=2000), tmp_path / "store", release="jan", spark=spark)
    assert job().built == []
    assert "Release 'sep' is not built, as it is older than 'jan'" in caplog.text
    old.touch()
    export("feb", 30, time=500)
    assert job().built == ["feb"]

    export("feb", 40, time=3000)  # the rest of a copy that had stalled
    [whole] = job().built
    assert (whole[:4], kg.status(tmp_path / "store").beliefs) == ("feb-", 40)
    assert (job().built, kg.status(tmp_path / "store").release) == ([], whole)
