"""The measures: worked cases, real data, and properties against plain versions."""

import random
from fractions import Fraction as Q
from unittest.mock import patch

import numpy as np
import pytest
import scoring_oracles as oracle
from hypothesis import given
from hypothesis import strategies as st

import kgeval_spark as kg
from kgeval_spark.scoring import distance, search
from kgeval_spark.scoring.classes import fm
from kgeval_spark.scoring.distance import string_distance, term_distance, word_distance
from kgeval_spark.scoring.parallel import on_threads

VEHICLES = [
    {"id": "entity", "labels": ["entity"]},
    {"id": "vehicle", "labels": ["vehicle"], "parents": ["entity"]},
    {"id": "animal", "labels": ["animal"], "parents": ["entity"]},
    {"id": "bicycle", "labels": ["bicycle", "bike"], "parents": ["vehicle"]},
    {"id": "car", "labels": ["car", "automobile"], "parents": ["vehicle"]},
]
BANKS = [{"bank", "shore"}, {"bank", "lender"}]
TAUS = [Q(0), Q(1, 5), Q(1, 3), Q(2, 5), Q(1, 2), Q(3, 4), Q(1)]

# So few letters make near misses, ties and distances at the threshold common.
WORDS = st.text("abé", min_size=1, max_size=5)
TERM = st.lists(WORDS, min_size=1, max_size=3).map(" ".join)
TERMS = st.lists(TERM, min_size=1, max_size=12, unique=True)
TRIPLES = st.lists(st.tuples(TERM, st.sampled_from("pq"), WORDS), min_size=1, max_size=12, unique=True)
LABELS = st.frozensets(st.sampled_from("abcdefgh"), min_size=1, max_size=4)
CLASSES = st.lists(LABELS, min_size=1, max_size=6)


@st.composite
def ontologies(draw):
    labels = dict(zip(draw(st.permutations("pqrstuvwx")), draw(st.lists(LABELS, min_size=1)), strict=False))
    keys = list(labels)
    above = [st.sets(st.sampled_from(keys[:i]), max_size=2) if i else st.just(()) for i in range(len(keys))]
    return [{"id": k, "labels": labels[k], "parents": draw(up)} for k, up in zip(keys, above, strict=True)]


def measures(scores, prefix="adapted_"):
    return tuple(getattr(scores, prefix + name) for name in ("precision", "recall", "f1"))


def exactly(*fractions):
    return tuple(map(float, fractions))


def test_the_worked_distances():
    assert string_distance("base", "bases") == word_distance("base", "bases") == Q(1, 5)
    pair = "relational data base", "data base"
    assert (word_distance(*pair), string_distance(*pair)) == (Q(1, 3), Q(11, 20))
    assert term_distance(*pair) == Q(53, 120)
    pair = "gene expression", "expression gene"
    assert (string_distance(*pair), word_distance(*pair)) == (Q(2, 3), 0)
    assert term_distance("heart", "hertz") == Q(2, 5)
    assert fm({"bicycle", "bike"}, {"ordinary bicycle", "bike", "safety bicycle"}) == Q(2, 5)


@pytest.mark.parametrize(
    ("output", "gold", "tau", "expected"),
    [
        (["relational data base"], ["data base"], 0.4, [0] * 3),
        (["heart"], ["hertz"], 0.4, [0] * 3),
        (["heart"], ["hertz"], 0.41, [Q(3, 5)] * 3),
        (["bat", "hat"], ["cat", "hat"], 0.4, [Q(5, 6)] * 3),
        (["bat", "cat"], ["cat", "hat"], 0.4, [1, Q(1, 2), Q(2, 3)]),
        ([], ["cat"], 0.4, [0] * 3),
        (["Cafe\u0301  Noir ", "café noir", ""], ["CAFÉ NOIR"], 0, [1] * 3),
    ],
)
def test_the_worked_terms(output, gold, tau, expected):
    assert measures(kg.score_terms(output, gold, tau=tau)) == exactly(*expected)


def test_classic_adapted_and_strict_scores_stand_side_by_side():
    scores = kg.score_terms(
        ["data base", "data bases", "genes", "web site"], ["data base", "gene", "protein"]
    )
    assert measures(scores) == exactly(*[Q(3, 5)] * 3)
    assert measures(scores, "") == exactly(Q(1, 4), Q(1, 3), Q(2, 7))
    assert measures(scores, "strict_") == exactly(Q(9, 20), Q(3, 5), Q(18, 35))
    assert (scores.output_size, scores.tuned_size, scores.gold_size, scores.relevance) == (4, 3, 3, 1.8)
    assert [(row["status"], row["term"], row["gold_term"], row["distance"]) for row in scores.matches] == [
        ("exact", "data base", "data base", 0),
        ("near", "genes", "gene", 0.2),
        ("merged", "data bases", "data base", 0.1),
        ("spurious", "web site", None, None),
        ("missed", None, "protein", None),
    ]


