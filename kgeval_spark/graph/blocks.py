"""Pack small components into blocks, cut large ones into pieces, and lay each block out as arrays."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from kgeval_spark.arrays import Mask, locate
from kgeval_spark.errors import KgevalError
from kgeval_spark.graph.frames import materialise, small_frame
from kgeval_spark.inference.block import make_block
from kgeval_spark.runtime.sessions import runtime_of

BLOCK_BELIEFS = 50_000
"""Packed blocks and pieces have about this many, where --max-block-size allows."""
MAX_BLOCKS = 100_000
MAX_BLOCK_EDGES = 100_000_000
"""A block is one binary value, which must stay under 2 GB."""
_BUCKET_BELIEFS = 1_000_000
_PLACE = ["whole", "large", "bucket", "cut"]


@dataclass(frozen=True)
class Packing:
    members: DataFrame  # those given, with block_id
    coupled_beliefs: int
    components: int
    largest_component: int
    blocks: int
    pieces: int  # the first blocks, which are pieces of split components


def pack(members: DataFrame, limit: int) -> Packing:
    """`members` has node, component, anchor and edges. No block owns more than `limit` of them.

    Beliefs are hashed to buckets, lined up in each and cut into blocks, so no partitioning changes the
    result. The small components share buckets, and a component over the limit has several.
    """
    spark, size = members.sparkSession, min(BLOCK_BELIEFS, limit)
    sizes = materialise(members.groupBy("component").agg(F.count("*").alias("size")))
    coupled, count, largest = sizes.agg(F.sum("size"), F.count("*"), F.max("size")).collect()[0]
    if coupled > MAX_BLOCKS * size:
        raise KgevalError(
            f"{coupled:,} coupled beliefs would fill more than {MAX_BLOCKS:,} blocks. Raise --max-block-size."
        )
    large = sorted(sizes.where(F.col("size") > size // 4).collect())
    shared = math.ceil((coupled - sum(row["size"] for row in large)) / _BUCKET_BELIEFS)
    rows = [
        {"component": name, "large": i, "buckets": math.ceil(n / _BUCKET_BELIEFS) * (n > limit)}
        for i, (name, n) in enumerate(large)
    ]
    listed = small_frame(spark, rows, component=pa.int64(), large=pa.int32(), buckets=pa.int32())
    kinds = members.join(listed, "component", "left").fillna({"large": -1, "buckets": 0})

    whole = F.col("buckets") == 0

    def either(of_whole: Column | int, of_split: Column | int) -> Column:
        return F.when(whole, of_whole).otherwise(of_split)

    packed = F.when(F.col("large") < 0, F.pmod(F.xxhash64("component"), max(shared, 1))).otherwise(0)
    bucket = either(packed, F.pmod(F.xxhash64("anchor"), "buckets"))
    # A whole component's beliefs tie, so they all go where its first does. The cuts leave room for that.
    line = Window.partitionBy("large", "bucket").orderBy(
        "component", *(either(0, F.col(c)) for c in ("anchor", "node"))
    )
    cut = F.floor((F.rank().over(line) - 1) / either(size - size // 4, size))
    placed = materialise(
        kinds.withColumns({"whole": whole, "bucket": bucket}).withColumn("cut", cut).drop("anchor", "buckets")
    )

    blocks = sorted(placed.groupBy(*_PLACE).agg(F.sum("edges").alias("edges")).collect())
    if (edges := max(block["edges"] for block in blocks)) > MAX_BLOCK_EDGES:
        raise KgevalError(
            f"One block would have {edges:,} edges, and holds at most {MAX_BLOCK_EDGES:,}. "
            "Lower --max-block-size or --max-groundings-per-head."
        )
    rows = [{**block.asDict(), "block_id": i} for i, block in enumerate(blocks)]
    numbering = small_frame(
        spark,
        rows,
        whole=pa.bool_(),
        large=pa.int32(),
        bucket=pa.int64(),
        cut=pa.int64(),
        block_id=pa.int32(),
    )
    numbered = placed.join(numbering, _PLACE, "inner").drop(*_PLACE, "edges")
    return Packing(
        numbered, coupled, count, largest, len(blocks), sum(not block["whole"] for block in blocks)
    )


def lay_out(groundings: DataFrame, packing: Packing, costs: DataFrame | None, negated: Mask) -> DataFrame:
    """Return the rows of the `blocks` table. `negated` is by rule and place."""
    groundings = groundings.select("grounding_id", "rule_id", "weight", "nodes")
    homes = packing.members.select(F.col("node").alias("head"), F.col("block_id").alias("home"))
    placed = groundings.withColumn("head", F.get("nodes", 0)).join(homes, "head", "inner")
    beliefs = packing.members.select("block_id", "node", F.lit(True).alias("owned"))
    if costs is None:
        beliefs = beliefs.withColumn("cost", F.lit(1.0))
    else:
        placed = materialise(placed)
        in_pieces = placed.where(F.col("home") < packing.pieces)
        held = in_pieces.select(F.col("home").alias("block_id"), F.explode("nodes").alias("node")).distinct()
        beliefs = (
            beliefs.union(held.withColumn("owned", F.lit(False)))
            .join(costs, "node", "left")
            .fillna(1.0, "cost")
        )
    by_block = placed.select(F.col("home").alias("block_id"), "grounding_id", "rule_id", "weight", "nodes")
    schema = "block_id int, owned array<long>, boundary array<long>, groundings long, arrays binary"
    return runtime_of(beliefs.sparkSession).cogroup(
        by_block, beliefs, "block_id", packing.blocks, partial(_block_row, negated), schema
    )


def _block_row(negated: Mask, groundings: pa.Table, beliefs: pa.Table) -> pa.Table:
    atoms, nodes = groundings["nodes"].combine_chunks(), beliefs["node"].to_numpy()
    sizes = atoms.value_lengths().to_numpy()
    block = make_block(
        groundings["grounding_id"].to_numpy(),
        sizes,
        atoms.flatten().to_numpy(),
        negated[groundings["rule_id"].to_numpy()][np.arange(negated.shape[1]) < sizes[:, None]],
        groundings["weight"].to_numpy(),
        groundings["rule_id"].to_numpy(),
        nodes[beliefs["owned"].to_numpy()],
    )
    block.costs[locate(block.nodes, nodes)[0]] = beliefs["cost"].to_numpy()
    return pa.table(
        {
            "block_id": beliefs["block_id"][:1],
            "owned": pa.array([block.nodes[block.owned]], pa.list_(pa.int64())),
            "boundary": pa.array([block.nodes[~block.owned]], pa.list_(pa.int64())),
            "groundings": [len(groundings)],
            "arrays": pa.array([block.to_bytes()], pa.binary()),
        }
    )
