"""The axioms of an RDFS or OWL ontology."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Any
from xml.parsers import expat

from pyoxigraph import NamedNode, Quad, RdfFormat, parse

from kgeval_spark.errors import InputError
from kgeval_spark.identity import RDF_TYPE
from kgeval_spark.progress import log
from kgeval_spark.rules.ontology.axioms import OWL, RDF, RDFS, Axiom, Kind, both_ways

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
_OF_LITERALS = (NamedNode(RDFS + "Datatype"), NamedNode(OWL + "DatatypeProperty"))


def read_owl(text: str, syntax: str, base: str, source: str) -> Iterator[Axiom]:
    quads = _parsed(text, getattr(RdfFormat, syntax), base, source)
    literal = {q.subject for q in quads if q.object in _OF_LITERALS and q.predicate.value == RDF_TYPE}
    left_out: Counter[str] = Counter()
    for kind, mutual, first, second in _statements(quads, left_out):
        if not (isinstance(first, NamedNode) and isinstance(second, NamedNode)):
            left_out["about an unnamed class or property"] += 1
        elif first.value.startswith("file:") or second.value.startswith("file:"):
            left_out["with a relative IRI and no base"] += 1
        elif kind is not Kind.RANGE or not {first, second} & literal:
            axiom = Axiom(kind, first.value, second.value)
            yield from both_ways(*axiom) if mutual else [axiom]
    if reasons := ", ".join(f"{count:,} {reason}" for reason, count in left_out.items()):
        log.warning("%s: axioms left out: %s.", source, reasons)


def _parsed(text: str, syntax: RdfFormat, base: str, source: str) -> list[Quad]:
    try:
        if syntax == RdfFormat.RDF_XML:
            # Oxigraph takes a document that is cut short.
            expat.ParserCreate().Parse(text, True)
        return list(parse(text, syntax, base_iri=base))
    except (SyntaxError, expat.ExpatError) as error:
        cause = f"this is not {syntax} ({error}). Save it whole as Turtle or RDF/XML, declared as UTF-8."
        raise InputError(source, cause, error.lineno) from None


def _statements(quads: Iterable[Quad], left_out: Counter[str]) -> Iterator[tuple[Kind, bool, Any, Any]]:
    values: dict[str, dict[Any, Any]] = defaultdict(dict)
    groups = []
    for quad in quads:
        subject, predicate, object = quad.subject, quad.predicate.value, quad.object
        values[predicate][subject] = object
        of_type = object.value if predicate == RDF_TYPE and isinstance(object, NamedNode) else ""
        if kind := _ONE_WAY.get(predicate) or _BOTH_WAYS.get(predicate):
            yield kind, predicate in _BOTH_WAYS, subject, object
        elif of_type in _TRAITS:
            yield _TRAITS[of_type], False, subject, subject
        elif of_type in _GROUPS:
            groups.append((_GROUPS[of_type], subject))
        elif of_type in _UNUSED_TRAITS:
            left_out["owl:" + of_type.removeprefix(OWL)] += 1
        elif predicate in _UNUSED or (predicate in _DEFINITIONS and isinstance(subject, NamedNode)):
            left_out["owl:" + predicate.removeprefix(OWL)] += 1
    for kind, group in groups:
        members, cell = {}, values[OWL + "members"].get(group)
        while cell in values[RDF + "first"] and cell not in members:
            members[cell], cell = values[RDF + "first"][cell], values[RDF + "rest"].get(cell)
        yield from ((kind, True, *pair) for pair in combinations(members.values(), 2))
