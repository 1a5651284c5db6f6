"""Write format-2-greedy.tar.xz: a `greedy` audit with rules, as commit 2a17680 left it amid a batch of picks.

Run it as `make_format_2.py` is run, and never with later code.
"""

import json
import tarfile
import tempfile
from contextlib import chdir
from dataclasses import asdict
from pathlib import Path

from make_format_2 import GRAPHS, answers, ownerless, written

import kgeval_spark as kg

ARCHIVE = Path(__file__).resolve().with_name("format-2-greedy.tar.xz")


def make():
    Path("answers").mkdir()
    Path("rules.psl").write_text("1: p0(X, Y) -> p1(X, Z)\n1: p1(X, Y) -> p2(X, Z)\n", encoding="utf-8")
    kg.build(written("v1.csv", ("subject", "predicate", "object"), GRAPHS["v1"]), "store", rules="rules.psl")
    kg.submit(answers("seeds", kg.next_batch("store", strategy="greedy", cost="flat").rows), "store")
    kg.submit(answers("picks", kg.next_batch("store", size=4).rows), "store")
    kg.submit(answers("half", kg.next_batch("store").rows[:2]), "store")
    said = {"status": asdict(kg.status("store")), "open_batch": kg.next_batch("store").rows}
    Path("released.json").write_text(json.dumps(said, indent=1), encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        make()
        with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
            for name in ("store", "answers", "released.json"):
                archive.add(name, filter=ownerless)
