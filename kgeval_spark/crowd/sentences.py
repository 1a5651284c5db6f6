"""Say a belief by its predicate's template, or in English where its words fix the direction, or else plainly.

"X has subpart Y" and "X is subpart of Y" are opposites, and a bare "discovered" may be active or passive. A
checker judges what they read, so no word is added or dropped that could turn a belief around.
"""

import re
from collections.abc import Mapping, Sequence

from kgeval_spark.crowd.terms import Phrase, ends_of, words_of
from kgeval_spark.files.location import Location
from kgeval_spark.files.small import read_rows
from kgeval_spark.identity import NEGATION, RDF_TYPE, encode_term

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_PARTS = ("subject", "predicate", "object")


def _any_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PREPOSITIONS = _any_of("about after against as at before by for from in into of on to under with within")
_AUXILIARIES = _any_of("is are was were has have had can must does did")
# With a preposition after them, these need an "is" or a "was", where "acted in" and "died in" do not.
_STATES = _any_of(
    "active affiliated associated based connected derived expressed found headquartered involved known "
    "located made married named present related same similar situated used"
)
_EVENTS = _any_of("born buried educated established formed founded published released written")
# Endings do not tell these from plural nouns, as in "links to" or "years in".
_VERBS = _any_of(
    "appears belongs coaches competes comes consists contributes depends derives flows interacts leads lies "
    "lives occurs participates plays refers serves studies teaches works writes"
)


def sentence(
    triple: tuple[str, str, str], names: Mapping[str, str], templates: Mapping[str, str], between: str = " | "
) -> str:
    """`between` parts the terms of a belief whose predicate makes no sentence."""
    if triple[1].startswith(NEGATION) and triple[1] not in templates:
        asserted = triple[0], triple[1].removeprefix(NEGATION), triple[2]
        return f"It is not the case that: {sentence(asserted, names, templates, between)}"
    subject, object = ends_of(triple, names)
    parts = dict(
        zip(_PARTS, (str(subject), " ".join(_words(triple[1], names, subject)), str(object)), strict=True)
    )
    if template := templates.get(triple[1]):
        return _PLACEHOLDER.sub(lambda match: parts.get(match[1], match[0]), template)
    if (link := _link(triple, names)) is None:
        return between.join(parts.values())
    text = f"{subject}{link} {object}"
    return text if text.endswith((".", "!", "?", ".”")) else f"{text}."


def draft_template(triple: tuple[str, str, str], names: Mapping[str, str]) -> str:
    """Return a template that words this belief as it is worded without one."""
    link = _link(triple, names)
    return (
        "{subject} | {predicate} | {object}"
        if link is None or "{" in link
        else f"{{subject}}{link} {{object}}."
    )


def read_templates(location: Location) -> dict[str, str]:
    """Read a table of `predicate` and `template`."""
    found: dict[str, tuple[str, int | None]] = {}
    for row in read_rows(location, [("predicate", "template")]):
        predicate, template = encode_term(row.cells["predicate"]), row.cells["template"]
        if not predicate:
            raise row.error("the predicate is empty. Fill it in, or remove the row.")
        used = _PLACEHOLDER.findall(template)
        if unknown := [name for name in used if name not in _PARTS]:
            raise row.error(
                f"{{{unknown[0][:60]}}} is no placeholder. Use {{subject}}, {{object}} or {{predicate}}."
            )
        if missing := [f"{{{part}}}" for part in ("subject", "object") if part not in used]:
            raise row.error(f"the template lacks {' and '.join(missing)}. It must show both ends.")
        earlier, line = found.setdefault(predicate, (template, row.line))
        if earlier != template:
            place = f"line {line}" if line else "an earlier row"
            raise row.error(f"{place} gives this predicate another template. Keep one.")
    return {predicate: template for predicate, (template, _) in found.items()}


def _words(predicate: str, names: Mapping[str, str], subject: Phrase) -> tuple[str, ...]:
    return words_of(predicate, names.get(predicate, ""), subject.note if subject.is_kind else "")


def _link(triple: tuple[str, str, str], names: Mapping[str, str]) -> str | None:
    """Return what stands between the ends. A kind that both an id and the predicate spell is said once."""
    if triple[1] in (RDF_TYPE, "rdf:type"):
        return " is of type"
    subject, object = ends_of(triple, names)
    words = list(_words(triple[1], names, subject))
    if subject.is_kind:
        words = words[_overlap(words[:-1], subject.note.split()) :]
    if object.is_kind:
        rest = words[: len(words) - _overlap(words[::-1], object.note.split()[::-1])]
        words = rest if rest and rest[-1] in _PREPOSITIONS else words
    auxiliary = _auxiliary([word.lower() for word in words])
    return None if auxiliary is None else " ".join(["", *auxiliary, *words])


def _overlap(words: Sequence[str], kind: Sequence[str]) -> int:
    """Count the first words that are words of the kind."""
    return next((i for i, word in enumerate(words) if word not in kind), len(words))


def _auxiliary(words: Sequence[str]) -> list[str] | None:
    """Return the words that make a sentence of a predicate, or None if its own leave the direction open."""
    first = words[0]
    if first in _AUXILIARIES:
        return [] if len(words) > 1 else None
    if len(words) != 2 or words[1] not in _PREPOSITIONS:
        return None
    if first in _EVENTS:
        return ["was"]
    past = first.endswith("ed") and not first.endswith("eed") and len(first) > 3
    if first in _STATES or (past and words[1] == "by"):
        return ["is"]
    return [] if past or first in _VERBS else None
