"""Choosing a runtime, and what the embedded one promises."""

import ast
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pyarrow.parquet as pq
import pytest
from helpers import ROOT, one_round, stored
from pyarrow import csv
from servers import HOST, free_port

import kgeval_spark as kg
from kgeval_spark.errors import NeedsSparkError
from kgeval_spark.estimation import scores
from kgeval_spark.runtime import request, starting, versions
from kgeval_spark.runtime.embedded.port import close_to_others
from kgeval_spark.runtime.request import Request

EXAMPLE = ROOT / "conf" / "example"
JVM_ONLY = re.compile(
    r"_jvm|_jsc|_jdf|_jsparkSession|sparkContext|SparkContext|SparkFiles|rdd|RDD|py4j|graphframes|delta|pysail|"
    r"localCheckpoint|checkpoint|cache_table|persist|createDataFrame|inputFiles"
)


def python(code, *arguments, **environment):
    own = {name: value for name, value in os.environ.items() if not name.startswith("SPARK_CONNECT")}
    command = [sys.executable, *(["-c", code] if code else ["-m", "kgeval_spark"]), *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, env=own | {"JAVA_HOME": "/none"} | environment
    )


def test_only_the_runtime_package_uses_what_spark_connect_lacks():
    def used(file):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Attribute):
                yield node.attr
            elif isinstance(node, ast.Import | ast.ImportFrom):
                yield from (getattr(node, "module", None) or "").split(".")[:1]
                yield from (alias.name.split(".")[0] for alias in node.names)

    found = {
        (file.relative_to(ROOT).parts[1], name)
        for file in (ROOT / "kgeval_spark").rglob("*.py")
        for name in used(file)
        if JVM_ONLY.fullmatch(name)
    }
    assert ("runtime", "_jvm") in found
    assert {pair for pair in found if pair[0] != "runtime"} == {("commands", "inputFiles")}


@pytest.mark.parametrize(
    ("given", "variable", "embedded"),
    [
        ({}, None, True),
        ({"spark": {}}, None, True),
        ({"spark": {"spark.driver.memory": "2g"}}, None, False),
        ({"spark": {"spark.driver.memory": "2g"}, "runtime": "embedded"}, None, True),
        ({"spark": SimpleNamespace()}, None, False),
        ({"remote": "sc://host"}, None, False),
        ({"spark": {"spark.remote": "sc://host"}}, None, False),
        ({"runtime": "spark"}, None, False),
        ({}, "PYSPARK_GATEWAY_PORT", False),
        ({}, "SPARK_REMOTE", False),
        ({"runtime": "embedded"}, "PYSPARK_GATEWAY_PORT", True),
    ],
)
def test_auto_is_embedded_unless_something_asks_for_spark(monkeypatch, given, variable, embedded):
    monkeypatch.setattr(starting, "active_session", lambda: None)
    if variable:
        monkeypatch.setenv(variable, "1")
    assert Request.of(**{"spark": None} | given).embedded == embedded


@pytest.mark.parametrize(
    ("runtime", "java", "taken"), [("auto", "java", 1), ("auto", None, 0), ("embedded", "java", 0)]
)
def test_spark_takes_over_only_under_auto_and_with_java(monkeypatch, runtime, java, taken):
    monkeypatch.setattr(starting, "active_session", lambda: None)
    monkeypatch.setattr(request, "java_program", lambda: java)

    def work(chosen):
        if chosen.embedded:
            raise NeedsSparkError("Too large.")
        return "done"

    if taken:
        assert Request.of(None, runtime).attempt(work) == "done"
    else:
        with pytest.raises(kg.KgevalError, match=r"Too large\. Give --runtime spark"):
            Request.of(None, runtime).attempt(work)


