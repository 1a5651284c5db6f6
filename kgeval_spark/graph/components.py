"""Connected components of the beliefs that groundings couple."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import scipy
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kgeval_spark.graph.frames import materialise
from kgeval_spark.runtime.sessions import runtime_of

_CHUNK_MEMBERS = 4_000_000
TASK_GROUNDINGS = 500_000
"""Fewer than this are not worth a second task, whose pieces would then have to be connected."""


def find_components(groundings: DataFrame, count: int, by_library: bool = False) -> DataFrame:
    """Return node and component, which is the component's smallest node, for each coupled belief.

    Each task contracts what it sees into pieces. The links between pieces are contracted in the same way,
    and GraphFrames, whose every pass is several shuffles, connects what is still apart. Without it,
    contraction goes on until one task holds all the links.
    """
    homes, links = _contracted(groundings, count)
    if not (left := links.count()):
        return homes
    if not (by_library and (of_pieces := runtime_of(links.sparkSession).components(links))):
        pairs = links.select(F.array("src", "dst").alias("nodes"), F.col("src").alias("anchor"))
        of_pieces = find_components(pairs, left, by_library=True)
    names = of_pieces.select(F.col("node").alias("component"), F.col("component").alias("merged"))
    joined = homes.join(names, "component", "left")
    return materialise(joined.select("node", F.coalesce("merged", "component").alias("component")))


def _contracted(groundings: DataFrame, count: int) -> tuple[DataFrame, DataFrame]:
    """Return each node's smallest piece as its `component`, and the links between pieces that overlap."""
    tasks = groundings.repartition(count // TASK_GROUNDINGS + 1, "anchor").select("nodes")
    pieces = materialise(tasks.mapInArrow(_contract, "node long, piece long"))  # type: ignore[arg-type]
    homes = materialise(pieces.groupBy("node").agg(F.min("piece").alias("component")))
    links = pieces.join(homes, "node", "inner").where(F.col("piece") != F.col("component"))
    links = links.select(F.col("component").alias("src"), F.col("piece").alias("dst"))
    return homes, materialise(links.distinct())


def _contract(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    chunk: list[pa.Array] = []
    size = 0
    for batch in batches:
        chunk.append(batch["nodes"])
        size += len(batch["nodes"].flatten())
        if size >= _CHUNK_MEMBERS:
            yield _pieces(pa.concat_arrays(chunk))
            chunk, size = [], 0
    if size:
        yield _pieces(pa.concat_arrays(chunk))


def _pieces(groundings: pa.Array) -> pa.RecordBatch:

    sizes = groundings.value_lengths().to_numpy()
    nodes, members = np.unique(groundings.flatten().to_numpy(), return_inverse=True)
    heads = np.repeat(members[np.cumsum(sizes) - sizes], sizes)
    links = scipy.sparse.coo_array((np.ones(len(members), bool), (heads, members)), (len(nodes), len(nodes)))
    _, labels = scipy.sparse.csgraph.connected_components(links, directed=False)
    _, firsts = np.unique(labels, return_index=True)
    return pa.record_batch({"node": nodes, "piece": nodes[firsts[labels]]})
