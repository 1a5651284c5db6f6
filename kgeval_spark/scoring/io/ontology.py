"""Read the classes of OWL or RDFS, and the concepts of SKOS."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from kgeval_spark.errors import InputError
from kgeval_spark.files.ontologies import ontology_statements
from kgeval_spark.files.rdf import OWL, RDF, RDFS, is_node, literal_of, local_name
from kgeval_spark.identity import RDF_TYPE
from kgeval_spark.progress import log
from kgeval_spark.scoring.distance import normalise
from kgeval_spark.scoring.hierarchy import Concept

_SKOS = "http://www.w3.org/2004/02/skos/core#"
_XL, _OBO = "http://www.w3.org/2008/05/skos-xl#", "http://www.geneontology.org/formats/oboInOwl#"
_VOCABULARIES = (RDF, RDFS, OWL, _SKOS, _XL, _OBO, "_:", "<<")
_KINDS = (f"{OWL}Class", f"{RDFS}Class", f"{_SKOS}Concept")
_NAMES = (f"{RDFS}label", f"{_SKOS}prefLabel", f"{_XL}prefLabel", f"{_XL}literalForm")
_SYNONYMS = (
    *(f"{_SKOS}altLabel", f"{_XL}altLabel"),
    *(f"{_OBO}has{scope}Synonym" for scope in ("", "Exact", "Related", "Broad", "Narrow")),
)
_UP, _DOWN = (f"{RDFS}subClassOf", f"{_SKOS}broader"), f"{_SKOS}narrower"


def read_ontology(files: Sequence[str], language: str | None) -> dict[str, Concept]:
    keys, deprecated = set[str](), set[str]()
    names, synonyms, parents = (defaultdict[str, set[str]](set) for _ in range(3))
    stated = False
    for subject, predicate, object in chain.from_iterable(map(ontology_statements, files)):
        stated = True
        if predicate in _NAMES or predicate in _SYNONYMS:
            (names if predicate in _NAMES else synonyms)[subject].add(object)
        elif predicate in (*_UP, _DOWN) and is_node(object):
            child, parent = (object, subject) if predicate == _DOWN else (subject, object)
            parents[child].add(parent)
            keys |= {child, parent}
        elif predicate == RDF_TYPE and object in _KINDS:
            keys.add(subject)
        elif (predicate, object) == (RDF_TYPE, f"{OWL}DeprecatedClass") or (
            predicate == f"{OWL}deprecated" and literal_of(object).text in ("true", "1")
        ):
            deprecated.add(subject)
    keys = {key for key in keys if not key.startswith(_VOCABULARIES)}
    if stated and not keys:
        raise InputError(files[0], "it has no named OWL or RDFS class, and no SKOS concept.")
    if keys & deprecated:
        log.warning("%s: %s deprecated classes are left out.", files[0], f"{len(keys & deprecated):,}")
        keys -= deprecated

    def labels(values: set[str]) -> set[str]:
        # A synonym or a SKOS-XL label may be a node with a name of its own.
        texts = (text for one in values for text in (names.get(one, ()) if is_node(one) else [one]))
        return {*map(_label, (t for t, tag, _ in map(literal_of, texts) if _speaks(tag, language)))} - {""}

    concepts, unnamed = {}, 0
    for key in keys:
        own = labels(names.get(key, set()))
        unnamed += not own
        own = (own or {_label(local_name(key)) or key}) | labels(synonyms.get(key, set()))
        concepts[key] = Concept(frozenset(own), frozenset(parents[key] & keys))
    if unnamed:
        wanted = f" in {language}" if language else ""
        log.warning("%s: %s classes have no label%s, and are named by their IRI.", files[0], unnamed, wanted)
    return concepts


def _label(text: str) -> str:
    return normalise(text.replace("_", " "))


def _speaks(tag: str, language: str | None) -> bool:
    return not tag or not language or f"{tag.lower()}-".startswith(f"{language.lower()}-")
