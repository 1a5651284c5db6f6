"""Features from the graph's own columns: its numbers, categories and sets.

A sample of the rows decides which there are. Ids and free text have no common value, and so make none.
"""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, zip_longest

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kgeval_spark.estimation.rows import FEATURE_UNIT, ColumnFeature
from kgeval_spark.files.cells.lists import cell_values
from kgeval_spark.files.cells.numbers import number_of
from kgeval_spark.files.table import MISSING_WORDS
from kgeval_spark.graph.beliefs import Beliefs, own_node
from kgeval_spark.graph.io.tables import Table

MAX_FEATURES = 64
_MOST_COLUMNS = 128
_MOST_OF_A_COLUMN = 16
_SAMPLE = 3000
_LEAST_SHARE, _LEAST_ROWS = 0.01, 5
"""Of the sample, on each side of a feature."""
_LONGEST_CELL, _LONGEST_VALUE = 1000, 120
_RANK_STEPS = 32

Values = tuple[str, ...]


@dataclass(frozen=True)
class ColumnFeatures:
    names: list[str]
    frame: DataFrame  # node, of_columns


@dataclass(frozen=True)
class _Encoder:
    feature: ColumnFeature
    levels: tuple[float, ...] = ()  # of a number, in order
    ranks: tuple[int, ...] = ()

    def __call__(self, values: Values) -> int | None:
        """A missing number is null, so that another row of the belief may give it."""
        if self.feature.kind == "value":
            return FEATURE_UNIT * (self.feature.value in (values or ("",)))
        if self.feature.kind == "count":
            return round(FEATURE_UNIT * math.log1p(len(values)))
        number = _largest(values)
        return None if number is None else self.ranks[max(bisect_right(self.levels, number) - 1, 0)]


def column_features(table: Table, columns: Sequence[str], beliefs: Beliefs) -> ColumnFeatures | None:
    """A belief of several rows has every value of theirs, and their largest number."""
    if not (columns := columns[:_MOST_COLUMNS]):
        return None
    keys = {name: f"cell{i}" for i, name in enumerate(columns)}
    cells = (_short(table.cell(name)).alias(key) for name, key in keys.items())
    rows = table.frame.select(own_node(table, beliefs.salt).alias("node"), *cells)
    sample = rows.orderBy("node", *keys.values()).limit(_SAMPLE).toArrow()
    offered = [_encoders(name, sample[key].to_pylist()) for name, key in keys.items()]
    # The columns take turns, so that one with many values leaves room for the others.
    if not (encoders := [one for one in chain(*zip_longest(*offered)) if one][:MAX_FEATURES]):
        return None
    used = {one.feature.column: keys[one.feature.column] for one in encoders}
    outputs = [f"feature{i}" for i in range(len(encoders))]
    schema = ", ".join(["node long", *(f"{name} int" for name in outputs)])
    rows = rows.select("node", *used.values()).mapInArrow(partial(_encoded, encoders, used), schema)
    if beliefs.rows > sum(beliefs.predicates.values()):
        rows = rows.groupBy("node").agg(*(F.max(name).alias(name) for name in outputs))
    features = F.array(*(F.coalesce(name, F.lit(0)) for name in outputs)).alias("of_columns")
    return ColumnFeatures([one.feature.name for one in encoders], rows.select("node", features))


def _short(cell: Column) -> Column:
    """A long text is cut, so that the sample stays small."""
    return F.substring(cell, 1, _LONGEST_CELL)


def _encoders(column: str, cells: Sequence[str]) -> list[_Encoder]:
    """Return a column's features, the likeliest to matter first."""
    sample = Counter[Values]()
    for cell, rows in Counter(cells).items():
        sample[_values(cell)] += rows
    held, numbers = Counter[str](), []
    for values, rows in sample.items():
        held.update(dict.fromkeys(values or ("",), rows))
        numbers += [] if (number := _largest(values)) is None else [number] * rows
    least = max(_LEAST_ROWS, _LEAST_SHARE * len(cells))
    common = [value for value, rows in held.items() if rows >= least and len(value) <= _LONGEST_VALUE]
    offered = [_ranking(column, sorted(numbers))] if 2 * len(numbers) > len(cells) - held[""] else []
    if any(len(values) > 1 for values in sample):
        offered.append(_Encoder(ColumnFeature(column, "count")))
    common.sort(key=lambda value: (-held[value], value))
    offered += [_Encoder(ColumnFeature(column, "value", value)) for value in common[: 2 * _MOST_OF_A_COLUMN]]

    # A feature must part the sample, and in another way than those before it.
    kept: dict[tuple[int, ...], _Encoder] = {}
    for encoder in offered:
        codes: dict[int, int] = {}
        parts, sizes = (
            [codes.setdefault(encoder(values) or 0, len(codes)) for values in sample],
            Counter[int](),
        )
        for part, rows in zip(parts, sample.values(), strict=True):
            sizes[part] += rows
        if len(cells) - max(sizes.values()) >= least:
            kept.setdefault(tuple(parts), encoder)
    return list(kept.values())[:_MOST_OF_A_COLUMN]


def _ranking(column: str, ordered: Sequence[float]) -> _Encoder:
    """A number becomes its rank, from -1 to 1, so that its scale and outliers do not matter."""
    steps = (len(ordered) * i // _RANK_STEPS for i in range(_RANK_STEPS))
    # The number after a tie starts a level too, or the tie would swallow the few above it.
    firsts = {ordered[step] for step in steps}
    tied = [level for level, rows in Counter(ordered).items() if rows * _RANK_STEPS > len(ordered)]
    firsts |= {ordered[min(bisect_right(ordered, level), len(ordered) - 1)] for level in tied}
    levels = sorted(firsts)
    starts = [*map(ordered.index, levels), len(ordered)]
    ranks = (
        round(FEATURE_UNIT * ((starts[i] + starts[i + 1]) / len(ordered) - 1)) for i in range(len(levels))
    )
    return _Encoder(ColumnFeature(column, "number"), tuple(levels), tuple(ranks))


def _values(cell: str) -> Values:
    return tuple(value for value in cell_values(cell) if value.lower() not in MISSING_WORDS)


def _largest(values: Values) -> float | None:
    return max((float(number) for number in map(number_of, values) if number is not None), default=None)


def _encoded(
    encoders: Sequence[_Encoder], keys: dict[str, str], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Each different cell of a batch is read once."""
    for batch in batches:
        coded = {name: batch[key].cast(pa.string()).dictionary_encode() for name, key in keys.items()}
        values = {name: list(map(_values, cells.dictionary.to_pylist())) for name, cells in coded.items()}
        features = {
            f"feature{i}": pa.array(map(one, values[one.feature.column]), pa.int32()).take(
                coded[one.feature.column].indices
            )
            for i, one in enumerate(encoders)
        }
        yield pa.record_batch({"node": batch["node"], **features})
