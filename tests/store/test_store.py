import shutil
from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from helpers import ROOT, answer_file, one_round, steps, stored, tables_of, with_and_without_java

import kgeval_spark as kg
from kgeval_spark.runtime.workspace import Workspace
from kgeval_spark.store import store as store_module
from kgeval_spark.store.schemas import VIEWS
from kgeval_spark.store.store import Store
from kgeval_spark.store.tables import LocalTables


class Killed(BaseException):
    pass


def die_at_write(monkeypatch, number):
    write, writes = LocalTables._write, count()

    def failing(*arguments):
        if next(writes) == number:
            raise Killed
        write(*arguments)

    monkeypatch.setattr(LocalTables, "_write", failing)


def views(store):
    return {
        name: sorted(map(str, LocalTables(store).read(name, {}, timeless(name)).to_pylist()))
        for name in VIEWS
    }


def timeless(view):
    return [name for name in VIEWS[view].names if not name.endswith("_at")]


@pytest.mark.parametrize("command", ["next", "submit"])
def test_a_command_that_dies_at_any_write_shows_no_half_step_and_can_be_repeated(
    store, truth, tmp_path, monkeypatch, command
):
    if command == "submit":
        file = answer_file(tmp_path / "answers.csv", kg.next_batch(store, size=30).rows, truth)

    def step(path):
        return (
            kg.submit(file, path) if command == "submit" else kg.next_batch(path, where={"predicate": "isA"})
        )

    calm = shutil.copytree(store, tmp_path / "calm")
    expected = step(calm)
    states, shown = (kg.status(store), kg.status(calm)), (views(store), views(calm))
    for number in count():
        copy = shutil.copytree(store, tmp_path / str(number))
        with monkeypatch.context() as patch:
            die_at_write(patch, number)
            try:
                step(copy)
                break
            except Killed:
                assert kg.status(copy) in states
        for name, rows in views(copy).items():
            assert rows in (shown[0][name], shown[1][name])
        assert step(copy) == expected
        assert (views(copy), len(stored(copy, "answers"))) == (shown[1], len(stored(calm, "answers")))
    assert number >= 6
    assert one_round(tmp_path / "2", truth) == one_round(calm, truth)


def test_a_build_that_dies_leaves_no_release_and_can_be_repeated(spark, tmp_path, monkeypatch):
    beliefs = ROOT / "conf" / "example" / "beliefs.csv"
    with monkeypatch.context() as patch, pytest.raises(Killed):
        die_at_write(patch, 1)
        kg.build(beliefs, tmp_path, spark=spark)
    with pytest.raises(kg.KgevalError, match="No graph has been built"):
        kg.status(tmp_path)
    kg.build(beliefs, tmp_path, spark=spark)
    assert kg.next_batch(tmp_path).size == 8


@with_and_without_java
@pytest.mark.parametrize("earlier", [0, 1])
def test_the_second_of_two_writers_is_refused(spark, tmp_path, earlier):
    def opened():
        return Store("store", tables_of(spark, tmp_path))

    if earlier:
        opened().begin("r").commit("test", {})
    attempts = {name: opened().begin("r", "main") for name in ("winner", "loser")}
    for name, attempt in attempts.items():
        attempt.write("answers", [{"worker": name}])
    attempts["winner"].commit("submit", {})
    with pytest.raises(kg.ConcurrentWriteError):
        attempts["loser"].commit("submit", {})
    assert [row["worker"] for row in stored(tmp_path, "answers")] == ["winner"]
    assert [step.step for step in steps(tmp_path)] == list(range(1, earlier + 2))


def test_a_writer_that_is_overtaken_during_its_commit_is_refused(store, monkeypatch):
    slow, fast = (Workspace(store, None).store.begin("default") for _ in range(2))
    write = LocalTables._write

    def overtaken(*arguments):
        monkeypatch.undo()
        fast.commit("fast", {})
        write(*arguments)

    monkeypatch.setattr(LocalTables, "_write", overtaken)
    with pytest.raises(kg.ConcurrentWriteError):
        slow.commit("slow", {})
    assert [step.kind for step in steps(store)] == ["build", "fast"]


def test_a_newer_format_is_refused(store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store_module, "FORMAT_VERSION", 99)
        kg.next_batch(store)
    with pytest.raises(kg.KgevalError, match=r"format 99.*Upgrade"):
        kg.status(store)


@with_and_without_java
def test_spark_finds_more_rows_than_a_filter_should_list(store, spark):
    nodes = sorted(row["node"] for row in stored(store, "beliefs"))[::2]
    found = tables_of(spark, store).read("beliefs", {"node": [*nodes, *range(2000)]}, ["node"])
    assert sorted(found["node"].to_pylist()) == nodes


def test_files_are_added_to_a_table_that_an_older_release_made_narrower(tmp_path):
    old = {"release": ["a"], "grounding_id": [1], "rule_id": pa.array([0], pa.int32()), "weight": [1.0]}
    write_deltalake(
        tmp_path / "groundings", pa.table(old | {"attempt_id": ["s1"]}), partition_by="attempt_id"
    )
    new = pa.table(old | {"scale": [2.0], "anchor": [3], "nodes": [[4, 5]]})
    files = [tmp_path / "rows.parquet", tmp_path / "none.parquet"]
    for rows, file in zip((new, new.slice(0, 0)), files, strict=True):
        pq.write_table(rows, file)
    LocalTables(tmp_path).add_files("groundings", "s2", files)
    files[0].unlink()
    tables = LocalTables(tmp_path)
    found = tables.read("groundings", {}, ["attempt_id", "nodes"]).sort_by("attempt_id")
    assert found.to_pydict() == {"attempt_id": ["s1", "s2"], "nodes": [None, [4, 5]]}
    assert [file.name for file in tables.files("groundings", "s2")] == ["rows.parquet"]
