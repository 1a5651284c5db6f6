"""Work out which beliefs an audit asks about."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import reduce
from operator import and_

from kgeval_spark.audit.options import UNSET
from kgeval_spark.audit.state import previous_of
from kgeval_spark.errors import KgevalError
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.inputs import Input, preread
from kgeval_spark.files.table import NAMES_A_BELIEF
from kgeval_spark.identity import digest_of
from kgeval_spark.progress import log
from kgeval_spark.release.conditions import ColumnCondition, GivenConditions, conditions_of
from kgeval_spark.release.release import Release
from kgeval_spark.results.wording import counted
from kgeval_spark.runtime.belief_set import BeliefSet
from kgeval_spark.store.details import Progress


@dataclass(frozen=True)
class Scope:
    nodes: BeliefSet | None  # None for the whole release
    identity: str | None
    conditions: dict[str, list[str]] | None = None
    listed: bool = False
    labelled: bool = False  # whether it has only the beliefs of a label file

    @property
    def where(self) -> str | None:
        pairs = {(column, value) for column, values in (self.conditions or {}).items() for value in values}
        return digest_of(sorted(pairs)) if pairs else None

    def continues(self, progress: Progress) -> bool:
        """An audit that began when a list was one value keeps the beliefs that its conditions gave then."""
        by_conditions = self.where and not (self.listed or self.labelled or progress.listed)
        return self.identity == progress.scope or bool(by_conditions and self.where == progress.where)


def given_scope(release: Release, audit: str, listed: "Input | None", where: GivenConditions) -> Scope | None:
    """Return the scope that a call asks for, if it asks for any."""
    progress = release.store.progress(release.name, audit)
    if listed is None and progress.opened and progress.where and not progress.listed:
        # A script that repeats its --where in every round would scan the release each time.
        same = Scope(stored_nodes(release, progress), progress.scope, _keyed(_asked(release, where)))
        if same.where == progress.where:
            return same
    return _found_scope(release, listed, where)


def _found_scope(release: Release, listed: "Input | None", where: GivenConditions) -> Scope | None:
    if isinstance(listed, str) and listed.strip().lower() in UNSET:
        return find_scope(release, None, where)
    return find_scope(release, listed, where) if listed is not None or where else None


def gold_scope(
    release: Release, audit: str, listed: "Input | None", where: GivenConditions, labelled: BeliefSet
) -> Scope:
    """Return the labelled beliefs of the scope that is given, or else of the one that the audit has."""
    progress = release.store.audits(release.name).get(audit)
    scope = _found_scope(release, listed, where)
    if scope is None and progress:
        scope = Scope(stored_nodes(release, progress), None, progress.conditions, progress.listed)
    scope = scope or inherited_scope(release, audit) or Scope(None, None)
    found = find_scope(release, None, {}, labelled, *([] if scope.nodes is None else [scope.nodes]))
    return replace(scope, nodes=found.nodes, identity=found.identity, labelled=True)


def stored_nodes(release: Release, progress: Progress) -> BeliefSet | None:
    attempt = progress.scope_attempt
    return release.stored_scope(attempt) if attempt else None


def inherited_scope(release: Release, audit: str) -> Scope | None:
    """Apply the last release's conditions to this one, or keep those of its listed beliefs that are left."""
    name, progress = previous_of(release.store, release.name, audit) or ("", Progress())
    if not (progress.where or (progress.listed and progress.scope)):
        return None
    try:
        if progress.listed and (nodes := stored_nodes(release, progress)) is not None:
            if release.store.build_of(name).detail.salt != release.salt:
                raise KgevalError("Its beliefs cannot be matched with these.")
            found = find_scope(release, None, {}, release.members() & nodes)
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


def with_scope(release: Release, audit: str, progress: Progress, scope: Scope) -> Progress:
    return replace(
        progress,
        scope=scope.identity,
        where=scope.where,
        conditions=scope.conditions,
        listed=scope.listed,
        family=progress.family if scope.identity == progress.scope else _family_of(release, audit, scope),
    )


def _family_of(release: Release, audit: str, scope: Scope) -> str | None:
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
        if ((own - theirs) & other.members()).size:
            return scope.identity
    return last.family or last.scope


def alike(old: Progress, new: Progress) -> bool:
    """Whether two audits are of the same part of their releases."""
    same_conditions = old.where and old.where == new.where and not (old.listed or new.listed)
    return bool(same_conditions) or (old.family or old.scope) == (new.family or new.scope)


def find_scope(release: Release, listed: "Input | None", where: GivenConditions, *within: BeliefSet) -> Scope:
    """Return the beliefs that are listed, if a list is given, meet the conditions and are in each table."""
    parts = list(within)
    if listed is not None:
        table = preread(listed, NAMES_A_BELIEF)
        parts.append(release.reader.own(release.reader_for(table).listed(table)))
    asked = _asked(release, where)
    parts += [_meeting(release, condition) for condition in asked]
    if not parts:
        return Scope(None, None)
    found = reduce(and_, parts).materialised()
    if not found.size:
        raise KgevalError(
            "No belief is in scope. Check --where's columns and values, and --scope."
            + " A comparison's operator follows the column at once, as in 'support>=3'."
            * any(value.startswith(("<", ">", "!=")) for one in asked for value in one.values)
        )
    whole = found.size == release.build.detail.beliefs
    identity = None if whole else f"{found.size}:{found.digest}"
    return Scope(None if whole else found, identity, _keyed(asked), listed is not None)


def _asked(release: Release, where: GivenConditions) -> Sequence[ColumnCondition]:
    return conditions_of(where, [*TRIPLE, *release.build.detail.columns])


def _keyed(asked: Sequence[ColumnCondition]) -> dict[str, list[str]] | None:
    conditions: dict[str, list[str]] = {}
    for condition in asked:
        conditions.setdefault(condition.key, []).extend(condition.values)
    return conditions or None


def _meeting(release: Release, condition: ColumnCondition) -> BeliefSet:
    reader, column = release.reader, condition.column
    if condition.orders:
        kind = "number" if isinstance(condition.bound, Decimal) else "date"
        if odd := reader.with_cell(column, condition.is_incomparable).size:
            log.warning(
                "--where passes over a value of %s that is no %s, in %s.",
                column,
                kind,
                counted(odd, "belief"),
            )
        return reader.with_cell(column, condition.is_in_order)
    if column in TRIPLE:
        equal = reader.with_terms(column, sorted(condition.spellings))
    else:
        equal = reader.with_cell(column, condition.equals)
    if condition.operator == "=":
        return equal
    if not (equal := equal.materialised()).size:
        log.warning("--where leaves out no belief by its %s. Compare the spellings.", column)
    return reader.members() - equal
