"""How a row of text is laid out in a DataFrame."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, StringType

from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.text import storable
from kgeval_spark.identity import PADDING

BAD_ROWS = pa.schema({"source": pa.string(), "line": pa.int64(), "cause": pa.string(), "row": pa.string()})


def shown(text: str) -> str:
    return storable(text).rstrip("\n")


def cell_names(columns: Sequence[str]) -> list[str]:
    return [f"c{i}" for i in range(len(columns))]


def lists_as_json(frame: DataFrame, columns: Sequence[str]) -> DataFrame:
    """Spell lists of text as `files.cells.spelling` does. `columns` are our names for the frame's."""
    kinds = (field.dataType for field in frame.schema)
    listed = [
        name not in TRIPLE and isinstance(kind, ArrayType) and isinstance(kind.elementType, StringType)
        for name, kind in zip(columns, kinds, strict=True)
    ]
    if not any(listed):
        return frame
    names = cell_names(columns)
    cells = [F.to_json(name) if is_list else F.col(name) for name, is_list in zip(names, listed, strict=True)]
    return frame.toDF(*names).select(*cells).toDF(*frame.columns)


def trimmed(cell: Column) -> Column:
    # Looking at the ends is far cheaper than trimming, which few cells need.
    padded = reduce(or_, (cell.startswith(pad) | cell.endswith(pad) for pad in PADDING))
    return F.when(padded, F.btrim(cell, F.lit(PADDING))).otherwise(F.coalesce(cell, F.lit("")))
