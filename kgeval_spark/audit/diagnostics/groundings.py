"""Read the groundings around a few beliefs into tallies, in this process or on executors."""

import pickle
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Protocol, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgeval_spark.arrays import locate
from kgeval_spark.errors import ConcurrentWriteError
from kgeval_spark.hashing import nodes_of
from kgeval_spark.inference.groundings import Groundings
from kgeval_spark.release.release import Release

_BROADCAST_GROUNDINGS = 2_000_000
_EDGE = ["grounding_id", "belief_id", "role", "negated"]
_GROUNDING = ["grounding_id", "rule_id", "weight"]


class Accumulator(Protocol):
    def add(self, part: Groundings) -> None: ...

    def merge(self, other: Self) -> None: ...


def accumulate(
    release: Release, tallies: Sequence[Accumulator], members: Sequence[str], heads: Sequence[str] = ()
) -> None:
    """Add to empty tallies, once each, the groundings that hold one of `members` or end in one of `heads`."""
    if release.build.detail["groundings"] and (members or heads):
        (_here if release.local else _on_spark)(release, tallies, members, heads)


def _here(
    release: Release, tallies: Sequence[Accumulator], members: Sequence[str], heads: Sequence[str]
) -> None:
    near = release.read("ecg_edges", _EDGE[:3], belief_id=[*members, *heads])
    wanted = (pc.field("role") == "head") | pc.field("belief_id").isin(pa.array(members, pa.string()))
    if ids := pc.unique(near.filter(wanted)["grounding_id"]).to_pylist():
        edges, about = (
            release.read("ecg_edges", _EDGE, grounding_id=ids),
            release.read("groundings", _GROUNDING),
        )
        if not len(edges) or not len(about):
            raise ConcurrentWriteError
        found = _groundings(about.filter(pc.field("grounding_id").isin(ids)), edges, release.salt)
        for one in tallies:
            one.add(found)


def _on_spark(
    release: Release, tallies: Sequence[Accumulator], members: Sequence[str], heads: Sequence[str]
) -> None:
    from pyspark.sql import functions as F

    from kgeval_spark.graph.frames import materialise, small_frame

    anywhere = dict.fromkeys(heads, False) | dict.fromkeys(members, True)
    rows = [{"belief_id": id_, "anywhere": flag} for id_, flag in anywhere.items()]
    marks = small_frame(release.workspace.spark, rows, belief_id=pa.string(), anywhere=pa.bool_())
    edges = release.frame("ecg_edges").select(*_EDGE)
    near = edges.join(marks, "belief_id", "inner").where(F.col("anywhere") | (F.col("role") == "head"))
    # Knowing that they are few spares the large tables a shuffle.
    ids = materialise(near.select("grounding_id"))
    ids = F.broadcast(ids) if ids.count() <= _BROADCAST_GROUNDINGS else ids
    atoms = edges.join(ids, "grounding_id", "left_semi").groupBy("grounding_id")
    about = release.frame("groundings").select(*_GROUNDING).join(ids, "grounding_id", "left_semi")
    whole = about.join(atoms.agg(F.collect_list(F.struct(*_EDGE)).alias("atoms")), "grounding_id", "inner")
    task = partial(_tallied, pickle.dumps(tallies), release.salt)
    for (result,) in whole.mapInArrow(task, "tallies binary").collect():
        for one, other in zip(tallies, pickle.loads(result), strict=True):
            one.merge(other)


def _tallied(empty: bytes, salt: int, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    tallies: list[Any] = []
    for batch in batches:
        tallies = tallies or pickle.loads(empty)
        found = _groundings(batch, pa.Table.from_struct_array(batch["atoms"].flatten()), salt)
        for one in tallies:
            one.add(found)
    if tallies:
        yield pa.record_batch({"tallies": [pickle.dumps(tallies)]})


def _groundings(about: pa.Table | pa.RecordBatch, edges: pa.Table, salt: int) -> Groundings:
    about = about.select(_GROUNDING).sort_by("grounding_id")
    ids, rule_ids, weights = (about[name].to_numpy() for name in _GROUNDING)
    beliefs = edges["belief_id"].combine_chunks().dictionary_encode()
    nodes = nodes_of(beliefs.dictionary.to_pylist(), salt)[beliefs.indices.to_numpy()]
    owners, negated = locate(ids, edges["grounding_id"].to_numpy())[0], edges["negated"].to_numpy()
    order = np.lexsort([negated, nodes, pc.not_equal(edges["role"], "head").to_numpy(), owners])
    return Groundings(ids, rule_ids, weights, np.bincount(owners), nodes[order], negated[order])
