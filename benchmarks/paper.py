"""The method of Ojha and Talukdar (2017), beside their figures. Name the parts to run, or none for all."""

import sys
from pathlib import Path
from random import Random

from common import DATA, print_header, print_row
from repeats import Job, share, simulate_all
from scale import MILLION, graph
from stores import Built, built, generated, public, scratch

import kgeval_spark as kg
from kgeval_spark.rules.formats.pra import parse_pra

REPEATS = 12
NELL = DATA / "nell"
ONTOLOGY = NELL / "ontology-relations.tsv"
PATHS = NELL / "rules.pra"
# By method: the paper's queries, and its overall and predicate errors in points.
TABLE_3 = {
    "nell": {
        "random": (623, 1.3, 4.9),
        "max-degree": (1370, 2.9, 7.7),
        "cascade": (232, 0.8, 9.8),
        "greedy": (140, 0.5, 3.6),
    },
    "yago": {
        "random": (513, 0.3, 1.3),
        "max-degree": (550, 0.5, 1.7),
        "cascade": (649, 0.7, 1.1),
        "greedy": (204, 0.1, 0.7),
    },
}
TABLE_4 = {2: (259, 0.9), 1: (335, 1.1)}  # by the longest body that is kept
TABLE_5 = {
    0.05: {"random": (563, 1.8), "max-degree": (1249, 4.2), "cascade": (370, 1.2), "greedy": (106, 0.8)},
    0.1: {"random": (728, 1.8), "max-degree": (1501, 6.2), "cascade": (406, 1.2), "greedy": (115, 0.2)},
}
CURVE = ("greedy", "max-degree+inference", "random+inference", "cascade", "random")
CURVE_LABELS = (60, 140, 300, 600)


def nell(name: str = "whole", rules: Path = PATHS) -> Built:
    return built(f"nell-{name}", NELL / "beliefs.tsv", NELL / "labels.tsv", rules=rules, ontology=ONTOLOGY)


def with_short_rules(longest: int) -> Built:
    kept = "".join(f"{line}\n" for line in PATHS.read_text().splitlines() if len(line.split()) - 1 <= longest)
    return nell(f"bodies-{longest}", scratch(f"nell-{longest}.pra", kept))


def with_even_weights() -> Built:
    rules = "".join(f"{parse_pra(line, '', 1)}\n" for line in PATHS.read_text().splitlines())
    return nell("even", scratch("nell-even.psl", rules))


def corrupted(noise: float) -> Built:
    """Give that share of the labelled beliefs another object of their predicate, and call them false."""
    (_, *beliefs), (_, *labelled) = (
        [tuple(line.split("\t")) for line in (NELL / name).read_text().splitlines()]
        for name in ("beliefs.tsv", "labels.tsv")
    )
    random, triples, labels = Random(0), set(beliefs), {row[:3]: row[3] for row in labelled}
    for subject, predicate, object in random.sample(sorted(labels), round(noise * len(labels))):
        others = sorted({o for _, p, o in beliefs if p == predicate and (subject, p, o) not in triples})
        if others:
            wrong = (subject, predicate, random.choice(others))
            triples ^= {(subject, predicate, object), wrong}
            del labels[subject, predicate, object]
            labels[wrong] = "0"
    header = "subject\tpredicate\tobject"
    return built(
        f"nell-noise-{noise}",
        scratch(f"nell-{noise}.tsv", "\n".join([header, *map("\t".join, sorted(triples))])),
        scratch(
            f"nell-{noise}-labels.tsv",
            "\n".join([f"{header}\tlabel", *("\t".join([*triple, y]) for triple, y in labels.items())]),
        ),
        rules=PATHS,
        ontology=ONTOLOGY,
    )


def spending(strategy: str, labels: int, size: int | None = None) -> dict:
    return {"strategy": strategy, "cost": "flat", "margin": 0, "max_labels": labels, "size": size}


