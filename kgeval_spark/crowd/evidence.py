"""Find the part of a passage that speaks of a belief. Checkers and model judges read the same part."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

EXCERPT_CHARS = 600
GAP = " … "
_SENTENCES = 3
_MARKS = r"\u064b-\u065f\u0900-\u0963\u0970-\u0dff"
"""Arabic and Indic vowel signs are part of a word, though Python takes them for no letters."""
_WORD = re.compile(rf"(?:[^\W_]|[{_MARKS}])+")
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
"""Scripts in which a term may stand inside a longer run of letters."""
# A full stop after an initial or a title ends no sentence.
_END = re.compile(
    r"""(?<!\b[A-Z])(?<!\b[DMSJ][rt])(?<!\bMrs)[.!?]["'”’)\]]*\s+(?![a-z\d])"""  # noqa: RUF001
    r"|[\u3002\uff01\uff1f]|[\u061f\u06d4\u0964]\s+"
)
_COMMON = re.compile(r"an?|and|are|as|at|by|for|from|ha[ds]|his|her|in|is|it|of|on|that|the|to|was|who|with")
_STEM = 5

Span = tuple[int, int]


@dataclass(frozen=True)
class Passage:
    text: str
    excerpt: tuple[Span, ...]  # the sentences that matter most, in order
    mentions: tuple[tuple[int, int, int], ...]  # start, end, and 0 for the subject or 1 for the object
    fit: float  # how much of both terms the excerpt has

    @property
    def short(self) -> str:
        """The excerpt, with a mark wherever something is left out between its parts."""
        return GAP.join(self.text[start:end].strip() for start, end in self.excerpt)

    def pieces(self, span: Span) -> list[tuple[str, int | None]]:
        """Cut a span into texts, each with the term that it mentions, if any."""
        (at, last), found = span, list[tuple[str, int | None]]()
        for start, end, term in self.mentions:
            if start < last and end > at:
                found += [
                    (self.text[at:start], None),
                    (self.text[max(start, at) : (at := min(end, last))], term),
                ]
        return [piece for piece in (*found, (self.text[at:last], None)) if piece[0]]

    def marked(self, span: Span) -> str:
        return "".join(text if term is None else f"«{text}»" for text, term in self.pieces(span)).strip()


def texts_in(cells: Iterable[str]) -> list[str]:
    """Return the different passages. A cell is one, or a JSON array of several."""
    found: list[str] = []
    for cell in cells:
        several = None
        with suppress(ValueError, RecursionError):
            several = json.loads(cell) if cell.startswith("[") else None
        found += several if several is not None and all(isinstance(one, str) for one in several) else [cell]
    spaced = (" ".join(text.encode(errors="replace").decode().split()) for text in found)
    return list(dict.fromkeys(filter(None, spaced)))


def passages_about(texts: Iterable[str], ends: Sequence[str], statement: str) -> list[Passage]:
    """`ends` are the subject and the object as people read them. The best passage comes first."""
    return sorted((_passage(text, ends, statement) for text in texts), key=lambda one: -one.fit)


def _passage(text: str, ends: Sequence[str], statement: str) -> Passage:
    found = [_mentions(text, end) for end in ends]
    sentences, wanted, own = _sentences(text), _stems(statement), list(map(_stems, ends))

    def shares(span: Span) -> list[float]:
        """How much of each term, and of the whole statement, a sentence has."""
        stems = _stems(text[slice(*span)])
        named = [
            1.0 if _any_within(whole, span) else len(stems & term) / max(len(term), 1)
            for term, (whole, _) in zip(own, found, strict=True)
        ]
        return [*named, len(stems & wanted) / max(len(wanted), 1)]

    scores = {span: shares(span) for span in sentences}
    ranked = sorted(sentences, key=lambda span: -sum(scores[span]))
    # The best sentence may lack a term, as where it says "she", so the best one for each term comes next.
    for_each = [max(ranked, key=lambda span: scores[span][k]) for k in range(len(ends))]
    chosen: list[Span] = []
    for span in dict.fromkeys([ranked[0], *for_each, *(one for one in ranked if sum(scores[one]))]):
        fits = sum(end - start for start, end in (*chosen, span)) <= EXCERPT_CHARS
        if not chosen or (len(chosen) < _SENTENCES and (fits or span in for_each)):
            chosen.append(span)
    excerpt = _joined(sentences if len(text) <= EXCERPT_CHARS // 2 else chosen)
    marks = [(*span, k) for k, (whole, parts) in enumerate(found) for span in _joined([*whole, *parts], text)]
    return Passage(text, excerpt, _apart(marks), sum(map(max, zip(*map(scores.get, chosen), strict=True))))


def _sentences(text: str) -> list[Span]:
    """One that is longer than an excerpt, such as a table's text, is cut at spaces."""
    spans, start = [], 0
    for end in [*(match.end() for match in _END.finditer(text)), len(text)]:
        while end - start > EXCERPT_CHARS:
            cut = text.rfind(" ", start + EXCERPT_CHARS // 4, start + EXCERPT_CHARS // 2) + 1
            spans.append((start, start := cut or start + EXCERPT_CHARS // 2))
        if end > start:
            spans.append((start, start := end))
    return spans


def _mentions(text: str, term: str) -> tuple[list[Span], list[Span]]:
    """Return where the whole term stands, and where its words do if it never stands whole."""
    words = _WORD.findall(term[:EXCERPT_CHARS])
    if not words:
        return [], []
    pattern = r"[\W_]{0,3}".join(words)
    searched = text
    if not _UNSPACED.search(term):
        # Such a script ends another's word, as a space does. A class of its letters would be slow to compile.
        searched, letter = _UNSPACED.sub(" ", text), r"\w" if term.isascii() else rf"[\w{_MARKS}]"
        pattern = f"(?<!{letter}){pattern}(?!{letter})"
    if whole := [match.span() for match in re.finditer(pattern, searched, re.IGNORECASE)]:
        return whole, []
    stems = _stems(term)
    return [], [match.span() for match in _WORD.finditer(text) if _stem(match[0]) in stems]


def _stem(word: str) -> str:
    return word.lstrip("0") if word.isdigit() else word.casefold()[:_STEM]


def _stems(text: str) -> set[str]:
    words = (word for word in _WORD.findall(text) if len(word) > 1 and not _COMMON.fullmatch(word.lower()))
    return set(filter(None, map(_stem, words)))


def _any_within(spans: Sequence[Span], outer: Span) -> bool:
    """Whether one of the spans, which are in order, starts there."""
    return bisect_left(spans, outer[:1]) < bisect_left(spans, outer[1:])


def _joined(spans: Iterable[Span], text: str | None = None) -> tuple[Span, ...]:
    """Join the spans that touch or, given their text, that only a space parts."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and (start == joined[-1][1] or (text and text[joined[-1][1] : start] == " ")):
            start = joined.pop()[0]
        joined.append((start, end))
    return tuple(joined)


def _apart(marks: Iterable[tuple[int, int, int]]) -> tuple[tuple[int, int, int], ...]:
    """Where one term is part of the other, the longer mention is marked."""
    kept: list[tuple[int, int, int]] = []
    for mark in sorted(marks, key=lambda one: (one[0], -one[1])):
        if not kept or mark[0] >= kept[-1][1]:
            kept.append(mark)
    return tuple(kept)
