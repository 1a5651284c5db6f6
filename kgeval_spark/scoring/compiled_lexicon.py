"""A lexicon for many pairs: compiled code rules most of them out by their letters alone.

An edit script keeps at most the letters that two strings share. That bounds d_s, for terms and for words.
Likeness is 1 - distance.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kgeval_spark.scoring.lexicon import SLACK, Lexicon, Near

Array = NDArray[Any]
_LETTERS = 32  # letters that fall together only loosen a bound
_MOST = 255  # of one letter, in a byte
_ROUGH_SLACK = 1e-3  # of sums in single precision
_FIRST_BAND = 0.08


class _Strings(NamedTuple):
    codes: Array  # of all of them, end to end
    starts: Array
    lengths: Array
    letters: Array  # letter x string: how many it has


class CompiledLexicon(Lexicon):
    def __init__(self, terms: Iterable[str]) -> None:
        super().__init__(terms)
        self._alphabet = np.unique(_points(self.terms))
        self._terms, self._words = self._strings(self.terms), self._strings(self.words)
        self._spelled = np.concatenate([rows.ravel() for rows in self.spellings]).astype(np.uint32)
        counts = np.concatenate([np.full(len(rows), rows.shape[1]) for rows in self.spellings])
        self._firsts = np.concatenate([[0], np.cumsum(counts)]).astype(np.uint32)
        self._groups = np.cumsum([0, *map(len, self.spellings)])

    def near(self, queries: Sequence[str], reach: float, only_nearest: bool) -> dict[str, Near]:
        gold = self._terms, self._words, self._spelled, self._firsts, self._groups, len(self._alphabet) + 1
        return {
            query: _near(self._strings([query, *query.split(" ")]), *gold, reach, only_nearest)
            for query in dict.fromkeys(queries)
        }

    def _strings(self, texts: Sequence[str]) -> _Strings:
        points, lengths = _points(texts), np.array([len(text) for text in texts])
        codes = np.searchsorted(self._alphabet, points)
        codes[self._alphabet.take(codes, mode="clip") != points] = len(self._alphabet)
        starts = np.concatenate([[0], np.cumsum(lengths)])
        letters = _letter_counts(points, starts)
        return _Strings(codes.astype(np.uint32), starts, lengths.astype(np.float32), letters)


def _points(texts: Sequence[str]) -> Array:
    return np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)


@njit(cache=True, nogil=True)
def _letter_counts(points: Array, starts: Array) -> Array:
    letters = np.zeros((_LETTERS, len(starts) - 1), np.uint8)
    for i in range(len(starts) - 1):
        for point in points[starts[i] : starts[i + 1]]:
            letters[point % _LETTERS, i] = min(_MOST, letters[point % _LETTERS, i] + 1)
    return letters


@njit(cache=True, nogil=True)
def _near(
    query: _Strings,
    terms: _Strings,
    words: _Strings,
    spelled: Array,
    firsts: Array,
    groups: Array,
    alphabet: int,
    reach: float,
    only_nearest: bool,
) -> tuple[Array, Array]:
    """The query's first string is the term, and the others are its words."""
    by_words, rough = _rough_bounds(query, terms, words, spelled, firsts, groups)
    hopeful = _at_most(rough, reach + _ROUGH_SLACK)
    masks, blocks = _masks(query, alphabet)
    carries = np.empty(int(terms.lengths.max()), np.uint8)
    places, bounds, found = np.empty(len(hopeful), np.intp), np.empty(len(hopeful)), 0
    # The likeliest come first, as the nearest of them rules out most of the rest.
    band = rough[hopeful].min() + _FIRST_BAND if len(hopeful) else 0.0
    for low, high in ((-1.0, band), (band, 2.0)):
        for term in hopeful:
            if rough[term] > min(high, reach + _ROUGH_SLACK) or rough[term] <= low:
                continue
            by_string = _distance(query, 0, masks, blocks, terms, term, carries)
            if (by_string + by_words[term]) / 2 > reach + _ROUGH_SLACK:
                continue
            least = most = by_string
            own = spelled[firsts[term] : firsts[term + 1]]
            if len(own) > 1 or len(query.lengths) > 2:
                least, most = _word_distances(query, masks, blocks, words, own, carries)
            if (by_string + least) / 2 <= reach + SLACK:
                places[found], bounds[found] = term, (by_string + least) / 2
                found += 1
            if only_nearest:
                reach = min(reach, (by_string + most) / 2)
    return places[:found].copy(), bounds[:found].copy()


