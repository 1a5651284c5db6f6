"""The values of a cell that holds a list or a set. A belief's own terms are never split."""

import ast
import json
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress

from kgeval_spark.identity import PADDING

_COLLECTION = re.compile(r"\[(.*)\]|\{(.*)\}|\((.*,.*)\)|(?:frozen)?set\((?:\{(.*)\})?\)", re.DOTALL)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NULLS = ("None", "null", "NULL", "nan", "NaN")
_ITEM = re.compile(rf"{_QUOTED}|[+-]?[0-9.]++(?:[eE][+-]?[0-9]++)?|[Tt]rue|[Ff]alse|{'|'.join(_NULLS)}")
_ITEMS = re.compile(rf"\s*+(?:(?:{_ITEM.pattern})(?:\s*+,\s*+|\s++|\Z))*+")
"""NumPy parts its items by spaces alone."""
_BRACKETS = ("()", "[]", "{}")
_PIPE_IN_A_QUERY = re.compile(r"://[^|?]*+\?[^|]*+\|[^:|]*+(?:\||\Z)")


def cell_values(cell: str) -> tuple[str, ...]:
    """Return the distinct values in order. An empty cell or list has none, and any other cell is its own.

    A list is a JSON array, a collection as Python or NumPy prints it, Spark's `[a, b]`, or KGX's `a|b`.
    """
    cell = cell.strip(PADDING)
    items = _enclosed(cell)
    values = (item.strip(PADDING) for item in (_piped(cell) if items is None else items))
    return tuple(dict.fromkeys(filter(None, values)))


def list_cell(items: Iterable[object]) -> str:
    """Return the cell that holds these items, as Spark's `to_json` writes it."""
    return json.dumps(list(items), ensure_ascii=False, separators=(",", ":"), default=str)


def _enclosed(cell: str) -> list[str] | None:
    if not (found := _COLLECTION.fullmatch(cell)):
        return None
    inner, square = "".join(found.groups("")), cell.startswith("[")
    with suppress(ValueError, SyntaxError, RecursionError):
        # Without quotes, round brackets hold one thing, such as a point.
        if _ITEMS.fullmatch(inner) and (not cell.startswith("(") or re.search(_QUOTED, inner)):
            return [_item(text) for text in _ITEM.findall(inner)]
        if square:
            return [_json_item(one) for one in json.loads(cell)]
    parts = inner.split(", ")
    return [part for part in parts if part != "null"] if square and _are_unquoted(parts) else None


def _are_unquoted(parts: list[str]) -> bool:
    """Neither `[1] and [2]` nor `[[a|b]]` is a list."""
    return all(_is_balanced(part) and not re.search(r"[\[\]]", part) for part in parts)


def _item(text: str) -> str:
    if text[0] not in "'\"":
        return "" if text in _NULLS else text.lower() if text.isalpha() else text
    if "\\" not in text:
        return text[1:-1]
    try:
        value: str = json.loads(text, strict=False)
    except ValueError:
        with warnings.catch_warnings(action="ignore"):  # of an escape that Python does not know
            value = ast.literal_eval(text)
    return value.encode(errors="backslashreplace").decode()


def _json_item(value: object) -> str:
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode()


def _piped(cell: str) -> list[str]:
    """A pipe beside a space, or inside brackets or a URL's query, is text: `World | Reuters` is one title."""
    parts = cell.split("|")
    bare = len(parts) > 1 and all(part and part == part.strip() and _is_balanced(part) for part in parts)
    return parts if bare and not _PIPE_IN_A_QUERY.search(cell) else [cell]


def _is_balanced(text: str) -> bool:
    return all(text.count(left) == text.count(right) for left, right in map(tuple, _BRACKETS))
