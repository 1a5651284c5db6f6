"""What the steps of an audit return."""

from dataclasses import KW_ONLY, dataclass, field

from kgeval_spark.results.explaining import Slices
from kgeval_spark.results.judging import JudgeStatus
from kgeval_spark.results.keeping import KeepStatus, Kept


@dataclass(frozen=True)
class Wording:
    predicate: str
    beliefs: int
    template: str
    example: str


@dataclass(frozen=True)
class Batch:
    """`batch` is None, and `size` 0, once the audit is done."""

    release: str
    audit: str
    batch: int | None
    size: int
    done: bool
    labels_needed: int | None
    hours_needed: float | None
    rows: list[dict[str, str]]
    files: list[str] = field(default_factory=list, compare=False)
    tie_breaks: int = 0
    second_looks: int = 0
    not_for: list[str] = field(default_factory=list)  # those who must not answer the ties for anyone else
    wordings: list[Wording] = field(default_factory=list, compare=False)
    templates_file: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class PredicateStatus:
    predicate: str
    beliefs: int
    labels: int
    accuracy: float | None
    low: float | None
    high: float | None
    inferred: float
    inferred_accuracy: float | None = None


@dataclass(frozen=True)
class GroupStatus:
    column: str
    value: str
    beliefs: int
    labels: int
    accuracy: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class WorkerStatus:
    worker: str
    expert: bool
    barred: bool
    votes: int
    unsure: int
    retracted: int
    compared: int
    agreement: float | None
    checked: int
    expert_agreement: float | None
    right_on_true: float | None
    right_on_false: float | None
    median_seconds: float | None


@dataclass(frozen=True)
class Status:
    release: str
    audit: str
    strategy: str
    margin: float
    confidence: float
    beliefs: int
    accuracy: float | None
    low: float | None
    high: float | None
    inferred: float
    labels: int
    reused: int
    unsure: int
    skipped: int
    hours: float
    spent: float
    batches: int
    open_batch: int | None
    waiting: int
    done: bool
    done_reason: str | None
    labels_needed: int | None
    hours_needed: float | None
    predicates: list[PredicateStatus]
    _: KW_ONLY
    groups: list[GroupStatus] = field(default_factory=list)
    workers: list[WorkerStatus] = field(default_factory=list)
    votes: int = 0
    tied: int = 0
    provisional: bool = False
    unsure_share: float = 0.0
    skipped_share: float = 0.0
    provisional_accuracy: float | None = None
    provisional_low: float | None = None
    provisional_high: float | None = None
    corrected_accuracy: float | None = None
    corrected_low: float | None = None
    corrected_high: float | None = None
    worker_error: float | None = None
    error_bound: float | None = None
    unsure_low: float | None = None
    unsure_high: float | None = None
    skipped_width: float | None = None
    measured_hours: float | None = None
    inferred_accuracy: float | None = None  # under the paper's strategies, its mean of labels and inferences
    estimator: str | None = None
    baseline: str | None = None
    judged_by: str | None = None  # checker, consensus or experts
    expert_labels: int = 0
    second_look_cost: float | None = None  # over what experts alone would cost
    known_true: int = 0  # the beliefs in scope with that answer, wherever it came from
    known_false: int = 0
    declared: int = 0  # the size of a random sample from outside the audit
    unmatched: int = 0  # the beliefs that `submit --known` was given, and the release lacks
    question: str = "truth"  # or evidence
    judge: JudgeStatus | None = None
    keep: KeepStatus | None = None


@dataclass(frozen=True)
class Preview(Status):
    """The status that a dry run would leave, and what it would do to the votes."""

    new_votes: int
    corrections: int  # those of the new votes that replace one
    ignored_votes: int


@dataclass(frozen=True)
class RunResult(Status):
    truth: float


@dataclass(frozen=True)
class Demo(RunResult):
    report: str
    slices: Slices
    kept: Kept


@dataclass(frozen=True)
class Simulation:
    """Means over the repeats. Errors are against the gold labels."""

    release: str
    strategy: str
    margin: float
    confidence: float
    beliefs: int
    repeats: int
    done_reasons: dict[str, float]  # the share of the repeats that each ended
    truth: float
    labels: float
    labels_p90: int
    hours: float
    hours_p90: float
    spent: float
    batches: float
    inferred: float
    bias: float
    mae: float
    rmse: float
    half_width: float | None
    coverage: float | None
    predicate_mae: float
    predicate_coverage: float | None
    _: KW_ONLY
    worker_error: float = 0.0
    votes: float = 0.0
    expert_labels: float = 0.0
    verdicts: dict[str, float] | None = None  # the share of the repeats that a gate would give each
    kept: float | None = None  # under --objective keep, the share of the scope
    recall: float | None = None  # and the share of its true beliefs
    held: float | None = None  # the share of the repeats whose kept part was precise enough, or empty
    wrong_labels: float = 0.0
    error_bound: float | None = None
    corrected_share: float = 0.0  # of the repeats, those whose headline allowed for errors
    corrected_bias: float | None = None
    corrected_mae: float | None = None
    corrected_half_width: float | None = None
    corrected_coverage: float | None = None
    inferred_accuracy: float | None = None  # the paper's mean, under its strategies, with its errors
    inferred_mae: float | None = None
    inferred_predicate_mae: float | None = None
