"""What the commands over several releases return."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PredicateChange:
    predicate: str
    before: float | None
    after: float | None
    change: float | None
    low: float | None
    high: float | None
    verdict: str


@dataclass(frozen=True)
class Comparison:
    """`change` is the accuracy of `later` minus that of `earlier`."""

    earlier: str
    later: str
    audit: str
    confidence: float
    method: str  # overlap or independent
    before: float | None
    after: float | None
    change: float | None
    low: float | None
    high: float | None
    verdict: str  # drop, rise, same or undecided
    kept: int | None
    added: int | None
    removed: int | None
    predicates: list[PredicateChange]
    unlike: str | None = None  # why the two audits cannot be compared
    # The true beliefs among the added and the removed. Without a sample, only the ends are given.
    true_gained: int | None = None
    true_gained_low: int | None = None
    true_gained_high: int | None = None
    true_lost: int | None = None
    true_lost_low: int | None = None
    true_lost_high: int | None = None


@dataclass(frozen=True)
class Condition:
    name: str  # min_accuracy, max_drop or max_loss
    limit: float
    against: str | None  # the release that a drop or a loss is measured from
    value: float | None  # the accuracy, its change, or the share of the true beliefs that was lost
    low: float | None
    high: float | None
    verdict: str  # pass, fail or undecided
    labels_needed: int | None
    advice: str | None


@dataclass(frozen=True)
class Check:
    release: str
    audit: str
    verdict: str
    exit_code: int
    labels_needed: int | None
    conditions: list[Condition]


@dataclass(frozen=True)
class Compaction:
    dropped: list[str]  # the releases whose graphs were dropped just now
    kept: list[str]


@dataclass(frozen=True)
class Report:
    file: str
    release: str
    audit: str


@dataclass(frozen=True)
class SetAside:
    file: str
    reason: str


@dataclass(frozen=True)
class Cycle:
    busy: bool  # another job held the inbox, so this one did nothing
    built: list[str]
    submitted: list[str]
    set_aside: list[SetAside]
    release: str | None
    done: bool
    batch: int | None
    files: list[str]  # of that batch, and then of any that earlier releases wait for
    report: str | None
    verdict: str | None = None  # of `check`, under --objective gate
