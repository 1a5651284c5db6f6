"""Keep the tables for dashboards in step with the store."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import pyarrow as pa

from kgeval_spark.audit.outputs.history import History, Row
from kgeval_spark.files.location import Location
from kgeval_spark.runtime.request import Spark
from kgeval_spark.runtime.workspace import Workspace
from kgeval_spark.store.schemas import VIEWS
from kgeval_spark.store.store import Store


@contextmanager
def writing(store: Location, spark: Spark, dry_run: bool = False) -> Iterator[Workspace]:
    """Open a store for a command that may add steps."""
    with Workspace(store, spark, dry_run) as workspace:
        yield workspace
        publish(workspace.store)


def publish(store: Store) -> None:
    """Replace each view that a completed step has outdated. The headlines come last."""
    history = History(store)

    def table(name: str, as_of: int, rows: Callable[[], list[Row]]) -> pa.Table:
        known = {release: number for number, release in enumerate(store.builds(), 1)}
        filled = [row | {"release_number": known[row["release"]], "as_of_step": as_of} for row in rows()]
        return pa.Table.from_pylist(filled, VIEWS[name])

    def last(*tables: str) -> int:
        return max((s.step for s in store.steps if set(tables) & set(s.tables)), default=0)

    for name, as_of, rows in (
        ("bi_breakdowns", last("estimates", "predicates"), history.breakdowns),
        ("bi_rounds", last("estimates"), history.rounds),
        ("bi_costs", last("estimates"), history.costs),
        ("bi_suspects", last("suspects"), history.suspects),
        # A step that finds no slice writes none, and yet outdates the earlier ones.
        ("bi_slices", last("slices") and last("slices", "suspects"), history.slices),
        ("bi_workers", last("workers"), history.workers),
        ("bi_releases", len(store.steps), history.releases),
    ):
        store.tables.replace(name, as_of, partial(table, name, as_of, rows))
