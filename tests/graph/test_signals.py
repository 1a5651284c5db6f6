"""Signals and costs as spreadsheets save them."""

import pytest
from helpers import TRIPLE, write_table

from kgeval_spark import InputError
from kgeval_spark.files.table import NAMES_A_BELIEF, NAMES_A_COST
from kgeval_spark.graph.beliefs import read_beliefs
from kgeval_spark.graph.io.annotations import read_costs, read_signals
from kgeval_spark.graph.io.sources import read_table


def table_of(spark, folder, wanted, **columns):
    rows = [(f"s{i}", "p", "o", *cells) for i, cells in enumerate(zip(*columns.values(), strict=True))]
    table = read_table(spark, write_table(folder / "a.csv", (*TRIPLE, *columns), rows, ";"), wanted)
    return table, read_beliefs(table)


@pytest.mark.runtimes("embedded", "classic")
def test_decimal_commas_and_columns_of_text(spark, tmp_path, caplog):
    columns = {"note": ["seen", "1", "new"], "a": ["0,5", "1,234", "-1,5E2"], "b": ["1.234", "50 %", "NA"]}
    signals = read_signals(*table_of(spark, tmp_path, NAMES_A_BELIEF, **columns))
    found = sorted(row["signals"] for row in signals.frame.collect())
    assert (signals.names, found) == (["a", "b"], [[-150, None], [0.5, 1.234], [1.234, 0.5]])
    assert "hold text, and are no signals: note." in caplog.text


def test_a_cost_may_have_a_decimal_comma_and_thousands(spark, tmp_path):
    costs = read_costs(*table_of(spark, tmp_path, NAMES_A_COST, cost=["2,5", "1.250,5", "2,000.5", "3 000"]))
    assert sorted(row["cost"] for row in costs.collect()) == [2.5, 1250.5, 2000.5, 3000]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["7", "1,234"], "line 3: a is '1,234'.* thousands"),
        (["0,5", "1.234"], "line 3: a is '1.234'.* thousands"),
        (["1", "2", "high"], "line 4: a is 'high'. It must be a number"),
        (["low", "high"], "line 2: a is 'low'. It must be a number"),
    ],
)
def test_a_number_in_doubt_is_refused(spark, tmp_path, cells, message):
    with pytest.raises(InputError, match=message):
        read_signals(*table_of(spark, tmp_path, NAMES_A_BELIEF, a=cells))
