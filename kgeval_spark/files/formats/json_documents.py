"""JSON that is read whole, such as a list of objects. Numbers stay as they are written."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import TRIPLE, column_names, has_columns
from kgeval_spark.files.formats.base import whole_file
from kgeval_spark.files.location import Location
from kgeval_spark.files.table import MAX_DRIVER_CHARS, MAX_DRIVER_ROWS, as_cell
from kgeval_spark.files.text import NOT_UTF8, text_lines
from kgeval_spark.identity import PADDING

_SPACE = re.compile(r"[\s\ufeff]*")  # files that were joined end to end each bring their BOM
_TOKEN = re.compile(r'"((?:[^"\\]++|\\.)*+)(?:"(\s*:)?|\\?\Z)|[{}]', re.DOTALL)


def parse_json(source: str, text: str, first_line: int = 1, constant: Callable[[str], Any] = str) -> Any:
    """`constant` reads NaN and Infinity."""
    with _faults_refused(source, first_line):
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=constant)


def decoder_as_written() -> json.JSONDecoder:
    return json.JSONDecoder(
        parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=without_repeats
    )


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError("an object has one key twice. Keep one.")
    return found


def json_cell(value: Any) -> str:
    if isinstance(value, str):
        return value.strip(PADDING)
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return as_cell(map(json_cell, value))
    return "" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def read_documents(path: str) -> Iterator[tuple[int | None, Any]]:
    return documents_in(path, whole_file(path), decoder_as_written())


def documents_in(source: str, data: bytes, decoder: json.JSONDecoder) -> Iterator[tuple[int | None, Any]]:
    """Yield one document, a list's items or each of JSON Lines, with its line if it is in no list."""
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        raise InputError(source, NOT_UTF8, data.count(b"\n", 0, error.start) + 1) from None
    del data
    line, start, end = 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line, start = line + text.count("\n", start, space.end()), space.end()
        with _faults_refused(source):
            value, end = decoder.raw_decode(text, start)
        yield from ((None, item) for item in value) if isinstance(value, list) else [(line, value)]


def document_keys(start: str) -> set[str]:
    """Return the keys of the first object, from a text that may be cut short. A table's row has none."""
    if not start.lstrip().startswith(("{", "[")):
        return set()
    keys, depth = set(), 0
    for token in _TOKEN.finditer(start):
        depth += (token[0] == "{") - (token[0] == "}")
        if token[0] == "}" and not depth:
            break
        if token[2] and depth == 1:
            keys.add(token[1])
    with suppress(InputError):  # it has several columns that may hold the triple
        if "@context" in keys or not has_columns(column_names("", sorted(keys), [TRIPLE]), [TRIPLE]):
            return keys
    return set()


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


@contextmanager
def _faults_refused(source: str, first_line: int = 1) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        cause = f"it is not JSON at column {error.colno} ({error.msg}). Mend it, or export it again."
        raise InputError(source, cause, first_line + error.lineno - 1) from None
    except ValueError as error:
        raise InputError(source, str(error)) from None
    except RecursionError:
        raise InputError(source, "it is nested too deeply. Export it again.") from None
