import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import TRIPLE, write_table

import kgeval_spark as kg
from kgeval_spark.crowd.formats.answers import HAS_ANSWERS, read_answers
from kgeval_spark.crowd.new_votes import new_votes
from kgeval_spark.crowd.votes import Vote
from kgeval_spark.files.small import read_rows, read_small


def answers(path, rows, header=("Belief ID", "Answer")):
    return read_answers(str(path), read_rows(write_table(path, header, rows), HAS_ANSWERS))


def test_unnamed_copies_of_a_batch_that_disagree_are_refused(tmp_path):
    files = [answers(tmp_path / "ann.csv", [("b1", "y")]), answers(tmp_path / "bob.csv", [("b1", "n")])]
    with pytest.raises(kg.InputError, match=r"bob\.csv, line 2: .*ann\.csv.*worker column"):
        new_votes(files, [], [])


def test_answers_that_a_rewritten_batch_carries_are_no_votes(tmp_path):
    file = answers(tmp_path / "again.csv", [("b1", "y"), ("Belief ID", "Answer"), ("b2", "y")])
    recorded = [Vote("b1", "ann", "true", "a.csv"), Vote("b3", "ann", "true", "a.csv")]
    assert [vote.belief_id for vote in new_votes([file], recorded, recorded).votes] == ["b2"]


def test_rows_that_were_sorted_without_their_ids_are_refused(tmp_path):
    one, two, header = ("a", "p", "007"), ("b", "p", "c"), ("belief_id", *TRIPLE, "answer")
    assert answers(tmp_path / "retyped.csv", [(kg.belief_id(*one), "a", "p", "7", "y")], header).votes
    with pytest.raises(kg.InputError, match="another row's triple"):
        answers(
            tmp_path / "a.csv", [(kg.belief_id(*one), *two, "y"), (kg.belief_id(*two), *one, "n")], header
        )


def test_the_driver_spells_parquet_terms_as_spark_does_or_leaves_them_to_it(tmp_path):
    pq.write_table(pa.table([[b"a"], [7], [True]], list(TRIPLE)), tmp_path / "a.parquet")
    assert read_small(tmp_path / "a.parquet", [TRIPLE]).rows[0].belief() == kg.belief_id("a", "7", "true")
    pq.write_table(pa.table([["a"], ["p"], [1e10]], list(TRIPLE)), tmp_path / "b.parquet")
    assert read_small(tmp_path / "b.parquet", [TRIPLE]) is None
