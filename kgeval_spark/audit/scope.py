"""Work out which beliefs an audit asks about."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgeval_spark.arrays import Ints
from kgeval_spark.audit.options import UNSET
from kgeval_spark.audit.state import Progress, audits_of, previous_of, step_of
from kgeval_spark.errors import KgevalError
from kgeval_spark.files.columns import TRIPLE, column_name
from kgeval_spark.files.inputs import Input, preread
from kgeval_spark.files.table import NAMES_A_BELIEF, SmallTable, as_text, report_strays
from kgeval_spark.hashing import nodes_of
from kgeval_spark.identity import digest_of, encode_term
from kgeval_spark.release.release import Nodes, Release, count_of, joined, on_driver

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Conditions = Mapping[str, str | Sequence[str]]
"""A belief must have one of the given values in each of the columns."""


@dataclass(frozen=True)
class Scope:
    nodes: "Nodes | None"  # None for the whole release
    identity: str | None
    conditions: dict[str, list[str]] | None = None
    listed: bool = False

    @property
    def where(self) -> str | None:
        pairs = {(column, value) for column, values in (self.conditions or {}).items() for value in values}
        return digest_of(sorted(pairs)) if pairs else None


def given_scope(release: Release, listed: "Input | None", where: Conditions) -> Scope | None:
    """Return the scope that a call asks for, if it asks for any."""
    if isinstance(listed, str) and listed.strip().lower() in UNSET:
        return find_scope(release, None, where)
    return find_scope(release, listed, where) if listed is not None or where else None


def gold_scope(
    release: Release, audit: str, listed: "Input | None", where: Conditions, labelled: Nodes
) -> Scope:
    """Return the labelled beliefs of the scope that is given, or else of the one that the audit has."""
    progress = audits_of(release.store, release.name).get(audit)
    scope = given_scope(release, listed, where)
    if scope is None and progress:
        scope = Scope(stored_nodes(release, progress), None, progress.conditions, progress.listed)
    scope = scope or inherited_scope(release, audit) or Scope(None, None)
    found = find_scope(release, None, {}, labelled, *([] if scope.nodes is None else [scope.nodes]))
    return replace(scope, nodes=found.nodes, identity=found.identity)


def stored_nodes(release: Release, progress: Progress) -> "Nodes | None":
    attempt = progress.scope_attempt
    return release.stored_scope(step_of(release.store, attempt)) if attempt else None


def inherited_scope(release: Release, audit: str) -> Scope | None:
    """Apply the last release's conditions to this one, or keep those of its listed beliefs that are left."""
    name, progress = previous_of(release.store, release.name, audit) or ("", Progress())
    if not (progress.where or (progress.listed and progress.scope)):
        return None
    try:
        if progress.listed and (nodes := stored_nodes(release, progress)) is not None:
            if release.store.build_of(name).detail["salt"] != release.salt:
                raise KgevalError("Its beliefs cannot be matched with these.")
            found = find_scope(release, None, {}, joined(release, release.members(None), nodes, "semi"))
            return replace(found, conditions=progress.conditions, listed=True)
        if not progress.conditions:
            raise KgevalError("Its --where was not stored.")
        return find_scope(release, None, progress.conditions)
    except KgevalError as error:
        raise ScopeError(
            f"The scope of release {name!r} cannot be applied to this one. {error} "
            "Give --where or --scope, or `--scope none` for the whole release."
        ) from None


class ScopeError(KgevalError):
    """An earlier release's scope that does not fit a later one."""


def family_of(release: Release, audit: str, scope: Scope) -> str | None:
    """Two lists are alike if no belief that both releases have is in only one of them."""
    name, last = previous_of(release.store, release.name, audit) or ("", Progress())
    if scope.nodes is None or not last.scope or name in release.store.pruned():
        return scope.identity
    if last.where != scope.where and not (last.listed or scope.listed):
        return scope.identity
    earlier = release.other(name)
    if (old := stored_nodes(earlier, last)) is None or earlier.salt != release.salt:
        return scope.identity
    for own, other, theirs in ((old, release, scope.nodes), (scope.nodes, earlier, old)):
        if count_of(joined(release, joined(release, own, theirs, "anti"), other.members(None), "semi")):
            return scope.identity
    return last.family or last.scope


