"""Read ontology files: RDFS, OWL, SHACL and tables."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product
from typing import Any

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.formats.registry import RDF_FORMATS, format_in
from kgeval_spark.files.location import Location
from kgeval_spark.files.ontologies import ontology_statements
from kgeval_spark.files.rdf import XSD
from kgeval_spark.files.small import read_rows
from kgeval_spark.files.text import ending_of, opened
from kgeval_spark.identity import encode_term
from kgeval_spark.progress import log
from kgeval_spark.rules.limits import MAX_RULES
from kgeval_spark.rules.model import Rule
from kgeval_spark.rules.ontology.allowed_types import read_allowed_types, type_columns
from kgeval_spark.rules.ontology.axioms import SAYS_NOTHING, Axiom, Kind, rules_of
from kgeval_spark.rules.ontology.constraints import Combined, Constraint, OfClass, OfDatatype, ValueConstraint
from kgeval_spark.rules.ontology.owl import read_owl
from kgeval_spark.rules.ontology.relations import PREDICATE_COLUMNS, read_relations
from kgeval_spark.rules.ontology.shacl import read_shapes

_DECLARATION = re.compile(
    r"""(?i:prefix)\s+([\w.-]*):\s*<([^>\s]*)>|xmlns:([\w.-]+)\s*=\s*["']([^"'&]*)["']"""
    r"""|"([\w.-]+)"\s*:\s*"(\w+:[^"\s]*[/#])\""""
)
"""A prefix and its namespace in Turtle, XML or JSON-LD."""


@dataclass(frozen=True)
class Ontology:
    """Its names are spelled as its files have them."""

    type_predicate: str
    rules: list[Rule]  # of its axioms
    constraints: list[Constraint]
    subclasses: list[tuple[str, str]]  # each with a superclass
    prefixes: dict[str, str]

    def __bool__(self) -> bool:
        return bool(self.rules or self.constraints)


def read_ontologies(locations: Sequence[Location], type_predicate: str, room: int = MAX_RULES) -> Ontology:
    """The files are read as one ontology. `room` is how many more rules the build takes."""
    if not (type_predicate := encode_term(type_predicate)):
        raise KgevalError("--type-predicate must name a predicate.")
    said, prefixes = dict[Axiom | Constraint, None](), dict[str, str]()
    for location in locations:
        before = len(said)
        gather(said, _said_in(str(location), prefixes), room)
        if len(said) == before:
            log.warning("%s gave no rules.", location)
    axioms = [one for one in said if isinstance(one, Axiom)]
    constraints = {*(one for one in said if isinstance(one, Constraint)), *_domains_and_ranges(axioms)}
    rules: dict[Rule, None] = {}
    gather(rules, (rule for rule in rules_of(axioms, type_predicate) if rule.head not in rule.body), room)
    subclasses = [(first, second) for kind, first, second in axioms if kind is Kind.SUBCLASS]
    subclasses = subclasses or list(_implied_subclasses(axioms))
    # The order of statements must not change the build.
    return Ontology(
        type_predicate,
        sorted(rules, key=str),
        sorted(constraints, key=repr),
        sorted(subclasses),
        dict(sorted(prefixes.items())),
    )


def gather(found: dict[Any, None], more: Iterable[object], room: int) -> None:
    for one in more:
        found[one] = None
        if len(found) > room:
            raise KgevalError(
                f"With the ontology there are over {MAX_RULES:,} rules, the most that a build takes. "
                "Keep the part of it that the graph uses."
            )


def _said_in(source: str, prefixes: dict[str, str]) -> Iterator[Axiom | Constraint]:
    """`prefixes` gets those that the file declares."""
    if format_in(source) in RDF_FORMATS or ending_of(source) == ".shacl":
        statements = list(ontology_statements(source))
        with opened(source) as file:
            for found in _DECLARATION.finditer(file.read().decode(errors="replace")):
                prefixes.setdefault(*(part for part in found.groups() if part is not None))
        yield from read_owl(source, statements)
        yield from read_shapes(source, statements, prefixes)
        return
    written = read_rows(source, [(name,) for name in PREDICATE_COLUMNS])
    rows = (replace(row, cells={n.replace("_", ""): c for n, c in row.cells.items()}) for row in written)
    if first := next(rows, None):
        ends, every = type_columns(first.cells), chain([first], rows)
        yield from read_allowed_types(every, ends) if ends else read_relations(every)


def _implied_subclasses(axioms: Sequence[Axiom]) -> set[tuple[str, str]]:
    """A table of predicates has no hierarchy of classes, but a narrower predicate has narrower ones."""
    classes = defaultdict[tuple[Kind, str], list[str]](list)
    for kind, predicate, name in axioms:
        classes[kind, predicate].append(name)
    return {
        (low, high)
        for kind, narrow, wide in axioms
        if kind is Kind.SUBPROPERTY
        for end in (Kind.DOMAIN, Kind.RANGE)
        if len(classes[end, wide]) == 1
        for low, high in product(classes[end, narrow], classes[end, wide])
        if low != high
    }


def _domains_and_ranges(axioms: Sequence[Axiom]) -> Iterator[Constraint]:
    """No rule can speak of a literal's datatype, or of a type that is in a column or a name."""
    named: dict[tuple[str, bool], set[str]] = {}
    for kind, predicate, name in axioms:
        if kind in (Kind.DOMAIN, Kind.RANGE):
            named.setdefault((predicate, kind is Kind.DOMAIN), set()).add(re.sub("^xsd:", XSD, name))
    for (predicate, inverse), names in named.items():
        # A string with a language is no xsd:string, though people mean it to be.
        if all(name.startswith(XSD) for name in names) and not inverse and XSD + "string" not in names:
            yield ValueConstraint(
                predicate=predicate, test=Combined("or", tuple(map(OfDatatype, sorted(names))))
            )
        elif not any(name.startswith(SAYS_NOTHING) for name in names):
            test = Combined("or", tuple(map(OfClass, sorted(names))))
            yield ValueConstraint(predicate=predicate, inverse=inverse, test=test, columns_only=True)
