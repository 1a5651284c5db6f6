"""Parts of a JSON document that may be missing, so that an edge without one is a row with an empty term."""

from typing import Any

from kgeval_spark.files.formats.json_documents import json_cell


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_term(value: Any) -> str:
    return "" if isinstance(value, list | dict) else json_cell(value)
