"""The rows of the `slices` table. Only the known beliefs' cells come to this process."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from functools import cache, reduce
from itertools import compress
from operator import and_
from typing import Any

import numpy as np

from kgeval_spark.arrays import Mask
from kgeval_spark.audit.diagnostics.slices.candidates import Cells, candidate_conditions
from kgeval_spark.audit.diagnostics.slices.search import WeightedLabels, discoveries
from kgeval_spark.errors import ConcurrentWriteError
from kgeval_spark.estimation.estimators.domains import Member, estimate_domain, sample_of
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.response_error.response import Response
from kgeval_spark.estimation.rows import Rows
from kgeval_spark.estimation.strategies.base import Strategy
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.identity import STATEMENT
from kgeval_spark.release.conditions import ColumnCondition
from kgeval_spark.release.release import Release
from kgeval_spark.results.explaining import FalseBelief, Slice
from kgeval_spark.runtime.belief_set import BeliefSet

_EXAMPLES = 3
_EXAMPLE = ["belief_id", *TRIPLE]


def slice_rows(
    release: Release, scope: BeliefSet | None, strategy: Strategy, observed: Observations
) -> list[dict[str, Any]]:
    """Return the slices, with the largest share of the errors first. Labels that are no sample give none."""
    view, response, size = strategy.view(observed), strategy.response(observed), strategy.engine.summary.size
    rows, sample, labels = strategy.engine.rows(view.known()), sample_of(view.draws), view.labels()
    rows = rows.take(np.argsort(rows.node))
    judged = np.isin(rows.node, list(response.chances))
    if not (sample or len(rows) == size) or not judged.any() or all(labels.values()):
        return []
    beliefs, cells = _read(release, rows.node.tolist())
    offered = candidate_conditions({name: list(compress(own, judged)) for name, own in cells.items()})
    if not (conditions := list(offered)):
        return []
    weighted = _weighted(rows.take(judged), response, sample, size - len(rows))
    meets, confidence = np.column_stack(list(offered.values())), strategy.settings.confidence
    members = cache(lambda condition: _members(release, condition))
    found = []
    for places, allowing in discoveries(meets, _joinable(conditions), weighted, confidence):
        own = [conditions[place] for place in places]
        part = reduce(and_, [*map(members, own), *([scope] if scope else [])])
        inside = np.all([[_meets(one, held) for held in cells[one.column]] for one in own], axis=0)
        known = rows.node[inside].tolist()
        figures = estimate_domain(response, known, sample, part.size, allowing)
        rest = estimate_domain(response, rows.node[~inside].tolist(), sample, size - part.size, confidence)
        if figures.accuracy is None or rest.accuracy is None or figures.accuracy >= rest.accuracy:
            continue
        errors = (1 - figures.accuracy) * part.size
        false = [beliefs[node] for node in known if labels.get(node) is False]
        found.append(
            {
                "condition": " and ".join(map(_worded, own)),
                "where_arguments": list(map(_argument, own)),
                "beliefs": part.size,
                "labels": len(labels.keys() & known),
                **asdict(figures),
                "graph_share": part.size / size,
                "error_share": errors / (errors + (1 - rest.accuracy) * (size - part.size)),
                "examples": false[:_EXAMPLES],
            }
        )
    found.sort(key=lambda row: -row["error_share"])
    return [{"rank": rank, **row} for rank, row in enumerate(found, 1)]


def slices_of(rows: Iterable[Mapping[str, Any]]) -> list[Slice]:
    plain = [field.name for field in fields(Slice) if field.name not in ("where", "examples")]
    return [
        Slice(
            **{name: row[name] for name in plain},
            where=row["where_arguments"],
            examples=[FalseBelief(**one) for one in row["examples"]],
        )
        for row in sorted(rows, key=lambda row: row["rank"])
    ]


def _read(release: Release, nodes: list[int]) -> tuple[dict[int, dict[str, str]], dict[str, Cells]]:
    """Return the beliefs by node, and their cells by column, in the order of `nodes`."""
    built = release.build.detail
    columns = [name for name in built.columns if name not in (built.evidence_column, STATEMENT, "belief_id")]
    table = release.lookups.read("beliefs", ["node", *_EXAMPLE, *["sources"] * bool(columns)], node=nodes)
    if len(table) != len(nodes):  # a new build has replaced this one
        raise ConcurrentWriteError
    rows = table.sort_by("node").to_pylist()
    sources = [[dict(source["columns"]) for source in row.get("sources", ())] for row in rows]
    cells: dict[str, Cells] = {"predicate": [[row["predicate"]] for row in rows]}
    cells |= {name: [[one.get(name) or "" for one in own] for own in sources] for name in columns}
    return {row["node"]: {name: row[name] for name in _EXAMPLE} for row in rows}, cells


def _weighted(rows: Rows, response: Response, sample: Mapping[int, Member], unknown: int) -> WeightedLabels:
    """Each belief stands for itself, and a sampled one for its share of the unknown ones too."""
    nodes = rows.node.tolist()
    shares = np.array([sample[node].weight if node in sample else 0.0 for node in nodes])
    errors = 1 - np.array([response.chances[node] for node in nodes])
    return WeightedLabels(errors, 1 + unknown * shares / (shares.sum() or 1), rows.subject_key)


def _joinable(conditions: Sequence[ColumnCondition]) -> Mask:
    """`--where` takes two values of one column to mean either, and two like bounds are one."""
    keys = np.unique([one.key for one in conditions], return_inverse=True)[1]
    return np.not_equal(keys[:, None], keys)


def _members(release: Release, condition: ColumnCondition) -> BeliefSet:
    reader = release.reader
    if condition.column in TRIPLE:
        return reader.with_terms(condition.column, condition.values)
    found = reader.with_cell(
        condition.column, condition.is_in_order if condition.orders else condition.equals
    )
    return reader.members() - found if condition.operator == "!=" else found


def _meets(condition: ColumnCondition, cells: Sequence[str]) -> bool:
    if condition.column in TRIPLE:
        return cells[0] in condition.values
    passes = any(map(condition.is_in_order if condition.orders else condition.equals, cells))
    return passes != (condition.operator == "!=")


def _worded(condition: ColumnCondition) -> str:
    if value := condition.values[0]:
        return f"{condition.column} {condition.operator} {value}"
    return f"{condition.column} is {'not ' * (condition.operator == '!=')}empty"


def _argument(condition: ColumnCondition) -> str:
    """A space keeps a value that starts with = out of the operator."""
    value = condition.values[0]
    return f"{condition.column}{condition.operator}{' ' * value.startswith('=')}{value}"
