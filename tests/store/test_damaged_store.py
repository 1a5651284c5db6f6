"""A partial copy of a store is refused before anything is written."""

import shutil

import pytest
from helpers import answer_file, one_round, steps, tables_of
from released.make_format_2 import TRUTH

import kgeval_spark as kg
from kgeval_spark.runtime.workspace import Workspace
from kgeval_spark.store.schemas import VIEWS
from kgeval_spark.store.store import Store
from kgeval_spark.store.tables import LocalTables


@pytest.fixture
def store(released):
    return released / "store"


def put_back(table, older, store):
    shutil.rmtree(store / table)
    shutil.copytree(older / table, store / table)


def test_each_missing_table_is_named(store, tmp_path):
    tables = [folder.name for folder in store.iterdir() if folder.name not in VIEWS]
    assert {"answers", "beliefs", "scopes", "steps", "retractions"} < set(tables)
    for table in tables:
        (store / table).rename(tmp_path / "away")
        with pytest.raises(kg.KgevalError, match=f"table {table} is missing"):
            kg.status(store)
        (tmp_path / "away").rename(store / table)


def test_every_command_refuses_and_writes_nothing(store, released):
    file = answer_file(released / "a.csv", kg.next_batch(store).rows, TRUTH)
    shutil.rmtree(store / "answers")
    before = sorted(store.rglob("*"))
    for command in (
        lambda: kg.build(file, store, release="v3"),
        lambda: kg.next_batch(store),
        lambda: kg.submit(file, store),
        lambda: kg.submit(file, store, dry_run=True),
        lambda: kg.cancel(store),
        lambda: kg.retract(store, worker="ann"),
        lambda: kg.compact(store),
        lambda: kg.cycle(file, store, released / "in", released / "out"),
        lambda: kg.report(store, released / "report.html"),
        lambda: kg.compare(store, "v1", "v2"),
        lambda: kg.check(store, min_accuracy=0.5),
        lambda: kg.suspects(store),
    ):
        with pytest.raises(kg.KgevalError, match="table answers is missing"):
            command()
    assert sorted(store.rglob("*")) == before


@pytest.mark.parametrize("compacted", [False, True])
@pytest.mark.parametrize(
    ("table", "fault"),
    [
        ("answers", "lacks the rows of step"),
        ("estimates", "lacks the rows of step"),
        ("steps", "ends at step"),
    ],
)
def test_an_older_copy_of_a_table_is_refused(store, tmp_path, compacted, table, fault):
    if compacted:
        kg.compact(store, retain_hours=0)
    older = shutil.copytree(store, tmp_path / "older")
    one_round(store, TRUTH)
    put_back(table, older, store)
    with pytest.raises(kg.KgevalError, match=f"table {table} {fault}"):
        kg.status(store)


def test_older_steps_are_refused_without_the_views_too(store, tmp_path):
    older = shutil.copytree(store, tmp_path / "older")
    kg.cancel(store)
    kg.next_batch(store)
    put_back("steps", older, store)
    for view in VIEWS:
        shutil.rmtree(store / view)
    with pytest.raises(kg.KgevalError, match=r"later steps wrote to .*draws"):
        kg.status(store)


@pytest.mark.parametrize("table", ["answers", "features"])
def test_a_data_file_that_is_cut_short_or_missing_is_refused(store, table):
    file = next((store / table).rglob("part-*.parquet"))
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(kg.KgevalError, match=f"{table} cannot be read.*is not whole"):
        kg.status(store)
    file.unlink()
    with pytest.raises(kg.KgevalError, match=f"{table} cannot be read.*is missing"):
        kg.status(store)


def test_lost_views_are_made_again(store):
    before = kg.status(store)
    shutil.rmtree(store / "bi_rounds")
    for file in (store / "bi_releases").glob("*.parquet"):
        file.unlink()
    assert kg.status(store) == before
    kg.compact(store)
    assert all(len(LocalTables(store).read(view, {})) for view in ("bi_rounds", "bi_releases"))


def test_rows_that_were_deleted_for_a_reason_are_not_missed(store):
    opened = Workspace(store, None).store
    for table in ("memos", "extractor_scores", "extractor_scores"):
        attempt = opened.begin("v1")
        attempt.write(table, [{}])
        attempt.commit("test", {})
    opened.drop("extractor_scores", [attempt.id])
    opened.begin("v1").commit("prune", {})
    opened.drop_old_builds()
    opened.drop("memos", [step.attempt_id for step in opened.steps_of("v2")])
    assert steps(store) == opened.steps


def test_a_reader_is_not_misled_by_steps_that_complete_while_it_opens(store, monkeypatch):
    inventory = LocalTables.inventory

    def overtaken(tables):
        monkeypatch.undo()
        kg.cancel(store)
        return inventory(tables)

    monkeypatch.setattr(LocalTables, "inventory", overtaken)
    assert kg.status(store).open_batch is None


@pytest.mark.runtimes("connect")
def test_spark_finds_the_same_faults(store, spark, tmp_path):
    store = store.rename(tmp_path / "a {store}")
    tables, older = tables_of(spark, store), shutil.copytree(store, tmp_path / "older")
    assert tables.inventory() == LocalTables(store).inventory()
    one_round(store, TRUTH)
    kg.compact(store)
    assert tables.inventory() == LocalTables(store).inventory()
    put_back("answers", older, store)
    with pytest.raises(kg.KgevalError, match="table answers lacks the rows"):
        Store("store", tables)
    next((store / "beliefs").rglob("part-*.parquet")).unlink()
    with pytest.raises(kg.KgevalError, match=r"beliefs cannot be read.*is missing"):
        Store("store", tables)
