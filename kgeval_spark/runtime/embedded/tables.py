"""A store's large tables on Sail. `deltalake` makes every commit, as Sail ignores some of Delta's options."""

from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame

from kgeval_spark.store.schemas import SCHEMAS
from kgeval_spark.store.store import Attempt
from kgeval_spark.store.tables import LocalTables

if TYPE_CHECKING:
    from kgeval_spark.runtime.embedded.runtime import EmbeddedRuntime


class EmbeddedTables(LocalTables):
    def __init__(self, runtime: "EmbeddedRuntime", root: Path) -> None:
        super().__init__(root)
        self._runtime = runtime

    def frame(self, table: str, attempt_id: str) -> DataFrame:
        """Sail reads the files through links, as it would misread some paths."""
        files, folder = self.files(table, attempt_id), self._runtime.new_path()
        if not files:
            return self._runtime.upload(SCHEMAS[table].empty_table())
        folder.mkdir()
        for number, file in enumerate(files):
            (folder / f"{number}.parquet").symlink_to(file)
        return self._runtime.read(folder)

    def stage(self, release: str, table: str, rows: DataFrame) -> DataFrame:
        return self._runtime.materialise(rows)

    def write_for(self, attempt: Attempt, table: str, rows: DataFrame) -> None:
        schema = SCHEMAS[table]
        folder = self._runtime.written(
            rows.select(*(name for name in schema.names if name not in attempt.keys))
        )
        size = 1 if table == "blocks" else 65_536
        batches = (
            batch
            for file in sorted(folder.iterdir())
            for part in pq.ParquetFile(file).iter_batches(size)
            for batch in attempt.keyed(table, pa.table(part)).to_batches()
        )
        self._write(table, self._open(table), pa.RecordBatchReader.from_batches(schema, batches), None)
        attempt.wrote(table)
