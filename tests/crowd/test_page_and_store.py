"""The labelling page against a real store: what the page shows is what the store counts."""

import csv
from pathlib import Path
from random import Random

import pytest
from browser import BROWSERS, answer_page, launched, opened, reload, save, sign_in, tasks_of
from helpers import write_table
from series import FIRST, TRUTH
from typer.testing import CliRunner

import kgeval_spark as kg
from kgeval_spark.audit.labelling.vote_log import VoteLog
from kgeval_spark.cli.main import make_app
from kgeval_spark.crowd.aggregation import Aggregation
from kgeval_spark.runtime.workspace import Workspace

KEYS = {"true": "t", "false": "f", "unsure": "u"}


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    with launched(request.param) as browser:
        yield browser


def counted(store, worker):
    aggregation = Aggregation(VoteLog(Workspace(store, None).store, FIRST).votes)
    return {
        v.belief_id: v.answer for cast in aggregation.votes_on.values() for v in cast if v.worker == worker
    }


def submit(store, votes):
    return kg.submit(
        write_table(Path(store).parent / "votes.csv", ("belief_id", "worker", "answer"), votes), store
    )


def test_running_next_again_strands_no_answer(browser, stage, tmp_path):
    store, out = stage("built"), tmp_path / "b.html"
    rows = kg.next_batch(store, out, workers="A,B,C", overlap=0.5, size=24).rows
    with opened(browser, tmp_path / "b-C.html") as page:
        before = [task["id"] for task in tasks_of(page)]
        page.keyboard.type("t" * 8)
        submit(
            store,
            [(row["belief_id"], row["worker"], row["worker"] == "A") for row in rows if row["worker"] != "C"],
        )
        ties = kg.next_batch(store, out).tie_breaks
        reload(page)
        assert (ties > 0, page.text_content("#count")) == (True, f"8 of {len(before) + ties} answered")
        kg.submit(save(page, tmp_path), store)
    assert counted(store, "C") == dict.fromkeys(before[:8], "true")


def test_undo_corrects_and_withdraws_what_was_sent(browser, stage, tmp_path, caplog):
    store, files = stage("built"), []
    [file] = kg.next_batch(store, tmp_path / "b.html", workers="A", size=3).files
    with opened(browser, file) as page:
        belief = tasks_of(page)[0]["id"]
        for keys, expected in (
            (["t", "ArrowLeft", "f"], {belief: "false"}),
            (["z"], {belief: "true"}),
            (["z"], {}),
        ):
            for key in keys:
                page.keyboard.press(key)
            files.append(save(page, tmp_path))
            kg.submit(files[-1], store)
            assert counted(store, "A") == expected
    assert "1 answers are withdrawn" in caplog.text
    assert (kg.submit(files[0], store).waiting, counted(store, "A")) == (3, {})


@pytest.mark.parametrize("seed", range(3))
def test_the_store_ends_with_what_the_page_was_last_told(browser, stage, tmp_path, seed):
    """The model is a dictionary and a stack. Files are submitted late, twice and out of order."""
    random, store, out = Random(seed), stage("built"), tmp_path / "b.html"
    [file] = kg.next_batch(store, out, workers="A", size=8).files
    said, history, files = {}, [], []
    with opened(browser, file) as page:
        untouched = tasks_of(page)[-1]["id"]  # keeps the batch open
        for action in random.choices(
            ["answer", "undo", "reload", "save", "submit", "next"], [8, 5, 1, 5, 4, 1], k=45
        ):
            shown = [task["id"] for task in tasks_of(page)]
            if action == "answer" and (free := [belief for belief in shown if belief != untouched]):
                belief, word = random.choice(free), random.choice(list(KEYS))
                page.keyboard.type(f"{shown.index(belief) + 1}\n{KEYS[word]}")
                history.append((belief, said.get(belief)))
                said[belief] = word
            elif action == "undo" and (
                places := [i for i, (belief, _) in enumerate(history) if belief in shown]
            ):
                page.keyboard.press("z")
                belief, said[belief] = history.pop(places[-1])
            elif action == "save":
                files.append(save(page, tmp_path))
            elif action == "submit" and files:
                kg.submit(random.choice(files), store)
            elif action in ("reload", "next"):
                if action == "next":
                    kg.next_batch(store, out)
                    held = counted(store, "A")
                    history = [one for one in history if one[0] not in held]
                reload(page)
            shown = [task["id"] for task in tasks_of(page)]
            assert (
                page.text_content("#count")
                == f"{sum(bool(said.get(b)) for b in shown)} of {len(shown)} answered"
            )
        files.append(save(page, tmp_path))
    for one in [files[-1], *random.sample(files, min(3, len(files)))]:
        kg.submit(one, store)
        assert counted(store, "A") == {belief: word for belief, word in said.items() if word}


