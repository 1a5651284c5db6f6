"""Scores as rows of a store's Delta table. A plain reader sees each scoring once."""

import json
from collections.abc import Mapping
from typing import Any

from kgeval_spark.errors import ConcurrentWriteError
from kgeval_spark.files.location import Location
from kgeval_spark.identity import digest_of
from kgeval_spark.results.scoring import MEASURES, OutputScore, Scores
from kgeval_spark.runtime.request import Request
from kgeval_spark.runtime.workspace import Workspace, checked_name
from kgeval_spark.store.score_schemas import SCORE_TABLE
from kgeval_spark.store.store import Store

_IDENTITY = ("release", "kind", "output", "output_source", "gold_source", "tau", "options")


class ScoreTable:
    def __init__(self, store: Location, request: Request, release: str | None) -> None:
        self._store, self._request = store, request
        with Workspace(store, request) as workspace:
            newest = ["default", *workspace.store.builds()][-1]
        self.release = newest if release is None else checked_name("release", release)

    def add(
        self, scores: Scores, sources: Mapping[str, str | None], gold: str | None, options: Mapping[str, Any]
    ) -> None:
        """Sources are None for Python's objects."""
        rows = [_row(scores, one, sources[one.name], gold, options) for one in scores.outputs]
        with Workspace(self._store, self._request) as workspace:  # anew, as an audit may have gone on
            _record(workspace.store, scores, rows)


def _record(store: Store, scores: Scores, rows: list[dict[str, Any]]) -> None:
    """A row replaces the last one of the same files and settings."""
    stored = store.tables.read(SCORE_TABLE, {}).to_pylist()
    completed = {step.attempt_id for step in store.steps}
    ordered = sorted(stored, key=lambda row: row["attempt_id"])
    current = {row["score_id"]: row for row in ordered if row["attempt_id"] in completed}
    changed = [row for row in rows if not _same(row, current.get(row["score_id"]))]
    # Rows of a writer that died are swept too, but only by a step that leaves it no way to win.
    if not changed and len(stored) == len(current):
        return
    attempt = store.begin(str(scores.release))
    attempt.write(SCORE_TABLE, changed)
    try:
        attempt.commit("score", {"scored": scores.kind, "outputs": len(changed)})
    except ConcurrentWriteError:
        store.tables.delete(SCORE_TABLE, f"attempt_id = '{attempt.id}'")
        raise
    replaced = {row["score_id"] for row in changed}
    stale = [row for row in stored if row["score_id"] in replaced or current.get(row["score_id"]) is not row]
    # Rows that were read after another writer's commit cannot be here, as this step would then have lost.
    if stale:
        keys = ", ".join(f"'{row['score_id']}{row['attempt_id']}'" for row in stale)
        store.tables.delete(SCORE_TABLE, f"concat(score_id, attempt_id) IN ({keys})")


def _row(
    scores: Scores, one: OutputScore, source: str | None, gold: str | None, options: Mapping[str, Any]
) -> dict[str, Any]:
    row = {
        **{name: getattr(scores, name) for name in ("release", "kind", "gold", "tau", "confidence")},
        **{
            name: getattr(one, name)
            for name in (*MEASURES, "relevance", "output_size", "tuned_size", "gold_size")
        },
        **{f"{name}_low": low for name, (low, _) in one.intervals.items()},
        **{f"{name}_high": high for name, (_, high) in one.intervals.items()},
        **one.counts,
        "output": one.name,
        "output_source": source,
        "gold_source": gold,
        "options": json.dumps({name: value for name, value in options.items() if value}, sort_keys=True),
    }
    # A file's name in the results depends on the files beside it, so its path stands for it.
    known_by = {**row, "output": None} if source else row
    return {**row, "score_id": digest_of([known_by[name] for name in _IDENTITY])}


def _same(row: Mapping[str, Any], old: Mapping[str, Any] | None) -> bool:
    return old is not None and all(old[name] == value for name, value in row.items())
