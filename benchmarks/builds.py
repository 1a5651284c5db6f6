"""Builds on Spark, on generated graphs. Name the parts to run, or none for all but `largest`."""

import logging
import sys
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np
import psutil
import pyarrow.parquet as pq
from common import print_header, print_row, timed_command
from scale import FOLDER, MILLION, apart, fresh, graph, peak_megabytes

import kgeval_spark as kg

PAIRINGS = {
    "names the pair": "1: bornIn(X, C) & bornIn(Y, C) -> knows(X, Y)",
    "pairs them in its last atom": "1: bornIn(Y, C) & (X != Y) -> bornIn(X, C)",
    "pairs them midway": "1: bornIn(X, C) & bornIn(Y, C) & speaks(Y, L) -> speaks(X, L)",
}


def releases(beliefs: int) -> Path:
    """Return a folder with the graphs `first` and `second`. Each lacks its own 0.5% of one graph."""
    folder = graph(beliefs + (left_out := beliefs // 200))
    if not (folder / "split").exists():
        places = np.random.default_rng(0).permutation(beliefs + left_out) // left_out
        for lacking, name in enumerate(("first", "second")):
            (folder / name).mkdir(exist_ok=True)
            start = 0
            for file in sorted((folder / "beliefs.parquet").glob("*.parquet")):
                rows = pq.read_table(file)
                kept = rows.filter(places[start : (start := start + len(rows))] != lacking)
                pq.write_table(kept, folder / name / file.name, row_group_size=2**17)
        (folder / "split").touch()
    return folder


def cpu_seconds() -> float:
    """Of this process, its JVM and that one's Python workers."""
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:4]) for process in family)


def _build(beliefs: Path, store: Path, options: dict) -> tuple[kg.BuildResult, Counter, float, float]:
    marks, handler = [], logging.Handler()
    handler.emit = lambda record: marks.append((record.getMessage(), time.time()))
    logger = logging.getLogger("kgeval_spark")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    built, steps = kg.build(beliefs, store, **{"runtime": "spark", **options}), Counter()
    for (name, start), (_, end) in pairwise([*marks, ("", time.time())]):
        steps[name] += end - start
    return built, steps, peak_megabytes(), cpu_seconds()


def report_build(beliefs: Path, store: Path, **options) -> float:
    """Build in a new process. Return its seconds, with those of starting and shutting down."""
    start = time.perf_counter()
    built, steps, peak, cpu = apart(_build, beliefs, store, options)
    whole = time.perf_counter() - start
    print_header(f"{built.beliefs:,} beliefs, {built.rules} rules, release {built.release}", "Seconds")
    for name, seconds in steps.items():
        print_row(name, f"{seconds:.1f}")
    print_row("In all", f"{whole:.0f}")
    print_row("CPU seconds", f"{cpu:.0f}")
    stored = sum(path.stat().st_size for path in store.rglob("*"))
    print(f"\n{str(built).partition(', never_fire')[0]})")
    print(f"The driver's Python peaked at {peak:.0f} MB. The store has {stored / 1e6:,.0f} MB.", flush=True)
    return whole


def _floor(beliefs: Path) -> tuple[float, float]:
    from kgeval_spark.runtime.spark.jvm import start_spark

    start = time.perf_counter()
    spark = start_spark({})
    started = time.perf_counter()
    spark.read.parquet(str(beliefs)).repartition("subject").write.format("noop").mode("append").save()
    return started - start, time.perf_counter() - started


def floor(beliefs: Path) -> float:
    starting, shuffling = apart(_floor, beliefs)
    print(
        f"The floor: {starting:.1f} s to start Spark, and {shuffling:.1f} s to scan and shuffle.", flush=True
    )
    return starting + shuffling


def plain() -> None:
    beliefs = releases(10 * MILLION) / "first"
    least = floor(beliefs)
    print(f"That is {report_build(beliefs, fresh('plain')) / least:.1f} times the floor.")


def two_releases(beliefs: int, store: Path, rules: Path | None = None) -> None:
    folder = releases(beliefs)
    least, rules = floor(folder / "first"), rules or folder / "rules.psl"
    first = report_build(folder / "first", store, rules=rules, release="first")
    print(f"That is {first / least:.1f} times the floor.")
    second = report_build(folder / "second", store, rules=rules, release="second")
    print(f"That is {second / first:.2f} of the first release's time.")


def million() -> None:
    two_releases(MILLION, fresh("releases-1"))


def ten_million() -> None:
    two_releases(10 * MILLION, fresh("releases-10"))


def largest() -> None:
    folder = graph(30 * MILLION)
    report_build(folder / "beliefs.parquet", fresh("largest"), rules=folder / "rules.psl")


def hubs() -> None:
    """5,000 people, each with a birthplace, a language and an acquaintance from the same city."""
    print_header(
        "A rule that", "1,000 cities: seconds, groundings", "One city: seconds, groundings, uncapped"
    )
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name, rule in PAIRINGS.items():
        (FOLDER / "pairs.psl").write_text(rule)
        found = []
        for cities in (1000, 1):
            lines, random = ["subject,predicate,object"], Random(0)
            for i in range(5000):
                other, city = (i + cities * random.randint(1, 4)) % 5000, i % cities
                lines += [f"p{i},bornIn,c{city}", f"p{i},speaks,l{city}", f"p{i},knows,p{other}"]
            (FOLDER / "pairs.csv").write_text("\n".join(lines))
            flags = ["--rules", FOLDER / "pairs.psl", "--store", fresh("pairs")]
            seconds, built = timed_command("build", FOLDER / "pairs.csv", *flags)
            found.append(f"{seconds:.0f}, {built['groundings']:,}")
        print_row(name, found[0], f"{found[1]}, {built['uncapped_groundings']:,}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (plain, million, ten_million, hubs, largest)}
    for part in sys.argv[1:] or list(parts)[:-1]:
        parts[part]()
