"""Generated graphs on which rules matter, and which only the benchmarks use."""

from random import Random

from kgeval_spark.synthetic.sports import RULES, LabelledGraph, Triple, confidence_of, true_facts

_PAGE_RULES = """\
1.0: squadOf(P, T) -> listedOn(A, P)
1.0: listedOn(A, P) -> squadOf(P, T)
"""
_SLIPS = 0.02
"""The share of lines that go against their page."""


def paged(pages: int = 300, lines: int = 12, accuracy: float = 0.85, seed: int = 0) -> LabelledGraph:
    """A graph read from pages that are each nearly all right or all wrong. Only inference shows which.

    `lines` is a page's median length, and `accuracy` its chance to be right.
    """
    random, truth = Random(seed), {}
    for page in range(pages):
        right = truth[f"page {page}", "squadOf", f"team {page}"] = random.random() < accuracy
        for line in range(round(lines * random.lognormvariate(0, 1))):
            truth[f"athlete {page}.{line}", "listedOn", f"page {page}"] = right != (random.random() < _SLIPS)
    return LabelledGraph(truth, dict.fromkeys(truth, 0.5), _PAGE_RULES)


def swapped(athletes: int = 1200, accuracy: float = 0.87, seed: int = 0) -> LabelledGraph:
    """A graph whose errors only rules can reveal: beliefs trade objects, which changes no count or degree."""
    random = Random(seed)
    facts = true_facts(random, athletes)
    # No rule could reveal a wrong type for an athlete.
    facts = [fact for fact in facts if fact[1] != "isA"]
    truth, waiting = dict.fromkeys(facts, True), dict[str, Triple]()
    false = 0
    for fact in random.sample(facts, len(facts)):
        other = waiting.pop(fact[1], None)
        if other is None or other[2] == fact[2]:
            waiting[fact[1]] = fact
        elif false < (1 - accuracy) * len(facts):
            del truth[fact], truth[other]
            truth |= dict.fromkeys([(*fact[:2], other[2]), (*other[:2], fact[2])], False)
            false += 2
    return LabelledGraph(
        truth, {triple: confidence_of(random, true) for triple, true in truth.items()}, RULES
    )