def test_a_build_needs_no_java_prints_only_progress_and_leaves_no_files(tmp_path):
    (temporary := tmp_path / "tmp é").mkdir()
    arguments = ["build", EXAMPLE / "beliefs.csv", "--rules", EXAMPLE / "rules.psl", "--json"]
    # A proxy must not come between us and our own server.
    proxies = dict.fromkeys(("http_proxy", "grpc_proxy"), f"http://{HOST}:{free_port()}") | {"no_proxy": ""}
    done = python(None, *arguments, "--store", tmp_path / "store", TMPDIR=str(temporary), **proxies)
    assert json.loads(done.stdout)["runtime"] == "embedded"
    assert all(re.fullmatch(r"[\d:]{8}  [A-Z][\w ,]+", line) for line in done.stderr.splitlines()), (
        done.stderr
    )
    assert not list(temporary.iterdir())
    assert "sail" in python(None, *arguments, "--store", tmp_path / "other", "--verbose").stderr


def test_the_callers_process_is_left_as_it_was(tmp_path):
    code = """
import os, sys, kgeval_spark as kg
from pyspark.sql import SparkSession, connect
kg.build(*sys.argv[1:])
from pyspark.sql.connect.session import SparkSession as Connect
print(SparkSession.getActiveSession(), Connect.getActiveSession())
print([name for name in os.environ if name.startswith(("SAIL", "RUST_LOG", "SPARK_CONNECT"))])
"""
    assert python(code, EXAMPLE / "beliefs.csv", tmp_path).stdout.split() == ["None", "None", "[]"]


