"""Our inference beside the reference PSL's, on all of NELL with no cap. Needs the `psl-benchmark` extra."""

import csv
import json
import re
import subprocess
import sys
import time
from random import Random

import numpy as np
from common import DATA, print_header, print_row
from stores import FOLDER, public

import kgeval_spark as kg
from kgeval_spark.audit.loop import Loop
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.hashing import nodes_of
from kgeval_spark.inference.block import Block
from kgeval_spark.inference.runner import compile_kernels
from kgeval_spark.inference.solver import PRIOR, Solver
from kgeval_spark.release.release import Release
from kgeval_spark.rules.formats.reading import read_rules
from kgeval_spark.runtime.belief_set import ArrowBeliefSet
from kgeval_spark.runtime.workspace import Workspace

NELL = DATA / "nell"
LABELS = 200
# Every solver starts from 0.5, as ours does, and logs its objective as it goes.
COMMON = {
    "runtime.inference": True,
    "runtime.inference.output.results": False,
    "runtime.inference.commit": False,
    "runtime.db.intids": True,
    "runtime.log.level": "TRACE",
    "inference.normalize": False,
    "inference.initialvalue": "ATOM",
    "reasoner.runfulliterations": True,
}
SOLVERS = [
    ("ADMMInference", {"admmreasoner.maxiterations": 600, "admmreasoner.computeperiod": 10}),
    (
        "ADMMInference",
        {"admmreasoner.maxiterations": 600, "admmreasoner.computeperiod": 10, "admmreasoner.stepsize": 0.01},
    ),
    ("SGDInference", {"sgd.maxiterations": 200}),
    ("SGDInference", {"sgd.maxiterations": 200, "sgd.learningrate": 0.1}),
    ("DualBCDInference", {"duallcqp.maxiterations": 100, "duallcqp.computeperiod": 2}),
]
_LOGGED = re.compile(r"-- (?:Primal )?Objective: ([^,]+),.*Total Optimization Time: (\d+)")
_RUN = """
import json, sys
from pslpython.runtime import run
atoms = run(json.load(open(sys.argv[1])), jvm_options=["-Xmx8g"])["atoms"]
json.dump(atoms, open(sys.argv[2], "w"))
"""


def table(name: str) -> list[tuple[str, ...]]:
    with (NELL / name).open() as file:
        return [tuple(row) for row in csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)][1:]


