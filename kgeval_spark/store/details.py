"""What a step's row in `steps` says of it, as JSON. The names of the fields are part of the stored format."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class BuildDetail:
    rows: int
    beliefs: int
    duplicates: int
    rejected: int
    excluded: int
    names: int
    predicates: int
    rules: int
    groundings: int
    uncapped_groundings: int
    coupled_beliefs: int
    components: int
    largest_component: int
    blocks: int
    pieces: int
    cap: int
    max_block_size: int
    columns: list[str]  # the graph's, besides the triple
    features: list[str]
    signals: list[str]
    costs: bool
    salt: int  # of the hash from a belief's id to its node
    triples: str  # digests the triples alone
    content: str  # digests all that the build was made from
    files: str | None  # digests the same by its files' bytes, if they are local
    previous: str | None  # the release that the next three compare it with
    kept: int | None = None
    added: int | None = None
    removed: int | None = None
    breaking: int = 0  # the beliefs that break a constraint of the ontology
    evidence: str | None = None  # the column that --evidence-column named
    logic: int | None = None  # the LOGIC_VERSION that made it

    @property
    def evidence_column(self) -> str | None:
        return self.evidence or ("evidence" if "evidence" in self.columns else None)


@dataclass(frozen=True)
class JudgeDetail:
    model: str
    beliefs: int  # that have a verdict
    features: list[str]  # which follow the build's
    verdicts: str  # digests them
    samples: dict[str, int] = field(default_factory=dict)  # by scope: the size of the working sample read


@dataclass(frozen=True)
class SampleDetail:
    build: str  # the attempt whose graph it was drawn from
    scope: str
    salt: int
    size: int


@dataclass(frozen=True)
class Progress:
    """The detail of each of an audit's steps. The last one is all that a reader needs, but for two fields."""

    settings: dict[str, Any] = field(default_factory=dict)
    scope: str | None = None
    scope_attempt: str | None = None
    where: str | None = None  # digests the conditions
    conditions: dict[str, list[str]] | None = None
    listed: bool = False  # whether a --scope file was given
    family: str | None = None  # shared by the scopes of other releases that agree with this one
    opened: int = 0
    closed: int = 0
    waiting: int = 0
    build: str | None = None
    judging: str | None = None  # the attempt of the judge whose signal it used
    scores: dict[str, list[str]] = field(default_factory=dict)  # by block: attempt, digest
    results_attempt: str | None = None
    own_basis: str | None = None  # digests what the results rest on, with the answers to its own draws
    whole_basis: str | None = None  # and with every answer in the release
    findings_attempt: str | None = None  # that wrote the current `suspects`, `rules` and `slices`
    findings_basis: str | None = None
    baseline: str | None = None  # the earlier release whose estimate this audit carries on
    cancelled: list[str] = field(default_factory=list)  # the attempts whose draws are void
    # These two are of the one step alone.
    bars: dict[str, bool] = field(default_factory=dict)  # the workers that it barred, or let in again
    files_read: list[tuple[str, str]] = field(default_factory=list)  # the digests of its answer files

    @property
    def question(self) -> str:
        return str(self.settings.get("question", "truth"))

    @property
    def is_open(self) -> bool:
        """Whether a batch is out with people."""
        return self.opened > self.closed