def test_the_runtime_outlives_an_interrupt_and_says_what_to_do_after_a_fork(tmp_path):
    code = """
import os, signal, sys, time, kgeval_spark as kg
from concurrent.futures import ThreadPoolExecutor
signal.signal(signal.SIGINT, signal.default_int_handler)
ThreadPoolExecutor().submit(kg.dry_run, sys.argv[1]).result()
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    time.sleep(0.5)
print(kg.dry_run(sys.argv[1]).beliefs, flush=True)
if not os.fork():
    try:
        kg.dry_run(sys.argv[1])
    except kg.KgevalError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    done = python(code, EXAMPLE / "beliefs.csv")
    assert re.fullmatch(r"8\n.*`spawn` method.\n", done.stdout), done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_build_that_is_stopped_ends_quietly_and_leaves_no_files(inputs, tmp_path, stop):
    (temporary := tmp_path / "tmp").mkdir()
    command = [sys.executable, "-m", "kgeval_spark", "build", inputs.beliefs, "--rules", inputs.rules]
    command += ["--store", tmp_path / "store"]
    environment = os.environ | {"TMPDIR": str(temporary)}
    # A background job inherits an ignored SIGINT. `preexec_fn` would fork beside gRPC's threads.
    heeding = f"import os, signal, sys; signal.signal({int(stop)}, signal.SIG_DFL); "
    command = [sys.executable, "-c", heeding + "os.execv(sys.executable, sys.argv[1:])", *command]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as build:
        next(line for line in build.stderr if "Grounding" in line)
        build.send_signal(stop)
        assert "Traceback" not in build.stderr.read()
    assert build.returncode == 128 + stop
    assert not list(temporary.iterdir())


def test_rounds_on_a_release_past_the_limit_go_to_spark(monkeypatch):
    monkeypatch.setattr(starting, "active_session", lambda: None)
    monkeypatch.setattr(request, "java_program", lambda: "java")
    assert [Request.of(None).sized(beliefs).embedded for beliefs in (10**6, 10**12)] == [True, False]


def test_a_graph_past_the_memory_is_refused_with_the_way_on(inputs, tmp_path):
    arguments = ["build", inputs.beliefs, "--rules", inputs.rules, "--store", tmp_path / "store"]
    done = python(None, *arguments, SAIL_RUNTIME__MEMORY_POOL__GREEDY__MAX_SIZE="20000")
    assert done.returncode == 2, done.stderr
    assert "more memory than the embedded runtime has. Give --runtime spark" in done.stderr


@pytest.mark.parametrize("name", ["beliefs.csv", "beliefs.parquet"])
def test_an_input_too_long_for_the_machine_is_refused_as_it_is_read(tmp_path, monkeypatch, name):
    shutil.copy(EXAMPLE / "beliefs.csv", tmp_path)
    pq.write_table(csv.read_csv(EXAMPLE / "beliefs.csv"), tmp_path / "beliefs.parquet")
    monkeypatch.setattr("kgeval_spark.files.small.MAX_DRIVER_ROWS", 1)
    monkeypatch.setattr("kgeval_spark.runtime.memory.most_rows", lambda: 5)
    with pytest.raises(kg.KgevalError, match=r"has more than 5 rows.* Give --runtime spark"):
        kg.build(tmp_path / name, tmp_path / "store", runtime="embedded")


def test_the_port_takes_no_other_client_and_no_other_server(spark):
    port = int(spark.client._builder.endpoint.rpartition(":")[2])
    assert not [
        one for one in psutil.Process().net_connections() if one.status == "LISTEN" and one.laddr.port == port
    ]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((HOST, port))
    with pytest.raises(OSError, match="in use"):
        socket.create_server((HOST, port))
    assert spark.range(3).count() == 3


def test_a_client_that_got_in_first_is_cut_off_and_stops_the_start():
    with socket.create_server((HOST, 0)) as server:
        port = server.getsockname()[1]
        code = f"import socket; print(socket.create_connection(('{HOST}', {port})).recv(1))"
        with (
            subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as other,
            server.accept()[0],
        ):
            with pytest.raises(kg.KgevalError, match="Another program connected"):
                close_to_others(port)
            assert other.communicate(timeout=60)[0].strip() == b"b''"


def test_a_server_that_is_not_there_is_named_at_once_and_without_the_token(tmp_path):
    place = f"localhost:{free_port()}"
    with pytest.raises(kg.KgevalError, match=f"No Spark Connect server answered at {place}") as refusal:
        kg.build(EXAMPLE / "beliefs.csv", tmp_path, remote=f"sc://{place}/;token=secret")
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("version", ["3.5.10", "4.2.0", "4.10.1"])
def test_an_unsupported_spark_gets_one_sentence(monkeypatch, version):
    monkeypatch.setattr(versions.pyspark, "__version__", version)
    with pytest.raises(kg.KgevalError) as refusal:
        versions.packages()
    supported = "kgeval-spark runs on Spark 4.0 and 4.1, with Delta 4.0 or later."
    assert str(refusal.value) == f"This is Spark {version}, and {supported}"
    assert versions.line_of("4.1.3-amzn-0") == "4.1"


def test_too_many_moved_scores_never_reach_the_driver(spark, inputs, truth, tmp_path, monkeypatch):
    store = tmp_path / "store"
    (tmp_path / "rules.psl").write_text("1: playsFor(X, T) & teamInLeague(T, L) -> playsInLeague(X, L)")
    assert (
        kg.build(inputs.beliefs, store, rules=tmp_path / "rules.psl", max_block_size=100, spark=spark).blocks
        > 2
    )
    monkeypatch.setattr(scores, "MAX_MOVED", 20)
    frame, collected = type(spark.range(1)), []
    collect = frame.collect
    monkeypatch.setattr(frame, "collect", lambda rows: collected.append(rows.columns) or collect(rows))
    with pytest.raises(kg.KgevalError, match="move more than 20 scores"):
        one_round(store, truth, engine="spark", spark=spark, size=60)
    assert collected[-1] == ["sum(size)"]
    assert not stored(store, "scores")


def test_a_first_import_needs_nothing_that_windows_lacks():
    code = """
import importlib, os, pkgutil, sys
import deltalake, filelock, matplotlib, numba, pandas, psutil, pyspark.sql, rich.console, scipy, typer
sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp", "termios"]))
for name in ("sysconf", "EX_TEMPFAIL", "getuid", "fork"):
    delattr(os, name)
import kgeval_spark
for module in pkgutil.walk_packages(kgeval_spark.__path__, "kgeval_spark."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
"""
    done = python(code)
    assert done.returncode == 0, done.stderr
    source = "".join(file.read_text() for file in (ROOT / "kgeval_spark").rglob("*.py"))
    assert not re.search(r"import fcntl|os\.(sysconf|EX_\w+|getuid|fork)\b", source)
