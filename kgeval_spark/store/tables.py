"""Reading and writing Delta tables from the driver."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import CommitProperties, DeltaTable, Transaction, WriterProperties, write_deltalake
from deltalake.exceptions import CommitFailedError, DeltaError
from deltalake.transaction import AddAction

from kgeval_spark.errors import ConcurrentWriteError, KgevalError
from kgeval_spark.files.space import check_space
from kgeval_spark.progress import log
from kgeval_spark.store.failures import contest_refused, retried, unwritable
from kgeval_spark.store.inventory import DataFile, Inventory, check_size, data_files, unreadable
from kgeval_spark.store.panics import panics_hidden
from kgeval_spark.store.schemas import SCHEMAS, VIEWS, partitioning
from kgeval_spark.store.upkeep import MERGE_EVERY, merge_small_files, vacuum

Where = Mapping[str, Sequence[Any]]
"""The values that each named column may have."""
STEP_COUNTER = "kgeval-steps"
_NEW_TABLE = {"delta.checkpointInterval": "10"}
"""Opening a table replays every commit since its last checkpoint."""
_ROWS_APART = WriterProperties(max_row_group_size=1, compression="SNAPPY")
"""A block is large. In a row group of its own, it is read only by the rounds that need it."""


class Tables(Protocol):
    def read(self, table: str, where: Where, columns: Sequence[str] | None = None) -> pa.Table: ...

    def inventory(self) -> Inventory:
        """Say what every table but `steps` holds. Refuse one that lacks a file which its log names."""

    def append(self, table: str, rows: pa.Table) -> None: ...

    def claim_step(self, step: int, row: pa.Table) -> None:
        """Append a completion row, unless that step is taken: then raise ConcurrentWriteError."""

    def delete(self, table: str, predicate: str) -> None:
        """Delete rows that no reader trusts. Losing a race here is harmless."""

    def replace(self, table: str, as_of: int, rows: Callable[[], pa.Table]) -> None:
        """Replace a view in one commit, unless it is as of that step or a later one already."""

    def compact(self, table: str, retain_hours: int) -> None:
        """Merge small files, and delete those that no version has used for so long."""


def no_rows(table: str, columns: Sequence[str] | None) -> pa.Table:
    return SCHEMAS[table].empty_table().select(columns or SCHEMAS[table].names)


def completed(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """Give nulls for the columns that a table has gained since it was written."""
    held = set(rows.schema.names)
    columns = [rows[f.name] if f.name in held else pa.nulls(len(rows), f.type) for f in schema]
    return pa.table(columns, names=schema.names).cast(schema)


class LocalTables:
    """A store in a folder, reached without a JVM."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._opened: dict[str, DeltaTable] = {}

    def read(self, table: str, where: Where, columns: Sequence[str] | None = None) -> pa.Table:
        delta = self._open(table)
        if delta is None or not all(len(values) for values in where.values()):
            return no_rows(table, columns)
        schema = no_rows(table, columns).schema
        filters = [(column, "in", list(values)) for column, values in where.items()]
        held = sorted(_columns(delta) & set(schema.names))
        return completed(self._scan(table, delta, filters, held), schema)

    def inventory(self) -> Inventory:
        found = Inventory()
        for table in sorted(SCHEMAS.keys() - VIEWS.keys() - {"steps"}):
            if delta := self._open(table):
                found.attempts[table] = self._attempts(table, delta)
        for view in VIEWS:
            with suppress(KgevalError):
                if delta := self._open(view):
                    found.as_of[view] = self._as_of(view, delta)
        return found

    def append(self, table: str, rows: pa.Table) -> None:
        retried(lambda: self._write(table, self._open(table), rows, None))
        self._tidy(table)

    def files(self, table: str, attempt_id: str) -> list[Path]:
        """Return an attempt's Parquet files, of a table that has a folder for each."""
        files = data_files(delta) if (delta := self._open(table)) else []
        return [self._root / table / file.path for file in files if file.attempt_id == attempt_id]

    def add_files(self, table: str, attempt_id: str, files: Sequence[Path]) -> None:
        """Append links to Parquet files, or copies. They have all the table's columns but `attempt_id`."""
        schema = SCHEMAS[table]

        def prepare() -> None:
            if not (delta := self._open(table)) or not _columns(delta) >= set(schema.names):
                self._write(table, delta, schema.empty_table(), None)

        retried(prepare)
        with self._writing(table, self._open(table)):
            placed = (_placed(file, self._root / table, attempt_id) for file in files)
            actions: list[Any] = [action for action in placed if action]
        if actions:
            self._change(
                table,
                lambda delta: delta.create_write_transaction(
                    actions, "append", delta.schema(), partitioning(table)
                ),
            )

    def claim_step(self, step: int, row: pa.Table) -> None:
        def claimed() -> bool:
            delta = self._open("steps")
            if free := not (delta and len(self._scan("steps", delta, [("step", ">=", step)], ["step"]))):
                self._write("steps", delta, row, _once(step))
            return free

        # The commit that got in first may have been a compaction, which takes no step.
        if not retried(claimed):
            raise ConcurrentWriteError
        self._tidy("steps")

    def delete(self, table: str, predicate: str) -> None:
        with suppress(ConcurrentWriteError):
            self._change(table, lambda delta: delta.delete(predicate))

    def replace(self, table: str, as_of: int, rows: Callable[[], pa.Table]) -> None:
        def write() -> None:
            if not (delta := self._open_view(table)) or self._as_of(table, delta) < as_of:
                self._write(table, delta, rows(), _once(as_of))
                self._tidy(table)

        with contest_refused(str(self._root / table)):
            retried(write)

    def compact(self, table: str, retain_hours: int) -> None:
        with contest_refused(str(self._root / table)):
            try:
                if not partitioning(table):
                    self._change(table, lambda delta: delta.optimize.compact())
            finally:  # it may make the room that the merge lacked
                self._change(table, lambda delta: vacuum(delta, retain_hours))
            self._change(table, DeltaTable.create_checkpoint)

    def _tidy(self, table: str) -> None:
        """Keep a table quick to open, and its folder bounded, for those who never compact."""

        def tidy(delta: DeltaTable) -> None:
            # A view has one file, and leaves one behind with each version.
            if (delta.version() + 1) % MERGE_EVERY == 0 if table in VIEWS else merge_small_files(delta):
                vacuum(delta)

        try:
            if not partitioning(table):
                self._change(table, tidy)
        except KgevalError as error:  # the write that it follows has succeeded
            log.warning("The small files of the table %s are left for later. %s", table, error)

    def _change(self, table: str, change: Callable[[DeltaTable], object]) -> None:
        def once() -> None:
            if delta := self._open(table):
                with self._writing(table, delta):
                    change(delta)

        retried(once)

    def _write(
        self,
        table: str,
        delta: DeltaTable | None,
        rows: pa.Table | pa.RecordBatchReader,
        how: CommitProperties | None,
    ) -> None:
        wider = delta is not None and not _columns(delta) >= set(rows.schema.names)
        with self._writing(table, delta):
            write_deltalake(
                delta or self._root / table,
                rows,
                mode="error" if delta is None else "overwrite" if table in VIEWS else "append",
                schema_mode="merge" if wider else None,
                partition_by=partitioning(table) or None,
                configuration=None if delta else _NEW_TABLE,
                commit_properties=how,
                writer_properties=_ROWS_APART if table == "blocks" else None,
            )

    @contextmanager
    def _writing(self, table: str, delta: DeltaTable | None) -> Iterator[None]:
        """A failed commit has lost a race only if the table has moved on."""
        version = delta.version() if delta else -1
        try:
            with panics_hidden():
                yield
        except (DeltaError, OSError) as error:
            check_space(error, f"The store {self._root}")
            refused = delta is None or isinstance(error, CommitFailedError)
            if refused and (now := self._open(table)) and now.version() > version:
                raise ConcurrentWriteError from None
            raise unwritable(str(self._root), error) from None

    def _scan(
        self, table: str, delta: DeltaTable, filters: list[tuple[str, str, Any]], columns: list[str]
    ) -> pa.Table:
        with self._reading(table):
            return delta.to_pyarrow_table(columns=columns, filters=filters, engine="datafusion")

    def _attempts(self, table: str, delta: DeltaTable) -> set[str]:
        attempts = set()
        with self._reading(table):
            for file in self._whole_files(table, delta):
                if file.attempt_id:
                    attempts.add(file.attempt_id)
                    continue
                with pq.ParquetFile(self._root / table / file.path, read_dictionary=["attempt_id"]) as data:
                    for group in range(data.num_row_groups):
                        rows = data.read_row_group(group, ["attempt_id"], use_threads=False)
                        attempts.update(rows["attempt_id"].unique().dictionary_decode().to_pylist())
        return attempts

    def _whole_files(self, table: str, delta: DeltaTable) -> list[DataFile]:
        files = data_files(delta)
        for file in files:
            path = self._root / table / file.path
            check_size(str(self._root / table), file, path.stat().st_size if path.exists() else None)
        return files

    def _as_of(self, view: str, delta: DeltaTable) -> int:
        """A view that has lost a file shows no step, and so is made again."""
        with suppress(KgevalError, DeltaError):
            self._whole_files(view, delta)
            return delta.transaction_version(STEP_COUNTER) or 0
        return 0

    def _open_view(self, view: str) -> DeltaTable | None:
        try:
            return self._open(view)
        except KgevalError:
            raise KgevalError(
                f"The table {self._root / view} cannot be read. Delete it and run the command again, "
                "which makes it anew."
            ) from None

    def _open(self, table: str) -> DeltaTable | None:
        if table not in self._opened and not any((self._root / table / "_delta_log").glob("[0-9]*.json")):
            return None
        with self._reading(table):
            if table in self._opened:
                self._opened[table].update_incremental()
            else:
                self._opened[table] = DeltaTable(self._root / table)
            return self._opened[table]

    @contextmanager
    def _reading(self, table: str) -> Iterator[None]:
        try:
            yield
        except (DeltaError, pa.ArrowException, OSError) as error:
            raise unreadable(str(self._root / table), error) from None


