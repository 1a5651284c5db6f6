"""Everything that a build is made from."""

import os
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field

from kgeval_spark.files.columns import NAMED, TRIPLE, Wanted
from kgeval_spark.files.formats import RDF_FORMATS, format_of
from kgeval_spark.files.inputs import Input, file_digest, preread, source_of
from kgeval_spark.files.listing import list_local
from kgeval_spark.files.reading import PLAIN, Reading, check_extra
from kgeval_spark.files.table import NAMES_A_BELIEF, NAMES_A_COST, SmallTable
from kgeval_spark.identity import LABELS, digest_of
from kgeval_spark.rules.learning import MiningSettings
from kgeval_spark.rules.limits import Limits
from kgeval_spark.rules.model import Rule


@dataclass(frozen=True)
class Uses:
    """What the graph's own columns and predicates are used for."""

    signals: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    name_predicates: tuple[str, ...] = LABELS
    language: str = "en"
    mine: MiningSettings | None = None

    def check(self, columns: Sequence[str]) -> None:
        check_extra("--signal-column", self.signals, columns)
        check_extra("--group-by", self.groups, columns)


@dataclass(frozen=True)
class BuildSpec:
    tables: dict[str, Input]  # the "kg", and any "signals", "costs" and "names"
    rules: list[Rule]
    limits: Limits
    reading: Reading = PLAIN
    uses: Uses = field(default_factory=Uses)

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

    def files_digest(self) -> str | None:
        """Return None unless every table is in local files."""
        digests = {kind: file_digest(table, self._how(kind).format) for kind, table in self.tables.items()}
        options = [astuple(self.reading), astuple(self.uses)] * ((self.reading, self.uses) != (PLAIN, Uses()))
        return self.digest(digests, *options) if all(digests.values()) else None

    def digest(self, tables: object, *others: object) -> str:
        limits = [self.limits.cap, self.limits.block] if self.rules or self.uses.mine else None
        return digest_of([tables, [str(rule) for rule in self.rules], limits, *others])

    def _how(self, kind: str) -> Reading:
        return self.reading if kind == "kg" else PLAIN


def _is_rdf(given: Input) -> bool:
    found = list_local(given, None) if isinstance(given, str | os.PathLike) else None
    return set(found.formats.values() if found else [format_of(source_of(given))]) <= set(RDF_FORMATS)
