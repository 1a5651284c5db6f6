"""Rounds on a generated graph of 10 million beliefs."""

import csv
import resource
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from common import ROOT, print_header, print_row, timed_command

import kgeval_spark as kg

FOLDER = ROOT / "build" / "scale"
MILLION = 1_000_000
BATCH = 50


def apart(function, *arguments):
    """Run in a new process, so that it has its own JVM and its own peak of memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def graph(beliefs: int) -> Path:
    folder = FOLDER / f"graph-{beliefs}"
    if not (folder / "whole").exists():
        timed_command("generate", "--beliefs", beliefs, "--out", folder)
        (folder / "whole").touch()
    return folder


def fresh(name: str) -> Path:
    shutil.rmtree(FOLDER / name, ignore_errors=True)
    return FOLDER / name


def _rounds(store: Path, labels: Path, options: dict) -> tuple[list[float], kg.Status, float, float]:
    from pyspark.sql import functions as F

    from kgeval_spark.runtime.spark.jvm import start_spark

    spark, times = start_spark({}), []
    gold, answers = spark.read.parquet(str(labels)), store / "answers.csv"
    start = time.perf_counter()
    batch = kg.next_batch(store, spark=spark, size=BATCH, **options)
    times.append(time.perf_counter() - start)
    while not batch.done:
        asked = gold.where(F.col("subject").isin([row["subject"] for row in batch.rows])).toArrow()
        truth = {
            kg.belief_id(r["subject"], r["predicate"], r["object"]): r["label"] for r in asked.to_pylist()
        }
        with answers.open("w", newline="") as file:
            rows = [(row["belief_id"], truth[row["belief_id"]]) for row in batch.rows]
            csv.writer(file).writerows([("belief_id", "answer"), *rows])
        start = time.perf_counter()
        status = kg.submit(answers, store, spark=spark)
        batch = kg.next_batch(store, spark=spark)
        times.append(time.perf_counter() - start)
    return times, status, gold.agg(F.avg(F.col("label").cast("int"))).first()[0], peak_megabytes()


def rounds() -> None:
    folder, built = graph(10 * MILLION), FOLDER / f"store-{10 * MILLION}"
    timed_command("build", folder / "beliefs.parquet", "--rules", folder / "rules.psl", "--store", built)
    print_header("Strategy", "First batch", "Rounds", "Labels", "Result", "Truth", "Driver's Python, MB")
    for options in ({"strategy": "assisted"}, {"strategy": "greedy", "margin": 0, "max_labels": 4 * BATCH}):
        store = shutil.copytree(built, fresh("audited"))
        (first, *times), now, truth, peak = apart(
            _rounds, store, graph(10 * MILLION) / "labels.parquet", options
        )
        result = f"{now.accuracy:.1%}" + (f" ({now.low:.1%} to {now.high:.1%})" if now.low else "")
        shown = ", ".join(f"{seconds:.0f}" for seconds in times)
        print_row(now.strategy, f"{first:.0f}", shown, now.labels, result, f"{truth:.1%}", f"{peak:.0f}")


if __name__ == "__main__":
    rounds()
