"""The releases that a pattern finds, and which of them are new."""

import glob
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cmp_to_key
from pathlib import Path

from kgeval_spark.commands.cycle.arrivals import files_of, is_passed_over
from kgeval_spark.errors import KgevalError
from kgeval_spark.files.location import local_path

PLACEHOLDER = "{release}"


@dataclass(frozen=True)
class Export:
    release: str
    graph: str
    modified: float  # a copy may keep this
    arrived: float  # but not this


def exports_in(pattern: str) -> dict[str, Export]:
    """Return the export of each release, oldest first."""
    if pattern.count(PLACEHOLDER) != 1 or local_path(pattern) is None:
        raise KgevalError(f"{PLACEHOLDER} may stand once, in a local path. For others, give --release.")
    before, after = pattern.split(PLACEHOLDER)
    head, (tail, _, below) = os.path.split(before)[1], after.replace(os.sep, "/").partition("/")
    found = []
    for path in sorted(Path(os.path.dirname(before) or ".").glob(f"{glob.escape(head)}*{glob.escape(tail)}")):  # noqa: PTH120
        name = path.name[len(head) : len(path.name) - len(tail)]
        graph = before + name + after
        there = Path(graph).exists() or any(path.glob(below or "."))
        if name and there and not is_passed_over(path.name):
            with suppress(FileNotFoundError):  # it was renamed meanwhile
                times = [file.stat() for file in files_of(graph) or [path]]
                arrived = max(one.st_ctime for one in (*times, path.lstat()))
                found.append(Export(name, graph, max(one.st_mtime for one in times), arrived))
    found.sort(key=cmp_to_key(lambda one, other: _is_older(other, one) - _is_older(one, other)))
    return {export.release: export for export in found}


def overtaken(exports: Mapping[str, Export], chosen_at: Mapping[str, float]) -> list[str]:
    """Return the unbuilt releases that were there already when a newer one was chosen to be built."""
    built = [(exports.get(name) or Export(name, "", time, time), time) for name, time in chosen_at.items()]
    return [
        name
        for name, export in exports.items()
        if name not in chosen_at
        and any(export.arrived <= time and _is_older(export, other) for other, time in built)
    ]


def _is_older(one: Export, other: Export) -> bool:
    """Names that first differ in a number go by it. Words, such as months, say nothing of their order."""
    names = _natural(one.release), _natural(other.release)
    first = next((pair for pair in zip(*names, strict=False) if pair[0] != pair[1]), ("", ""))
    if isinstance(first[0], int):
        return names[0] < names[1]
    return (one.modified, names[0]) < (other.modified, names[1])


def _natural(name: str) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]
