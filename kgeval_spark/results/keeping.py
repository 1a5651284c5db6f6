"""The part of a graph that is accurate enough to keep."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CurvePoint:
    beliefs: int
    share: float  # of the scope
    precision: float
    low: float
    high: float


@dataclass(frozen=True)
class KeepStatus:
    wanted: float  # the precision
    kept: int
    unasked: int  # of the kept, those that nobody has checked
    precision: float | None
    low: float | None
    within_reach: int  # what would be kept with many more labels, if the estimates stay
    curve: list[CurvePoint]


@dataclass(frozen=True)
class Kept:
    release: str
    audit: str
    kept: int
    dropped: int
    precision: float | None
    low: float | None
    wanted: float
    confidence: float
    done: bool
    advice: str | None
    file: str | None  # None if there was nothing to write
    dropped_file: str | None
