"""What scoring against a gold standard returns."""

from dataclasses import dataclass, field
from typing import Any

MEASURE_KINDS = {"Classic": "", "Adapted": "adapted_", "Strict": "strict_"}
MEASURES = (
    *("precision", "recall", "f1"),
    *("adapted_precision", "adapted_recall", "adapted_f1"),
    *("strict_precision", "strict_recall", "strict_f1"),
)
STATUSES = ("exact", "near", "merged", "split", "spurious", "missed")


@dataclass(frozen=True)
class OutputScore:
    name: str
    rank: int  # by adapted F1; equal scores share one
    precision: float
    recall: float
    f1: float
    adapted_precision: float
    adapted_recall: float
    adapted_f1: float
    strict_precision: float
    strict_recall: float
    strict_f1: float
    output_size: int  # |O|
    tuned_size: int  # |T(O)|
    gold_size: int  # |GS|
    relevance: float  # S
    intervals: dict[str, list[float]]  # the low and high end of each measure
    counts: dict[str, int]  # of its rows in `matches`, by status


@dataclass(frozen=True)
class PairedLead:
    """How far the adapted F1 of one output is above that of another."""

    first: str
    second: str
    difference: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True)
class SweepPoint:
    tau: float
    name: str
    rank: int
    adapted_precision: float
    adapted_recall: float
    adapted_f1: float


@dataclass(frozen=True)
class Scores(OutputScore):
    """Its own measures are those of the only output, or of the best."""

    kind: str  # terms, classes or triples
    gold: str
    tau: float
    confidence: float
    outputs: list[OutputScore]  # best first
    comparisons: list[PairedLead]
    sweep: list[SweepPoint]
    ranking_holds: bool  # no two outputs change places in the sweep
    release: str | None  # under which they are stored
    matches: list[dict[str, Any]] = field(repr=False)
