"""Time whole commands on a store as it gains steps, with no `compact`. It needs no JVM.

The store is the one in tests/released. Each added step writes again what a real `submit` wrote.
"""

import json
import resource
import shutil
import tarfile
import tempfile
from pathlib import Path

from common import ROOT, print_header, print_row, timed_command

import kgeval_spark as kg
from kgeval_spark.audit.outputs.dashboards import writing

ADDED = (10, 1000)
STEPS_A_COMMAND = 10
REPEATS = 3


def answers(store: Path, file: Path) -> Path:
    rows = kg.next_batch(store, margin=0, size=10).rows
    file.write_text("belief_id,answer\n" + "".join(f"{row['belief_id']},true\n" for row in rows))
    return file


def repeat_last_step(store: Path, times: int) -> None:
    with writing(store, None) as workspace:
        last = workspace.store.steps[-1]
        written = {table: workspace.store.rows(table, [last]) for table in last.tables}
    for _ in range(times // STEPS_A_COMMAND):
        with writing(store, None) as workspace:
            for _ in range(STEPS_A_COMMAND):
                attempt = workspace.store.begin(last.release, last.audit)
                for table, rows in written.items():
                    attempt.write(table, rows)
                detail = json.dumps(last.detail).replace(last.attempt_id, attempt.id)
                attempt.commit(last.kind, json.loads(detail))


def least_seconds(store: Path, *arguments: object) -> str:
    """Each run has a copy of its own. Return the seconds on the clock, and of the processors."""
    found = []
    for _ in range(REPEATS):
        copy = shutil.copytree(store, store.with_name("copy"))
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        seconds, _ = timed_command(*arguments, "--store", copy)
        found.append((seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before))
        shutil.rmtree(copy)
    return "{:.2f} ({:.2f})".format(*map(min, zip(*found, strict=True)))


def main(folder: Path) -> None:
    with tarfile.open(ROOT / "tests" / "released" / "format-2.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    store = folder / "store"
    kg.cancel(store)
    kg.submit(answers(store, folder / "answers.csv"), store)
    print_header("Added steps", "`status`, seconds (CPU)", "`next`", "`submit`")
    for before, added in zip((0, *ADDED), ADDED, strict=False):
        repeat_last_step(store, added - before)
        aged = shutil.copytree(store, folder / str(added) / "store")
        batch = ["--out", folder / "batch.csv", "--margin", 0, "--size", 10]
        times = [least_seconds(aged, "status"), least_seconds(aged, "next", *batch)]
        times.append(least_seconds(aged, "submit", answers(aged, folder / "answers.csv")))
        print_row(f"{added:,}", *times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