@pytest.mark.parametrize(
    ("output", "gold", "expected"),
    [
        ([{"bicycle", "bike"}], [{"ordinary bicycle", "bike", "safety bicycle"}], [Q(2, 5)] * 3),
        ([{"bicycle", "bike"}, {"bike"}], [{"bicycle", "bike"}], [Q(5, 6)] * 3),
        ([{"bicycle", "bike", "car"}], VEHICLES, [Q(2, 3), Q(4, 15), Q(8, 21)]),
        (
            [{"bicycle", "bike", "car", "banana"}, {"automobile"}, {"animal"}, {"table"}],
            VEHICLES,
            [Q(271, 480), Q(271, 600), Q(271, 540)],
        ),
        (BANKS, BANKS, [1] * 3),
    ],
)
def test_the_worked_classes(output, gold, expected):
    assert measures(kg.score_classes(output, gold)) == exactly(*expected)


def test_a_split_class_has_a_row_for_each_piece_and_a_lower_threshold_drops_the_weak_one():
    output = [{"bicycle", "bike", "car"}]
    scores = kg.score_classes(output, VEHICLES)
    pieces = [row for row in scores.matches if row["status"] == "split"]
    assert [(row["labels"], row["gold_class"], row["similarity"], row["relevance"]) for row in pieces] == [
        ("bicycle|bike", "bicycle", 1, 1),
        ("car", "car", 0.5, 1 / 3),
    ]
    assert scores.strict_precision == kg.score_classes(output, VEHICLES, tau=0.6).adapted_precision == 0.8


def test_a_triple_needs_its_predicate_and_both_ends():
    gold = [("gene", "codes", "protein"), ("heart", "pumps", "blood")]
    output = [("genes", "codes", "protein"), ("gene", "code", "protein"), ("hertz", "pumps", "blood")]
    assert measures(kg.score_triples(output, gold)) == exactly(Q(3, 10), Q(9, 20), Q(9, 25))


@pytest.mark.parametrize(
    ("output", "gold", "expected"),
    [
        ("roberta-en", "en", (0.3483, 0.2696, 0.3039, 0.4989, 0.3377, 0.4028)),
        ("bert-en", "en", (0.5084, 0.1149, 0.1874, 0.6297, 0.1351, 0.2224)),
        ("camembert-fr", "fr", (0.6490, 0.1759, 0.2768, 0.7537, 0.1952, 0.3101)),
    ],
)
def test_extractors_on_acter(data, output, gold, expected):
    scores = kg.score_terms(data / f"terms/{output}.csv", data / f"terms/gold-heart-failure-{gold}.tsv")
    assert measures(scores, "") + measures(scores) == pytest.approx(expected, abs=5e-5)


def test_mouse_against_human_anatomy(data):
    scores = kg.score_classes(data / "ontologies/mouse.owl", data / "ontologies/human.owl")
    expected = (0.2594, 0.2153, 0.2353, 0.3364, 0.2774, 0.3041)
    assert measures(scores, "") + measures(scores) == pytest.approx(expected, abs=5e-5)


def test_a_taxonomy_is_scored_by_its_edges(data):
    scores = kg.score_triples(data / "ontologies/taxi_science.taxo", data / "ontologies/science.taxo")
    assert (scores.counts["exact"], scores.gold_size) == (152, 465)


@given(TERMS, TERMS, st.sampled_from(TAUS))
def test_terms_keep_their_invariant_and_equal_the_definition(output, gold, tau):
    scores = kg.score_terms(output, gold, tau=tau)
    assert len(set(output) & set(gold)) <= scores.relevance <= min(len(output), len(gold))
    assert scores.f1 <= scores.strict_f1 <= scores.adapted_f1
    items = [[(term,) for term in terms] for terms in (output, gold)]
    assert measures(scores) == oracle.item_scores(*items, tau)
    for point in scores.sweep:
        assert measures(point) == oracle.item_scores(*items, Q(point.tau).limit_denominator())


@given(CLASSES, ontologies())
def test_classes_equal_the_definition(output, gold):
    labels, parents = ({one["id"]: one[part] for one in gold} for part in ("labels", "parents"))
    assert measures(kg.score_classes(output, gold)) == oracle.class_scores(output, labels, parents)


KINDS = [(kg.score_terms, TERMS), (kg.score_classes, ontologies()), (kg.score_triples, TRIPLES)]


@pytest.mark.parametrize(("score", "inputs"), KINDS, ids=["terms", "classes", "triples"])
@given(drawn=st.data())
def test_gold_scores_one_against_itself_and_order_does_not_matter(score, inputs, drawn):
    output, gold = drawn.draw(inputs), drawn.draw(inputs)
    own = score(gold, gold, sweep=())
    assert measures(own) == measures(own, "") == measures(own, "strict_") == (1, 1, 1)
    shuffled = [drawn.draw(st.permutations(one)) for one in (output, gold)]
    assert score(*shuffled, sweep=()) == score(output, gold, sweep=())


