"""What a build returns."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class DeadRule:
    rule: str
    reason: str


@dataclass(frozen=True)
class PredicateChanges:
    predicate: str
    kept: int
    added: int
    removed: int


@dataclass(frozen=True)
class BuildResult:
    release: str
    changed: bool  # false where the same inputs were built before
    rows: int
    beliefs: int
    duplicates: int
    predicates: int
    rules: int
    groundings: int
    uncapped_groundings: int
    coupled_beliefs: int
    components: int
    largest_component: int
    blocks: int
    pieces: int  # the blocks that are parts of split components
    never_fire: list[DeadRule]
    rejected: int = 0  # rows = beliefs + duplicates + rejected + excluded
    excluded: int = 0
    names: int = 0
    breaking: int = 0  # the beliefs that break a constraint of the ontology
    previous: str | None = None  # the release before this one, which the rest compare it with
    kept: int = 0
    added: int = 0
    removed: int = 0
    changes: list[PredicateChanges] = field(default_factory=list)
    runtime: str = field(kw_only=True, compare=False)  # embedded or spark


@dataclass(frozen=True)
class RuleEstimate:
    rule: str
    groundings: int
    uncapped_groundings: int
    over_limit: bool
    hub: str | None
    hub_predicate: str | None
    hub_beliefs: int | None


@dataclass(frozen=True)
class DryRun:
    beliefs: int
    rules: int
    groundings: int
    limit: int
    estimates: list[RuleEstimate]
