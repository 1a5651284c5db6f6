"""What a model judge saves, and how fast it reads. It needs the extra `judge`.

Usage: python benchmarks/judge.py [labels | speed] [FOLDER]. FOLDER keeps the stores and their verdicts.
"""

import csv
import shutil
import sys
import tempfile
import time
from pathlib import Path
from random import Random
from unittest.mock import patch

import numpy as np
from common import DATA, print_header, print_row
from repeats import Job, simulate_all
from stores import Built

import kgeval_spark as kg
from kgeval_spark.commands import judge as command
from kgeval_spark.crowd.sentences import sentence
from kgeval_spark.estimation.judge_quality import auc
from kgeval_spark.judging.claims import Verdict
from kgeval_spark.judging.entailment import EntailmentJudge
from kgeval_spark.judging.options import DEFAULT_MODEL
from kgeval_spark.store.tables import LocalTables

MARGINS = {"medical": 0.05, "google-re": 0.025}
TRIPLE = ("subject", "predicate", "object")
TIMED = 400


def table(name: str, file: str) -> dict[str, dict[str, str]]:
    with (DATA / name / file).open(encoding="utf-8", newline="") as text:
        return {kg.belief_id(*map(row.get, TRIPLE)): row for row in csv.DictReader(text)}


def truth_of(name: str) -> dict[str, bool]:
    return {
        belief: row["label"].lower() in ("1", "true") for belief, row in table(name, "labels.csv").items()
    }


def bad_judge(name: str, kind: str) -> type:
    """Its verdicts are noise, or the reverse of the gold labels."""
    truth, random = truth_of(name), Random(0)
    by_words = {words(row): truth[belief] for belief, row in table(name, "beliefs.csv").items()}

    class BadJudge(EntailmentJudge):
        def verdicts(self, claims):
            for place, claim in enumerate(claims):
                lie = 0 if kind == "random" else -10 if by_words[claim.statement] else 10
                yield place, Verdict(random.gauss(lie, 1), random.gauss(lie, 1))

    return BadJudge


def words(row: dict[str, str]) -> str:
    return sentence(tuple(map(row.get, TRIPLE)), {}, {}, between=" ")


def labels(folder: Path, names=tuple(MARGINS), kinds=("none", "default", "random", "reversed")) -> None:
    print_header("Data", "Judge", "Labels", "Coverage", "Bias", "Of the labels without")
    for name in names:
        for kind in kinds:
            store = folder / f"{name}-{kind}"
            kg.build(DATA / name / "beliefs.csv", store)
            if kind == "default":
                kg.judge(store)
            elif kind != "none":
                with patch.object(command, "EntailmentJudge", bad_judge(name, kind)):
                    kg.judge(store, model=kind)
        options = {"cost": "flat", "size": 25, "margin": MARGINS[name]}
        jobs = [Job(Built(folder / f"{name}-{k}", DATA / name / "labels.csv"), 500, options) for k in kinds]
        results = list(simulate_all(jobs))
        for kind, found in zip(kinds, results, strict=True):
            figures = f"{found.labels:.1f}", f"{found.coverage:.1%}", f"{100 * found.bias:+.2f}"
            print_row(name, kind, *figures, f"{found.labels / results[0].labels:.3f}")


def speed(folder: Path) -> None:
    """Both read the same random beliefs, and both times include loading the model."""
    import transformers

    rows, truth = table("google-re", "beliefs.csv"), truth_of("google-re")
    chosen = Random(0).sample(sorted(rows), TIMED)
    scope, store = folder / "scope.csv", folder / "timed"
    scope.write_text("\n".join(["belief_id", *chosen]))
    shutil.rmtree(store, ignore_errors=True)
    kg.build(DATA / "google-re" / "beliefs.csv", store)

    def plain() -> list[float]:
        read = transformers.pipeline("text-classification", DEFAULT_MODEL, dtype="float32", top_k=None)
        pairs = [{"text": rows[belief]["evidence"], "text_pair": words(rows[belief])} for belief in chosen]
        found = read(pairs, truncation=True, max_length=512, function_to_apply="none")
        logits = [{one["label"]: one["score"] for one in each} for each in found]
        return [one["entailment"] - one["contradiction"] for one in logits]

    def ours() -> list[float]:
        kg.judge(store, scope=scope)
        odds = {
            row["belief_id"]: row["over_contradiction"]
            for row in LocalTables(store).read("verdicts", {}).to_pylist()
        }
        return [odds[belief] for belief in chosen]

    print_header("Reader", "Seconds", "CPU seconds", "AUC")
    for name, read in (("kgeval judge", ours), ("A plain pipeline", plain)):
        wall, cpu = time.perf_counter(), time.process_time()
        found = auc(np.array(read()), np.array([truth[belief] for belief in chosen]), np.ones(TIMED))
        print_row(
            name, f"{time.perf_counter() - wall:.0f}", f"{time.process_time() - cpu:.0f}", f"{found:.3f}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        part, place = [*sys.argv[1:], *("labels", scratch)[len(sys.argv) - 1 :]]
        {"labels": labels, "speed": speed}[part](Path(place))
