"""The options of a build. `--help` loads this, so it imports nothing heavy."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, ClassVar

from kgeval_spark.files.columns import column_name
from kgeval_spark.files.location import Location
from kgeval_spark.files.reading import Reading, Several, check_extra, column_list, terms
from kgeval_spark.flags import Flag
from kgeval_spark.identity import LABELS, RDF_TYPE
from kgeval_spark.rules.learning import MiningSettings
from kgeval_spark.rules.limits import Limits, RuleFilter

if TYPE_CHECKING:
    from kgeval_spark.files.inputs import Input


def _files(given: Location | Sequence[Location]) -> Sequence[Location]:
    return [given] if isinstance(given, str | os.PathLike) else given


def _name_predicates(given: Several) -> tuple[str, ...]:
    return terms(given) or LABELS


@dataclass(frozen=True)
class RuleSources:
    TITLE: ClassVar = "Rules"

    rules: Annotated[
        Sequence[Location],
        Flag(
            "PSL rules, .pra paths, or AMIE's or AnyBURL's output.", "FILE", repeatable=True, convert=_files
        ),
    ] = ()
    mine: Annotated[bool, Flag("Learn rules from the graph too.")] = False
    keep: RuleFilter = field(default_factory=RuleFilter)
    ontology: Annotated[
        Sequence[Location],
        Flag(
            "RDFS, OWL, SHACL, or a table of predicates or allowed types.",
            "FILE",
            repeatable=True,
            convert=_files,
        ),
    ] = ()
    type_predicate: Annotated[
        str, Flag("The predicate that gives a term its class. Default: rdf:type.", "NAME")
    ] = RDF_TYPE

    @property
    def mining(self) -> MiningSettings | None:
        """The filters for a miner's file serve our own miner too."""
        usual, keep = MiningSettings(), self.keep
        settings = MiningSettings(
            min_confidence=keep.min_rule_confidence or usual.min_confidence,
            min_support=keep.min_rule_support or usual.min_support,
            top_rules=keep.top_rules or usual.top_rules,
        )
        return settings if self.mine else None


@dataclass(frozen=True)
class ColumnUses:
    """What the graph's own columns and predicates are used for."""

    TITLE: ClassVar = "What else is known of beliefs"

    signal_column: Annotated[
        tuple[str, ...],
        Flag("A column of the graph that is a signal.", "COLUMN", repeatable=True, convert=column_list),
    ] = ()
    group_by: Annotated[
        tuple[str, ...],
        Flag("A column to report accuracy by.", "COLUMN", repeatable=True, convert=column_list),
    ] = ()
    evidence_column: Annotated[
        str | None,
        Flag(
            "The column with a belief's source text. Default: evidence.",
            "COLUMN",
            convert=lambda name: name and column_name(name),
        ),
    ] = None
    name_predicate: Annotated[
        tuple[str, ...],
        Flag(
            "A predicate that gives a term its name. Default: rdfs:label.",
            "NAME",
            repeatable=True,
            convert=_name_predicates,
        ),
    ] = LABELS
    name_language: Annotated[
        str,
        Flag(
            "The language of names, where there is a choice.", "TAG", convert=lambda tag: tag.strip().lower()
        ),
    ] = "en"

    def check(self, columns: Sequence[str]) -> None:
        check_extra("--signal-column", self.signal_column, columns)
        check_extra("--evidence-column", [self.evidence_column] if self.evidence_column else [], columns)
        check_extra("--group-by", self.group_by, columns)


@dataclass(frozen=True)
class SideTables:
    TITLE: ClassVar = ColumnUses.TITLE

    signals: Annotated["Input | None", Flag("Numbers that may predict truth, by belief.", "FILE")] = None
    costs: Annotated["Input | None", Flag("The cost of asking, by belief or predicate.", "FILE")] = None
    names: Annotated["Input | None", Flag("Readable names: a table of id and name, or RDF.", "FILE")] = None


@dataclass(frozen=True)
class BuildOptions:
    reading: Reading = field(default_factory=Reading)
    sources: RuleSources = field(default_factory=RuleSources)
    tables: SideTables = field(default_factory=SideTables)
    uses: ColumnUses = field(default_factory=ColumnUses)
    limits: Limits = field(default_factory=Limits)
