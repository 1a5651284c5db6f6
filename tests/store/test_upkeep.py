"""A local store stays small and quick, and deletes no file that somebody may need."""

import json
import os
import time

import pyarrow as pa
import pytest
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError
from deltalake.table import TableOptimizer

import kgeval_spark as kg
from kgeval_spark.audit.state import read_status
from kgeval_spark.store.schemas import VIEWS
from kgeval_spark.store.store import Store
from kgeval_spark.store.tables import LocalTables
from kgeval_spark.store.upkeep import MERGE_EVERY


def opened(folder):
    return Store("store", LocalTables(folder))


def add_steps(folder, count, rows=1):
    store = opened(folder)
    for _ in range(count):
        attempt = store.begin("r", "main")
        attempt.write("answers", [{"seconds": row} for row in range(rows)])
        attempt.commit("submit", {})


def on_disk(table):
    return {file.name for file in table.glob("*.parquet")}


def live(table):
    return {uri.rpartition("/")[2] for uri in DeltaTable(table).file_uris()}


def let_days_pass(table, days):
    """Date the files and the log back, and make the checkpoint that a later write would."""

    def earlier(pairs):
        times = ("timestamp", "deletionTimestamp", "modificationTime")
        return {key: value - days * 86_400_000 if key in times else value for key, value in pairs}

    log = table / "_delta_log"
    for file in log.glob("*checkpoint*"):
        file.unlink()
    for file in log.glob("*.json"):
        actions = [json.loads(line, object_pairs_hook=earlier) for line in file.read_text().splitlines()]
        file.write_text("\n".join(map(json.dumps, actions)))
    for file in table.glob("*.parquet"):
        os.utime(file, (time.time(), file.stat().st_mtime - days * 86_400))
    DeltaTable(table).create_checkpoint()


@pytest.fixture
def answers(tmp_path):
    add_steps(tmp_path, 3)
    return tmp_path / "answers"


def compact(table, retain_hours):
    LocalTables(table.parent).compact(table.name, retain_hours)


def test_a_monthly_compaction_deletes_what_the_last_one_replaced(answers):
    compact(answers, 1)
    assert len(on_disk(answers)) == 4
    let_days_pass(answers, 30)
    compact(answers, 1)
    assert on_disk(answers) == live(answers)
    assert len(opened(answers.parent).steps) == 3


def test_a_file_that_a_build_has_yet_to_commit_is_spared(answers):
    (answers / "part-running.parquet").touch()
    let_days_pass(answers, 6)
    compact(answers, 0)
    assert on_disk(answers) == live(answers) | {"part-running.parquet"}


@pytest.mark.parametrize(("days", "retain_days"), [(1, 2), (10, 20)])
def test_an_old_file_is_kept_for_the_retention_after_it_is_replaced(answers, days, retain_days):
    let_days_pass(answers, 100)
    for passed, files in ((days, 4), (retain_days, 1)):
        compact(answers, 24 * retain_days)
        let_days_pass(answers, passed)
        compact(answers, 24 * retain_days)
        assert len(on_disk(answers)) == files


def test_a_merge_that_fails_is_reported_and_the_vacuum_is_done(answers, monkeypatch):
    compact(answers, 1)

    def failing(*_):
        raise DeltaError("no memory")

    monkeypatch.setattr(TableOptimizer, "compact", failing)
    with pytest.raises(kg.KgevalError, match="no memory"):
        compact(answers, 0)
    assert on_disk(answers) == live(answers)


def test_a_merge_that_loses_a_race_goes_on_to_the_vacuum(answers, monkeypatch):
    def overtaken(optimizer):
        monkeypatch.undo()
        DeltaTable(answers).optimize.compact()
        optimizer.compact()

    monkeypatch.setattr(TableOptimizer, "compact", overtaken)
    replaced = live(answers)
    compact(answers, 0)
    assert not on_disk(answers) & replaced


def test_writers_merge_small_files_keep_the_order_of_rows_and_delete_after_a_week(tmp_path):
    rows, tables = 1000, [tmp_path / "answers", tmp_path / "steps"]
    add_steps(tmp_path, MERGE_EVERY, rows)
    assert [(len(live(table)), len(on_disk(table))) for table in tables] == [(1, MERGE_EVERY + 1)] * 2
    replaced = [on_disk(table) - live(table) for table in tables]
    for table in tables:
        let_days_pass(table, 8)
    add_steps(tmp_path, MERGE_EVERY, rows)
    assert not any(on_disk(table) & old for table, old in zip(tables, replaced, strict=True))
    store = opened(tmp_path)
    assert [row["seconds"] for row in store.rows("answers", store.steps)] == [*range(rows)] * 2 * MERGE_EVERY


def test_writers_delete_a_views_old_files(tmp_path):
    def publish(steps):
        for step in steps:
            LocalTables(tmp_path).replace("bi_costs", step, lambda: row)

    row = pa.Table.from_pylist([{"round": 1}], VIEWS["bi_costs"])
    publish(range(1, MERGE_EVERY))
    let_days_pass(tmp_path / "bi_costs", 8)
    publish([MERGE_EVERY])
    assert len(on_disk(tmp_path / "bi_costs")) == 2


def test_a_step_stands_if_the_merge_after_it_fails(tmp_path, monkeypatch, caplog):
    def failing(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(TableOptimizer, "compact", failing)
    add_steps(tmp_path, MERGE_EVERY)
    assert len(opened(tmp_path).steps) == MERGE_EVERY
    assert "table steps are left for later" in caplog.text


def test_tables_keep_the_oldest_protocol(released):
    store = released / "store"
    kg.cancel(store)
    LocalTables(store).append("briefings", LocalTables(store).read("briefings", {}))
    kg.compact(store, retain_hours=0)
    protocols = [DeltaTable(table).protocol() for table in store.iterdir()]
    assert {(one.min_reader_version, one.min_writer_version) for one in protocols} == {(1, 2)}


def test_status_parses_the_details_of_few_steps(released):
    store = opened(released / "store")
    read_status(store, None, "main")
    assert sum("detail" in vars(step) for step in store.steps) <= 4 < len(store.steps)
    assert [step.tables for step in store.steps] == [json.loads(step.text)["tables"] for step in store.steps]