@njit(cache=True, nogil=True)
def _at_most(values: Array, most: float) -> Array:
    """As `flatnonzero`, but with no branch to mispredict."""
    places, found = np.empty(len(values), np.intp), np.uint64(0)
    for i in range(len(values)):
        places[found] = i
        found += np.uint64(values[i] <= most)
    return places[:found]


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def _rough_bounds(
    query: _Strings, terms: _Strings, words: _Strings, spelled: Array, firsts: Array, groups: Array
) -> tuple[Array, Array]:
    """Bound d_c and d_t by letters."""
    count = np.float32(len(query.lengths) - 1)
    best, rough = np.zeros(len(words.lengths), np.float32), np.zeros(len(terms.lengths), np.float32)
    for word in range(1, len(query.lengths)):
        _raise_to_likeness(best, query, word, words)
    _raise_to_likeness(rough, query, 0, terms)
    by_words, tops, one = np.zeros_like(rough), np.zeros_like(rough), np.float32(1)
    for group in range(len(groups) - 1):
        start, end = groups[group], groups[group + 1]
        own = spelled[firsts[start] : firsts[end]].reshape((end - start, -1))
        total, top, both = by_words[start:end], tops[start:end], rough[start:end]
        for place in range(own.shape[1]):
            for i in range(len(total)):
                likeness = best[own[i, place]]
                total[i], top[i] = total[i] + likeness, max(top[i], likeness)
        longer = max(count, np.float32(own.shape[1]))
        for i in range(len(total)):
            total[i] = one - min(total[i], count * top[i]) / longer
            both[i] = (one - both[i] + total[i]) * np.float32(0.5)
    return by_words, rough


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def _raise_to_likeness(best: Array, query: _Strings, which: int, gold: _Strings) -> None:
    """Raise `best` to the most that each gold string can be like one string of the query."""
    length, lengths = query.lengths[which], gold.lengths
    if length > _MOST:  # bytes cannot count its letters, so only its length tells
        for i in range(len(best)):
            best[i] = max(best[i], min(length, lengths[i]) / max(length, lengths[i]))
        return
    shared = np.zeros(len(best), np.uint8)
    for letter in range(_LETTERS):
        own, counts = query.letters[letter, which], gold.letters[letter]
        for i in range(len(best) if own else 0):
            shared[i] = shared[i] + (own if own < counts[i] else counts[i])
    for i in range(len(best)):
        best[i] = max(best[i], np.float32(shared[i]) / max(length, lengths[i]))


@njit(cache=True, nogil=True)
def _word_distances(
    query: _Strings, masks: Array, blocks: Array, words: _Strings, own: Array, carries: Array
) -> tuple[float, float]:
    """Bound d_c from both sides: by best partners, and by one pairing that is made greedily."""
    count = len(query.lengths) - 1
    best_of_own, taken = np.zeros(len(own)), np.zeros(len(own), np.bool_)
    hoped = paired = 0.0
    for word in range(1, count + 1):
        best, best_free, partner = 0.0, 0.0, -1
        for i in range(len(own)):
            likeness = 1 - _distance(query, word, masks, blocks, words, np.intp(own[i]), carries)
            best, best_of_own[i] = max(best, likeness), max(best_of_own[i], likeness)
            if likeness > best_free and not taken[i]:
                best_free, partner = likeness, i
        hoped, paired = hoped + best, paired + best_free
        if partner >= 0:
            taken[partner] = True
    longer = max(count, len(own))
    return 1 - min(hoped, best_of_own.sum()) / longer, 1 - paired / longer


@njit(cache=True, nogil=True)
def _masks(query: _Strings, alphabet: int) -> tuple[Array, Array]:
    """Return where each code stands in each block of 64 characters, and each string's first block."""
    blocks = np.zeros(len(query.starts), np.intp)
    for i in range(len(query.lengths)):
        blocks[i + 1] = blocks[i] + (query.starts[i + 1] - query.starts[i] + 63) // 64
    masks = np.zeros((blocks[-1], alphabet), np.uint64)
    for i in range(len(query.lengths)):
        for place, code in enumerate(query.codes[query.starts[i] : query.starts[i + 1]]):
            masks[blocks[i] + place // 64, code] |= np.uint64(1) << np.uint64(place % 64)
    return masks, blocks


@njit(cache=True, nogil=True, inline="always")
def _distance(
    query: _Strings, which: int, masks: Array, blocks: Array, gold: _Strings, other: int, carries: Array
) -> float:
    """Return d_s by Myers's bit vectors. A carry is 1 where a block's last row rises, 2 where it falls."""
    start, size = gold.starts[other], gold.starts[other + 1] - gold.starts[other]
    length, one = query.starts[which + 1] - query.starts[which], np.uint64(1)
    edits = 0
    for block in range(blocks[which], blocks[which + 1]):
        done = 64 * (block - blocks[which])
        last = np.uint64(min(63, length - done - 1))
        up, down, edits = ~np.uint64(0), np.uint64(0), length
        for i in range(np.uint64(size)):
            composite = np.uint64(carries[i]) if done else one
            rose, fell = composite & one, composite >> one
            equal = masks[block, gold.codes[np.uint64(start) + np.uint64(i)]]
            vertical = equal | down
            equal |= fell
            horizontal = (((equal & up) + up) ^ up) | equal
            rises, falls = down | ~(horizontal | up), up & horizontal
            plus, minus = (rises >> last) & one, (falls >> last) & one
            carries[i] = plus | (minus << one)
            edits += np.intp(plus) - np.intp(minus)
            rises, falls = (rises << one) | rose, (falls << one) | fell
            up, down = falls | ~(vertical | rises), rises & vertical
    return edits / max(length, size)
