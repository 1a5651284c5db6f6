"""Explanations, against plain recomputation from the stored graph."""

import json
import math
import shutil
from dataclasses import asdict

import numpy as np
import pytest
from helpers import (
    TRIPLE,
    answer_file,
    command,
    current_findings,
    one_round,
    steps,
    stored,
    write_table,
)
from scipy.optimize import minimize
from scipy.sparse import lil_array

import kgeval_spark as kg
from kgeval_spark import explain, suspects
from kgeval_spark.release import release
from kgeval_spark.runtime.workspace import Workspace


def optimum(ecg, labels):
    """Minimise the documented objective over the whole graph."""
    ids = {id_: i for i, id_ in enumerate(sorted({id_ for *_, atoms in ecg for id_, _ in atoms}))}
    slopes, constants = lil_array((len(ecg), len(ids))), np.zeros(len(ecg))
    for g, (*_, (head, *body)) in enumerate(ecg):
        constants[g] = 1 - len(body)
        for sign, (id_, negated) in [(-1, head), *((1, atom) for atom in body)]:
            slopes[g, ids[id_]] += -sign if negated else sign
            constants[g] += sign * negated
    slopes, weights = slopes.tocsr(), np.array([weight for _, weight, _ in ecg])

    def objective(x):
        d = np.maximum(slopes @ x + constants, 0)
        return weights @ d**2 + 0.05 * (x - 0.5) @ (x - 0.5), 2 * slopes.T @ (weights * d) + 0.1 * (x - 0.5)

    bounds = [(float(labels[id_]),) * 2 if id_ in labels else (0, 1) for id_ in ids]
    options = {"ftol": 0, "gtol": 1e-9}
    found = minimize(objective, np.full(len(ids), 0.5), jac=True, bounds=bounds, options=options)
    return dict(zip(ids, found.x, strict=True))


def by_hand(explanation):
    """Recompute the score from the JSON's weights and the other atoms' scores, by bisection."""
    found = json.loads(json.dumps(asdict(explanation)))
    rest = found["left_out"]

    def objective(x):
        total = found["prior"] * (x - 0.5) ** 2 + rest["stiffness"] * x**2
        for grounding in found["groundings"]:
            values = [x if a["belief_id"] == found["belief_id"] else a["score"] for a in grounding["atoms"]]
            head, *body = (abs(a["negated"] - v) for a, v in zip(grounding["atoms"], values, strict=True))
            total += grounding["weight"] * max(0, sum(body) - (len(body) - 1) - head) ** 2
        return total - 2 * rest["stiffness_times_target"] * x

    low, high = 0, 1
    while high - low > 1e-7:
        middle = (low + high) / 2
        low, high = (low, middle) if objective(middle + 1e-8) > objective(middle) else (middle, high)
    assert eval(found["equation"].split("=")[0]) == pytest.approx(low, abs=1e-4)
    return low


def hub_of(ecg, among):
    return max(among, key=lambda id_: sum(id_ in dict(atoms) for *_, atoms in ecg))


