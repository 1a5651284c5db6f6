"""Start Spark's JVM with Delta and GraphFrames, or join the one that spark-submit has started."""

import logging
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

import platformdirs
import psutil
import pyspark
from filelock import FileLock
from py4j.protocol import Py4JError
from pyspark.sql import SparkSession

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.location import local_path
from kgeval_spark.progress import log
from kgeval_spark.runtime.dispatch import dispatching
from kgeval_spark.runtime.failures import FAILURES, reason_of
from kgeval_spark.runtime.request import java_program
from kgeval_spark.runtime.versions import line_of, packages

DELTA_SETTINGS = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}
SPEED_SETTINGS = {
    "spark.sql.codegen.hugeMethodLimit": "8000",  # the JVM interprets longer methods, 15 times slower
    "spark.sql.codegen.cache.maxEntries": "2000",  # a build or a round overflows the default 100
    "spark.python.sql.dataFrameDebugging.enabled": "false",  # several calls to the JVM for each operator
}
SPARE_DELTA = "KGEVAL_SPARE_DELTA"
"""The variable by which a bundle names its folder of Delta jars, for a cluster that has none."""
JAVAS = ("17", "21")
_JAVA_OPTIONS = (
    "-XX:+UseParallelGC",
    # Each time that either of these grows, the whole heap is collected.
    "-XX:InitialRAMPercentage=15",
    "-XX:MetaspaceSize=256m",
    # Ten times the defaults, or the optimising compiler spends a core on code that only plans queries.
    "-XX:Tier4InvocationThreshold=50000",
    "-XX:Tier4MinInvocationThreshold=6000",
    "-XX:Tier4CompileThreshold=150000",
    *["-XX:+UseTransparentHugePages"] * (sys.platform == "linux"),
)
_JAR_SETTINGS = ("spark.jars", "spark.jars.packages", "spark.jars.ivySettings")
_NO_JAVA = f"Java was not found. Spark needs Java {' or '.join(JAVAS)}: install one, or set JAVA_HOME to it."
_LINES_SHOWN = 15


def is_local(master: str | None) -> bool:
    return (master or "local").partition("[")[0] == "local"


def jars_of(spark: SparkSession) -> list[Path]:
    """Return the local jars that the session was given, or fetched."""
    uris = filter(None, (spark.conf.get("spark.jars", None) or "").split(","))
    return [path for path in map(local_path, uris) if path]


def has_class(jvm: Any, name: str) -> bool:
    try:
        return bool(jvm.Thread.currentThread().getContextClassLoader().loadClass(name))
    except Py4JError:
        return False


def start_spark(settings: Mapping[str, str], reason: str | None = None) -> SparkSession:
    """`settings` override the defaults. `reason` says why Spark is needed, if the user did not ask for it."""
    line_of(pyspark.__version__)
    with dispatching(connect=False):
        if "PYSPARK_GATEWAY_PORT" in os.environ:
            # spark-submit has started the JVM already, with the user's master, memory and jars.
            return _start({**_not_submitted(), **settings})
        if not java_program():
            raise KgevalError(f"{reason} {_NO_JAVA}" if reason else _NO_JAVA)
        if "spark.jars.packages" not in (conf := _own_settings(settings)):
            return _start(conf)
        with _fetching_alone():
            conf = _own_settings(settings)  # whoever went first may have left the jars
            spark = _start(conf)
            if "spark.jars.packages" in conf and not set(settings) & set(_JAR_SETTINGS):
                _remember_jars(spark)
        return spark


def _start(conf: Mapping[str, str]) -> SparkSession:
    log.info("Starting Spark%s", ", and fetching any jars that it lacks" * ("spark.jars.packages" in conf))
    with tempfile.TemporaryFile() as output:
        try:
            with _output_to(output.fileno()):
                return SparkSession.builder.appName("kgeval").config(map=dict(conf)).getOrCreate()
        except FAILURES as error:
            output.seek(0)
            lines = [
                line for line in output.read().decode(errors="replace").splitlines() if line[:4] != "\tat "
            ]
            said = "\n".join(line[:400] for line in [*lines[-_LINES_SHOWN:], reason_of(error)])
            raise KgevalError(
                f"Spark did not start. It needs Java {' or '.join(JAVAS)}, and on first use it fetches jars "
                "from Maven Central. On a closed network, set spark.jars or spark.jars.ivySettings. "
                f"It said:\n{said}"
            ) from None


@contextmanager
def _output_to(file: int) -> Iterator[None]:
    """The JVM keeps the output that it starts with. It prints to stderr if asked to, and never to stdout."""
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    saved = {number: os.dup(number) for number in (1, 2)}
    for number in saved:
        os.dup2(saved[2] if log.isEnabledFor(logging.DEBUG) else file, number)
    try:
        yield
    finally:
        for number, original in saved.items():
            os.dup2(original, number)
            os.close(original)


