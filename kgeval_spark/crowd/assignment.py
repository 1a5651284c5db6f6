"""Share the votes of a batch out among named people."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from kgeval_spark.hashing import salt_of


def preferences(batch: Sequence[Mapping[str, Any]], workers: Sequence[str]) -> dict[str, list[str]]:
    """Return the workers in the order that each belief goes to them. Answers do not change it.

    One subject goes to the same people, and to those who have least so far. Ties go by a hash, so that
    every pair meets and can be compared.
    """
    subjects: dict[int, list[Mapping[str, Any]]] = {}
    for row in batch:
        subjects.setdefault(row["subject_key"], []).append(row)
    loads, found = dict.fromkeys(workers, 0), {}
    for subject, rows in sorted(subjects.items(), key=lambda pair: -sum(row["votes"] for row in pair[1])):
        order = sorted(workers, key=lambda worker: (loads[worker], salt_of(subject, worker)))
        for row in rows:
            found[row["belief_id"]] = order
            for worker in order[: row["votes"]]:
                loads[worker] += 1
    return found


def assigned(order: Sequence[str], wanted: int, taken: Collection[str]) -> list[str | None]:
    """Return who is to give the votes that a belief still wants. None stands for anyone else."""
    free = without(order, taken)
    return [*free[:wanted], *[None] * (len(free) < wanted)]


def without(workers: Sequence[str], taken: Collection[str]) -> list[str]:
    gone = {worker.casefold() for worker in taken}
    return [worker for worker in workers if worker.casefold() not in gone]
