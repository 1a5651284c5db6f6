"""Explanations, suspects and the rules' agreement, against plain recomputation from the stored graph."""

import json
import math
import shutil
from collections import defaultdict
from dataclasses import asdict

import numpy as np
import pytest
from deltalake import DeltaTable, write_deltalake
from helpers import (
    TRIPLE,
    answer_file,
    one_round,
    steps,
    stored,
    tables_of,
    with_and_without_java,
    write_table,
)
from scipy.optimize import minimize
from scipy.sparse import lil_array
from typer.testing import CliRunner

import kgeval_spark as kg
from kgeval_spark import explain, suspects
from kgeval_spark.audit.diagnostics import suspects as findings
from kgeval_spark.cli.main import make_app
from kgeval_spark.estimation.design import working_sample
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.release import release
from kgeval_spark.runtime.workspace import Workspace
from kgeval_spark.store.details import Progress
from kgeval_spark.store.store import Store
from kgeval_spark.store.tables import LocalTables

COUNTS = ("labelled_groundings", "satisfied_groundings", "labelled_heads", "agreeing_heads")


@pytest.fixture(scope="module")
def audited(built, truth, tmp_path_factory):
    """A store after two batches, and their labels. Tests only read it."""
    store = shutil.copytree(built, tmp_path_factory.mktemp("audited") / "store")
    rows = [row for _ in range(2) for row in one_round(store, truth, size=120, margin=0, cost="entity")[0]]
    return store, {row["belief_id"]: truth[row["belief_id"]] for row in rows}


@pytest.fixture(scope="module")
def ecg(built):
    """Each grounding as its rule, its weight and its (belief_id, negated), head first."""
    atoms = defaultdict(list)
    for edge in sorted(stored(built, "ecg_edges"), key=lambda edge: edge["role"] != "head"):
        atoms[edge["grounding_id"]].append((edge["belief_id"], edge["negated"]))
    return [(g["rule_id"], g["weight"], atoms[g["grounding_id"]]) for g in stored(built, "groundings")]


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


def current(store, table):
    attempt = [step for step in steps(store) if step.kind != "sample"][-1].detail.findings_attempt
    rows = [{**row, "attempt_id": None} for row in stored(store, table) if row["attempt_id"] == attempt]
    return sorted(rows, key=lambda row: row.get("rank") or row["rule_id"])


def hub_of(ecg, among):
    return max(among, key=lambda id_: sum(id_ in dict(atoms) for *_, atoms in ecg))


def command(*arguments):
    return CliRunner().invoke(make_app(), list(map(str, arguments)), catch_exceptions=False).stdout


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
    assert {row["predicate"] for row in current(store, "suspects")} == {"bornIn"}
    best = optimum(ecg, {row["belief_id"]: truth[row["belief_id"]] for row in [first, *rest]})
    city = max(
        (r["belief_id"] for r in stored(store, "beliefs") if r["object"] == "City"),
        key=lambda i: best.get(i, 0),
    )
    outside = explain(store, city)
    assert (outside.in_scope, outside.model) == (False, None)
    assert 0.9 < by_hand(outside) == pytest.approx(best[city], abs=1e-3)


def test_suspects_are_ranked_and_mostly_false(audited, truth):
    store, labels = audited
    rows, false = current(store, "suspects"), {id_ for id_, true in labels.items() if not true}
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
    rows, rules = asdict(suspects(store, top=2000))["suspects"], current(audited[0], "rules")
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
    assert len(current(store, "suspects")) == 10
    assert suspects(store, top=200).suspects == whole
    assert len(suspects(store, top=200, unlabelled=True).suspects) == 200
    with caplog.at_level("INFO", "kgeval_spark"):
        listed = len(suspects(store, top=10_000).suspects)
    assert listed == kg.status(store).beliefs - sum(labels.values())
    assert f"only {listed:,} beliefs in scope are not judged true" in caplog.text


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
    rows = current(store, "rules")
    expected = [
        (len(whole[i]), sum(whole[i]), len(heads[i]), sum(heads[i].values())) for i in range(len(rows))
    ]
    assert [tuple(row[name] for name in COUNTS) for row in rows] == expected
    assert len(set(np.sum(expected, axis=0))) == 4
    assert [row["agreement"] for row in rows] == [b / a if a else None for *_, a, b in expected]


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
        assert current(other, table) == current(store, table)
    expected = asdict(explain(store, hub, top=2))
    assert found.pop("left_out") == pytest.approx(expected.pop("left_out"))
    assert found == expected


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


def test_a_sampled_release_stores_suspects_only_when_done_but_lists_them_at_any_time(
    store, truth, monkeypatch
):
    monkeypatch.setattr(working_sample, "SAMPLE_SIZE", 100)
    one_round(store, truth, size=10, max_labels=20)
    assert not stored(store, "suspects")
    assert kg.suspects(store).suspects
    assert one_round(store, truth)[1].done
    assert stored(store, "suspects")
