"""Tables in memory: pandas, Polars, Arrow, and any other that offers Arrow's stream interface."""

import json
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from kgeval_spark.errors import InputError
from kgeval_spark.files.cells.lists import list_cell
from kgeval_spark.files.cells.spelling import float_text, text_cells
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.table import as_text

DATAFRAME = "DataFrame"
"""What stands for a file's name."""
_NO_NAME = re.compile(r"__index_level_[0-9]+__")
"""What Arrow calls a pandas index that has no name."""
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def arrow_table(given: ArrowStream) -> pa.Table:
    """Read the stream, which some sources give only once. A pandas index is a column if it has a name."""
    pandas, names = sys.modules.get("pandas"), None
    try:
        if pandas and isinstance(given, pandas.DataFrame):
            given, names = _for_arrow(given, pandas)
        table = pa.RecordBatchReader.from_stream(given).read_all()
    except (pa.ArrowException, ValueError, TypeError) as error:
        cause = f"the {type(given).__name__} cannot be read as a table ({str(error)[:300]})."
        raise InputError(DATAFRAME, cause) from None
    table = table.rename_columns(names) if names else table
    return table.select([i for i, field in enumerate(table.schema) if not _NO_NAME.fullmatch(field.name)])


def text_table(table: pa.Table, columns: Sequence[str]) -> pa.Table:
    """Spell each cell as in a Parquet file or a Spark DataFrame. `columns` are our names for the table's."""
    spelled = []
    for name, ours, cells in zip(table.column_names, columns, table.columns, strict=True):
        try:
            chunks = [text_cells(chunk, ours in TRIPLE) for chunk in cells.chunks]
        except (pa.ArrowException, ValueError, OverflowError) as error:
            raise InputError(DATAFRAME, f"its column {name} cannot be read as text ({error}).") from None
        spelled.append(pa.chunked_array(chunks, pa.string()))
    return pa.table(spelled, table.column_names)


def _for_arrow(frame: Any, pandas: Any) -> tuple[Any, list[str]]:
    """Return what Arrow can take, and the columns' names. It refuses a name twice, and cells of two types."""
    named = [i for i, name in enumerate(frame.index.names) if name is not None and name not in frame.columns]
    frame = (frame.reset_index(named, allow_duplicates=True) if named else frame).reset_index(drop=True)
    columns = {}
    for i, (_, column) in enumerate(frame.items()):
        categorical = isinstance(column.dtype, pandas.CategoricalDtype)
        if pandas.api.types.infer_dtype(column.cat.categories if categorical else column).startswith(
            ("mixed", "integer-na", "unknown")
        ):
            cells = [_mixed_cell(cell, pandas) for cell in column.to_numpy(object)]
            column = pandas.Series(_of_one_type(cells), dtype=object)
        columns[str(i)] = column
    return pandas.DataFrame(columns), list(map(str, frame.columns))


def _mixed_cell(cell: Any, pandas: Any) -> str | list[Any] | None:
    if isinstance(cell, Mapping):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, _COLLECTIONS):
        items = [_mixed_cell(item, pandas) for item in cell]
        texts = [list_cell(item) if isinstance(item, list) else item for item in items]
        return sorted(texts, key=str) if isinstance(cell, set | frozenset) else texts
    if pandas.isna(cell) is True:
        return None
    cell = cell.item() if isinstance(cell, np.number | np.bool_) else cell
    return float_text(cell) if isinstance(cell, float) else as_text(cell)


def _of_one_type(cells: list[Any]) -> list[Any]:
    if any(isinstance(cell, str) for cell in cells):
        return [list_cell(cell) if isinstance(cell, list) else cell for cell in cells]
    return cells