def check_search(items, gold, compiled_from):
    with patch.object(search, "COMPILED_FROM", compiled_from):
        for taus in (TAUS, [Q(2, 5)]):
            found = search.nearest(items, gold, taus, on_threads)
            for item in items:
                for tau in taus:
                    admitted = (one[:2] for one in found[item] if distance.within(one.widest, tau))
                    assert next(admitted, None) == oracle.nearest(item, gold, tau)


BOTH_SEARCHES = pytest.mark.parametrize("compiled_from", [search.COMPILED_FROM, 0], ids=["plain", "compiled"])


@BOTH_SEARCHES
@given(TERMS, TERMS, TRIPLES, TRIPLES)
def test_the_pruned_search_equals_brute_force(compiled_from, terms, gold_terms, triples, gold_triples):
    check_search([(term,) for term in terms], [(term,) for term in gold_terms], compiled_from)
    check_search(triples, gold_triples, compiled_from)


@BOTH_SEARCHES
def test_the_search_is_exact_for_long_terms_and_any_script(compiled_from):
    draw, letters = random.Random(0), "ab!Aя心😀"  # a, ! and A are counted as one letter

    def misspelt(term):
        return "".join(c if c == " " or draw.random() < 0.8 else draw.choice(letters) * 2 for c in term)

    bases = [" ".join("".join(draw.choices(letters, k=k)) for k in ks) for ks in ([63], [64, 9], [130, 3])]
    gold = [(misspelt(base),) for base in bases for _ in range(2)] + [("b" * 270,)]
    check_search([(term,) for term in (*bases, "b" * 260 + "ж")], gold, compiled_from)


@given(st.lists(WORDS, min_size=1, max_size=5).map(" ".join), TERM)
def test_both_ways_of_pairing_words_are_optimal(a, b):
    for few in (0, 720):
        with patch.object(distance, "_FEW_PAIRINGS", few):
            assert word_distance(a, b) == oracle.d_c(a, b)


def extractors(seed, size=300):
    """Two outputs that each find a gold term by a chance of 0.6, and have 0.3 spurious terms for each."""
    draw, terms = np.random.default_rng(seed), np.array([f"t{i}" for i in range(2 * size)])
    chances = np.repeat([0.6, 0.3], size)
    return {name: terms[draw.random(2 * size) < chances].tolist() for name in "ab"}, terms[:size].tolist()


def test_an_interval_is_that_of_the_ordinary_bootstrap():
    outputs, gold = extractors(0)
    scores = kg.score_terms(outputs["a"], gold, tau=0, sweep=(), confidence=0.9)
    counts = np.array([scores.counts[status] for status in ("exact", "spurious", "missed")])
    hit, spurious, missed = np.random.default_rng(1).multinomial(counts.sum(), counts / counts.sum(), 9999).T
    drawn = {"precision": hit / (hit + spurious), "f1": 2 * hit / (2 * hit + spurious + missed)}
    for name, values in drawn.items():
        assert scores.intervals[name] == pytest.approx(np.quantile(values, [0.05, 0.95]), abs=0.005)


def test_intervals_hold_the_truth_and_equal_extractors_are_seldom_told_apart():
    runs = [kg.score_terms(*extractors(seed, 100), tau=0, sweep=()) for seed in range(100)]
    ends = [one.intervals["adapted_f1"] for run in runs for one in run.outputs]
    assert sum(low <= 2 * 0.6 / (0.9 + 1) <= high for low, high in ends) >= 0.92 * len(ends)
    assert sum(run.comparisons[0].low > 0 for run in runs) <= 10


def test_pairing_shows_a_small_lead_that_separate_intervals_hide():
    outputs, gold = extractors(0)
    more = outputs["a"] + [term for term in gold if term not in outputs["a"]][:12]
    scores = kg.score_terms({"less": outputs["a"], "more": more, "same": more}, gold, tau=0)
    assert [(one.name, one.rank) for one in scores.outputs] == [("more", 1), ("same", 1), ("less", 3)]
    assert scores.intervals["adapted_f1"][0] < scores.outputs[2].adapted_f1
    tie, lead, _ = scores.comparisons
    assert lead.difference == pytest.approx(scores.adapted_f1 - scores.outputs[2].adapted_f1)
    assert lead.low > 0 and lead.p_value < 0.01
    assert tie.low < tie.difference == 0 and tie.p_value > 0.5


def test_the_sweep_shows_when_a_ranking_turns():
    gold, outputs = ["gene", "cell", "valve"], {"exact": ["gene"], "sloppy": ["genes", "cells", "valves"]}
    scores = kg.score_terms(outputs, gold, sweep="0.1, 0.3")
    assert [(point.tau, point.name) for point in scores.sweep if point.rank == 1] == [
        (0.1, "exact"),
        (0.3, "sloppy"),
        (0.4, "sloppy"),
    ]
    assert not scores.ranking_holds
    assert kg.score_terms(outputs, gold, sweep=[0.3]).ranking_holds
