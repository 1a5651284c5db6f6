"""How much of a graph an audit can certify, and how often the kept part is as precise as was asked.

Usage: python benchmarks/keep.py [REPEATS [SEED]]
"""

import csv
import sys
import tempfile
from pathlib import Path
from random import Random

from common import DATA, print_header, print_row

import kgeval_spark as kg

TRIPLE = ("subject", "predicate", "object")


def uninformative(folder: Path) -> tuple[Path, Path]:
    """A graph of 20,000 beliefs, 70% of them true, with a column of noise."""
    random = Random(0)
    rows = [(f"s{i}", f"p{i % 5}", f"o{i}", random.random(), i % 100 < 70) for i in range(20_000)]
    truths = random.sample([row[-1] for row in rows], len(rows))
    files = {"noise.csv": ("noise", [row[3] for row in rows]), "gold.csv": ("label", truths)}
    for name, (column, values) in files.items():
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(
                [(*TRIPLE, column), *((*r[:3], v) for r, v in zip(rows, values, strict=True))]
            )
    return folder / "noise.csv", folder / "gold.csv"


def usual_audit(store: Path, repeats: int, seed: int) -> None:
    """What the graph's own columns save on the overall figure."""
    print_header("Graph", "Strategy", "Labels", "Coverage", "Bias")
    kg.build(DATA / "cskg" / "beliefs.csv", store)
    for strategy in ("assisted", "random"):
        found = kg.simulate(
            store, DATA / "cskg" / "labels.csv", repeats, strategy=strategy, cost="flat", size=25, seed=seed
        )
        print_row(
            "cskg", strategy, f"{found.labels:.1f}", f"{found.coverage:.1%}", f"{100 * found.bias:+.2f}"
        )


def main(repeats: int = 300, seed: int = 0) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        usual_audit(Path(scratch, "usual"), repeats, seed)
        print_header("Graph", "Precision", "Labels", "Coverage", "Kept", "Recall", "Held")
        cases = {
            "cskg": (DATA / "cskg" / "beliefs.csv", DATA / "cskg" / "labels.csv", (0.75, 0.8), None),
            "uninformative": (*uninformative(Path(scratch)), (0.72,), 50),
        }
        for name, (graph, gold, precisions, size) in cases.items():
            kg.build(graph, store := Path(scratch, name))
            for precision in precisions:
                found = kg.simulate(
                    store,
                    gold,
                    repeats,
                    objective="keep",
                    precision=precision,
                    size=size,
                    max_labels=600,
                    seed=seed,
                )
                shares = (f"{one:.1%}" for one in (found.coverage, found.kept, found.recall, found.held))
                print_row(name, precision, f"{found.labels:.0f}", *shares)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
