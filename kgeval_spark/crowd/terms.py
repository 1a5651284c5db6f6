"""Spell a belief's terms for people. What may be a value is left as it is."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote

from kgeval_spark.files.rdf import HUMP, literal_of

_WEB = re.compile(r"https?://([^/?#\s]+)(\S*)", re.IGNORECASE)
_ADDRESS = re.compile(r"(?i:mailto|tel|urn|doi|data|file|geo|javascript):\S*|[A-Za-z][\w+.-]*://\S*|_:\S+")
_PREFIXED = re.compile(r"[A-Za-z][\w.-]*:(?:([a-z]+):(?!_))?(\S+)")
_BRACKETED = re.compile(r"<#?([^<>\s]+)>")
_PAGE = re.compile(r"\?.|[/#]\Z|\.(html?|php|aspx?|pdf|jpe?g|png|gif|svg)(#|\Z)", re.IGNORECASE)
_CODE = re.compile(r"(?:[A-Z]{1,10}[_:-]?|[A-Za-z]{1,10}[_:-]?(?=\d{5}))?\d[\dA-Z._:-]*")
_TITLE = re.compile(r"(?<![^\W_])[^\W\d_a-z][^\W\d_A-Z]")  # a word with a capital
_CAMEL = re.compile(r"[a-z]{2,}(?:[A-Z][a-z]+)+")
_SHORT_WORDS = {"as", "at", "by", "in", "is", "of", "on", "or", "to", "us"}
_LOOSE_PREFIX = re.compile(r"\b(sub|super|pre|non) ")
_RUN_TOGETHER = re.compile(r"[a-z]{6,100}")


@dataclass(frozen=True)
class Phrase:
    text: str
    note: str = ""  # a literal's language or type, or the kind of thing that an id spells out
    is_kind: bool = False

    def __str__(self) -> str:
        return f"{self.text} ({self.note})" if self.note else self.text


def ends_of(triple: tuple[str, str, str], names: Mapping[str, str]) -> tuple[Phrase, Phrase]:
    """Return the subject and the object. Two terms that differ never read the same."""
    subject, predicate, object = triple
    first = Phrase(names[subject]) if names.get(subject) else _literal(subject) or _entity(subject)
    if object == subject:
        return first, first
    last = Phrase(names[object]) if names.get(object) else _object(subject, predicate, object)
    if str(first) != str(last):
        return first, last
    return _with_term(first, subject), _with_term(last, object)


@lru_cache(maxsize=4096)
def words_of(predicate: str, label: str, kind: str) -> tuple[str, ...]:
    """Return the words of a predicate's `label`, or of its id, which may begin with its subject's `kind`."""
    if label.strip():
        return words_of(label, "", kind) if _CAMEL.fullmatch(label) else tuple(label.split())
    if " " in predicate:
        return tuple(predicate.split()) or (predicate,)
    # A path of properties, as in Freebase, keeps the last name of each step.
    steps = [_last_name(step) for step in predicate.strip("<>").split("./")]
    name = "_/_".join(dict.fromkeys(steps))
    if _CODE.fullmatch(name):
        return (name,)
    words = HUMP.sub(" ", name).replace("_", " ").split()
    if words == [name]:
        joined = kind.replace(" ", "")
        known = " " in kind and name.startswith(joined) and len(name) > len(joined) + 2
        words = [*kind.split(), *_split(name.removeprefix(joined))] if known else _split(name)
    shouted = name.isupper() and len(name) > 4
    return tuple(w.lower() if shouted or w == "A" or not w.isupper() else w for w in words) or (predicate,)


def _object(subject: str, predicate: str, term: str) -> Phrase:
    """Nothing marks a plain string, so an object counts as an id only if it is spelled as the subject is."""
    if literal := _literal(term):
        return literal
    if web := _WEB.fullmatch(term):
        hosts = {match[1] for match in map(_WEB.fullmatch, (subject, predicate)) if match}
        return _entity(term) if web[1] in hosts else Phrase(term)
    if _ADDRESS.fullmatch(term) or term.startswith("<<("):
        return Phrase(term)
    if _BRACKETED.fullmatch(term) and _BRACKETED.fullmatch(subject):
        return _entity(term)
    if _PREFIXED.fullmatch(term):
        alike = _PREFIXED.fullmatch(subject) and not _ADDRESS.fullmatch(subject) and term[0].islower()
        return _entity(term) if alike else Phrase(term)
    if any(form.fullmatch(other) for form in (_PREFIXED, _BRACKETED) for other in (subject, predicate)):
        return Phrase(f"“{term}”")
    is_title = _TITLE.search(term) and not re.search(r"[\s@/\\]|\.[a-z]{2,4}\Z", term)
    return _entity(term) if is_title and " " not in subject else Phrase(term)


def _literal(term: str) -> Phrase | None:
    text, language, datatype = literal_of(term)
    return None if text == term else Phrase(f"“{text}”", language or _last_name(datatype))


def _entity(term: str) -> Phrase:
    name, kind = term, ""
    if web := _WEB.fullmatch(term):
        if _PAGE.search(web[2]) or not web[2]:
            return Phrase(term)
        name = _unescaped(_name_in(web[2]))
    elif _ADDRESS.fullmatch(term) or " " in term or term.startswith("/"):
        return Phrase(term)
    elif bracketed := _BRACKETED.fullmatch(term):
        name = bracketed[1]
    elif (prefixed := _PREFIXED.fullmatch(term)) and (prefixed[1] or not _CODE.fullmatch(prefixed[2])):
        name, kind = _unescaped(prefixed[2]), " ".join(_split(prefixed[1] or ""))
    text = name if _CODE.fullmatch(name) else " ".join(name.replace("_", " ").split())
    return Phrase(text or term, kind, bool(kind))


def _name_in(path: str) -> str:
    """A name may hold slashes (AC/DC), and a number means nothing without the step before it."""
    path, _, fragment = path.partition("#")
    if fragment and fragment not in ("this", "me", "id", "it"):
        return fragment
    steps = path.strip("/").split("/")
    last = len(steps) - 1 - steps[-1].isdigit()
    start = next((i for i, step in enumerate(steps) if step != step.lower()), last)
    return "/".join(steps[max(0, min(start, last)) :])


def _last_name(term: str) -> str:
    name = re.split("[/#:]", term.rstrip("/#:"))[-1]
    return term if name.isdigit() else _unescaped(name)


def _unescaped(name: str) -> str:
    with suppress(UnicodeDecodeError):
        if (text := unquote(name, errors="strict")).isprintable():
            return text
    return name


@lru_cache(maxsize=4096)
def _split(word: str) -> list[str]:
    """Part words that were run together, unless that leaves scraps, as it does of a rare word."""
    if not _RUN_TOGETHER.fullmatch(word):
        return [word]
    import wordninja  # type: ignore[import-untyped]  # noqa: PLC0415 (it loads its dictionary)

    parts = _LOOSE_PREFIX.sub(r"\1", " ".join(wordninja.split(word))).split()
    return parts if parts[-1] != "is" and all(len(p) > 2 or p in _SHORT_WORDS for p in parts) else [word]


def _with_term(phrase: Phrase, term: str) -> Phrase:
    return phrase if phrase.text == term else Phrase(phrase.text, term)
