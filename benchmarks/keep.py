"""What a graph's own columns save, and how much of a graph they let an audit certify.

Name the parts to run, or none for all.
"""

import sys
from random import Random

from common import print_header, print_row
from repeats import Job, share, simulate_all
from stores import Built, built, public, scratch


def uninformative() -> Built:
    """A graph of 20,000 beliefs, 70% of them true, with a column of noise."""
    random, count = Random(0), 20_000

    def table(column: str, values: list) -> str:
        rows = (f"s{i},p{i % 5},o{i},{value}\n" for i, value in enumerate(values))
        return f"subject,predicate,object,{column}\n{''.join(rows)}"

    noise = table("noise", [random.random() for _ in range(count)])
    gold = table("label", random.sample([i % 100 < 70 for i in range(count)], count))
    return built("uninformative", scratch("noise.csv", noise), scratch("noise-gold.csv", gold))


def columns() -> None:
    cskg, strategies = public("cskg"), ("assisted", "random")
    jobs = [Job(cskg, 1000, {"strategy": one, "cost": "flat", "size": 25}) for one in strategies]
    print_header("Strategy", "Labels", "Coverage", "Bias")
    for strategy, found in zip(strategies, simulate_all(jobs), strict=True):
        print_row(f"`{strategy}`", f"{found.labels:.1f}", share(found.coverage), f"{100 * found.bias:+.2f}")


def kept() -> None:
    cskg, same = public("cskg"), {"objective": "keep", "max_labels": 600}
    jobs = [
        ("cskg", Job(cskg, 300, {**same, "precision": 0.75})),
        ("cskg", Job(cskg, 300, {**same, "precision": 0.8})),
        ("uninformative", Job(uninformative(), 300, {**same, "precision": 0.72, "size": 50})),
    ]
    print_header("Graph", "Precision", "Labels", "Coverage", "Kept", "Recall", "Held")
    for (name, job), found in zip(jobs, simulate_all([job for _, job in jobs]), strict=True):
        shares = map(share, (found.coverage, found.kept, found.recall, found.held))
        print_row(name, job.options["precision"], f"{found.labels:.0f}", *shares)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (columns, kept)}
    for part in sys.argv[1:] or parts:
        parts[part]()
