"""Read ontology files as rules."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from kgeval_spark.errors import InputError, KgevalError
from kgeval_spark.files.location import Location
from kgeval_spark.files.text import ending_of, existing_path, text_lines
from kgeval_spark.identity import encode_term
from kgeval_spark.progress import log
from kgeval_spark.rules.limits import MAX_ONTOLOGY_CHARS, MAX_RULES
from kgeval_spark.rules.model import Rule
from kgeval_spark.rules.ontology.axioms import Axiom, rules_of
from kgeval_spark.rules.ontology.relations import read_relations

_XML = (".owl", ".rdf", ".rdfs", ".xml")
_TURTLE = (".ttl", ".nt", ".n3")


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
    source, ending = str(location), ending_of(location)
    if ending not in (*_XML, *_TURTLE):
        return read_relations(location)
    from kgeval_spark.rules.ontology.owl import read_owl

    parts, size = [], 0
    with text_lines(location, 4 * MAX_ONTOLOGY_CHARS) as lines:
        for line in lines:
            parts.append(line)
            if (size := size + len(line)) > MAX_ONTOLOGY_CHARS:
                raise InputError(source, f"an ontology may have {MAX_ONTOLOGY_CHARS:,} characters.")
    text = "".join(parts)
    if re.search(r"<Ontology\s[^>]*xmlns=\"http://www.w3.org/2002/07/owl#", text[:10_000]):
        raise InputError(source, "this is OWL/XML, which is not read. Save it as Turtle or RDF/XML.")
    # Editors save any syntax under .owl.
    is_xml = ending in _XML and text.lstrip().startswith(("<?xml", "<!", "<rdf:", "<RDF"))
    return read_owl(text, "RDF_XML" if is_xml else "TURTLE", existing_path(location).as_uri(), source)
