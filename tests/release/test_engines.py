"""The same seed gives the same batches, however the work is spread."""

import shutil
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from helpers import far, one_round, stored

import kgeval_spark as kg
from kgeval_spark.estimation.design.weighting import uniform
from kgeval_spark.release import release
from kgeval_spark.runtime import workspace
from kgeval_spark.runtime.sessions import runtime_of


@contextmanager
def partitions(spark, count):
    settings = {
        "spark.sql.shuffle.partitions": str(count),
        "spark.sql.adaptive.coalescePartitions.enabled": "false",
    }
    before = {name: spark.conf.get(name, None) for name in settings}
    for name, value in settings.items():
        spark.conf.set(name, value)
    yield
    for name, value in before.items():
        spark.conf.unset(name) if value is None else spark.conf.set(name, value)


def history(store, truth, **options):
    results = [one_round(store, truth, **options) for _ in range(2)]
    return results, [{**row, "attempt_id": None} for row in stored(store, "draws")]


@pytest.mark.parametrize(
    "options",
    [
        {"cost": "given", "size": 10, "objective": "predicates", "where": {"found in": "web"}},
        {"strategy": "greedy", "seed_labels": 8, "size": 8},
        {"strategy": "twcs", "size": 8},
    ],
    ids=["given and scoped", "greedy", "twcs"],
)
def test_spark_and_this_process_agree(store, truth, spark, tmp_path, options):
    other = shutil.copytree(store, tmp_path / "other" / "store")
    expected = history(store, truth, engine="local", **options)
    assert history(other, truth, engine="spark", spark=spark, **options) == expected


def test_both_engines_draw_one_working_sample_and_rank_alike(store, spark):
    with workspace.Workspace(store, spark) as opened:
        local, spread = (release.Release(opened, None, engine).engine(None) for engine in ("local", "spark"))
        sample = local.sample(-7, 100).rows
        assert 70 < len(sample) < 150 < local.summary.size
        assert spread.sample(-7, 100).rows.node.tolist() == sample.node.tolist()
        features = len(local.summary.feature_names)
        weighting = uniform(len(local.summary.beliefs), features, sample.node[:9])
        weighting = replace(weighting, coefficients=2000 * (np.arange(features) % 3 - 1))
        lowest = (one.least_likely(weighting, 40).node.tolist() for one in (local, spread))
        assert next(lowest) == next(lowest)
        assert np.array_equal(local.by_rank(weighting), spread.by_rank(weighting))


def test_one_partition_and_seven_agree(inputs, truth, spark, tmp_path):
    found = []
    for count, engine in ((1, "local"), (7, "spark")):
        store = tmp_path / str(count) / "store"
        with partitions(spark, count):
            beliefs = spark.read.csv(str(inputs.beliefs), sep="\t", header=True).repartition(count)
            built = kg.build(
                beliefs,
                store,
                rules=inputs.rules,
                signals=inputs.signals,
                max_groundings_per_head=1,
                max_block_size=60,
                spark=spark,
            )
            found.append((built, history(store, truth, engine=engine, spark=spark, size=20)))
    assert found[0] == found[1]
    assert built.blocks > built.pieces > 1
    assert built.groundings < built.uncapped_groundings


@pytest.mark.runtimes("embedded", "connect")
def test_a_large_release_gives_the_same_in_a_folder_and_at_a_uri(
    store, inputs, extras, spark, tmp_path, monkeypatch
):
    other = shutil.copytree(store, tmp_path / "other")
    where = {"found_in": "wiki", "predicate": ["bornIn", "playsFor"]}
    given = {**extras, "where": where, "max_labels": 12, "size": 12}
    expected = kg.run(inputs.beliefs, other, inputs.labels, **given)
    with monkeypatch.context() as patch:
        patch.setitem(release.SMALL, "beliefs", 10)
        where = store if runtime_of(spark).name == "embedded" else far(store)
        assert kg.run(inputs.beliefs, where, inputs.labels, spark=spark, **given) == expected
    assert kg.status(store) == kg.status(other)
    assert len(stored(store, "suspects")) == len(stored(other, "suspects")) > 0
