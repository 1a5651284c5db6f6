"""Scoring on Spark: the search runs on executors, and what the driver cannot read is read there."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import pyarrow as pa
from pyspark.sql import functions as F

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.reading import Reading
from kgeval_spark.files.table import MAX_DRIVER_CHARS
from kgeval_spark.graph.beliefs import encoded
from kgeval_spark.graph.io.graph import open_graph, read_graph
from kgeval_spark.identity import STATEMENT
from kgeval_spark.runtime.base import parallelism
from kgeval_spark.runtime.failures import failures_refused
from kgeval_spark.runtime.request import Request
from kgeval_spark.scoring.io.sources import TOO_LARGE
from kgeval_spark.scoring.io.triples import ScoredBelief

MAX_TRIPLES = 2_000_000
MAX_TRIPLE_BYTES = 400_000_000
_TASKS_PER_CORE = 4
_Found = TypeVar("_Found")


class Executors:
    """The runtime starts when it is first needed, so that a fault in a local file is found before."""

    def __init__(self, request: Request) -> None:
        self._request = request

    def spread(self, search: Callable[[Any], _Found], blocks: Sequence[Any]) -> list[_Found]:
        """The readers have bounded the blocks, and an item has few candidates."""
        if not blocks:
            return []
        with self._request.opened() as runtime:
            tasks = min(len(blocks), _TASKS_PER_CORE * parallelism(runtime.spark))
            given = runtime.upload(
                pa.table({"number": range(len(blocks)), "block": list(map(pickle.dumps, blocks))})
            )
            # Neighbouring blocks cost alike, so they are dealt out in turn.
            results = given.repartition(tasks).mapInArrow(
                partial(_searched, search), "number long, found binary"
            )
            return [pickle.loads(found) for _, found in sorted(results.collect())]

    def collect(self, given: Any, how: Reading) -> list[ScoredBelief]:
        return self._request.using(given).attempt(partial(_collected, given, how))

    @contextmanager
    def fetch(self, uri: str) -> Iterator[str]:
        with self._request.using(uri).opened() as runtime, failures_refused(f"Spark cannot read {uri}"):
            content = runtime.files.content(uri, MAX_DRIVER_CHARS)
        if content is None:
            raise InputError(uri, TOO_LARGE)
        with TemporaryDirectory() as folder:
            copy = Path(folder, PurePosixPath(uri).name)
            copy.write_bytes(content)
            try:
                yield str(copy)
            except InputError as error:
                raise InputError(uri, error.cause, error.line) from None


def _collected(given: Any, how: Reading, request: Request) -> list[ScoredBelief]:
    with request.opened() as runtime:
        table = read_graph(open_graph(runtime.spark, given, how), how, for_joins=False).table
        parts = [encoded(table.cell(part)).alias(part) for part in TRIPLE]
        rows = table.frame.select(
            *parts, *(table.cell(name).alias(name) for name in ("label", STATEMENT))
        ).distinct()
        count, size = rows.agg(F.count("*"), F.sum(F.octet_length(F.concat(*rows.columns)))).collect()[0]
        if count > MAX_TRIPLES or size > MAX_TRIPLE_BYTES:
            raise InputError(
                table.source,
                f"it has {count:,} triples in {size:,} bytes, and at most {MAX_TRIPLES:,} in "
                f"{MAX_TRIPLE_BYTES:,} are scored. Keep the gold standard's with --include-predicate.",
            )
        return list(map(ScoredBelief, *(column.to_pylist() for column in rows.toArrow().columns)))


def _searched(search: Callable[[Any], Any], batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        found = [pickle.dumps(search(pickle.loads(block))) for block in batch["block"].to_pylist()]
        yield pa.record_batch({"number": batch["number"], "found": pa.array(found, pa.binary())})
