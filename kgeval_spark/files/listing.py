"""The local files that a name stands for: one file, a folder's, or a pattern's."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PurePath

from kgeval_spark.errors import InputError
from kgeval_spark.files.formats.delta import refuse_delta, refuse_delta_parts
from kgeval_spark.files.formats.registry import FORMATS, format_of, recognised, with_formats
from kgeval_spark.files.location import Location, local_path
from kgeval_spark.files.text import COMPRESSED, EMPTY_BYTES, existing_path, opened

MAX_FILES = 100_000
PATTERN = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class Listing:
    """A folder that is one table, as Delta's or GraphRAG's is and Parquet's may be, is one entry."""

    source: str
    formats: dict[str, str]


def list_local(location: Location, format: str | None) -> Listing | None:
    """Return None for what only Spark can reach."""
    source, path = os.fspath(location), local_path(location)
    if path is None or format == "catalog":
        return None
    if whole := _one_graph(source, path, format):
        return whole
    if path.is_file():
        return listing(source, [source], format, False)
    if path.is_dir():
        found = [path]
    elif PATTERN.search(source):
        # The folder that we stand in is no part of the pattern.
        pattern = str(path if source.startswith("file:/") else Path(source).expanduser())
        found = [Path(name) for name in glob.glob(pattern, recursive=True)]  # noqa: PTH207
        found = [one for one in found if not is_hidden(_matched_part(pattern, one))]
    else:
        hint = (
            "" if format_of(source) or os.sep in source else " For a catalog's table, give --format catalog."
        )
        raise InputError(source, "there is no such file." + hint)
    seen: set[Path] = set()
    files = [file for one in sorted(found) for file in _files_under(source, one, seen)]
    names = sorted(file.as_posix() for file in files if _has_content(file))
    refuse_delta_parts(source, names, lambda log: Path(log).exists())
    return listing(source, names, format, path.is_dir())


def _one_graph(source: str, path: Path, format: str | None) -> Listing | None:
    """Find a folder that is read as a whole, such as a Delta table or a tool's output."""
    if not path.exists() or (format and path.is_file()):
        return None
    of_folders = format if format and FORMATS[format].recogniser else None
    found = recognised(path, of_folders or (format and "delta"))  # a Delta table's files are never a table
    if not found:
        return Listing(source, {source: of_folders}) if of_folders else None
    if found[0] == path:
        return Listing(source, {source: found[1]})
    return Listing(source, {str(found[0]): found[1]})


def is_hidden(relative: PurePath) -> bool:
    """Spark's own markers and checksums start so, and it passes over whatever else does."""
    return any(part.startswith(("_", ".")) for part in relative.parts)


def _matched_part(pattern: str, match: PurePath) -> PurePath:
    """Return a match without the folders that the pattern spells out, which may have any name."""
    spelled = {part for part in PurePath(pattern).parts if not PATTERN.search(part)}
    return PurePath(*(part for part in match.parts[:-1] if part not in spelled), match.name)


def _has_content(file: Path) -> bool:
    if file.suffix.lower() not in COMPRESSED or file.stat().st_size > EMPTY_BYTES:
        return bool(file.stat().st_size)
    with opened(file) as data:
        return bool(data.read(1))


def _files_under(source: str, top: Path, seen: set[Path]) -> Iterator[Path]:
    """Follow links, but to each file and folder once."""
    waiting = [top]
    while waiting:
        path = waiting.pop()
        try:
            if not path.exists():
                raise InputError(str(path), "it is a link to nothing. Fetch its target, or remove it.")
            if path.resolve() in seen:
                continue
            seen.add(path.resolve())
            if path.is_dir():
                refuse_delta(source, str(path), (path / "_delta_log").exists())
                waiting += sorted(
                    (one for one in path.iterdir() if not is_hidden(Path(one.name))), reverse=True
                )
            elif path.is_file():
                yield existing_path(path)
        except OSError as error:
            raise InputError(str(path), f"it cannot be read ({error.strerror}).") from None


def listing(source: str, files: list[str], format: str | None, folder: bool) -> Listing:
    if len(files) > MAX_FILES:
        raise InputError(source, f"it names more than {MAX_FILES:,} files. Join them, or give a DataFrame.")
    formats = with_formats(source, files, format or ("parquet" if format_of(source) == "parquet" else None))
    parquet = len(formats) == len(files) and set(formats.values()) == {"parquet"}
    if folder and parquet and _is_one_table(source, files):
        return Listing(source, {source: "parquet"})  # its subfolders' names may hold columns
    return Listing(source, formats)


def _is_one_table(source: str, files: Iterable[str]) -> bool:
    """Spark finds all of a folder's files only if they are under the same key=value subfolders, or none."""
    root = PurePath(local_path(source) or source).name
    layouts = set()
    for file in files:
        folders = file.split("/")[-2::-1]
        keys = list(takewhile(lambda name: "=" in name and name != root, folders))
        if folders[len(keys)] != root:
            return False
        layouts.add(tuple(key.partition("=")[0] for key in keys))
    # Local files are cheap to list, and one by one their columns may differ.
    return len(layouts) == 1 and (any(layouts) or not local_path(source))
