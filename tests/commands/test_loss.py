"""The true beliefs that a release gains and loses, and the gate on the loss."""

import shlex
import shutil
from random import Random

import pytest
from helpers import TRIPLE, one_round, to_the_end, write_table

import kgeval_spark as kg
from kgeval_spark.cli.release_lines import check_lines, comparison_lines

_random = Random(5)
OLD = {(f"s{i}", "pq"[i % 2], f"o{i}"): _random.random() < 0.6 for i in range(2000)}
NEW = {(f"n{i}", "p", f"o{i}"): _random.random() < 0.3 for i in range(200)}
TRUTH = {kg.belief_id(*triple): true for triple, true in (OLD | NEW).items()}
FILTERED = [triple for triple, true in OLD.items() if _random.random() < (0.6 if true else 0.3)]
CLEANED = [triple for triple, true in OLD.items() if _random.random() < (0.98 if true else 0.3)]


def build(store, release, triples):
    kg.build(write_table(store.parent / f"{release}.csv", TRIPLE, triples), store, release=release)
    return sum(OLD[triple] for triple in OLD.keys() - set(triples))


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    store = tmp_path_factory.mktemp("loss") / "store"
    build(store, "v1", OLD)
    rows, _ = to_the_end(store, TRUTH, rounds=1)
    return store, {row["belief_id"] for row in rows}


@pytest.fixture
def store(audited, tmp_path):
    return shutil.copytree(audited[0], tmp_path / "store")


def follow(found, store):
    """Do as the advice says, to the end."""
    words = shlex.split(found.conditions[0].advice.split("`")[1])[2:]
    pairs = zip(words[::2], words[1::2], strict=True)
    return to_the_end(store, TRUTH, **{flag[2:].replace("-", "_"): value for flag, value in pairs})


def test_a_filter_that_raises_the_accuracy_fails_on_its_loss_with_no_new_label(store, tmp_path):
    lost = build(store, "v2", FILTERED)
    found = kg.check(store, max_loss=0.1)
    assert (found.verdict, found.exit_code) == ("fail", 3)
    assert "a loss of at most 10% of the true beliefs since v1" in "".join(check_lines(found))
    before = kg.compare(store, "v1", "v2")
    assert before.true_lost_low <= lost <= before.true_lost_high
    assert (before.true_gained, before.true_gained_high) == (0, 0)
    assert kg.compare(store, "v2", "v1").true_gained == before.true_lost
    one_round(store, TRUTH, size=300)
    after = kg.compare(store, "v1", "v2")
    assert after.true_lost_low <= lost <= after.true_lost_high < before.true_lost_high
    sentence = f"The release removed about {after.true_lost} true beliefs"
    assert sentence in "".join(comparison_lines(after))
    kg.report(store, tmp_path / "report.html")
    assert sentence in (tmp_path / "report.html").read_text()
    verdict = kg.check(store, max_loss=0.1)
    assert kg.compact(store, keep_releases=1).dropped == ["v1"]
    assert (kg.compare(store, "v1", "v2"), kg.check(store, max_loss=0.1)) == (after, verdict)


def test_too_few_removed_to_matter_pass_with_no_label_and_the_added_are_unknown_until_drawn(store):
    build(store, "v2", [*list(OLD)[40:], *NEW])
    assert kg.check(store, max_loss=0.05).verdict == "pass"
    found = kg.compare(store, "v1", "v2")
    assert (found.true_gained, found.true_gained_low, found.true_gained_high) == (None, 0, 200)
    one_round(store, TRUTH, size=80)
    found = kg.compare(store, "v1", "v2")
    assert 0 < found.true_gained_low <= sum(NEW.values()) <= found.true_gained_high < 120


def test_deleting_the_errors_that_were_found_loses_nothing(store, audited):
    build(store, "v2", [t for t, true in OLD.items() if true or kg.belief_id(*t) not in audited[1]])
    assert kg.compare(store, "v1", "v2").true_lost_high == 0
    assert kg.check(store, max_loss=0).verdict == "pass"


def test_sparing_the_beliefs_known_to_be_true_does_not_hide_the_loss(store, audited):
    kept = set(FILTERED)
    build(
        store, "v2", [t for t, true in OLD.items() if (true if kg.belief_id(*t) in audited[1] else t in kept)]
    )
    found = kg.check(store, max_loss=0.1)
    assert found.verdict == "undecided"
    rows, now = follow(found, store)
    assert (now.done_reason, kg.check(store).verdict) == ("gate", "fail")
    assert len(rows) <= 100


@pytest.mark.parametrize("afresh", [False, True])
def test_the_advice_leads_a_good_filter_to_a_pass(store, afresh):
    build(store, "v2", CLEANED)
    if afresh:
        assert one_round(store, TRUTH, size=30)[1].baseline is None
    for _ in range(4):
        if (found := kg.check(store, max_loss=0.1)).verdict == "undecided":
            assert ("--release v1" in found.conditions[0].advice) == afresh
            follow(found, store)
    assert found.verdict == "pass"


def test_a_scoped_audit_counts_the_loss_in_its_scope(tmp_path):
    store = tmp_path / "store"
    build(store, "v1", OLD)
    one_round(store, TRUTH, size=150, where="predicate=p")
    assert kg.check(store, max_loss=0).verdict == "pass"
    build(store, "v2", [*[triple for triple in OLD if triple[1] == "p"][10:], ("a", "q", "b")])
    assert kg.compare(store, "v1", "v2").true_lost_high <= 10
    assert kg.check(store, max_loss=0.05).verdict == "pass"
