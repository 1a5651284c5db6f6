"""A limit on the size of files stands in for a full disk, as it needs no special rights."""

import subprocess
import sys

import pytest
from helpers import ROOT, TRIPLE, answer_file, stored, write_table
from released.make_format_2 import GRAPHS, TRUTH
from typer.testing import CliRunner

import kgeval_spark as kg
from kgeval_spark.cli.main import make_app
from kgeval_spark.errors import DiskFullError
from kgeval_spark.store.tables import LocalTables

COMMANDS = {
    "next": ["--out", "batch.xlsx", "--size", "7"],
    "submit": ["in/a.csv"],
    "cancel": [],
    "retract": ["v2-main-1.csv"],
    "compact": [],
    "cycle": ["v2.csv", "--inbox", "in", "--outbox", "out"],
    "report": ["--out", "report.html"],
}


def kgeval(folder, *arguments, limit):
    # Not `preexec_fn`: it forks this process, and gRPC's threads can then abort the child.
    program = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit})); "
    program += f"import sys; sys.path.insert(0, {str(ROOT)!r}); import kgeval_spark.__main__"
    command = [sys.executable, "-B", "-c", program, *arguments, "--store", "store"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def check_refusal(result):
    assert result.returncode == 2, result.stderr
    assert result.stderr.splitlines()[-1].endswith("Make room, and run the command again.")
    assert "panic" not in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_ends_plainly_loses_nothing_and_can_be_repeated(released, command, monkeypatch):
    store = released / "store"
    (released / "in").mkdir()
    answer_file(released / "in" / "a.csv", kg.next_batch(store).rows, TRUTH)
    write_table(released / "v2.csv", TRIPLE, GRAPHS["v2"])
    before = kg.status(store), len(stored(store, "answers"))
    check_refusal(kgeval(released, command, *COMMANDS[command], limit=1000))
    assert (kg.status(store), len(stored(store, "answers"))) == before
    assert not [file for file in released.iterdir() if file.name.startswith(".")]
    monkeypatch.chdir(released)
    assert CliRunner().invoke(make_app(), [command, *COMMANDS[command], "--store", "store"]).exit_code == 0
    if command in ("submit", "cycle"):
        assert kg.status(store).labels == before[0].labels + before[0].waiting


def test_a_disk_with_no_room_for_a_temporary_file_ends_a_build_plainly(tmp_path):
    write_table(tmp_path / "kg.csv", TRIPLE, GRAPHS["v1"])
    check_refusal(kgeval(tmp_path, "build", "kg.csv", limit=0))


def test_a_build_that_the_runtime_cannot_write_ends_plainly_and_can_be_repeated(spark, tmp_path):
    graph = write_table(tmp_path / "kg.csv", TRIPLE, GRAPHS["v1"])
    check_refusal(kgeval(tmp_path, "build", "kg.csv", limit=20_000))
    assert kg.build(graph, tmp_path / "store", spark=spark).beliefs == len(GRAPHS["v1"])


def test_a_cancel_that_fails_after_its_step_can_be_repeated(released, monkeypatch):
    def full(*_):
        raise DiskFullError("The store", "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(DiskFullError):
        patch.setattr(LocalTables, "replace", full)
        kg.cancel(released / "store")
    assert kg.cancel(released / "store").open_batch is None
    with pytest.raises(kg.KgevalError, match="No batch is open"):
        kg.cancel(released / "store")
