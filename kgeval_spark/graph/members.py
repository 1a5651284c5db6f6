"""What the groundings say of each belief that they couple: its component, and its ties to others."""

from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kgeval_spark.arrays import Ints, Mask
from kgeval_spark.graph.components import find_components, merged, pieces_of
from kgeval_spark.graph.frames import map_by, materialise

MILLI = 1000
TIES = ("support", "implies", "conflicts")
_SUMS = ("degree", "edges", *TIES)
_COLUMNS = ", ".join(f"{name} long" for name in ("node", "component", "anchor", *_SUMS))
_LARGEST = np.iinfo(np.int64).max


def members_of(groundings: DataFrame, count: int, negated: Mask) -> DataFrame:
    """Return node, component, degree, edges, anchor and TIES. `negated` is by rule and place.

    The ties sum, in thousandths, the weight of the groundings that back a belief, rest on it, or clash.
    A belief also gets the `edges` of the groundings that it heads, and their `anchor`, or else any other's.
    """
    rows = groundings.select("rule_id", "weight", "anchor", "nodes")
    parts = map_by(rows, "anchor", count, partial(_of_a_part, negated), _COLUMNS, in_parts=True)
    members = materialise(map_by(parts, "node", count, _summed, f"{_COLUMNS}, others array<long>"))
    links = members.select(F.col("component").alias("src"), F.explode("others").alias("dst"))
    links, members = materialise(links.distinct()), members.drop("others")
    return merged(members, find_components(links, left)) if (left := links.count()) else members


def _of_a_part(negated: Mask, groundings: pa.Table) -> pa.Table:
    """Here a belief's `component` is only its piece of these groundings."""
    atoms = groundings["nodes"].combine_chunks()
    sizes = atoms.value_lengths().to_numpy()
    nodes, members, pieces = pieces_of(sizes, atoms.flatten().to_numpy())
    of_atom, is_head = np.repeat(np.arange(len(sizes)), sizes), np.zeros(len(members), bool)
    is_head[np.cumsum(sizes) - sizes] = True
    rules = groundings["rule_id"].to_numpy()
    weights = np.ceil(groundings["weight"].to_numpy() * MILLI).astype(np.int64)
    weights *= np.count_nonzero(negated[:, 1:], axis=1)[rules] == 0
    agrees, clashes = ((weights * (negated[rules, 0] == sign))[of_atom] for sign in (False, True))
    terms = np.ones_like(agrees), sizes[of_atom] * is_head, agrees * is_head, agrees * ~is_head, clashes
    anchors = groundings["anchor"].to_numpy()[of_atom]
    return pa.table(
        {
            "node": nodes,
            "component": pieces,
            **_totals(members, anchors, dict(zip(_SUMS, terms, strict=True))),
        }
    )


def _summed(parts: pa.Table) -> pa.Table:
    """A belief's `component` is now the smallest of its pieces, and `others` are the rest."""
    nodes, members = np.unique(parts["node"].to_numpy(), return_inverse=True)
    pieces = parts["component"].to_numpy()
    smallest = _least(members, pieces, len(nodes))
    apart = np.flatnonzero(pieces != smallest[members])
    apart = apart[np.argsort(members[apart])]
    starts = np.concatenate([[0], np.cumsum(np.bincount(members[apart], minlength=len(nodes)))])
    totals = _totals(members, parts["anchor"].to_numpy(), {name: parts[name].to_numpy() for name in _SUMS})
    others = pa.ListArray.from_arrays(starts.astype(np.int32), pieces[apart])
    return pa.table({"node": nodes, "component": smallest, **totals, "others": others})


def _totals(members: Ints, anchors: Ints, terms: dict[str, Ints]) -> dict[str, Ints]:
    count = int(members.max()) + 1
    sums = {name: np.zeros(count, np.int64) for name in terms}
    for name, values in terms.items():
        np.add.at(sums[name], members, values.astype(np.int64, copy=False))
    eligible = (terms["edges"] > 0) | (sums["edges"] == 0)[members]
    return {"anchor": _least(members[eligible], anchors[eligible], count), **sums}


def _least(groups: Ints, values: Ints, count: int) -> Ints:
    least = np.full(count, _LARGEST)
    np.minimum.at(least, groups, values)
    return least
