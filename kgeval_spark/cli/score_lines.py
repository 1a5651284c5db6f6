"""Scores in words, for a terminal."""

from collections.abc import Iterator

from kgeval_spark.results.scoring import MEASURE_KINDS, OutputScore, Scores
from kgeval_spark.results.wording import winner_of

_MEASURES = {"Precision": "precision", "Recall": "recall", "F1": "f1"}


def score_lines(scores: Scores) -> Iterator[str]:
    several = len(scores.outputs) > 1
    yield (
        f"{scores.gold} has {scores.gold_size:,} {scores.kind}. The threshold is {scores.tau:g}, "
        f"and intervals are at {100 * scores.confidence:g}%."
    )
    for one in scores.outputs:
        yield ""
        title = f"{one.rank}. {one.name}" if several else one.name
        yield f"{title} has {one.output_size:,} {scores.kind}, tuned to {one.tuned_size:,}."
        yield from _measures(one)
    if several:
        yield from ("", "Lead in adapted F1, paired")
        for pair in scores.comparisons:
            lead = f"{pair.difference:.3f} ({pair.low:z.3f} to {pair.high:z.3f}), p = {pair.p_value:.3f}"
            yield f"  {pair.first} over {pair.second}: {lead}{'' if pair.low > 0 else ', not clear'}"
        yield winner_of(scores)
    yield from ("", "Adapted F1 by threshold")
    yield "".join(f"{point.tau:7g}" for point in scores.sweep if point.name == scores.name)
    for one in scores.outputs:
        values = "".join(f"{point.adapted_f1:7.3f}" for point in scores.sweep if point.name == one.name)
        yield f"{values}  {one.name}" if several else values
    if several:
        yield f"The ranking {'holds at each' if scores.ranking_holds else 'changes with the'} threshold."
    if scores.release is not None:
        yield f"The store has these scores under release {scores.release}."


def _measures(one: OutputScore) -> Iterator[str]:
    yield " " * 11 + "".join(f"{title:23}" for title in _MEASURES).rstrip()
    for kind, prefix in MEASURE_KINDS.items():
        names = [prefix + measure for measure in _MEASURES.values()]
        cells = ("{:.3f} ({:.3f}-{:.3f})".format(getattr(one, name), *one.intervals[name]) for name in names)
        yield f"  {kind:9}" + "    ".join(cells)
    yield "  " + ", ".join(f"{count:,} {status}" for status, count in one.counts.items() if count)
