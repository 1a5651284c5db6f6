"""The `generate` command: write a large generated graph at any URI."""

from pathlib import Path

from pyspark.sql import functions as F

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.location import Location, local_path, uri_of
from kgeval_spark.progress import log
from kgeval_spark.results.tools import Generated
from kgeval_spark.runtime.base import Runtime
from kgeval_spark.runtime.failures import failures_refused
from kgeval_spark.runtime.request import Request
from kgeval_spark.synthetic.large import RULES, large_graph

BELIEFS = range(1000, 10**10 + 1)
_MARK = "# Written by kgeval generate."
_RULES, _BELIEFS, _LABELS = _NAMES = ("rules.psl", "beliefs.parquet", "labels.parquet")
_MAX_RULE_BYTES = 1 << 20


def write_large_graph(beliefs: int, out: Location, seed: int, request: Request) -> Generated:
    if beliefs not in BELIEFS:
        raise KgevalError(f"--beliefs must be from {BELIEFS[0]:,} to {BELIEFS[-1]:,}.")
    folder = local_path(out) or uri_of(out)
    with request.opened(out) as runtime, failures_refused(f"{out} cannot be written"):
        if not (_claim_folder(folder) if isinstance(folder, Path) else _claim_uri(runtime, folder)):
            raise KgevalError(f"{out} has files of these names that were not generated. Name another folder.")
        log.info("Generating %s beliefs", f"{beliefs:,}")
        labels = large_graph(runtime.spark, beliefs, seed)
        runtime.write_parquet(labels, f"{folder}/{_LABELS}")
        runtime.write_parquet(labels.drop("label"), f"{folder}/{_BELIEFS}")
        rows, truth = labels.agg(F.count("*"), F.avg(F.col("label").cast("int"))).collect()[0]
    return Generated(str(out), rows, RULES.count("->"), truth)


def _claim_folder(folder: Path) -> bool:
    """Write the rules, unless the folder has files of our names that are somebody else's."""
    try:
        ours = (folder / _RULES).is_file() and (folder / _RULES).read_bytes().startswith(_MARK.encode())
        if free := ours or not any((folder / name).exists() for name in _NAMES):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / _RULES).write_text(_MARK + RULES, encoding="utf-8")
    except OSError as error:
        raise KgevalError(f"{folder} cannot be written ({error.strerror}).") from None
    return free


def _claim_uri(runtime: Runtime, folder: str) -> bool:
    files, rules = runtime.files, f"{folder}/{_RULES}"
    ours = files.exists(rules) and (files.content(rules, _MAX_RULE_BYTES) or b"").startswith(_MARK.encode())
    if free := ours or not any(files.exists(f"{folder}/{name}") for name in _NAMES):
        files.write(rules, _MARK + RULES)
    return free
