"""The runtime that a session belongs to."""

from typing import TYPE_CHECKING

from pyspark.sql import SparkSession

if TYPE_CHECKING:
    from kgeval_spark.runtime.base import Runtime

_ATTRIBUTE = "_kgeval_runtime"


def runtime_of(spark: SparkSession) -> "Runtime":
    """A session keeps its runtime, so that the two end together."""
    if _ATTRIBUTE not in vars(spark):
        from kgeval_spark.runtime.spark import classic, runtime  # noqa: PLC0415 - executors need neither

        attach((classic.ClassicRuntime if hasattr(spark, "_jvm") else runtime.SparkRuntime)(spark))
    found: Runtime = vars(spark)[_ATTRIBUTE]
    return found


def attach(runtime: "Runtime") -> None:
    vars(runtime.spark)[_ATTRIBUTE] = runtime
