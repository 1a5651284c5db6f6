"""Choose the runtime for a command. Nothing here starts one, or loads PySpark, before it is needed."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypeAlias, TypeVar

from kgeval_spark.errors import KgevalError, NeedsSparkError
from kgeval_spark.files.location import Location, local_path
from kgeval_spark.flags import Flag
from kgeval_spark.progress import log
from kgeval_spark.runtime.memory import most_rows
from kgeval_spark.runtime.settings import spark_settings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from kgeval_spark.runtime.base import Runtime

Spark: TypeAlias = "SparkSession | Mapping[str, Any] | Request | None"
"""The caller's session, or settings for one."""
RUNTIMES = ("auto", "embedded", "spark")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Request:
    """What the caller has said about where the work runs."""

    session: "SparkSession | None"
    settings: Mapping[str, str]
    runtime: str
    remote: str | None
    obstacle: str | None = None  # why the embedded runtime cannot do this command

    @staticmethod
    def of(spark: Spark, runtime: str = "auto", remote: str | None = None) -> "Request":
        if isinstance(spark, Request):
            return spark
        if runtime not in RUNTIMES:
            raise KgevalError(f"There is no runtime {runtime!r}. Choose from: {', '.join(RUNTIMES)}.")
        if remote is not None and runtime == "embedded":
            raise KgevalError("--remote names a Spark server, so it cannot go with --runtime embedded.")
        if spark is None or isinstance(spark, Mapping):
            settings = spark_settings(spark or {})
            stored = settings.pop("spark.remote", None)
            return Request(None, settings, runtime, stored if remote is None else remote)
        if remote is not None:
            raise KgevalError("Give either a Spark session or `remote`.")
        return Request(spark, {}, runtime, None)

    def using(self, *inputs: Any) -> "Request":
        """Take note of a command's inputs and outputs: a DataFrame has a session, and a URI needs Hadoop."""
        found = self
        for given in inputs:
            if type(given).__module__.startswith("pyspark."):
                if self.runtime == "embedded" or self.remote:
                    raise KgevalError(
                        "A DataFrame runs in its own session, so leave out `runtime` and `remote`."
                    )
                found = replace(found, session=found.session or given.sparkSession)
            elif isinstance(given, str | os.PathLike) and not local_path(given):
                found = found.blocked(f"Only Spark can reach {given}.")
        return found

    def sized(self, beliefs: int) -> "Request":
        """Rounds on a release that the embedded runtime could not have built go to Spark, if it can start."""
        too_large = self.runtime == "auto" and beliefs > most_rows() and java_program()
        return self.blocked("The release is too large for the embedded runtime.") if too_large else self

    def blocked(self, obstacle: str) -> "Request":
        return replace(self, obstacle=self.obstacle or obstacle)

    @property
    def embedded(self) -> bool:
        """Whether a command would start on the embedded runtime."""
        if self.runtime != "auto":
            return self.runtime == "embedded"
        from_outside = any(name in os.environ for name in ("PYSPARK_GATEWAY_PORT", "SPARK_REMOTE"))
        asked = self.session or self.settings or self.remote is not None or from_outside
        return not (asked or self.obstacle or ("pyspark.sql" in sys.modules and _starting().active_session()))

    @contextmanager
    def opened(self, store: Location | None = None) -> Iterator["Runtime"]:
        """Start the runtime. On a cluster, its intermediate results go under `store`."""
        with ExitStack() as held:
            runtime = self.attempt(lambda request: _starting().start(request, held))
            with runtime.reporting(), runtime.working(store):
                yield runtime

    def attempt(self, work: Callable[["Request"], _Result]) -> _Result:
        """Do work that stores all or nothing. Under `auto`, Spark takes it over if it must."""
        try:
            return work(self)
        except NeedsSparkError as error:
            if self.runtime != "auto" or not self.embedded or not java_program():
                raise
            log.info("%s Spark takes over.", error.cause)
            return work(self.blocked(error.cause))


@dataclass(frozen=True)
class RuntimeOptions:
    TITLE: ClassVar = "Where it runs"

    spark: Spark = None
    runtime: Annotated[
        str, Flag("What runs the DataFrame code. embedded needs no Java.", "|".join(RUNTIMES))
    ] = "auto"
    remote: Annotated[str | None, Flag("A Spark Connect server.", "sc://HOST:PORT")] = None

    def request(self, *inputs: Any) -> Request:
        return Request.of(self.spark, self.runtime, self.remote).using(*inputs)


def java_program() -> str | None:
    home = os.environ.get("JAVA_HOME")
    return shutil.which("java", path=str(Path(home, "bin")) if home else None)


def _starting() -> Any:
    # A command that starts no runtime does not wait for PySpark to load.
    from kgeval_spark.runtime import starting  # noqa: PLC0415

    return starting
