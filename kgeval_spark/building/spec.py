"""Everything that a build is made from, and its fingerprint."""

import os

from kgeval_spark.building.options import BuildOptions
from kgeval_spark.files.columns import NAMED, TRIPLE, Wanted
from kgeval_spark.files.formats.registry import RDF_FORMATS, format_of
from kgeval_spark.files.inputs import Input, file_digest, loaded, preread, source_of
from kgeval_spark.files.listing import list_local
from kgeval_spark.files.reading import PLAIN, Reading
from kgeval_spark.files.table import NAMES_A_BELIEF, NAMES_A_COST, SmallTable
from kgeval_spark.identity import digest_of
from kgeval_spark.rules.formats.reading import read_rules
from kgeval_spark.rules.limits import MAX_RULES
from kgeval_spark.rules.ontology.reading import read_ontologies

LOGIC_VERSION = 4
"""Raise it when the same inputs would give other tables, so that `build` makes a stored release again."""


class BuildSpec:
    def __init__(self, kg: Input, options: BuildOptions) -> None:
        self.reading, self.uses, self.limits = options.reading, options.uses, options.limits
        given = {"kg": kg, **vars(options.tables)}
        self.tables: dict[str, Input] = {
            kind: loaded(table) for kind, table in given.items() if table is not None
        }
        sources, self.mining = options.sources, options.sources.mining
        self.rules = read_rules(sources.rules, sources.keep)
        self.room = MAX_RULES - len(self.rules)
        self.ontology = read_ontologies(sources.ontology, sources.type_predicate, self.room)

    @property
    def has_rules(self) -> bool:
        return bool(self.rules or self.ontology or self.mining)

    def wanted(self, kind: str) -> Wanted:
        if kind == "names":
            return [TRIPLE] if _is_rdf(self.tables[kind]) else [NAMED]
        return {"kg": [TRIPLE], "signals": NAMES_A_BELIEF, "costs": NAMES_A_COST}[kind]

    def preread(self) -> dict[str, "Input | SmallTable"]:
        read = {
            kind: preread(table, self.wanted(kind), self._how(kind)) for kind, table in self.tables.items()
        }
        if isinstance(graph := read["kg"], SmallTable):
            self.uses.check(graph.columns)
        return read

    def files_fingerprint(self) -> str | None:
        """Return None unless every table is in local files."""
        digests = {kind: file_digest(table, self._how(kind).format) for kind, table in self.tables.items()}
        return (
            self.fingerprint(digests, repr(self.reading), repr(self.uses)) if all(digests.values()) else None
        )

    def fingerprint(self, *tables: object) -> str:
        limits = [self.limits.cap, self.limits.max_block_size] if self.has_rules else None
        written = [(str(rule), rule.weighted) for rule in self.rules]
        rules = written, repr(self.ontology) if self.ontology else None, repr(self.mining)
        return digest_of([LOGIC_VERSION, tables, rules, limits])

    def _how(self, kind: str) -> Reading:
        return self.reading if kind == "kg" else PLAIN


def _is_rdf(given: Input) -> bool:
    found = list_local(given, None) if isinstance(given, str | os.PathLike) else None
    return set(found.formats.values() if found else [format_of(source_of(given))]) <= set(RDF_FORMATS)
