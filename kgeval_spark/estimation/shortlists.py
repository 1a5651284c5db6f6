"""Each block's best candidates, searched again only where something has changed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from kgeval_spark.arrays import Arrays, Ints
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.estimation.memo import Memo
from kgeval_spark.hashing import xxhash64
from kgeval_spark.inference.candidates import Candidate, combined, merge
from kgeval_spark.inference.jobs import Evidence, Moved, Search

MAX_CANDIDATES = 100_000
"""The blocks share this many, and pieces may add as many from their boundaries."""
_PLAIN = ("node", "cost", "false_chance", "own", "ties")
_SETS = ("if_false", "if_true")


class Shortlists:
    def __init__(self, engine: Engine, memo: Memo) -> None:
        self._engine, self._memo = engine, memo

    @cached_property
    def _by_block(self) -> dict[int, list[Candidate]]:
        return {block: _candidates(arrays) for block, arrays in self._memo.of_kind("candidates").items()}

    def best(
        self, whole: Mapping[int, Evidence], empty: Evidence, moved: Moved, search: Search
    ) -> list[Candidate]:
        """`whole` has the labels of blocks of whole components, and `moved` the scores of the pieces."""
        if search.most_cost >= self._engine.summary.most_cost:
            search = replace(search, most_cost=np.inf)
        count, pieces = search.count, self._engine.pieces
        search = replace(search, count=min(count, max(MAX_CANDIDATES // (self._engine.block_count or 1), 1)))
        asked = _asked(whole, empty, moved, search)
        found = self._engine.on_blocks(
            lambda block, runner: (
                runner.candidates_at(moved, empty, search)
                if block < pieces
                else runner.candidates(whole.get(block, empty), search)
            ),
            self._stale(asked),
            scoped=True,
        )
        self._memo.put("search", asked)
        for block, candidates in found.items():
            if candidates != self._by_block.get(block, []):
                self._by_block[block] = candidates
                self._memo.put("candidates", _arrays(candidates), block)

        by_node = defaultdict(list)
        for block in sorted(self._by_block):
            for candidate in self._by_block[block]:
                by_node[candidate.node].append(candidate)
        return merge(sorted(map(combined, by_node.values()), key=Candidate.rank), count, search.floor)

    def _stale(self, asked: Arrays) -> list[int] | None:
        """Return the blocks whose answer may differ from their last, or None for all."""
        before = self._memo.get("search")
        if not before or before["terms"] != asked["terms"] or asked["floor"] < before["floor"]:
            return None
        changed = [
            a["nodes"][~np.isin(a["marks"], b["marks"])] for a, b in ((asked, before), (before, asked))
        ]
        stale = set(self._engine.holders(np.union1d(*changed)))
        if asked["floor"] > before["floor"]:  # a block with nothing above the old floor still has nothing
            stale |= {block for block, candidates in self._by_block.items() if candidates}
        return sorted(stale)


def _asked(whole: Mapping[int, Evidence], empty: Evidence, moved: Moved, search: Search) -> Arrays:
    """A search as the terms that hold for all blocks, and a hash of each thing that it says of a belief."""
    said: list[tuple[Ints, Ints | int, Ints | int]] = [
        (search.excluded, -1, -1),
        (moved.nodes, moved.shifts.view(np.int64), -2 - moved.fixed),
        *((share.nodes, share.values.view(np.int64), share.steps) for share in whole.values()),
    ]
    terms = (search.count, search.given_costs, search.most_cost, search.shortlist)
    return {
        "terms": np.array(repr((*terms, empty.threshold, empty.spread, empty.ceilings))),
        "floor": np.array(search.floor),
        "nodes": np.concatenate([nodes for nodes, *_ in said]),
        "marks": np.concatenate([xxhash64(*columns) for columns in said]),
    }


def _arrays(candidates: Sequence[Candidate]) -> Arrays:
    arrays = {name: np.array([getattr(one, name) for one in candidates]) for name in _PLAIN}
    for name in _SETS:
        sets = [getattr(one, name) for one in candidates]
        arrays[name] = np.array([node for nodes in sets for node in nodes], np.int64)
        arrays[f"{name}_ends"] = np.cumsum([len(nodes) for nodes in sets], dtype=np.int64)
    return arrays


def _candidates(arrays: Arrays) -> list[Candidate]:
    node, cost, chance, own, ties = (arrays[name].tolist() for name in _PLAIN)
    if_false, if_true = (
        [frozenset(nodes.tolist()) for nodes in np.split(arrays[name], arrays[f"{name}_ends"])[:-1]]
        for name in _SETS
    )
    return list(map(Candidate, node, cost, chance, own, if_false, if_true, map(tuple, ties)))
