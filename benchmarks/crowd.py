"""Audits with imperfect workers. Usage: crowd.py [allocation] [students]"""

import csv
import gzip
import sys
from statistics import mean

from common import DATA, print_header, print_row
from stores import public

import kgeval_spark as kg
from kgeval_spark.crowd.aggregation import Aggregation
from kgeval_spark.crowd.votes import Vote

WORDS = {"Correct": "true", "Incorrect": "false", "I Don't Know": "unsure"}


def allocation() -> None:
    print_header(
        "Allocation", "Labels", "Votes", "Wrong labels", "Bound", "Coverage", "Error", "The paper's mean"
    )
    nell = public("nell")
    same = {"strategy": "greedy", "cost": "flat", "budget": 300, "margin": 0, "size": 10, "worker_error": 0.1}
    cases = {
        "Equal, 1 vote": {},
        "Equal, 3 votes": {"votes": 3},
        "Paper, up to 5": {"allocation": "paper", "votes": 5},
        "Paper, gamma 0.95": {"allocation": "paper", "gamma": 0.95},
        "Paper, gamma 0.9": {"allocation": "paper", "gamma": 0.9},
    }
    for name, options in cases.items():
        s = kg.simulate(nell.store, nell.gold, 20, **same, **options)
        counts = (f"{count:.0f}" for count in (s.labels, s.votes, s.wrong_labels, s.error_bound))
        print_row(name, *counts, f"{s.coverage:.0%}", f"{100 * s.mae:.1f}", f"{100 * s.inferred_mae:.1f}")


def students() -> None:
    with gzip.open(DATA / "dbpedia" / "votes.csv.gz", "rt", encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    votes = [Vote(kg.belief_id(*row[:3]), row[3], WORDS[row[4]], "") for row in rows]
    truth = Aggregation(vote for vote in votes if vote.worker.startswith("expert")).answers
    aggregations = {
        name: Aggregation((vote for vote in votes if not vote.worker.startswith("expert")), name)
        for name in ("majority", "dawid-skene")
    }
    majority = aggregations["majority"]
    scored = [b for b, label in truth.items() if label is not None and majority.answers.get(b) is not None]
    print_header("Aggregator", "Beliefs", "Agree with the experts", "Called true")
    for name, aggregation in aggregations.items():
        agree, true = (
            sum(aggregation.answers[b] == truth[b] for b in scored),
            mean(aggregation.answers[b] for b in scored),
        )
        print_row(name, len(scored), f"{agree} ({agree / len(scored):.1%})", f"{true:.1%}")


if __name__ == "__main__":
    for part in (allocation, students):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
