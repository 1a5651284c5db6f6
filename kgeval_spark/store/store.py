"""Steps that commit all or nothing, over tables that cannot commit together.

A step appends rows that carry its attempt id, then one completion row that names the attempt. Readers
trust only named attempts. Completion rows are numbered, and each number can be taken once, so a writer
wins only if nothing was completed since it read the store.
"""

import json
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import takewhile
from operator import itemgetter
from typing import Any, Generic, TypeVar, cast

import pyarrow as pa

from kgeval_spark.errors import ConcurrentWriteError, KgevalError
from kgeval_spark.store.completeness import incompleteness
from kgeval_spark.store.details import BuildDetail, JudgeDetail, Progress, SampleDetail
from kgeval_spark.store.failures import retried
from kgeval_spark.store.format_2 import progress_of
from kgeval_spark.store.inventory import Inventory
from kgeval_spark.store.schemas import FORMAT_VERSION, GRAPH_TABLES, SAMPLE_TABLES, SCHEMAS
from kgeval_spark.store.tables import Tables

_Detail = TypeVar("_Detail")
_OLDEST_FORMAT = 2
_DETAILS = {"build": BuildDetail, "judge": JudgeDetail, "sample": SampleDetail}


@dataclass(frozen=True)
class Step(Generic[_Detail]):
    step: int
    kind: str
    release: str
    audit: str | None
    attempt_id: str
    text: str
    completed_at: datetime

    @cached_property
    def detail(self) -> _Detail:
        """A `Progress` for an audit's step, and otherwise what `details` has for its kind."""
        values = json.loads(self.text)
        del values["tables"]
        kind = progress_of if self.audit else _DETAILS.get(self.kind, dict)
        return cast(_Detail, kind(**values))

    @cached_property
    def tables(self) -> list[str]:
        """Those that it wrote to. They end the detail, which is long, and which most readers do not need."""
        return json.loads(self.text[self.text.rindex("[") : -1])


class Store:
    """The store as it stood when it was opened, with the steps committed through this object."""

    def __init__(self, name: str, tables: Tables) -> None:
        self.name = name
        self.tables = tables
        self._held: dict[str, dict[str, list[dict[str, Any]]]] = {}  # by table and attempt; they never change
        self.steps = self._read_steps()
        self.published = retried(self._checked).as_of.get("bi_releases", 0)
        """The last step of a command that ran to its end, which is to replace this view."""

    def _checked(self) -> Inventory:
        if not (fault := incompleteness(self, found := self.tables.inventory())):
            return found
        # Another process may have completed steps, and deleted rows, since the steps were read.
        before, self.steps = self.steps, self._read_steps()
        if self.steps != before:
            raise ConcurrentWriteError
        raise KgevalError(
            f"The store {self.name} is incomplete, as after a partial copy: {fault}. "
            "Copy it again, whole, while no command writes to it."
        )

    def _read_steps(self) -> list[Step]:
        rows = sorted(self.tables.read("steps", {}).to_pylist(), key=lambda row: row["step"])
        version = max((row["format_version"] for row in rows), default=FORMAT_VERSION)
        if version > FORMAT_VERSION:
            raise KgevalError(
                f"The store {self.name} has format {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade kgeval-spark."
            )
        if any(row["format_version"] < _OLDEST_FORMAT for row in rows):
            raise KgevalError(f"No release wrote the format of the store {self.name}. Build a new store.")
        columns = itemgetter("step", "kind", "release", "audit", "attempt_id", "detail", "completed_at")
        return [Step(*columns(row)) for row in rows]

    def builds(self) -> dict[str, Step[BuildDetail]]:
        """Return each release's current build, oldest release first."""
        return {step.release: step for step in self.steps if step.kind == "build"}

    def build_of(self, release: str | None) -> Step[BuildDetail]:
        builds = self.builds()
        if not builds:
            raise KgevalError(f"No graph has been built in {self.name}. Run `kgeval build` first.")
        if release is not None and release not in builds:
            raise KgevalError(f"The store has no release {release!r}. It has: {', '.join(builds)}.")
        return builds[list(builds)[-1] if release is None else release]

    def judgings(self) -> dict[str, Step[JudgeDetail]]:
        """Return the step that gave each release its model judge's signal, which goes with its graph."""
        last = {step.release: step for step in self.steps if step.kind in ("judge", "prune")}
        return {release: step for release, step in last.items() if step.kind == "judge"}

    def samples(self, *builds: Step[BuildDetail]) -> list[Step[SampleDetail]]:
        """Return the step of each scope's latest working sample: of those builds, or of all that are kept."""
        pruned = self.pruned()
        live = {step.attempt_id for step in builds or self.builds().values() if step.release not in pruned}
        steps = [step for step in self.steps if step.kind == "sample" and step.detail.build in live]
        return list({(step.detail.build, step.detail.scope): step for step in steps}.values())

    def built_at(self, release: str) -> datetime:
        """Return when a release was first built."""
        return next(
            step.completed_at for step in self.steps if (step.release, step.kind) == (release, "build")
        )

    def before(self, release: str) -> list[str]:
        """Return the releases that were first built before this one, oldest first."""
        return list(takewhile(lambda name: name != release, self.builds()))

    def pruned(self) -> set[str]:
        """Return the releases whose graph rows have been given up."""
        last = {step.release: step.kind for step in self.steps if step.kind in ("build", "prune")}
        return {release for release, kind in last.items() if kind == "prune"}

    def steps_of(self, release: str, audit: str | None = None) -> list[Step[Progress]]:
        """Return the steps of one of a release's audits, or of all."""
        return [s for s in self.steps if s.release == release and s.audit and audit in (None, s.audit)]

    def audits(self, release: str) -> dict[str, Progress]:
        last = {step.audit: step for step in self.steps_of(release) if step.audit}
        return {audit: step.detail for audit, step in last.items()}

    def progress(self, release: str, audit: str) -> Progress:
        """It is empty for an audit that has not begun."""
        return next((step.detail for step in reversed(self.steps_of(release, audit))), Progress())

    def rows(self, table: str, steps: Sequence[Step]) -> list[dict[str, Any]]:
        """Return what those steps wrote to a small table, in step order."""
        attempts = sorted({step.attempt_id for step in steps if table in step.tables})
        held = self._held.setdefault(table, {})
        if new := [attempt for attempt in attempts if attempt not in held]:
            rows = self.tables.read(table, {"attempt_id": new}).to_pylist()
            held |= {attempt: [] for attempt in new}
            for row in rows:
                held[row["attempt_id"]].append(row)
        return [dict(row) for attempt in attempts for row in held[attempt]]

    def written_by(self, table: str, attempt_id: str | None) -> list[dict[str, Any]]:
        return self.rows(table, [step for step in self.steps if step.attempt_id == attempt_id])

    def begin(self, release: str, audit: str | None = None) -> "Attempt":
        return Attempt(self, release, audit)

    def drop_old_builds(self) -> None:
        pruned = self.pruned()
        live = [step.attempt_id for step in self.builds().values() if step.release not in pruned]
        for table in GRAPH_TABLES:
            self.drop(table, live)
        self.drop("judge_signals", [step.attempt_id for step in self.judgings().values()])
        self.drop_old_samples()

    def drop_old_samples(self) -> None:
        for table in SAMPLE_TABLES:
            self.drop(table, [step.attempt_id for step in self.samples()])

    def drop(self, table: str, live: Sequence[str]) -> None:
        """Delete a table's rows, but for those of the live attempts and of attempts that may still win."""
        listed = ", ".join(f"'{attempt}'" for attempt in live or [""])
        self.tables.delete(
            table, f"attempt_id < '{_prefix(len(self.steps) + 1)}' AND attempt_id NOT IN ({listed})"
        )


