"""The charts of the report on a release. Each is None where it would be empty."""

import re
from collections.abc import Callable, Iterable, Sequence

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from kgeval_spark.audit.outputs.history import Row
from kgeval_spark.reporting.figures import COLOURS, MUTED, inline_svg, label
from kgeval_spark.results.auditing import PredicateStatus
from kgeval_spark.results.keeping import KeepStatus

_RELEASES = 12


def latest(releases: Iterable[Row]) -> list[Row]:
    return [row for row in releases if row.get("accuracy") is not None][-_RELEASES:]


def trend(rows: Sequence[Row]) -> Markup | None:
    def draw(axes: Axes) -> None:
        axes.errorbar(
            range(len(rows)), [row["accuracy"] for row in rows], _reaches(rows), fmt="o-", capsize=4
        )
        _by_release(axes, rows)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set_ylabel("Accuracy")
        axes.margins(y=0.25)
        axes.set_ylim(max(axes.get_ylim()[0], 0), min(axes.get_ylim()[1], 1.005))
        axes.grid(axis="y")

    return inline_svg(draw, "Accuracy by release, with each one's interval") if len(rows) > 1 else None


def cost(rows: Sequence[Row]) -> Markup | None:
    def draw(axes: Axes) -> None:
        axes.bar_label(axes.bar(range(len(rows)), [row["labels"] for row in rows], 0.5), padding=2)
        _by_release(axes, rows)
        axes.set_ylabel("Beliefs checked afresh")
        axes.margins(y=0.12)

    return inline_svg(draw, "Beliefs that people checked for each release") if len(rows) > 1 else None


def predicates(
    shown: Sequence[PredicateStatus], overall: float | None, say: Callable[[str], str]
) -> Markup | None:
    rows = [vars(one) for one in shown if one.accuracy is not None]

    def draw(axes: Axes) -> None:
        axes.errorbar(
            [row["accuracy"] for row in rows],
            range(len(rows)),
            xerr=_reaches(rows),
            fmt="o",
            capsize=3,
            clip_on=False,
        )
        axes.set_yticks(range(len(rows)), [_predicate_label(say(row["predicate"])) for row in rows])
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.set_xlim(max(axes.get_xlim()[0], 0), 1)
        if overall is not None:
            axes.axvline(overall, color=MUTED, linestyle=":", linewidth=1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set_xlabel("Accuracy (dotted: overall)")
        axes.grid(axis="x")

    return (
        inline_svg(draw, "The accuracy of the predicates with most errors", (4.8, 0.9 + 0.24 * len(rows)))
        if rows
        else None
    )


def convergence(rounds: Sequence[Row]) -> Markup | None:
    rows = [row for row in rounds if row["accuracy"] is not None]

    def draw(axes: Axes) -> None:
        labels = [row["labels"] for row in rows]
        if all(row["low"] is not None for row in rows):
            ends = ([row[end] for row in rows] for end in ("low", "high"))
            axes.fill_between(labels, next(ends), next(ends), color=COLOURS[0], alpha=0.15, linewidth=0)
        axes.plot(labels, [row["accuracy"] for row in rows], "o-", markersize=4)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set(xlabel="Beliefs checked for this release", ylabel="Accuracy")
        axes.grid(axis="y")

    return inline_svg(draw, "The estimate and its interval after each round") if len(rows) > 1 else None


def kept(found: KeepStatus | None) -> Markup | None:
    if not found or len(found.curve) < 2:
        return None

    def draw(axes: Axes) -> None:
        shares, precisions, lows, highs = (
            [getattr(one, name) for one in found.curve] for name in ("share", "precision", "low", "high")
        )
        axes.fill_between(shares, lows, highs, color=COLOURS[0], alpha=0.15, linewidth=0)
        axes.plot(shares, precisions)
        axes.axhline(found.wanted, color=MUTED, linestyle=":", linewidth=1)
        for one in (one for one in found.curve if one.beliefs == found.kept):
            axes.plot(one.share, one.precision, "o", color=COLOURS[1])
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1, 0))
        axes.set(xlabel="Share of the beliefs kept", ylabel="Precision", xlim=(0, 1))
        axes.grid(axis="y")

    return inline_svg(draw, "The precision of the kept part, against its size")


def _predicate_label(name: str) -> str:
    """Where the whole does not fit, the namespace goes first."""
    return name if label(name) == name else label(re.split("[/#:]", name)[-1] or name)


def _reaches(rows: Sequence[Row]) -> list[list[float]]:
    return [
        [0 if row[end] is None else abs(row[end] - row["accuracy"]) for row in rows]
        for end in ("low", "high")
    ]


def _by_release(axes: Axes, rows: Sequence[Row]) -> None:
    names = [label(row["release"], 20) for row in rows]
    crowded = len(rows) * max(map(len, names)) > 44
    axes.set_xticks(range(len(rows)), names, rotation=40 * crowded, ha="right" if crowded else "center")
    axes.set_xlim(-0.5, len(rows) - 0.5)
