"""Start or join the runtime that a request has chosen."""

import os
import sys
from collections.abc import Mapping
from contextlib import ExitStack, suppress

from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession, is_remote

from kgeval_spark.errors import NeedsSparkError
from kgeval_spark.pandas_import import load_pandas
from kgeval_spark.progress import log
from kgeval_spark.runtime.base import Runtime
from kgeval_spark.runtime.request import Request
from kgeval_spark.runtime.sessions import runtime_of
from kgeval_spark.runtime.spark.jvm import start_spark


def start(request: Request, held: ExitStack) -> Runtime:
    """`held` gets what must be closed after the command."""
    load_pandas()
    if request.embedded:
        if request.obstacle:
            raise NeedsSparkError(request.obstacle)
        from kgeval_spark.runtime.embedded.server import embedded_session  # noqa: PLC0415 - needs gRPC

        return runtime_of(embedded_session())
    if session := request.session or (request.remote is None and active_session()):
        _warn_of_unused(session, request.settings)
        return runtime_of(session)
    if (remote := os.environ.get("SPARK_REMOTE") if request.remote is None else request.remote) is not None:
        from kgeval_spark.runtime.spark.connect import connected  # noqa: PLC0415 - needs gRPC

        return runtime_of(held.enter_context(connected(remote, request.settings)))
    return runtime_of(start_spark(request.settings, request.obstacle))


def _warn_of_unused(session: SparkSession, settings: Mapping[str, str]) -> None:
    for name, value in settings.items():
        # A session has its jars under other names than it was given.
        if not name.startswith("spark.jars") and session.conf.get(name, None) != value:
            log.warning("A Spark session is running already, so it keeps its own %s.", name)


def active_session() -> SparkSession | None:
    """The caller's session counts in every thread, and so does a context that has no session yet."""
    with suppress(PySparkRuntimeError):
        return SparkSession.active()
    context = getattr(sys.modules["pyspark"], "SparkContext", None)  # a client for Spark Connect has none
    return (
        SparkSession.builder.getOrCreate()
        if context and context._active_spark_context and not is_remote()
        else None
    )
