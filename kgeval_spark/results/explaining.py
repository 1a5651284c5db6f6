"""Why a belief has its score, and which beliefs and slices are suspect. See docs/explanation/suspects.md."""

import shlex
from dataclasses import dataclass


@dataclass(frozen=True)
class Belief:
    belief_id: str
    subject: str
    predicate: str
    object: str
    label: str | None  # true, false or unsure, if the audit counts an answer
    score: float


@dataclass(frozen=True)
class GroundAtom(Belief):
    role: str
    negated: bool


@dataclass(frozen=True)
class Source(Belief):
    hops: int


@dataclass(frozen=True)
class Grounding:
    rule_id: int
    rule: str
    weight: float
    atoms: list[GroundAtom]
    distance: float
    stiffness: float
    target: float | None


@dataclass(frozen=True)
class LeftOut:
    groundings: int
    strained: int
    stiffness: float
    stiffness_times_target: float
    sources: int


@dataclass(frozen=True)
class ModelTerm:
    feature: str
    value: float
    mean: float
    coefficient: float
    contribution: float


@dataclass(frozen=True)
class Prediction:
    chance_true: float
    logit: float
    baseline: float
    terms: list[ModelTerm]


@dataclass(frozen=True)
class Explanation(Belief):
    release: str
    audit: str
    strategy: str
    in_scope: bool
    uncounted_answer: str | None
    basis: str  # label, rules or cascade
    fixed_as: bool | None
    prior: float
    equation: str | None
    groundings: list[Grounding]
    sources: list[Source]
    left_out: LeftOut
    model: Prediction | None
    names: dict[str, str]


@dataclass(frozen=True)
class Suspect:
    rank: int
    belief_id: str
    subject: str
    predicate: str
    object: str
    chance_false: float
    score: float | None
    label: str | None
    cause: str
    reason: str
    rule_id: int | None
    other_belief_id: str | None


@dataclass(frozen=True)
class Suspects:
    release: str
    audit: str
    batches: int
    judged_false: int  # in the whole table
    predicted: int
    suspects: list[Suspect]
    names: dict[str, str]


@dataclass(frozen=True)
class FalseBelief:
    belief_id: str
    subject: str
    predicate: str
    object: str


@dataclass(frozen=True)
class Slice:
    rank: int
    condition: str
    where: list[str]  # the values of --where that audit it
    beliefs: int
    labels: int
    accuracy: float
    low: float  # the interval allows for the search
    high: float
    graph_share: float  # of the beliefs in scope
    error_share: float  # of the false ones
    examples: list[FalseBelief]


@dataclass(frozen=True)
class Slices:
    release: str
    audit: str
    labels: int
    confidence: float
    slices: list[Slice]
    names: dict[str, str]


def where_arguments(where: list[str]) -> str:
    """Spell a slice's `where` as a shell takes it."""
    return " ".join(f"--where {shlex.quote(one)}" for one in where)
