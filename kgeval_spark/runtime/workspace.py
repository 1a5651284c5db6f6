"""A store, and a runtime that starts only if it is needed."""

import os
import re
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Any

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.location import Location, local_path
from kgeval_spark.files.space import check_space
from kgeval_spark.runtime.request import Request, Spark
from kgeval_spark.store.dry_run import DryRunTables
from kgeval_spark.store.store import Store
from kgeval_spark.store.tables import LocalTables, Tables

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from kgeval_spark.runtime.base import FrameTables, Runtime

SMALL = {"beliefs": 1_000_000, "groundings": 2_000_000}
"""A release up to this size is read in this process, as Spark's overhead would be a round's whole cost."""
LOCAL_LIMIT = {"beliefs": 5_000_000, "groundings": 20_000_000}
_MAX_NAME = 200
_UNREACHABLE = re.compile(r"[\[\]|\\]|%[0-9A-Fa-f]{2}")
"""`deltalake` turns a path into a URL, and these do not survive that."""


class Workspace:
    def __init__(self, store: Location, spark: Spark, dry_run: bool = False) -> None:
        self.dry_run = dry_run
        self._request, self._location = Request.of(spark).using(store), os.fspath(store)
        if not self._location.strip():
            raise KgevalError("The store's name is empty. Give a folder or a URI.")
        self.path = local_path(store)
        if self.path and self.path.is_file():
            raise KgevalError(f"The store {store} is a file. A store is a folder.")
        if self.path and (found := _UNREACHABLE.search(self.path.as_posix())):
            raise KgevalError(
                f"Delta cannot open a path with {found[0]} in it. Move the store from {self.path}."
            )
        if not self.path and "${" in self._location:
            raise KgevalError("Spark's SQL takes ${ in a store's URI as a variable. Give another URI.")
        self._cleanup = ExitStack()

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, kind: Any, error: BaseException | None, trace: Any) -> None:
        self._cleanup.__exit__(kind, error, trace)
        if isinstance(error, Exception) and not isinstance(error, KgevalError):
            check_space(error, f"The store {self._location}, or a temporary file,")

    @cached_property
    def store(self) -> Store:
        if self.path:
            return self._store_of(LocalTables(self.path))

        with self.runtime.refusing(f"Spark cannot open the store {self._location}"):
            return self._store_of(self.spark_tables)

    def _store_of(self, tables: Tables) -> Store:
        return Store(self._location, DryRunTables(tables) if self.dry_run else tables)

    def expect(self, beliefs: int) -> None:
        """Say how large the work will be, before the runtime is chosen."""
        self._request = self._request.sized(beliefs)

    @cached_property
    def runtime(self) -> "Runtime":
        return self._cleanup.enter_context(self._request.opened(self._location))

    @property
    def runtime_name(self) -> str:
        """The runtime that has run, or that would."""
        if "runtime" in vars(self):
            return self.runtime.name
        return "embedded" if self._request.embedded else "spark"

    @property
    def spark(self) -> "SparkSession":
        return self.runtime.spark

    @cached_property
    def spark_tables(self) -> "FrameTables":
        return self.runtime.tables(self._location)


def checked_name(kind: str, name: str) -> str:
    if not name.strip() or len(name) > _MAX_NAME or not name.isprintable():
        raise KgevalError(f"The {kind}'s name must have 1 to {_MAX_NAME} printable characters.")
    return name
