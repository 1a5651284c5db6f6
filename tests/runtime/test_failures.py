"""A runtime that fails gives a short message, and leaves the store as it was."""

import shutil
from types import SimpleNamespace

import pytest
from helpers import TRIPLE, on_every_runtime, one_round, steps, write_table
from py4j.java_gateway import GatewayClient
from py4j.protocol import Py4JJavaError, Py4JNetworkError
from pyspark.sql import functions as F

import kgeval_spark as kg
from kgeval_spark.building import steps as building
from kgeval_spark.release.spark_engine import SparkEngine
from kgeval_spark.runtime.failures import failures_refused, failures_reported, unreadable_refused
from kgeval_spark.runtime.request import Request
from kgeval_spark.runtime.sessions import runtime_of

SAFE = "Nothing that was stored is lost"
FRAMES = "\\n\\tat org.apache.spark.Some.method(Some.scala:1)" * 200


def java_error(text):
    """py4j asks the JVM for an error's text."""
    client = SimpleNamespace(send_command=lambda _: f"ys{text}{FRAMES}", converters=None)
    return Py4JJavaError(
        "An error occurred while calling o1.count.\n",
        SimpleNamespace(_target_id="o2", _gateway_client=client),
    )


def before(monkeypatch, owner, name, action):
    real = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: (action(*given), real(*given))[1])


@pytest.fixture
def graph_file(tmp_path):
    return write_table(tmp_path / "kg.csv", TRIPLE, [("a", "p", "b"), ("b", "p", "c")])


@pytest.mark.parametrize("whole_folder", [True, False])
def test_the_embedded_runtime_notices_lost_files(graph_file, tmp_path, monkeypatch, whole_folder):
    def lose(beliefs, *_):
        folder = runtime_of(beliefs.facts.sparkSession).new_path().parent
        shutil.rmtree(folder) if whole_folder else max(
            folder.glob("*/*.parquet"), key=lambda p: p.stat().st_size
        ).unlink()

    before(monkeypatch, building, "build_graph", lose)
    with pytest.raises(kg.KgevalError, match=f"^The embedded runtime lost the temporary files .* {SAFE}"):
        kg.build(graph_file, tmp_path / "store", runtime="embedded")
    monkeypatch.undo()
    assert kg.build(graph_file, tmp_path / "store", runtime="embedded").changed


def test_a_query_does_not_take_a_lost_file_for_an_empty_one():
    counts = []
    with pytest.raises(kg.KgevalError, match="lost the"), Request.of(None, "embedded").opened() as runtime:
        frame = runtime.materialise(runtime.spark.range(5))
        counts.append(frame.count())
        next(runtime.new_path().parent.glob("*/*.parquet")).unlink()
        counts.append(frame.count())
    assert counts == [5]


def test_a_round_that_loses_its_files_draws_nothing(store, truth, monkeypatch):
    def lose(_, features, *others):
        shutil.rmtree(runtime_of(features.sparkSession).new_path().parent)

    stored = steps(store)
    before(monkeypatch, SparkEngine, "__init__", lose)
    with pytest.raises(kg.KgevalError, match="lost the temporary files"):
        one_round(store, truth, engine="spark", runtime="embedded")
    assert steps(store) == stored


@pytest.mark.runtimes("classic")
def test_spark_loses_its_checkpoints(spark, graph_file, tmp_path, monkeypatch):
    known = set(spark.sparkContext._jsc.getPersistentRDDs())

    def lose(*_):
        for number, rdd in spark.sparkContext._jsc.getPersistentRDDs().items():
            if number not in known:
                rdd.unpersist(True)

    before(monkeypatch, building, "build_graph", lose)
    with pytest.raises(kg.KgevalError, match=f"^Spark lost the temporary files or checkpoints .* {SAFE}"):
        kg.build(graph_file, tmp_path / "store", spark=spark)


@pytest.mark.runtimes("connect")
def test_spark_loses_its_scratch_files(spark, graph_file, tmp_path, monkeypatch):
    before(monkeypatch, building, "build_graph", lambda *_: shutil.rmtree(tmp_path / "store" / "_scratch"))
    with pytest.raises(kg.KgevalError, match=f"^Spark lost the temporary files or checkpoints .* {SAFE}"):
        kg.build(graph_file, tmp_path / "store", spark=spark)


@on_every_runtime
def test_any_other_failure_is_one_line(spark):
    with (
        pytest.raises(kg.KgevalError, match=f"failed: .*no luck.* {SAFE}") as caught,
        Request.of(spark).opened(),
    ):
        spark.range(1).select(F.raise_error(F.lit("no luck"))).collect()
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (java_error("a.SparkException: [CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND] Checkpoint block"), "lost the"),
        (java_error("[FAILED_READ_FILE.FILE_NOT_EXIST] Reading file:///s/_scratch/1/2.parquet."), "lost the"),
        (java_error("java.lang.OutOfMemoryError: Java heap space"), "ran out of memory"),
        (Py4JNetworkError("Answer from Java side is empty"), "ended or went out of reach"),
    ],
    ids=["checkpoint", "scratch", "memory", "ended"],
)
def test_neither_the_input_nor_the_store_is_blamed(error, said):
    for span in (unreadable_refused("kg.csv", "FAILED_READ_FILE"), failures_refused("It cannot be written")):
        with pytest.raises(kg.KgevalError, match=f"^Spark {said}.* {SAFE}"), failures_reported("Spark"), span:
            raise error


def test_a_jvm_that_has_ended(monkeypatch):
    def refuse(*_):
        raise ConnectionRefusedError(111, "Connection refused")

    monkeypatch.setattr(GatewayClient, "_create_connection", refuse)
    with pytest.raises(kg.KgevalError, match=r"^Spark ended"), failures_reported("Spark"):
        GatewayClient().send_command("c")
    with pytest.raises(ConnectionRefusedError), failures_reported("Spark"):
        refuse()
