"""Open whatever the user gives as terms or classes."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from kgeval_spark.errors import InputError
from kgeval_spark.files.formats import RDF_FORMATS, format_of
from kgeval_spark.files.listing import list_local
from kgeval_spark.files.location import local_path
from kgeval_spark.files.table import MAX_DRIVER_CHARS, MAX_DRIVER_ROWS
from kgeval_spark.files.text import ending_of, existing_path, text_lines
from kgeval_spark.scoring.io.delimited import grid_of_lines
from kgeval_spark.scoring.io.grid import TOO_MANY_ROWS, Grid, Naming, grid_of_objects

Fetch = Callable[[str], AbstractContextManager[str]]
"""Gives a local copy of a remote file."""
TOO_LARGE = f"it has more than {MAX_DRIVER_CHARS:,} characters, the most that are scored. Score a part of it."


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
    return format_of(file) in RDF_FORMATS or ending_of(file) == ".skos"


def grid_of(source: str, given: Any, naming: Naming, ragged: bool) -> Grid:
    """Read one file, or Python's objects."""
    if not is_file_name(given):
        grid = grid_of_objects(source, given)
    elif format_of(given) == "parquet" or existing_path(given).is_dir():
        grid = grid_of_objects(given, _parquet_rows(given))
    elif format_of(given) == "jsonl":
        grid = grid_of_objects(given, _json_rows(given))
    else:
        grid = grid_of_lines(given, _lines(given, MAX_DRIVER_ROWS + 1), naming, ragged)
    return naming.applied(grid)


def _lines(file: str, most: int | None) -> list[str]:
    lines, size = [], 0
    with text_lines(file) as found:
        for line in found:
            lines.append(line)
            if (size := size + len(line)) > MAX_DRIVER_CHARS:
                raise InputError(file, TOO_LARGE)
            if most and len(lines) > most:
                raise InputError(file, TOO_MANY_ROWS)
    return lines


def _json_rows(file: str) -> Any:
    lines = _lines(file, None)
    whole = ending_of(file) == ".json" and "".join(lines).lstrip().startswith("[")
    rows = []
    for number, text in enumerate(["".join(lines)] if whole else lines):
        try:
            rows += [json.loads(text, parse_int=str, parse_float=str)] if text.strip() else []
        except json.JSONDecodeError as error:
            cause = f"this is not a JSON list, nor a JSON value a line ({error.msg})."
            raise InputError(file, cause, error.lineno if whole else number + 1) from None
    return rows[0] if whole else rows


def _parquet_rows(file: str) -> Iterator[dict[str, Any]]:
    import pyarrow as pa
    import pyarrow.dataset as ds

    try:
        yield from ds.dataset(existing_path(file), format="parquet").head(MAX_DRIVER_ROWS + 1).to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise InputError(file, f"the file cannot be read as Parquet ({error}).") from None
