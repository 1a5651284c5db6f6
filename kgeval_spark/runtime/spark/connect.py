"""Open a session on a Spark Connect server. It needs gRPC, which a bundle for spark-submit leaves out."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pyspark.sql import SparkSession
from pyspark.sql.connect.client import DefaultChannelBuilder
from pyspark.sql.connect.client.retries import DefaultPolicy
from pyspark.sql.connect.session import SparkSession as ConnectSession

from kgeval_spark.errors import KgevalError
from kgeval_spark.progress import log
from kgeval_spark.runtime.dispatch import dispatching
from kgeval_spark.runtime.failures import FAILURES


def session_over(channel: Any) -> Any:
    """Unlike the builder's, this session does not become the active one, which is the caller's to choose."""
    return ConnectSession(channel)


@contextmanager
def connected(url: str, settings: Mapping[str, str]) -> Iterator[SparkSession]:
    try:
        channel = DefaultChannelBuilder(url)
    except (*FAILURES, ValueError):  # their messages repeat the URL, which may hold a token
        raise KgevalError("--remote takes a Spark Connect URL, such as sc://host:15002.") from None
    log.info("Connecting to Spark at %s", channel.endpoint)
    with dispatching(connect=True):
        spark = session_over(channel)
        try:
            _greet(spark, channel.endpoint)
            _configure(spark, settings)
            yield spark
        finally:
            spark.stop()


def _greet(spark: Any, endpoint: str) -> None:
    """PySpark would try a server that is not there for ten minutes."""
    patient = spark.client.get_retry_policies()
    spark.client.set_retry_policies([DefaultPolicy(max_retries=3)])
    try:
        with warnings.catch_warnings(action="ignore"):
            log.debug("It is Spark %s", spark.version)
    except FAILURES as error:
        spark.release_session_on_close = False
        said = [line.strip() for line in str(error).splitlines() if line.strip().startswith("details =")]
        raise KgevalError(
            f"No Spark Connect server answered at {endpoint}. Check the URL, and any token in it. "
            + " ".join(said)[:400]
        ) from None
    spark.client.set_retry_policies(patient)


def _configure(spark: SparkSession, settings: Mapping[str, str]) -> None:
    for key, value in settings.items():
        try:
            spark.conf.set(key, value)
        except FAILURES:
            log.warning("The server does not let a client set %s, so it keeps its own.", key)
