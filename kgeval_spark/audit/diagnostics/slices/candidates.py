"""The conditions that a slice may be made of, from the cells of the labelled beliefs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cache
from itertools import chain, zip_longest

import numpy as np

from kgeval_spark.arrays import Mask
from kgeval_spark.files.cells.lists import cell_values
from kgeval_spark.files.cells.numbers import number_of
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.release.conditions import ColumnCondition

LEAST_LABELS = 5
"""On each side of a condition."""
_MOST_CONDITIONS = 256
_LONGEST_VALUE = 200
_QUANTILES = 10

Cells = Sequence[Sequence[str]]
"""One column's: for each belief, the cell of each of its rows."""
Offer = tuple[ColumnCondition, Mask]


def candidate_conditions(columns: Mapping[str, Cells]) -> dict[ColumnCondition, Mask]:
    """Return which beliefs meet each condition. The answers play no part, or the search would be unfair."""
    kept: dict[bytes, Offer] = {}
    # The columns take turns, so that one with many values leaves room for the others.
    for offer in chain(*zip_longest(*(_offers(name, cells) for name, cells in columns.items()))):
        if offer and LEAST_LABELS <= offer[1].sum() <= len(offer[1]) - LEAST_LABELS:
            kept.setdefault(offer[1].tobytes(), offer)
            if len(kept) == _MOST_CONDITIONS:
                break
    return dict(kept.values())


def _offers(column: str, cells: Cells) -> Iterator[Offer]:
    values_in = cache(lambda cell: (cell,) if column in TRIPLE else cell_values(cell) or ("",))
    holders: dict[str, set[int]] = defaultdict(set)
    for belief, own in enumerate(cells):
        for value in chain.from_iterable(map(values_in, own)):
            holders[value].add(belief)
    several = sum(map(len, holders.values())) > len(cells)
    common = [v for v, held in holders.items() if len(held) >= LEAST_LABELS and len(v) <= _LONGEST_VALUE]
    orders = [] if column in TRIPLE else list(_thresholds(column, holders, len(cells)))
    equalities = []
    for value in sorted(common, key=lambda value: (-len(holders[value]), value)):
        meets = np.zeros(len(cells), bool)
        meets[list(holders[value])] = True
        equalities.append((ColumnCondition(column, "=", (value,)), meets))
        if several:
            equalities.append((ColumnCondition(column, "!=", (value,)), ~meets))
    # The commonest value goes first, as `support = 1` reads better than `support <= 1`.
    yield from (*equalities[:1], *orders, *equalities[1:])


def _thresholds(column: str, holders: Mapping[str, set[int]], count: int) -> Iterator[Offer]:
    numbers: dict[str, Decimal] = {v: number for v in sorted(holders) if (number := number_of(v)) is not None}
    spellings = {number: value for value, number in numbers.items()}
    levels = sorted(spellings)
    places = {level: place for place, level in enumerate(levels)}
    least, most = np.full(count, len(levels)), np.full(count, -1)
    for value, number in numbers.items():
        for belief in holders[value]:
            least[belief], most[belief] = (
                min(least[belief], places[number]),
                max(most[belief], places[number]),
            )
    ordered = np.sort(most[most >= 0])
    if 2 * len(ordered) <= count - len(holders.get("", ())):
        return
    for cut in np.unique(ordered[len(ordered) * np.arange(1, _QUANTILES) // _QUANTILES]).tolist():
        if (cut := min(cut, len(levels) - 2)) >= 0:
            yield ColumnCondition(column, "<=", (spellings[levels[cut]],)), least <= cut
            yield ColumnCondition(column, ">", (spellings[levels[cut]],)), most > cut