def alike(old: Progress, new: Progress) -> bool:
    """Whether two audits are of the same part of their releases."""
    same_conditions = old.where and old.where == new.where and not (old.listed or new.listed)
    return bool(same_conditions) or (old.family or old.scope) == (new.family or new.scope)


def find_scope(release: Release, listed: "Input | None", where: Conditions, *within: Nodes) -> Scope:
    """Return the beliefs that are listed, if a list is given, meet the conditions and are in each table."""
    parts, conditions = list(within), dict[str, list[str]]()
    if listed is not None:
        parts.append(_listed(release, listed))
    for column, values in where.items():
        several = isinstance(values, Iterable) and not isinstance(values, str)
        texts = [as_text(value) for value in (values if several else [values])]
        parts.append(_meeting(release, column, texts))
        conditions[column_name(column)] = texts
    if not parts:
        return Scope(None, None)
    if release.small:
        nodes = reduce(np.intersect1d, (on_driver(part)["node"].to_numpy() for part in parts))
        found, size, digest = pa.table({"node": nodes}), len(nodes), int(np.bitwise_xor.reduce(nodes))
    else:
        from pyspark.sql import functions as F

        from kgeval_spark.graph.frames import materialise

        frames = [release.as_frame(part) for part in parts]
        found = materialise(reduce(lambda a, b: a.join(b, "node", "left_semi"), frames).select("node"))
        size, digest = found.agg(F.count("*"), F.bit_xor("node")).collect()[0]
    if not size:
        raise KgevalError("No belief is in scope. Check --where's columns and values, and --scope.")
    asked = conditions or None, listed is not None
    return (
        Scope(None, None, *asked)
        if size == release.build.detail["beliefs"]
        else Scope(found, f"{size}:{digest}", *asked)
    )


def nodes_in_graph(
    release: Release, source: str, belief_ids: Sequence[str], *others: Release
) -> dict[str, int]:
    """For releases that fit this process. Beliefs that none of them has are reported and left out."""
    there = {
        id_
        for one in (release, *others)
        for id_ in one.read("beliefs", ["belief_id"])["belief_id"].to_pylist()
    }
    named = dict.fromkeys(belief_ids)
    found = [id_ for id_ in named if id_ in there]
    report_strays(source, len(named), len(found))
    return dict(zip(found, nodes_of(found, release.salt).tolist(), strict=True))


def _listed(release: Release, given: Input) -> Nodes:
    read = preread(given, NAMES_A_BELIEF)
    if isinstance(read, SmallTable) and release.small:
        return _table(
            list(nodes_in_graph(release, read.source, [row.belief() for row in read.rows]).values())
        )

    from kgeval_spark.graph.io.annotations import read_listed
    from kgeval_spark.graph.io.sources import read_table

    table = read_table(release.workspace.spark, read, NAMES_A_BELIEF)
    return read_listed(table, release.frame("features"), release.salt)


def _meeting(release: Release, name: str, values: Sequence[str]) -> Nodes:
    column, columns = column_name(name), [*TRIPLE, *release.build.detail["columns"]]
    if column not in columns:
        raise KgevalError(f"The graph has no column {name!r}. It has: {', '.join(columns)}.")
    if column in TRIPLE:
        values = [encode_term(value) for value in values]
    if not release.small:
        return _meeting_on_spark(release.frame("beliefs"), column, values)
    if column in TRIPLE:
        return release.read("beliefs", ["node"], **{column: values})
    beliefs = release.read("beliefs", ["node", "sources"])
    sources = beliefs["sources"].combine_chunks()
    cells = pc.map_lookup(sources.flatten().field("columns"), column, "first")
    rows = pc.list_parent_indices(sources).filter(pc.is_in(cells, pa.array(values, pa.string())))
    return _table(np.unique(beliefs["node"].take(rows).to_numpy()))


def _meeting_on_spark(beliefs: "DataFrame", column: str, values: Sequence[str]) -> "DataFrame":
    from pyspark.sql import functions as F

    if column in TRIPLE:
        return beliefs.where(F.col(column).isin(*values)).select("node")
    rows = beliefs.select("node", F.explode("sources").alias("row"))
    return rows.where(F.col("row.columns")[column].isin(*values)).select("node").distinct()


def _table(nodes: Ints | list[int]) -> pa.Table:
    return pa.table({"node": pa.array(nodes, pa.int64())})
