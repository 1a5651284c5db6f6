"""Start Sail in this process, once, and connect to it."""

import atexit
import ctypes
import logging
import os
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache

import grpc
import pyspark
from pyspark.sql import SparkSession
from pyspark.sql.connect.client import DefaultChannelBuilder

from kgeval_spark.errors import KgevalError, NeedsSparkError
from kgeval_spark.progress import log
from kgeval_spark.runtime.dispatch import dispatching
from kgeval_spark.runtime.embedded.port import HOST, close_to_others
from kgeval_spark.runtime.embedded.runtime import EmbeddedRuntime
from kgeval_spark.runtime.memory import usable_memory
from kgeval_spark.runtime.sessions import attach
from kgeval_spark.runtime.spark.connect import session_over
from kgeval_spark.runtime.versions import line_of

_FOREVER = 2**31 - 1
_CHANNEL = [("grpc.client_idle_timeout_ms", _FOREVER), ("grpc.enable_http_proxy", 0)]
"""The first connection is the only one that there can be, and it must not leave this machine."""
_ONE_START = threading.Lock()


def embedded_session() -> SparkSession:
    with _ONE_START:
        spark, owner = _started()
    if owner != os.getpid():
        raise KgevalError(
            "The embedded runtime does not survive a fork. Start worker processes by the `spawn` method."
        )
    return spark


@cache
def _started() -> tuple[SparkSession, int]:
    if os.name != "posix":
        raise NeedsSparkError("On Windows the embedded runtime cannot close its port to other users.")
    line_of(pyspark.__version__)

    with _environment(_settings()), dispatching(connect=True), _signals_kept():
        from pysail.spark import SparkConnectServer  # noqa: PLC0415 - it must see those settings

        session_over(f"sc://{HOST}").client.close()  # loads the client now, so that the port is open briefly
        server = SparkConnectServer(HOST, 0)
        server.start()
        try:
            _, port = server.listening_address or (HOST, 0)
            spark = session_over(DefaultChannelBuilder(f"sc://{HOST}:{port}", _CHANNEL))
            grpc.channel_ready_future(spark.client._channel).result(timeout=60)
            close_to_others(port)
            log.debug("Sail serves Spark %s", spark.version)  # by its first answer it has set its handlers
        except BaseException:
            server.stop()
            raise
    spark.client.set_retry_policies([])
    atexit.register(server.stop)
    atexit.register(spark.stop)
    attach(EmbeddedRuntime(spark))
    return spark, os.getpid()


def _settings() -> dict[str, str]:
    """A user's own values win over the defaults, but not over these."""
    fixed = {
        "SAIL_MODE": "local",  # the others open more ports
        # With them, Sail takes a column as constant if the row groups that have statistics agree. One
        # with a long value has none, and its cells would silently be replaced.
        "SAIL_EXECUTION__COLLECT_STATISTICS": "false",
    }
    defaults = {
        "RUST_LOG": "info" if log.isEnabledFor(logging.DEBUG) else "off",
        "SAIL_SPARK__SESSION_TIMEOUT_SECS": str(_FOREVER),
        # Past this, a sort or a sum spills to disk and a join fails, where the system would kill the process.
        "SAIL_RUNTIME__MEMORY_POOL__TYPE": "greedy",
        "SAIL_RUNTIME__MEMORY_POOL__GREEDY__MAX_SIZE": str(usable_memory() // 2),
        # Scratch files are mostly hashes, and are read whole.
        "SAIL_PARQUET__COMPRESSION": "snappy",
        "SAIL_PARQUET__DICTIONARY_ENABLED": "false",
        "SAIL_PARQUET__MAX_ROW_GROUP_SIZE": "131072",
    }
    return {name: os.environ.get(name, value) for name, value in defaults.items()} | fixed


@contextmanager
def _signals_kept() -> Iterator[None]:
    """Sail would shut down for good at any Ctrl-C. Unlike `signal.signal`, these work in every thread."""
    get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))
    put = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)(("PyOS_setsig", ctypes.pythonapi))
    handlers = {number: get(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            put(number, handler)


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    """Sail reads its settings from here as it starts."""
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)
