"""A release is built again when the logic of a build has changed."""

from helpers import one_round, stored

import kgeval_spark as kg
from kgeval_spark.building import spec
from kgeval_spark.identity import digest_of

TABLES_BY_VERSION = {
    2: "8e037e20a405ff1a3673cfae",
    3: "d727d3b7c17c497fb979c906",
    4: "f3574bbdf5f7356789c6cd9f",
}


def test_the_tables_change_only_with_the_version(built):
    """If this fails and the change is meant, raise LOGIC_VERSION and add its digest."""

    def rows(table):
        own = ("attempt_id", "sources", "arrays", "signals", "weight", "scale")  # of one run, or floats
        return sorted(
            repr([value for name, value in row.items() if name not in own]) for row in stored(built, table)
        )

    tables = [rows(table) for table in ("beliefs", "features", "groundings", "ecg_edges", "blocks")]
    assert digest_of(tables) == TABLES_BY_VERSION[spec.LOGIC_VERSION]


def test_a_new_version_builds_the_same_files_again_and_keeps_the_answers(
    store, inputs, extras, truth, monkeypatch
):
    before = one_round(store, truth, size=10)[1]
    assert not kg.build(inputs.beliefs, store, **extras).changed
    monkeypatch.setattr(spec, "LOGIC_VERSION", spec.LOGIC_VERSION + 1)
    assert kg.build(inputs.beliefs, store, **extras).changed
    assert not kg.build(inputs.beliefs, store, **extras).changed
    assert kg.status(store) == before