class Problem:
    def __init__(self) -> None:
        store = FOLDER / "nell-uncapped"
        kg.build(NELL / "beliefs.tsv", store, rules=NELL / "rules.pra", max_groundings_per_head=0)
        release = Release(Workspace(store, None), None)
        (self.block,) = (
            Block.from_bytes(data) for data in release.lookups.read("blocks", ["arrays"])[0].to_pylist()
        )
        self.triples = table("beliefs.tsv")
        self.labels = {row[:3]: float(row[3]) for row in Random(0).sample(table("labels.tsv"), LABELS)}
        nodes = nodes_of([kg.belief_id(*triple) for triple in self.triples], release.salt).tolist()
        places = {node: i for i, node in enumerate(self.block.nodes.tolist())}
        self.places = {t: places[node] for t, node in zip(self.triples, nodes, strict=True) if node in places}

    def objective(self, scores: dict[tuple[str, ...], float]) -> float:
        block, shifts = self.block, np.zeros(len(self.block.nodes))
        for triple, place in self.places.items():
            shifts[place] = (self.labels.get(triple, scores.get(triple, 0.5))) - 0.5
        sums = np.add.reduceat(block.signs * shifts[block.members], block.starts[:-1])
        strain = np.maximum(sums + 1 - np.diff(block.starts) / 2, 0)
        return block.weights @ strain**2 + PRIOR * sum((score - 0.5) ** 2 for score in scores.values())

    def ours(self) -> tuple[float, float]:
        """Return the objective, and the seconds with the solver's set-up."""
        compile_kernels()
        given = {self.places[t]: label - 0.5 for t, label in self.labels.items() if t in self.places}
        start = time.perf_counter()
        solver = Solver(self.block)
        solver.fix(np.array(list(given)), np.array(list(given.values())))
        seconds = time.perf_counter() - start
        free = {t: solver.shifts[place] + 0.5 for t, place in self.places.items() if t not in self.labels}
        return self.objective(free), seconds

    def theirs(self, method: str, options: dict) -> tuple[float, list[tuple[float, float]]]:
        """Return the objective of PSL's scores, and its logged objectives and seconds of optimisation."""
        names = sorted({predicate for _, predicate, _ in self.triples})
        terms = sorted({term for triple in self.triples for term in triple[::2]})
        number = {text: i for texts in (names, terms) for i, text in enumerate(texts)}
        rules = [r for r in read_rules([NELL / "rules.pra"]) if all(a.predicate in names for a in r.atoms)]
        predicates, texts = {}, []
        for name in {atom.predicate for rule in rules for atom in rule.atoms}:
            rows = {t: [number[t[0]], number[t[2]]] for t in self.triples if t[1] == name}
            predicates[f"P{number[name]}/2"] = {
                "observations": [[*row, self.labels[t]] for t, row in rows.items() if t in self.labels],
                "targets": [[*row, 0.5] for t, row in rows.items() if t not in self.labels],
            }
            # A closed twin of the head in the body keeps groundings to beliefs that exist.
            predicates[f"E{number[name]}/2"] = {"observations": list(rows.values())}
            texts.append(f"{PRIOR}: P{number[name]}(A, B) = 0.5 ^2")
        for rule in rules:
            head, *body = (f"{number[a.predicate]}({a.subject}, {a.object})" for a in rule.atoms)
            texts.append(f"{rule.weight}: E{head} & P{' & P'.join(body)} -> P{head} ^2")
        given, found = FOLDER / "psl-input.json", FOLDER / "psl-output.json"
        options = COMMON | options | {"runtime.inference.method": method}
        given.write_text(json.dumps({"options": options, "rules": texts, "predicates": predicates}))
        done = subprocess.run([sys.executable, "-c", _RUN, given, found], capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr[-3000:])
        scores = {
            (terms[int(a["arguments"][0])], names[int(a["predicate"][1:])], terms[int(a["arguments"][1])]): a[
                "value"
            ]
            for a in json.loads(found.read_text())
        }
        logged = _LOGGED.findall(done.stdout + done.stderr)
        return self.objective(scores), [(float(value), int(ms) / 1000) for value, ms in logged]


def choosing_seconds(count: int = 100) -> list[float]:
    """Time `greedy` as it takes in an answer and chooses one belief, after its seeds."""
    release = Release(Workspace(public("nell").store, None), None)
    rows = table("labels.tsv")
    nodes = nodes_of([kg.belief_id(*row[:3]) for row in rows], release.salt)
    truth = dict(zip(nodes.tolist(), (row[3] == "1" for row in rows), strict=True))
    engine = release.engine(ArrowBeliefSet(nodes))
    loop, observed, times = Loop(engine, Settings(strategy="greedy", margin=0), {}), Observations(), []
    for _ in range(count + 1):
        start = time.perf_counter()
        draws = loop.batch(observed)
        times.append(time.perf_counter() - start)
        observed.draws += draws
        observed.answers |= {draw.node: truth[draw.node] for draw in draws}
    return times[1:]


def main() -> None:
    problem = Problem()
    best, seconds = problem.ours()
    print_header("Solver", "Settings", "Objective at the end", "Seconds in all", "Seconds to within 1%")
    print_row("ours", "", f"{best:.3f}", f"{seconds:.2f}", f"{seconds:.2f}")
    for method, options in SOLVERS:
        objective, logged = problem.theirs(method, options)
        # PSL leaves out the groundings whose beliefs are all labelled, which is a constant.
        constant = objective - logged[-1][0]
        near = [at for value, at in logged if value + constant <= 1.01 * min(best, objective)]
        shown = ", ".join(f"{k.split('.')[1]} {v}" for k, v in options.items() if "period" not in k)
        print_row(
            method, shown, f"{objective:.3f}", f"{logged[-1][1]:.1f}", f"{near[0]:.1f}" if near else "never"
        )
    times = choosing_seconds()
    print(
        f"\nChoosing one belief: median {1000 * np.median(times):.0f} ms, mean {1000 * np.mean(times):.0f} ms"
    )


if __name__ == "__main__":
    main()
