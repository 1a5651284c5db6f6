"""Answers go only to the releases that asked their question."""

from helpers import TRIPLE, answer_file, stored, write_table

import kgeval_spark as kg


def test_an_earlier_releases_open_batch_takes_no_answer_to_the_other_question(tmp_path):
    graph = write_table(tmp_path / "kg.csv", (*TRIPLE, "evidence"), [("Ann", "died in", "Ely", "Ann died.")])
    kg.build(graph, store := tmp_path / "store", release="1")
    kg.next_batch(store)
    kg.build(graph, store, release="2")
    rows = kg.next_batch(store, audit="text", question="evidence").rows
    kg.submit(answer_file(tmp_path / "a.csv", rows, {rows[0]["belief_id"]: False}), store, audit="text")
    kg.submit(answer_file(tmp_path / "b.csv", rows, {rows[0]["belief_id"]: True}), store)
    found = [(row["release"], row["question"]) for row in stored(store, "answers")]
    assert found == [("2", "evidence"), ("1", "truth")]
