"""Find the nearest gold term or triple exactly, while working out few distances."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kgeval_spark.progress import log
from kgeval_spark.scoring.distance import term_distance
from kgeval_spark.scoring.lexicon import SLACK, Lexicon, Near, word_count
from kgeval_spark.scoring.parallel import Spread

Item = tuple[str, ...]
"""A term alone, or a subject, predicate and object."""

COMPILED_FROM = 20_000_000
"""Fewer pairs take less time than loading the compiled code."""
_BLOCK_CELLS = 4_000_000  # words of a block times words of the gold standard
_BLOCK_WORDS = 512


class Neighbour(NamedTuple):
    """The smaller of two is the better."""

    distance: Fraction
    gold: Item
    widest: Fraction  # of the distances of its ends, which is what tau must admit


def predicate_of(item: Item) -> Item:
    return item[1:2]


def ends_of(item: Item) -> Item:
    return item[::2]


def nearest(
    items: Iterable[Item], gold: Sequence[Item], taus: Sequence[Fraction], spread: Spread
) -> dict[Item, list[Neighbour]]:
    """Return candidates, best first. At any of `taus`, an item's match is the first that it admits."""
    known, by_predicate = set(gold), defaultdict[Item, list[Item]](list)
    for one in gold:
        by_predicate[predicate_of(one)].append(one)
    zero, limits = Fraction(0), sorted(filter(None, taus), reverse=True)
    found = {item: [Neighbour(zero, item, zero)] if item in known else [] for item in items}
    sought = [item for item in found if limits and item not in known and predicate_of(item) in by_predicate]
    if not sought:
        return found
    pairs, kind = sum(len(by_predicate[predicate_of(item)]) for item in sought), Lexicon
    if pairs >= COMPILED_FROM:
        from kgeval_spark.scoring.compiled_lexicon import CompiledLexicon  # noqa: PLC0415 (it loads numba)

        log.info("Searching %s pairs", f"{pairs:,}")
        kind = CompiledLexicon
    indexes = {key: _PredicateIndex(by_predicate[key], kind) for key in set(map(predicate_of, sought))}
    blocks = list(_blocks(sought, indexes))
    for block, candidates in zip(blocks, spread(_Search(indexes, limits), blocks), strict=True):
        found.update(zip(block, candidates, strict=True))
    return found


class _PredicateIndex:
    """The gold items of one predicate, with a lexicon for each end."""

    def __init__(self, items: Iterable[Item], kind: type[Lexicon]) -> None:
        self.items = sorted(items, key=lambda item: word_count(item[0]))
        self.words = sum(map(_size, self.items))
        self.lexicons: list[Lexicon] = []
        self._places: list[NDArray[np.intp]] = []  # of each item's end in its lexicon
        for ends in zip(*map(ends_of, self.items), strict=True):
            self.lexicons.append(kind(ends))
            place = {term: i for i, term in enumerate(self.lexicons[-1].terms)}
            self._places.append(np.array([place[end] for end in ends]))

    def shortlist(self, near: Sequence[Near]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Return the items that are near at every end, and end x item of their bounds."""
        if len(near) == 1:  # terms lie as they do in their lexicon
            return near[0][0], near[0][1][np.newaxis]
        bounds = np.empty((len(near), len(self.items)))
        for end, (places, known) in enumerate(near):
            of_terms = np.full(len(self.lexicons[end].terms), np.inf)
            of_terms[places] = known
            bounds[end] = of_terms[self._places[end]]
        rows = np.flatnonzero(np.isfinite(bounds.sum(axis=0)))
        return rows, bounds[:, rows]


def _size(item: Item) -> int:
    return sum(map(word_count, ends_of(item)))


def _blocks(items: Iterable[Item], indexes: dict[Item, _PredicateIndex]) -> Iterator[list[Item]]:
    """Items of one shape, or with one subject, cost the least together."""
    ordered = sorted(items, key=lambda item: (predicate_of(item), word_count(item[0]), item))
    for key, alike in groupby(ordered, predicate_of):
        room = min(_BLOCK_WORDS, _BLOCK_CELLS // indexes[key].words)
        block, words = list[Item](), 0
        for item in alike:
            if block and words + _size(item) > room:
                yield block
                block, words = [], 0
            block.append(item)
            words += _size(item)
        yield block


class _Search:
    def __init__(self, indexes: dict[Item, _PredicateIndex], limits: Sequence[Fraction]) -> None:
        self._indexes, self._limits = indexes, limits

    def __call__(self, block: Sequence[Item]) -> list[list[Neighbour]]:
        index = self._indexes[predicate_of(block[0])]
        near = [
            lexicon.near(ends, float(self._limits[0]), only_nearest=len(index.lexicons) == 1)
            for lexicon, ends in zip(index.lexicons, zip(*map(ends_of, block), strict=True), strict=True)
        ]
        return [
            self._candidates(ends, index.items, *index.shortlist(list(map(dict.__getitem__, near, ends))))
            for ends in map(ends_of, block)
        ]

    def _candidates(
        self, ends: Item, gold: Sequence[Item], rows: NDArray[np.intp], bounds: NDArray[np.float64]
    ) -> list[Neighbour]:
        """A lower tau may shut out the nearest triple by one end, and still admit a farther one."""
        found: list[Neighbour] = []
        means, widest = bounds.sum(axis=0) / len(ends), bounds.max(axis=0)
        for limit in self._limits if len(rows) else ():
            if found and found[-1].widest < limit:
                continue
            if found and found[-1].distance >= limit:
                break
            kept = np.flatnonzero(widest <= float(limit) + SLACK)
            kept = kept[np.argsort(means[kept])]
            best = _best(ends, zip(means[kept], map(gold.__getitem__, rows[kept]), strict=True), limit)
            if best is None:
                break
            found.append(best)
        return found


def _best(ends: Item, shortlist: Iterable[tuple[float, Item]], limit: Fraction) -> Neighbour | None:
    """The shortlist is in the order of its bounds."""
    best, reach = None, float(limit)
    for bound, gold in shortlist:
        if bound > reach + SLACK:
            break
        distances = list(map(term_distance, ends, ends_of(gold)))
        mean = distances[0] if len(ends) == 1 else (distances[0] + distances[1]) / 2
        one = Neighbour(mean, gold, max(distances))
        if one.widest < limit and (best is None or one < best):
            best, reach = one, float(mean)
    return best
