"""Match the names in rules and ontologies to the graph's."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from kgeval_spark.files.rdf import OWL, RDF, RDFS, XSD, is_node, literal_of
from kgeval_spark.rules.model import Atom, Rule, Term

KNOWN_PREFIXES = {
    "dbo": "http://dbpedia.org/ontology/",
    "dbp": "http://dbpedia.org/property/",
    "dbr": "http://dbpedia.org/resource/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "dcterms": "http://purl.org/dc/terms/",
    "schema": "http://schema.org/",
    "rdf": RDF,
    "rdfs": RDFS,
    "xsd": XSD,
    "owl": OWL,
    "geo": "http://www.w3.org/2003/01/geo/wgs84_pos#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "wd": "http://www.wikidata.org/entity/",
    "wdt": "http://www.wikidata.org/prop/direct/",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "yago": "http://yago-knowledge.org/resource/",
}
_EQUAL, _SAME_IRI, _SAME_LOCAL, _SAME_LETTERS = range(4)
"""How far apart two spellings of one name are."""
_PREFIXED = re.compile(r"([\w.-]*):(?!//)(\S+)")


class _Name(NamedTuple):
    written: str
    iri: str | None  # if it is written in full, or its prefix is known
    prefix: str | None  # if that is not known
    local: str

    @property
    def letters(self) -> str:
        return re.sub(r"[\s_-]", "", self.local).casefold()


def match_names(
    ours: Iterable[str], theirs: Iterable[str], prefixes: Mapping[str, str]
) -> dict[str, list[str]]:
    """Return the graph's names, `theirs`, for each of the ontology's that it has, the nearest first.

    Where a namespace is not known, the local names decide, unless that leaves a choice between two things.
    """
    known = KNOWN_PREFIXES | dict(prefixes)
    index, claims = defaultdict[str, list[_Name]](list), defaultdict[str, list[tuple[int, _Name]]](list)
    for name in (_parsed(one, known) for one in ours):
        index[name.letters].append(name)
    for name in (_parsed(one, known) for one in theirs):
        near = [
            (far, one) for one in index.get(name.letters, ()) if (far := _distance(name, one)) is not None
        ]
        for far, one in _unambiguous(near, _SAME_LOCAL):
            claims[one.written].append((far, name))
    kept = {one: _unambiguous(near, _SAME_LETTERS) for one, near in claims.items()}
    return {one: [name.written for _, name in near] for one, near in kept.items() if near}


def letters_of(name: str) -> str:
    """Return what all spellings of a name have in common."""
    return _parsed(name, KNOWN_PREFIXES).letters


def spellings_of(term: str, prefixes: Mapping[str, str]) -> set[str]:
    """Return the ways in which a table may have one of an ontology's terms."""
    if not is_node(term):
        return {term, literal_of(term).text}
    known = (KNOWN_PREFIXES | dict(prefixes)).items()
    short = {f"{prefix}:{term.removeprefix(space)}" for prefix, space in known if term.startswith(space)}
    return {term, _parsed(term, {}).local, *short}


def fit_names(rules: Sequence[Rule], predicates: Collection[str]) -> list[Rule]:
    """Miners are often fed `<name>` for `name`. Drop the brackets if the graph's predicates lack them."""
    used = {atom.predicate for rule in rules for atom in rule.atoms}
    added = any(name not in predicates and _bare(name) in predicates for name in used)
    if added and all(_bare(name) == name for name in predicates):
        return [_bare_rule(rule) for rule in rules]
    return list(rules)


def _parsed(written: str, prefixes: Mapping[str, str]) -> _Name:
    name = _bare(written)
    if (found := _PREFIXED.fullmatch(name)) and found[1] not in prefixes:
        return _Name(written, None, found[1], re.split("[/#:]", found[2])[-1] or found[2])
    if not (found or "://" in name):
        return _Name(written, None, None, name.removeprefix("#"))
    iri = prefixes[found[1]] + found[2] if found else name
    return _Name(written, iri.replace("https://", "http://", 1), None, re.split("[/#:]", iri)[-1] or iri)


def _distance(one: _Name, other: _Name) -> int | None:
    """Both have the same letters. Return None if they are known to be different things."""
    if one.written == other.written:
        return _EQUAL
    if one.iri and other.iri:
        return _SAME_IRI if one.iri == other.iri else None
    if one.prefix is not None and other.prefix is not None:
        return _SAME_IRI if _bare(one.written) == _bare(other.written) else None
    # Nobody gives these namespaces another prefix, and many vocabularies have a `type` or a `label`.
    if (one.prefix or other.prefix) and (one.iri or other.iri or "").startswith((RDF, RDFS, OWL, XSD)):
        return None
    return _SAME_LOCAL if one.local == other.local else _SAME_LETTERS


def _unambiguous(near: list[tuple[int, _Name]], furthest: int) -> list[tuple[int, _Name]]:
    """Keep the nearest if they are one thing, and the others that are no further than this from those."""

    def alike(one: _Name, other: _Name) -> bool:
        return (far := _distance(one, other)) is not None and far <= furthest

    near = sorted(near, key=lambda pair: (pair[0], pair[1].written))
    nearest = [name for far, name in near if far == near[0][0]]
    if not all(alike(*pair) for pair in combinations(nearest, 2)):
        return []
    kept = [pair for pair in near if all(alike(pair[1], name) for name in nearest)]
    one_thing = all(alike(a[1], b[1]) for a, b in combinations(kept, 2))
    return kept if one_thing else near[: len(nearest)]


def _bare_rule(rule: Rule) -> Rule:
    def term(term: Term) -> Term:
        return replace(term, name=_bare(term.name))

    head, *body = (Atom(_bare(a.predicate), term(a.subject), term(a.object), a.negated) for a in rule.atoms)
    return replace(
        rule, body=tuple(body), head=head, unequal=tuple((term(a), term(b)) for a, b in rule.unequal)
    )


def _bare(name: str) -> str:
    return name[1:-1] if name.startswith("<") and name.endswith(">") else name
