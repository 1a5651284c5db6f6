"""Connected components. Each task contracts what it sees into pieces, and links then connect the pieces."""

import numpy as np
import pyarrow as pa
import scipy
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kgeval_spark.arrays import Ints
from kgeval_spark.graph.frames import for_lookup, map_by, materialise
from kgeval_spark.progress import log
from kgeval_spark.runtime.sessions import runtime_of


def pieces_of(sizes: Ints, atoms: Ints) -> tuple[Ints, Ints, Ints]:
    """Contract groups of nodes that are laid end to end.

    Return the distinct nodes, each atom's place among them, and the smallest node of each one's piece.
    """
    nodes, members = np.unique(atoms, return_inverse=True)
    heads = np.repeat(members[np.cumsum(sizes) - sizes], sizes)
    links = scipy.sparse.coo_array((np.ones(len(members), bool), (heads, members)), (len(nodes), len(nodes)))
    count, labels = scipy.sparse.csgraph.connected_components(links, directed=False)
    smallest = np.full(count, nodes[-1])
    np.minimum.at(smallest, labels, nodes)
    return nodes, members, smallest[labels]


def merged(rows: DataFrame, components: DataFrame) -> DataFrame:
    """Rename each row's `component`, which is a piece, if `components` has that as a node."""
    names = for_lookup(components.select(F.col("node").alias("component"), F.col("component").alias("whole")))
    named = rows.join(names, "component", "left").withColumn("component", F.coalesce("whole", "component"))
    return named.select(*rows.columns)


def find_components(links: DataFrame, count: int) -> DataFrame:
    """Return node and component, which is the component's smallest node, for each `src` and `dst`.

    GraphFrames, whose every pass is several shuffles, connects what one contraction leaves apart. Without
    it, contraction goes on until one task holds all the links.
    """
    pieces = materialise(map_by(links, "src", count, _contracted, "node long, piece long", in_parts=True))
    homes = materialise(pieces.groupBy("node").agg(F.min("piece").alias("component")))
    apart = pieces.join(homes, "node", "inner").where(F.col("piece") != F.col("component"))
    apart = materialise(apart.select(F.col("component").alias("src"), F.col("piece").alias("dst")).distinct())
    if not (left := apart.count()):
        return homes
    log.info("Connecting %s links between pieces", f"{left:,}")
    return merged(homes, runtime_of(links.sparkSession).components(apart) or find_components(apart, left))


def _contracted(links: pa.Table) -> pa.Table:
    ends = np.column_stack([links["src"].to_numpy(), links["dst"].to_numpy()])
    nodes, _, pieces = pieces_of(np.full(len(ends), 2), ends.ravel())
    return pa.table({"node": nodes, "piece": pieces})
