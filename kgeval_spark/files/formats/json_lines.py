"""JSON Lines: an object or an array on each line. Numbers stay as they are written."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import TRIPLE, Columns, Wanted, check_columns, column_name, column_names
from kgeval_spark.files.formats.base import TextReader
from kgeval_spark.files.formats.json_documents import decoder_as_written, json_cell, without_repeats
from kgeval_spark.files.table import MAX_DRIVER_ROWS
from kgeval_spark.files.text import BadRow, Record, decoded, fault_in

MAX_KEYS = 200
TOO_MANY_KEYS = f"its objects have more than {MAX_KEYS} different keys."
HALF_A_PAIR = "a \\u escape is half of a surrogate pair."


@dataclass(frozen=True)
class JsonLines(TextReader):
    keys: tuple[str, ...]  # the file's names for the columns; without any, a line is an array of them

    def scan(self, source: str, lines: Iterable[bytes], at_start: bool = True) -> Iterator[Record | BadRow]:
        decoder = decoder_as_written()
        for number, line in enumerate(decoded(source, lines), 1):
            if not line.strip():
                continue
            try:
                if fault := fault_in(line):
                    raise ValueError(fault)
                cells = self.cells_in(decoder.decode(line))
                if "\\u" in line and fault_in("".join(cells)):
                    raise ValueError(HALF_A_PAIR)
            except (json.JSONDecodeError, RecursionError) as error:
                reason = error.msg if isinstance(error, json.JSONDecodeError) else "it is nested too deeply"
                cause = f"the line is not JSON ({reason}). Write one object on each line."
                yield BadRow(number, cause, line)
            except ValueError as error:
                yield BadRow(number, str(error), line)
            else:
                yield Record(number, cells)

    def cells_in(self, row: Any) -> list[str]:
        """Raise a ValueError that says what is wrong with the row."""
        values = _values(row, self.keys, len(self.columns))
        for name, value in zip(self.columns, values, strict=True):
            if name in TRIPLE and isinstance(value, list | dict):
                raise ValueError(f"the {name} is a list or an object. Give one value on each line.")
        return [json_cell(value) for value in values]


def reader(source: str, lines: Iterable[str], wanted: Wanted, given: Columns) -> JsonLines:
    """A file with more lines than these is left to a runtime, which finds the keys of them all."""
    return reader_of_keys(source, keys_in(islice(lines, 2 * MAX_DRIVER_ROWS)), wanted, given)


def reader_of_keys(source: str, found: Collection[str], wanted: Wanted, given: Columns) -> JsonLines:
    if len(found) > MAX_KEYS:
        raise InputError(source, TOO_MANY_KEYS)
    keys = tuple(sorted(set(map(column_name, found))))
    columns = column_names(source, keys, wanted, given) if keys else given.every or tuple(wanted[-1])
    check_columns(source, columns, wanted, given=given)
    return JsonLines(columns, keys)


def keys_in(lines: Iterable[str]) -> set[str]:
    """Stop once there are too many."""
    keys: set[str] = set()
    for line in lines:
        with suppress(ValueError, RecursionError):  # the scan says what is wrong
            if not fault_in(line) and isinstance(value := json.loads(line), dict):
                keys.update(value)
        if len(keys) > MAX_KEYS:
            break
    return keys


def _values(value: Any, keys: Sequence[str], width: int) -> list[Any]:
    if keys and isinstance(value, dict):
        found = without_repeats([(column_name(key), inner) for key, inner in value.items()])
        return [found.get(key) for key in keys]
    if not keys and isinstance(value, list) and len(value) == width:
        return value
    raise ValueError(f"each line must hold one object, or each an array of {width} values.")
