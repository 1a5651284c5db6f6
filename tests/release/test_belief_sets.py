"""Both kinds of set give what Python's sets give, alone and mixed."""

import itertools
from functools import reduce
from operator import and_, sub, xor

import pytest
from helpers import one_round, write_table

import kgeval_spark as kg
from kgeval_spark.runtime import workspace
from kgeval_spark.runtime.belief_set import ArrowBeliefSet
from kgeval_spark.runtime.frame_belief_set import FrameBeliefSet

FIRST, SECOND = {-(2**63), -5, 1, 2, 2**62}, {2, -5, 9}


def test_sets_of_any_two_kinds_join_as_plain_sets_do(spark, tmp_path):
    with workspace.Workspace(tmp_path, spark) as opened:
        kinds = ArrowBeliefSet, lambda nodes: FrameBeliefSet.of(opened, ArrowBeliefSet(nodes))
        for first, second, join in itertools.product(kinds, kinds, (and_, sub)):
            for other in (SECOND, FIRST):
                found, expected = join(first(list(FIRST)), second(list(other))), join(FIRST, other)
                assert found.nodes().tolist() == sorted(expected)
                assert (found.size, found.digest) == (len(expected), reduce(xor, expected, 0))
                assert found.among([1, 2, 3]) == expected & {1, 2, 3}


@pytest.mark.parametrize("scope", [{"where": {"predicate": "bornIn", "found_in": "wiki"}}, "listed"])
def test_the_local_engine_starts_no_runtime_for_the_scope_of_a_large_release(
    store, truth, scope, tmp_path, monkeypatch
):
    if scope == "listed":
        rows = [[belief] for belief in [*sorted(truth)[:50], "no id"]]
        scope = {"scope": write_table(tmp_path / "scope.csv", ["belief_id"], rows)}
    expected = kg.next_batch(store, audit="small", size=10, **scope).rows
    monkeypatch.setitem(workspace.SMALL, "groundings", 10)
    monkeypatch.setattr(workspace.Workspace, "runtime", None)
    rows, status = one_round(store, truth, engine="local", size=10, **scope)
    assert rows == expected
    assert status.beliefs == kg.status(store, audit="small").beliefs < len(truth)
