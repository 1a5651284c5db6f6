"""An audited store and its groundings, for the tests of what an audit finds."""

import shutil
from collections import defaultdict

import pytest
from helpers import (
    one_round,
    stored,
)


@pytest.fixture(scope="session")
def audited(built, truth, tmp_path_factory):
    """A store after two batches, and their labels. Tests only read it."""
    store = shutil.copytree(built, tmp_path_factory.mktemp("audited") / "store")
    rows = [row for _ in range(2) for row in one_round(store, truth, size=120, margin=0, cost="entity")[0]]
    return store, {row["belief_id"]: truth[row["belief_id"]] for row in rows}


@pytest.fixture(scope="session")
def ecg(built):
    """Each grounding as its rule, its weight and its (belief_id, negated), head first."""
    atoms = defaultdict(list)
    for edge in sorted(stored(built, "ecg_edges"), key=lambda edge: edge["role"] != "head"):
        atoms[edge["grounding_id"]].append((edge["belief_id"], edge["negated"]))
    return [(g["rule_id"], g["weight"], atoms[g["grounding_id"]]) for g in stored(built, "groundings")]
