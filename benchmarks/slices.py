"""How often `slices` finds a planted slice, and one that is not there. Usage: slices.py [runs] [first seed]

The graph has 20 columns. Each run gives it new errors, and audits it in memory with 400 labels.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import print_header, print_row

import kgeval_spark as kg
from kgeval_spark.audit.diagnostics.slices.rows import slice_rows
from kgeval_spark.audit.loop import Loop
from kgeval_spark.audit.simulation.crowd import SimulatedCrowd
from kgeval_spark.audit.simulation.simulator import finish
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.hashing import nodes_of
from kgeval_spark.release.release import Release
from kgeval_spark.runtime.workspace import Workspace

BELIEFS, LABELS, SUBJECTS = 10_000, 400, 3000
PLANTED = {"extractor=openie", "support=1"}


def columns_of(random: np.random.Generator) -> dict[str, np.ndarray]:
    """Categories, numbers and sets. The planted pair holds for 30% of a third of the beliefs."""
    subjects = random.integers(SUBJECTS, size=BELIEFS)
    columns = {
        "subject": subjects,
        "predicate": np.char.add("p", random.integers(8, size=BELIEFS).astype(str)),
        "object": np.arange(BELIEFS),
        "extractor": random.choice(["openie", "tagger", "parser"], BELIEFS),
        "support": random.geometric(0.3, BELIEFS),
        "subject_type": random.choice(list("abcde"), SUBJECTS)[subjects],
    }
    columns |= {f"kind{i}": random.choice(list("abcdefghijk"[: i + 2]), BELIEFS) for i in range(10)}
    columns |= {f"score{i}": random.random(BELIEFS).round(2) for i in range(4)}
    for i in range(3):
        held = random.random((BELIEFS, 4)) < 0.4
        columns[f"tags{i}"] = np.array(["|".join(np.array(list("wxyz"))[row]) for row in held])
    return columns


class Audits:
    def __init__(self, folder: Path) -> None:
        self.columns = columns = columns_of(np.random.default_rng(0))
        rows = list(zip(*(cells.astype(str).tolist() for cells in columns.values()), strict=True))
        (folder / "kg.tsv").write_text("".join("\t".join(row) + "\n" for row in [tuple(columns), *rows]))
        kg.build(folder / "kg.tsv", folder / "store")
        self.release = Release(Workspace(folder / "store", None), None)
        self.engine = self.release.engine(None)
        self.nodes = nodes_of([kg.belief_id(*row[:3]) for row in rows], self.release.salt)
        self.planted = (columns["extractor"] == "openie") & (columns["support"] == 1)

    def slices(self, true: np.ndarray, seed: int) -> list[dict]:
        order = np.argsort(self.nodes)
        settings = Settings(seed=seed, margin=0, max_labels=LABELS, size=LABELS // 4)
        loop, observed = Loop(self.engine, settings, {}), Observations()

        def truths(nodes: np.ndarray) -> np.ndarray:
            return true[order[np.searchsorted(self.nodes, nodes, sorter=order)]]

        finish(loop, observed, SimulatedCrowd(truths, 0, settings, None))
        return slice_rows(self.release, None, loop.strategy, observed)


def main(runs: int = 300, first: int = 0) -> None:
    with tempfile.TemporaryDirectory() as folder:
        audits = Audits(Path(folder))
        cases = {
            "A planted pair, 50% true where the rest is 92%": lambda random: (
                random.random(BELIEFS) < np.where(audits.planted, 0.5, 0.92)
            ),
            "Errors spread evenly, 88% true": lambda random: random.random(BELIEFS) < 0.88,
            "Whole subjects false, 88% true": lambda random: (random.random(SUBJECTS) < 0.88)[
                audits.columns["subject"]
            ],
        }
        print_header("Errors", "Any slice", "The pair first", "Its interval held", "Another slice")
        for name, truth_of in cases.items():
            outcomes = []
            for seed in range(first, first + runs):
                true = truth_of(np.random.default_rng([1, seed]))
                found = audits.slices(true, seed)
                planted = [set(row["where_arguments"]) == PLANTED for row in found]
                leads = bool(found) and planted[0]
                held = leads and found[0]["low"] <= true[audits.planted].mean() <= found[0]["high"]
                outcomes.append((bool(found), leads, held, not all(planted)))
            some, leads, held, other = np.sum(outcomes, axis=0)
            print_row(
                name, f"{some / runs:.1%}", f"{leads / runs:.1%}", f"{held} of {leads}", f"{other / runs:.1%}"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
