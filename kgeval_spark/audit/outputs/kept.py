"""The rows of `keep_estimates`, and the certificate that they give to a release made of the kept part."""

import math
from typing import Any

from kgeval_spark.audit.state import previous_of, results_of, results_step
from kgeval_spark.estimation.estimators.intervals import Interval
from kgeval_spark.estimation.estimators.precision import Cut, largest
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.estimation.strategies.keep import Certificate, Selection
from kgeval_spark.release.release import Release
from kgeval_spark.runtime.belief_set import BeliefSet

_FIXED = ("precision", "fixed_low", "fixed_high", "open_below", "open_above", "unsure_width")


def cut_rows(found: Selection, precision: float) -> list[dict[str, Any]]:
    best = largest(found.cuts, precision, math.inf)
    return [
        {
            **{name: getattr(cut, name) for name in ("beliefs", "low", "high", "sampled")},
            **dict(zip(_FIXED, vars(cut.fixed).values(), strict=False)),
            "unasked": cut.beliefs - len(found.called_true),
            "looks": found.looks,
            "chosen": cut is found.chosen,
            "within_reach": cut is best,
            "digest": found.digest() if cut is found.chosen else None,
        }
        for cut in found.cuts
    ]


def certificate_of(
    release: Release, audit: str, settings: Settings, scope: BeliefSet | None
) -> Certificate | None:
    """It holds only while the earlier audit, with all its answers since, would keep these very beliefs."""
    store = release.store
    if settings.objective != "keep" or not (previous := previous_of(store, release.name, audit)):
        return None
    name, progress = previous
    rows = store.rows("keep_estimates", results_step(store, name, audit))
    row = next((row for row in rows if row["chosen"]), None)
    if (
        not row
        or row["low"] < (settings.precision or 1)
        or progress.settings["confidence"] < settings.confidence
    ):
        return None
    members = release.members(scope)
    if progress.question != settings.question or (members.size, members.digest) != (
        row["beliefs"],
        row["digest"],
    ):
        return None
    cut = Cut(
        0, row["beliefs"], Interval(*map(row.__getitem__, _FIXED)), row["low"], row["high"], row["sampled"]
    )
    return Certificate(cut, row["looks"], results_of(store, name, audit)["judged_by"])
