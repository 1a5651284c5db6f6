"""A graph read from pages that are each nearly all right or all wrong. Only inference shows which."""

from random import Random

from kgeval_spark.synthetic.sports import LabelledGraph

RULES = """\
1.0: squadOf(P, T) -> listedOn(A, P)
1.0: listedOn(A, P) -> squadOf(P, T)
"""
_SLIPS = 0.02
"""The share of lines that go against their page."""


def paged(pages: int = 300, lines: int = 12, accuracy: float = 0.85, seed: int = 0) -> LabelledGraph:
    """`lines` is a page's median length, and `accuracy` its chance to be right."""
    random, truth = Random(seed), {}
    for page in range(pages):
        right = truth[f"page {page}", "squadOf", f"team {page}"] = random.random() < accuracy
        for line in range(round(lines * random.lognormvariate(0, 1))):
            truth[f"athlete {page}.{line}", "listedOn", f"page {page}"] = right != (random.random() < _SLIPS)
    return LabelledGraph(truth, dict.fromkeys(truth, 0.5), RULES)
