"""`--where` and `--group-by`, on cells that hold numbers, dates and lists."""

import json
import re
import shutil
from pathlib import Path

import pytest
from helpers import TRIPLE, kgeval, on_every_runtime, one_round, steps, stored, write_table

import kgeval_spark as kg
from kgeval_spark.audit.scope import find_scope
from kgeval_spark.identity import digest_of
from kgeval_spark.release.release import Release
from kgeval_spark.runtime.workspace import Workspace

HEADER = (*TRIPLE, "Support", "found by", "seen", "p<0.05")
ROWS = [
    ("a", "p", "5", "10", "{'openie', 'tagger'}", "2024-01-31 23:00:00", "yes"),
    ("b", "p", '"40"^^<http://www.w3.org/2001/XMLSchema#int>', "3.0", "['openie']", "2024-02-01", "no"),
    ("c", "q", "x|y", "2,5", "tagger|parser", "2024-01-31T23:30:00-02:00", "no"),
    ("d", "q", "x", "", "[]", "", "no"),
    ("e", "q", "z", "many", "openie", "soon", "no"),
    ("e", "q", "z", "[1, 4]", "parser", "", "no"),
]
CASES = [
    ("support>=3", "abe"),
    ("Support > 3", "ae"),
    ("support<3", "ce"),
    (["support>2", "support<=3"], "bce"),
    ({"support>=": 3, "predicate": "p"}, "ab"),
    ("found by=openie", "abe"),
    (["found_by=tagger", "found_by==parser"], "ace"),
    ("found_by!=openie", "cd"),
    ({"found_by !=": ["openie", "parser"]}, "d"),
    ("found_by=", "d"),
    ({"found_by": "tagger|parser"}, "c"),
    ("object=x", "d"),
    ("object>=6", "b"),
    ("predicate!=p", "cde"),
    ("seen<=2024-01-31", "ac"),
    ("seen>2024-01-31T23:15:00Z", "bc"),
    ("p<0.05=yes", "a"),
]


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("listed")
    kg.build(write_table(folder / "kg.csv", HEADER, ROWS), folder / "store", release="1", runtime="embedded")
    return folder / "store"


@pytest.fixture
def copy(listed, tmp_path):
    return shutil.copytree(listed, tmp_path / "store")


def subjects(rows):
    return "".join(sorted(row["subject"] for row in rows))


@on_every_runtime
@pytest.mark.parametrize("engine", ["local", "spark"])
def test_both_readers_find_the_same_beliefs(listed, spark, engine, caplog):
    with Workspace(listed, spark) as workspace:
        release = Release(workspace, None, engine)
        for where, expected in CASES:
            nodes = find_scope(release, None, where).nodes.nodes().tolist()
            assert subjects(release.beliefs(nodes).to_pylist()) == expected, where
    assert "a value of support that is no number, in 1 belief." in caplog.text
    assert "a value of seen that is no date, in 1 belief." in caplog.text


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("support", "put a comparison in quotes"),
        ("colour>3", "no column 'colour'"),
        ({"colour": "red"}, "no column 'colour'"),
        ("support>=high", "with a number such as"),
        ("support>1,000", "with a number such as"),
        ({"support": ">=3"}, "No belief is in scope.* 'support>=3'"),
        ({"support>=3": True}, "may end in an operator"),
    ],
)
def test_what_is_no_condition_is_refused(listed, where, cause):
    with pytest.raises(kg.KgevalError, match=cause):
        kg.next_batch(listed, where=where)


def test_a_value_that_excludes_nothing_is_reported(copy, caplog):
    assert len(kg.next_batch(copy, where="found_by!=opnie").rows) == 5
    assert "leaves out no belief by its found_by" in caplog.text


def test_the_next_release_inherits_a_comparison(copy, tmp_path):
    (tmp_path / "audit.toml").write_text('where = ["support>=3", "found_by!=parser"]')
    kgeval("next", "--store", copy, "--out", tmp_path / "b.csv", "--config", tmp_path / "audit.toml")
    assert subjects(kg.next_batch(copy, where={"found_by!=": "parser", "support>=": 3}).rows) == "ab"
    more = [("f", "p", "x", "7", "", "", ""), ("g", "p", "x", "2", "", "", "")]
    kg.build(write_table(tmp_path / "kg.csv", HEADER, ROWS[2:] + more), copy, release="2")
    assert subjects(kg.next_batch(copy).rows) == "f"


def test_the_report_words_a_comparison(copy, tmp_path):
    truth = {kg.belief_id(*row[:3]): True for row in ROWS}
    one_round(copy, truth, where=["support>=3", "found_by!=parser"])
    page = re.sub(r"<[^>]*>", "", Path(kg.report(copy, tmp_path / "r.html").file).read_text())
    assert "whose support is at least 3 and whose found_by is not parser" in " ".join(page.split())


def test_an_audit_that_began_with_whole_cells_goes_on(copy, monkeypatch):
    with monkeypatch.context() as before:
        before.setattr("kgeval_spark.release.conditions.cell_values", lambda cell: [cell])
        assert subjects(kg.next_batch(copy, where="found_by=openie").rows) == "e"
    assert subjects(kg.next_batch(copy, where="found_by=openie").rows) == "e"
    with pytest.raises(kg.KgevalError, match="began with another scope"):
        kg.next_batch(copy, where="found_by=tagger")


def test_an_equality_is_stored_as_earlier_stores_have_it(copy):
    kg.next_batch(copy, where=["Predicate=q", "predicate=r"])
    progress = steps(copy)[-1].detail
    assert progress.conditions == {"predicate": ["q", "r"]}
    assert progress.where == digest_of([("predicate", "q"), ("predicate", "r")])


@on_every_runtime
def test_a_belief_is_in_the_group_of_each_value(spark, tmp_path):
    kg.build(write_table(tmp_path / "kg.csv", HEADER, ROWS), tmp_path / "s", group_by="found by", spark=spark)
    groups = {row["group_value"]: row["beliefs"] for row in stored(tmp_path / "s", "groups")}
    assert groups == {"": 1, "openie": 3, "parser": 2, "tagger": 2}


def test_the_lists_of_json_lines(tmp_path):
    edges = [("EX:1", "EX:3|b", ["one", "two"]), ("EX:2", "EX:1", ["one"])]
    lines = [{"subject": s, "predicate": "p", "object": o, "provided_by": by} for s, o, by in edges]
    (tmp_path / "edges.jsonl").write_text("\n".join(map(json.dumps, lines)))
    kg.build(tmp_path / "edges.jsonl", tmp_path / "s", group_by="provided_by")
    assert sorted(row["group_value"] for row in stored(tmp_path / "s", "groups")) == ["one", "two"]
    assert len(kg.next_batch(tmp_path / "s", where="provided_by=one").rows) == 2
    assert kg.next_batch(tmp_path / "s", audit="b", where="provided_by=two").rows[0]["object"] == "EX:3|b"
