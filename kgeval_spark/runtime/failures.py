"""Turn a runtime's failures into messages."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_tb

from py4j.protocol import Py4JError, Py4JJavaError, Py4JNetworkError
from pyspark.errors import PySparkException

from kgeval_spark.errors import InputError, KgevalError
from kgeval_spark.files.space import check_space
from kgeval_spark.progress import log

FAILURES = (PySparkException, Py4JError)
_SAFE = "Nothing that was stored is lost."
_LOST = re.compile(
    r"CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND|Checkpoint block \S+ not found|FetchFailedException|"
    r"Failed to create local dir|(NOT_EXIST|NOT_FOUND|FileNotFound|NoSuchFile).*/(_scratch/|blockmgr-)"
)
_OUT_OF_MEMORY = re.compile("OutOfMemoryError|OUT_OF_MEMORY|UNABLE_TO_ACQUIRE_MEMORY")
_GONE = re.compile(
    "Answer from Java side is empty|Error while (sending|receiving)|SparkContext was shut down|"
    "stopped SparkContext|INVALID_HANDLE.SESSION|StatusCode.UNAVAILABLE|RETRIES_EXCEEDED"
)


def lost_files(runtime: str) -> KgevalError:
    return KgevalError(
        f"{runtime} lost the temporary files or checkpoints of this command, as happens when a temporary "
        f"folder is cleaned or an executor ends. {_SAFE} Run the command again."
    )


def reason_of(error: Exception) -> str:
    text = _text_of(error)
    if isinstance(error, Py4JJavaError):  # its first line only names the call
        text = text.partition("\n: ")[2] or text
    return (text.strip() or type(error).__name__).splitlines()[0][:400]


def root_cause(error: Exception) -> str:
    """The last line that names an error, among the stack frames of tasks and the wrapping of py4j."""
    lines = [line.strip(": ") for line in _text_of(error).splitlines() if line and not line[0].isspace()]
    telling = [line for line in lines if re.search(r"(Error|Exception): ", line)] or [reason_of(error)]
    return str(error) if isinstance(error, KgevalError) else telling[-1][:500]


@contextmanager
def failures_refused(what: str) -> Iterator[None]:
    try:
        yield
    except FAILURES as error:
        check_space(Exception(_text_of(error)), "The store or Spark's temporary files")
        raise _known(error, "Spark") or KgevalError(f"{what}: {reason_of(error)}") from None


@contextmanager
def failures_reported(runtime: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Once the JVM has ended, py4j lets the socket's own errors through.
        gone = isinstance(error, ConnectionError | EOFError) and _raised_in_py4j(error)
        if not (gone or isinstance(error, FAILURES)):
            raise
        log.debug("%s", _text_of(error))
        check_space(Exception(_text_of(error)), "The store or the temporary files")
        raise _known(error, runtime, gone) or KgevalError(
            f"{runtime} failed: {root_cause(error).rstrip('.')}. {_SAFE} Run the command again, with "
            "--verbose to see the whole error."
        ) from None


@contextmanager
def unreadable_refused(source: str, only: str = "") -> Iterator[None]:
    try:
        yield
    except FAILURES as error:
        check_space(Exception(_text_of(error)), "Spark's temporary files")
        if only not in _text_of(error) or _known(error, "Spark"):
            raise
        raise InputError(source, f"Spark cannot read it: {reason_of(error)}") from None


def _known(error: Exception, runtime: str, gone: bool = False) -> KgevalError | None:
    """Return the message for a failure that is no fault of what was being read or written."""
    text = _text_of(error)
    if _OUT_OF_MEMORY.search(text):
        return KgevalError(
            f"{runtime} ran out of memory. {_SAFE} Raise spark.driver.memory, or on a cluster "
            "spark.executor.memory, and run the command again."
        )
    if gone or isinstance(error, Py4JNetworkError) or _GONE.search(text):
        return KgevalError(
            f"{runtime} ended or went out of reach during this command. {_SAFE} Run the command again."
        )
    return lost_files(runtime) if _LOST.search(text) else None


def _text_of(error: Exception) -> str:
    """An error from Java asks the JVM for its text, which may have ended since."""
    try:
        return str(error)
    except (Py4JError, OSError):
        return "Answer from Java side is empty"


def _raised_in_py4j(error: Exception) -> bool:
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__))
    return any(name.startswith(("py4j.", "pyspark.")) for name in modules)