def _columns(delta: DeltaTable) -> set[str]:
    return {field.name for field in delta.schema().fields}


def _placed(file: Path, table: Path, attempt_id: str) -> AddAction | None:
    """Put a file in its attempt's folder, unless it has no rows."""
    with pq.ParquetFile(file) as data:
        stats: dict[str, Any] = {"numRecords": data.metadata.num_rows}
        if not data.metadata.num_rows:
            return None
        if table.name == "blocks":  # a round skips the files of the blocks that it does not need
            blocks = data.read(["block_id"])["block_id"].to_pylist()
            stats |= {"minValues": {"block_id": min(blocks)}, "maxValues": {"block_id": max(blocks)}}
            stats |= {"nullCount": {"block_id": 0}}
    target = table / (name := f"attempt_id={attempt_id}/{file.name}")
    target.parent.mkdir(exist_ok=True)
    try:
        os.link(file, target)
    except OSError:  # it is on another file system, or another user's
        shutil.copyfile(file, target)
    made = target.stat()
    return AddAction(
        name, made.st_size, {"attempt_id": attempt_id}, int(made.st_mtime * 1000), True, json.dumps(stats)
    )


def _once(step: int) -> CommitProperties:
    """With no retries the commit lands on the version just checked, or not at all."""
    return CommitProperties(max_commit_retries=0, app_transactions=[Transaction(STEP_COUNTER, step)])
