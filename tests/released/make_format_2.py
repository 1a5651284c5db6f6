"""Write format-2.tar.xz: a store as commit 2a17680 left it, in the middle of a batch.

    git archive --prefix=released/ 2a17680 | tar x
    PYTHONPATH=released python tests/released/make_format_2.py

The archive stands for stores that users have. Never make it again with later code.
"""

import csv
import json
import tarfile
import tempfile
from contextlib import chdir
from dataclasses import asdict
from pathlib import Path
from random import Random

import kgeval_spark as kg

ARCHIVE = Path(__file__).resolve().with_name("format-2.tar.xz")
AUDITS = [("v1", "main"), ("v1", "crowd"), ("v1", "part"), ("v2", "main")]
_random = Random(2)
_ALL = {(f"s{i // 2}", f"p{i % 3}", f"o{i}"): _random.random() < 0.85 for i in range(1100)}
GRAPHS = {"v1": dict(list(_ALL.items())[:1000]), "v2": dict(list(_ALL.items())[100:])}
TRUTH = {kg.belief_id(*triple): true for triple, true in _ALL.items()}


def written(name, header, rows):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
    return name


def answers(name, rows, word=lambda number, true: true):
    votes = [(row["belief_id"], word(i, TRUTH[row["belief_id"]])) for i, row in enumerate(rows)]
    return written(f"answers/{name}.csv", ("belief_id", "answer"), votes)


def build(release):
    graph = written(f"{release}.csv", ("subject", "predicate", "object"), GRAPHS[release])
    kg.build(graph, "store", release=release)


def make():
    Path("answers").mkdir()
    build("v1")
    rows = kg.next_batch("store", margin=0.08, size=40, cost="flat").rows
    kg.submit(answers("retracted", rows[:10], lambda _, true: not true), "store")
    kg.retract("store", "retracted.csv")
    while not (batch := kg.next_batch("store")).done:
        file = answers(f"v1-main-{batch.batch}", batch.rows, lambda i, true: "unsure" if i == 15 else true)
        kg.submit(file, "store")

    slips = Random(5)
    rows = kg.next_batch("store", audit="crowd", votes=3, size=60, seed=1, margin=0.03, cost="flat").rows
    votes = [
        (row["belief_id"], worker, TRUTH[row["belief_id"]] != (slips.random() < 0.1))
        for row in rows
        for worker in ("ann", "bob", "cy")
    ]
    kg.submit(
        written("answers/v1-crowd-1.csv", ("belief_id", "worker", "answer"), votes), "store", audit="crowd"
    )

    rows = kg.next_batch("store", audit="part", where={"predicate": "p0"}, size=20, seed=2, cost="flat").rows
    kg.submit(answers("v1-part-1", rows), "store", audit="part")

    build("v2")
    kg.submit(answers("v2-main-1", kg.next_batch("store", margin=0.05, size=20).rows), "store")
    rows = kg.next_batch("store").rows
    kg.submit(answers("v2-main-2-half", rows[: len(rows) // 2]), "store")

    statuses = [asdict(kg.status("store", release=release, audit=audit)) for release, audit in AUDITS]
    said = {"statuses": statuses, "open_batch": kg.next_batch("store").rows, "draws": draws()}
    Path("released.json").write_text(json.dumps(said, indent=1), encoding="utf-8")


def draws():
    from kgeval_spark.audit.workspace import Workspace  # where the released commit has it

    store = Workspace("store", None).store
    return store.rows("draws", store.steps)


def ownerless(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        make()
        with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
            for name in ("store", "answers", "released.json"):
                archive.add(name, filter=ownerless)
