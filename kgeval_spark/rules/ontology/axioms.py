"""What an ontology says, as rules."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from kgeval_spark.files.rdf import OWL, RDF, RDFS, XSD
from kgeval_spark.rules.model import Atom, Rule, Term

SAYS_NOTHING = (
    *(RDF, XSD, RDFS + "Literal", RDFS + "Resource", OWL + "Thing", OWL + "real", OWL + "rational"),
    *("rdf:", "xsd:", "rdfs:Literal", "rdfs:Resource", "owl:Thing", "owl:real", "owl:rational"),
)
"""No belief gives a literal its type, and everything is a Thing."""
_TOP_PROPERTIES = (OWL + "top", "owl:top")

X, Y, Z = (Term(name, True) for name in "XYZ")


class Kind(Enum):
    DOMAIN = auto()
    RANGE = auto()
    SUBCLASS = auto()
    DISJOINT_CLASS = auto()
    SUBPROPERTY = auto()
    DISJOINT_PROPERTY = auto()
    INVERSE = auto()
    ASYMMETRIC = auto()
    TRANSITIVE = auto()
    FUNCTIONAL = auto()
    INVERSE_FUNCTIONAL = auto()


class Axiom(NamedTuple):
    """It runs one way, from `first` to `second`. A symmetric property is its own inverse."""

    kind: Kind
    first: str
    second: str


def both_ways(kind: Kind, first: str, second: str) -> list[Axiom]:
    return [Axiom(kind, first, second), Axiom(kind, second, first)]


def rules_of(axioms: Sequence[Axiom], type_predicate: str) -> Iterator[Rule]:
    related: dict[Kind, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for kind, first, second in axioms:
        related[kind][first].append(second)

    def typed(term: Term, name: str, negated: bool = False) -> Atom:
        return Atom(type_predicate, term, Term(name, False), negated)

    @cache
    def ruled_out(name: str) -> list[str]:
        disjoint = related[Kind.DISJOINT_CLASS]
        wider = with_superclasses(name, related[Kind.SUBCLASS]) if disjoint else ()
        return [other for one in wider for other in disjoint.get(one, ())]

    for axiom in axioms:
        kind, first, second = axiom
        of_a_class = kind in (Kind.DOMAIN, Kind.RANGE, Kind.SUBCLASS, Kind.DISJOINT_CLASS)
        if second.startswith(SAYS_NOTHING if of_a_class else _TOP_PROPERTIES):
            continue
        if kind in (Kind.DOMAIN, Kind.RANGE):
            end, body = X if kind is Kind.DOMAIN else Y, (Atom(first, X, Y),)
            yield Rule(1.0, body, typed(end, second))
            # Rules tie only beliefs that exist, and a wrongly typed term lacks the expected type.
            yield from (Rule(1.0, body, typed(end, other, negated=True)) for other in ruled_out(second))
        elif kind in (Kind.SUBCLASS, Kind.DISJOINT_CLASS):
            yield Rule(1.0, (typed(X, first),), typed(X, second, kind is Kind.DISJOINT_CLASS))
        else:
            yield _property_rule(axiom)


def _property_rule(axiom: Axiom) -> Rule:
    kind, p, q = axiom
    if kind is Kind.TRANSITIVE:
        return Rule(1.0, (Atom(p, X, Y), Atom(p, Y, Z)), Atom(p, X, Z))
    head, unequal = {
        Kind.SUBPROPERTY: (Atom(q, X, Y), ()),
        Kind.DISJOINT_PROPERTY: (Atom(q, X, Y, negated=True), ()),
        Kind.INVERSE: (Atom(q, Y, X), ()),
        Kind.ASYMMETRIC: (Atom(p, Y, X, negated=True), ()),
        Kind.FUNCTIONAL: (Atom(p, X, Z, negated=True), ((Y, Z),)),
        Kind.INVERSE_FUNCTIONAL: (Atom(p, Z, Y, negated=True), ((X, Z),)),
    }[kind]
    return Rule(1.0, (Atom(p, X, Y),), head, unequal)


def with_superclasses(name: str, parents: Mapping[str, list[str]]) -> Iterator[str]:
    waiting, seen = [name], {name}
    while waiting:
        yield (current := waiting.pop())
        waiting += [parent for parent in parents.get(current, ()) if parent not in seen]
        seen.update(parents.get(current, ()))
