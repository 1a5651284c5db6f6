"""Tune classes: split each over the concepts that it matches, and merge the pieces that a concept gets."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from kgeval_spark.errors import KgevalError
from kgeval_spark.scoring.hierarchy import Concepts, Hierarchy
from kgeval_spark.scoring.parallel import Spread
from kgeval_spark.scoring.tuning import Tuned

MAX_SHARED_LABELS = 2_000_000
"""Counted once for each class and concept that have the label. It bounds the pieces."""
_BLOCK = 2000
_ONE = Fraction(1)
Labels = frozenset[str]


class _Candidate(NamedTuple):
    concept: str
    fm: Fraction
    similarity: Fraction  # to the central concept, which is the first candidate


class _Piece(NamedTuple):
    labels: Labels
    candidate: _Candidate
    relevance: Fraction


def fm(a: Labels, b: Labels) -> Fraction:
    return Fraction(2 * len(a & b), len(a) + len(b))


class ClassMatching:
    def __init__(
        self, classes: Concepts, gold: Concepts, candidates: Mapping[Labels, list[_Candidate]]
    ) -> None:
        self._classes, self._gold = {key: classes[key].labels for key in sorted(classes)}, gold
        self._candidates: dict[str, list[_Candidate]] = {}
        self._copies: dict[str, int] = {}  # how many earlier classes have the same labels
        seen = Counter[Labels]()
        for key, labels in self._classes.items():
            found, copy = candidates[labels], seen[labels]
            if found and found[0].fm == 1:  # each equal class takes the next equal concept, while one is left
                found = [found[copy if copy < len(found) else 0]]
            self._candidates[key], self._copies[key] = found, copy
            seen[labels] += 1

    def tuned(self, tau: Fraction) -> Tuned:
        tuned, sent = Tuned(len(self._gold)), defaultdict(list)
        for key, labels in self._classes.items():
            pieces = self._pieces(key, tau)
            for piece in pieces:
                sent[piece.candidate.concept].append(piece.relevance)
            if pieces:
                tuned.claim(pieces[0].candidate.concept, pieces[0].candidate.fm)
            else:
                tuned.spurious.append((labels, self._copies[key]))
        tuned.relevance = {
            concept: sum(scores, Fraction(0)) / len(scores) for concept, scores in sent.items()
        }
        return tuned

    def rows(self, tau: Fraction) -> Iterator[dict[str, Any]]:
        pieces = {key: self._pieces(key, tau) for key in self._classes}
        sent = Counter(piece.candidate.concept for some in pieces.values() for piece in some)
        for key, some in pieces.items():
            for piece in some:
                concept, whole, _ = piece.candidate
                unsplit = "exact" if whole == 1 else "merged" if sent[concept] > 1 else "near"
                yield self._row("split" if len(some) > 1 else unsplit, key, concept, piece)
        yield from (self._row("spurious", key, None, None) for key, some in pieces.items() if not some)
        yield from (self._row("missed", None, key, None) for key in sorted(self._gold) if key not in sent)

    def _pieces(self, key: str, tau: Fraction) -> list[_Piece]:
        labels, least = self._classes[key], 1 - tau
        matched = [one for one in self._candidates[key] if one.fm > least or one.fm == 1]
        if len(matched) < 2:
            return [_Piece(labels, one, one.fm) for one in matched]
        theirs = [self._gold[one.concept].labels for one in matched]
        unmatched = labels.difference(*theirs)
        parts = [labels & concept | unmatched for concept in theirs]
        return [
            _Piece(part, one, fm(part, concept) * one.similarity)
            for part, one, concept in zip(parts, matched, theirs, strict=True)
        ]

    def _row(self, status: str, key: str | None, concept: str | None, piece: _Piece | None) -> dict[str, Any]:
        theirs = None if concept is None else self._gold[concept].labels
        own = piece.labels if piece else None if key is None else self._classes[key]
        return {
            "status": status,
            "class": key,
            "labels": "|".join(sorted(own)) if own else None,
            "gold_class": concept,
            "gold_labels": "|".join(sorted(theirs)) if theirs else None,
            "distance": float(1 - fm(own, theirs)) if own and theirs else None,
            "similarity": float(piece.candidate.similarity) if piece else None,
            "relevance": float(piece.relevance) if piece else 0.0,
        }


class _ClassSearch:
    def __init__(self, gold: Concepts, hierarchy: Hierarchy) -> None:
        self._gold, self._hierarchy = gold, hierarchy
        self._equal, self._having = dict[Labels, list[str]](), dict[str, list[str]]()
        for key in sorted(gold):
            self._equal.setdefault(gold[key].labels, []).append(key)
            for label in gold[key].labels:
                self._having.setdefault(label, []).append(key)

    def __call__(self, block: Sequence[Labels]) -> list[list[_Candidate]]:
        return list(map(self._candidates, block))

    def check_size(self, classes: Sequence[Labels]) -> None:
        uses = Counter(label for labels in classes if labels not in self._equal for label in labels)
        shared = Counter({label: count * len(self._having.get(label, ())) for label, count in uses.items()})
        if shared.total() > MAX_SHARED_LABELS:
            [(commonest, _)] = shared.most_common(1)
            raise KgevalError(
                f"Classes and concepts share a label {shared.total():,} times, and the most is "
                f"{MAX_SHARED_LABELS:,}. Remove labels that many have, such as {commonest!r}."
            )

    def _candidates(self, labels: Labels) -> list[_Candidate]:
        if labels in self._equal:
            return [_Candidate(key, _ONE, _ONE) for key in self._equal[labels]]
        keys = {key for label in labels for key in self._having.get(label, ())}
        scores = {key: fm(labels, self._gold[key].labels) for key in sorted(keys)}
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        similarities = self._hierarchy.similarities(ranked[0], ranked) if ranked else []
        return [_Candidate(key, scores[key], one) for key, one in zip(ranked, similarities, strict=True)]


def match_classes(
    outputs: Mapping[str, Concepts], gold: Concepts, hierarchy: Hierarchy, spread: Spread
) -> dict[str, ClassMatching]:
    search = _ClassSearch(gold, hierarchy)
    every = [one.labels for classes in outputs.values() for one in classes.values()]
    search.check_size(every)
    distinct = list(dict.fromkeys(every))
    blocks = [distinct[i : i + _BLOCK] for i in range(0, len(distinct), _BLOCK)]
    found = (candidates for block in spread(search, blocks) for candidates in block)
    candidates = dict(zip(distinct, found, strict=True))
    return {name: ClassMatching(classes, gold, candidates) for name, classes in outputs.items()}
