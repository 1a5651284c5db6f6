"""From the matchings of some outputs to their scores, ranks and comparisons."""

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from itertools import combinations
from typing import Any

from kgeval_spark.results.scoring import MEASURES, STATUSES, OutputScore, PairedLead, Scores, SweepPoint
from kgeval_spark.scoring.bootstrap import Units, intervals, paired
from kgeval_spark.scoring.options import ScoringOptions
from kgeval_spark.scoring.tuning import Matching, Totals

_ADAPTED = [name for name in MEASURES if name.startswith("adapted")]


def ranked(kind: str, gold: str, matchings: Mapping[str, Matching], settings: ScoringOptions) -> Scores:
    tau, draws = settings.tau, (settings.confidence, settings.seed)
    totals = {one: {name: m.tuned(one).totals() for name, m in matchings.items()} for one in settings.taus}
    f1 = {one: {name: _measures(t)["adapted_f1"] for name, t in some.items()} for one, some in totals.items()}
    names = sorted(matchings, key=lambda name: (-f1[tau][name], name))
    units = {name: Units(matchings[name].tuned(tau)) for name in names}
    outputs, matches = [], list[dict[str, Any]]()
    for name in names:
        rows = sorted(matchings[name].rows(tau), key=lambda row: STATUSES.index(row["status"]))
        matches += ({"output": name, **row} for row in rows)
        counts = Counter(row["status"] for row in rows)
        outputs.append(_scored(name, _rank(name, f1[tau]), totals[tau][name], units[name], counts, settings))
    comparisons = []
    for first, second in combinations(names, 2):
        lead = float(f1[tau][first] - f1[tau][second])
        comparisons.append(
            PairedLead(first, second, lead, *paired(units[first], units[second], lead, *draws))
        )
    return Scores(
        **vars(outputs[0]),
        kind=kind,
        gold=gold,
        tau=float(tau),
        confidence=settings.confidence,
        outputs=outputs,
        comparisons=comparisons,
        sweep=[_point(one, name, f1[one], totals[one][name]) for one in settings.taus for name in names],
        ranking_holds=not any(
            any(at[a] < at[b] for at in f1.values()) and any(at[a] > at[b] for at in f1.values())
            for a, b in combinations(names, 2)
        ),
        release=None,
        matches=matches,
    )


def _measures(totals: Totals) -> dict[str, Fraction]:
    return dict(zip(MEASURES, totals.measures(), strict=True))


def _rank(name: str, scores: Mapping[str, Fraction]) -> int:
    return 1 + sum(other > scores[name] for other in scores.values())


def _point(tau: Fraction, name: str, f1: Mapping[str, Fraction], totals: Totals) -> SweepPoint:
    return SweepPoint(float(tau), name, _rank(name, f1), *(float(_measures(totals)[m]) for m in _ADAPTED))


def _scored(
    name: str, rank: int, totals: Totals, units: Units, counts: Counter[str], settings: ScoringOptions
) -> OutputScore:
    values = {measure: float(value) for measure, value in _measures(totals).items()}
    ends = intervals(units, list(values.values()), settings.confidence, settings.seed)
    return OutputScore(
        name=name,
        rank=rank,
        **values,
        output_size=totals.output_size,
        tuned_size=totals.tuned_size,
        gold_size=totals.gold_size,
        relevance=float(totals.relevance),
        intervals=dict(zip(MEASURES, ends, strict=True)),
        counts={status: counts[status] for status in STATUSES},
    )
