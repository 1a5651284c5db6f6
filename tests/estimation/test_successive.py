"""The estimate of a later release, against plain least squares and against the truth."""

import numpy as np
import pytest
from succession import World, filtered, holds, replaced

from kgeval_spark.estimation.rows import NO_BLOCK, Rows
from kgeval_spark.estimation.successive.composite import Component, CompositeEstimator, Parts, spread_of

SIZE, REPEATS = 3000, 40


def world_of(seed):
    nodes = np.arange(3 * SIZE)
    ones, predicates = np.ones(len(nodes), np.int64), nodes % 3
    rows = Rows(
        nodes,
        predicates,
        nodes,
        0 * ones,
        ones,
        NO_BLOCK * ones,
        0 * ones,
        1.0 * ones,
        np.zeros((len(nodes), 0), np.int64),
    )
    return World(rows, [], np.random.default_rng(seed).random(len(nodes)) < 0.8 + 0.05 * predicates, seed)


@pytest.fixture(scope="module")
def firsts():
    worlds = map(world_of, range(REPEATS))
    return [
        (world, world.audit(world.some(np.ones(3 * SIZE, bool), SIZE), cost="flat", size=50))
        for world in worlds
    ]


def summary(audits):
    """Return mean labels, bias, and the coverage of the accuracy and of the change."""
    rows = [
        (
            a.labels,
            a.figures[0, 0] - a.truth[0],
            holds(a.figures, a.truth)[0],
            holds(a.change, a.true_change)[0],
        )
        for a in audits
    ]
    return np.mean(rows, axis=0)


@pytest.mark.parametrize("seed", range(5))
def test_the_sources_are_weighed_as_by_plain_least_squares(seed):
    random = np.random.default_rng(seed)
    rest, sampled = random.integers(200, 5000, (3, 1)), random.integers(1, 60, (3, 1))
    known = random.integers(0, 100, (3, 1))
    parts = Parts(
        *np.array(
            [rest + known, known, known // 2, sampled, random.binomial(sampled, 0.8), 0 * rest, 0 * rest],
            float,
        )
    )
    earlier, gap = (
        Component(*np.array([[value], [doubt], [0.1], [0.1], *[[0]] * 5]))
        for value, doubt in ((0.8, 0.005), (-0.1, 0.07))
    )
    found = CompositeEstimator(earlier, gap, parts, 0.95)

    (kept, removed, added), old, new = rest[:, 0], parts.beliefs[:2].sum(), parts.beliefs[::2].sum()
    design = np.array([[kept / old, removed / old, 0], [-1, 1, 0], *np.eye(3)])
    values = [0.8 - parts.known_true[:2].sum() / old, -0.1, *(parts.true / sampled)[:, 0]]
    scale = np.array([0.005, 0.07, *(1 / sampled - 1 / rest)[:, 0]]) ** -0.5
    # The kept part's sample counts by the spread at a first estimate of that part.
    scale[2] *= (0.1 / spread_of(np.linalg.lstsq(design * scale[:, None], values * scale)[0][0])) ** 0.5
    totals = np.linalg.lstsq(design * scale[:, None], values * scale)[0] * rest[:, 0] + parts.known_true[:, 0]
    assert found.reading(change=False).value[0] == pytest.approx(totals[::2].sum() / new)
    assert found.reading(change=True).value[0] == pytest.approx(
        totals[::2].sum() / new - totals[:2].sum() / old
    )
    target = np.array([kept, 0, added]) / new
    covariance = np.linalg.inv((design * scale[:, None] ** 2).T @ design)
    assert found.doubt(change=False)[0] == pytest.approx(target @ covariance @ target)


def test_an_unchanged_release_has_the_same_figures_for_nothing(firsts):
    for world, first in firsts[:5]:
        same = world.audit(first.members, first, objective="change")
        assert same.labels == 0
        assert same.figures == pytest.approx(first.figures, abs=1e-9)
        assert same.change == pytest.approx(0, abs=1e-9)


def test_deleting_the_errors_that_were_found_earns_only_their_share(firsts):
    for world, first in firsts:
        found = first.answered & ~world.true
        mended = world.audit(first.members & ~found, first, margin=0.06)
        assert (mended.labels, mended.estimator) == (0, "difference")
        assert mended.figures[0, 0] == pytest.approx(first.figures[0, 0] * SIZE / (SIZE - found.sum()))


@pytest.mark.parametrize(("errors", "most"), [(0, 0.25), (1, 0.5)])
def test_a_release_costs_what_changed_and_its_intervals_hold(firsts, errors, most):
    audits = [world.audit(replaced(world, first, 0.1, errors), first) for world, first in firsts]
    labels, bias, *coverages = summary(audits)
    assert labels <= most * np.mean([first.labels for _, first in firsts])
    assert abs(bias) < 0.012  # three standard errors; reusing a mended sample would give 0.12
    assert min(coverages) >= 0.85


def test_a_chain_of_mended_releases_does_not_drift(firsts):
    lasts = []
    for world, last in firsts[:20]:
        for _ in range(4):
            last = world.audit(replaced(world, last, 0.1, errors=1), last, size=40)
        lasts.append(last)
    _, bias, coverage, _ = summary(lasts)
    assert abs(bias) < 0.017
    assert coverage >= 0.8


@pytest.mark.parametrize(("false", "least", "most"), [(0.8, 0.8, 1), (None, 0, 0.1)])
def test_a_small_bad_source_is_called_a_drop_and_an_equal_one_is_not(firsts, false, least, most):
    options = {"objective": "change", "max_labels": 100}
    audits = [
        world.audit(replaced(world, first, 0.02, false=false), first, **options) for world, first in firsts
    ]
    assert least <= np.mean([one.change[2, 0] < 0 for one in audits]) <= most


@pytest.mark.parametrize("kept", [0.75, 0.9])
def test_a_filtered_release_costs_no_more_than_a_fresh_audit(firsts, kept):
    pairs = []
    for world, first in firsts:
        members = filtered(world, first.members, kept, 0.4)
        pairs.append((world.audit(members, first, size=None), world.audit(members, size=None)))
    carried, fresh = zip(*pairs, strict=True)
    assert np.mean([one.labels for one in carried]) <= 1.1 * np.mean([one.labels for one in fresh])
    assert np.mean([holds(one.figures, one.truth)[0] for one in carried]) >= 0.85


def test_no_part_is_asked_in_full_while_another_would_help(firsts):
    assert (
        max(world.audit(replaced(world, first, 0.1, 1), first).labels for world, first in firsts[:20]) < 160
    )


def test_a_later_release_is_corrected_for_slips_too():
    errors, options = [], {"votes": 3, "worker_error": 0.1, "size": None, "cost": "flat"}
    for world in map(world_of, range(15)):
        first = world.audit(world.some(np.ones(3 * SIZE, bool), SIZE), **options)
        later = world.audit(replaced(world, first, 0.12, false=0.5), first, **options)
        assert (later.earlier_result.judged_by, later.change is None) == ("consensus", False)
        errors.append((holds(later.figures, later.truth)[0], holds(later.change, later.true_change)[0]))
    assert np.mean(errors, axis=0).min() >= 0.8
