import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from typer.testing import CliRunner

import kgeval_spark as kg
from kgeval_spark.cli.main import make_app
from kgeval_spark.runtime.sessions import runtime_of
from kgeval_spark.runtime.workspace import Workspace

ROOT = Path(__file__).parents[2]
TRIPLE = ("subject", "predicate", "object")
NO_JAVA = {"JAVA_HOME": "/nonexistent"}
QUICK_JVM = (
    "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512m -XX:MetaspaceSize=512m "
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)
"""These jobs are too small to repay the optimising compiler, or the checking of each class."""
on_every_runtime = pytest.mark.runtimes("embedded", "classic", "connect")
on_real_spark = pytest.mark.runtimes("classic", "connect")
with_and_without_java = pytest.mark.runtimes("embedded", "connect")


def kgeval(*arguments, code=0, flags=()):
    command = [sys.executable, *flags, "-m", "kgeval_spark", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | NO_JAVA, cwd=ROOT)
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done


def command(*arguments):
    """Run a command in this process, and return what it prints."""
    return CliRunner().invoke(make_app(), list(map(str, arguments)), catch_exceptions=False).stdout


def far(path):
    """The URI at which the tests' JVM finds a local path."""
    return f"viewfs://far{path}"


def tables_of(spark, store):
    """A local store's tables, as that session's runtime reads and writes them."""
    return runtime_of(spark).tables(store)


def write_table(path, header, rows, separator=","):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator, lineterminator="\n").writerows([header, *rows])
    return path


def answer_file(path, rows, truth):
    return write_table(path, ("belief_id", "answer"), [(r["belief_id"], truth[r["belief_id"]]) for r in rows])


def one_round(store, truth, *, release=None, audit="main", engine="auto", spark=None, **options):
    """Draw a batch and answer it truly. Return its rows, and the status."""
    where = {"release": release, "audit": audit, "engine": engine, "spark": spark}
    batch = kg.next_batch(store, **where, **options)
    file = answer_file(Path(store).parent / f"{audit}-{batch.batch}.csv", batch.rows, truth)
    return batch.rows, kg.submit(file, store, **where)


def to_the_end(store, truth, **options):
    rows = []
    while True:
        batch, status = one_round(store, truth, **options)
        rows += batch
        if status.done:
            return rows, status


def steps(store):
    return Workspace(store, None).store.steps


def stored(store, table):
    """The rows that completed steps wrote, with only the current builds."""
    opened = Workspace(store, None).store
    return opened.rows(table, [s for s in opened.steps if s.kind != "build" or s in opened.builds().values()])


def made_once(factory, name, make):
    """Return a folder that `make` has filled, in this process or the other."""
    root = factory.getbasetemp().parent if "PYTEST_XDIST_WORKER" in os.environ else factory.getbasetemp()
    with FileLock(root / f"{name}.lock"):
        if not (root / name / "made").exists():
            shutil.rmtree(root / name, ignore_errors=True)
            (root / name).mkdir()
            make(root / name)
            (root / name / "made").touch()
    return root / name


def current_findings(store, table):
    attempt = [step for step in steps(store) if step.kind != "sample"][-1].detail.findings_attempt
    rows = [{**row, "attempt_id": None} for row in stored(store, table) if row["attempt_id"] == attempt]
    return sorted(rows, key=lambda row: row.get("rank") or row["rule_id"])
