"""Typed cells as the text that Spark's cast gives. Belief ids depend on it, and Sail's cast differs."""

import math
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from kgeval_spark.files.cells.lists import list_cell
from kgeval_spark.files.negation import has_a_flag

_T = pa.types
_Spell = Callable[[Any], str]


def text_cells(cells: pa.Array, is_term: bool, int96: bool = False) -> pa.Array:
    """A term is part of the belief. `int96` times are instants, shown with no zone."""
    if _T.is_dictionary(cells.type):
        return text_cells(cells.dictionary, is_term, int96).take(cells.indices)
    kind = cells.type
    cells.validate(full=True)  # Parquet does not check that its text is UTF-8
    if is_text(kind) or _T.is_integer(kind) or _T.is_boolean(kind) or (is_term and is_bytes(kind)):
        return cells.cast(pa.string())
    # Spark's cast quotes no item, so one with a comma would pass for two.
    spell = list_cell if not is_term and _is_text_list(kind) else _speller(kind, int96)
    if not is_term and _T.is_struct(kind) and has_a_flag(field.name for field in kind):
        spell = _map_speller(kind, int96)
    return pa.array([None if cell is None else spell(cell) for cell in cells.to_pylist()], pa.string())


def is_text(kind: pa.DataType) -> bool:
    return bool(_T.is_string(kind) or _T.is_large_string(kind) or _T.is_string_view(kind))


def is_bytes(kind: pa.DataType) -> bool:
    return bool(_T.is_binary(kind) or _T.is_large_binary(kind) or _T.is_binary_view(kind))


def float_text(number: float, double: bool = True) -> str:
    """As Java writes it: the fewest digits that read back, and an exponent outside 0.001 to 10 million."""
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "-Infinity" if number < 0 else "Infinity"
    size, shortest = abs(number), repr(number) if double else str(np.float32(number))
    if not size or 1e-3 <= size < 1e7:
        return shortest if "e" not in shortest else f"{Decimal(shortest):.1f}"
    exact = Decimal(shortest).normalize()
    first, *rest = map(str, exact.as_tuple().digits)
    return f"{'-' * (number < 0)}{first}.{''.join(rest) or 0}E{exact.adjusted()}"


def _is_text_list(kind: pa.DataType) -> bool:
    if not _T.is_nested(kind) or _T.is_map(kind) or not hasattr(kind, "value_type"):
        return False
    return is_text(kind.value_type.value_type if _T.is_dictionary(kind.value_type) else kind.value_type)


def _speller(kind: pa.DataType, int96: bool) -> _Spell:
    def inner(of: pa.DataType) -> _Spell:
        spell = _speller(of, int96)
        return lambda cell: "null" if cell is None else spell(cell)

    if _T.is_map(kind):
        key, item = inner(kind.key_type), inner(kind.item_type)
        return lambda pairs: "{" + ", ".join(f"{key(k)} -> {item(v)}" for k, v in pairs) + "}"
    if _T.is_struct(kind):
        fields = {field.name: inner(field.type) for field in kind}
        return lambda row: "{" + ", ".join(spell(row[name]) for name, spell in fields.items()) + "}"
    if _T.is_nested(kind) and not _T.is_union(kind):
        item = inner(kind.value_type)
        return lambda items: "[" + ", ".join(map(item, items)) + "]"
    if _T.is_floating(kind):
        return lambda number: float_text(number, _T.is_float64(kind))
    if _T.is_timestamp(kind):
        return lambda time: _time(time.replace(tzinfo=UTC) if int96 and not kind.tz else time)
    return _plain


def _map_speller(struct: pa.StructType, int96: bool) -> _Spell:
    fields = {field.name: _speller(field.type, int96) for field in struct}

    def spelled(row: dict[str, Any]) -> str:
        pairs = (f"{name} -> {fields[name](cell)}" for name, cell in row.items() if cell is not None)
        return "{" + ", ".join(pairs) + "}"

    return spelled


def _plain(cell: object) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, Decimal):
        return f"{cell:f}"
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def _time(time: datetime) -> str:
    """An instant is shown in this machine's zone, as a Spark session does by default."""
    plain = datetime.combine(time.date(), time.time(), time.tzinfo)
    if nanoseconds := getattr(time, "nanosecond", 0):  # pandas keeps them, and Spark cannot read them
        return f"{_time(plain.replace(microsecond=0))}.{time.microsecond:06}{nanoseconds:03}".rstrip("0")
    text = (plain.astimezone().replace(tzinfo=None) if plain.tzinfo else plain).isoformat(" ")
    return text.rstrip("0") if "." in text else text
