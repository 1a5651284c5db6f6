"""Try what a long job on Spark would fail on later."""

import hashlib
import importlib
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Timer
from typing import TYPE_CHECKING, Any

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.location import Location, file_uri, local_path, uri_of
from kgeval_spark.runtime.base import parallelism
from kgeval_spark.runtime.failures import FAILURES, failures_refused

if TYPE_CHECKING:
    from kgeval_spark.runtime.spark.runtime import SparkRuntime

WAIT_SECONDS = 120
_ON_EXECUTORS = ("kgeval_spark", "numpy", "scipy", "numba", "pyarrow", "rapidfuzz")
_TAG = "kgeval-doctor"
_REMEDY = "Install the driver's versions there, or send them with `kgeval package`."


def check_shared(runtime: "SparkRuntime", folder: Path) -> None:
    """A server on another machine would write the graph to its own disk, and leave the store without it."""
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        raise KgevalError(f"{folder.parents[1]} cannot be written ({error.strerror}).") from None
    if not runtime.files.exists(file_uri(folder)):
        raise KgevalError(
            f"The Spark Connect server cannot see the folder {folder.parents[1]}. "
            "Give a URI that it can write, or a folder that both machines mount at the same path."
        )


def executors(runtime: "SparkRuntime") -> str:
    # A nested function travels by value, so it runs where this package is missing too.
    def installed(_: int) -> dict[str, str]:
        versions = {"host": socket.gethostname()}
        for name in names:
            try:
                module: Any = importlib.import_module(name)
                sources = sorted(Path(module.__file__).parent.rglob("*.py")) if name == names[0] else []
                code = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
                versions[name] = f"code {code[:8]}" if sources else getattr(module, "__version__", "zipped")
            except ImportError:
                versions[name] = "missing"
        return versions

    names, spark = _ON_EXECUTORS, runtime.spark
    own = installed(0)
    with _in_time(spark):
        tasks = 4 * parallelism(spark)
        asked = F.udf(installed, "map<string,string>", useArrow=False)
        found = [
            versions for (versions,) in spark.range(tasks, numPartitions=tasks).select(asked("id")).collect()
        ]
    for there in found:
        if odd := [f"{name}: {there[name]}, here {own[name]}" for name in names if there[name] != own[name]]:
            raise KgevalError(
                f"An executor on {there['host']} differs from the driver ({'; '.join(odd)}). {_REMEDY}"
            )
    hosts = len({there["host"] for there in found})
    return f"{tasks} tasks on {hosts} host{'s' * (hosts > 1)} have the driver's Python and packages"


def store(runtime: "SparkRuntime", location: Location) -> str:
    spark, uri = runtime.spark, uri_of(location)
    runtime.check_delta()
    with (
        failures_refused(f"{uri} cannot be written"),
        _in_time(spark),
        runtime.scratch_under(location) as folder,
    ):
        tasks = 4 * parallelism(spark)
        spark.range(tasks, numPartitions=tasks).write.format("delta").save(f"{folder}/table")
        # The driver lists the files that the tasks wrote, and other tasks then read them.
        listed = spark.read.load(f"{folder}/table", "delta").inputFiles()
        if not all(runtime.files.exists(f"{folder}/table/{file.rpartition('/')[2]}") for file in listed):
            raise KgevalError(f"The driver cannot see what executors write to {uri}. Use shared storage.")
        spark.read.load(f"{folder}/table", "delta").agg(F.sum("id")).collect()
    notes = [f"Spark's driver and executors can write and read {uri}."]
    if uri.startswith("s3"):
        notes.append("On S3, run one command at a time unless Delta's DynamoDB log store is set up.")
    if local_path(location) and not runtime.on_one_machine:
        notes.append("Every machine must mount this folder at the same path.")
    return " ".join(notes)


@contextmanager
def _in_time(spark: SparkSession) -> Iterator[None]:
    """Spark waits for ever for executors that do not come."""
    timer = Timer(WAIT_SECONDS, spark.interruptTag, [_TAG])
    spark.addTag(_TAG)
    timer.start()
    try:
        yield
    except FAILURES:
        if timer.is_alive():
            raise
        raise KgevalError(
            f"No executor answered in {WAIT_SECONDS} s. Check the cluster's free cores and memory."
        ) from None
    finally:
        timer.cancel()
        spark.removeTag(_TAG)
