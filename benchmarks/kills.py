"""Kill each command at each of its writes, repeat it, and compare. Then race two scheduled jobs."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path

from commands import fill_in
from common import print_header, print_row

import kgeval_spark as kg
from kgeval_spark.cli.main import main as kgeval
from kgeval_spark.runtime.workspace import Workspace
from kgeval_spark.store.schemas import VIEWS
from kgeval_spark.store.tables import LocalTables
from kgeval_spark.synthetic.files import write_inputs
from kgeval_spark.synthetic.sports import generate, regressed


def run_until(number: int, arguments: list[str]) -> None:
    """Run a command, and SIGKILL it just before one of its writes."""
    writes = count()

    def deadly(write):
        def first_count(*given, **named):
            if next(writes) == number:
                os.killpg(0, signal.SIGKILL)
            return write(*given, **named)

        return first_count

    LocalTables._write = deadly(LocalTables._write)
    kgeval(arguments)


def started(number: int, *arguments: object) -> subprocess.Popen:
    command = [sys.executable, __file__, str(number), *map(str, arguments)]
    return subprocess.Popen(
        command, start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def seen(store: Path) -> dict[str, object]:
    """What a reader gets, without times."""
    opened = Workspace(store, None).store
    found = {"status": kg.status(store), "answers": len(opened.rows("answers", opened.steps))}
    for view, schema in VIEWS.items():
        columns = [name for name in schema.names if not name.endswith("_at")]
        found[view] = sorted(map(str, opened.tables.read(view, {}, columns).to_pylist()))
    return found


def killed_everywhere(store: Path, arguments: list[object], repeat) -> None:
    before = shutil.copytree(store, store.with_name(f"before-{arguments[0]}"))
    repeat(store)
    old, new, same, whole = seen(before), seen(store), 0, 0
    for number in count():
        copy = shutil.copytree(before, store.with_name(f"{arguments[0]}-{number}"))
        if (code := started(number, *arguments, "--store", copy).wait()) != -signal.SIGKILL:
            break
        half = seen(copy)
        whole += all(half[view] in (old[view], new[view]) for view in VIEWS)
        repeat(copy)
        same += seen(copy) == new
    print_row(f"`{arguments[0]}`", number, whole, same, code)


def main(folder: Path) -> None:
    first, store = generate(athletes=300), folder / "store"
    second = regressed(first)
    old, new = write_inputs(first, folder / "r1"), write_inputs(second, folder / "r2")
    labels = {kg.belief_id(*triple): str(true) for triple, true in (first.truth | second.truth).items()}
    kg.run(old.beliefs, store, old.labels, release="r1")
    raced, batch = shutil.copytree(store, folder / "raced"), folder / "batch.csv"

    print_header(
        "Command", "Kills", "No view half written", "Same result when repeated", "Exit code unkilled"
    )
    killed_everywhere(
        store,
        ["build", new.beliefs, "--release", "r2"],
        lambda path: kg.build(new.beliefs, path, release="r2"),
    )
    killed_everywhere(
        store,
        ["next", "--out", batch, "--objective", "change"],
        lambda path: kg.next_batch(path, batch, objective="change"),
    )
    fill_in(batch, labels)
    killed_everywhere(store, ["submit", batch], lambda path: kg.submit(batch, path))

    # Inboxes of their own, so that nothing but the store keeps the two apart.
    def jobs(*inboxes: str) -> list[int]:
        flags = ["--store", raced, "--outbox", folder / "out", "--objective", "change"]
        both = [
            started(-1, "cycle", folder / "{release}" / "beliefs.tsv", "--inbox", folder / name, *flags)
            for name in inboxes
        ]
        return sorted(job.wait() for job in both)

    print_header("Two jobs at once", "Exit codes")
    print_row("On a new release", jobs("a", "b"))
    for name in "ab":
        shutil.copy(batch, folder / name)
    print_row("On the same answers", jobs("a", "b"))
    print_row("On one inbox", jobs("a", "a"))
    found, calm = kg.status(raced), kg.status(store)
    print_row(
        "Same result as one job", (found.low, found.high, found.votes) == (calm.low, calm.high, calm.votes)
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        run_until(int(sys.argv[1]), sys.argv[2:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
