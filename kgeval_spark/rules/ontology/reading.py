"""Read ontology files as rules."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.formats.registry import RDF_FORMATS, format_of
from kgeval_spark.files.location import Location
from kgeval_spark.identity import encode_term
from kgeval_spark.progress import log
from kgeval_spark.rules.limits import MAX_RULES
from kgeval_spark.rules.model import Rule
from kgeval_spark.rules.ontology.axioms import Axiom, rules_of
from kgeval_spark.rules.ontology.owl import read_owl
from kgeval_spark.rules.ontology.relations import read_relations


def read_ontologies(locations: Sequence[Location], type_predicate: str, room: int = MAX_RULES) -> list[Rule]:
    """The files are read as one ontology. `room` is how many more rules the build takes."""
    if not (type_predicate := encode_term(type_predicate)):
        raise KgevalError("--type-predicate must name a predicate.")
    axioms: dict[Axiom, None] = {}
    for location in locations:
        before = len(axioms)
        _gather(axioms, _axioms_in(location), room)
        if len(axioms) == before:
            log.warning("%s gave no rules.", location)
    rules: dict[Rule, None] = {}
    _gather(
        rules, (rule for rule in rules_of(list(axioms), type_predicate) if rule.head not in rule.body), room
    )
    return sorted(rules, key=str)  # the order of statements must not change the build


def _gather(found: dict[Any, None], more: Iterable[object], room: int) -> None:
    for one in more:
        found[one] = None
        if len(found) > room:
            raise KgevalError(
                f"With the ontology there are over {MAX_RULES:,} rules, the most that a build takes. "
                "Keep the part of it that the graph uses."
            )


def _axioms_in(location: Location) -> Iterator[Axiom]:
    return read_owl(str(location)) if format_of(str(location)) in RDF_FORMATS else read_relations(location)
