"""The axioms of an RDFS or OWL ontology."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from kgeval_spark.files.rdf import OWL, RDF, RDFS, XSD, is_node
from kgeval_spark.identity import RDF_TYPE
from kgeval_spark.progress import log
from kgeval_spark.rules.ontology.axioms import Axiom, Kind, both_ways

_ONE_WAY = {
    RDFS + "domain": Kind.DOMAIN,
    RDFS + "range": Kind.RANGE,
    RDFS + "subClassOf": Kind.SUBCLASS,
    RDFS + "subPropertyOf": Kind.SUBPROPERTY,
}
_BOTH_WAYS = {
    OWL + "equivalentClass": Kind.SUBCLASS,
    OWL + "equivalentProperty": Kind.SUBPROPERTY,
    OWL + "inverseOf": Kind.INVERSE,
    OWL + "disjointWith": Kind.DISJOINT_CLASS,
    OWL + "propertyDisjointWith": Kind.DISJOINT_PROPERTY,
}
_TRAITS = {
    OWL + "SymmetricProperty": Kind.INVERSE,
    OWL + "AsymmetricProperty": Kind.ASYMMETRIC,
    OWL + "TransitiveProperty": Kind.TRANSITIVE,
    OWL + "FunctionalProperty": Kind.FUNCTIONAL,
    OWL + "InverseFunctionalProperty": Kind.INVERSE_FUNCTIONAL,
}
_GROUPS = {
    OWL + "AllDisjointClasses": Kind.DISJOINT_CLASS,
    OWL + "AllDisjointProperties": Kind.DISJOINT_PROPERTY,
}
_UNUSED = {OWL + name for name in ("imports", "propertyChainAxiom", "disjointUnionOf", "hasKey")}
_UNUSED_TRAITS = {OWL + "ReflexiveProperty", OWL + "IrreflexiveProperty"}
_DEFINITIONS = {OWL + name for name in ("unionOf", "intersectionOf", "complementOf", "oneOf")}
_OF_LITERALS = (RDFS + "Datatype", OWL + "DatatypeProperty")


def read_owl(source: str, statements: Sequence[Sequence[str]]) -> Iterator[Axiom]:
    literal = {s for s, p, o in statements if p == RDF_TYPE and o in _OF_LITERALS}
    left_out: Counter[str] = Counter()
    for kind, mutual, first, second in _pairs(statements, left_out):
        if not (_is_named(first) and _is_named(second)):
            left_out["about an unnamed class or property"] += 1
        elif any(term.startswith(("<", "file:")) for term in (first, second)):
            left_out["with a relative IRI and no base"] += 1
        elif kind is not Kind.RANGE or second.startswith(XSD) or not {first, second} & literal:
            axiom = Axiom(kind, first, second)
            yield from both_ways(*axiom) if mutual else [axiom]
    if reasons := ", ".join(f"{count:,} {reason}" for reason, count in sorted(left_out.items())):
        log.warning("%s: axioms left out: %s.", source, reasons)


def _is_named(term: str) -> bool:
    return is_node(term) and not term.startswith(("_:", "<<"))


def _pairs(
    statements: Iterable[Sequence[str]], left_out: Counter[str]
) -> Iterator[tuple[Kind, bool, str, str]]:
    values: dict[str, dict[str, str]] = defaultdict(dict)
    groups = []
    for subject, predicate, object in statements:
        values[predicate][subject] = object
        of_type = object if predicate == RDF_TYPE else ""
        if kind := _ONE_WAY.get(predicate) or _BOTH_WAYS.get(predicate):
            yield kind, predicate in _BOTH_WAYS, subject, object
        elif of_type in _TRAITS:
            yield _TRAITS[of_type], False, subject, subject
        elif of_type in _GROUPS:
            groups.append((_GROUPS[of_type], subject))
        elif of_type in _UNUSED_TRAITS:
            left_out["owl:" + of_type.removeprefix(OWL)] += 1
        elif predicate in _UNUSED or (predicate in _DEFINITIONS and _is_named(subject)):
            left_out["owl:" + predicate.removeprefix(OWL)] += 1
    for kind, group in groups:
        members, cell = {}, values[OWL + "members"].get(group, "")
        while cell in values[RDF + "first"] and cell not in members:
            members[cell], cell = values[RDF + "first"][cell], values[RDF + "rest"].get(cell, "")
        yield from ((kind, True, *pair) for pair in combinations(members.values(), 2))
