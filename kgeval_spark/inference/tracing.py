"""Follow strained groundings from a belief back to the evidence that moved it."""

import numpy as np
import scipy

from kgeval_spark.arrays import Floats, Ints, Mask
from kgeval_spark.inference.block import Block
from kgeval_spark.inference.jobs import STRAINED


def sources_of(block: Block, weights: Floats, shifts: Floats, fixed: Mask, start: Ints) -> tuple[Ints, Ints]:
    """Return the fixed beliefs that reach `start` (one belief or none), and across how many groundings.

    A grounding that is not strained has no say in the optimum, and nothing passes through a fixed belief.
    """
    if not len(start) or not len(block.weights):
        return start[:0], start[:0]
    beliefs, sizes = len(block.nodes), np.diff(block.starts)
    strain = np.add.reduceat(block.signs * shifts[block.members], block.starts[:-1]) + 1 - sizes / 2
    edges = np.repeat((strain > STRAINED) & (weights > 0), sizes)
    members, groundings = block.members[edges], beliefs + np.repeat(np.arange(len(sizes)), sizes)[edges]
    free = ~fixed[members]
    ends = np.concatenate([[members[free], groundings[free]], [groundings, members]], axis=1).astype(np.int32)
    links = scipy.sparse.csr_array((np.ones(ends.shape[1]), tuple(ends)), shape=(beliefs + len(sizes),) * 2)
    lengths = scipy.sparse.csgraph.shortest_path(links, "D", unweighted=True, indices=int(start[0]))[:beliefs]
    reached = np.flatnonzero(fixed & np.isfinite(lengths))
    reached = reached[np.argsort(lengths[reached], kind="stable")]
    return reached, (lengths[reached] // 2).astype(np.int64)
