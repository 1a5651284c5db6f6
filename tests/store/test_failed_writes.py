"""A write that lost a race is repeated a few times. One that cannot succeed names its cause."""

import os
import shutil
import subprocess
import sys

import pyarrow as pa
import pytest
from deltalake import DeltaTable
from deltalake.exceptions import CommitFailedError
from helpers import ROOT, steps

import kgeval_spark as kg
from kgeval_spark.runtime.workspace import Workspace
from kgeval_spark.store import tables as tables_module
from kgeval_spark.store.failures import TRIES
from kgeval_spark.store.panics import panics_hidden
from kgeval_spark.store.schemas import VIEWS
from kgeval_spark.store.tables import LocalTables

NO_LINKS = """#include <errno.h>
int link(const char *a, const char *b) { errno = EOPNOTSUPP; return -1; }
int linkat(int a, const char *b, int c, const char *d, int e) { errno = EOPNOTSUPP; return -1; }
"""


@pytest.fixture
def store(released):
    return released / "store"


def publish(store):
    LocalTables(store).replace("bi_costs", 999, lambda: pa.Table.from_pylist([{}], VIEWS["bi_costs"]))


def before_each(monkeypatch, method, action):
    """Stop a loop that would never end."""
    real, calls = getattr(LocalTables, method), iter(range(2 * TRIES))

    def preceded(*arguments):
        assert next(calls, None) is not None, "it retries without end"
        action()
        return real(*arguments)

    monkeypatch.setattr(LocalTables, method, preceded)


@pytest.mark.parametrize("write", [kg.cancel, publish])
def test_a_failed_commit_is_no_race_if_the_table_has_not_moved(store, monkeypatch, write):
    def refused(*_, **__):
        raise CommitFailedError("Permission denied")

    before_each(monkeypatch, "_write", lambda: None)
    monkeypatch.setattr(tables_module, "write_deltalake", refused)
    with pytest.raises(kg.KgevalError, match="cannot be written: Permission denied"):
        write(store)


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs Linux and a C compiler")
def test_a_file_system_without_hard_links_is_named(store, tmp_path):
    library = tmp_path / "no_links.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=NO_LINKS.encode(), check=True)
    result = subprocess.run(
        [sys.executable, "-m", "kgeval_spark", "cancel", "--store", store],
        cwd=ROOT,
        env={**os.environ, "LD_PRELOAD": str(library)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2
    assert "needs a hard link" in (message := result.stderr.splitlines()[-1])
    assert "a URI that Spark writes" in message


def test_a_step_is_not_lost_to_a_compaction(store, monkeypatch):
    attempt = Workspace(store, None).store.begin("v2")
    before_each(monkeypatch, "_write", lambda: DeltaTable(store / "steps").optimize.compact())
    step = attempt.commit("test", {})
    assert steps(store)[-1] == step


def test_a_view_that_others_keep_changing_is_given_up(store, monkeypatch):
    def change():
        DeltaTable(store / "bi_costs").alter.set_table_description("changed")

    before_each(monkeypatch, "_write", change)
    with pytest.raises(kg.KgevalError, match=r"keep writing to the table .*bi_costs"):
        publish(store)


def test_a_reader_that_is_always_overtaken_gives_up(store, monkeypatch):
    other = Workspace(store, None).store

    def two_steps():
        for _ in range(2):
            attempt = other.begin("v2")
            attempt.write("briefings", [{}])
            attempt.commit("test", {})

    before_each(monkeypatch, "inventory", two_steps)
    with pytest.raises(kg.ConcurrentWriteError):
        kg.status(store)


def test_stderr_is_passed_on_whole_unless_the_write_fails(capfd, monkeypatch):
    monkeypatch.delattr(os, "set_blocking")  # as on Windows
    with panics_hidden():
        os.write(2, b"x" * 200_000)
    with pytest.raises(OSError), panics_hidden():
        os.write(2, b"panic")
        raise OSError
    assert capfd.readouterr().err == "x" * 200_000


def test_the_inbox_needs_no_posix_module():
    program = "import sys; sys.modules['fcntl'] = None; import kgeval_spark.commands.cycle.inbox"
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True, capture_output=True)
