"""Every release's current results as rows, from completed steps alone."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from kgeval_spark.audit.state import MAIN_AUDIT, estimates_of, results_step
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.results.explaining import where_arguments
from kgeval_spark.store.details import Progress
from kgeval_spark.store.store import Step, Store

Row = dict[str, Any]
_UNITS = {"entity": "seconds", "flat": "votes", "given": "given"}


class History:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._audits = {
            (release, audit): progress
            for release in store.builds()
            for audit, progress in store.audits(release).items()
        }
        self._results = [step for key in self._audits for step in results_step(store, *key)]

    def releases(self) -> list[Row]:
        store, rows = self._store, []
        results = {_key(row): row for row in estimates_of(store, self._results)}
        builds = store.builds()
        for release, build in builds.items():
            for audit in [audit for name, audit in self._audits if name == release] or [MAIN_AUDIT]:
                progress, result = (
                    self._audits.get((release, audit), Progress()),
                    results.get((release, audit), {}),
                )
                is_open, steps = progress.is_open, store.steps_of(release, audit)
                rows.append(
                    {
                        **{
                            name: getattr(build.detail, name)
                            for name in ("beliefs", "previous", "kept", "added", "removed")
                        },
                        **{
                            name: progress.settings.get(name) for name in ("strategy", "margin", "confidence")
                        },
                        **result,
                        **self._changes.get((release, audit, None), {}),
                        "release": release,
                        "audit": audit,
                        "state": _state(result, is_open),
                        "newest": release == list(builds)[-1],
                        "built_at": store.built_at(release),
                        "updated_at": (steps[-1] if steps else build).completed_at,
                        "open_batch": progress.opened if is_open else None,
                        "waiting": progress.waiting,
                    }
                )
        return rows

    def breakdowns(self) -> list[Row]:
        builds = list(self._store.builds().values())
        counts = {(row["release"], row["predicate"]): row for row in self._store.rows("changes", builds)}
        return [
            {
                **counts.get((row["release"], row["predicate"]), {}),
                **row,
                **self._changes.get((*_key(row), row["predicate"]), {}),
                "kind": "predicate",
                "name": row["predicate"],
            }
            for row in self._store.rows("predicate_estimates", self._results)
        ] + [
            row | {"kind": "group", "name": row["group_value"]}
            for row in self._store.rows("group_estimates", self._results)
        ]

    def _closings(self) -> list[Step]:
        """Return the step that closed each round, or for an audit's last round, its current result."""
        rounds: dict[tuple[str, str | None, int], Step] = {}
        for step in self._store.steps:
            if "estimates" in step.tables and (
                step.detail.closed or (step.detail.baseline and self._carries(step))
            ):
                key = step.release, step.audit, step.detail.closed
                # The answers of an open batch belong to the next round.
                if key not in rounds or not step.detail.is_open:
                    rounds[key] = step
        return list(rounds.values())

    def rounds(self) -> list[Row]:
        steps = {step.attempt_id: step for step in self._closings()}
        return [
            row | {"round": row["batches"], "closed_at": steps[row["attempt_id"]].completed_at}
            for row in estimates_of(self._store, list(steps.values()))
        ]

    def costs(self) -> list[Row]:
        """What each round added, so that a dashboard can sum them."""
        totals: dict[tuple[str, str], Row] = defaultdict(dict)
        rows = []
        for row in self.rounds():
            before, settings = totals[_key(row)], self._audits[_key(row)].settings
            added = {
                name: (row[name] or 0) - (before.get(name) or 0)
                for name in ("labels", "votes", "hours", "spent")
            }
            rows.append(
                row | added | {"spent_unit": "money" if settings.get("price") else _UNITS[settings["cost"]]}
            )
            totals[_key(row)] = row
        return rows

    def suspects(self) -> list[Row]:
        return self._findings("suspects")

    def slices(self) -> list[Row]:
        """Lists become text, which every dashboard can show."""
        return [
            row
            | {
                "where_arguments": where_arguments(row["where_arguments"]),
                "examples": "\n".join(
                    f"({', '.join(one[part] for part in TRIPLE)})" for one in row["examples"]
                ),
            }
            for row in self._findings("slices")
        ]

    def workers(self) -> list[Row]:
        return self._store.rows("workers", self._results)

    def _findings(self, table: str) -> list[Row]:
        attempts = {progress.findings_attempt for progress in self._audits.values()}
        return self._store.rows(table, [s for s in self._store.steps if s.attempt_id in attempts])

    @cached_property
    def _changes(self) -> dict[tuple[str, str, str | None], Row]:
        """By release, audit and predicate, which is None for the whole."""
        names = {"change": "change", "change_low": "low", "change_high": "high"}
        return {
            (*_key(row), row["predicate"]): {ours: row[theirs] for ours, theirs in names.items()}
            for row in self._store.rows("change_estimates", self._results)
        }

    def _carries(self, step: Step) -> bool:
        """An audit that turned to a fresh sample no longer starts from the estimate of its build."""
        return bool(self._audits[step.release, step.audit or ""].baseline)


def _key(row: Row) -> tuple[str, str]:
    return row["release"], row["audit"]


def _state(result: Row, is_open: bool) -> str:
    if not result:
        return "not started"
    return "waiting" if is_open else "done" if result["done_reason"] else "needs labels"
