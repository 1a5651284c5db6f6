"""Read what Label Studio syncs to a cloud storage: a file for each annotation, or for each task."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kgeval_spark.errors import InputError
from kgeval_spark.files.formats.json_documents import parse_json
from kgeval_spark.files.listing import is_hidden
from kgeval_spark.files.table import MAX_DRIVER_CHARS, MAX_DRIVER_ROWS
from kgeval_spark.files.text import as_text_file, existing_path, opened, text_lines

Task = dict[str, Any]


def tasks_in_file(source: str) -> list[Task]:
    """Return none if its objects are not Label Studio's, as those of JSON Lines may be plain rows."""
    objects = list(_objects(source))
    # The task's worker is its first annotator, and a lone annotation does not show who that was.
    if len(objects) == 1 and _has_data(task := objects[0].get("task", {})):
        shared = task.get("total_annotations") not in (None, "0", "1")
        if shared and task["data"].get("worker"):
            raise InputError(source, "several people have annotated its task. Submit the whole folder.")
    return [_task(source, one) for one in objects]


def tasks_in_folder(source: str) -> list[Task]:
    folder = existing_path(source)
    files = [str(one) for one in sorted(folder.iterdir()) if one.is_file() and not is_hidden(Path(one.name))]
    if len(files) > MAX_DRIVER_ROWS or sum(Path(file).stat().st_size for file in files) > MAX_DRIVER_CHARS:
        raise InputError(source, f"a folder of answers may have {MAX_DRIVER_CHARS:,} bytes. Split it.")
    tasks = []
    for file in files:
        if not (found := [_task(file, one) for one in _objects(file)]):
            cause = f"only Label Studio's storage is read as a folder, and {Path(file).name} is not of that."
            raise InputError(source, f"{cause} Name the answer files themselves.")
        tasks += found
    if not tasks:
        raise InputError(source, "it holds no file to read.")
    return tasks


def _objects(source: str) -> Iterator[dict[str, Any]]:
    """The file is one object, or has one on each line."""
    with opened(source) as file:
        if not as_text_file(file, None).read(4096).lstrip("\ufeff \t\n").startswith("{"):
            return
    lines = list(text_lines(source, MAX_DRIVER_CHARS))
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    texts = filled if filled[0][1].rstrip().endswith("}") else [(1, "".join(lines))]
    for place, (number, text) in enumerate(texts):
        found = parse_json(source, text, number)
        if not (_has_data(found) or (isinstance(found, dict) and {"result", "task"} <= found.keys())):
            if not place:
                return
            raise InputError(source, "this is no task or annotation of Label Studio's. Remove it.", number)
        yield found


def _task(source: str, found: dict[str, Any]) -> Task:
    """An annotation holds its task, where an exported task holds its annotations."""
    if _has_data(found):
        return found
    task = found["task"]
    if not _has_data(task):
        raise InputError(source, "the annotation lacks its task's data. Export the project as JSON.")
    return {**{key: task[key] for key in ("id", "data") if key in task}, "annotations": [found]}


def _has_data(found: object) -> bool:
    return isinstance(found, dict) and isinstance(found.get("data"), dict)
