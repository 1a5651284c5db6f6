"""The options of a scoring. `--help` loads this, so it imports nothing heavy."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import Annotated, ClassVar

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.location import Location
from kgeval_spark.files.reading import (
    Encoding,
    GivenColumns,
    Reading,
    encoding_named,
    format_named,
    quoting_named,
)
from kgeval_spark.flags import Flag

MAX_OUTPUTS = 20
MAX_TAUS = 21

Share = float | str | Fraction


def _threshold(given: Share, flag: str = "--tau") -> Fraction:
    """0.4 means 2/5, and not the nearest float, which is above it."""
    try:
        value = given if isinstance(given, Fraction) else Fraction(repr(float(given)))
    except (TypeError, ValueError):
        value = None
    if value is None or not 0 <= value <= 1:
        raise KgevalError(f"{flag} takes numbers from 0 to 1, such as 0.4, and was given {given!r}.")
    return value


def _thresholds(given: str | Iterable[Share]) -> tuple[Fraction, ...]:
    listed = given.replace(",", " ").split() if isinstance(given, str) else given
    return tuple(_threshold(one, "--sweep") for one in listed)


_tau = partial(Flag, metavar="SHARE", convert=_threshold)
_sweep = partial(Flag, metavar="SHARE,SHARE", convert=_thresholds)
_GoldColumns = Annotated[GivenColumns, Flag("As --columns, for the gold standard.", "NAMES")]
_GoldEncoding = Annotated[
    str | None, Flag("As --encoding, for the gold standard.", "NAME", convert=encoding_named)
]


@dataclass(frozen=True)
class ScoringOptions:
    tau: Annotated[Fraction, _tau("The threshold: a match is nearer. Default: 0.4.")] = Fraction(2, 5)
    sweep: Annotated[tuple[Fraction, ...], _sweep("Other thresholds to try. Default: 0 to 0.5 by 0.1.")] = (
        _thresholds("0 0.1 0.2 0.3 0.4 0.5")
    )
    confidence: Annotated[float, Flag("How sure each interval is to hold the truth.", "SHARE")] = 0.95
    seed: Annotated[int, Flag("The seed of the bootstrap, which gives the intervals.", "N")] = 0

    def __post_init__(self) -> None:
        if len(self.taus) > MAX_TAUS:
            raise KgevalError(f"--sweep takes at most {MAX_TAUS} thresholds, counting --tau.")
        if not 0.5 <= self.confidence <= 0.99:
            raise KgevalError(f"--confidence must be from 0.5 to 0.99, and is {self.confidence}.")
        if self.seed < 0:
            raise KgevalError(f"--seed must be 0 or more, and is {self.seed}.")

    @property
    def taus(self) -> list[Fraction]:
        return sorted({self.tau, *self.sweep})


@dataclass(frozen=True)
class ClassOptions(ScoringOptions):
    tau: Annotated[Fraction, _tau("The threshold. Default: 1, so one shared label is enough.")] = Fraction(1)
    sweep: Annotated[tuple[Fraction, ...], _sweep("Other thresholds to try. Default: 0 to 1 by 0.2.")] = (
        _thresholds("0 0.2 0.4 0.6 0.8 1")
    )


@dataclass(frozen=True)
class ListReading:
    TITLE: ClassVar = "Reading"

    columns: Annotated[
        GivenColumns, Flag("An output's columns, as term=phrase, or with no header -,term,hypernym.", "NAMES")
    ] = None
    gold_columns: _GoldColumns = None
    encoding: Encoding = None
    gold_encoding: _GoldEncoding = None
    language: Annotated[str | None, Flag("The language of an ontology's labels. Default: all.", "TAG")] = None

    def stored(self) -> dict[str, object]:
        """Return what tells one stored scoring from another."""
        return {"columns": self.columns, "gold_columns": self.gold_columns, "language": self.language}


@dataclass(frozen=True)
class GraphReading:
    TITLE: ClassVar = Reading.TITLE

    output: Reading = field(default_factory=Reading)
    gold_format: Annotated[
        str | None, Flag("As --format, for the gold standard.", "NAME", convert=format_named)
    ] = None
    gold_columns: _GoldColumns = None
    gold_encoding: _GoldEncoding = None
    gold_quoting: Annotated[
        str | None, Flag("As --quoting, for the gold standard.", "WAY", convert=quoting_named)
    ] = None
    local_names: Annotated[
        bool, Flag("Compare IRIs without their namespace, and literals without their type.")
    ] = False


@dataclass(frozen=True)
class Destinations:
    TITLE: ClassVar = "Results"

    matches: Annotated[Location | None, Flag("Write every match and miss to this .csv or .tsv.", "FILE")] = (
        None
    )
    report: Annotated[Location | None, Flag("Write a report to this .html.", "FILE")] = None
    store: Annotated[Location | None, Flag("Add the scores to a Delta table here.", "DIR")] = None
    release: Annotated[
        str | None, Flag("The release that the stored scores are for. Default: the newest.", "NAME")
    ] = None
