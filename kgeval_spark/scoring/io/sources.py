"""Open whatever the user gives as terms or classes."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from typing import Any

from kgeval_spark.errors import InputError
from kgeval_spark.files.formats.json_documents import parse_json
from kgeval_spark.files.formats.registry import RDF_FORMATS, format_in, format_of
from kgeval_spark.files.listing import list_local
from kgeval_spark.files.location import local_path
from kgeval_spark.files.table import MAX_DRIVER_CHARS, MAX_DRIVER_ROWS
from kgeval_spark.files.text import check_size, ending_of, existing_path, text_lines
from kgeval_spark.scoring.io.delimited import grid_of_lines
from kgeval_spark.scoring.io.grid import TOO_MANY_ROWS, Grid, Naming, grid_of_objects
from kgeval_spark.scoring.io.totals import without_total

Fetch = Callable[[str], AbstractContextManager[str]]
"""Gives a local copy of a remote file."""
TOO_LARGE = f"it has more than {MAX_DRIVER_CHARS:,} bytes, the most that are scored. Score a part of it."


def is_file_name(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def local_copy(given: Any, fetch: Fetch | None) -> AbstractContextManager[Any]:
    return (
        fetch(os.fspath(given))
        if fetch and is_file_name(given) and not local_path(given)
        else nullcontext(given)
    )


def files_of(given: Any) -> list[str]:
    source = os.fspath(given)
    if not source.strip():
        raise InputError(repr(source), "there is no such file.")
    if local_path(source) and not any(mark in source for mark in "*?["):
        existing_path(source)
    found = list_local(source, None)
    if found is None:
        raise InputError(source, "only Spark reads a URI. Give --spark, or a local file.")
    if "delta" in found.formats.values():
        raise InputError(source, "terms and classes are not read from Delta. Give the table as a DataFrame.")
    return list(found.formats)


def is_rdf(file: str) -> bool:
    return format_in(file) in RDF_FORMATS or ending_of(file) == ".skos"


def grid_of(source: str, given: Any, naming: Naming, ragged: bool, encoding: str | None = None) -> Grid:
    """Read one file, or Python's objects."""
    if not is_file_name(given):
        grid = grid_of_objects(source, given)
    elif format_of(given) == "parquet" or existing_path(given).is_dir():
        from kgeval_spark.files.formats import parquet  # noqa: PLC0415 (Arrow's datasets load pandas)

        grid = grid_of_objects(given, parquet.parquet_rows(given))
    else:
        check_size(given, MAX_DRIVER_CHARS, TOO_LARGE)
        if format_of(given) == "jsonl":
            grid = grid_of_objects(given, _json_rows(given))
        elif (
            len(lines := list(islice(text_lines(given, encoding=encoding), MAX_DRIVER_ROWS + 2)))
            > MAX_DRIVER_ROWS + 1
        ):
            raise InputError(given, TOO_MANY_ROWS)
        else:
            grid = grid_of_lines(given, lines, naming, ragged)
    return naming.applied(without_total(grid))


def _json_rows(file: str) -> Any:
    """The file is one list, or has a value on each line."""
    lines = list(text_lines(file))
    if ending_of(file) == ".json" and (text := "".join(lines)).lstrip().startswith("["):
        return parse_json(file, text, constant=float)
    return [
        parse_json(file, line.rstrip(), number, float) for number, line in enumerate(lines, 1) if line.strip()
    ]
