"""Know a Delta table, which a runtime reads, so that its files are never taken for plain Parquet."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from kgeval_spark.errors import InputError
from kgeval_spark.files.formats.registry import format_of


def is_table(path: Path) -> bool:
    return (path / "_delta_log").is_dir()


def refuse_delta_parts(source: str, files: Iterable[str], exists: Callable[[str], bool]) -> None:
    """A pattern or a partition's folder reaches a Delta table's files without passing its log."""
    folders = {file.rpartition("/")[0] for file in files if format_of(file) == "parquet"}
    for table in sorted({re.sub(r"(/[^/=]+=[^/]*)*$", "", folder) for folder in folders}):
        refuse_delta(source, table, exists(f"{table}/_delta_log"))


def refuse_delta(source: str, folder: str, has_log: bool) -> None:
    """A Delta table's files include rows that it has deleted."""
    if has_log:
        raise InputError(source, f"{folder} holds a Delta table. Name the table itself, and nothing else.")
