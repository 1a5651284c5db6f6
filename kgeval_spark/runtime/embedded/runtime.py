"""Sail as a runtime. It reads and writes only Parquet, in a temporary folder that is this user's alone."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import to_arrow_schema

from kgeval_spark.errors import InputError, NeedsSparkError
from kgeval_spark.files.formats.base import Reader
from kgeval_spark.files.formats.json_lines import MAX_KEYS, TOO_MANY_KEYS, keys_in
from kgeval_spark.files.location import Location, local_path
from kgeval_spark.files.text import text_of
from kgeval_spark.runtime.base import (
    Cogrouped,
    FrameTables,
    NamedTrial,
    Naming,
    RemoteFiles,
    Runtime,
    TextRows,
)
from kgeval_spark.runtime.cells import BAD_ROWS, cell_names
from kgeval_spark.runtime.dispatch import dispatching
from kgeval_spark.runtime.embedded import inputs
from kgeval_spark.runtime.embedded.tables import EmbeddedTables
from kgeval_spark.runtime.failures import FAILURES, lost_files
from kgeval_spark.runtime.memory import counted

_SCRATCH: ContextVar["_Scratch"] = ContextVar("scratch")
_MISREAD = re.compile(r"[\[\]*?{}%#\\]")
"""Sail takes a path as a URL and a pattern."""
_GROUPS_AT_ONCE = 16
_OUT_OF_MEMORY = re.compile("Resources exhausted|Failed to allocate additional|allocation failed")


class _Scratch:
    """A command's temporary folder, and the files in it that its DataFrames read."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.files = folder, [folder / "in-use"]
        self.files[0].touch()

    def check(self) -> None:
        if not all(map(os.path.lexists, self.files)):
            raise lost_files("The embedded runtime") from None


def _check_scratch(**_: object) -> None:
    if scratch := _SCRATCH.get(None):
        scratch.check()


class EmbeddedRuntime(Runtime):
    name = "embedded"

    def __init__(self, spark: SparkSession) -> None:
        super().__init__(spark)
        # Sail finds no rows in a file that has gone, and says nothing, so each query ends with this check.
        spark.registerProgressHandler(_check_scratch)

    @contextmanager
    def working(self, store: Location | None) -> Iterator[None]:
        if found := _MISREAD.search(gettempdir()):
            raise NeedsSparkError(f"The embedded runtime cannot use a TMPDIR with {found[0]} in its path.")
        with dispatching(connect=True), TemporaryDirectory(prefix="kgeval-") as folder:
            token = _SCRATCH.set(scratch := _Scratch(Path(folder)))
            try:
                yield
            except Exception as error:
                scratch.check()
                if not (isinstance(error, FAILURES) and _OUT_OF_MEMORY.search(str(error))):
                    raise
                raise NeedsSparkError("This graph needs more memory than the embedded runtime has.") from None
            finally:
                _SCRATCH.reset(token)

    def materialise(self, frame: DataFrame) -> DataFrame:
        return self.read(self.written(frame))

    def upload(self, table: pa.Table) -> DataFrame:
        pq.write_table(table, path := self.new_path(".parquet"))
        return self.read(path)

    def cogroup(
        self, left: DataFrame, right: DataFrame, key: str, groups: int, function: Cogrouped, schema: str
    ) -> DataFrame:
        """Sail holds all groups at once, and counts their memory many times over, so it gets a few."""
        if groups <= _GROUPS_AT_ONCE:
            return super().cogroup(left, right, key, groups, function, schema)
        sides, parts = [self.materialise(left), self.materialise(right)], []
        for first in range(0, groups, _GROUPS_AT_ONCE):
            one, other = (side.where(side[key].between(first, first + _GROUPS_AT_ONCE - 1)) for side in sides)
            parts.append(self.materialise(super().cogroup(one, other, key, groups, function, schema)))
        return reduce(DataFrame.union, parts)

    def tables(self, store: Location) -> FrameTables:
        return EmbeddedTables(self, _local(store))

    @property
    def files(self) -> RemoteFiles:
        raise NeedsSparkError("Only Spark can reach a URI.")

    def read_text(self, files: Sequence[str], reader: Reader) -> TextRows:
        rows, bad = self.new_path(".parquet"), self.new_path(".parquet")
        with (
            pq.ParquetWriter(rows, inputs.text_schema(reader)) as good,
            pq.ParquetWriter(bad, BAD_ROWS) as aside,
        ):
            inputs.copy_text(files, reader, counted(files[0], good.write_batch), aside.write_batch)
        numbered = self.read(rows)
        return TextRows(
            numbered.drop("line"),
            lambda: numbered,
            self.read(bad) if pq.read_metadata(bad).num_rows else None,
        )

    def json_keys(self, source: str, files: Sequence[str]) -> dict[str, list[str]]:
        found = {file: sorted(keys_in(text_of(file))) for file in files}
        if len(set().union(*found.values())) > MAX_KEYS:
            raise InputError(source, TOO_MANY_KEYS)
        return found

    def read_typed(self, format: str, files: Sequence[str], naming: Naming) -> DataFrame:
        if format == "catalog":
            raise NeedsSparkError("Only Spark has a catalog.")
        read = inputs.delta_as_text if format == "delta" else inputs.parquet_as_text
        batches = chain.from_iterable(read(str(_local(file)), naming) for file in files)
        schema, path = next(batches).schema, self.new_path(".parquet")
        # Users' names stay out of the file, which Sail would read without regard to case.
        plain = pa.schema(dict.fromkeys(cell_names(schema.names), pa.string()))
        with pq.ParquetWriter(path, plain) as writer:
            write = counted(files[0], writer.write_batch)
            for batch in batches:
                write(batch.rename_columns(plain.names))
        return self.read(path).toDF(*schema.names)

    def write_parquet(self, frame: DataFrame, folder: Location) -> None:
        made, target = self.written(frame), _local(folder)
        shutil.rmtree(target, ignore_errors=True)
        shutil.move(made, target)

    def checks(self, store: Location | None) -> Iterator[NamedTrial]:
        yield "executors", self._runs_python

    def written(self, frame: DataFrame) -> Path:
        """Return a folder of Parquet files."""
        frame.write.parquet(str(folder := self.new_path()))
        if not folder.exists():  # Sail writes nothing where there are no rows
            folder.mkdir()
            pq.write_table(to_arrow_schema(frame.schema).empty_table(), folder / "empty.parquet")
        return folder

    def read(self, path: Path) -> DataFrame:
        _SCRATCH.get().files += [path, *(path.iterdir() if path.is_dir() else ())]
        return self.spark.read.parquet(str(path))

    @staticmethod
    def new_path(ending: str = "") -> Path:
        return _SCRATCH.get().folder / f"{uuid.uuid4().hex}{ending}"

    def __str__(self) -> str:
        return f"Sail {version('pysail')} in this process, with its port closed to others. It needs no Java"

    def _runs_python(self) -> str:
        self.materialise(self.spark.range(1).mapInArrow(lambda batches: batches, "id long")).collect()
        return f"Tasks run in this process, and can write to {gettempdir()}"


def _local(location: Location) -> Path:
    if not (path := local_path(location)):
        raise NeedsSparkError(f"Only Spark can reach {location}.")
    return path
