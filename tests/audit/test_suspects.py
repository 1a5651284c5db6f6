"""The ranking of suspects and their reasons, against the stored graph."""

import shutil
from dataclasses import asdict

import pytest
from helpers import (
    TRIPLE,
    answer_file,
    current_findings,
    one_round,
    stored,
)

import kgeval_spark as kg
from kgeval_spark import explain, suspects
from kgeval_spark.audit.diagnostics import suspects as findings
from kgeval_spark.estimation.design import working_sample


def test_suspects_are_ranked_and_mostly_false(audited, truth):
    store, labels = audited
    rows, false = current_findings(store, "suspects"), {id_ for id_, true in labels.items() if not true}
    judged, predicted = rows[: len(false)], rows[len(false) :]
    assert [row["rank"] for row in rows] == list(range(1, len(rows) + 1))
    assert {(row["belief_id"], row["label"]) for row in judged} == {(id_, "false") for id_ in false}
    assert not labels.keys() & {row["belief_id"] for row in predicted}
    chances = [row["chance_false"] for row in rows]
    assert chances == sorted(chances, reverse=True)
    assert sum(not truth[row["belief_id"]] for row in predicted[:40]) > 24  # 6 by chance
    for row in predicted[::250]:
        assert 1 - explain(store, row["belief_id"]).model.chance_true == row["chance_false"]
    listed = suspects(store, top=3, unlabelled=True).suspects
    assert [one.belief_id for one in listed] == [row["belief_id"] for row in predicted[:3]]


@pytest.mark.parametrize("causes", [{"conflicts"}, {"label", "score", "predicate", "signal:confidence"}])
def test_a_reason_names_what_is_really_there(audited, built, ecg, causes):
    store, labels = audited if "label" in causes else (built, {})
    beliefs = {row["belief_id"]: row for row in stored(store, "beliefs")}
    rows, rules = asdict(suspects(store, top=2000))["suspects"], current_findings(audited[0], "rules")
    assert causes <= {row["cause"] for row in rows}
    for row in rows:
        if other := beliefs.get(row["other_belief_id"]):
            pair = {row["belief_id"], other["belief_id"]}
            assert any(rule == row["rule_id"] and pair <= dict(atoms).keys() for rule, _, atoms in ecg)
            label = f" [judged {labels[other['belief_id']]}]".lower() if other["belief_id"] in labels else ""
            assert f"({', '.join(other[part] for part in TRIPLE)}){label}" in row["reason"]
            assert rules[row["rule_id"]]["rule"].split(": ")[1][:-3] in row["reason"]
        if row["cause"] in ("score", "conflicts"):
            assert other
        if row["cause"] == "predicate":
            own = [true for id_, true in labels.items() if beliefs[id_]["predicate"] == row["predicate"]]
            assert (f"{own.count(False)} of {len(own)} cases" if own else "No belief of") in row["reason"]


def test_a_reason_names_the_rival_belief(audited, ecg):
    store, labels = audited
    beliefs, rows = stored(store, "beliefs"), suspects(store, top=1000, unlabelled=True).suspects
    clashing = {
        id_
        for *_, atoms in ecg
        if atoms[0][1] and all(labels.get(other, True) for other, _ in atoms)
        for id_, _ in atoms
    }
    assert all(row.other_belief_id for row in rows[:50] if row.belief_id in clashing)
    named = [row for row in rows if row.reason.startswith("Its subject also has")]
    assert any("No rule supports it" in row.reason for row in named)
    for row in named:
        rivals = [
            f"({row.subject}, {row.predicate}, {one['object']})"
            for one in beliefs
            if (one["subject"], one["predicate"]) == (row.subject, row.predicate)
            and one["object"] != row.object
            and labels.get(one["belief_id"], True)
        ]
        assert any(rival in row.reason for rival in rivals)


def test_a_corrected_answer_replaces_a_bounded_table(audited, tmp_path, monkeypatch):
    store = shutil.copytree(audited[0], tmp_path / "store")
    first = suspects(store, top=1).suspects[0].belief_id
    monkeypatch.setattr(findings, "MAX_SUSPECTS", 5)
    kg.submit(answer_file(tmp_path / "again.csv", [{"belief_id": first}], {first: True}), store)
    found = suspects(store, top=5)
    assert (found.judged_false, found.predicted) == (5, 5)
    assert first not in {one.belief_id for one in found.suspects}


def test_more_suspects_than_are_stored(audited, tmp_path, monkeypatch, caplog):
    store, labels = shutil.copytree(audited[0], tmp_path / "store"), audited[1]
    whole = suspects(store, top=200).suspects
    monkeypatch.setattr(findings, "MAX_SUSPECTS", 5)
    kg.submit(answer_file(tmp_path / "a.csv", [vars(whole[0])], {whole[0].belief_id: True}), store)
    kg.submit(answer_file(tmp_path / "b.csv", [vars(whole[0])], {whole[0].belief_id: False}), store)
    assert len(current_findings(store, "suspects")) == 10
    assert suspects(store, top=200).suspects == whole
    assert len(suspects(store, top=200, unlabelled=True).suspects) == 200
    with caplog.at_level("INFO", "kgeval_spark"):
        listed = len(suspects(store, top=10_000).suspects)
    assert listed == kg.status(store).beliefs - sum(labels.values())
    assert f"only {listed:,} beliefs in scope are not judged true" in caplog.text


def test_a_sampled_release_stores_suspects_only_when_done_but_lists_them_at_any_time(
    store, truth, monkeypatch
):
    monkeypatch.setattr(working_sample, "SAMPLE_SIZE", 100)
    one_round(store, truth, size=10, max_labels=20)
    assert not stored(store, "suspects")
    assert kg.suspects(store).suspects
    assert one_round(store, truth)[1].done
    assert stored(store, "suspects")
