"""Tune terms and triples: all that match one gold item form one element."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import chain
from typing import Any

from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.scoring.distance import within
from kgeval_spark.scoring.parallel import Spread
from kgeval_spark.scoring.search import Item, Neighbour, nearest
from kgeval_spark.scoring.tuning import Tuned


class ItemMatching:
    def __init__(
        self, items: Sequence[Item], gold: Sequence[Item], candidates: Mapping[Item, list[Neighbour]]
    ) -> None:
        self._items, self._gold, self._candidates = items, gold, candidates

    def match(self, item: Item, tau: Fraction) -> Neighbour | None:
        return next((one for one in self._candidates[item] if within(one.widest, tau)), None)

    def tuned(self, tau: Fraction) -> Tuned:
        tuned = Tuned(len(self._gold))
        for item in self._items:
            if match := self.match(item, tau):
                tuned.claim(match.gold, 1 - match.distance)
            else:
                tuned.spurious.append(item)
        tuned.relevance = tuned.strict
        return tuned

    def rows(self, tau: Fraction) -> Iterator[dict[str, Any]]:
        matches = {item: self.match(item, tau) for item in self._items}
        found = set()
        for distance, item, gold in sorted((one.distance, i, one.gold) for i, one in matches.items() if one):
            status = "merged" if gold in found else "near" if distance else "exact"
            found.add(gold)
            yield self._row(status, item, gold, distance)
        yield from (self._row("spurious", item, None, None) for item, one in matches.items() if not one)
        yield from (self._row("missed", None, gold, None) for gold in self._gold if gold not in found)

    def _row(
        self, status: str, item: Item | None, gold: Item | None, distance: Fraction | None
    ) -> dict[str, Any]:
        names = TRIPLE if len(self._gold[0]) > 1 else ("term",)
        blank = [None] * len(names)
        return {
            "status": status,
            **dict(zip(names, item or blank, strict=True)),
            **{f"gold_{name}": part for name, part in zip(names, gold or blank, strict=True)},
            "distance": None if distance is None else float(distance),
            "relevance": 0.0 if distance is None else float(1 - distance),
        }


def match_items(
    outputs: Mapping[str, Sequence[Item]], gold: Sequence[Item], taus: Sequence[Fraction], spread: Spread
) -> dict[str, ItemMatching]:
    """Items are normalised, distinct and sorted. One that several outputs have is sought once."""
    candidates = nearest(chain(*outputs.values()), gold, taus, spread)
    return {name: ItemMatching(items, gold, candidates) for name, items in outputs.items()}
