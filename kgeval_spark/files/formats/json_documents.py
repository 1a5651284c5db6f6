"""JSON that is read whole, such as a list of objects. Numbers stay as they are written."""

import json
import re
from collections.abc import Callable
from typing import Any

from kgeval_spark.errors import InputError
from kgeval_spark.files.location import Location
from kgeval_spark.files.table import MAX_DRIVER_CHARS, MAX_DRIVER_ROWS
from kgeval_spark.files.text import opened, text_lines


def parse_json(source: str, text: str, first_line: int = 1, constant: Callable[[str], Any] = str) -> Any:
    """`constant` reads NaN and Infinity."""
    try:
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=constant)
    except json.JSONDecodeError as error:
        cause = f"it is not JSON at column {error.colno} ({error.msg}). Mend it, or export it again."
        raise InputError(source, cause, first_line + error.lineno - 1) from None
    except RecursionError:
        raise InputError(source, "it is nested too deeply. Export it again.") from None


def holds_objects(location: Location) -> bool:
    """Tell it from JSON Lines, whose lists hold only values."""
    with opened(location) as file:
        return bool(re.match(rb"(\xef\xbb\xbf)?\s*\[\s*[{\]]", file.read(4096)))


def read_objects(location: Location) -> list[dict[str, Any]]:
    """The caller limits the file's size."""
    source = str(location)
    items: list[Any] = parse_json(source, "".join(text_lines(location, MAX_DRIVER_CHARS)))
    if len(items) > MAX_DRIVER_ROWS:
        raise InputError(source, f"the list may have {MAX_DRIVER_ROWS:,} items. Split it.")
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise InputError(source, f"item {number} of the list is not an object. Remove it.")
    return items
