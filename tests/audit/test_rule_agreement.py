"""How well each rule agrees with the labels, against a plain count."""

import shutil
from collections import defaultdict

import numpy as np
from deltalake import DeltaTable, write_deltalake
from helpers import (
    answer_file,
    current_findings,
    stored,
    tables_of,
    with_and_without_java,
)

import kgeval_spark as kg
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.runtime.workspace import Workspace
from kgeval_spark.store.details import Progress
from kgeval_spark.store.store import Store
from kgeval_spark.store.tables import LocalTables

COUNTS = ("labelled_groundings", "satisfied_groundings", "labelled_heads", "agreeing_heads")


def test_the_rules_agreement_is_a_plain_count(audited, ecg, tmp_path):
    store = shutil.copytree(audited[0], tmp_path / "store")
    broken = next(atoms[0][0] for *_, atoms in ecg if all(audited[1].get(id_) for id_, _ in atoms))
    labels = audited[1] | {broken: False}
    kg.submit(answer_file(tmp_path / "again.csv", [{"belief_id": broken}], labels), store)
    whole, heads = defaultdict(list), defaultdict(dict)
    for rule, _, atoms in ecg:
        head, *body = (labels.get(id_, True) != negated for id_, negated in atoms)
        if dict(atoms).keys() <= labels.keys():
            whole[rule].append(head or not all(body))
        if atoms[0][0] in labels and all(body):
            heads[rule][atoms[0][0]] = head
    rows = current_findings(store, "rules")
    expected = [
        (len(whole[i]), sum(whole[i]), len(heads[i]), sum(heads[i].values())) for i in range(len(rows))
    ]
    assert [tuple(row[name] for name in COUNTS) for row in rows] == expected
    assert len(set(np.sum(expected, axis=0))) == 4
    assert [row["agreement"] for row in rows] == [b / a if a else None for *_, a, b in expected]


@with_and_without_java
def test_a_table_that_lacks_some_columns_is_read_and_gains_them(spark, store, truth):
    expected = stored(store, "rules")
    old = LocalTables(store).read("rules", {}).drop_columns(["audit", *COUNTS, "agreement"])
    shutil.rmtree(store / "rules")
    write_deltalake(store / "rules", old)
    opened = Store("store", tables_of(spark, store))
    assert opened.rows("rules", opened.steps) == expected
    attempt = opened.begin("default", "main")
    attempt.write("rules", [{"rule_id": 0, "agreement": 0.5}])
    attempt.commit("test", Progress(settings=Settings().model_dump()))
    for reader in (opened, Workspace(store, None).store):
        *kept, new = reader.rows("rules", opened.steps)
        assert (kept, new["audit"], new["agreement"]) == (expected, "main", 0.5)
    protocol = DeltaTable(store / "rules").protocol()
    assert (protocol.min_reader_version, protocol.min_writer_version) == (1, 2)
