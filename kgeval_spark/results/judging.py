"""What `judge` returns, and what an audit's labels say of its judge."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Judging:
    """In a dry run, `judged` counts those that would be."""

    release: str
    model: str
    beliefs: int  # in scope
    judged: int
    cached: int
    failed: int
    without_evidence: int
    requests: int  # or passages read, for a local model
    tokens: int  # of those requests, at four characters each
    seconds: float


@dataclass(frozen=True)
class JudgeStatus:
    model: str
    beliefs: int  # that have its verdict
    compared: int = 0  # of those, that people have answered
    agreement: float | None = None  # how often its verdict is people's answer
    auc: float | None = None  # how often it puts a true belief above a false one; a half is guessing
    saving: float | None = None  # the share of labels that it spares, for the same margin
    unhelpful: list[str] = field(
        default_factory=list
    )  # the predicates for which it does no better than guessing
