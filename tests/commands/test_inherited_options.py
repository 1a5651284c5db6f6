"""A new release is audited as the last one was, and unlike audits are not compared."""

import pytest
from helpers import TRIPLE, one_round, steps, write_table
from series import FIRST, GRAPHS, SECOND, TRUTH

import kgeval_spark as kg


def listing(path, keep):
    return write_table(path, TRIPLE, [triple for triple in GRAPHS[FIRST] | GRAPHS[SECOND] if keep(triple)])


def test_a_new_release_keeps_the_margin_scope_workers_and_instructions(stage, tmp_path):
    store, notes = stage("arrived"), tmp_path / "notes.txt"
    notes.write_text("Judge as of today.")
    options = {"margin": 0.03, "workers": "Ann,Bob", "where": {"predicate": "p"}, "instructions": notes}
    kg.next_batch(store, release=FIRST, audit="part", **options)
    batch = kg.next_batch(store, tmp_path / "b.csv", audit="part")
    now = kg.status(store, audit="part")
    assert (now.release, now.margin) == (SECOND, 0.03)
    assert now.beliefs == sum(predicate == "p" for _, predicate, _ in GRAPHS[SECOND])
    assert {(row["worker"], row["predicate"]) for row in batch.rows} == {("Ann", "p"), ("Bob", "p")}
    assert "Judge as of today." in (tmp_path / "b-Ann.csv").read_text()


def test_a_list_is_kept_as_far_as_its_beliefs_are_and_none_drops_it(stage, tmp_path):
    for given, expected in ((None, {"q"}), ("none", {triple[1] for triple in GRAPHS[SECOND]})):
        store = stage("arrived", str(given))
        kg.next_batch(
            store, release=FIRST, audit="part", scope=listing(tmp_path / "q.csv", lambda t: t[1] == "q")
        )
        kg.next_batch(store, audit="part", scope=given)
        assert {one.predicate for one in kg.status(store, audit="part").predicates} == expected


def test_a_scope_that_no_longer_fits_is_never_dropped_silently(stage):
    store = stage("arrived")
    kg.next_batch(store, release=FIRST, audit="part", where={"predicate": "dropped"})
    with pytest.raises(kg.KgevalError, match=r"cannot be applied.*--scope none"):
        kg.next_batch(store, audit="part")


@pytest.mark.parametrize("word", ["none", "None", ""])
def test_a_stored_option_can_be_unset(stage, word):
    store = stage("built")
    assert one_round(store, TRUTH, budget=10, max_labels=10, cost="flat", size=10)[1].done
    assert kg.next_batch(store, budget=word).done
    assert kg.next_batch(store, max_labels=word, size=word).size > 10
    assert [steps(store)[-1].detail.settings[name] for name in ("budget", "max_labels")] == [None, None]


@pytest.mark.parametrize(
    ("later", "unlike"),
    [
        ({"where": {"Predicate": ["q", "p"]}}, None),
        ({"where": {"predicate": "p"}}, "different scopes"),
        ({"scope": "none"}, "Only one of the two audits has a scope"),
    ],
)
def test_unlike_conditions_get_no_verdict(stage, later, unlike):
    compared(stage("arrived"), {"where": {"predicate": ["p", "q"]}}, later, unlike)


@pytest.mark.parametrize(("predicate", "unlike"), [("p", None), ("q", "different scopes")])
def test_unlike_lists_get_no_verdict(stage, tmp_path, predicate, unlike):
    first = listing(tmp_path / "first.csv", lambda triple: triple[1] == "p")
    second = listing(tmp_path / "second.csv", lambda triple: triple[1] in (predicate, "fresh"))
    compared(stage("arrived"), {"scope": first}, {"scope": second}, unlike)


def compared(store, first, second, unlike):
    for release, scope in ((FIRST, first), (SECOND, second)):
        one_round(store, TRUTH, release=release, audit="part", size=40, margin=0.01, **scope)
    found, gate = kg.compare(store, FIRST, SECOND, audit="part"), kg.check(store, audit="part", max_drop=0.9)
    if unlike:
        assert unlike in found.unlike == gate.conditions[0].advice
        assert (found.change, found.verdict, gate.verdict) == (None, "undecided", "undecided")
        assert {one.change for one in found.predicates} == {None}
    else:
        assert (found.unlike, found.low < found.high, gate.verdict) == (None, True, "pass")
