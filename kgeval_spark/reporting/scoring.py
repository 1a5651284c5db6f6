"""The report of a scoring."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.reporting.figures import COLOURS, MUTED, inline_svg, label
from kgeval_spark.reporting.page import render
from kgeval_spark.results.scoring import MEASURE_KINDS, STATUSES, Scores
from kgeval_spark.results.wording import winner_of

ROWS_SHOWN = 200
_LABELS_SHOWN = 3
_DASHES = ("solid", "dashed", "dotted")


def score_page(scores: Scores, warnings: Sequence[str]) -> str:
    rows = defaultdict[tuple[str, str], list[dict[str, Any]]](list)
    for row in scores.matches:
        rows[row["output"], row["status"]].append(row)
    for some in rows.values():  # the farthest are the likeliest to be wrong
        some.sort(key=lambda row: -(row["distance"] or 0))
    height = 1.2 + 0.5 * len(scores.outputs)
    legend = 0.2 * len(scores.outputs)
    return render(
        "scoring.html",
        f"Scores of {scores.kind} against {scores.gold}",
        scores=scores,
        winner=winner_of(scores) if scores.comparisons else None,
        warnings=list(dict.fromkeys(warnings)),
        kinds=MEASURE_KINDS,
        statuses=[status for status in STATUSES if scores.kind == "classes" or status != "split"],
        shown={key: [_shown(row) for row in some[:ROWS_SHOWN]] for key, some in rows.items()},
        f1_figure=inline_svg(partial(_draw_f1, scores), "Each output's F1, with intervals", (4.8, height)),
        sweep_figure=inline_svg(partial(_draw_sweep, scores), "Adapted F1 by threshold", (4.8, 2.8 + legend)),
    )


def _shown(row: dict[str, Any]) -> dict[str, Any]:
    if "labels" in row:
        own, gold = ((row[name] or "").split("|") for name in ("labels", "gold_labels"))
        return {**row, "own": _labels(own, set(gold)), "gold": _labels(gold, set(own))}
    parts = ([row.get(prefix + name) for name in ("term", *TRIPLE)] for prefix in ("", "gold_"))
    texts = (" \N{MIDDLE DOT} ".join(filter(None, some)) for some in parts)
    return {**row, **dict(zip(("own", "gold"), texts, strict=True))}


def _labels(labels: list[str], shared: set[str]) -> str:
    """The shared ones come first, as they made the match."""
    first = " | ".join(sorted(labels, key=lambda one: one not in shared)[:_LABELS_SHOWN])
    return first if len(labels) <= _LABELS_SHOWN else f"{first} (and {len(labels) - _LABELS_SHOWN:,} more)"


def _draw_f1(scores: Scores, axes: Axes) -> None:
    for (name, prefix), shift, mark in zip(MEASURE_KINDS.items(), (-0.22, 0, 0.22), "sod", strict=True):
        places = [place + shift for place in range(len(scores.outputs))]
        values = [getattr(one, f"{prefix}f1") for one in scores.outputs]
        (dots,) = axes.plot(values, places, mark, label=name, markersize=5, clip_on=False)
        lows, highs = zip(*(one.intervals[f"{prefix}f1"] for one in scores.outputs), strict=True)
        axes.hlines(places, lows, highs, color=dots.get_color())
    axes.set_yticks(range(len(scores.outputs)), [label(one.name, 20) for one in scores.outputs])
    axes.set(xlabel="F1", ylim=(len(scores.outputs) - 0.5, -0.5))
    axes.grid(axis="x")
    axes.figure.legend(loc="outside upper center", ncols=3)


def _draw_sweep(scores: Scores, axes: Axes) -> None:
    lines = []
    for place, one in enumerate(scores.outputs):
        taus, values = zip(*((p.tau, p.adapted_f1) for p in scores.sweep if p.name == one.name), strict=True)
        dashes = _DASHES[place // len(COLOURS) % len(_DASHES)]
        lines += axes.plot(taus, values, marker="o", markersize=4, linestyle=dashes)
    axes.axvline(scores.tau, color=MUTED, linewidth=0.8, linestyle="dashed")
    axes.set(xlabel="Threshold (tau)", ylabel="Adapted F1")
    axes.set_ylim(bottom=0)
    axes.grid(axis="y")
    # A legend passes over a name that starts with _, so the rank goes first.
    names = [f"{one.rank}. {label(one.name, 40)}" for one in scores.outputs]
    if len(names) > 1:
        axes.figure.legend(lines, names, loc="outside lower center")
