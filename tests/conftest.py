import gc
import os
import shutil
import tarfile
from pathlib import Path

import pytest
import series
from helpers import QUICK_JVM, ROOT, made_once, to_the_end, write_table
from hypothesis import settings
from released.make_format_2 import ARCHIVE
from servers import HOST, free_port

import kgeval_spark as kg
from kgeval_spark.runtime.request import Request
from kgeval_spark.synthetic.files import write_inputs
from kgeval_spark.synthetic.sports import generate

gc.set_threshold(100_000)  # as the command does
os.environ.setdefault("SPARK_SUBMIT_OPTS", QUICK_JVM)
settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--runtimes", default="embedded", help="Where the tests run that name no runtime.")


def pytest_generate_tests(metafunc):
    """A test that takes `spark` runs once on each runtime that its `runtimes` mark names."""
    if "spark" in metafunc.fixturenames:
        mark = metafunc.definition.get_closest_marker("runtimes")
        names = mark.args if mark else metafunc.config.getoption("runtimes").split(",")
        on_jvm = [pytest.mark.jvm, pytest.mark.xdist_group("jvm")]
        cases = [pytest.param(name, marks=on_jvm * (name != "embedded")) for name in names]
        metafunc.parametrize("spark", cases, indirect=True)


@pytest.fixture(autouse=True)
def no_wait_for_copies(monkeypatch):
    monkeypatch.setattr("kgeval_spark.commands.cycle.arrivals.QUIET_SECONDS", 0)


@pytest.fixture(scope="session")
def jvm():
    """A session with its own JVM, which also serves Spark Connect on loopback, and that server's URL."""
    from kgeval_spark.runtime.spark.jvm import start_spark

    port = free_port()
    session = start_spark(
        {
            "spark.driver.memory": "4g",
            "spark.sql.adaptive.coalescePartitions.initialPartitionNum": "2",
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": HOST,
            "spark.connect.grpc.binding.port": str(port),
            # Any local folder is also at a URI that only Hadoop can open.
            "spark.hadoop.fs.viewfs.mounttable.far.linkFallback": "file:///",
        }
    )
    yield session, f"sc://{HOST}:{port}"
    session.stop()


@pytest.fixture
def spark(request):
    """A session of the runtime `embedded`, `classic` or `connect`."""
    if request.param == "embedded":
        wanted = Request.of(None, "embedded")
    else:
        session, url = request.getfixturevalue("jvm")
        wanted = Request.of(session) if request.param == "classic" else Request.of(None, remote=url)
    with wanted.opened() as runtime:
        yield runtime.spark


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("KGEVAL_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("KGEVAL_REQUIRE_DATA") else pytest.skip
        stop("the public data sets are absent; set KGEVAL_DATA")
    return folder


@pytest.fixture(scope="session")
def graph():
    return generate(athletes=150, accuracy=0.85, seed=1)


@pytest.fixture(scope="session")
def truth(graph):
    return {kg.belief_id(*triple): true for triple, true in graph.truth.items()}


@pytest.fixture(scope="session")
def inputs(graph, tmp_path_factory):
    """The graph's files. Its beliefs have an extra column."""
    files = write_inputs(graph, tmp_path_factory.mktemp("inputs"))
    rows = [(*triple, "web" if i % 3 else "wiki") for i, triple in enumerate(sorted(graph.truth))]
    write_table(files.beliefs, ("subject", "predicate", "object", "Found in"), rows, "\t")
    return files


@pytest.fixture(scope="session")
def extras(inputs):
    """The other arguments of the shared build, which splits the graph's giant component."""
    costs = [("bornIn", 4), ("isA", 0.5)]
    path = write_table(inputs.beliefs.with_name("costs.csv"), ("predicate", "cost"), costs)
    return {"rules": inputs.rules, "signals": inputs.signals, "costs": path, "max_block_size": 300}


@pytest.fixture(scope="session")
def built(inputs, extras, tmp_path_factory):
    def make(folder):
        kg.build(inputs.beliefs, folder / "store", **extras, runtime="embedded")

    return made_once(tmp_path_factory, "built", make) / "store"


@pytest.fixture
def store(built, tmp_path):
    return shutil.copytree(built, tmp_path / "store")


@pytest.fixture(scope="session")
def stages(tmp_path_factory):
    """Stores of `series`: with the first release `built`, `audited`, the second `arrived`, and `finished`."""
    return made_once(tmp_path_factory, "stages", make_stages)


def make_stages(folder):
    store = folder / "finished"

    def build(release):
        file = series.graph_file(folder / "kg.csv", release)
        kg.build(file, store, release=release, group_by="source", runtime="embedded")

    build(series.FIRST)
    shutil.copytree(store, folder / "built")
    to_the_end(store, series.TRUTH, rounds=2, cost="flat")
    shutil.copytree(store, folder / "audited")
    build(series.SECOND)
    shutil.copytree(store, folder / "arrived")
    to_the_end(store, series.TRUTH, rounds=2, objective="change", change_margin=0.02)
    build(series.THIRD)


@pytest.fixture
def released(tmp_path, request):
    """A folder with the `store` that a released commit wrote, its `answers` files and `released.json`."""
    with tarfile.open(ARCHIVE.with_name(getattr(request, "param", ARCHIVE.name))) as archive:
        archive.extractall(tmp_path / "released", filter="data")
    return tmp_path / "released"


@pytest.fixture
def stage(stages, tmp_path):
    return lambda name, copy="store": shutil.copytree(stages / name, tmp_path / copy)
