"""Build the releases that have arrived since the job last ran."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import takewhile

from kgeval_spark.commands.cycle.arrivals import finished, stamp_of
from kgeval_spark.commands.cycle.exports import PLACEHOLDER, exports_in, overtaken
from kgeval_spark.commands.cycle.inbox import Inbox
from kgeval_spark.errors import ConcurrentWriteError, DiskFullError, KgevalError, OtherTriplesError
from kgeval_spark.files.inputs import Input
from kgeval_spark.progress import log

Build = Callable[[Input, str | None], str]
"""From a graph, and a name or None for the newest, to the release that now has it."""


def build_new(
    kg: Input, release: str | None, known: dict[str, float], inbox: Inbox, build: Build
) -> Iterator[str]:
    """Yield the releases that are new. `known` has the time at which each of the others was built."""
    if isinstance(kg, str | os.PathLike):
        if PLACEHOLDER in os.fspath(kg):
            yield from _build_exports(os.fspath(kg), known, inbox, build)
            return
        if not finished([os.fspath(kg)]):
            return
    name = build(kg, release or _now()) if release or not known else _build_changed(kg, None, _now(), build)
    if name not in known:
        yield name


def _build_exports(pattern: str, known: dict[str, float], inbox: Inbox, build: Build) -> Iterator[str]:
    """A broken release holds up none after it. One that is being copied does, to keep their order."""
    now, exports, read = time.time(), exports_in(pattern), inbox.noted("built")
    read = {name: note for name, note in read.items() if note["release"] in known}
    chosen_at = known | {name: note["chosen_at"] for name, note in read.items()}
    # These are noted, as a chmod or a restored backup would make them look new.
    old = {name: by for name, by in inbox.noted("overtaken").items() if by in known and name not in known}
    old = {name: list(known)[-1] for name in overtaken(exports, chosen_at)} | old
    inbox.note("overtaken", old)
    for name in filter(old.__contains__, exports):
        log.warning("Release %r is not built, as it is older than %r.", name, old[name])
    # A copy that stalled unseen leaves the newest release with half of its graph.
    newest = [name for name, note in read.items() if name in exports and note["release"] == list(known)[-1]]
    wanted = [name for name in newest if stamp_of(exports[name].graph) != read[name]["stamp"]]
    wanted += [name for name in exports if name not in known and name not in old]
    stamps = finished(exports[name].graph for name in wanted)
    faults: list[KgevalError] = []
    for name in takewhile(lambda name: exports[name].graph in stamps, wanted):
        graph = exports[name].graph
        with kept_for_later(faults):
            last = read[name]["release"] if name in read else name
            release = _build_changed(graph, last, f"{name}-{_now()}", build)
            read[name] = {"release": release, "stamp": stamps[graph], "chosen_at": now}
            inbox.note("built", read)
            if release not in known:
                yield release
    if faults:
        raise faults[0]


def _build_changed(kg: Input, release: str | None, otherwise: str, build: Build) -> str:
    """Build a release, or another if the graph no longer has its triples."""
    try:
        return build(kg, release)
    except OtherTriplesError:
        return build(kg, otherwise)


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H.%M.%SZ")


@contextmanager
def kept_for_later(faults: list[KgevalError]) -> Iterator[None]:
    try:
        yield
    except (ConcurrentWriteError, DiskFullError):
        raise
    except KgevalError as error:
        faults.append(error)
