"""The terminological distance, as a fraction, so that no match depends on rounding."""

import math
import unicodedata
from collections.abc import Sequence
from fractions import Fraction
from itertools import permutations

from rapidfuzz.distance import Levenshtein

_FEW_PAIRINGS = 720
"""Trying this many takes far less time than loading SciPy."""


def normalise(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text.lower()).split())


def within(distance: Fraction, tau: Fraction) -> bool:
    return distance < tau or not distance


def string_distance(a: str, b: str) -> Fraction:
    return Fraction(Levenshtein.distance(a, b), max(len(a), len(b)))


def word_distance(a: str, b: str) -> Fraction:
    few, many = sorted((a.split(" "), b.split(" ")), key=len)
    unit = math.lcm(*{len(word) for word in few + many})
    costs = [[Levenshtein.distance(x, y) * (unit // max(len(x), len(y))) for y in many] for x in few]
    return Fraction(_cheapest_pairing(costs, unit) + (len(many) - len(few)) * unit, len(many) * unit)


def term_distance(a: str, b: str) -> Fraction:
    """Both terms are normalised, and neither is empty."""
    if a == b or " " not in a + b:
        return string_distance(a, b)
    return (string_distance(a, b) + word_distance(a, b)) / 2


def _cheapest_pairing(costs: Sequence[list[int]], unit: int) -> int:
    """Give each row a column of its own. There are no more rows than columns."""
    rows, columns = len(costs), len(costs[0])
    if len({row.index(min(row)) for row in costs}) == rows:
        return sum(map(min, costs))
    if math.perm(columns, rows) <= _FEW_PAIRINGS:
        return min(sum(map(list.__getitem__, costs, chosen)) for chosen in permutations(range(columns), rows))

    from scipy.optimize import linear_sum_assignment  # noqa: PLC0415 (most scorings need no SciPy)

    _, chosen = linear_sum_assignment([[cost / unit for cost in row] for row in costs])
    return sum(map(list.__getitem__, costs, chosen))
