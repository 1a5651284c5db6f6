"""Rounds on large generated graphs. Name the parts to run, or none for all.

They use the stores of `builds.py million ten_million`.
"""

import csv
import shutil
import statistics
import sys
from pathlib import Path

import pyarrow.dataset as ds
from builds import releases
from common import print_header, print_row, timed_command
from repeats import Job, share, simulate_all
from scale import FOLDER, MILLION, fresh
from stores import Built

import kgeval_spark as kg

BATCH = 50
ROUNDS = 4
TRIPLE = ("subject", "predicate", "object")


def store_of(beliefs: int) -> Path:
    """Return a copy of a store whose release `first` has that many beliefs."""
    if beliefs >= MILLION:
        return shutil.copytree(FOLDER / f"releases-{beliefs // MILLION}", fresh("audited"))
    folder, store = releases(beliefs), fresh("audited")
    kg.build(folder / "first", store, rules=folder / "rules.psl", release="first")
    return store


def audit(store: Path, beliefs: int, release: str, *options: object) -> tuple[float, list[float], dict]:
    """Return the seconds of the first `next`, those of each `submit` with its `next`, and the status."""
    gold, rounds = ds.dataset(releases(beliefs) / "labels.parquet"), []
    where, batch_file = ("--store", store, "--release", release), store.with_name("batch.csv")
    batch_file.unlink(missing_ok=True)
    first, batch = timed_command("next", *where, "--out", batch_file, "--size", BATCH, *options)
    while not batch["done"]:
        with batch_file.open(encoding="utf-8-sig", newline="") as file:
            asked = list(csv.DictReader(file))
        rows = gold.to_table(filter=ds.field("subject").isin([row["subject"] for row in asked])).to_pylist()
        truth = {kg.belief_id(*map(row.get, TRIPLE)): row["label"] for row in rows}
        with (answers := store.with_name("answers.csv")).open("w", newline="") as file:
            lines = ((row["belief_id"], truth[row["belief_id"]]) for row in asked)
            csv.writer(file).writerows([("belief_id", "answer"), *lines])
        submitting, status = timed_command("submit", answers, *where)
        drawing, batch = timed_command("next", *where, "--out", batch_file)
        rounds.append(submitting + drawing)
    return first, rounds, status


def print_audit(name: str, first: float, rounds: list[float], status: dict) -> None:
    result = f"{status['accuracy']:.1%} ({status['low']:.1%} to {status['high']:.1%})"
    print_row(
        name, f"{first:.1f}", ", ".join(f"{seconds:.1f}" for seconds in rounds), status["labels"], result
    )


def sizes() -> None:
    print_header("Audit", "First batch", "Rounds", "Labels", "Result")
    medians, limit = [], ("--margin", 0, "--max-labels", ROUNDS * BATCH)
    for beliefs in (MILLION // 10, MILLION, 10 * MILLION):
        store = store_of(beliefs)
        first, rounds, status = audit(store, beliefs, "first", *limit)
        print_audit(f"{beliefs:,} beliefs", first, rounds, status)
        medians.append(statistics.median(rounds))
    print_audit("The next release, carried", *audit(store, beliefs, "second", "--objective", "change"))
    print(f"\nA round on the largest takes {medians[-1] / medians[0]:.2f} times as long as on the smallest.")
    where = "--store", store, "--release", "first"
    for command in (
        ["status"],
        ["check", "--min-accuracy", 0.5],
        ["report", "--out", FOLDER / "report.html"],
    ):
        print(f"{command[0]}: {timed_command(*command, *where)[0]:.1f} s")


def coverage() -> None:
    data = Built(store_of(MILLION), releases(MILLION) / "labels.parquet")
    cases = {"A working sample": None, "The whole graph": "working sample"}
    results = simulate_all([Job(data, 400, {"release": "first"}, without) for without in cases.values()])
    print_header("Drawn from", "Labels", "Coverage", "Bias", "Predicate coverage")
    for name, found in zip(cases, results, strict=True):
        shares = share(found.coverage), f"{100 * found.bias:+.2f}", share(found.predicate_coverage)
        print_row(name, f"{found.labels:.1f}", *shares)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sizes, coverage)}
    for part in sys.argv[1:] or parts:
        parts[part]()
