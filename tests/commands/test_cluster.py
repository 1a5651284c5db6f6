"""The bundle on a standalone master with two workers, whose Python has no packages at all."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import venv
from contextlib import ExitStack
from pathlib import Path

import pyspark
import pytest
from helpers import QUICK_JVM, ROOT, TRIPLE, made_once, stored, write_table
from servers import HOST, free_port, kill, running, wait_for, wait_until

import kgeval_spark as kg

pytestmark = [pytest.mark.cluster, pytest.mark.xdist_group("cluster")]
SPARK = Path(pyspark.__file__).parent


class Cluster:
    def __init__(self, folder, stack, bundle):
        venv.create(folder / "python")
        kept = {
            name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYSPARK"))
        }
        own = {
            "PATH": f"{folder / 'python' / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "SPARK_HOME": str(SPARK),
            "SPARK_LOCAL_IP": HOST,
            "SPARK_LOCAL_DIRS": str(folder / "local"),
            "SPARK_DAEMON_JAVA_OPTS": QUICK_JVM,
        }
        self.folder, self.bundle, self._stack = folder, bundle, stack
        self._how = {"env": kept | own, "cwd": folder}
        (folder / "daemon.conf").write_text("spark.master.rest.enabled false\n")
        self.master = f"spark://{HOST}:{(port := free_port())}"
        self._start("master", "Master", "I have been elected leader", "--port", port)
        self.workers = {}

    def start_workers(self):
        """Start those that are not running."""
        for name in ("one", "two"):
            if name not in self.workers or self.workers[name].poll() is not None:
                shutil.rmtree(self.folder / name, ignore_errors=True)
                flags = "--cores", 1, "--memory", "2g", "--work-dir", self.folder / name, self.master
                self.workers[name] = self._start(name, "Worker", "Successfully registered", *flags)

    def _start(self, name, kind, ready, *flags):
        command = [SPARK / "bin" / "spark-class", f"org.apache.spark.deploy.{kind.lower()}.{kind}"]
        command += ["--host", HOST, "--webui-port", free_port()]
        command += ["--properties-file", self.folder / "daemon.conf", *flags]
        return self._stack.enter_context(running(command, self.folder / f"{name}.log", ready, **self._how))

    def submitted(self, log, *arguments, settings=(), script=None):
        self.start_workers()
        _, *flags, job = shlex.split(self.bundle["command"])
        small = ["spark.sql.shuffle.partitions=2", "spark.databricks.delta.snapshotPartitions=1"]
        small += [f"spark.executor.extraJavaOptions={QUICK_JVM} -XX:+UseSerialGC"]
        for setting in [*small, "spark.ui.enabled=false", f"spark.driver.host={HOST}", *settings]:
            flags += ["--conf", setting]
        command = [SPARK / "bin" / "spark-submit", "--master", self.master, *flags, script or job]
        return running([*command, *arguments, "--json"], log, "", **self._how)


def result_of(job, log, code=0):
    assert job.wait(600) == code, log.read_text()[-5000:]
    return json.loads(next(line for line in log.read_text().splitlines() if line.startswith('{"')))


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    def make(folder):
        command = [sys.executable, "-m", "kgeval_spark", "package", "--out", folder / "the bundle", "--json"]
        with (folder / "bundle.json").open("w") as out:
            subprocess.run(command, stdout=out, check=True, cwd=ROOT)

    return json.loads((made_once(tmp_path_factory, "bundle", make) / "bundle.json").read_text())


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, bundle):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack, bundle)


def test_the_bundle_has_the_jars_and_says_how_large_it_is(bundle):
    assert all(any(name in jar for jar in bundle["jars"]) for name in ("delta", "graphframes"))
    assert "delta" not in (Path(bundle["folder"]) / "spark.conf").read_text()
    assert "pysail" not in bundle["packages"]
    assert [file.stat().st_size for file in Path(bundle["folder"]).glob("*.tar.gz")] == [
        bundle["archive_bytes"]
    ]


def test_doctor_finds_executors_without_the_packages_and_the_clusters_own_delta_is_used(cluster, tmp_path):
    log, bare = tmp_path / "log", ["spark.executorEnv.PYTHONPATH=nowhere", "spark.archives="]
    spare = next(Path(cluster.bundle["folder"]).glob("*/spare-delta/*"))
    own = [
        f"spark.driver.extraClassPath={shutil.copytree(spare, tmp_path / 'own')}/*",
        "spark.log.level=INFO",
    ]
    with cluster.submitted(log, "doctor", settings=bare + own) as job:
        checks = result_of(job, log, code=2)["checks"]
    added = [line for line in log.read_text().splitlines() if "Added JAR" in line]
    assert added and not any("delta" in line for line in added)
    (failed,) = (check for check in checks if not check["ok"])
    assert failed["name"] == "executors"
    assert "kgeval_spark: missing" in failed["detail"]


def test_a_build_survives_the_loss_of_a_worker_while_graphframes_connects_it(cluster, tmp_path):
    log, store, script = tmp_path / "log", tmp_path / "store", tmp_path / "job.py"
    ends = {"next": 1, "second": 2}
    chain = [(f"e{i}", name, f"e{i + step}") for i in range(120) for name, step in ends.items()]
    graph, rules = write_table(tmp_path / "kg.csv", TRIPLE, chain), tmp_path / "rules.psl"
    rules.write_text("1: next(X, Y) & next(Y, Z) -> second(X, Z)")
    # With tasks so small, this chain is left in pieces as a graph of many millions would be.
    job = (Path(cluster.bundle["folder"]) / "job.py").read_text()
    job = job.replace("__file__", repr(f"{cluster.bundle['folder']}/job.py"))
    small_tasks = "from kgeval_spark.graph import frames; frames.TASK_ROWS = 30; main()"
    script.write_text(job.replace("main()", small_tasks))

    # One executor holds all that is cached or shuffled, and the other worker then starts another.
    arguments, alone = ("build", graph, "--rules", rules, "--store", store), ["spark.cores.max=1"]
    with cluster.submitted(log, *arguments, settings=alone, script=script) as job:
        wait_until(lambda: any(store.glob("_scratch/*/checkpoints/*/rdd-*/part-*")), log, job)
        executor = max(cluster.folder.glob("*/app-*/*"), key=lambda path: path.parent.name)
        kill(cluster.workers[executor.parts[-3]])
        assert result_of(job, log)["components"] == 1
    assert -1 < log.read_text().find("Lost executor") < log.read_text().index("Packing blocks")
    assert not (store / "_scratch").exists()

    kg.build(graph, undisturbed := tmp_path / "undisturbed", rules=rules, runtime="embedded")
    for table in ("beliefs", "features", "groundings", "ecg_edges", "blocks"):
        one, other = (
            sorted(repr(row | {"attempt_id": None}) for row in stored(made, table))
            for made in (store, undisturbed)
        )
        assert one == other, table


def test_an_audit_survives_the_loss_of_a_worker(cluster, inputs, tmp_path):
    log, store = tmp_path / "log", tmp_path / "store"
    options = {"size": 20, "max_labels": 40, "margin": 0}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    flags += [
        "--where",
        "found_in=web",
        "--rules",
        inputs.rules,
        "--max-block-size",
        200,
        "--engine",
        "spark",
    ]
    with cluster.submitted(
        log, "run", inputs.beliefs, "--store", store, "--gold", inputs.labels, *flags
    ) as job:
        wait_for("Batch 1:", log, job)
        # Strike when the worker has taken on a task of the second round.
        executor = max((cluster.folder / "two").glob("*/*/stderr"))
        wait_for("Running task", executor, job, after=len(executor.read_text()))
        kill(cluster.workers["two"])
        found = result_of(job, log)
    assert "Lost executor" in log.read_text()
    assert not (store / "_scratch").exists()

    # One repeat is the same audit, run in this process.
    local = kg.simulate(store, inputs.labels, 1)
    assert (found["labels"], found["truth"], found["hours"]) == (40, local.truth, local.hours)
    assert found["accuracy"] - found["truth"] == pytest.approx(local.bias)
    assert (found["high"] - found["low"]) / 2 == pytest.approx(local.half_width)
    assert found["inferred"] == pytest.approx(local.inferred)
