"""What only a real Spark shows: Spark Connect from another process, and Delta as platforms set it up."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest
from deltalake import DeltaTable
from helpers import ROOT, far, tables_of
from pyspark.errors import AnalysisException

import kgeval_spark as kg
from kgeval_spark.runtime.request import Request
from kgeval_spark.runtime.spark import inventory
from kgeval_spark.runtime.spark.tables import SparkTables
from kgeval_spark.store.store import Store
from kgeval_spark.store.tables import LocalTables

EXAMPLE = ROOT / "conf" / "example"
on_connect = pytest.mark.runtimes("connect")


@on_connect
def test_commands_take_remote_and_need_no_java(spark, jvm, tmp_path):
    def kgeval(*arguments):
        command = [sys.executable, "-m", "kgeval_spark", *map(str, arguments), "--remote", jvm[1], "--json"]
        done = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | {"JAVA_HOME": "/none"}
        )
        assert done.returncode == 0, done.stderr
        assert all(line[:2].isdigit() for line in done.stderr.splitlines()), done.stderr
        return json.loads(done.stdout)

    assert kgeval("build", far(EXAMPLE / "beliefs.csv"), "--store", tmp_path / "store")["runtime"] == "spark"
    assert not (tmp_path / "store" / "_scratch").exists()
    loose = {"min_support": 1, "max_atoms": 1}
    mined = kgeval(
        "mine", EXAMPLE / "beliefs.csv", "--out", tmp_path / "r.psl", "--min-support=1", "--max-atoms=1"
    )
    assert mined == asdict(kg.mine(EXAMPLE / "beliefs.csv", **loose, runtime="embedded"))
    assert mined["rules"]


@pytest.mark.runtimes("classic")
def test_the_callers_session_is_found_from_any_thread(spark):
    with ThreadPoolExecutor() as pool:
        assert not pool.submit(lambda: Request.of(None).embedded).result()


@on_connect
def test_files_at_a_uri_are_generated_and_scored(spark, tmp_path):
    for _ in range(2):
        made = kg.generate(1000, far(tmp_path / "graph"), spark=spark)
    assert made.truth == kg.generate(1000, tmp_path / "here", runtime="embedded").truth
    (tmp_path / "terms.txt").write_text("heart\nvalve\n")
    found = kg.score_terms(far(tmp_path / "terms.txt"), ["heart"], spark=spark)
    assert found.counts == kg.score_terms(["heart", "valve"], ["heart"]).counts


@on_connect
def test_a_server_that_cannot_see_the_folder_is_refused_before_it_writes(spark, tmp_path, monkeypatch):
    monkeypatch.setattr("kgeval_spark.runtime.spark.trials.file_uri", lambda path: f"file:///elsewhere{path}")
    with pytest.raises(kg.KgevalError, match="server cannot see the folder"):
        kg.build(EXAMPLE / "beliefs.csv", tmp_path / "store", spark=spark)
    assert not list(tmp_path.iterdir())


@on_connect
def test_a_platforms_defaults_do_not_lock_readers_out(spark, tmp_path):
    for name in ("enableDeletionVectors", "enableRowTracking"):
        spark.conf.set(f"spark.databricks.delta.properties.defaults.{name}", "true")
    Store("store", tables_of(spark, tmp_path)).begin("r").commit("test", {})
    spark.range(1).write.save(str(tmp_path / "theirs"), "delta")
    ours, theirs = (DeltaTable(tmp_path / name).protocol() for name in ("steps", "theirs"))
    assert (ours.min_reader_version, ours.min_writer_version, theirs.min_reader_version) == (1, 2, 3)


@on_connect
def test_a_vacuum_finds_what_the_log_has_forgotten_and_spares_a_running_write(spark, tmp_path):
    store, folder = Store("store", LocalTables(tmp_path)), tmp_path / "steps"
    for _ in range(11):
        store.begin("r").commit("test", {})
    DeltaTable(folder).create_checkpoint()
    for commit in sorted((folder / "_delta_log").glob("*.json"))[:5]:  # as Delta does after 30 days
        commit.unlink()
    forgotten, uncommitted = folder / "part-old.parquet", folder / "part-new.parquet"
    for file, days in ((forgotten, 30), (uncommitted, 1)):
        file.write_bytes(b"PAR1")
        os.utime(file, (time.time() - days * 86_400,) * 2)
    tables_of(spark, far(tmp_path)).compact("steps", 1)
    assert (forgotten.exists(), uncommitted.exists()) == (False, True)
    assert len(Store("store", LocalTables(tmp_path)).steps) == 11


@on_connect
def test_a_lasting_fault_is_named_and_a_lost_race_is_not_run_for_ever(spark, tmp_path, monkeypatch):
    (tmp_path / "bi_costs").write_text("in the way")
    with pytest.raises(kg.KgevalError, match="bi_costs cannot be written") as refusal:
        tables_of(spark, tmp_path).append("bi_costs", LocalTables(tmp_path).read("bi_costs", {}))
    assert not isinstance(refusal.value, kg.ConcurrentWriteError)

    def lose(*_, **__):
        raise kg.ConcurrentWriteError

    monkeypatch.setattr(SparkTables, "write", lose)
    with pytest.raises(kg.KgevalError, match="keep writing"):
        tables_of(spark, tmp_path).replace(
            "bi_rounds", 1, lambda: LocalTables(tmp_path).read("bi_rounds", {})
        )


@on_connect
def test_a_store_opens_where_only_delta_may_read_its_files(spark, tmp_path, monkeypatch):
    def refuse(*_):
        raise AnalysisException("[DELTA_INVALID_FORMAT] Incompatible format detected.")

    attempt = Store("store", LocalTables(tmp_path)).begin("r", "main")
    attempt.write("answers", [{"worker": "Ann"}])
    attempt.commit("submit", {})
    monkeypatch.setattr(inventory, "files_under", refuse)
    assert tables_of(spark, tmp_path).inventory().attempts == {"answers": {attempt.id}}