class Attempt:
    def __init__(self, store: Store, release: str, audit: str | None) -> None:
        self._store = store
        self._step = len(store.steps) + 1
        self._release, self._audit = release, audit
        self._written: set[str] = set()
        self.id = f"{_prefix(self._step)}-{uuid.uuid4().hex[:16]}"
        self.keys = {"release": release, "audit": audit, "attempt_id": self.id}

    def write(self, table: str, rows: Sequence[Mapping[str, Any]] | pa.Table) -> None:
        if len(rows):
            self._store.tables.append(table, self.keyed(table, rows))
            self.wrote(table)

    def wrote(self, table: str) -> None:
        """Note a table that holds rows of this attempt."""
        self._written.add(table)

    def commit(
        self, kind: str, detail: BuildDetail | JudgeDetail | SampleDetail | Progress | dict[str, Any]
    ) -> Step:
        values = detail if isinstance(detail, dict) else vars(detail)
        text, now = json.dumps({**values, "tables": sorted(self._written)}), datetime.now(UTC)
        row = {
            "step": self._step,
            "kind": kind,
            "detail": text,
            "completed_at": now,
            "format_version": FORMAT_VERSION,
        }
        self._store.tables.claim_step(self._step, self.keyed("steps", [row]))
        step: Step = Step(self._step, kind, self._release, self._audit, self.id, text, now)
        self._store.steps.append(step)
        return step

    def keyed(self, table: str, rows: Sequence[Mapping[str, Any]] | pa.Table) -> pa.Table:
        schema = SCHEMAS[table]
        given = rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(list(rows), schema)
        columns = [
            pa.repeat(pa.scalar(self.keys[name], pa.string()), len(rows))
            if name in self.keys
            else given[name]
            for name in schema.names
        ]
        return pa.Table.from_arrays(columns, schema=schema)


def _prefix(step: int) -> str:
    # A letter first keeps partition values text; the padding makes attempts sort by step.
    return f"s{step:09d}"
