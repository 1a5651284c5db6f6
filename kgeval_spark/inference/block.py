"""A block's groundings as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgeval_spark.arrays import Arrays, Floats, Ints, Mask, from_bytes, runs, to_bytes

NO_RULE = -1


@dataclass(frozen=True)
class Block:
    """Beliefs are numbered by their place in `nodes`, which is sorted.

    Grounding g has the members `members[starts[g]:starts[g + 1]]`. A member's sign is 1 where raising
    its score strains the grounding (a plain body atom, a negated head), and -1 otherwise. A grounding is
    in the block that owns its head. A member that another block owns is a boundary belief.
    """

    nodes: Ints
    owned: Mask
    costs: Floats
    starts: Ints
    members: Ints
    signs: Ints
    weights: Floats
    rules: Ints

    def to_bytes(self) -> bytes:
        return to_bytes(vars(self))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Block":
        return cls.from_arrays(from_bytes(data))

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Block":
        """A release of format 2 does not name its groundings' rules, so their weights stay as they are."""
        return cls(**{"rules": np.full(len(arrays["weights"]), NO_RULE, np.int32), **arrays})

    def part(self, groundings: Ints, beliefs: Ints) -> "Block":
        """Return those groundings alone, with their members and those beliefs."""
        sizes = np.diff(self.starts)[groundings]
        edges = runs(self.starts[groundings], sizes)
        kept = np.union1d(self.members[edges], beliefs)
        members = np.searchsorted(kept, self.members[edges]).astype(np.int32)
        of_beliefs = self.nodes[kept], self.owned[kept], self.costs[kept]
        return Block(
            *of_beliefs,
            _starts(sizes),
            members,
            self.signs[edges],
            self.weights[groundings],
            self.rules[groundings],
        )


def make_block(
    order: Ints, sizes: Ints, atoms: Ints, negated: Mask, weights: Floats, rules: Ints, owned: Ints
) -> Block:
    """Build a block from groundings laid end to end, each with its head first, at unit costs.

    Groundings are sorted by `order`, so that the arrays do not depend on how the rows arrived.
    """
    given_starts = np.cumsum(sizes) - sizes
    signs = np.where(negated, -1, 1).astype(np.int8)
    signs[given_starts] *= -1
    ranking = np.argsort(order, kind="stable")
    taken = runs(given_starts[ranking], sizes[ranking])
    return _block(sizes[ranking], atoms[taken], signs[taken], weights[ranking], rules[ranking], owned)


def union(parts: Sequence[Block], beliefs: Ints) -> Block:
    """Return one block with the groundings of all, and those beliefs too."""

    def whole(arrays: list[Ints] | list[Floats]) -> Ints:
        return np.concatenate([np.zeros(0, np.int8), *arrays])

    return _block(
        whole([np.diff(part.starts) for part in parts]),
        whole([part.nodes[part.members] for part in parts]),
        whole([part.signs for part in parts]),
        whole([part.weights for part in parts]),
        whole([part.rules for part in parts]),
        beliefs,
    )


def _block(sizes: Ints, atoms: Ints, signs: Ints, weights: Floats | Ints, rules: Ints, owned: Ints) -> Block:
    nodes, places = np.unique(np.concatenate([atoms, owned]).astype(np.int64), return_inverse=True)
    own = np.zeros(len(nodes), bool)
    own[places[len(atoms) :]] = True
    members = places[: len(atoms)].astype(np.int32)
    return Block(
        nodes,
        own,
        np.ones(len(nodes)),
        _starts(sizes),
        members,
        signs,
        weights.astype(np.float64),
        rules.astype(np.int32),
    )


def _starts(sizes: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