def _not_submitted() -> dict[str, str]:
    """Return our settings that spark-submit was not given. The cluster's own extensions and catalog stay."""
    pyspark.SparkContext._ensure_initialized()  # SparkConf reads them from the JVM
    given = pyspark.SparkConf()
    conf = {key: value for key, value in (SPEED_SETTINGS | DELTA_SETTINGS).items() if not given.contains(key)}
    for key, added in (
        ("spark.sql.extensions", DELTA_SETTINGS["spark.sql.extensions"]),
        ("spark.jars", _spare_delta()),
    ):
        if added and added not in (own := given.get(key) or ""):
            conf[key] = f"{own},{added}".lstrip(",")
    return conf


def _spare_delta() -> str:
    """Load a bundle's Delta on the driver, unless the cluster has its own. Return the jars for executors."""
    jvm: Any = pyspark.SparkContext._jvm
    if SPARE_DELTA not in os.environ or has_class(jvm, "io.delta.tables.DeltaTable"):
        return ""
    folder = Path(os.environ[SPARE_DELTA], line := line_of(pyspark.__version__))
    if not (jars := [jar.as_uri() for jar in sorted(folder.glob("*.jar"))]):
        raise KgevalError(
            f"This cluster has no Delta, and the bundle's is not for its Spark {line}. "
            f"Make the bundle where pyspark {line} is installed."
        )
    for jar in jars:
        jvm.Thread.currentThread().getContextClassLoader().addURL(jvm.java.net.URL(jar))
    return ",".join(jars)


def _own_settings(given: Mapping[str, str]) -> dict[str, str]:
    conf = {
        **DELTA_SETTINGS,
        **SPEED_SETTINGS,
        "spark.master": "local[*]",
        "spark.ui.showConsoleProgress": "false",
    }
    if is_local(given.get("spark.master")):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        memory = psutil.virtual_memory().total
        cores = os.cpu_count() or 1
        conf |= {
            "spark.driver.memory": f"{min(8192, max(1024, memory // 2**21))}m",
            "spark.driver.defaultJavaOptions": " ".join(_JAVA_OPTIONS),
            "spark.log.level": "WARN",
            "spark.ui.enabled": "false",
            "spark.sql.shuffle.partitions": str(cores),
            "spark.sql.adaptive.coalescePartitions.initialPartitionNum": str(32 * cores),
            "spark.sql.adaptive.advisoryPartitionSizeInBytes": "8m",  # sorts and sums stay in the cache
            "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": "64m",
            "spark.sql.files.maxPartitionBytes": "48m",
            "spark.shuffle.sort.bypassMergeThreshold": "1",  # one file for each task, not each partition
            "spark.databricks.delta.snapshotPartitions": "1",
            "spark.sql.maxConcurrentOutputFileWriters": "2",  # or rows are sorted by a constant
            # Otherwise each copy of the session has its own compiled code and its own Python workers.
            "spark.sql.artifact.isolation.enabled": "false",
        }
    if "spark.jars" in given:
        return {**conf, **given}
    known = _known_jars()
    if known and not set(given) & set(_JAR_SETTINGS):
        return {**conf, "spark.jars": ",".join(Path(jar).as_uri() for jar in known), **given}
    # Ivy's default chain fails on a ~/.m2 that holds a POM without its jar. Users' copies of conf/spark.conf
    # name the file at this path.
    conf["spark.jars.ivySettings"] = str(files("kgeval_spark") / "graph" / "ivysettings.xml")
    wanted = [*packages(), *filter(None, [given.get("spark.jars.packages")])]
    return {**conf, **given, "spark.jars.packages": ",".join(wanted)}


def _jar_list() -> Path:
    """Where the resolved jars are listed, which saves later starts a run of Ivy."""
    return platformdirs.user_cache_path("kgeval-spark") / (
        "+".join(name.split(":", 1)[1] for name in packages()).replace(":", "-")
    )


@contextmanager
def _fetching_alone() -> Iterator[None]:
    """Two runs of Ivy on an empty cache delete each other's downloads, and both can fail."""
    with ExitStack() as held:
        with suppress(OSError):  # a home that cannot be written must not stop the start
            _jar_list().parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(_jar_list().with_name("lock")))
        yield


def _known_jars() -> list[str]:
    jars = _jar_list().read_text().splitlines() if _jar_list().exists() else []
    return jars if all(Path(jar).is_file() for jar in jars) else []


def _remember_jars(spark: SparkSession) -> None:
    draft = _jar_list().with_name(f"draft-{os.getpid()}")
    try:
        draft.write_text("\n".join(map(str, jars_of(spark))))
        draft.replace(_jar_list())
    except OSError as error:
        log.debug("The jar list was not saved: %s", error)