def errors(found: kg.Simulation) -> list[str]:
    """Of the paper's mean, overall and by predicate. Under `random`, that is the estimate."""
    own = found.inferred_mae, found.inferred_predicate_mae
    return [f"{100 * error:.1f}" for error in ((found.mae, found.predicate_mae) if None in own else own)]


def compare(rows: list[tuple[str, Built, str, tuple]]) -> None:
    # The baselines take larger batches, as no label changes what they would ask next by much.
    sizes = {"greedy": None, "cascade": 10}
    jobs = [
        Job(data, REPEATS, spending(method, paper[0], sizes.get(method, 50)), "checks")
        for _, data, method, paper in rows
    ]
    print_header("Table", "Method", "Queries: paper, ours", "Error: paper, ours", "By predicate: paper, ours")
    for (table, _, method, paper), found in zip(rows, simulate_all(jobs), strict=True):
        pairs = zip((*paper, "-"), (f"{found.labels:.0f}", *errors(found)), strict=False)
        print_row(table, f"`{method}`", *(f"{theirs}, {ours}" for theirs, ours in pairs))


def table_3() -> None:
    graphs = {"nell": nell(), "yago": public("yago")}
    compare([(f"3: {name.upper()}", graphs[name], *row) for name in TABLE_3 for row in TABLE_3[name].items()])


def table_4() -> None:
    compare([(f"4: bodies up to {n}", with_short_rules(n), "greedy", paper) for n, paper in TABLE_4.items()])


def table_5() -> None:
    graphs = {noise: corrupted(noise) for noise in TABLE_5}
    compare([(f"5: {n:.0%} noise", graphs[n], *row) for n in TABLE_5 for row in TABLE_5[n].items()])


def figure_5() -> None:
    data = nell()
    results = simulate_all([Job(data, 3, spending(m, n, 10), "checks") for m in CURVE for n in CURVE_LABELS])
    print_header("Share of NELL labelled or inferred", *(f"{n} labels" for n in CURVE_LABELS))
    for method in CURVE:
        print_row(f"`{method}`", *(share(next(results).inferred) for _ in CURVE_LABELS))


def print_audits(jobs: dict[str, Job]) -> None:
    print_header("Audit", "Repeats", "Labels", "Coverage", "Bias", "±", "Paper's mean: error", "By predicate")
    for name, found in zip(jobs, simulate_all(list(jobs.values())), strict=True):
        headline = share(found.coverage), f"{100 * found.bias:+.2f}", f"{100 * found.half_width:.1f}"
        print_row(name, found.repeats, f"{found.labels:.0f}", *headline, *errors(found))


def ablation() -> None:
    cases = {
        "NELL": (nell(), None),
        "NELL, no ontology": (public("nell"), None),
        "NELL, no random check": (nell(), "checks"),
        "NELL, both directions": (nell(), "direction"),
        "NELL, no learning": (nell(), "learning"),
        "NELL, weights of 1": (with_even_weights(), None),
        "accuracy-0.8": (generated("accuracy-0.8"), None),
        "wrong-rules": (wrong := generated("wrong-rules"), None),
        "wrong-rules, no learning": (wrong, "learning"),
    }
    options = spending("greedy", 140, 10)
    print_audits({name: Job(data, 150, options, without) for name, (data, without) in cases.items()})


def coverage() -> None:
    data, methods = nell(), ("greedy", "cascade", "max-degree")
    print_audits({f"NELL, `{method}`": Job(data, 400, {"strategy": method}) for method in methods})


def million() -> None:
    files = graph(MILLION)
    data = built("million", files / "beliefs.parquet", files / "labels.parquet", rules=files / "rules.psl")
    repeats = {"greedy": 120, "random+inference": 400}  # the gains of a million beliefs take seconds
    print_audits({f"A million, `{m}`": Job(data, n, {"strategy": m, "size": 10}) for m, n in repeats.items()})


if __name__ == "__main__":
    parts = table_3, table_4, table_5, figure_5, ablation, coverage, million
    named = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or named:
        named[name]()
