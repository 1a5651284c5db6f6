import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgeval_spark.files.cells.lists import cell_values, list_cell


@pytest.mark.parametrize(
    "cell",
    [
        '["a", "b c"]',
        "['a', 'b c', None, 'a']",
        "{'a', 'b c'}",
        "('a', 'b c')",
        "frozenset({'a', 'b c'})",
        "['a'\n 'b c']",
        "[a, null, b c]",
        "a|b c",
    ],
)
def test_each_way_to_write_a_list(cell):
    assert cell_values(cell) == ("a", "b c")


@pytest.mark.parametrize(
    "cell",
    [
        *("a, b", "a;b", "World | Reuters", "a||b", "|a", "[[Paris|the city]]", "{{cite|web}}", "(a|b)"),
        *("https://example.org/?ids=1|2", "[1] and [2]", "{'a': 1}", '{"a": "b|c"}', "(48.8, 2.3)", "{a, b}"),
    ],
)
def test_text_that_is_one_value(cell):
    assert cell_values(cell) == (cell,)


def test_empty_lists_numbers_and_items_that_look_like_lists():
    assert [cell_values(cell) for cell in ("", "[]", "set()", "[null]")] == [()] * 4
    assert cell_values("[1.50, 2, True]") == ("1.50", "2", "true")
    assert cell_values('["a|b", ["c"], {"d": 1}]') == ("a|b", '["c"]', '{"d": 1}')
    assert cell_values("https://example.org/?id=1|PMID:2") == ("https://example.org/?id=1", "PMID:2")


@given(st.lists(st.text(st.sampled_from("a,|'\"\\[]{} \né😀"), min_size=1), min_size=1, unique_by=str.strip))
def test_awkward_items_come_back(items):
    items = tuple(f"<{item}>" for item in items)
    for write in (
        json.dumps,
        list_cell,
        repr,
        lambda some: str(list(some)),
        lambda some: str(np.array(some)),
    ):
        assert cell_values(write(items)) == items
