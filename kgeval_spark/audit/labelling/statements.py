"""Beliefs in words, with their evidence. Checkers and model judges are given the same."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kgeval_spark.crowd.evidence import Passage, passages_about, texts_in
from kgeval_spark.crowd.sentences import sentence
from kgeval_spark.crowd.terms import ends_of
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.identity import STATEMENT
from kgeval_spark.release.release import Homes

_SOURCES = ("url", "source_url", "evidence_url", "source_document", "source", "link")
_WEB = re.compile(r"https?://[^\s/?#]+\S*", re.IGNORECASE)
_MOST_LINKS = 5


@dataclass(frozen=True)
class Statement:
    sentence: str
    prose: str  # the same, with no bars between the parts
    names: dict[str, str]  # of those of its terms that have one
    passages: list[Passage]
    links: list[str]  # to its sources
    columns: dict[str, list[str]]  # the values of those that were asked for


def statements_of(
    homes: Homes,
    rows: Sequence[Mapping[str, Any]],
    templates: Mapping[str, str],
    shown: Sequence[str] = (),
) -> list[Statement]:
    """A row has a belief's node and triple. The first release that has a name speaks for it."""
    names: dict[str, str] = {}
    cells: dict[int, tuple[str | None, dict[str, list[str]]]] = {}
    for release, nodes in homes:
        built = release.build.detail
        names |= release.names({row[part] for row in rows for part in TRIPLE} - names.keys())
        columns = [name for name in built.columns if name in (built.evidence_column, STATEMENT, *_SOURCES)]
        found = release.extra_columns(nodes, [*columns, *shown])
        cells |= {node: (built.evidence_column, values) for node, values in found.items()}

    def statement(row: Mapping[str, Any]) -> Statement:
        triple, (evidence, values) = (
            (row["subject"], row["predicate"], row["object"]),
            cells.get(row["node"], (None, {})),
        )
        own = {term: names[term] for term in triple if term in names}
        stated = " ".join(values.get(STATEMENT, ()))
        prose = stated or sentence(triple, own, templates, between=" ")
        texts = texts_in(values.get(evidence or "", ()))
        sources = texts_in(cell for column in _SOURCES for cell in values.get(column, ()))
        return Statement(
            stated or sentence(triple, own, templates),
            prose,
            own,
            passages_about(texts, [end.text for end in ends_of(triple, own)], prose),
            list(filter(_WEB.fullmatch, sources))[:_MOST_LINKS],
            {column: values[column] for column in shown},
        )

    return list(map(statement, rows))