def test_a_tie_page_says_who_must_not_answer_it_and_takes_no_answer_from_them(browser, stage, tmp_path):
    store = stage("built")
    rows = kg.next_batch(store, workers="Ann,Bob", votes=2, size=3).rows
    submit(store, [(row["belief_id"], row["worker"], row["worker"] == "Ann") for row in rows])
    batch = kg.next_batch(store, tmp_path / "b.html")
    assert (batch.not_for, batch.tie_breaks) == (["Ann", "Bob"], 3)
    with opened(browser, batch.files[0]) as page:
        assert "Ann, Bob must not answer" in page.inner_text("#not-for")
        sign_in(page, "ANN")
        page.keyboard.press("t")
        assert (page.text_content("#count"), page.is_hidden("#belief")) == ("0 of 0 answered", True)
    saved = answer_page(browser, batch.files[0], TRUTH, tmp_path, "Cy")
    assert (saved.name, kg.submit(saved, store, dry_run=True).open_batch) == (
        "answers-batch-1-ties-Cy.csv",
        None,
    )
    assert "Ann, Bob must not answer" in Path(kg.next_batch(store, tmp_path / "b.csv").files[0]).read_text()


AHEAD = "const now = Date.now; Date.now = () => now() + 600_000"


def test_a_clock_that_runs_ahead_still_orders_the_files(browser, stage, tmp_path):
    store = stage("built")
    [file] = kg.next_batch(store, tmp_path / "b.html", workers="A", size=4).files
    with opened(browser, file, first=AHEAD) as page:
        page.keyboard.type("t")
        older = save(page, tmp_path)
        page.keyboard.type("1\nf")
        for one in (save(page, tmp_path), older):
            kg.submit(one, store)
    assert list(counted(store, "A").values()) == ["false"]


def test_a_later_save_of_an_old_page_brings_no_retracted_answer_back(browser, stage, tmp_path):
    store = stage("built")
    [file] = kg.next_batch(store, tmp_path / "b.html", workers="A", size=4).files
    with opened(browser, file) as page:
        page.keyboard.type("ttt")
        kg.submit(first := save(page, tmp_path), store)
        kg.retract(store, first)
        page.keyboard.type("1\nf")
        kg.submit(save(page, tmp_path), store)
    assert list(counted(store, "A").values()) == ["false"]


def test_retracted_answers_are_asked_for_again(browser, stage, tmp_path):
    store, out = stage("built"), tmp_path / "b.html"
    [file] = kg.next_batch(store, out, workers="A", size=4).files
    with opened(browser, file, first=AHEAD) as page:
        page.keyboard.type("tt")
        kg.submit(first := save(page, tmp_path), store)
        kg.retract(store, first)
        kg.next_batch(store, out)
        reload(page)
        assert (page.text_content("#count"), page.text_content("#saved")) == ("0 of 4 answered", "")
        page.keyboard.type("1\nt")
        kg.submit(save(page, tmp_path), store)
    assert list(counted(store, "A").values()) == ["true"]


def test_the_first_batch_shows_each_common_predicate_and_leaves_templates_to_edit(stage, tmp_path):
    store, templates = stage("built"), tmp_path / "templates.csv"
    shown = (
        CliRunner()
        .invoke(make_app(), ["next", "--store", str(store), "--out", str(tmp_path / "b.csv")])
        .stdout
    )
    rows = list(csv.DictReader(templates.read_text(encoding="utf-8-sig").splitlines()))
    assert [(row["predicate"], int(row["beliefs"])) for row in rows] == sorted(
        ((one.predicate, one.beliefs) for one in kg.status(store).predicates), key=lambda pair: -pair[1]
    )
    assert all(row["example"] in shown for row in rows)
    plain = kg.next_batch(store).rows
    templates.write_text(templates.read_text().replace("p,{subject} | {predicate} |", "p,{subject} likes"))
    assert kg.next_batch(store, tmp_path / "b.csv").templates_file is None  # and the edit stays
    worded = kg.next_batch(store, templates=templates).rows
    assert {
        (old["predicate"], old == new)
        for old, new in zip(plain, worded, strict=True)
        if old["predicate"] in "pq"
    } == {
        ("p", False),
        ("q", True),
    }
