"""Whole builds on each runtime. Name the parts to run, or none for `builds` and `audits`."""

import json
import subprocess
import sys
import time
from contextlib import suppress

import psutil
from common import DATA, print_header, print_row
from scale import FOLDER, MILLION, fresh, graph

NELL = [DATA / "nell" / "beliefs.tsv", "--rules", DATA / "nell" / "rules.pra"]


def measured(*arguments: object) -> tuple[float, float, dict]:
    """Return a command's seconds, the peak of all its processes' memory in GB, and its result."""
    command = [sys.executable, "-m", "kgeval_spark", *map(str, arguments), "--json"]
    start, peak = time.perf_counter(), 0
    FOLDER.mkdir(parents=True, exist_ok=True)
    with (out := FOLDER / "result.json").open("w") as file:
        process = psutil.Popen(command, stdout=file, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children(True)]))
            time.sleep(0.1)
    if process.returncode:
        raise SystemExit(f"This failed: {command}")
    return time.perf_counter() - start, peak / 1e9, json.loads(out.read_text())


def compare(graphs: dict[str, list[object]], runtimes: tuple[str, ...] = ("embedded", "spark")) -> None:
    print_header("Graph", *(f"{name}: seconds, GB" for name in runtimes), "First over last")
    for name, given in graphs.items():
        runs = [measured("build", *given, "--store", fresh("store"), "--runtime", one) for one in runtimes]
        if any(result | {"runtime": None} != runs[0][2] | {"runtime": None} for *_, result in runs):
            raise SystemExit(f"The runtimes built {name} differently.")
        print_row(
            name,
            *(f"{seconds:.1f}, {peak:.1f}" for seconds, peak, _ in runs),
            f"{runs[0][0] / runs[-1][0]:.2f}",
        )


def generated(beliefs: int) -> dict[str, list[object]]:
    folder = graph(beliefs)
    return {f"{beliefs:,} generated": [folder / "beliefs.parquet", "--rules", folder / "rules.psl"]}


def builds() -> None:
    compare({"cskg": [DATA / "cskg" / "beliefs.csv"], "NELL": NELL, **generated(MILLION)})


def large() -> None:
    """The embedded runtime alone. `builds.py` has such a graph on Spark."""
    compare(generated(10 * MILLION), ("embedded",))


def audits() -> None:
    print_header("NELL `run`", "Seconds", "Labels", "Accuracy", "Interval", "Truth", "Done")
    for runtime, engine in (("embedded", "auto"), ("spark", "spark")):
        where = ["--store", fresh("store"), "--runtime", runtime, "--engine", engine]
        seconds, _, now = measured("run", *NELL, "--gold", DATA / "nell" / "labels.tsv", *where)
        shares = f"{now['accuracy']:.2%}", f"{now['low']:.2%} to {now['high']:.2%}", f"{now['truth']:.2%}"
        print_row(runtime, f"{seconds:.0f}", now["labels"], *shares, now["done_reason"])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (builds, audits, large)}
    for part in sys.argv[1:] or ["builds", "audits"]:
        parts[part]()
