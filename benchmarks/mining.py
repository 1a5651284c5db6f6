"""Mining's time and memory, and its counts against AMIE's and SciPy's. Name the parts to run, or none."""

import csv
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress
from functools import reduce
from multiprocessing import get_context
from operator import matmul
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
from common import DATA, print_header, print_row
from scale import FOLDER, MILLION, fresh, graph
from scipy import sparse

from kgeval_spark import build, mine
from kgeval_spark.rules.formats.psl import parse_psl
from kgeval_spark.rules.formats.reading import read_rules

COSTS = ("Seconds", "CPU seconds", "Peak GB")


def resident_bytes(process: int) -> int:
    """Of a process and all below it. Linux only."""
    with suppress(OSError):
        pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
        lists = Path(f"/proc/{process}/task").glob("*/children")
        return pages * os.sysconf("SC_PAGE_SIZE") + sum(
            resident_bytes(int(child)) for listed in lists for child in children_in(listed)
        )
    return 0


def children_in(listed: Path) -> list[str]:
    with suppress(OSError):  # a thread may end at any time
        return listed.read_text().split()
    return []


def watched(function, *arguments, **options):
    """Call it in a new process. Return its result, and its seconds, CPU seconds and peak GB as text."""
    start, cpu, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        job = pool.submit(function, *arguments, **options)
        while wait([job], 0.2).not_done:
            peak = max(peak, resident_bytes(os.getpid()))
        result, seconds = job.result(), time.perf_counter() - start
    return result, (f"{seconds:.0f}", f"{sum(os.times()[2:4]) - cpu:.0f}", f"{peak / 1e9:.1f}")


def measured(name: str, beliefs: Path, atoms: int):
    result, costs = watched(mine, beliefs, max_atoms=atoms)
    print_row(
        name, *(f"{count:,}" for count in (result.beliefs, atoms, result.rules, result.skipped)), *costs
    )
    return [(parse_psl(one.rule, name, 0), one) for one in result.mined]


def path_of(rule) -> tuple:
    """The head, and each step from its subject as a predicate and whether it runs backwards."""
    at, steps = rule.head.subject, []
    for atom in rule.body:
        steps.append((atom.predicate, atom.subject != at))
        at = atom.object if atom.subject == at else atom.subject
    return rule.head.predicate, *steps


def check_with_scipy(beliefs: Path, mined) -> None:
    table = pd.read_csv(beliefs, sep="\t", dtype=str, keep_default_na=False)
    codes, terms = pd.factorize(pd.concat([table["subject"], table["object"]]))
    ends, steps = codes.reshape(2, -1), {}
    for name, rows in table.groupby("predicate").indices.items():
        matrix = sparse.csr_array((np.ones(len(rows), bool), tuple(ends[:, rows])), (len(terms),) * 2)
        steps[name, False], steps[name, True] = matrix, matrix.T.tocsr()
    paths = [(path_of(rule), one) for rule, one in mined if one.kind == "path"]
    for (head, *path), one in paths:
        body = reduce(matmul, (steps[step] for step in path))
        subjects, objects = (np.diff(steps[head, back].indptr) > 0 for back in (False, True))
        known = body[subjects] if subjects.sum() >= objects.sum() else body[:, objects]
        counts = body.multiply(steps[head, False]).nnz, body.nnz, known.nnz
        assert counts == (one.support, one.body_size, one.pca_body_size), (one, counts)
    print(f"    All {len(paths):,} paths have the counts that sparse matrices give.")


def codex() -> None:
    folder = DATA / "codex-s"
    with (folder / "amie-rules.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for atoms in (2, 3):
        mined = measured("CoDEx-S", folder / "positives.tsv", atoms)
        ours = {path_of(r): [m.support, m.body_size, m.pca_body_size] for r, m in mined if m.kind == "path"}
        same = [
            ours.get(path_of(rule))
            == [int(row[n]) for n in ("Positive Examples", "Body size", "PCA Body size")]
            for rule, row in zip(read_rules([folder / "amie-rules.tsv"]), rows, strict=True)
            if len(rule.body) <= atoms
        ]
        print(f"    {sum(same)} of AMIE's {len(same)} rules are there, with its three counts.")
        assert all(same)
        check_with_scipy(folder / "positives.tsv", mined)


def fb15k() -> None:
    beliefs = DATA / "fb15k-237" / "beliefs.tsv.gz"
    check_with_scipy(beliefs, measured("FB15k-237", beliefs, 2))


def generated() -> None:
    measured("Generated", graph(MILLION) / "beliefs.parquet", 2)


def people(cities: int, count: int = 100_000) -> Path:
    """Each has a city, a country and a language, a tenth of them at random, and knows a neighbour."""
    random, countries = Random(0), max(cities // 10, 1)
    lines = ["subject\tpredicate\tobject", *(f"c{i}\tcityIn\tn{i % countries}" for i in range(cities))]
    for i in range(count):
        country, language = (random.randrange(100) if random.random() < 0.1 else i % countries for _ in "nl")
        ends = {"bornIn": f"c{i % cities}", "citizenOf": f"n{country}", "speaks": f"l{language}"}
        ends["knows"] = f"p{(i + cities * random.randint(1, 4)) % count}"
        lines += [f"p{i}\t{predicate}\t{end}" for predicate, end in ends.items()]
    FOLDER.mkdir(parents=True, exist_ok=True)
    (path := FOLDER / f"people-{cities}.tsv").write_text("\n".join(lines))
    return path


def hubs() -> None:
    """`build --mine`, which also grounds what it has mined."""
    graphs = {
        "People in 10,000 cities": people(10_000),
        "People in one city": people(1),
        "Generated": graph(MILLION) / "beliefs.parquet",
        "FB15k-237": DATA / "fb15k-237" / "beliefs.tsv.gz",
    }
    print_header("Graph", "Beliefs", "Largest hub", "Rules", "Groundings", "Without the cap", *COSTS)
    for name, beliefs in graphs.items():
        table = pd.read_parquet(beliefs) if beliefs.is_dir() else pd.read_csv(beliefs, sep="\t", dtype=str)
        hub = pd.concat([table["subject"], table["object"]]).value_counts().max()
        del table
        built, costs = watched(build, beliefs, fresh("mined"), mine=True)
        counts = built.beliefs, hub, built.rules, built.groundings, built.uncapped_groundings
        print_row(name, *(f"{count:,}" for count in counts), *costs)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (codex, fb15k, generated, hubs)}
    if (chosen := sys.argv[1:] or list(parts)) != ["hubs"]:
        print_header("Graph", "Beliefs", "Body atoms", "Rules", "Skipped", *COSTS)
    for part in chosen:
        parts[part]()
