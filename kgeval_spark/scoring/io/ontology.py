"""Read the classes of OWL or RDFS, and the concepts of SKOS."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.formats import Reader, format_of
from kgeval_spark.files.text import BadRow, lines_of, opened
from kgeval_spark.identity import RDF_TYPE
from kgeval_spark.progress import log
from kgeval_spark.rules.limits import MAX_ONTOLOGY_CHARS
from kgeval_spark.scoring.distance import normalise
from kgeval_spark.scoring.hierarchy import Concept
from kgeval_spark.scoring.io.literals import is_node, literal_of, local_name

_RDF, _RDFS = "http://www.w3.org/1999/02/22-rdf-syntax-ns#", "http://www.w3.org/2000/01/rdf-schema#"
_OWL, _SKOS = "http://www.w3.org/2002/07/owl#", "http://www.w3.org/2004/02/skos/core#"
_XL, _OBO = "http://www.w3.org/2008/05/skos-xl#", "http://www.geneontology.org/formats/oboInOwl#"
_VOCABULARIES = (_RDF, _RDFS, _OWL, _SKOS, _XL, _OBO, "_:", "<<")
_KINDS = (f"{_OWL}Class", f"{_RDFS}Class", f"{_SKOS}Concept")
_NAMES = (f"{_RDFS}label", f"{_SKOS}prefLabel", f"{_XL}prefLabel", f"{_XL}literalForm")
_SYNONYMS = (
    *(f"{_SKOS}altLabel", f"{_XL}altLabel"),
    *(f"{_OBO}has{scope}Synonym" for scope in ("", "Exact", "Related", "Broad", "Narrow")),
)
_UP, _DOWN = (f"{_RDFS}subClassOf", f"{_SKOS}broader"), f"{_SKOS}narrower"
_CHUNK = 1 << 20


def read_ontology(files: Sequence[str], language: str | None) -> dict[str, Concept]:
    keys, deprecated = set[str](), set[str]()
    names, synonyms, parents = (defaultdict[str, set[str]](set) for _ in range(3))
    stated = False
    for subject, predicate, object, *_ in chain.from_iterable(map(_statements, files)):
        stated = True
        if predicate in _NAMES or predicate in _SYNONYMS:
            (names if predicate in _NAMES else synonyms)[subject].add(object)
        elif predicate in (*_UP, _DOWN) and is_node(object):
            child, parent = (object, subject) if predicate == _DOWN else (subject, object)
            parents[child].add(parent)
            keys |= {child, parent}
        elif predicate == RDF_TYPE and object in _KINDS:
            keys.add(subject)
        elif (predicate, object) == (RDF_TYPE, f"{_OWL}DeprecatedClass") or (
            predicate == f"{_OWL}deprecated" and literal_of(object)[0] in ("true", "1")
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
        return {*map(_label, (t for t, tag in map(literal_of, texts) if _speaks(tag, language)))} - {""}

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
    return not tag or not language or f"{tag}-".startswith(f"{language.lower()}-")


def _statements(file: str) -> Iterator[Sequence[str]]:
    with opened(file) as data:
        size = 0
        for chunk in iter(partial(data.read, _CHUNK), b""):
            if (size := size + len(chunk)) > MAX_ONTOLOGY_CHARS:
                raise InputError(
                    file, f"an ontology may have {MAX_ONTOLOGY_CHARS:,} bytes. Score a part of it."
                )
        data.seek(0)
        reader = Reader(_format(file, data.read(10_000).decode("utf-8-sig", "replace")), TRIPLE)
        data.seek(0)
        for record in reader.scan(
            file, iter(partial(data.read, _CHUNK), b"") if reader.document else lines_of(data)
        ):
            if isinstance(record, BadRow):
                raise InputError(file, record.cause, record.line)
            yield record.cells


def _format(file: str, start: str) -> str:
    """Editors save any syntax under .owl."""
    if (format := format_of(file)) and format != "rdfxml":
        return format
    if re.search(r"<Ontology\s[^>]*xmlns=\"http://www.w3.org/2002/07/owl#|^\s*Prefix[(:]", start):
        raise InputError(file, "this syntax of OWL is not read. Save it as Turtle or RDF/XML.")
    return "rdfxml" if start.lstrip().startswith(("<?xml", "<!", "<rdf:", "<RDF")) else "turtle"
