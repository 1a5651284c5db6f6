"""The graphs that the simulations run on. Each is built once, and kept in build/stores."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random

from common import DATA, ROOT
from graphs import paged, swapped

import kgeval_spark as kg
from kgeval_spark.synthetic.files import write_inputs
from kgeval_spark.synthetic.sports import LabelledGraph, generate

FOLDER = ROOT / "build" / "stores"


@dataclass(frozen=True)
class Built:
    store: Path
    gold: Path


def built(name: str, beliefs: Path, gold: Path, **inputs: object) -> Built:
    kg.build(beliefs, FOLDER / name, **{kind: path for kind, path in inputs.items() if path})
    return Built(FOLDER / name, gold)


def public(name: str, rules: bool = True, signals: bool = False) -> Built:
    folder, ending = DATA / name, "csv" if name in ("dbpedia", "google-re", "cskg") else "tsv"
    rule_files = {"nell": "rules.pra", "yago": "rules.psl", "codex-s": "amie-rules.tsv"}
    rules = rules and name in rule_files
    return built(
        name + "-rules" * rules + "-signals" * signals,
        folder / f"beliefs.{ending}",
        folder / f"labels.{ending}",
        rules=rules and folder / rule_files[name],
        signals=signals and folder / f"signals.{ending}",
    )


def _with_wrong_rules(graph: LabelledGraph) -> LabelledGraph:
    """Turn each rule's head around, so that support marks errors and conflict marks truth."""
    return replace(graph, rules=graph.rules.replace("-> ", "-> !").replace("!!", ""))


def clumped(seed: int) -> LabelledGraph:
    """Every error is on one of a sixth of the subjects, and nothing shows which."""
    random, truth = Random(seed), {}
    for subject in range(1000):
        chance = 0.4 if random.random() < 1 / 6 else 1
        for i in range(random.randint(1, 9)):
            truth[f"s{subject}", f"p{random.randrange(6)}", f"o{subject}.{i}"] = random.random() < chance
    return LabelledGraph(truth, dict.fromkeys(truth, 0.5), "")


def false_subjects(count: int) -> LabelledGraph:
    """Of 10,000 beliefs, those of a few large subjects are all false, and 1% of the others."""
    random, truth = Random(count), {}
    for i in range(10_000):
        large = i < 200 * count
        subject = f"large{i // 200}" if large else f"s{i}"
        truth[subject, f"p{random.randrange(5)}", f"o{i}"] = not large and i % 100 > 0
    return LabelledGraph(truth, dict.fromkeys(truth, 0.5), "")


def _with_inverted_signal(graph: LabelledGraph) -> LabelledGraph:
    return replace(graph, confidence={triple: -value for triple, value in graph.confidence.items()})


GENERATED = {
    "accuracy-0.5": lambda: generate(accuracy=0.5, seed=1),
    "accuracy-0.8": lambda: generate(accuracy=0.8, seed=2),
    "accuracy-0.95": lambda: generate(accuracy=0.95, seed=3),
    "accuracy-0.99": lambda: generate(accuracy=0.99, seed=4),
    "clustered": lambda: generate(seed=5, clumping=2.5),
    "clumped": lambda: clumped(seed=12),
    "wrong-rules": lambda: _with_wrong_rules(generate(seed=6)),
    "inverted-signal": lambda: _with_inverted_signal(generate(seed=7)),
    "swapped-0.8": lambda: swapped(accuracy=0.8, seed=8),
    "swapped-0.9": lambda: swapped(accuracy=0.9, seed=9),
    "short-pages": lambda: paged(300, 12, seed=10),
    "long-pages": lambda: paged(50, 70, seed=11),
    **{f"false-subjects-{count}": partial(false_subjects, count) for count in (3, 5, 8)},
}


def generated(name: str, rules: bool = True, signals: bool = False) -> Built:
    graph = GENERATED[name]()
    files, rules = write_inputs(graph, FOLDER / "inputs" / name), rules and bool(graph.rules)
    return built(
        name + "-rules" * rules + "-signals" * signals,
        files.beliefs,
        files.labels,
        rules=rules and files.rules,
        signals=signals and files.signals,
    )


def scratch(name: str, text: str) -> Path:
    path = FOLDER / "inputs" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path
