"""Typed cells as text, unless only Spark can say how it spells them. Belief ids depend on that."""

import math

import numpy as np
import pyarrow as pa

from kgeval_spark.errors import NeedsSparkError
from kgeval_spark.files.cells.spelling import is_bytes, is_text, text_cells

_T = pa.types
_KNOWN = (is_text, _T.is_integer, _T.is_boolean, _T.is_decimal, _T.is_date32, _T.is_timestamp, _T.is_null)


def spelled(cells: pa.Array, term: str | None, int96: bool) -> pa.Array:
    """`term` names a column that is part of the belief. `int96` times are instants, shown with no zone."""
    if _T.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if term and not is_bytes(cells.type):
        _check_term(cells, term)
    try:
        return text_cells(cells, bool(term), int96)
    except OverflowError:
        raise NeedsSparkError("A date is outside the years 1 to 9999.") from None


def _check_term(cells: pa.Array, term: str) -> None:
    kind = cells.type
    if _T.is_nested(kind):
        for inner in cells.flatten() if _T.is_struct(kind) else [cells.values]:
            _check_term(inner, term)
    elif _T.is_floating(kind):
        double = _T.is_float64(kind)
        for number in cells.drop_null().to_pylist():
            if number and math.isfinite(number) and _differs_by_java(abs(number), double):
                raise NeedsSparkError(
                    f"The {term} {number if double else np.float32(number)!s} is stored as a number that "
                    "Java 17 and 21 write differently, so its belief's id depends on the Java. "
                    "Saved as text, the column needs none."
                )
    elif not any(is_one(kind) for is_one in _KNOWN):
        raise NeedsSparkError(f"The {term} is stored as {kind}. Saved as text, the column needs no Spark.")


def _differs_by_java(size: float, double: bool) -> bool:
    """Java before 19 adds a digit to some large numbers, small powers of two and subnormal numbers."""
    limits = np.finfo(np.float64 if double else np.float32)
    power_of_two = math.frexp(size)[0] == 0.5
    return not float(limits.tiny) <= size < 2.0 ** (limits.nmant + 1) or (power_of_two and size < 2**-20)