def test_a_score_is_the_optimum_and_follows_from_its_explanation(audited, ecg):
    store, labels = audited
    best, before = optimum(ecg, labels), sorted(store.rglob("*"))
    blocks = {row["node"]: row["block_id"] for row in stored(store, "features")}
    pieces = steps(store)[0].detail.pieces
    split = {row["belief_id"]: blocks[row["node"]] in range(pieces) for row in stored(store, "beliefs")}
    moved = sorted((i for i in best if i not in labels and abs(best[i] - 0.5) > 0.01), key=best.get)
    chosen = [*moved[:: len(moved) // 10], next(i for i in moved if not split[i])]
    assert any(split[id_] for id_ in chosen)
    for id_ in chosen:
        found = explain(store, id_, top=1000)
        assert found.score == pytest.approx(best[id_], abs=1e-3)
        assert by_hand(found) == pytest.approx(found.score, abs=1e-4)
        listed = [
            (g.rule_id, g.weight, sorted((a.belief_id, a.negated) for a in g.atoms)) for g in found.groundings
        ]
        assert sorted(listed) == sorted((r, w, sorted(atoms)) for r, w, atoms in ecg if id_ in dict(atoms))
        assert {s.belief_id: s.label == "true" for s in found.sources} == reaching(ecg, labels, best, id_)
    assert sorted(store.rglob("*")) == before


def reaching(ecg, labels, scores, start):
    strained = []
    for *_, atoms in ecg:
        head, *body = (abs(negated - scores[id_]) for id_, negated in atoms)
        if sum(body) - (len(body) - 1) - head > 1e-6:
            strained.append(set(dict(atoms)))
    reached = {start}
    while new := set().union(*(g for g in strained if g & (reached - labels.keys()))) - reached:
        reached |= new
    return {id_: labels[id_] for id_ in reached & labels.keys()}


@pytest.mark.parametrize("top", [0, 1])
def test_a_hub_is_cut_short_and_can_still_be_recomputed(audited, ecg, top):
    store, labels = audited
    best = optimum(ecg, labels)
    hub = hub_of(ecg, [id_ for id_ in best if id_ not in labels and best[id_] > 0.9])
    found = explain(store, hub, top=top)
    assert len(found.groundings) == len(found.sources) == top
    assert top + found.left_out.groundings == sum(hub in dict(atoms) for *_, atoms in ecg)
    assert found.left_out.strained and found.left_out.sources
    assert by_hand(found) == pytest.approx(best[hub], abs=1e-3)


def test_the_chance_follows_from_its_terms_and_is_the_one_that_draws_use(audited, tmp_path):
    store = shutil.copytree(audited[0], tmp_path / "store")
    kg.next_batch(store, size=6)
    for draw in [row for row in stored(store, "draws") if row["batch"] == 3]:
        model = explain(store, [draw[part] for part in TRIPLE]).model
        logit = model.baseline + sum(t.coefficient * (t.value - t.mean) for t in model.terms)
        assert 1 / (1 + math.exp(-logit)) == pytest.approx(model.chance_true, abs=1e-6)
        assert logit == pytest.approx(math.log(draw["prediction"] / (1 - draw["prediction"])), abs=0.02)


@pytest.mark.parametrize("strategy", ["greedy", "cascade", "random"])
def test_other_strategies_are_explained_on_their_own_terms(store, truth, ecg, strategy):
    rows = [
        r for _ in range(2) for r in one_round(store, truth, strategy=strategy, size=40, seed_labels=40)[0]
    ]
    labels = {row["belief_id"]: truth[row["belief_id"]] for row in rows}
    assert {s.score is None for s in suspects(store, unlabelled=True).suspects} == {strategy == "random"}
    if strategy == "random":
        best = optimum(ecg, labels)
        id_ = max(best.keys() - labels.keys(), key=best.get)
        assert by_hand(explain(store, id_)) == pytest.approx(best[id_], abs=1e-3)
        return
    ids = {row["node"]: row["belief_id"] for row in stored(store, "beliefs")}
    fixed = [
        row for row in stored(store, "scores") if row["fixed_at"] >= 0 and ids[row["node"]] not in labels
    ]
    for row in sorted(fixed, key=lambda row: (row["fixed_at"], row["node"]))[:: len(fixed) // 4]:
        found = explain(store, ids[row["node"]])
        assert found.fixed_as == row["score"] and found.sources
        if strategy == "greedy":
            assert 0.3 <= abs(by_hand(found) - 0.5) == pytest.approx(abs(found.score - 0.5), abs=1e-4)
        else:
            assert [labels[source.belief_id] for source in found.sources] == [found.score]


def test_an_answer_counts_from_when_its_batch_closes_and_reaches_outside_the_scope(
    store, truth, ecg, tmp_path
):
    first, *rest = kg.next_batch(store, size=10, where={"predicate": "bornIn"}).rows
    kg.submit(answer_file(tmp_path / "first.csv", [first], truth), store)
    word, waiting = str(truth[first["belief_id"]]).lower(), explain(store, first["belief_id"])
    assert (waiting.label, waiting.uncounted_answer, waiting.score) == (None, word, 0.5)
    assert not stored(store, "suspects")

    kg.submit(answer_file(tmp_path / "rest.csv", rest, truth), store)
    found = explain(store, first["belief_id"])
    assert (found.label, found.basis, found.score) == (word, "label", truth[first["belief_id"]])
    assert {row["predicate"] for row in current_findings(store, "suspects")} == {"bornIn"}
    best = optimum(ecg, {row["belief_id"]: truth[row["belief_id"]] for row in [first, *rest]})
    city = max(
        (r["belief_id"] for r in stored(store, "beliefs") if r["object"] == "City"),
        key=lambda i: best.get(i, 0),
    )
    outside = explain(store, city)
    assert (outside.in_scope, outside.model) == (False, None)
    assert 0.9 < by_hand(outside) == pytest.approx(best[city], abs=1e-3)


def test_spark_finds_the_same(store, truth, ecg, spark, tmp_path):
    file = answer_file(tmp_path / "answers.csv", kg.next_batch(store, size=60).rows, truth)
    other = shutil.copytree(store, tmp_path / "other")
    kg.submit(file, store)
    hub = hub_of(
        ecg, {atoms[0][0] for *_, atoms in ecg} - {row["belief_id"] for row in stored(store, "draws")}
    )
    setting = "spark.sql.execution.arrow.maxRecordsPerBatch"
    spark.conf.set(setting, "7")
    try:
        kg.submit(file, other, engine="spark", spark=spark)
        found = asdict(explain(other, hub, top=2, engine="spark", spark=spark))
    finally:
        spark.conf.unset(setting)
    for table in ("suspects", "rules"):
        assert current_findings(other, table) == current_findings(store, table)
    expected = asdict(explain(store, hub, top=2))
    assert found.pop("left_out") == pytest.approx(expected.pop("left_out"))
    assert found == expected


def test_the_commands_need_no_rules_and_no_audit_and_print_terms_as_text(spark, tmp_path, monkeypatch):
    odd = ("[bold]a[/bold]", "p", "Q1")
    kg.build(write_table(tmp_path / "kg.csv", TRIPLE, [odd, ("b", "p", "c")]), tmp_path / "s", spark=spark)
    monkeypatch.setattr(Workspace, "spark", None)
    monkeypatch.setattr(
        release.Release, "names", lambda _, terms: {"Q1": "\x1b[2Jone"} if "Q1" in terms else {}
    )
    found = json.loads(command("explain", "--store", tmp_path / "s", *odd, "--json"))
    assert (found["belief_id"], found["score"], found["groundings"]) == (kg.belief_id(*odd), 0.5, [])
    for arguments in (["explain", found["belief_id"]], ["suspects"]):
        assert r"([bold]a[/bold], p, \x1b[2Jone)" in command(*arguments, "--store", tmp_path / "s")


def test_the_text_has_the_numbers(audited):
    suspect = next(one for one in suspects(audited[0], top=1000).suspects if one.cause == "score")
    found, text = (
        explain(audited[0], suspect.belief_id),
        command("explain", "--store", audited[0], suspect.belief_id),
    )
    assert found.equation in text and found.groundings[0].rule in text
    assert f"{found.model.chance_true:.1%}" in text and "[judged " in text


@pytest.mark.parametrize(
    ("belief", "options", "message"),
    [
        (["a", "b"], {}, "names no belief"),
        ("b12", {}, "names no belief"),
        (["a", "b", "c"], {}, "has no such belief"),
        (["a", "b", "c"], {"audit": "other"}, "no audit 'other'"),
        (["a", "b", "c"], {"top": -1}, "--top must be"),
    ],
)
def test_bad_requests_are_refused(built, belief, options, message):
    with pytest.raises(kg.KgevalError, match=message):
        explain(built, belief, **options)
